"""Verifies that a translated Keras model computes what the saved graph computes."""

import functools
import logging
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tf1_mnist import data
from tf1_mnist.data.idx import PIXEL_COUNT
from tf1_mnist.errors import InputError
from tf1_mnist.migration.keras3 import import_keras, use_cpu
from tf1_mnist.migration.reference_graph import ForwardPass, open_forward_pass
from tf1_mnist.migration.rewriters.dropout import NORMAL_DRAW, compute_alpha_dropout_affine
from tf1_mnist.migration.translation import Translation
from tf1_mnist.tf_compat.graphs import KerasLayer, KerasModel
from tf1_mnist.tf_compat.imports import Tensor
from tf1_mnist.tolerances import (
    MAX_TOLERANCE,
    MIN_BATCH_STATISTICS_TOLERANCE,
    MIN_TOLERANCE,
    PER_SUMMAND_TOLERANCE,
    compute_relative_error,
    compute_tolerance,
    perturb_by_one_ulp,
)

_logger = logging.getLogger(__name__)


_NOISE_SAMPLE_COUNT = 8
_PERTURBATION_SCALE = 0.1  # In standard deviations of the weight array.


class _TestCase(NamedTuple):
    description: str
    weights: dict[str, np.ndarray]
    images: np.ndarray
    is_training: bool = False


class TranslationCheck(NamedTuple):
    """The result of a successful verification."""

    difference: float
    """The relative error for the saved weights on MNIST images."""
    inconclusive_cases: list[str]
    """The descriptions of the other test cases in which the graph overflows or is unstable."""


def verify_translation(
    translation: Translation, model: KerasModel | None = None, *, training: bool = True
) -> TranslationCheck:
    """Compare a Keras model with the graph that it was translated from, on the CPU.

    Args:
        translation: The translation.
        model: A disposable copy of its model, whose weights and random layers are modified. By
            default, a new one is built.
        training: Whether to compare training mode too.

    Raises:
        InputError: If the outputs differ, or the graph is numerically unstable with its weights.
    """
    cases = [case for case in _create_test_cases(translation) if training or not case.is_training]
    fed_tensors = [translation.input, *translation.inference_feeds]
    reference = open_forward_pass(
        translation.graph, translation.output, fed_tensors, translation.random_draws
    )
    with reference as forward_pass, use_cpu():
        model = model or translation.create_model_with_weights()
        make_deterministic(model, translation.always_training_layers)
        difference, tolerance = _compare_outputs(translation, forward_pass, model, cases[0])
        if tolerance > MAX_TOLERANCE:
            raise InputError(
                "The graph's results are not finite, or depend on rounding, so no model can be "
                "verified against it. Convert a checkpoint from before training diverged."
            )
        inconclusive_cases = []
        for case in cases[1:]:
            model.set_weights(translation.convert_weights(case.weights))
            _, tolerance = _compare_outputs(translation, forward_pass, model, case)
            if tolerance > MAX_TOLERANCE:
                inconclusive_cases.append(case.description)
    return TranslationCheck(difference, inconclusive_cases)


def _compare_outputs(
    translation: Translation, forward_pass: ForwardPass, model: KerasModel, case: _TestCase
) -> tuple[float, float]:
    """Return the relative error and its tolerance. Raise if the error is the larger."""
    actual = model(case.images.astype(np.float32), training=case.is_training)
    actual = import_keras().ops.convert_to_numpy(actual)
    feeds = translation.training_feeds if case.is_training else translation.inference_feeds
    feeds = feeds | {translation.input: translation.batch.to_graph_layout(case.images)}

    def compute_reference(weights: dict[str, np.ndarray]) -> np.ndarray:
        output = np.moveaxis(forward_pass(weights, feeds), translation.output_batch_axis, 0)
        return output.reshape(actual.shape) if output.size == actual.size else output

    expected = compute_reference(case.weights)
    difference = compute_relative_error(expected, actual)
    tolerance = _compute_min_tolerance(translation, case)
    if difference > tolerance:
        noise = _measure_noise(compute_reference, case.weights, expected)
        tolerance = float(compute_tolerance(noise, tolerance))
    _logger.debug("Error %s: %.1e, tolerance %.1e", case.description, difference, tolerance)
    if difference > tolerance:
        raise InputError(
            f"The Keras model differs from the graph by {difference:.1e} {case.description}, so "
            "nothing was written. Write the model by hand, and verify it with check_parity."
        )
    return difference, tolerance


def _compute_min_tolerance(translation: Translation, case: _TestCase) -> float:
    summand_counts = [
        translation.batch.size * math.prod(layer.shape[:-1])
        for layer in translation.layers
        if layer.layer_type == "BatchStatisticsNormalization"
        or (
            layer.layer_type == "BatchNormalization" and (case.is_training or layer.always_training)
        )
    ]
    if not summand_counts:
        return MIN_TOLERANCE
    sum_error = max(summand_counts) * PER_SUMMAND_TOLERANCE
    return float(np.clip(sum_error, MIN_BATCH_STATISTICS_TOLERANCE, MAX_TOLERANCE))


