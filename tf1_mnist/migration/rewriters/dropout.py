"""Recognizes dropout and other noise by sampling their output over a range of random draws."""

from dataclasses import dataclass

import numpy as np

from tf1_mnist.migration.ir.nodes import Dependency, Node, Overrides
from tf1_mnist.migration.ir.op_parameters import DropoutParameters, NoiseParameters
from tf1_mnist.migration.ir.saved_graph import get_full_name
from tf1_mnist.migration.rewriters.modes import ModeSolver
from tf1_mnist.migration.rewriters.probing import (
    collect_subgraph,
    find_elementwise_sources,
    sample_function,
)
from tf1_mnist.migration.tracing.tracer import RANDOM_OPS
from tf1_mnist.tolerances import (
    ALPHA_DROPOUT_MATCH_TOLERANCE,
    DROPOUT_DRAW_COUNT,
    KEEP_FRACTION_TOLERANCE,
)

NORMAL_DRAW = 0.5
"""The value of every normal random number while a translation is verified."""

_DRAWS = (np.arange(DROPOUT_DRAW_COUNT) + 0.5) / DROPOUT_DRAW_COUNT
_SAMPLE_INPUT = 3.0
_SELU_SATURATION = -1.7580993408473766
_MAX_SOURCE_COUNT = 4


@dataclass(frozen=True)
class _NoisyFunction:
    """An element-wise function of `source` that uses one random op."""

    output: Node
    source: Node
    random_op: Node
    mode_inputs: list[Node]

    def sample_outputs(self, mode_values: Overrides, value: float = _SAMPLE_INPUT) -> np.ndarray:
        """Return the output for the input `value` and each of `_DRAWS`."""
        overrides = {**mode_values, self.random_op: _DRAWS}
        return sample_function(
            self.output, self.source, np.full(DROPOUT_DRAW_COUNT, value), overrides
        )

    def is_identity(self, mode_values: Overrides) -> bool:
        return bool(np.allclose(self.sample_outputs(mode_values), _SAMPLE_INPUT))

    def create_node(self, parameters: DropoutParameters | NoiseParameters) -> Node:
        return self.output.create_replacement(parameters, [self.source])


def rewrite_dropout(node: Node, modes: ModeSolver) -> Node | None:
    """Replace the ops of dropout, alpha dropout or Gaussian noise by one node.

    Args:
        node: The candidate for the last op.
        modes: Receives the feed values that enable and disable the noise.

    Returns:
        The replacement, which is `always_training` if no feed disables the noise, or None.
    """
    if node.op not in ("Mul", "Div", "Add", "Select") or Dependency.RANDOM not in node.dependencies:
        return None
    for source in find_elementwise_sources(node)[:_MAX_SOURCE_COUNT]:
        subgraph = collect_subgraph(node, source)
        random_ops = [member for member in subgraph if member.op in RANDOM_OPS]
        mode_inputs = [member for member in subgraph if member.op in ("Feed", "Variable")]
        if len(random_ops) != 1 or any(mode_input.shape for mode_input in mode_inputs):
            continue
        function = _NoisyFunction(node, source, random_ops[0], mode_inputs)
        if function.random_op.op == "RandomUniform":
            replacement = _match_dropout(function, modes) or _match_alpha_dropout(function, modes)
        else:
            replacement = _match_gaussian_noise(function, modes)
        if replacement:
            can_disable = modes.solve_inference(mode_inputs, function.is_identity)
            replacement.always_training = not can_disable and _is_noise(replacement)
            return replacement
    return None


def rewrite_conditional_dropout(node: Node, modes: ModeSolver) -> Node | None:
    """Replace a "Choice" between a tensor with and without noise by one of its branches.

    Args:
        node: The candidate for the "Choice".
        modes: Receives the feed values that select each branch.

    Returns:
        The noisy branch, the other one if training is known to select that, or None.
    """
    if node.op != "Choice":
        return None
    condition, if_true, if_false = node.inputs
    for value_in_training, noisy, clean in (True, if_true, if_false), (False, if_false, if_true):
        if _is_noise(noisy) and noisy.inputs[0] is clean:
            if not modes.solve_condition(condition, value_in_training=value_in_training):
                return clean
            noisy.always_training = False
            return noisy
    return None


def compute_alpha_dropout_affine(rate: float) -> tuple[float, float]:
    """Return the scale and offset that restore mean and variance after alpha dropout at `rate`."""
    scale = ((1 - rate) * (1 + rate * _SELU_SATURATION**2)) ** -0.5
    return scale, -scale * _SELU_SATURATION * rate


def _is_noise(node: Node) -> bool:
    return isinstance(node.parameters, DropoutParameters | NoiseParameters)


