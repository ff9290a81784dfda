"""Plain tensors, and no module."""

import numpy as np
import torch

with np.load("mnist.npz") as data:
    images = torch.tensor(data["x_train"][5000:]).flatten(1) / 255
    labels = torch.tensor(data["y_train"][5000:]).long()
weights = torch.zeros(784, 10, requires_grad=True)
biases = torch.zeros(10, requires_grad=True)
optimizer = torch.optim.SGD([weights, biases], lr=0.2)

class_indices = [torch.where(labels == digit)[0] for digit in range(10)]
for _ in range(300):
    batch = torch.cat([indices[torch.randint(len(indices), (10,))] for indices in class_indices])
    x, y = images[batch], labels[batch]
    loss = torch.nn.functional.cross_entropy(x @ weights + biases, y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
