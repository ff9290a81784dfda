"""Recovers what a program does to its gradients before its optimiser gets them."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.programs.literals import rounded
from tf1_mnist.migration.programs.tensors import behind
from tf1_mnist.migration.programs.training_step import TrainingStep
from tf1_mnist.tf_compat.imports import Tensor
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

Arrays = list[np.ndarray]


def _norm(*arrays: np.ndarray) -> float:
    return float(np.sqrt(sum(np.square(each, dtype=float).sum() for each in arrays)))


# For each of Keras' options: the limit, read off huge gradients once clipped, and the clipping.
_KINDS: dict[str, tuple[Callable[[Arrays], float], Callable[[Arrays, float], Arrays]]] = {
    "clipvalue": (
        lambda clipped: float(np.abs(clipped[0]).max()),
        lambda gradients, limit: [each.clip(-limit, limit) for each in gradients],
    ),
    "clipnorm": (
        lambda clipped: _norm(clipped[0]),
        lambda gradients, limit: [each * min(1, limit / _norm(each)) for each in gradients],
    ),
    "global_clipnorm": (
        lambda clipped: _norm(*clipped),
        lambda gradients, limit: [each * min(1, limit / _norm(*gradients)) for each in gradients],
    ),
}


def clipping_of(step: TrainingStep, updates: list[dict[str, Tensor]]) -> dict[str, float]:
    """Sends gradients of several sizes towards the update ops' inputs, and sees what arrives."""
    names = [behind(each["var"]).op.name for each in updates]
    raw = [step.tensor(step.capture.gradients[name]) for name in names]
    applied = [each.get("grad", each.get("delta")) for each in updates]
    if list(map(behind, raw)) == list(map(behind, applied)):
        return {}
    rng = np.random.RandomState(0)
    drawn = [rng.normal(size=step.capture.values[name].shape) for name in names]
    sent = [[(size * each).astype("f4") for each in drawn] for size in (1e9, 1, 1e-2, 1e-9)]
    arrived = [step.evaluate(applied, dict(zip(raw, each, strict=True))) for each in sent]

    def arrives(expected: list[Arrays]) -> bool:
        return (
            max(map(compute_relative_error, chain(*expected), chain(*arrived)))
            <= 10 * MIN_TOLERANCE
        )

    if arrives(sent):  # Such as the average over one tower.
        return {}
    for kind, (measure, clip) in _KINDS.items():
        limit = rounded(measure(arrived[0]), 1e-4 * measure(arrived[0]))
        if arrives([clip(each, limit) for each in sent]):
            return {kind: limit}
    raise InputError("It changes its gradients in another way than by Keras' kinds of clipping.")