def _measure_noise(
    compute_reference: Callable[[dict[str, np.ndarray]], np.ndarray],
    weights: dict[str, np.ndarray],
    expected: np.ndarray,
) -> float:
    """Return how far the graph's own output moves when each weight moves by one ULP."""
    rng = np.random.RandomState(0)
    arrays = {name: value for name, value in weights.items() if _is_float_array(value)}
    return max(
        compute_relative_error(
            expected, compute_reference(weights | perturb_by_one_ulp(arrays, rng))
        )
        for _ in range(_NOISE_SAMPLE_COUNT)
    )


def _is_float_array(value: np.ndarray) -> bool:
    return value.dtype.kind == "f" and value.ndim > 0


def _create_test_cases(translation: Translation) -> Iterator[_TestCase]:
    graph, batch = translation.graph, translation.batch
    rng = np.random.RandomState(0)
    shape, dtype = (batch.size, *batch.example_shape), graph.get_dtype(translation.input)
    if math.prod(batch.example_shape) == PIXEL_COUNT:
        pixels = np.resize(_load_test_images(), shape)
    else:
        pixels = rng.randint(256, size=shape)
    is_float = dtype.kind == "f"
    images = (pixels / 255 if is_float else pixels).astype(dtype)
    noise = (rng.normal(size=shape) if is_float else rng.randint(128, size=shape)).astype(dtype)
    model_ops = {node.name for node in graph.list_ancestors([translation.output])}
    saved_weights = {name: value for name, value in graph.values.items() if name in model_ops}
    # Saved weights may be zero, or leave units dead, and so hide a path.
    perturbed_weights = {name: _perturb_weight(value, rng) for name, value in saved_weights.items()}
    yield _TestCase("on digits", saved_weights, images)
    yield _TestCase("on pixels from 0 to 255", saved_weights, pixels.astype(dtype))
    yield _TestCase("with other weights", perturbed_weights, noise)
    yield _TestCase("in training mode", perturbed_weights, images, is_training=True)


@functools.cache
def _load_test_images() -> np.ndarray:
    return data.load_dataset().test_images


def _perturb_weight(value: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    if not _is_float_array(value):
        return value
    change = rng.normal(0, _PERTURBATION_SCALE * (float(value.std()) or 1), value.shape)
    may_be_variance = value.size == max(value.shape) and value.min() >= 0
    return (value + (np.abs(change) if may_be_variance else change)).astype(value.dtype)


def make_deterministic(model: KerasModel, always_training: list[str]) -> None:
    """Make dropout keep every unit and noise draw one number, as `fix_random_draws` does.

    Args:
        model: The Keras model, which is modified.
        always_training: The names of the layers that must run in training mode at all times.
    """
    layers = import_keras().layers
    for layer in model.layers:
        if scale_and_offset := _get_noise_affine(layer):
            layer.call = functools.partial(_apply_affine_in_training, *scale_and_offset)
        directions = [layer]
        if isinstance(layer, layers.Bidirectional):
            directions = [layer.forward_layer, layer.backward_layer]
        for direction in directions:
            if isinstance(direction, layers.RNN):
                _fix_cell_dropout(direction.cell, "dropout")
                _fix_cell_dropout(direction.cell, "recurrent_dropout")
        if layer.name in always_training:
            _force_training_mode(layer)


def _get_noise_affine(layer: KerasLayer) -> tuple[float, float] | None:
    """Return the scale and offset that a random layer applies with fixed draws."""
    layers = import_keras().layers
    if isinstance(layer, layers.Dropout):
        return 1 / (1 - layer.rate), 0
    if isinstance(layer, layers.GaussianNoise):
        return 1, layer.stddev * NORMAL_DRAW
    if isinstance(layer, layers.GaussianDropout):
        return 1 + math.sqrt(layer.rate / (1 - layer.rate)) * NORMAL_DRAW, 0
    if isinstance(layer, layers.AlphaDropout):
        return compute_alpha_dropout_affine(layer.rate)
    return None


def _apply_affine_in_training(
    scale: float, offset: float, inputs: Tensor, training: bool = False
) -> Tensor:
    return inputs * scale + offset if training else inputs


def _fix_cell_dropout(cell: KerasLayer, option: str) -> None:
    rate = getattr(cell, option)
    if not rate:
        return
    draw_masks = getattr(cell, f"get_{option}_mask")

    def fill_mask(mask: Tensor) -> Tensor:
        return 0 * mask + 1 / (1 - rate)

    def get_full_masks(inputs: Tensor) -> Tensor:
        return import_keras().tree.map_structure(fill_mask, draw_masks(inputs))

    setattr(cell, f"get_{option}_mask", get_full_masks)


def _force_training_mode(layer: KerasLayer) -> None:
    call = layer.call
    layer.call = lambda *args, **kwargs: call(*args, **kwargs | {"training": True})
