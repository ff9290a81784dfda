"""Converts the initial values of a graph's variables to the initializer options of layers."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.layers import (
    CONFIGURABLE_ROLES,
    Initializer,
    Layer,
    RunLengthVector,
    WeightRole,
)
from tf1_mnist.migration.ir.nodes import Node, Shape, evaluate_node, find_nodes
from tf1_mnist.migration.ir.saved_graph import ASSIGNMENT_OPS, SavedGraph
from tf1_mnist.migration.tracing.tracer import RANDOM_OPS, Tracer

_TRUNCATED_NORMAL_STDDEV = 0.87962566  # Of a standard normal distribution cut off at -2 and 2.
_LSTM_GATE_COUNT = 4

_logger = logging.getLogger(__name__)


class _NamedInitializer(NamedTuple):
    """An initializer that returns `offset + scale * random_op()`."""

    name: str
    random_op: str
    offset: float
    scale: float


def add_initializers(layer: Layer, graph: SavedGraph, tracer: Tracer) -> None:
    """Set the option `ROLE_initializer` for each weight whose initial value has an equivalent.

    Other weights, such as those with a literal array as initial value, keep the layer's default.

    Args:
        layer: The layer to modify.
        graph: The saved graph, which contains the variables' initializing assignments.
        tracer: The tracer from which the layer's weights come.
    """
    for role in layer.weights:
        if role not in CONFIGURABLE_ROLES:
            continue
        if initializer := _infer_initializer(layer, role, graph, tracer):
            layer.options[f"{role}_initializer"] = initializer
        else:
            _logger.debug(
                "No initializer matches the %s of %r: using the default", role, layer.op_name
            )


def _infer_initializer(
    layer: Layer, role: WeightRole, graph: SavedGraph, tracer: Tracer
) -> str | Initializer | None:
    """Return the weight's initializer. For an LSTM's bias, also set `unit_forget_bias`."""
    weight = layer.weights[role]
    initial_values = {}
    for variable in find_nodes(weight, "Variable"):
        initial_value = _trace_initial_value(variable, graph, tracer)
        if initial_value is None:
            return None
        initial_values[variable] = initial_value
    for initial_value in initial_values.values():
        if not initial_value.is_static:
            return _infer_random_initializer(initial_value, weight.shape)
    overrides = {variable: node.value for variable, node in initial_values.items()}
    values = evaluate_node(weight, overrides)
    if layer.layer_type == "LSTM" and role == "bias":
        input_bias, forget_bias, *other_biases = np.split(values, _LSTM_GATE_COUNT)
        is_unit = bool((forget_bias == 1).all() and not np.ptp([input_bias, *other_biases]))
        layer.options["unit_forget_bias"] = is_unit
        if is_unit:
            values = input_bias
    return _infer_constant_initializer(values)


def _trace_initial_value(variable: Node, graph: SavedGraph, tracer: Tracer) -> Node | None:
    for consumer in graph.consumers[variable.name]:
        if (
            consumer.op in ASSIGNMENT_OPS
            and graph.get_node(consumer.input[0]).name == variable.name
        ):
            with contextlib.suppress(InputError):  # The assignment restores a checkpoint.
                value = tracer.trace_tensor(consumer.input[1])
                if not value.is_data and not find_nodes(value, "Variable", "Feed", "State"):
                    return value
    return None


def _infer_constant_initializer(values: np.ndarray) -> str | Initializer | None:
    runs = tuple((float(value), len(list(run))) for value, run in itertools.groupby(values.flat))
    if len(runs) == 1:
        value = runs[0][0]
        return {0.0: "zeros", 1.0: "ones"}.get(value) or Initializer("Constant", (value,))
    if values.ndim == 1 and len(runs) <= _LSTM_GATE_COUNT:
        return Initializer("Constant", (RunLengthVector(runs),))
    if values.ndim == 2 and np.array_equal(values, np.eye(*values.shape)):
        return "identity"
    return None


def _infer_random_initializer(initial_value: Node, shape: Shape) -> str | Initializer | None:
    """Match an initial value that is an affine function of one random op."""
    if find_nodes(initial_value, "Qr", "Svd"):
        return "orthogonal"
    random_op, *other_random_ops = find_nodes(initial_value, *RANDOM_OPS)
    if other_random_ops:
        return None
    at_zero, at_half, at_one = (
        evaluate_node(initial_value, {random_op: np.full(random_op.shape, draw)})
        for draw in (0.0, 0.5, 1.0)
    )
    if np.ptp(at_zero) or np.ptp(at_one) or not np.allclose(at_zero + at_one, 2 * at_half):
        return None
    offset, scale = float(at_zero.flat[0]), float(at_one.flat[0] - at_zero.flat[0])
    for named in _generate_variance_scaling_initializers(shape):
        has_same_parameters = np.allclose((offset, scale), (named.offset, named.scale))
        if named.random_op == random_op.op and has_same_parameters:
            return named.name
    if random_op.op == "RandomUniform":
        return Initializer("RandomUniform", (offset, offset + scale))
    options = {"mean": offset, "stddev": abs(scale)} if offset else {"stddev": abs(scale)}
    if random_op.op == "TruncatedNormal":
        return Initializer("TruncatedNormal", options=options)
    return Initializer("RandomNormal", options=options)


def _generate_variance_scaling_initializers(shape: Shape) -> Iterator[_NamedInitializer]:
    if len(shape) < 2:
        return
    receptive_field_size = math.prod(shape[:-2])
    fan_in, fan_out = (size * receptive_field_size for size in shape[-2:])
    variances = {"glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in, "lecun": 1 / fan_in}
    for family, variance in variances.items():
        limit = math.sqrt(3 * variance)
        yield _NamedInitializer(f"{family}_uniform", "RandomUniform", -limit, 2 * limit)
        scale = math.sqrt(variance) / _TRUNCATED_NORMAL_STDDEV
        yield _NamedInitializer(f"{family}_normal", "TruncatedNormal", 0, scale)
