"""An `nn.Module` that flattens with its channels first."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 32, 5, padding=2)
        self.conv2 = nn.Conv2d(32, 64, 5, padding=2)
        self.fc1 = nn.Linear(7 * 7 * 64, 1024)
        self.fc2 = nn.Linear(1024, 10)
        for layer in self.children():
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        x = F.dropout(F.relu(self.fc1(x.flatten(1))), 0.4, self.training)
        return F.log_softmax(self.fc2(x), dim=1)


with np.load("mnist.npz") as data:
    x_train = torch.tensor(data["x_train"][5000:]).unsqueeze(1) / 255
    y_train = torch.tensor(data["y_train"][5000:]).long()
    x_test = torch.tensor(data["x_test"]).unsqueeze(1) / 255
model = LeNet()
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for batch in torch.randperm(len(x_train)).split(50):
    optimizer.zero_grad()
    F.nll_loss(model(x_train[batch]), y_train[batch]).backward()
    optimizer.step()

model.eval()
with torch.no_grad():
    print(model(x_test).argmax(dim=1))
