"""Runs the converter: tracing, graph rewriters, handlers, layer fusion and code generation."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.errors import InputError
from tf1_mnist.migration.codegen.keras.generator import generate_source
from tf1_mnist.migration.codegen.keras.names import name_layers
from tf1_mnist.migration.handlers.converter import convert_nodes
from tf1_mnist.migration.handlers.initializers import add_initializers
from tf1_mnist.migration.ir.layers import Layer, WeightRole, collect_layers
from tf1_mnist.migration.ir.nodes import (
    Node,
    collect_nodes,
    evaluate_node,
    find_nodes,
    get_variable_names,
)
from tf1_mnist.migration.ir.saved_graph import SavedGraph, get_full_name
from tf1_mnist.migration.keras3 import import_keras
from tf1_mnist.migration.rewriters.modes import ModeSolver
from tf1_mnist.migration.rewriters.pipeline import fuse_layers, rewrite_graph
from tf1_mnist.migration.tracing.batches import Batch, PartialShape
from tf1_mnist.migration.tracing.model_trace import trace_model
from tf1_mnist.tf_compat.imports import quiet

KerasModel = Any
"""A `keras.Model`. Keras is imported only on first use."""

# A weight that is computed with one of these ops trains differently from its variables.
_REPARAMETERIZING_OPS = {
    "Mul",
    "Div",
    "Abs",
    "Sign",
    "Exp",
    "Tanh",
    "Sigmoid",
    "Softplus",
    "MatMul",
}


class WeightLocation(NamedTuple):
    """Identifies a weight of the Keras model."""

    layer_name: str
    role: WeightRole


@dataclass(frozen=True, kw_only=True)
class Translation:
    """A graph's model as Keras source, with what is needed to verify it against the graph.

    Attributes:
        graph: The saved graph.
        input: The full name of the model's input tensor.
        output: The full name of the model's output tensor.
        batch: The layout of the graph's input.
        output_batch_axis: The batch axis of the graph's output.
        layers: All layers in topological order, from the input to the output.
        source: A Python module that defines `build_model()`.
        custom_objects: The classes that `source` defines. Keras can load the saved model only
            after they are imported.
        inference_feeds: The values of the other placeholders in inference, by tensor name.
        training_feeds: The values of the other placeholders in training, by tensor name.
        always_training_layers: The names of the layers that the graph keeps in training mode.
        random_draws: For each random op, by name, a result that makes verification deterministic.
        notes: The assumptions and differences that the user should be told.
    """

    graph: SavedGraph
    input: str
    output: str
    batch: Batch
    output_batch_axis: int
    layers: list[Layer]
    source: str
    custom_objects: list[str]
    inference_feeds: dict[str, Any]
    training_feeds: dict[str, Any]
    always_training_layers: list[str]
    random_draws: dict[str, float]
    notes: list[str]

    def create_model(self) -> KerasModel:
        """Execute `source`, and return a new model with newly initialized weights.

        Raises:
            InputError: If Keras rejects the layers.
        """
        import_keras()
        namespace: dict[str, Any] = {"__name__": "model"}
        try:
            with quiet():
                exec(compile(self.source, "model.py", "exec"), namespace)
                return namespace["build_model"]()
        except (ValueError, TypeError, RecursionError) as error:
            reason = str(error).strip().splitlines()[0].rstrip(".")
            raise InputError(
                f"Keras cannot build the layers from {self.input} to {self.output}: {reason}. "
                "Write the model by hand, and verify it with check_parity."
            ) from None

    def create_model_with_weights(self) -> KerasModel:
        """Return a new model with the graph's weights."""
        model = self.create_model()
        model.set_weights(self._compute_weights(model, self.graph.values))
        return model

    @cached_property
    def model(self) -> KerasModel:
        """The cached result of `build()`."""
        return self.create_model_with_weights()

    def convert_weights(self, values: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Convert values of the graph's variables to weights of the Keras model.

        Args:
            values: The values by variable name. Other variables keep their saved values.

        Returns:
            The list for `model.set_weights`, in float64.
        """
        return self._compute_weights(self.model, values)

    @property
    def weight_locations(self) -> dict[str, list[WeightLocation]]:
        """For each variable, by name, the Keras weights that are computed from it."""
        return _locate_variables(self.layers)

    def _compute_weights(
        self, model: KerasModel, values: Mapping[str, np.ndarray]
    ) -> list[np.ndarray]:
        keras_layers = {keras_layer.name: keras_layer for keras_layer in model.layers}
        arrays = {}  # By id, because Keras variables are not hashable.
        for layer in _filter_named_layers(self.layers):
            keras_weights = keras_layers[layer.name].weights
            for keras_weight, (_, weight) in zip(keras_weights, _list_weights(layer), strict=True):
                variables = find_nodes(weight, "Variable")
                overrides = {node: values[node.name] for node in variables if node.name in values}
                arrays[id(keras_weight)] = evaluate_node(weight, overrides)
        return [arrays[id(keras_weight)] for keras_weight in model.weights]


def translate_graph(
    graph: SavedGraph,
    input_name: str,
    output_name: str,
    *,
    feeds: Mapping[str, ArrayLike] | None = None,
    input_shape: PartialShape | None = None,
    initializers: bool = False,
    regularizers: Mapping[str, str] | None = None,
) -> Translation:
    """Translate the part of a graph between two tensors to Keras source.

    Args:
        graph: The saved graph.
        input_name: The model's input tensor.
        output_name: The model's output tensor.
        feeds: The values that training feeds to other placeholders, by name.
        input_shape: The shape of a batch, if the graph does not declare it.
        initializers: Whether to give the layers the initializers of the graph's variables.
        regularizers: The source of a Keras regularizer for some variables, by name.

    Returns:
        The translation, which `verify_translation` has yet to check.

    Raises:
        InputError: If the graph cannot be traced, or contains an op that no layer expresses.
    """
    input_name, output_name = get_full_name(input_name), get_full_name(output_name)
    user_feeds = {get_full_name(name): value for name, value in (feeds or {}).items()}
    trace = trace_model(graph, input_name, output_name, user_feeds, input_shape)
    # Handlers trace update ops later. The output does not need the placeholders of those.
    traced_feeds: dict[str, ArrayLike] = dict(trace.feeds)
    tracing_notes = list(trace.notes)

    modes = ModeSolver(user_feeds)
    output_node = rewrite_graph(trace.output_node, modes)
    converted = convert_nodes(output_node, graph, trace, modes)
    output_layer = fuse_layers(converted.output_layer, graph.is_trainable)
    layers = collect_layers(output_layer)
    if initializers:
        for layer in layers:
            if not layer.first_call:
                for owner in layer.weight_owners:
                    add_initializers(owner, graph, trace.tracer)
    name_layers(layers)
    source = generate_source(output_layer, graph.is_trainable, regularizers or {})

    inference_feeds = traced_feeds | modes.inference_feeds
    training_feeds = traced_feeds | {
        name: value for name, value in modes.training_feeds.items() if name in inference_feeds
    }
    return Translation(
        graph=graph,
        input=input_name,
        output=output_name,
        batch=trace.batch,
        output_batch_axis=converted.output_batch_axis,
        layers=layers,
        source=source.text,
        custom_objects=source.custom_classes,
        inference_feeds=inference_feeds,
        training_feeds=training_feeds,
        always_training_layers=[layer.name for layer in layers if layer.always_training],
        random_draws=modes.random_draws,
        notes=[
            *tracing_notes,
            *dict.fromkeys(modes.notes),
            *_describe_layer_caveats(layers, graph),
        ],
    )


def _filter_named_layers(layers: list[Layer]) -> list[Layer]:
    """Return the layers that have a name, which include the first call of each with weights."""
    return [layer for layer in layers if layer.name]


def _list_weights(layer: Layer) -> list[tuple[WeightRole, Node]]:
    return [item for owner in layer.weight_owners for item in owner.weights.items()]


def _locate_variables(layers: list[Layer]) -> dict[str, list[WeightLocation]]:
    locations = defaultdict(list)
    for layer in _filter_named_layers(layers):
        for role, weight in _list_weights(layer):
            for name in dict.fromkeys(get_variable_names(weight)):
                locations[name].append(WeightLocation(layer.name, role))
    return dict(locations)


def _describe_layer_caveats(layers: list[Layer], graph: SavedGraph) -> list[str]:
    notes = []
    if any(layer.layer_type == "BatchStatisticsNormalization" for layer in layers):
        notes.append("As in the graph, an image's result depends on the others in its batch.")
    for layer in _filter_named_layers(layers):
        nodes = collect_nodes(*layer.weights.values())
        if any(node.dependencies and node.op in _REPARAMETERIZING_OPS for node in nodes):
            notes.append(f"{layer.name} holds weights that the graph computed from its variables.")
    copied_variables: dict[str, str] = {}  # The first variable that each group of layers copies.
    for variable_name, locations in _locate_variables(layers).items():
        layer_names = dict.fromkeys(location.layer_name for location in locations)
        if len(layer_names) > 1 and variable_name in graph.trainable:
            copied_variables.setdefault(" and ".join(layer_names), variable_name)
    for group, variable_name in copied_variables.items():
        notes.append(f"{group} have a copy each of {variable_name}, and train independently.")
    return notes
