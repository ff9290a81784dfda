"""Detects the format of a saved model, and reads the protocol buffer formats."""

import dataclasses
import logging
from pathlib import Path

import h5py
import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.saved_graph import VARIABLE_OPS, SavedGraph, Values, split_name
from tf1_mnist.migration.readers import checkpoints
from tf1_mnist.migration.readers.keras2 import read_keras2
from tf1_mnist.migration.readers.loaded_model import LoadedModel
from tf1_mnist.migration.readers.tutorials import build_tutorial_graph
from tf1_mnist.tf_compat.graphs import (
    GraphDef,
    MetaGraphDef,
    ProtoMessage,
    get_saved_model_class,
    parse_variable_name,
)
from tf1_mnist.tf_compat.imports import tf

_logger = logging.getLogger(__name__)

_FORMATS = "a checkpoint, a frozen .pb, a SavedModel or a Keras .h5"
_SAVED_MODEL_FILES = "saved_model.pb", "saved_model.pbtxt"
_MODEL_PATTERNS = "*.pb", "*.h5", "*.hdf5", "*/saved_model.pb"
_GRAPH_FIELDS = {"node", "graph_def", "meta_graphs"}


def find_model(path: Path) -> Path:
    """Return the checkpoint prefix or the model file that a file or directory stands for.

    Raises:
        InputError: If `path` holds no model, or several.
    """
    if path.name == "checkpoint" and path.is_file():
        path = path.parent
    if not path.is_dir():
        prefix = checkpoints.get_prefix(path)
        if not (checkpoints.is_checkpoint(prefix) or prefix.is_file()):
            raise InputError(f"There is no {prefix}.index or {prefix}. Give {_FORMATS}.")
        return prefix
    for name in _SAVED_MODEL_FILES:
        if (path / name).is_file():
            return path / name
    if latest_prefix := checkpoints.find_latest_checkpoint(path):
        return latest_prefix
    files = sorted(file for pattern in _MODEL_PATTERNS for file in path.glob(pattern))
    if len(files) > 1:
        names = ", ".join(str(file.relative_to(path)) for file in files)
        raise InputError(f"{path} holds several models. Name one of {names}.")
    if not files:
        raise InputError(f"{path} holds no model. Give {_FORMATS}.")
    return files[0]


def read_model(path: Path, architecture: str = "", interpolation: str | None = None) -> LoadedModel:
    """Read a model in any supported format.

    Args:
        path: A result of `find_model`.
        architecture: Replaces a checkpoint's .meta file: a graph file or a tutorial's name.
        interpolation: For a Keras file that does not store that of its `UpSampling2D` layers.

    Raises:
        InputError: If a file is damaged, or the graph or the weights are missing.
    """
    _logger.debug("Reading %s", path)
    if interpolation and not h5py.is_hdf5(path):
        raise InputError(f"{path} is no Keras file. Leave out --interpolation.")
    if checkpoints.is_checkpoint(path):
        return _read_checkpoint(path, architecture)
    if architecture:
        raise InputError(f"{path} is no checkpoint. Leave out --architecture.")
    if path.name in _SAVED_MODEL_FILES:
        return _read_saved_model(path)
    if h5py.is_hdf5(path):
        return read_keras2(path, interpolation)
    graph_def = _parse_message(path, tf.GraphDef)
    if _has_variables(graph_def):
        raise InputError(
            f"{path} is a graph without its weights. Give the checkpoint, and this file as "
            "--architecture."
        )
    return LoadedModel(SavedGraph(graph_def, _unfreeze_weights(graph_def)))


def _read_checkpoint(prefix: Path, architecture: str) -> LoadedModel:
    tensors: Values = checkpoints.read_tensors(prefix)
    graph_file = Path(architecture or f"{prefix}.meta")
    if graph_file.is_file():
        meta_graph = _read_meta_graph(graph_file)
    elif not architecture:
        raise InputError(
            f"There is no {graph_file}, and variables alone do not say what a model computes. "
            "Give --architecture the .meta of the same model, or the name of its tutorial."
        )
    elif graph_file.suffix:
        raise InputError(
            f"There is no {graph_file}. Give --architecture a .meta or a tutorial's name."
        )
    else:
        meta_graph, tensors = build_tutorial_graph(architecture, prefix, tensors)
    if not _has_variables(meta_graph.graph_def):
        raise InputError(
            f"{graph_file} has no variables, so it would ignore the weights in {prefix}. Give "
            "--architecture a graph that is not frozen."
        )
    model = _restore_graph(meta_graph, tensors)
    if not architecture:
        return model
    note = (
        f"The reference is the graph of --architecture {architecture}. The checkpoint cannot show "
        "that it was trained with the same activations and constants."
    )
    return dataclasses.replace(model, notes=[note])


