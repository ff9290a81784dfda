"""The rewrites that make a saved graph runnable must not change what it computes."""

import numpy as np
import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.reference_graph import open_forward_pass
from tf1_mnist.tf_compat.imports import quiet, tf
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

IMAGES = np.random.RandomState(0).normal(size=(2, 6, 8, 3)).astype(np.float32)
KERNEL = np.random.RandomState(1).normal(size=(2, 3, 3, 3)).astype(np.float32)
VECTOR = np.float32([0.5, 1, 2])


def run_reference(build_output, images):
    with tf.Graph().as_default() as graph, quiet():
        output = build_output(tf.placeholder(tf.float32, images.shape, "x"))
        values = {variable.op.name: np.float32(1) for variable in tf.global_variables()}
    saved_graph = SavedGraph(graph.as_graph_def(), values)
    with open_forward_pass(saved_graph, output.name, ["x:0"], {}) as forward_pass:
        return forward_pass(values, {"x:0": images})


def order_axes(layout, height, width, batch=1, channels=1):
    return [{"N": batch, "H": height, "W": width, "C": channels}[axis] for axis in layout]


def normalize_batch(x, layout):
    outputs, mean, _ = tf.nn.fused_batch_norm(x, VECTOR, VECTOR, data_format=layout)
    return outputs + tf.reshape(mean, order_axes(layout, 1, 1, channels=3))


LAYOUT_OPS = {
    "strides": lambda x, f: tf.nn.conv2d(x, KERNEL, order_axes(f, 1, 2), "SAME", data_format=f),
    "explicit_paddings": lambda x, f: tf.nn.conv2d(
        x, KERNEL, 1, order_axes(f, [1, 2], [3, 0], [0, 0], [0, 0]), data_format=f
    ),
    "transposed": lambda x, f: tf.nn.conv2d_transpose(
        x, KERNEL, order_axes(f, 6, 16, 2, 3), order_axes(f, 1, 2), data_format=f
    ),
    "depthwise": lambda x, f: tf.nn.depthwise_conv2d(x, KERNEL, [1] * 4, "VALID", data_format=f),
    "pooling": lambda x, f: tf.nn.avg_pool(x, order_axes(f, 2, 3), order_axes(f, 2, 1), "SAME", f),
    "bias": lambda x, f: tf.nn.bias_add(x, VECTOR, f),
    "batch_norm": normalize_batch,
}


@pytest.mark.parametrize("name", LAYOUT_OPS)
def test_a_channels_first_op_equals_its_channels_last_form(name):
    expected = run_reference(lambda x: LAYOUT_OPS[name](x, "NHWC"), IMAGES)
    actual = run_reference(lambda x: LAYOUT_OPS[name](x, "NCHW"), IMAGES.transpose(0, 3, 1, 2))
    assert compute_relative_error(expected, actual.transpose(0, 2, 3, 1)) < MIN_TOLERANCE


@pytest.mark.parametrize("use_resource", [False, True])
def test_an_update_that_the_output_reads_is_rejected_and_not_pruned(use_resource):
    def build_output(x):
        scale = tf.Variable(1.0, use_resource=use_resource, name="scale")
        with tf.control_dependencies([tf.group(scale.assign(tf.reduce_max(x)))]):
            return x / scale

    with pytest.raises(InputError, match="updates the variable scale and then reads it"):
        run_reference(build_output, IMAGES)


def test_an_update_that_the_output_does_not_read_is_pruned():
    def build_output(x):
        scale, maximum = tf.Variable(1.0), tf.Variable(1.0)
        with tf.control_dependencies([maximum.assign(tf.reduce_max(x))]):
            return x / scale

    assert np.array_equal(run_reference(build_output, IMAGES), IMAGES)
