"""Adapters for the private TensorFlow and Keras APIs that reading and comparing models needs."""

from typing import Any

from tf1_mnist.tf_compat.imports import import_quietly

# TensorFlow is imported on first use and ships no type information, so these only document.
GraphDef = Any
MetaGraphDef = Any
NodeDef = Any
Operation = Any
Session = Any
ProtoMessage = Any
KerasLayer = Any
KerasModel = Any


def get_saved_model_class() -> type[ProtoMessage]:
    """Return the protocol buffer class of a `saved_model.pb` file."""
    return import_quietly("tensorflow.core.protobuf.saved_model_pb2").SavedModel


def parse_variable_name(serialized_variable: bytes) -> str:
    """Return the tensor name in a serialized `VariableDef`, an entry of a variable collection."""
    variable_class = import_quietly("tensorflow.core.framework.variable_pb2").VariableDef
    return str(variable_class.FromString(serialized_variable).variable_name)


def list_nested_layers(model: KerasModel) -> list[KerasLayer]:
    """Return a Keras 2 or Keras 3 model and all its layers, wrapped layers and cells included."""
    return list(model._flatten_layers())
