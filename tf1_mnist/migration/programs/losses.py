"""Recovers the loss and the regularisers of a training step."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.codegen.keras.formatting import Call, Code, format_literal
from tf1_mnist.migration.keras3 import import_keras
from tf1_mnist.migration.programs import expressions
from tf1_mnist.migration.programs.literals import Part, rounded
from tf1_mnist.migration.programs.tensors import sources
from tf1_mnist.migration.programs.training_step import TrainingStep
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

_BUILT_IN = [
    *(
        f"keras.losses.{name}(from_logits=True{reduction})"
        for name in ("CategoricalCrossentropy", "SparseCategoricalCrossentropy")
        for reduction in ("", ', reduction="sum"')
    ),
    "keras.losses.BinaryCrossentropy(from_logits=True)",
    "keras.losses.MeanSquaredError()",
    "keras.losses.MeanAbsoluteError()",
]
# Logits 80 apart give a probability of 1e-35, which shows any epsilon or clipping.
_SPREADS = (0.5, 3, 40)
_HUGE = 2.0**40


def loss_of(step: TrainingStep) -> Part:
    without_penalties = dict.fromkeys(step.penalties, 0)
    shape, batch = step.evaluate(step.outputs).shape, step.batch(0)
    targets = batch.inputs if batch.labels is None else batch.labels
    rng = np.random.RandomState(0)
    trials = [np.float32(rng.uniform(-spread, spread, shape)) for spread in _SPREADS]
    values = [
        np.sum(step.evaluate(step.loss, {step.outputs: t, **without_penalties})) for t in trials
    ]
    # Keras' cross-entropies would skip that sigmoid.
    is_squashed = expressions.is_squashed(step.outputs)
    for source in (each for each in _BUILT_IN if not (is_squashed and "from_logits" in each)):
        fits = targets.shape[1:] in ((), (1,)) if "Sparse" in source else targets.shape == shape
        if fits and ("Sparse" not in source or _are_classes(targets, shape)):
            loss = eval(source, {"keras": import_keras()})
            found = (loss(targets, outputs) for outputs in trials)
            if all(
                compute_relative_error(a, b) <= MIN_TOLERANCE
                for a, b in zip(values, found, strict=True)
            ):
                return Part(Code(source))

    names = ("targets", "outputs") if step.labels is None else ("labels", "logits")
    arguments = step.inputs if step.labels is None else step.labels, step.outputs
    evaluate = partial(step.evaluate, changes=without_penalties)
    body = expressions.function_body(step.loss, dict(zip(arguments, names, strict=True)), evaluate)
    return Part(Code("loss"), "\n    ".join([f"def loss({', '.join(names)}):", *body]))


def _are_classes(labels: np.ndarray, shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and bool(np.isin(labels, range(shape[1])).all())


def regularizers_of(step: TrainingStep) -> dict[str, str]:
    """The source of a Keras regulariser for each weight that the loss penalises."""
    if not step.penalties:
        return {}
    zeros = dict.fromkeys(step.penalties, 0)
    base = np.sum(step.evaluate(step.loss, zeros), dtype=float)
    far = _HUGE * max(1, abs(base))
    slopes = [
        np.sum(step.evaluate(step.loss, zeros | {each: far})) / far for each in step.penalties
    ]
    read = sources(step.penalties)
    given = {n: step.capture.values[n] for n in step.capture.trained if step.tensor(n) in read}
    zero_weights = {name: np.zeros_like(value) for name, value in given.items()}

    def penalty(name: str, weights: np.ndarray) -> float:
        step.copy.load_variables(zero_weights | {name: weights.astype(given[name].dtype)})
        return float(np.dot(slopes, step.evaluate(step.penalties)))

    found = {name: _regularizer(name, w.shape, partial(penalty, name)) for name, w in given.items()}
    step.copy.load_variables(given)
    return {name: format_literal(call) for name, call in found.items() if call}


def _regularizer(
    name: str, shape: tuple[int, ...], penalty: Callable[[np.ndarray], float]
) -> Call | None:
    """L1 shows at a tiny weight, and L2 at a huge one."""
    one = np.zeros(shape)
    one.flat[0] = 1
    l1, l2 = penalty(one / _HUGE) * _HUGE, penalty(one * _HUGE) / _HUGE**2
    weights = np.random.RandomState(0).normal(size=shape)
    expected = l1 * np.abs(weights).sum() + l2 * np.square(weights).sum()
    if not compute_relative_error(expected, penalty(weights)) <= 100 * MIN_TOLERANCE:
        raise InputError(f"Its loss penalises {name} in another way than L1 or L2.")
    factors = {"l1": l1, "l2": l2}
    factors = {k: rounded(x, 3e-7 * x) for k, x in factors.items() if x > 1e-9 * max(l1, l2)}
    function = f"keras.regularizers.{''.join(factors).upper()}"
    return Call(function, list(factors.values())) if factors else None
