"""Classifies the ops that hold, read and write variables."""

import re

VARIABLE_TYPES = ("Variable", "VariableV2", "VarHandleOp")
_FORWARDS_VARIABLE = re.compile(r"(Ref)?(Enter|Switch|Identity)$|ReadVariableOp$")
_APPLIES_GRADIENT = re.compile(r"(Resource)?(Sparse)?Apply")
_WRITES_VARIABLE = re.compile(r"(Resource)?((Sparse)?Apply|Assign|Scatter(?!Nd$))")


def is_apply_op(op):
    """Return whether `op` is an optimizer's kernel, such as ApplyAdam."""
    return bool(_APPLIES_GRADIENT.match(op.type))


def is_write_op(op):
    """Return whether `op` writes a variable."""
    return bool(_WRITES_VARIABLE.match(op.type))


def find_variable_op(op):
    """Return the variable op that `op` forwards or reads, or None."""
    while op is not None and _FORWARDS_VARIABLE.match(op.type):
        op = op.inputs[0].op
    return op if op is not None and op.type in VARIABLE_TYPES else None


def get_write_target(write_op):
    """Return the variable op that `write_op` writes. For an optimizer, that is the weight."""
    return find_variable_op(write_op.inputs[0].op)


def get_slot_ops(apply_op):
    """Return the variable ops of the slots that an optimizer's kernel updates beside the weight."""
    # Slots are passed by reference, and hyperparameters by value.
    references = [
        tensor
        for tensor in list(apply_op.inputs)[1:]
        if tensor.dtype.name == "resource" or tensor.dtype.name.endswith("_ref")
    ]
    return [find_variable_op(tensor.op) for tensor in references]


def find_readers(variable_op):
    """Return the ops that consume the value of a reference variable, which is not a copy."""
    read_ops = [op for op in variable_op.outputs[0].consumers() if op.type == "Identity"]
    return {reader for read_op in read_ops for reader in read_op.outputs[0].consumers()}


def index_variables(graph):
    """Return the variables in the collections of `graph`, by their op."""
    return {
        variable.op: variable
        for collection in ("variables", "local_variables", "trainable_variables")
        for variable in graph.get_collection(collection)
    }


def assign_variable(session, variable, value):
    """Set `variable` through its initializer, which adds no op to the graph."""
    session.run(variable.initializer, {variable.initializer.inputs[1]: value})


def sort_by_creation(elements):
    """Return tensors or variables in the order in which the program created them."""
    return sorted(elements, key=lambda element: (element.op._id, element.name))
