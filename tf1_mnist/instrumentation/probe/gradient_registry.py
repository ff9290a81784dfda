"""Records what each graph differentiates, which its ops alone do not say."""

import collections

from . import variable_ops

Gradient = collections.namedtuple("Gradient", "loss variable_op tensor")


def install_hooks(on_gradients=None):
    """Record each later call of `tf.gradients`, the optimizers' included.

    Args:
        on_gradients: Called with `xs` and the gradients after each call.
    """
    from tensorflow.python.ops import gradients_util

    original = gradients_util._GradientsHelper

    def compute_gradients(ys, xs, *args, **kwargs):
        gradients = original(ys, xs, *args, **kwargs)
        losses = _to_list(ys)
        loss = losses[0] if len(losses) == 1 and is_tensor(losses[0]) else None
        for x, gradient in zip(_to_list(xs), gradients):
            if gradient is not None and (is_tensor(x) or hasattr(x, "initializer")):
                variable_op = variable_ops.find_variable_op(getattr(x, "op", None))
                if variable_op is not None:
                    get_gradients(variable_op.graph).append(Gradient(loss, variable_op, gradient))
        if on_gradients:
            on_gradients(xs, gradients)
        return gradients

    gradients_util._GradientsHelper = compute_gradients


def get_gradients(graph):
    """Return the list of `Gradient`s recorded for `graph`."""
    # Stored on the graph, so that it is freed with the graph.
    if not hasattr(graph, "_tf1_mnist_gradients"):
        graph._tf1_mnist_gradients = []
    return graph._tf1_mnist_gradients


def is_tensor(value):
    """Return whether `value` is a dense graph tensor."""
    return hasattr(value, "value_index")


def _to_list(value):
    return list(value) if isinstance(value, (list, tuple)) else [value]