def _read_meta_graph(path: Path) -> MetaGraphDef:
    if path.suffix == ".meta":
        return _parse_message(path, tf.MetaGraphDef)
    return tf.MetaGraphDef(graph_def=_parse_message(path, tf.GraphDef))


def _read_saved_model(path: Path) -> LoadedModel:
    meta_graphs = _parse_message(path, get_saved_model_class()).meta_graphs
    serving_graphs = (graph for graph in meta_graphs if "serve" in graph.meta_info_def.tags)
    meta_graph = next(serving_graphs, meta_graphs[0])
    if meta_graph.HasField("object_graph_def"):
        raise InputError(f"{path} is TensorFlow 2's format. Load it with keras.layers.TFSMLayer.")
    graph_def = meta_graph.graph_def
    if _has_variables(graph_def):
        tensors = checkpoints.read_tensors(path.parent / "variables" / "variables")
        return _restore_graph(meta_graph, tensors)
    values = _unfreeze_weights(graph_def)
    return LoadedModel(SavedGraph(graph_def, values, outputs=_list_outputs(meta_graph)))


def _restore_graph(meta_graph: MetaGraphDef, tensors: Values) -> LoadedModel:
    values, unrestored_tensors = checkpoints.restore_variables(
        SavedGraph(meta_graph.graph_def, {}), tensors, meta_graph.saver_def.restore_op_name
    )
    collection = meta_graph.collection_def[tf.GraphKeys.TRAINABLE_VARIABLES].bytes_list.value
    trainable = [split_name(parse_variable_name(entry))[0] for entry in collection]
    graph = SavedGraph(meta_graph.graph_def, values, trainable or None, _list_outputs(meta_graph))
    return LoadedModel(graph, unrestored_tensors)


def _list_outputs(meta_graph: MetaGraphDef) -> list[str]:
    signatures = meta_graph.signature_def.values()
    return sorted({info.name for signature in signatures for info in signature.outputs.values()})


def _has_variables(graph_def: GraphDef) -> bool:
    return any(node.op in VARIABLE_OPS for node in graph_def.node)


def _parse_message(path: Path, message_class: type[ProtoMessage]) -> ProtoMessage:
    error = InputError(f"{path} is damaged, or is not {_FORMATS}. Copy it again.")
    content = path.read_bytes()
    try:
        if path.suffix == ".pbtxt":
            message = text_format.Parse(content, message_class(), allow_unknown_field=True)
        else:
            message = message_class.FromString(content)
    except (DecodeError, text_format.ParseError, UnicodeError):
        raise error from None
    if _GRAPH_FIELDS.isdisjoint(field.name for field, _ in message.ListFields()):
        raise error
    return message


def _unfreeze_weights(graph_def: GraphDef) -> dict[str, np.ndarray]:
    """Turn a frozen graph's weights back into variables, in place, and return their values."""
    # Freezing keeps the Identity through which a variable was read.
    read_names = {split_name(node.input[0])[0] for node in graph_def.node if node.op == "Identity"}
    values = {}
    for node in graph_def.node:
        if node.op != "Const" or node.input or not tf.as_dtype(node.attr["dtype"].type).is_floating:
            continue
        tensor = node.attr["value"].tensor
        value = tf.make_ndarray(tensor)
        if value.size and (np.ptp(value) or (value.ndim and node.name in read_names)):
            _logger.debug("Turning the constant %s into a variable", node.name)
            values[node.name] = value
            node.op = "VariableV2"
            node.attr["shape"].shape.CopyFrom(tensor.tensor_shape)
            del node.attr["value"]
    return values
