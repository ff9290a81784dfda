"""Derives from the graph what a run does: whether it trains, which weights, and on what loss."""

import re

from tf1_mnist.graph_traversal import sort_topologically

from . import gradient_registry, variable_ops

_INPUT_OP = re.compile(r"IteratorGetNext(Sync)?$|QueueDequeue")
_SIDE_EFFECT_OP = re.compile(r"Save|Restore|Enqueue|MakeIterator|PyFunc|Write.*Summary")


def get_run_plan(graph, fetch_names, feed_names):
    """Return the cached `RunPlan` for these fetch and feed names."""
    # Stored on the graph, so that they are freed with the graph.
    if not hasattr(graph, "_tf1_mnist_plans"):
        graph._tf1_mnist_plans = {}
    plans = graph._tf1_mnist_plans
    key = tuple(fetch_names), frozenset(feed_names)
    if key not in plans:
        plans[key] = RunPlan(graph, *key)
    return plans[key]


def is_input_op(op):
    """Return whether `op` takes a batch from an iterator or a queue."""
    return bool(_INPUT_OP.match(op.type))


class RunPlan(object):
    """One combination of fetches and feeds. It is a training step if it has `weights`.

    Attributes:
        graph: The graph.
        targets: The fetched ops.
        ops: The set of ops that the run executes.
        fed: The fed tensors.
        delivered: The tensors that iterators and queues deliver.
        write_ops: The ops that write a variable.
        written_variables: The variables that the run writes, optimizer slots included.
        counters: The integer variables among those.
        has_effects: Whether the run changes a variable, a file, a queue or an iterator.
        updates: The ops that train a weight.
        weights: The variables that those ops train.
        gradients: The gradient tensors that can be fetched too, by the name of their variable.
        loss: The tensor that was differentiated, if it can be fetched too.
    """

    def __init__(self, graph, fetch_names, feed_names):
        self.graph = graph
        self._feed_names = feed_names
        self.fed = variable_ops.sort_by_creation(map(graph.as_graph_element, feed_names))
        fetches = [graph.as_graph_element(name) for name in fetch_names if name not in feed_names]
        self.targets = [getattr(fetch, "op", fetch) for fetch in fetches]
        self.ops = self.find_dependencies(self.targets)
        self.delivered = variable_ops.sort_by_creation(
            tensor for op in self.ops if is_input_op(op) for tensor in op.outputs
        )

        write_ops = [op for op in self.ops if variable_ops.is_write_op(op)]
        self.has_effects = bool(write_ops) or any(
            _SIDE_EFFECT_OP.search(op.type) for op in self.ops
        )
        variables = variable_ops.index_variables(graph) if write_ops else {}
        self.write_ops = [op for op in write_ops if variable_ops.get_write_target(op) in variables]
        written_ops = {variable_ops.get_write_target(op) for op in self.write_ops}
        for apply_op in filter(variable_ops.is_apply_op, self.write_ops):
            written_ops.update(variable_ops.get_slot_ops(apply_op))
        self.written_variables = variable_ops.sort_by_creation(
            variables[op] for op in written_ops if op in variables
        )
        self.counters = [
            variable for variable in self.written_variables if variable.dtype.is_integer
        ]

        gradients = [
            gradient
            for gradient in gradient_registry.get_gradients(graph)
            if gradient.tensor.op in self.ops
        ]
        self.updates = self._find_updates(gradients, variables)
        trained_ops = {variable_ops.get_write_target(op) for op in self.updates}
        self.weights = [
            variable for variable in self.written_variables if variable.op in trained_ops
        ]
        gradients = [gradient for gradient in gradients if gradient.variable_op in trained_ops]
        self.gradients = {
            gradient.variable_op.name: gradient.tensor
            for gradient in gradients
            if self._is_safe_to_fetch(gradient.tensor)
        }
        losses = (gradient.loss for gradient in gradients)
        self.loss = next((loss for loss in losses if self._is_safe_to_fetch(loss)), None)

    def reads_weights(self):
        """Return whether the run reads a floating-point variable."""
        return any(
            op.type in variable_ops.VARIABLE_TYPES and op.get_attr("dtype").is_floating
            for op in self.ops
        )

    def find_races(self):
        """Return which of "gradient" and "loss" may read a weight while it is being overwritten."""
        unordered_ops = set()
        for update_op in self.updates:
            variable_op = variable_ops.get_write_target(update_op)
            if variable_op.type != "VarHandleOp":  # The readers of a resource get a copy.
                readers = variable_ops.find_readers(variable_op)
                unordered_ops |= readers - self.find_dependencies([update_op])
        unordered_ops = {op for op in unordered_ops if not op.type.startswith("Shape")}
        ops_by_quantity = {
            "gradient": [tensor.op for tensor in self.gradients.values()],
            "loss": [] if self.loss is None else [self.loss.op],
        }
        return [
            quantity
            for quantity, ops in ops_by_quantity.items()
            if unordered_ops & self.find_dependencies(ops)
        ]

    def find_dependencies(self, ops, follow_control_inputs=True):
        """Return the set of `ops` and all ops that they depend on, given this plan's feeds."""

        def get_inputs(op):
            inputs = [tensor.op for tensor in op.inputs if tensor.name not in self._feed_names]
            return inputs + list(op.control_inputs) if follow_control_inputs else inputs

        return set(sort_topologically(ops, get_inputs))

    def reads_data(self, ops):
        """Return whether any of `ops` consumes a fed or delivered tensor."""
        return any(
            tensor.name in self._feed_names or is_input_op(tensor.op)
            for op in ops
            for tensor in op.inputs
        )

    def _find_updates(self, gradients, variables):
        differentiated_ops = {gradient.variable_op for gradient in gradients}
        updates = [
            op
            for op in self.write_ops
            if variable_ops.is_apply_op(op)
            or variable_ops.get_write_target(op) in differentiated_ops
        ]
        updates = updates or [
            op
            for op in self.write_ops
            if self._is_manual_update(op, variables[variable_ops.get_write_target(op)])
        ]
        return sorted(updates, key=lambda op: op._id)

    def _is_manual_update(self, write_op, variable):
        """Return whether a write without `tf.gradients` depends on both weights and data."""
        if write_op is variable.initializer:
            return False
        if not (variable.trainable and variable.dtype.is_floating):
            return False
        values = list(write_op.inputs)[1:]
        ops = self.find_dependencies(
            value.op for value in values if value.name not in self._feed_names
        )
        return self.reads_data(ops) and any(op.type in variable_ops.VARIABLE_TYPES for op in ops)

    def _is_safe_to_fetch(self, tensor):
        """Return whether fetching `tensor` as well leaves the run as it is."""
        if not gradient_registry.is_tensor(tensor) or not self.graph.is_fetchable(tensor.op):
            return False
        if tensor.op in self.ops:
            return True
        return not any(
            op.type == "Placeholder" or is_input_op(op) or variable_ops.is_write_op(op)
            for op in self.find_dependencies([tensor.op]) - self.ops
        )
