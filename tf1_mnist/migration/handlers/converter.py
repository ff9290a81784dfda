"""Converts a rewritten trace to layers by calling the handler of each node."""

import contextlib
import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.handlers import (  # noqa: F401  (Each registers its handlers.)
    activation,
    array_ops,
    convolution,
    elementwise,
    image_ops,
    matmul,
    noise,
    normalization,
    recurrent,
    reduction,
)
from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.moving_averages import MovingAverageFinder
from tf1_mnist.migration.handlers.registry import get_handler
from tf1_mnist.migration.handlers.views import MixedExamplesError, View
from tf1_mnist.migration.ir.layers import Layer
from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, collect_nodes
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.rewriters.modes import ModeSolver
from tf1_mnist.migration.tracing.model_trace import ModelTrace

_logger = logging.getLogger(__name__)


class ConvertedModel(NamedTuple):
    """The result of `convert_nodes`."""

    output_layer: Layer
    output_batch_axis: int
    """The batch axis of the graph's output. That of `output_layer` is always the first."""


def convert_nodes(
    output: Node, graph: SavedGraph, trace: ModelTrace, modes: ModeSolver
) -> ConvertedModel:
    """Convert the nodes between the trace's input and `output` to layers.

    Args:
        output: The model's output after `rewrite_graph`.
        graph: The saved graph, in which moving averages are looked up.
        trace: The trace to which `output` belongs.
        modes: The feed values that the rewriters found. Handlers add notes to it.

    Returns:
        The last layer, before layer fusion.

    Raises:
        UnsupportedError: If a node has no handler, or its handler rejects it.
    """
    if not output.is_data:
        reason = f"the tensor does not depend on the values of the input {trace.input_node.name}"
        raise UnsupportedError("output", output.name, reason)
    moving_averages = MovingAverageFinder(graph, trace.tracer, modes)
    context = ConversionContext(modes, moving_averages, trace.batch.size)
    input_view = context.views.get_view(Layer("Input", [], trace.batch.example_shape))
    context.node_views[trace.input_node] = trace.batch.to_graph_layout(input_view)
    for node in collect_nodes(output):
        if node.op == "State":
            raise UnsupportedError("second input", node.name, "only one input is supported")
        if node.is_data and node is not trace.input_node:
            with _report_layout_errors(node):
                context.node_views[node] = _convert_node(context, node)
    with _report_layout_errors(output):
        view = context.node_views[output]
        batch_axis = context.views.find_batch_axis(view)
        if batch_axis is None:
            batch_axis, view = 0, view.reshape(trace.batch.size, -1)
        output_layer = context.views.materialize_view(np.moveaxis(view, batch_axis, 0))
    return ConvertedModel(output_layer, batch_axis)


def _convert_node(context: ConversionContext, node: Node) -> View:
    if node.op == "Choice":
        reason = "the branches differ in more than dropout or batch normalization"
        raise UnsupportedError("branch", node.name, reason)
    handler = get_handler(node.op)
    if handler is None:
        raise UnsupportedError(node.op, node.name)
    _logger.debug("%s: %s at %r", handler.__name__, node.op, node.name)
    return handler(context, node)


@contextlib.contextmanager
def _report_layout_errors(node: Node) -> Iterator[None]:
    """Raise `UnsupportedError` for errors of the view arithmetic, which does not know `node`."""
    try:
        yield
    except MixedExamplesError:
        raise UnsupportedError(node.op, node.name, "the op mixes the examples of a batch") from None
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        shapes = ", ".join(str(operand.shape) for operand in node.inputs)
        reason = f"no Keras layer accepts the input shapes {shapes}"
        raise UnsupportedError(node.op, node.name, reason) from error
