"""Loads the checkpoints and graphs of earlier releases, and writes graphs as text."""

import logging
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function

_logger = logging.getLogger(__name__)

# The components of a cell's variable names before 1.2, in lower case and without underscores.
_NAME_COMPONENT_RENAMES = {
    **dict.fromkeys(["matrix", "weights", "w0"], "kernel"),
    **dict.fromkeys(["biases", "b"], "bias"),
    "birnn": "bidirectionalrnn",
}


def _format_message(original: Function, *args: Any, float_format: str = "", **kwargs: Any) -> str:
    """Drop the empty `float_format` that TensorFlow 2.20 passes and protobuf 7 rejects."""
    if float_format:
        kwargs["float_format"] = float_format
    return original(*args, **kwargs)


def _import_graph_def(original: Function, graph_def: tf.GraphDef, *args: Any, **kwargs: Any) -> Any:
    """Remove 1.15's output shapes from batch normalization nodes: TensorFlow 2 infers others."""
    if isinstance(graph_def, tf.GraphDef):
        nodes = list(graph_def.node)
        for function in graph_def.library.function:
            nodes.extend(function.node_def)
        for node in nodes:
            if node.op.startswith("FusedBatchNorm") and "_output_shapes" in node.attr:
                del node.attr["_output_shapes"]
                _logger.debug("removed the recorded output shapes of %s", node.name)
    return original(graph_def, *args, **kwargs)


def _restore_checkpoint(
    original: Function, saver: tf.train.Saver, sess: tf.Session | None, save_path: str
) -> None:
    try:
        original(saver, sess, save_path)
    except tf.errors.NotFoundError:
        name_feeds = _get_legacy_name_feeds(sess, save_path) if sess else {}
        if sess is None or not name_feeds:
            raise
        _logger.debug("restoring %s with the variable names from before 1.2", save_path)
        feeds = {saver.saver_def.filename_tensor_name: str(save_path), **name_feeds}
        sess.run(saver.saver_def.restore_op_name, feeds)


def _get_legacy_name_feeds(session: tf.Session, path: str) -> dict[tf.Tensor, list[str]]:
    """Return the checkpoint's own variable names for each restore op that requests newer ones."""
    saved_shapes = tf.train.NewCheckpointReader(str(path)).get_variable_to_shape_map()
    cell_names = {_normalize_name(name): name for name in saved_shapes if "cell" in name.lower()}

    def get_saved_name(name: str) -> str:
        return name if name in saved_shapes else cell_names.get(_normalize_name(name), name)

    feeds = {}
    for op in session.graph.get_operations():
        if op.type == "RestoreV2":
            requested_names = [name.decode() for name in session.run(op.inputs[1])]
            saved_names = [get_saved_name(name) for name in requested_names]
            if saved_names != requested_names:
                feeds[op.inputs[1]] = saved_names
    return feeds


def _normalize_name(name: str) -> tuple[str, ...]:
    components = name.lower().replace("_", "").split("/")
    return tuple(_NAME_COMPONENT_RENAMES.get(part, part) for part in components if part != "linear")


PATCHES = [
    Patch.wrap_calls(
        "tensorflow.python.framework.importer:_import_graph_def_internal",
        _import_graph_def,
        all_exports=True,
    ),
    Patch.wrap_calls("tensorflow.python.training.saver:Saver.restore", _restore_checkpoint),
    Patch.wrap_calls("google.protobuf.text_format:MessageToString", _format_message),
]
