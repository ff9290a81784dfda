"""Reads the variables that training writes beside the weights: averages, slots and counters."""

import collections

from . import step_observer, variable_ops


class StateTracker(object):
    """Follows each variable that a step writes, or a run between two steps."""

    def __init__(self):
        self._variables_by_session = collections.defaultdict(collections.OrderedDict)
        self._owners = {}
        self._unordered_writes = {}
        self._ordered_values = []

    def record_other_run(self, session, plan):
        """Follow the global variables that a run other than a step writes, once training is on."""
        if session not in self._variables_by_session or not plan.write_ops:
            return
        excluded = plan.graph.get_collection("trainable_variables")
        excluded += plan.graph.get_collection("local_variables")
        self._follow_variables(session, plan, excluded)

    def prepare_step(self, run, plan):
        """Compute the writes that race with the step's updates, from the values before the step.

        `tf.group(train_op, average_op)` lets the average read each weight before or after its
        update. `finish_step` then fixes the first order, so that two runs can be compared.
        """
        if plan not in self._unordered_writes:
            self._unordered_writes[plan] = _find_unordered_writes(plan)
            self._owners.update(find_owners(plan))
        write_ops = self._unordered_writes[plan]
        targets = {variable_ops.get_write_target(op) for op in write_ops}
        variables = [variable for variable in plan.written_variables if variable.op in targets]
        self._ordered_values = []
        if variables:
            values_before = step_observer.read_variables(run.session, variables).values()
            run.execute([op.name for op in write_ops])
            values_after = step_observer.read_variables(run.session, variables).values()
            self._ordered_values = list(zip(variables, values_after))
            for variable, value in zip(variables, values_before):
                variable_ops.assign_variable(run.session, variable, value)

    def finish_step(self, session, plan):
        """Return the state after a step, and the owners of each variable (see `find_owners`)."""
        for variable, value in self._ordered_values:
            variable_ops.assign_variable(session, variable, value)
        self._follow_variables(session, plan, plan.weights)
        variables = variable_ops.sort_by_creation(self._variables_by_session[session].values())
        state = step_observer.read_variables(session, variables)
        return state, {name: self._owners.get(name, []) for name in state}

    def _follow_variables(self, session, plan, excluded_variables):
        excluded_ops = {variable.op for variable in excluded_variables}
        self._variables_by_session[session].update(
            (variable.op, variable)
            for variable in plan.written_variables
            if variable.op not in excluded_ops
        )


def find_owners(plan):
    """Return, for each slot that a step writes, the names of the weights that it belongs to."""
    owners = {}
    for apply_op in filter(variable_ops.is_apply_op, plan.updates):
        for slot_op in filter(None, variable_ops.get_slot_ops(apply_op)):
            owners[slot_op.name] = [variable_ops.get_write_target(apply_op).name]
    # Keras 2.2.4 writes its slots with assignments.
    shapes = {variable.op: variable.shape.as_list() for variable in plan.written_variables}
    for write_op in set(plan.write_ops).difference(plan.updates):
        target = variable_ops.get_write_target(write_op)
        candidates = [
            weight.op.name
            for weight in plan.weights
            if shapes[weight.op] == shapes[target] and weight.op.name in plan.gradients
        ]
        if candidates:
            ops = plan.find_dependencies([write_op], follow_control_inputs=False)
            if any(plan.gradients[name].op in ops for name in candidates):
                owners[target.name] = [
                    name for name in candidates if plan.gradients[name].op in ops
                ]
    return owners


def _find_unordered_writes(plan):
    """Return the writes that are a function of variables alone, among them an updated weight."""
    weight_ops = {weight.op for weight in plan.weights}
    unordered_writes = []
    for write_op in set(plan.write_ops).difference(plan.updates):
        ops = plan.find_dependencies([write_op])
        has_other_effects = any(
            variable_ops.is_write_op(op) or "Random" in op.type for op in ops - {write_op}
        )
        if ops & weight_ops and not has_other_effects and not plan.reads_data(ops):
            unordered_writes.append(write_op)
    return unordered_writes
