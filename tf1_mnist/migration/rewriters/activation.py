"""Recognizes an activation function by its values, whichever ops compute them."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import special

from tf1_mnist.migration.ir.nodes import SLICING_OPS, Node
from tf1_mnist.migration.ir.op_parameters import ActivationParameters
from tf1_mnist.migration.rewriters.probing import (
    collect_subgraph,
    find_elementwise_sources,
    sample_function,
)
from tf1_mnist.tolerances import (
    ACTIVATION_MATCH_ABSOLUTE_TOLERANCE,
    ACTIVATION_MATCH_RELATIVE_TOLERANCE,
)

ActivationFunction = Callable[[np.ndarray], np.ndarray]


_SELU_SCALE = 1.0507009873554805
_SELU_ALPHA = 1.6732632423543772
# The first point is -1, where a leaky ReLU returns its negated slope.
_SAMPLE_POINTS = np.concatenate(
    [[-1, -1e4, 1e4, -300, 300, -30, 30], np.linspace(-8, 8, 66), [-1e-3, 1e-3]]
)
_PRELU_SAMPLE_SLOPE = 0.3


def _compute_elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _create_leaky_relu(negative_slope: float) -> ActivationFunction:
    return lambda x: np.where(x > 0, x, negative_slope * x)


ACTIVATION_FUNCTIONS: dict[str, ActivationFunction] = {
    "relu": _create_leaky_relu(0),
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "relu6": lambda x: np.clip(x, 0, 6),
    "elu": _compute_elu,
    "selu": lambda x: _SELU_SCALE * _compute_elu(x, _SELU_ALPHA),
    "softplus": lambda x: np.logaddexp(x, 0),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "silu": lambda x: x * special.expit(x),
    "gelu": lambda x: x * special.ndtr(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "keras2_hard_sigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
}
"""By their names in Keras 3, which has none for the hard sigmoid of Keras 2."""


def rewrite_activation(node: Node) -> Node | None:
    """Return an "Activation" or "PReLU" node if `node` is the output of such a function."""
    if node.op.lower() in ACTIVATION_FUNCTIONS:
        return _create_activation(node, node.inputs[0], ActivationParameters(node.op.lower()))
    if node.op == "LeakyRelu":
        parameters = ActivationParameters("leaky_relu", node.attributes["alpha"])
        return _create_activation(node, node.inputs[0], parameters)
    if node.op in SLICING_OPS:
        return _move_activation_after_slice(node)
    for source in reversed(find_elementwise_sources(node)):  # Prefer the largest subgraph.
        if activation := _match_activation(node, source):
            return activation
    return None


def _move_activation_after_slice(node: Node) -> Node | None:
    """Give each slice its own activation: a GRU activates two gates and then splits them."""
    activation = node.data_inputs[0]
    if activation.op != "Activation" or len(activation.shape) != 2:
        return None
    if node.shape[:1] != activation.shape[:1]:
        return None
    inputs = [activation.inputs[0] if operand is activation else operand for operand in node.inputs]
    earlier_slice = dataclasses.replace(node, inputs=inputs)
    return _create_activation(node, earlier_slice, activation.get_parameters(ActivationParameters))


def _match_activation(output: Node, source: Node) -> Node | None:
    subgraph = collect_subgraph(output, source)
    if sum(node.is_data for node in subgraph) < 2:
        return None
    weights = [node for node in subgraph if not node.inputs and node.fill_value is None]
    if len(weights) > 1 or not all(node.is_data or node.is_static for node in subgraph):
        return None
    overrides = dict.fromkeys(weights, _PRELU_SAMPLE_SLOPE)
    samples = sample_function(output, source, _SAMPLE_POINTS, overrides)

    def matches_samples(function: ActivationFunction) -> bool:
        return np.allclose(
            samples,
            function(_SAMPLE_POINTS),
            rtol=ACTIVATION_MATCH_RELATIVE_TOLERANCE,
            atol=ACTIVATION_MATCH_ABSOLUTE_TOLERANCE,
        )

    if weights:
        is_prelu = matches_samples(_create_leaky_relu(_PRELU_SAMPLE_SLOPE))
        return output.create_replacement("PReLU", [source, *weights]) if is_prelu else None
    for name, function in ACTIVATION_FUNCTIONS.items():
        if matches_samples(function):
            return _create_activation(output, source, ActivationParameters(name))
    slope = -float(f"{samples[0]:.7g}")  # Rounded to the precision of float32.
    if 0 < slope < 1 and matches_samples(_create_leaky_relu(slope)):
        return _create_activation(output, source, ActivationParameters("leaky_relu", slope))
    return None


def _create_activation(output: Node, source: Node, parameters: ActivationParameters) -> Node:
    activation = output.create_replacement(parameters, [source])
    if parameters.negative_slope is None:
        activation.compute = ACTIVATION_FUNCTIONS[parameters.name]
    else:
        activation.compute = _create_leaky_relu(parameters.negative_slope)
    return activation
