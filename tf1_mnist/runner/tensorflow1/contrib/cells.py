"""The cells of `tf.contrib.rnn`, with its variable names and order of operations."""

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim
from tensorflow.python.ops import control_flow_util
from tf_keras.src.layers.rnn.legacy_cells import GRUCell, LSTMStateTuple, RNNCell

from tf1_mnist.runner.tensorflow1.op_counts import override_op_count
from tf1_mnist.runner.tensorflow1.type_aliases import Cell, Reuse, Scope, TensorLike, TensorNest

Activation = Callable[[tf.Tensor], tf.Tensor]

_GRU_BLOCK_WEIGHT_NAMES = {
    "gates/kernel": "w_ru",
    "gates/bias": "b_ru",
    "candidate/kernel": "w_c",
    "candidate/bias": "b_c",
}


def linear(
    args: TensorNest,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
    scope: Scope = None,
) -> tf.Tensor:
    """Apply a dense layer to the concatenation of `args`, as custom cells do.

    `bias_initializer` may be a number, as the earlier `bias_start` was.
    """
    parts = tf.nest.flatten(args)
    width, dtype = sum(int(part.shape[1]) for part in parts), parts[0].dtype
    with tf.variable_scope(scope or tf.get_variable_scope(), auxiliary_name_scope=False):
        kernel = tf.get_variable("kernel", [width, output_size], dtype, kernel_initializer)
        product = tf.matmul(tf.concat(parts, 1) if len(parts) > 1 else parts[0], kernel)
        if not bias:
            return product
        if not callable(bias_initializer):
            bias_initializer = tf.constant_initializer(bias_initializer or 0.0)
        biases = tf.get_variable("bias", [output_size], dtype, bias_initializer)
        return tf.nn.bias_add(product, biases)


class _ProjectionWrapper(RNNCell):
    def __init__(self, cell: Cell, size: int, activation: Activation | None, reuse: Reuse) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._size, self._activation = cell, size, activation

    @property
    def state_size(self) -> TensorNest:
        return self._cell.state_size

    @property
    def output_size(self) -> int:
        return self._cell.output_size

    def zero_state(self, batch_size: TensorLike, dtype: tf.DType) -> TensorNest:
        return self._cell.zero_state(batch_size, dtype)

    def _project_tensor(self, x: tf.Tensor) -> tf.Tensor:
        projected = linear(x, self._size, bias=True)
        return self._activation(projected) if self._activation else projected


class OutputProjectionWrapper(_ProjectionWrapper):
    """Applies a dense layer to the output of `cell`."""

    def __init__(
        self,
        cell: Cell,
        output_size: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, output_size, activation, reuse)

    @property
    def output_size(self) -> int:
        return self._size

    def call(self, inputs: tf.Tensor, state: TensorNest) -> tuple[tf.Tensor, TensorNest]:
        output, state = self._cell(inputs, state)
        return self._project_tensor(output), state


class InputProjectionWrapper(_ProjectionWrapper):
    """Applies a dense layer to the input of `cell`."""

    def __init__(
        self,
        cell: Cell,
        num_proj: int,
        activation: Activation | None = None,
        input_size: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, num_proj, activation, reuse)

    def call(self, inputs: tf.Tensor, state: TensorNest) -> tuple[tf.Tensor, TensorNest]:
        return self._cell(self._project_tensor(inputs), state)


