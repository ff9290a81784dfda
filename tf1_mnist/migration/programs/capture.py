"""What one watched run of a program showed about its training."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf1_mnist.migration.programs.digits import Digits

FILE, REFUSAL = "capture.npz", "refusal.txt"
BATCHES = 50
SEVERAL_OPTIMISERS = (
    "It trains with more than one optimiser, as a GAN does, and `fit` has one. "
    "`tf1-mnist convert` can still translate each of its networks."
)


@dataclass(frozen=True, eq=False)
class Capture:
    """Ops, tensors and variables are given by name."""

    graph: bytes
    values: dict[str, np.ndarray]
    """Every variable before the first step."""
    targets: list[str]
    """The ops that the first step asked for, where they change something."""
    updates: list[str]
    """The ops that write the weights."""
    trained: list[str]
    loss: str | None
    gradients: dict[str, str]
    keras_optimizer: dict[str, Any] | None
    feeds: dict[str, np.ndarray]
    """What the first step was fed beside its batch."""
    series: dict[str, np.ndarray]
    """At each step, every number that was fed, or that the program sets between steps."""
    sizes: list[int]
    """Of each step's batch."""
    examples: dict[str, np.ndarray | Digits]
    """The distinct rows of all batches, in order of first appearance."""
    first_examples: list[np.ndarray]
    """Which of those the first batches held."""
    evaluated: dict[str, np.ndarray]
    """Where the data is not MNIST, the other examples that the program looked at."""
    draws: int
    in_order: bool
    complete: bool
    """Whether the training was followed to its end."""
    goes_on: bool
    """Whether another training followed."""

    def save(self, path: Path) -> None:
        arrays: list[np.ndarray] = []

        def encode(value: Any) -> Any:
            if isinstance(value, Digits):
                return {"$digits": vars(value)}
            is_bytes = isinstance(value, bytes)
            arrays.append(np.frombuffer(value, np.uint8) if is_bytes else value)
            return {"$bytes" if is_bytes else "$array": len(arrays) - 1}

        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        text = json.dumps(fields, default=encode)
        np.savez(path, *arrays, fields=np.frombuffer(text.encode(), np.uint8))

    @classmethod
    def load(cls, path: Path) -> "Capture":
        with np.load(path) as file:

            def decode(value: dict[str, Any]) -> Any:
                match value:
                    case {"$array": number}:
                        return file[f"arr_{number}"]
                    case {"$bytes": number}:
                        return file[f"arr_{number}"].tobytes()
                    case {"$digits": fields}:
                        return Digits(**fields | {"shape": tuple(fields["shape"])})
                return value

            return cls(**json.loads(file["fields"].tobytes(), object_hook=decode))
