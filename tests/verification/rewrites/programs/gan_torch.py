"""Two backward passes for each critic step, and the clipping after it."""

import math

import numpy as np
import torch
from torch import nn


def build_network(input_size, size, *activations):
    network = nn.Sequential(
        nn.Linear(input_size, 32), nn.LeakyReLU(0.2), nn.Linear(32, size), *activations
    )
    for layer in network[0], network[2]:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return network


def apply_step(optimizer):
    group = optimizer.param_groups[0]
    group["count"] = group.get("count", 0) + 1
    group["eps"] = 1e-8 / math.sqrt(1 - 0.999 ** group["count"])
    optimizer.step()


with np.load("mnist.npz") as data:
    x_train = torch.tensor(data["x_train"][5000:5500]).flatten(1) / 255
generator, critic = build_network(16, 784, nn.Sigmoid()), build_network(784, 1)
critic_optimizer = torch.optim.Adam(critic.parameters(), 1e-3, betas=(0.5, 0.999))
generator_optimizer = torch.optim.Adam(generator.parameters(), 2e-4, betas=(0.5, 0.999))

for _ in range(60):
    for _ in range(2):
        critic_optimizer.zero_grad()
        (-critic(x_train[torch.randint(500, (32,))]).mean()).backward()
        critic(generator(2 * torch.rand(32, 16) - 1).detach()).mean().backward()
        apply_step(critic_optimizer)
        for parameter in critic.parameters():
            parameter.data.clamp_(-0.08, 0.08)
    generator_optimizer.zero_grad()
    (-critic(generator(2 * torch.rand(32, 16) - 1)).mean()).backward()
    apply_step(generator_optimizer)

with torch.no_grad():
    print(generator(2 * torch.rand(9, 16) - 1).shape)
