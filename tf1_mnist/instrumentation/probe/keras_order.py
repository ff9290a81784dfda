"""Removes the races from Keras 2.2.4's training steps, so that two runs can be compared.

Every weight, and the step count, is then read before it is written.
"""

import sys

from . import variable_ops


def order_next_function(weights, gradients):
    """Add control dependencies to the Keras function that is built right after `gradients`."""
    backend = sys.modules.get("keras.backend.tensorflow_backend")
    if not (backend and isinstance(weights, list)):
        return
    original_init = backend.Function.__init__

    def initialize_in_order(function, *args, **kwargs):
        backend.Function.__init__ = original_init
        original_init(function, *args, **kwargs)
        _order_updates(function, weights, gradients)

    backend.Function.__init__ = initialize_in_order


def _order_updates(function, weights, gradients):
    weight_ops = {weight.op for weight in weights}
    results = [tensor for tensor in list(gradients) + function.outputs if tensor is not None]
    for update_op in function.updates_op.control_inputs:
        target = update_op.inputs[0].op if update_op.inputs else None
        if target in weight_ops:
            update_op._add_control_inputs([tensor.op for tensor in results])
        elif update_op.type == "AssignAdd" and target.name.endswith("iterations"):
            # Earlier readers belong to another model with the same optimizer.
            readers = variable_ops.find_readers(target)
            update_op._add_control_inputs([op for op in readers if op._id > update_op._id])
