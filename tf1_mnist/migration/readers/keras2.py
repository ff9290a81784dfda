"""Reads a Keras 2 HDF5 file, by building its graph with tf-keras."""

import contextlib
import io
import json
from collections.abc import Iterator
from pathlib import Path

import h5py

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.readers import keras2_legacy
from tf1_mnist.migration.readers.keras2_header import Keras2Header, read_header
from tf1_mnist.migration.readers.loaded_model import LoadedModel, Regularizer
from tf1_mnist.tf_compat.graphs import KerasLayer, KerasModel, list_nested_layers
from tf1_mnist.tf_compat.imports import import_quietly, quiet, tf

# The prefix of a layer's options, as in `recurrent_regularizer`, and the weight's attribute.
_WEIGHT_ATTRIBUTES = {
    **{name: name for name in ("kernel", "bias", "gamma", "beta", "alpha")},
    **{name: f"{name}_kernel" for name in ("recurrent", "depthwise", "pointwise")},
}


def read_keras2(path: Path, interpolation: str | None = None) -> LoadedModel:
    """Read a file that `model.save` wrote.

    Args:
        path: The file.
        interpolation: The option of `UpSampling2D` layers for which the file stores none.

    Raises:
        InputError: If the file is damaged, holds code, or cannot be rebuilt exactly.
    """
    config = tf.ConfigProto(device_count={"GPU": 0})
    with tf.Graph().as_default() as graph, quiet(), tf.Session(config=config) as session:
        header, model = _load_model(path, interpolation)
        layers = list_nested_layers(model)
        trainable = [weight.op.name for weight in model.trainable_weights]
        notes = _list_dropped_options(layers)
        if header.is_legacy:
            keras2_legacy.restore_layer_behavior(header, model)
            notes += keras2_legacy.list_training_differences(header)
        outputs = _call_model(model)
        values = session.run({weight.op.name: weight for weight in model.weights})
    graph_def = graph.as_graph_def()
    if header.is_legacy:
        keras2_legacy.restore_resize_behavior(header, graph_def)
    # The result must equal that of `predict`, so a final softmax stays.
    saved_graph = SavedGraph(graph_def, values, trainable, outputs, ends_at_logits=False)
    return LoadedModel(saved_graph, regularizers=_collect_regularizers(layers), notes=notes)


def _load_model(path: Path, interpolation: str | None) -> tuple[Keras2Header, KerasModel]:
    tf_keras = import_quietly("tf_keras")
    try:
        # The configuration is edited in a copy in memory.
        with h5py.File(io.BytesIO(path.read_bytes()), "r+") as file:
            header = read_header(path, file)
            if interpolation and not keras2_legacy.lacks_interpolation(header):
                raise InputError(f"{path} lacks no interpolation. Leave out --interpolation.")
            if header.is_legacy:
                completed_header = keras2_legacy.complete_config(header, interpolation)
                file.attrs["model_config"] = json.dumps(completed_header.config)
            model = tf_keras.models.load_model(file, compile=False)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError) as error:
        reason = str(error).strip().splitlines()[0].partition(". ")[0]
        raise InputError(
            f"{path} is damaged, or not a model of Keras 2's own layers: {reason}."
        ) from None
    if model.stateful:
        raise InputError(
            f"{path} has a layer with stateful=True, whose state the file does not store. "
            "Load the weights into the same model with stateful=False, and save that."
        )
    return header, model


def _call_model(model: KerasModel) -> list[str]:
    """Build the model's graph on new placeholders, and return the names of its outputs."""
    inputs = [tf.placeholder(tensor.dtype, tensor.shape) for tensor in model.inputs]
    training = tf.placeholder_with_default(False, [], "training")
    for layer in list_nested_layers(model):
        # Otherwise its update ops, which show the momentum, are hidden in a branch function.
        if type(layer).__name__ == "BatchNormalization" and not layer.fused:
            layer.call = _use_v1_control_flow()(layer.call)
    outputs = model(inputs[0] if len(inputs) == 1 else inputs, training=training)
    return [tensor.name for tensor in tf.nest.flatten(outputs)]


@contextlib.contextmanager
def _use_v1_control_flow() -> Iterator[None]:
    was_enabled = tf.control_flow_v2_enabled()
    tf.disable_control_flow_v2()
    try:
        yield
    finally:
        if was_enabled:
            tf.enable_control_flow_v2()


def _iterate_options(layer: KerasLayer, suffix: str) -> Iterator[tuple[str, str, object]]:
    """Yield the option's name, the variable's op name and the value of each per-weight option."""
    for prefix, attribute in _WEIGHT_ATTRIBUTES.items():
        option = getattr(layer, f"{prefix}_{suffix}", None)
        weight = getattr(layer, attribute, None)
        if option is not None and weight is not None:
            yield f"{prefix}_{suffix}", weight.op.name, option


def _is_l1_l2(regularizer: object) -> bool:
    return type(regularizer).__name__ in ("L1", "L2", "L1L2")


def _collect_regularizers(layers: list[KerasLayer]) -> dict[str, Regularizer]:
    regularizers = {}
    for layer in layers:
        for _, variable, option in _iterate_options(layer, "regularizer"):
            if _is_l1_l2(option):
                l1, l2 = (float(f"{float(getattr(option, key, 0)):.7g}") for key in ("l1", "l2"))
                regularizers[variable] = Regularizer(l1, l2)
    return regularizers


def _list_dropped_options(layers: list[KerasLayer]) -> list[str]:
    dropped = []
    for layer in layers:
        names = [name for name, _, _ in _iterate_options(layer, "constraint")]
        for name, _, regularizer in _iterate_options(layer, "regularizer"):
            if not _is_l1_l2(regularizer):
                names.append(name)
        if layer.activity_regularizer is not None:
            names.append("activity_regularizer")
        dropped += [f"{layer.name}.{name}" for name in names]
    if not dropped:
        return []
    return [f"These options affect only training, and were not converted: {', '.join(dropped)}."]
