"""Finds a `Saver` checkpoint, and matches its entries to a graph's variables."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.files import open_checkpoint_prefix
from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.saved_graph import (
    ASSIGNMENT_OPS,
    VARIABLE_OPS,
    SavedGraph,
    Values,
    split_name,
)
from tf1_mnist.tf_compat.graphs import NodeDef
from tf1_mnist.tf_compat.imports import tf

_FILE_SUFFIX = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_LATEST_PATH = re.compile(r'^model_checkpoint_path: "(.*)"', re.MULTILINE)
# The last bytes of an SSTable, which is the format of an .index file and of a V1 checkpoint.
_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")


class _Entry(NamedTuple):
    """The part of a checkpoint tensor from which a variable is restored."""

    key: str
    slices: tuple[slice, ...] = ()


def is_checkpoint(prefix: Path) -> bool:
    """Return whether `prefix` names a checkpoint in the V1 or the V2 format."""
    return Path(f"{prefix}.index").is_file() or _is_table(prefix)


def get_prefix(path: Path) -> Path:
    """Return `path` without the suffix of a checkpoint file, if it has one."""
    return Path(_FILE_SUFFIX.sub("", str(path)))


def find_latest_checkpoint(directory: Path) -> Path | None:
    """Return the prefix of the only or the latest checkpoint in `directory`, if there is one.

    Raises:
        InputError: If there are several, and the state file names none of them.
    """
    paths = [path for path in directory.iterdir() if path.suffix == ".index" or _is_table(path)]
    prefixes = {prefix.name: prefix for prefix in map(get_prefix, sorted(paths))}
    if len(prefixes) <= 1:
        return next(iter(prefixes.values()), None)
    state_file = directory / "checkpoint"
    state = state_file.read_text(errors="replace") if state_file.is_file() else ""
    match = _LATEST_PATH.search(state)
    # The state file often holds a path on its author's machine, so only the name is used.
    if match and (name := PureWindowsPath(match[1]).name) in prefixes:
        return prefixes[name]
    raise InputError(f"{directory} holds several checkpoints. Name one of {', '.join(prefixes)}.")


def read_tensors(prefix: Path) -> dict[str, np.ndarray]:
    """Return every entry of a checkpoint, by key.

    Raises:
        InputError: If the checkpoint is damaged or incomplete.
    """
    try:
        with open_checkpoint_prefix(prefix) as readable_prefix:
            reader = tf.train.NewCheckpointReader(readable_prefix)
            return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, RuntimeError, IndexError, ValueError):
        raise InputError(
            f"{prefix} is damaged or incomplete. Copy its .index and .data files again."
        ) from None


def restore_variables(graph: SavedGraph, tensors: Values, restore_op: str) -> tuple[Values, Values]:
    """Match checkpoint entries to variables, which a saver may have renamed or sliced.

    Args:
        graph: The graph, with the ops of its savers.
        tensors: The checkpoint's entries.
        restore_op: The restore op of the saver that wrote the checkpoint, or "" if unknown.

    Returns:
        The variables' values by op name, and the remaining entries by key.

    Raises:
        InputError: If an entry's shape differs from its variable's.
    """
    restore_op = split_name(restore_op)[0]
    saver_ops = set(
        sort_topologically(
            [restore_op] if restore_op in graph.nodes else [],
            lambda name: [split_name(tensor)[0] for tensor in graph.nodes[name].input],
        )
    )
    values, unrestored = {}, dict(tensors)
    for name, node in graph.nodes.items():
        if node.op not in VARIABLE_OPS:
            continue
        entries = [*_list_entries(graph, name, saver_ops), _Entry(name)]
        entry = next((entry for entry in entries if entry.key in tensors), None)
        if entry is None:
            continue
        values[name] = np.asarray(tensors[entry.key])[entry.slices]
        unrestored.pop(entry.key, None)
        shape = graph.get_shape(name)
        if shape and None not in shape and values[name].shape != shape:
            raise InputError(
                f"The graph's {name} has shape {shape}, and the checkpoint's "
                f"{values[name].shape}. Give the graph that this checkpoint was saved from."
            )
    return values, unrestored


def _is_table(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < len(_TABLE_MAGIC):
        return False
    with path.open("rb") as file:
        file.seek(-len(_TABLE_MAGIC), os.SEEK_END)
        return file.read() == _TABLE_MAGIC


def _list_entries(graph: SavedGraph, variable: str, saver_ops: set[str]) -> list[_Entry]:
    """Return what the graph's savers restore `variable` from, that of `saver_ops` first."""
    ranked_entries = []
    for assign in graph.consumers[variable]:
        if assign.op not in ASSIGNMENT_OPS:
            continue
        source = graph.skip_forwarding_ops(assign.input[1])
        restore, index = graph.get_node(source), split_name(source)[1]
        if restore.op in ("RestoreV2", "RestoreSlice"):
            key = _get_string(graph.get_node(restore.input[1]), index)
            slices = _parse_slices(_get_string(graph.get_node(restore.input[2]), index))
            rank = assign.name not in saver_ops, key != variable
            ranked_entries.append((rank, _Entry(key, slices)))
    return [entry for _, entry in sorted(ranked_entries, key=lambda pair: pair[0])]


def _get_string(constant: NodeDef, index: int) -> str:
    """Return an element of a string constant, whose last element repeats."""
    strings = constant.attr["value"].tensor.string_val
    return strings[min(index, len(strings) - 1)].decode() if strings else ""


def _parse_slices(specification: str) -> tuple[slice, ...]:
    """Parse a full shape followed by each axis' start and length, as in "784 10 0,392:-"."""
    slices = []
    for axis in filter(None, specification.rpartition(" ")[2].split(":")):
        if axis == "-":
            slices.append(slice(None))
        else:
            start, length = map(int, axis.split(","))
            slices.append(slice(start, start + length))
    return tuple(slices)
