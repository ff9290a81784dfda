"""The two block LSTM cells of `tf.contrib.rnn`, on the kernels that TensorFlow still ships.

Their behavior, signatures, defaults and variable names follow `contrib/rnn/python/ops/lstm_ops.py`
of TensorFlow 1.15, by the TensorFlow Authors. The raw ops clip the cell state at 3 unless told
otherwise; these cells, like 1.15's, clip only when asked to.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tf_keras.src.layers.rnn.legacy_cells import LayerRNNCell, LSTMStateTuple
from tf_keras.src.legacy_tf_layers.base import Layer

_NO_CLIPPING = -1.0
_PEEPHOLE_NAMES = ("w_i_diag", "w_f_diag", "w_o_diag")


class _BlockLSTM(Layer):
    """The settings and variables that both cells share. Gates are ordered i, c, f, o."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float,
        cell_clip: float | None,
        use_peephole: bool,
        **layer_options: Any,
    ) -> None:
        super().__init__(**layer_options)
        self._num_units = num_units
        self._forget_bias = forget_bias
        self._cell_clip = _NO_CLIPPING if cell_clip is None else cell_clip
        self._use_peephole = use_peephole

    def build(self, input_shape: tf.TensorShape) -> None:
        features, units = tf.compat.dimension_value(input_shape[-1]), self._num_units
        if features is None:
            raise ValueError(f"The last dimension of the input must be known, got {input_shape}")
        self._kernel = self.add_weight("kernel", [features + units, 4 * units])
        self._bias = self.add_weight(
            "bias", [4 * units], initializer=tf.compat.v1.constant_initializer(0.0)
        )
        names = _PEEPHOLE_NAMES if self._use_peephole else ()
        self._peepholes = [self.add_weight(name, [units]) for name in names]
        self.built = True

    def _get_weight_inputs(self) -> dict[str, tf.Tensor]:
        """The variables as tensors, under the names that the ops give them."""
        wci, wcf, wco = self._peepholes or [tf.zeros([self._num_units], self.dtype)] * 3
        weights = {"w": self._kernel, "wci": wci, "wcf": wcf, "wco": wco, "b": self._bias}
        return {name: tf.convert_to_tensor(value) for name, value in weights.items()}

    def _get_op_attributes(self) -> dict[str, Any]:
        return {
            "forget_bias": self._forget_bias,
            "cell_clip": self._cell_clip,
            "use_peephole": self._use_peephole,
        }


class LSTMBlockCell(_BlockLSTM, LayerRNNCell):
    """An `RNNCell` that takes one time step in one op. It loads `LSTMCell`'s checkpoints."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: tf.DType | None = None,
        reuse: bool | None = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(
            num_units, forget_bias, cell_clip, use_peephole, _reuse=reuse, dtype=dtype, name=name
        )

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def call(
        self, inputs: tf.Tensor, state: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, LSTMStateTuple]:
        cs_prev, h_prev = state
        op_inputs = {"x": inputs, "cs_prev": cs_prev, "h_prev": h_prev, **self._get_weight_inputs()}
        c, h = _run_block_op(op_inputs, self._get_op_attributes())
        return h, LSTMStateTuple(c, h)


class LSTMBlockFusedCell(_BlockLSTM):
    """A layer that runs a whole time-major sequence in one op. It is not an `RNNCell`."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: bool | None = None,
        dtype: tf.DType | None = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(
            num_units, forget_bias, cell_clip, use_peephole, _reuse=reuse, dtype=dtype, name=name
        )

    @property
    def num_units(self) -> int:
        return self._num_units

    def call(
        self,
        inputs: tf.Tensor,
        initial_state: Sequence[tf.Tensor] | None = None,
        dtype: tf.DType | None = None,
        sequence_length: Any = None,
    ) -> tuple[tf.Tensor, LSTMStateTuple]:
        """Return the outputs `[time, batch, units]` and each sequence's last state.

        Outputs past a sequence's length are zero.
        """
        inputs.shape.assert_has_rank(3)
        steps, batch = tf.unstack(tf.shape(inputs))[:2]
        if initial_state is not None:
            first_c, first_h = initial_state
        elif dtype is not None:
            first_c = first_h = tf.zeros([batch, self._num_units], dtype)
        else:
            raise ValueError("`initial_state` and `dtype` are both None. Give one of them.")
        max_length = steps if sequence_length is None else tf.reduce_max(sequence_length)
        block = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(max_length, tf.int64),
            x=inputs,
            cs_prev=first_c,
            h_prev=first_h,
            **self._get_weight_inputs(),
            **self._get_op_attributes(),
        )
        if sequence_length is None:
            return block.h, LSTMStateTuple(block.cs[-1], block.h[-1])

        lengths = tf.cast(sequence_length, tf.int32)
        mask = tf.transpose(tf.sequence_mask(lengths, steps, inputs.dtype))  # [time, batch]
        last = tf.stack([lengths, tf.range(batch)], axis=1)

        def select_final_state(first: tf.Tensor, later: tf.Tensor) -> tf.Tensor:
            # With the initial state in front, a length of zero selects it.
            return tf.gather_nd(tf.concat([tf.expand_dims(first, 0), later], 0), last)

        state = LSTMStateTuple(
            select_final_state(first_c, block.cs), select_final_state(first_h, block.h)
        )
        return block.h * tf.expand_dims(mask, -1), state


def _run_block_op(
    inputs: dict[str, tf.Tensor], attributes: dict[str, Any]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Run the `LSTMBlockCell` op, whose gradient left TensorFlow along with contrib.

    `inputs` are in the op's order.
    """

    def run_op(*tensors: tf.Tensor) -> tuple[Sequence[tf.Tensor], Callable[..., list[tf.Tensor]]]:
        named_inputs = dict(zip(inputs, tensors, strict=True))
        gates = tf.raw_ops.LSTMBlockCell(**named_inputs, **attributes)._asdict()
        h = gates.pop("h")

        def compute_gradients(cs_grad: tf.Tensor, h_grad: tf.Tensor) -> list[tf.Tensor]:
            cs_prev, gate_grads, wci, wcf, wco = tf.raw_ops.LSTMBlockCellGrad(
                **named_inputs,
                **gates,
                cs_grad=cs_grad,
                h_grad=h_grad,
                use_peephole=attributes["use_peephole"],
            )
            joined = [named_inputs["x"], named_inputs["h_prev"]]
            widths = [tf.compat.dimension_value(part.shape[1]) for part in joined]
            x, h_prev = tf.split(
                tf.matmul(gate_grads, named_inputs["w"], transpose_b=True), widths, 1
            )
            w = tf.matmul(tf.concat(joined, 1), gate_grads, transpose_a=True)
            b = tf.reduce_sum(gate_grads, 0)
            return [x, cs_prev, h_prev, w, wci, wcf, wco, b]

        return (gates["cs"], h), compute_gradients

    c, h = tf.custom_gradient(run_op)(*inputs.values())
    return c, h
