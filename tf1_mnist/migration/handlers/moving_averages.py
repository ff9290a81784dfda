"""Finds the moving averages that a graph keeps of batch statistics, and their momentum."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.nodes import Node, evaluate_node
from tf1_mnist.migration.ir.op_parameters import TensorId
from tf1_mnist.migration.ir.saved_graph import VARIABLE_OPS, NodeDef, SavedGraph
from tf1_mnist.migration.rewriters.modes import ModeSolver
from tf1_mnist.migration.tracing.tracer import Tracer

_SUBTRACTING_OPS = {"AssignSub", "AssignSubVariableOp"}
_UPDATE_OPS = {"Assign", "AssignVariableOp", *_SUBTRACTING_OPS}
_INTERPOLATION_OPS = {"Add", "Sub", "Mul", "Choice", "Reshape", "Squeeze", "Cast"}
_MAX_INTERPOLATION_DEPTH = 8


@dataclass(frozen=True)
class MovingAverage:
    """A variable that tracks a batch statistic."""

    variable: Node
    momentum: float
    is_updated: bool
    """Whether training runs the update. Programs often omitted `UPDATE_OPS`."""


class _Update(NamedTuple):
    """An op that assigns `value`, a function of `statistic`, to `variable` or subtracts it."""

    node_def: NodeDef
    variable: Node
    value: Node
    statistic: Node


class MovingAverageFinder:
    """Looks up moving averages among the assignments to a graph's non-trainable variables."""

    def __init__(self, graph: SavedGraph, tracer: Tracer, modes: ModeSolver) -> None:
        self._graph = graph
        self._tracer = tracer
        self._modes = modes

    def find_average(self, statistic: TensorId) -> MovingAverage | None:
        """Return the moving average of the tensor `statistic`, if the graph has one."""
        update = self._updates.get(statistic)
        if update is None:
            return None
        has_changed = bool(np.ptp(update.variable.value) > 0)
        return MovingAverage(
            variable=update.variable,
            momentum=self._compute_momentum(update),
            is_updated=has_changed or self._is_run_by_optimizer(update.node_def),
        )

    def _compute_momentum(self, update: _Update) -> float:
        """Apply the update to an average of 1 and a statistic of 0, which leaves the momentum."""
        nodes = sort_topologically(
            [update.value],
            lambda node: [] if node is update.statistic else _get_interpolation_inputs(node),
        )
        overrides = self._modes.get_training_values(node for node in nodes if node.op == "Feed")
        for node in nodes:
            if node.is_data and not _get_interpolation_inputs(node):
                overrides[node] = node.value  # Evaluation must not continue into the model.
        overrides[update.variable] = np.ones(update.variable.shape)
        overrides[update.statistic] = np.zeros(update.statistic.shape)
        value = float(evaluate_node(update.value, overrides).flat[0])
        return round(1 - value if update.node_def.op in _SUBTRACTING_OPS else value, 6)

    def _is_run_by_optimizer(self, update_op: NodeDef) -> bool:
        dependent_names = sort_topologically(
            [update_op.name], lambda name: [node.name for node in self._graph.consumers[name]]
        )
        return any("Apply" in self._graph.nodes[name].op for name in dependent_names)

    @functools.cached_property
    def _updates(self) -> dict[TensorId, _Update]:
        updates = {}
        for node_def in self._graph.nodes.values():
            if node_def.op not in _UPDATE_OPS:
                continue
            target = self._graph.get_node(self._graph.skip_forwarding_ops(node_def.input[0]))
            if target.op not in VARIABLE_OPS or target.name in self._graph.trainable:
                continue
            try:
                variable, value = map(self._tracer.trace_tensor, node_def.input[:2])
            except InputError:  # The op restores a checkpoint, or belongs to another model.
                continue
            for statistic in _find_candidate_statistics(value):
                tensor_id = TensorId(statistic.name, statistic.output_index)
                updates[tensor_id] = _Update(node_def, variable, value, statistic)
        return updates


def _get_interpolation_inputs(node: Node) -> list[Node]:
    return node.inputs if node.op in _INTERPOLATION_OPS or not node.is_data else []


def _find_candidate_statistics(value: Node) -> list[Node]:
    """Return the data nodes that reach `value` through a few interpolation ops."""

    def get_inputs(entry: tuple[Node, int]) -> list[tuple[Node, int]]:
        node, depth = entry
        if node.op not in _INTERPOLATION_OPS or depth == _MAX_INTERPOLATION_DEPTH:
            return []
        return [(operand, depth + 1) for operand in node.data_inputs]

    roots = [(value, 0)] if value.is_data else []
    return [node for node, _ in sort_topologically(roots, get_inputs)]
