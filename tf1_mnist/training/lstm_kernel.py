"""`LSTMCell` over a whole sequence, with its backward pass written out for XLA.

Autodiff forms a weight gradient at every time step and sums them. Here the loops do only what
must happen in order, and the weight gradient is one matrix product over all time steps.
"""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from tf1_mnist.tf_compat.graph_functions import get_function_nodes
from tf1_mnist.tf_compat.imports import Tensor, tf
from tf1_mnist.training.graph_copy import find_required_ops

_logger = logging.getLogger(__name__)

SequenceFunction = Callable[[Tensor], Tensor]

# The ops on floats of a plain LSTM. All are smooth, so one step from random weights shows
# whether they compute the kernel's function. Such a step could miss a clip.
_SMOOTH_OPS = {
    *("Add", "AddV2", "BiasAdd", "MatMul", "Mul", "Sigmoid", "Tanh", "BlockLSTM", "LSTMBlockCell"),
    *("ConcatV2", "Identity", "Reshape", "Shape", "Split", "StridedSlice", "Transpose", "Unpack"),
    *("Const", "Fill", "ReadVariableOp", "VarHandleOp"),
}


def substitute_kernel(original: SequenceFunction, *, forget_bias: float) -> SequenceFunction:
    """Wrap a script's LSTM function so that it uses the kernel if it builds a plain LSTM.

    Args:
        original: Maps (batch, time, features) inputs to the last output.
        forget_bias: The cell's forget bias.
    """

    def build_output(rows: Tensor) -> Tensor:
        existing_count = len(tf.trainable_variables())
        output = original(rows)
        variables = tf.trainable_variables()[existing_count:]
        ops = find_required_ops([output], {rows.name})
        nodes = [*(op.node_def for op in ops), *get_function_nodes(rows.graph)]
        if len(variables) != 2 or not all(map(_is_smooth, nodes)):
            _logger.debug("%s is not a plain LSTM: keeping its ops", original.__name__)
            return output
        _logger.debug("Replacing %s with the LSTM kernel", original.__name__)
        kernel, bias = (variable.read_value() for variable in variables)
        return compute_last_output(rows, kernel, bias, forget_bias)

    return build_output


def _is_smooth(node: Any) -> bool:
    attributes = dict(node.attr)
    types = [attributes[key].type for key in ("T", "dtype") if key in attributes]
    has_clip = "cell_clip" in attributes and attributes["cell_clip"].f > 0
    return not has_clip and (node.op in _SMOOTH_OPS or tf.float32.as_datatype_enum not in types)


def compute_last_output(inputs: Tensor, kernel: Tensor, bias: Tensor, forget_bias: float) -> Tensor:
    """Run an LSTM from a zero state, and return its last output, of shape (batch, units).

    Args:
        inputs: The sequences, of static shape (batch, time, features).
        kernel: `LSTMCell`'s kernel, with the gates in the order i, j, f, o.
        bias: `LSTMCell`'s bias.
        forget_bias: The constant that is added to the forget gate.
    """
    batch, steps, features = inputs.shape.as_list()
    units = bias.shape.as_list()[0] // 4
    zeros = tf.zeros([batch, units])

    def repeat_per_gate(*values: float) -> np.ndarray:
        return np.repeat(np.array(values, np.float32), units)

    def create_array(width: int) -> Tensor:
        return tf.TensorArray(tf.float32, size=steps, element_shape=[batch, width])

    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one pass serves the gates i, j, f and o.
    scale = repeat_per_gate(0.5, 1, 0.5, 0.5)

    @tf.custom_gradient
    def run_sequence(
        time_major: Tensor, kernel: Tensor, bias: Tensor
    ) -> tuple[Tensor, Callable[..., Any]]:
        offset = bias + repeat_per_gate(0, 0, forget_bias, 0)

        def step_forward(t: Tensor, c: Tensor, h: Tensor, *saved: Tensor) -> tuple[Tensor, ...]:
            joined = tf.concat([time_major[t], h], axis=1)
            gates = tf.tanh((tf.matmul(joined, kernel) + offset) * scale) * scale + (1 - scale)
            i, j, f, o = tf.split(gates, 4, axis=1)
            new_c = f * c + i * j
            tanh_c = tf.tanh(new_c)
            writes = zip(saved, (joined, gates, c, tanh_c), strict=True)
            return t + 1, new_c, o * tanh_c, *(array.write(t, value) for array, value in writes)

        start = 0, zeros, zeros, *map(create_array, (features + units, 4 * units, units, units))
        _, _, output, *saved = tf.while_loop(lambda t, *_: t < steps, step_forward, start)
        all_joined, all_gates, all_c, all_tanh_c = (array.stack() for array in saved)

        def compute_gradients(d_output: Tensor) -> list[Tensor]:
            recurrent = tf.transpose(kernel[features:])

            def step_backward(
                t: Tensor, dc: Tensor, dh: Tensor, saved: Tensor
            ) -> tuple[Tensor, ...]:
                i, j, f, o = tf.split(all_gates[t], 4, axis=1)
                c, tanh_c = all_c[t], all_tanh_c[t]
                dc += dh * o * (1 - tanh_c * tanh_c)
                d_i, d_j = dc * j * i * (1 - i), dc * i * (1 - j * j)
                d_f, d_o = dc * c * f * (1 - f), dh * tanh_c * o * (1 - o)
                d_gates = tf.concat([d_i, d_j, d_f, d_o], axis=1)
                return t - 1, dc * f, tf.matmul(d_gates, recurrent), saved.write(t, d_gates)

            start = steps - 1, zeros, d_output, create_array(4 * units)
            saved = tf.while_loop(lambda t, *_: t >= 0, step_backward, start)[-1]
            joined, d_gates = (
                tf.reshape(a, [steps * batch, -1]) for a in (all_joined, saved.stack())
            )
            d_inputs = tf.matmul(d_gates, kernel[:features], transpose_b=True)
            d_kernel = tf.matmul(joined, d_gates, transpose_a=True)
            return [
                tf.reshape(d_inputs, time_major.shape),
                d_kernel,
                tf.reduce_sum(d_gates, axis=0),
            ]

        return output, compute_gradients

    return run_sequence(tf.transpose(inputs, [1, 0, 2]), kernel, bias)
