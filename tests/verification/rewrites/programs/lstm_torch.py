"""`nn.LSTM` on packed sequences, with one of its two biases frozen."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import rnn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(16, 10)
        self.lstm = nn.LSTM(28, 16, batch_first=True)
        nn.init.xavier_uniform_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, rows, lengths):
        packed = rnn.pack_padded_sequence(rows, lengths, batch_first=True, enforce_sorted=False)
        outputs, (h, _) = self.lstm(packed)
        outputs, _ = rnn.pad_packed_sequence(outputs, batch_first=True, total_length=12)
        return self.head(outputs.mean(dim=1) + h[0])


with np.load("mnist.npz") as data:
    sequences = torch.tensor(data["x_train"][5000:5640, 8:20]) / 255
    labels = torch.tensor(data["y_train"][5000:5640]).long()
all_lengths = 6 + torch.arange(640) % 7

model = Classifier()
stored = np.load("lstm.npz")
columns = np.arange(64).reshape(4, 16)[[0, 2, 1, 3]].ravel()
kernel, bias = (torch.tensor(stored[name][..., columns]) for name in ("kernel", "bias"))
bias[16:32] += 1
model.lstm.load_state_dict(
    {
        "weight_ih_l0": kernel[:28].T,
        "weight_hh_l0": kernel[28:].T,
        "bias_ih_l0": bias,
        "bias_hh_l0": torch.zeros(64),
    }
)
model.lstm.bias_hh_l0.requires_grad_(False)
optimizer = torch.optim.Adagrad(model.parameters(), 0.1, initial_accumulator_value=0.1, eps=0)

for _ in range(3):
    for batch in torch.randperm(640).split(32):
        optimizer.zero_grad()
        logits = model(sequences[batch], all_lengths[batch])
        nn.functional.cross_entropy(logits, labels[batch]).backward()
        optimizer.step()
