"""`nn.Sequential`, a `DataLoader` and a scheduler, with the penalty as weight decay."""

import math

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

with np.load("mnist.npz") as data:
    x_train = torch.tensor(data["x_train"][5000:]).unsqueeze(1) / 255
    y_train = torch.tensor(data["y_train"][5000:]).long()
    x_test = torch.tensor(data["x_test"]).unsqueeze(1) / 255
loader = DataLoader(TensorDataset(x_train, y_train), batch_size=250, shuffle=True)

model = nn.Sequential(
    nn.Flatten(),
    *(nn.Linear(784, 32), nn.ReLU(), nn.Dropout(0.2)),
    *(nn.Linear(32, 32), nn.ReLU(), nn.Dropout(0.2)),
    nn.Linear(32, 10),
)
for layer in model:
    if isinstance(layer, nn.Linear):
        nn.init.trunc_normal_(layer.weight, std=0.1, a=-0.2, b=0.2)
        nn.init.constant_(layer.bias, 0.1)
undecayed = [parameter for parameter in model.parameters() if parameter is not model[-1].weight]
groups = [{"params": undecayed}, {"params": [model[-1].weight], "weight_decay": 1e-3}]
optimizer = torch.optim.Adam(groups, lr=1e-3)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 100, 0.5)
criterion = nn.CrossEntropyLoss()

step = 0
for _ in range(2):
    for x, y in loader:
        step += 1
        for group in optimizer.param_groups:
            group["eps"] = 1e-8 / math.sqrt(1 - 0.999**step)
        optimizer.zero_grad()
        criterion(model(x), y).backward()
        optimizer.step()
        scheduler.step()

model.eval()
with torch.no_grad():
    print(model(x_test).argmax(dim=1).bincount())