class AttentionCellWrapper(RNNCell):
    """Lets a cell attend to its last `attn_length` outputs (Bahdanau et al., 2014)."""

    def __init__(
        self,
        cell: Cell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._length, self._input_size = cell, attn_length, input_size
        self._size = attn_size or cell.output_size
        self._key_size = attn_vec_size or self._size

    @property
    def state_size(self) -> TensorNest:
        return self._cell.state_size, self._size, self._size * self._length

    @property
    def output_size(self) -> int:
        return self._size

    def call(self, inputs: tf.Tensor, state: TensorNest) -> tuple[tf.Tensor, TensorNest]:
        state, context, memory = state
        memory = tf.reshape(memory, [-1, self._length, self._size])
        inputs = linear([inputs, context], self._input_size or int(inputs.shape[1]), bias=True)
        output, state = self._cell(inputs, state)
        context = self._compute_context(tf.concat(tf.nest.flatten(state), 1), memory)
        recent_outputs = tf.slice(memory, [0, 1, 0], [-1, -1, -1])
        output = linear([output, context], self._size, bias=True, scope="attn_output_projection")
        memory = tf.concat([recent_outputs, tf.expand_dims(output, 1)], 1)
        return output, (state, context, tf.reshape(memory, [-1, self._length * self._size]))

    def _compute_context(self, query: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
        with tf.variable_scope("attention"):
            key_kernel = tf.get_variable("attn_w", [1, 1, self._size, self._key_size])
            score_vector = tf.get_variable("attn_v", [self._key_size])
            values = tf.reshape(memory, [-1, self._length, 1, self._size])
            keys = tf.nn.conv2d(values, key_kernel, [1, 1, 1, 1], "SAME")
            query = tf.reshape(linear(query, self._key_size, bias=True), [-1, 1, 1, self._key_size])
            weights = tf.nn.softmax(tf.reduce_sum(score_vector * tf.tanh(keys + query), [2, 3]))
            context = tf.reduce_sum(tf.reshape(weights, [-1, self._length, 1, 1]) * values, [1, 2])
            return tf.reshape(context, [-1, self._size])


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM cell with layer normalization (Ba et al., 2016) and dropout on the candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Activation = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: TensorLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._gain, self._shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> TensorNest:
        return LSTMStateTuple(self._units, self._units)

    @property
    def output_size(self) -> int:
        return self._units

    def call(self, inputs: tf.Tensor, state: TensorNest) -> tuple[tf.Tensor, TensorNest]:
        c, h = state
        gate_inputs = linear(tf.concat([inputs, h], 1), 4 * self._units, bias=False)
        if not self._layer_norm:
            gate_inputs = tf.nn.bias_add(
                gate_inputs, tf.get_variable("bias", [4 * self._units], gate_inputs.dtype)
            )
        gates = tf.split(gate_inputs, 4, 1)
        i, j, f, o = map(self._apply_layer_norm, gates, ("input", "transform", "forget", "output"))
        candidate = self._activation(j)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        c = c * tf.sigmoid(f + self._forget_bias) + tf.sigmoid(i) * candidate
        c = self._apply_layer_norm(c, "state")
        h = self._activation(c) * tf.sigmoid(o)
        return h, LSTMStateTuple(c, h)

    def _apply_layer_norm(self, x: tf.Tensor, scope: str) -> tf.Tensor:
        if not self._layer_norm:
            return x
        with tf.variable_scope(scope):
            for name, initial_value in (("gamma", self._gain), ("beta", self._shift)):
                tf.get_variable(
                    name, [self._units], x.dtype, tf.constant_initializer(initial_value)
                )
        return tf_slim.layer_norm(x, reuse=True, scope=scope)


class GRUBlockCellV2(GRUCell):
    """A `GRUCell` that counts as one op, as the fused kernel did."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Reuse = None,
        name: str = "gru_cell",
    ) -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # In a loop, each of the four variables also had an Enter op.
        in_loop = not tf.executing_eagerly() and control_flow_util.IsInWhileLoop(state.op)
        return override_op_count(5 if in_loop else 1)(super().call, inputs, state)


class GRUBlockCell(GRUBlockCellV2):
    """A `GRUBlockCellV2` with the earlier variable names."""

    def add_weight(self, name: str, *args: Any, **kwargs: Any) -> tf.Variable:
        return super().add_weight(_GRU_BLOCK_WEIGHT_NAMES[name], *args, **kwargs)
