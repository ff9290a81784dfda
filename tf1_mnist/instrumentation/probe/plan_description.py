"""Describes a run plan as JSON, for `verify` to replay it and to pair its variables."""

import re

from tf1_mnist.graph_traversal import sort_topologically

from . import locations, state_tracking, variable_ops

_DISTRIBUTION_BY_OP_TYPE = {
    "RandomUniform": "uniform",
    "RandomStandardNormal": "normal",
    "TruncatedNormal": "truncated_normal",
}
_RANDOM_OP_TYPE = re.compile(r"Random(?!ShuffleQueue)|TruncatedNormal|Multinomial|CandidateSampler")
_KERAS_LEARNING_RATE = re.compile(r"(^|/)(lr|learning_rate)$")


def describe_plan(plan):
    """Return what training steps and evaluations have in common."""
    ops = _sort_ops(plan)
    variable_op_list = [op for op in ops if op.type in variable_ops.VARIABLE_TYPES]
    return {
        "location": locations.get_user_location(),
        "inputs": {tensor.name: _get_static_shape(tensor) for tensor in find_used_inputs(plan)},
        "read_variables": [op.name for op in variable_op_list],
        "random_ops": [_describe_random_op(op) for op in ops if _RANDOM_OP_TYPE.search(op.type)],
        "op_types": sorted({op.type for op in ops}),
        "flattened_shapes": _find_flattened_shapes(ops),
    }


def describe_step(plan):
    """Return the description of a training step."""
    slot_names = set(state_tracking.find_owners(plan))
    apply_ops = [op for op in plan.updates if variable_ops.is_apply_op(op)]
    loss_ops = plan.find_dependencies([] if plan.loss is None else [plan.loss.op], False)
    description = describe_plan(plan)
    description.update(
        weights=[weight.op.name for weight in _sort_by_first_use(plan.weights, loss_ops)],
        loss=None if plan.loss is None else plan.loss.name,
        loss_location=None if plan.loss is None else get_op_location(plan.loss.op),
        loss_variables=[op.name for op in loss_ops if op.type in variable_ops.VARIABLE_TYPES],
        gradients={name: tensor.name for name, tensor in plan.gradients.items()},
        applied_gradients={
            variable_ops.get_write_target(op).name: _get_input(op, "grad", "delta").name
            for op in apply_ops
            if "Sparse" not in op.type
        },
        write_ops=sorted(op.name for op in plan.write_ops),
        written_variables=[variable.op.name for variable in plan.written_variables],
        slots=sorted(slot_names),
        update_type=plan.updates[0].type,
        update_location=get_op_location(plan.updates[0]),
        forget_biases=_find_forget_biases(loss_ops),
    )
    return description


def describe_evaluation(plan, weight_names):
    """Return the description of an evaluation, with the tensors that may be a model's output.

    Args:
        plan: A run that reads weights and trains none.
        weight_names: The names of the variables that the program trains.
    """

    def get_inputs(op):
        return [tensor.op for tensor in op.inputs if tensor.op in plan.ops]

    weights_by_op = {}
    outputs = []
    # From the last op, so that each loop is entered at its exit.
    for op in sort_topologically(_sort_ops(plan)[::-1], get_inputs):
        weights = {op.name} & weight_names if op.type in variable_ops.VARIABLE_TYPES else set()
        # A back edge of a loop carries no weight that the loop's body does not have.
        weights_by_op[op] = weights.union(
            *(weights_by_op.get(source, ()) for source in get_inputs(op))
        )
        for tensor in op.outputs[:1]:
            shape = _get_static_shape(tensor)
            is_batch = tensor.dtype.is_floating and (shape is None or len(shape) > 0)
            if is_batch and weights_by_op[op] and not _is_in_loop(op):
                outputs.append([tensor.name, sorted(weights_by_op[op]), shape])
    description = describe_plan(plan)
    description["outputs"] = outputs
    return description


