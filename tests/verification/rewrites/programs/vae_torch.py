"""Its heads are used in the other order than the original's."""

import math

import numpy as np
import torch
from torch import nn


class Autoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(784, 32), nn.ReLU())
        self.log_variance, self.mean = nn.Linear(32, 4), nn.Linear(32, 4)
        self.decoder = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 784))
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, images):
        hidden = self.encoder(images)
        log_variance, mean = self.log_variance(hidden), self.mean(hidden)
        latent = mean + torch.exp(log_variance / 2) * torch.randn_like(mean)
        return self.decoder(latent), mean, log_variance


with np.load("mnist.npz") as data:
    x_train = torch.tensor(data["x_train"][5000:6000]).flatten(1) / 255
model = Autoencoder()
optimizer = torch.optim.Adam(model.parameters(), 1e-3)
step = 0
for _ in range(3):
    for images in torch.utils.data.DataLoader(x_train, batch_size=50, shuffle=True):
        step += 1
        optimizer.param_groups[0]["eps"] = 1e-8 / math.sqrt(1 - 0.999**step)
        logits, mean, log_variance = model(images)
        errors = nn.functional.binary_cross_entropy_with_logits(logits, images, reduction="sum")
        divergences = (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2
        optimizer.zero_grad()
        ((errors + divergences) / len(images)).backward()
        optimizer.step()

with torch.no_grad():
    print(model.decoder(torch.randn(9, 4)).sigmoid().shape)
