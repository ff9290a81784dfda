"""Recurrent cells with the calling conventions of TensorFlow 1.0 and earlier."""

import functools
import logging
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from tf1_mnist.data import Era
from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function, Wrapper
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider
from tf1_mnist.runner.tensorflow1.type_aliases import Cell, TensorLike, TensorNest

_logger = logging.getLogger(__name__)


class _CellCall(NamedTuple):
    scope: str
    input_width: int | None  # None if the scope, not the cell, owns the weights.


_last_calls: "weakref.WeakKeyDictionary[Cell, _CellCall]" = weakref.WeakKeyDictionary()


def create_patches(get_settings: SettingsProvider) -> list[Patch]:
    """Return the patches for tf-keras' legacy cells."""

    def drop_input_size(index: int, *, is_ambiguous: bool = False) -> Wrapper:
        """Ignore the former `input_size`, unless it is ambiguous and the program is late."""

        def init_cell(original: Function, cell: Cell, /, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("input_size", None)
            is_integer = len(args) > index and type(args[index]) is int
            if is_integer and (not is_ambiguous or get_settings().era is Era.EARLY):
                args = (*args[:index], *args[index + 1 :])
            original(cell, *args, **kwargs)

        return init_cell

    call_in_scope = functools.partial(_call_in_scope, get_settings)
    wrappers_by_target: dict[str, Wrapper] = {
        "tf_keras.src.layers.rnn.legacy_cells:RNNCell.__call__": call_in_scope,
        "tf_keras.src.layers.rnn.legacy_cells:LayerRNNCell.__call__": call_in_scope,
        "tf_keras.src.layers.rnn.legacy_cells:BasicRNNCell.__init__": drop_input_size(1),
        "tf_keras.src.layers.rnn.legacy_cells:GRUCell.__init__": drop_input_size(1),
        "tf_keras.src.layers.rnn.legacy_cells:BasicLSTMCell.__init__": drop_input_size(2),
        # In 1.15 this position is `use_peepholes`, for which any number counted as true.
        "tf_keras.src.layers.rnn.legacy_cells:LSTMCell.__init__": drop_input_size(
            1, is_ambiguous=True
        ),
    }
    return [Patch.wrap_calls(target, wrapper) for target, wrapper in wrappers_by_target.items()]


def _call_in_scope(
    get_settings: SettingsProvider,
    original: Function,
    cell: Cell,
    inputs: TensorNest,
    *args: Any,
    **kwargs: Any,
) -> tuple[tf.Tensor, TensorNest]:
    """Give a cell new weights in each variable scope, so that `[cell] * 2` makes two layers.

    After 1.0 the weights belonged to the cell, which accepted only one input width. A late program
    keeps that behavior unless its input widths differ.
    """
    if tf.is_tensor(inputs) and not tf.executing_eagerly():
        scope_argument = args[1] if len(args) > 1 else kwargs.get("scope")
        scope = f"{tf.get_variable_scope().name}/{getattr(scope_argument, 'name', scope_argument)}"
        width = tf.dimension_value(inputs.shape[-1]) if get_settings().era is Era.LATE else None
        last_scope, last_width = _last_calls.setdefault(cell, _CellCall(scope, width))
        if scope != last_scope and (last_width is None or width not in (last_width, None)):
            _logger.debug("rebuilding %s in scope %s", type(cell).__name__, scope)
            _last_calls[cell] = _CellCall(scope, None)
            cell.built, cell._scope, cell._reuse = False, None, tf.AUTO_REUSE
            cell.rnncell_scope = cell._always_reuse_variable_scope = None
    return original(cell, inputs, *args, **kwargs)


class _ConcatenatedStateWrapper:
    """A cell that takes and returns its state as one matrix, the default before TensorFlow 0.11."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._widths = cell, tf.nest.flatten(cell.state_size)
        self.state_size, self.output_size = sum(self._widths), cell.output_size

    def zero_state(self, batch_size: TensorLike, dtype: tf.DType) -> tf.Tensor:
        return tf.zeros([batch_size, self.state_size], dtype)

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        parts = tf.nest.pack_sequence_as(self._cell.state_size, tf.split(state, self._widths, 1))
        output, parts = self._cell(inputs, parts)
        return output, tf.concat(tf.nest.flatten(parts), 1)


def _adapt_cell(cell: Cell, state: TensorNest) -> Cell:
    is_matrix = tf.is_tensor(state) and state.shape.rank in (None, 2)
    if is_matrix and tf.nest.is_nested(cell.state_size):
        return _ConcatenatedStateWrapper(cell)
    return cell


def rnn(
    cell: Cell,
    inputs: Sequence[TensorNest],
    initial_state: TensorNest = None,
    *args: Any,
    **kwargs: Any,
) -> TensorNest:
    """Call `static_rnn`, also with a concatenated `initial_state`."""
    cell = _adapt_cell(cell, initial_state)
    return tf.nn.static_rnn(cell, inputs, initial_state, *args, **kwargs)


def bidirectional_rnn(
    cell_fw: Cell,
    cell_bw: Cell,
    inputs: Sequence[TensorNest],
    initial_state_fw: TensorNest = None,
    initial_state_bw: TensorNest = None,
    *args: Any,
    **kwargs: Any,
) -> TensorNest:
    """Call `static_bidirectional_rnn`, also with concatenated initial states."""
    cell_fw = _adapt_cell(cell_fw, initial_state_fw)
    cell_bw = _adapt_cell(cell_bw, initial_state_bw)
    return tf.nn.static_bidirectional_rnn(
        cell_fw, cell_bw, inputs, initial_state_fw, initial_state_bw, *args, **kwargs
    )


def dynamic_rnn(
    cell: Cell,
    inputs: TensorNest,
    sequence_length: TensorLike = None,
    initial_state: TensorNest = None,
    *args: Any,
    **kwargs: Any,
) -> TensorNest:
    """Call `dynamic_rnn`, also with a concatenated `initial_state`."""
    cell = _adapt_cell(cell, initial_state)
    return tf.nn.dynamic_rnn(cell, inputs, sequence_length, initial_state, *args, **kwargs)
