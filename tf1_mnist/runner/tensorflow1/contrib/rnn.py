"""The recurrent network functions of `tf.contrib` that tf-keras lacks."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import Cell, Scope, TensorLike, TensorNest


def stack_bidirectional_rnn(
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    inputs: TensorNest,
    initial_states_fw: TensorNest = None,
    initial_states_bw: TensorNest = None,
    dtype: tf.DType | None = None,
    sequence_length: TensorLike = None,
    scope: Scope = None,
) -> TensorNest:
    """Stack unrolled bidirectional layers. Return the outputs and both directions' final states."""

    def build_layer(
        sequence: TensorNest, fw: Cell, bw: Cell, initial_fw: TensorNest, initial_bw: TensorNest
    ) -> TensorNest:
        return tf.nn.static_bidirectional_rnn(
            fw,
            bw,
            sequence,
            initial_fw,
            initial_bw,
            dtype,
            sequence_length,
            tf.get_variable_scope(),
        )

    return _stack_layers(
        build_layer, inputs, cells_fw, cells_bw, initial_states_fw, initial_states_bw, scope
    )


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    inputs: TensorNest,
    initial_states_fw: TensorNest = None,
    initial_states_bw: TensorNest = None,
    dtype: tf.DType | None = None,
    sequence_length: TensorLike = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Scope = None,
    swap_memory: bool = False,
) -> TensorNest:
    """Stack dynamic bidirectional layers. Return the outputs and both directions' final states."""

    def build_layer(
        sequence: TensorNest, fw: Cell, bw: Cell, initial_fw: TensorNest, initial_bw: TensorNest
    ) -> TensorNest:
        options = dtype, parallel_iterations, swap_memory, time_major
        outputs, states = tf.nn.bidirectional_dynamic_rnn(
            fw, bw, sequence, sequence_length, initial_fw, initial_bw, *options
        )
        return tf.concat(outputs, 2), *states

    return _stack_layers(
        build_layer, inputs, cells_fw, cells_bw, initial_states_fw, initial_states_bw, scope
    )


def _stack_layers(
    build_layer: Callable[..., Any],
    sequence: TensorNest,
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    initial_fw: TensorNest,
    initial_bw: TensorNest,
    scope: Scope,
) -> TensorNest:
    no_states = [None] * len(cells_fw)
    layers = zip(cells_fw, cells_bw, initial_fw or no_states, initial_bw or no_states, strict=True)
    final_states = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, arguments in enumerate(layers):
            with tf.variable_scope(f"cell_{depth}"):
                sequence, *states = build_layer(sequence, *arguments)
            final_states.append(states)
    return sequence, *zip(*final_states, strict=True)


def run_n(
    output_dict: dict[str, Any],
    feed_dict: dict[tf.Tensor, TensorLike] | None = None,
    restore_checkpoint_path: str | None = None,
    n: int = 1,
) -> list[dict[str, Any]]:
    """Evaluate `output_dict` `n` times in a new session, with initialized or restored variables."""
    with tf.nest.flatten(output_dict)[0].graph.as_default(), tf.Session() as session:
        if restore_checkpoint_path:
            tf.train.Saver().restore(session, restore_checkpoint_path)
        else:
            session.run(tf.global_variables_initializer())
        session.run([tf.local_variables_initializer(), tf.tables_initializer()])
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        try:
            return [session.run(output_dict, feed_dict) for _ in range(n)]
        finally:
            coordinator.request_stop()
            coordinator.join(threads)
