"""Traces a model from its input to its output, choosing a value for every other placeholder."""

import logging
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.data.idx import IMAGE_SIZE
from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.nodes import Dependency, Node
from tf1_mnist.migration.ir.op_parameters import FeedParameters
from tf1_mnist.migration.ir.saved_graph import SavedGraph, get_data_inputs, is_source
from tf1_mnist.migration.tracing.batches import Batch, PartialShape, generate_candidate_batches
from tf1_mnist.migration.tracing.op_execution import ShapeError
from tf1_mnist.migration.tracing.tracer import Tracer

DEFAULT_DROPOUT_RATE = 0.5
MAX_BATCH_ELEMENTS = 50_000_000
_FINAL_STEP = 10**9  # A step at which a moving average's decay has finished warming up.

_logger = logging.getLogger(__name__)


class ModelTrace:
    """The trace of a model for one batch of ones. The arguments are those of `trace_model`.

    Attributes:
        batch: The layout of the input.
        input_node: The model's input.
        output_node: The model's output.
        tracer: Traces further tensors, such as initial values, for the same batch.
        feeds: The value of each other placeholder, by tensor name.
        notes: The assumptions that the user should be told.
    """

    def __init__(
        self,
        graph: SavedGraph,
        input_name: str,
        output_name: str,
        batch: Batch,
        user_feeds: Mapping[str, ArrayLike],
    ) -> None:
        shape = (batch.size, *batch.example_shape)
        if math.prod(shape) > MAX_BATCH_ELEMENTS:
            raise InputError(
                f"A batch for {input_name} has shape {shape}, which is more than "
                f"{MAX_BATCH_ELEMENTS:,} elements. Give a smaller shape with --input-shape."
            )
        self._graph = graph
        self._user_feeds = user_feeds
        self._default_integer = batch.size
        self.batch = batch
        self.feeds: dict[str, np.ndarray] = {}
        self.notes: list[str] = []
        ones = batch.to_graph_layout(np.ones(shape, graph.get_dtype(input_name)))
        self.input_node = Node("Input", [], ones, input_name, dependencies=Dependency.DATA)
        self.tracer = Tracer(graph, {input_name: self.input_node}, self._create_source_node)
        self.output_node = self.tracer.trace_tensor(output_name)
        # A session also needs the placeholders of branches that the trace did not take.
        for node_def in graph.list_ancestors([output_name], stop=input_name):
            for name in get_data_inputs(node_def):
                if is_source(graph.get_node(name)) and not is_source(node_def):
                    self.tracer.trace_tensor(name)
        # An integer that the output does not need is no batch size, but a step counter.
        self._default_integer = _FINAL_STEP

    def _create_source_node(self, name: str, default: Node | None) -> Node:
        dtype, shape = self._graph.get_dtype(name), self._graph.get_shape(name)
        known_value = self._user_feeds.get(name, default.value if default else None)
        is_scalar = not shape if known_value is None else np.ndim(known_value) == 0
        is_mode_feed = is_scalar and dtype.kind in "bf"
        if default and not is_mode_feed and name not in self._user_feeds:
            return default
        if known_value is None:
            value = np.asarray(self._guess_value(name, dtype, shape), dtype)
            _logger.debug("No value is known for %s: tracing with %s", name, value.flat[:1])
        else:
            value = np.asarray(known_value, dtype)
        self.feeds[name] = value
        if not is_mode_feed:
            return Node("State" if dtype.kind == "f" else "Const", [], value, name)
        parameters = FeedParameters(is_guessed=known_value is None)
        return Node("Feed", [], value, name, parameters=parameters, dependencies=Dependency.FEED)

    def _guess_value(self, name: str, dtype: np.dtype, shape: PartialShape | None) -> ArrayLike:
        if not shape:
            return {"b": False, "f": DEFAULT_DROPOUT_RATE}.get(dtype.kind, self._default_integer)
        sizes = [self.batch.size if size is None else size for size in shape]
        if dtype.kind == "f":
            self.notes.append(f"{name} is assumed to be an initial state of zeros.")
            return np.zeros(sizes)
        length = self.batch.example_shape[0] if len(self.batch.example_shape) > 1 else IMAGE_SIZE
        self.notes.append(f"{name} is assumed to be the length of each sequence, {length}.")
        return np.full(sizes, length)


def trace_model(
    graph: SavedGraph,
    input_name: str,
    output_name: str,
    user_feeds: Mapping[str, ArrayLike],
    input_shape: PartialShape | None,
) -> ModelTrace:
    """Trace a model with the first candidate input layout that its ops accept.

    Args:
        graph: The saved graph.
        input_name: The full name of the model's input tensor.
        output_name: The full name of the model's output tensor.
        user_feeds: Values for other placeholders, by full tensor name.
        input_shape: The shape of a batch, if the user gave one.

    Returns:
        The trace.

    Raises:
        InputError: If no layout works, or the graph cannot be traced.
    """
    failures = []
    for batch in generate_candidate_batches(graph, input_name, output_name, input_shape):
        try:
            return ModelTrace(graph, input_name, output_name, batch, user_feeds)
        except ShapeError as error:
            _logger.debug("Tracing %s with %s failed: %s", input_name, batch, error)
            failures.append(f"With examples of shape {batch.example_shape}, {error}")
    reason = failures[0].rstrip(".") if failures else f"The shape of {input_name} is not known"
    raise InputError(f"{reason}. Give the shape of a batch with --input-shape.")
