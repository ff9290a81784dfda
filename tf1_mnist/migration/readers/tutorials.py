"""Builds a tutorial's graph for a checkpoint that was saved without its own."""

import re
from pathlib import Path

import numpy as np

from tf1_mnist import tutorials
from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.tf_compat.graphs import MetaGraphDef
from tf1_mnist.tf_compat.imports import quiet, tf

_CELL_VARIABLE = re.compile(r"^(?:rnn/(?:basic_)?lstm_cell|lstm_fused_cell)/(\w+)")
_RENAMES_IN_1_2 = {"weights": "kernel", "biases": "bias"}


def build_tutorial_graph(name: str, prefix: Path, tensors: Values) -> tuple[MetaGraphDef, Values]:
    """Build a tutorial's graph with the layer sizes of a checkpoint.

    Args:
        name: The tutorial's name.
        prefix: The checkpoint, for error messages.
        tensors: Its entries.

    Returns:
        The graph, and the entries that are not scalars, under the names that the graph uses.

    Raises:
        InputError: If the checkpoint has a weight that the tutorial lacks.
    """
    port = tutorials.get_port(name)
    tensors = {
        _rename_cell_variable(key): value for key, value in tensors.items() if np.ndim(value)
    }
    # An optimizer slot or a moving average is named after its variable, as in W/Adam.
    weights = {
        key: value for key, value in tensors.items() if key.rpartition("/")[0] not in tensors
    }
    settings = port.settings.apply_overrides(
        **_infer_settings(weights) if port.settings.hidden else {}
    )
    with tf.Graph().as_default(), quiet():
        port.apply_settings(settings, seed=0, examples=settings.batch_size).build_graph()
        variable_names = {variable.op.name for variable in tf.global_variables()}
        meta_graph = tf.train.export_meta_graph()
    if unknown_keys := sorted(set(weights) - variable_names):
        raise InputError(
            f"{prefix} is not {name}'s, which has no {unknown_keys[0]}. Give its own .meta."
        )
    return meta_graph, tensors


def _rename_cell_variable(key: str) -> str:
    return _CELL_VARIABLE.sub(
        lambda match: f"rnn/lstm_cell/{_RENAMES_IN_1_2.get(match[1], match[1])}", key
    )


def _infer_settings(weights: Values) -> dict[str, int | str | list[int]]:
    if "dense/kernel" not in weights:
        creation_order = sorted(weights, key=lambda name: (len(name), name))
        input_sizes = [len(weights[name]) for name in creation_order if weights[name].ndim == 2]
        return {"hidden": input_sizes[1:]}
    moving_mean = weights.get("batch_normalization/moving_mean")
    batch_norm = "off"
    if moving_mean is not None:  # Only training mode changes the initial zeros.
        batch_norm = "working" if moving_mean.any() else "frozen"
    return {"hidden": len(weights["dense/kernel"]), "batch_norm": batch_norm}
