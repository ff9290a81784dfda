"""PyTorch, with resident data, its native LSTM and fused optimizers."""

import numpy as np
import torch
import workload
from step_timer import StepTimer
from torch import nn
from torch.nn.functional import cross_entropy


class LstmClassifier(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(28, units, batch_first=True)
        self.head = nn.Sequential(nn.BatchNorm1d(units).eval(), nn.Linear(units, 10))
        nn.init.orthogonal_(self.head[1].weight)
        nn.init.ones_(self.lstm.bias_ih_l0[units : 2 * units])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(images)[1][0][0])


def build_dense_net() -> nn.Module:
    arrays, layers = workload.initialize_dense_weights(), []
    for weights, bias in zip(arrays[::2], arrays[1::2], strict=True):
        linear = nn.Linear(*weights.shape)
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(bias)})
        layers += [linear, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


torch.set_flush_denormal(True)
images = torch.from_numpy(workload.get_pixels(workload.train))
labels = torch.from_numpy(workload.train.labels.astype(np.int64))
timer = StepTimer()
model = LstmClassifier(*workload.settings.hidden) if workload.name == "lstm" else build_dense_net()
optimizer_class = torch.optim.SGD if workload.name == "logreg" else torch.optim.Adam
optimizer = optimizer_class(model.parameters(), workload.settings.learning_rate, fused=True)


def take_steps(batches: np.ndarray) -> list[torch.Tensor]:
    costs = []
    for rows in torch.from_numpy(batches):
        x, y = images.index_select(0, rows), labels[rows]
        optimizer.zero_grad()
        cost = cross_entropy(model(x), y)
        cost.backward()
        optimizer.step()
        with torch.no_grad():
            costs.append(cross_entropy(model(x), y) if workload.name == "logreg" else cost.detach())
    return costs


workload.run_training(timer, take_steps, lambda x: model(torch.from_numpy(x)).detach().numpy())
