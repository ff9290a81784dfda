"""`nn.Sequential`, with TensorFlow's padding written out."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

with np.load("mnist.npz") as data:
    x_train = torch.tensor(data["x_train"][5000:6000]).unsqueeze(1) / 255
    y_train = torch.tensor(data["y_train"][5000:6000]).long()
    x_test = torch.tensor(data["x_test"]).unsqueeze(1) / 255

model = nn.Sequential()
for channel_count in (1, 8):
    model.append(nn.ZeroPad2d((0, 1, 0, 1)))
    model.append(nn.Conv2d(channel_count, 8, 3, stride=2))
    model.append(nn.BatchNorm2d(8, eps=1e-3, momentum=0.01))
    model.append(nn.ReLU())
model.extend([nn.Flatten(), nn.Linear(7 * 7 * 8, 10)])
for layer in model:
    if isinstance(layer, nn.Conv2d | nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

for _ in range(4):
    for x, y in DataLoader(TensorDataset(x_train, y_train), batch_size=40, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 50)
        optimizer.step()

model.eval()
with torch.no_grad():
    print(model(x_test).argmax(dim=1))