def _match_dropout(function: _NoisyFunction, modes: ModeSolver) -> Node | None:
    def is_dropout(mode_values: Overrides) -> bool:
        """Return whether some draws give 0, and the others are scaled to preserve the mean."""
        outputs = function.sample_outputs(mode_values)
        kept = outputs[outputs != 0]
        if not 0 < len(kept) < DROPOUT_DRAW_COUNT or not np.isfinite(kept).all() or np.ptp(kept):
            return False
        keep_fraction = len(kept) / DROPOUT_DRAW_COUNT
        return bool(abs(keep_fraction - _SAMPLE_INPUT / kept[0]) < KEEP_FRACTION_TOLERANCE)

    mode_inputs = function.mode_inputs
    are_fixed = all(get_full_name(node.name) in modes.training_feeds for node in mode_inputs)
    is_rate_zero = are_fixed and function.is_identity(modes.get_training_values(mode_inputs))
    if not is_rate_zero and not modes.solve_training(mode_inputs, is_dropout):
        return None
    outputs = function.sample_outputs(modes.get_training_values(mode_inputs))
    # Programs keep an element for either high or low draws. Choose a draw that keeps it.
    modes.random_draws[function.random_op.name] = _DRAWS[-1] if outputs[-1] else _DRAWS[0]
    rate = round(1 - _SAMPLE_INPUT / outputs.max(), 6)
    return function.create_node(DropoutParameters(rate=rate, mask=function.random_op))


def _match_alpha_dropout(function: _NoisyFunction, modes: ModeSolver) -> Node | None:
    def estimate_rate(mode_values: Overrides) -> float:
        """Return the rate, or 0 if the function is not alpha dropout."""
        outputs = function.sample_outputs(mode_values)
        dropped, kept = outputs[0], outputs[-1]
        if not dropped < kept:
            return 0.0
        scale = (kept - dropped) / (_SAMPLE_INPUT - _SELU_SATURATION)
        rate = round(float(1 - dropped / (scale * _SELU_SATURATION)), 6)
        if not 0 < rate < 1:
            return 0.0
        scale, offset = compute_alpha_dropout_affine(rate)
        expected = scale * np.where(rate > _DRAWS, _SELU_SATURATION, _SAMPLE_INPUT) + offset
        return rate if np.allclose(outputs, expected, rtol=ALPHA_DROPOUT_MATCH_TOLERANCE) else 0.0

    if function.random_op.shape != function.source.shape:
        return None
    if not modes.solve_training(function.mode_inputs, lambda values: estimate_rate(values) > 0):
        return None
    modes.random_draws[function.random_op.name] = _DRAWS[-1]
    rate = estimate_rate(modes.get_training_values(function.mode_inputs))
    return function.create_node(NoiseParameters("AlphaDropout", rate))


def _match_gaussian_noise(function: _NoisyFunction, modes: ModeSolver) -> Node | None:
    def estimate_stddev(
        mode_values: Overrides, *, mean: float = _SAMPLE_INPUT, unit: float = 1.0
    ) -> float:
        """Solve `output = mean + stddev * unit * draw`, or return 0 if there is no solution."""
        ratios = (function.sample_outputs(mode_values) - mean) / (_DRAWS * unit)
        return round(float(ratios[0]), 6) if np.allclose(ratios, ratios[0]) else 0.0

    output, source, random_op = function.output, function.source, function.random_op
    if random_op.op != "RandomStandardNormal" or random_op.shape != source.shape:
        return None
    modes.random_draws[random_op.name] = NORMAL_DRAW
    if modes.solve_training(function.mode_inputs, lambda values: estimate_stddev(values) > 0):
        mode_values = modes.get_training_values(function.mode_inputs)
        is_additive = function.sample_outputs(mode_values, value=0.0).any()
        if is_additive:
            stddev = estimate_stddev(mode_values)
            return function.create_node(NoiseParameters("GaussianNoise", stddev))
        variance = estimate_stddev(mode_values, unit=_SAMPLE_INPUT) ** 2
        rate = round(variance / (1 + variance), 5)
        return function.create_node(NoiseParameters("GaussianDropout", rate))
    if output.op != "Mul" or function.mode_inputs:
        return None
    # A variational autoencoder multiplies its data by zero-mean noise in every mode.
    stddev = estimate_stddev({}, mean=0.0, unit=_SAMPLE_INPUT)
    if stddev > 0:
        zeros = output.create_replacement("ZerosLike", [source])
        noise = output.create_replacement(NoiseParameters("GaussianNoise", stddev), [zeros])
        noise.always_training = True
        return output.create_replacement("Mul", [source, noise])
    return None