def describe_variable(variable):
    """Return a variable's shape, source location and initializer."""
    initial_value = variable.initializer.inputs[1]
    initializer_ops = sort_topologically(
        [initial_value.op], lambda op: [tensor.op for tensor in op.inputs]
    )
    return {
        "name": variable.op.name,
        "shape": variable.shape.as_list(),
        "is_float": variable.dtype.is_floating,
        "is_local": variable.op.name
        in {local.op.name for local in variable.graph.get_collection("local_variables")},
        "location": get_op_location(variable.op),
        "initial_value": initial_value.name,
        "has_random_initializer": any(_RANDOM_OP_TYPE.search(op.type) for op in initializer_ops),
    }


def _sort_ops(plan):
    """Return the ops of `plan` in creation order."""
    return sorted(plan.ops, key=lambda op: op._id)


def find_used_inputs(plan):
    """Return the numeric tensors that are fed or delivered, and that an op of `plan` consumes."""
    return [
        tensor
        for tensor in plan.fed + plan.delivered
        if (tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool)
        and plan.ops.intersection(tensor.consumers())
    ]


def find_learning_rate(plan):
    """Return the tensor that holds a step's learning rate, or None if it cannot be identified."""
    for op in filter(variable_ops.is_apply_op, plan.updates):
        return _get_input(op, "lr", "alpha")
    # Keras 2.2.4 computes its updates from a variable, which `decay` multiplies by a factor.
    for op in _sort_ops(plan):
        if op.type == "VariableV2" and _KERAS_LEARNING_RATE.search(op.name):
            (value,) = [
                read.outputs[0] for read in op.outputs[0].consumers() if read.type == "Identity"
            ]
            for product in plan.ops.intersection(value.consumers()):
                sources = plan.find_dependencies([product], follow_control_inputs=False)
                if product.type == "Mul" and any(
                    source.name.endswith("/decay") for source in sources
                ):
                    return product.outputs[0]
            return value
    return None


def get_op_location(op):
    """Return the program's innermost `(file_name, line_number)` at which `op` was created."""
    frames = [(frame[0], frame[1]) for frame in op.traceback or ()]
    return next((frame for frame in reversed(frames) if locations.is_user_file(frame[0])), None)


def _get_input(op, *argument_names):
    names = [argument.name for argument in op.op_def.input_arg]
    return next(op.inputs[names.index(name)] for name in argument_names if name in names)


def _get_static_shape(tensor):
    return None if tensor.shape.ndims is None else tensor.shape.as_list()


def _is_in_loop(op):
    context = op._get_control_flow_context()
    is_exit = op.type in ("Exit", "RefExit")
    return bool(context and context.GetWhileContext()) and not is_exit


def _describe_random_op(op):
    return {
        "tensor": op.outputs[0].name,
        "distribution": None if _is_in_loop(op) else _DISTRIBUTION_BY_OP_TYPE.get(op.type),
        "location": get_op_location(op),
    }


def _sort_by_first_use(weights, loss_ops):
    """Programs often create all kernels first, but they use them in the order of the layers."""
    first_uses = {}
    for op in sorted(loss_ops, key=lambda op: op._id):
        if variable_ops.find_variable_op(op) is None:
            for tensor in op.inputs:
                first_uses.setdefault(variable_ops.find_variable_op(tensor.op), len(first_uses))
    return sorted(weights, key=lambda weight: first_uses.get(weight.op, len(first_uses)))


def _find_flattened_shapes(ops):
    """Return `(positions, channels)` of each feature map that is flattened or unflattened."""
    shapes = set()
    for op in ops:
        for tensor in (op.inputs[0], op.outputs[0]) if op.type == "Reshape" else ():
            shape = _get_static_shape(tensor)
            if shape and len(shape) in (3, 4) and all(shape[1:]):
                position_count = shape[1] * (shape[2] if len(shape) == 4 else 1)
                if position_count > 1 and shape[-1] > 1:
                    shapes.add((position_count, shape[-1]))
    return sorted(shapes)


def _find_forget_biases(ops):
    """Return the constants that LSTM cells add to their forget gate."""
    biases = set()
    for op in ops:
        if op.type.startswith(("LSTMBlockCell", "BlockLSTM")):
            biases.add(op.get_attr("forget_bias"))
        elif op.type in ("Add", "AddV2") and op.inputs[0].op.type == "Split":
            constant = op.inputs[1].op
            if constant.type == "Const" and op.inputs[1].shape.ndims == 0:
                biases.update(constant.get_attr("value").float_val)
    return sorted(biases)
