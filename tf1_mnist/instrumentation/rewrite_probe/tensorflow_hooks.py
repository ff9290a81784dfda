"""Hooks TensorFlow's eager ops and gradient tapes, beneath Keras' TensorFlow back end."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.framework import op_callbacks

from tf1_mnist.instrumentation.rewrite_probe.framework import iterate_leaves, map_leaves
from tf1_mnist.instrumentation.rewrite_probe.provenance import Tag
from tf1_mnist.instrumentation.rewrite_probe.recorder import RewriteRecorder

_DISTRIBUTIONS = {
    "RandomUniform": "uniform",
    "StatelessRandomUniformV2": "uniform",
    "RandomStandardNormal": "normal",
    "StatelessRandomNormalV2": "normal",
    "TruncatedNormal": "truncated_normal",
    "StatelessTruncatedNormalV2": "truncated_normal",
}
_MAX_RANK = 5


class TensorFlowTensors:
    """The tensor operations of `Framework`, for TensorFlow."""

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, tf.__internal__.EagerTensor) and value.dtype.is_numpy_compatible

    def to_numpy(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def is_recording_gradients(self) -> bool:
        return record.could_possibly_record()

    def detach_output(self, output: Any, inputs: list[Any]) -> Any:
        return tf.identity(output)

    def take_rows(self, tensor: Any, indices: np.ndarray) -> Any:
        return tf.gather(tensor, indices)


def install_hooks(recorder: RewriteRecorder) -> None:
    """Make TensorFlow run every function eagerly, and install the hooks."""
    # It gets no global seed, with which some ops would repeat their draws in each epoch.
    tf.config.run_functions_eagerly(True)
    op_callbacks.add_op_callback(functools.partial(_track_op, recorder))
    original_gradient = tf.GradientTape.gradient

    @functools.wraps(original_gradient)
    def compute_gradients(tape: Any, target: Any, sources: Any, *args: Any, **kwargs: Any) -> Any:
        if recorder.is_suspended or not tf.executing_eagerly():
            return original_gradient(tape, target, sources, *args, **kwargs)
        if any(isinstance(source, tf.Tensor) for source in iterate_leaves(sources)):
            # A gradient penalty. A cached output is not connected to its input.
            gradients = original_gradient(tape, target, sources, unconnected_gradients="zero")
            tag = recorder.provenance.get_tag(target)
            if tag:
                for gradient in iterate_leaves(gradients):
                    recorder.provenance.set_tag(gradient, tag)
            return gradients
        with recorder.suspend():
            for loss in iterate_leaves(target):
                recorder.record_loss(loss, float(np.sum(loss)) if recorder.is_observed else None)
            if not recorder.is_observed:
                return map_leaves(lambda variable: tf.zeros([1] * len(variable.shape)), sources)
            gradients = original_gradient(tape, target, sources, *args, **kwargs)
            return tf.nest.map_structure(
                lambda gradient: (
                    None if gradient is None else tf.scalar_mul(recorder.gradient_scale, gradient)
                ),
                gradients,
            )

    tf.GradientTape.gradient = compute_gradients


def _track_op(
    recorder: RewriteRecorder,
    op_type: str,
    inputs: Any,
    attrs: Any,
    outputs: Any,
    op_name: Any = None,
    graph: Any = None,
) -> None:
    is_draw = op_type in _DISTRIBUTIONS
    if recorder.is_suspended or not (is_draw or recorder.collected_sources is None):
        return
    tensors = TensorFlowTensors()
    outputs = list(filter(tensors.is_tensor, outputs or ()))
    if not outputs:
        return
    if is_draw:
        recorder.record_draw(outputs[0], _DISTRIBUTIONS[op_type], outputs[0].numpy())
        return
    tag: Tag | None = Tag(frozenset(), is_derived=outputs[0].dtype.is_floating)
    if op_type != "ReadVariableOp":
        arrays = [
            value
            for value in iterate_leaves(inputs)
            if (tensors.is_tensor(value) or isinstance(value, np.ndarray)) and not _is_shape(value)
        ]
        tag = recorder.provenance.combine_inputs(arrays, tensors.to_numpy, reads_weights=False)
    # A shape is no result of the model: noise of that shape is still plain data.
    if tag and op_type not in ("Shape", "Size", "Rank"):
        for output in outputs:
            recorder.provenance.set_tag(output, tag)


def _is_shape(tensor: Any) -> bool:
    return tensor.dtype == np.int32 and len(tensor.shape) == 1 and tensor.shape[0] <= _MAX_RANK
