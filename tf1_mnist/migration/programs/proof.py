"""Holds the written files to the program: its batches, its learning rates and its steps."""

import runpy
import sys
import types
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.graph_copy import GraphCopy, fix_random_draws
from tf1_mnist.migration.parity_check import Parity, Stage
from tf1_mnist.migration.parity_check.comparison import compare_models
from tf1_mnist.migration.parity_check.graph_side import GraphSide, GraphSignature
from tf1_mnist.migration.parity_check.keras_side import KerasSide
from tf1_mnist.migration.parity_check.results import Mode, Quantity
from tf1_mnist.migration.programs.dataset import Dataset
from tf1_mnist.migration.programs.training_step import TrainingStep
from tf1_mnist.migration.translation import Translation
from tf1_mnist.migration.translation_check import make_deterministic
from tf1_mnist.tf_compat.imports import tf
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

# A model has tens of arrays, so chance fails one of them less than once in 10,000.
_STANDARD_ERRORS = 5
_SMALL_BATCHES = (
    "The rounding of batch normalisation, whose float32 sums drift over a whole batch. The proof "
    "took {} examples of each."
)
_MASKS = (
    "How dropout draws its masks: Keras orders them otherwise, and within a recurrent layer keeps "
    "one for all time steps. The proof kept every unit, scaled by the dropout's rate."
)
_STATISTICS = (
    "How batch normalisation keeps its moving averages: Keras updates them at every step, without "
    "TF1's factor n / (n - 1), and predicts with them. Training is not affected."
)


def starts_alike(step: TrainingStep, translation: Translation) -> bool:
    """Whether a newly built model has the means and spreads that the program started with."""
    started, fresh = (
        translation.convert_weights(step.capture.values),
        translation.create_model().get_weights(),
    )
    for theirs, ours in zip(started, fresh, strict=True):
        if bool(np.ptp(theirs)) != bool(np.ptp(ours)):
            return False
        spread = max(theirs.std(), ours.std())
        reach = _STANDARD_ERRORS * spread * np.sqrt(2 / ours.size) + MIN_TOLERANCE * abs(
            theirs.mean()
        )
        if max(abs(theirs.mean() - ours.mean()), abs(theirs.std() - ours.std())) > reach:
            return False
    return True


def _load_script(folder: Path) -> dict[str, Any]:
    """What train.py defines."""
    model = types.ModuleType("model")
    vars(model).update(runpy.run_path(str(folder / "model.py")))
    with mock.patch.dict(sys.modules, model=model):
        return runpy.run_path(str(folder / "train.py"))


def prove(
    step: TrainingStep, translation: Translation, dataset: Dataset, folder: Path
) -> tuple[Parity, list[str]]:
    """The comparison with the files in `folder`, and what it had to leave aside."""
    script = _load_script(folder)
    _check_data(step, dataset, script["load_data"]()[0])
    attempt = partial(_compare, step, translation, script["compile_model"])
    parity, notes = attempt(), list[str]()
    remedies: list[tuple[dict[str, Any], str, Callable[[Stage], object]]] = [
        (
            {"keeps_all": True},
            _MASKS,
            lambda stage: translation.random_draws and stage.quantity is Quantity.LOGITS,
        ),
        ({"statistics": False}, _STATISTICS, lambda stage: stage.location.is_moving_statistic),
    ]
    for options, note, applies in remedies:
        if parity.failure and applies(parity.failure):
            again = attempt(**options)
            if again.is_better_than(parity):
                attempt, parity, notes = partial(attempt, **options), again, [*notes, note]
    if not parity:
        causes = " ".join([str(parity), *translation.notes])
        raise InputError(f"Its Keras version could not be proved equal. {causes}")
    return parity, [_SMALL_BATCHES.format(parity.examples), *notes] if parity.examples else notes


def _check_data(step: TrainingStep, dataset: Dataset, loaded: Sequence[np.ndarray]) -> None:
    for number, examples in enumerate(step.first_examples):
        batch = step.batch(number)
        targets = batch.inputs if batch.labels is None else batch.labels
        for theirs, ours in zip((batch.inputs, targets), loaded, strict=True):
            if compute_relative_error(theirs, ours[dataset.places[examples]]) > MIN_TOLERANCE:
                raise InputError("train.py would not load the data that the program trains on.")


def _compare(
    step: TrainingStep,
    translation: Translation,
    compile_model: Callable[[], Any],
    keeps_all: bool = False,
    statistics: bool = True,
) -> Parity:
    capture = step.capture
    roles = GraphSignature(
        weights=list(translation.weight_locations),
        trainable=capture.trained,
        inputs=step.inputs.name,
        logits=step.outputs.name,
        modes={Mode.TRAINING: {}},
        labels=None if step.labels is None else step.labels.name,
        loss=capture.loss,
        gradients=capture.gradients,
        train_ops=capture.targets,
    )
    graph_def, model = tf.GraphDef.FromString(capture.graph), compile_model()
    if keeps_all:
        make_deterministic(model, [])
        fix_random_draws(graph_def, translation.random_draws)
    batches = [step.batch(number) for number in range(len(step.first_examples))]
    with GraphCopy(graph_def, capture.values) as copy:
        copy.run(step.initializers)
        old, new = GraphSide(copy, roles), KerasSide(model, has_loss=True, has_train_op=True)
        return compare_models(
            old, new, translation.convert_weights, batches, compare_statistics=statistics
        )
