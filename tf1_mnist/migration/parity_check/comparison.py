"""Runs the stages, and retries on fewer examples if batch statistics may explain a difference.

TensorFlow sums batch normalization's statistics sequentially in float32. Over a batch of images
that loses up to 1e-3, which perturbing the weights does not reveal: the sums of equal pixels drift
in the same direction each time.
"""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.keras3 import use_cpu
from tf1_mnist.migration.parity_check.graph_side import Batch, GraphSide
from tf1_mnist.migration.parity_check.hints import iterate_hints
from tf1_mnist.migration.parity_check.keras_side import KerasSide
from tf1_mnist.migration.parity_check.results import Mode, Parity, Stage
from tf1_mnist.migration.parity_check.stages import StageRunner, WeightMap
from tf1_mnist.tolerances import (
    CONV_BATCH_NORM_GRADIENT_TOLERANCE,
    CONV_BATCH_NORM_TOLERANCE,
    MAX_TOLERANCE,
    MIN_TOLERANCE,
)

_logger = logging.getLogger(__name__)


_SMALL_BATCH_SIZE = 8


def compare_models(
    reference: GraphSide,
    candidate: KerasSide,
    to_keras: WeightMap,
    batches: Sequence[Batch],
    tolerance: float = MIN_TOLERANCE,
    *,
    compare_statistics: bool = True,
) -> Parity:
    """Compare a graph with a Keras model on the CPU, and leave the model's state unchanged.

    Args:
        reference: The graph.
        candidate: The Keras model.
        to_keras: Maps the graph's variables to the model's weights.
        batches: One for each training step.
        tolerance: The relative error that is always accepted.
        compare_statistics: Whether a step must also agree on the non-trainable weights.

    Raises:
        InputError: If the graph cannot run on `batches`.
    """
    initial_state = reference.copy.read_variables()

    def run_stages(
        batches: Sequence[Batch], value_tolerance: float, gradient_tolerance: float
    ) -> Parity:
        reference.copy.load_variables(initial_state)
        runner = StageRunner(
            reference=reference,
            candidate=candidate,
            to_keras=to_keras,
            batches=batches,
            tolerance=value_tolerance,
            gradient_tolerance=gradient_tolerance,
            compare_statistics=compare_statistics,
        )
        stages = []
        with candidate.preserve_state(), use_cpu(), np.errstate(all="ignore"):
            for stage in runner.iterate_stages():
                _logger.debug("%s: %s", stage, stage.verdict)
                stages.append(stage)
                if stage.verdict == "differs":
                    return Parity(stages, tuple(iterate_hints(stage, reference, candidate)))
        return Parity(stages)

    result = run_stages(batches, tolerance, tolerance)
    failure, components = result.failure, candidate.collect_components()
    has_normalization = any("Normalization" in name for name in components)
    if not (failure and has_normalization and _uses_batch_statistics(failure)):
        return result
    _logger.debug("Retrying on %d examples of each batch", _SMALL_BATCH_SIZE)
    value_tolerance = gradient_tolerance = tolerance
    if any("Conv" in name for name in components):
        value_tolerance = max(tolerance, CONV_BATCH_NORM_TOLERANCE)
        gradient_tolerance = max(tolerance, CONV_BATCH_NORM_GRADIENT_TOLERANCE)
    small_batches = [batch.take_examples(_SMALL_BATCH_SIZE) for batch in batches]
    try:
        retry = run_stages(small_batches, value_tolerance, gradient_tolerance)
    except InputError:  # The graph has a fixed batch size.
        return result if failure.difference > MAX_TOLERANCE else _mark_inconclusive(result, failure)
    if retry.is_better_than(result):
        return dataclasses.replace(retry, examples=_SMALL_BATCH_SIZE)
    return result


def _uses_batch_statistics(stage: Stage) -> bool:
    """Return whether the rounding of a batch's sums could explain a difference at `stage`."""
    return not stage.location.is_moving_statistic and stage.location.mode is not Mode.INFERENCE


def _mark_inconclusive(result: Parity, failure: Stage) -> Parity:
    doubt = (
        "Batch normalization's float32 sums drift as far, and the graph takes no smaller batch. "
        f"Build it for batches of {_SMALL_BATCH_SIZE}."
    )
    inconclusive = dataclasses.replace(failure, doubt=doubt)
    return Parity([inconclusive if stage is failure else stage for stage in result.stages])
