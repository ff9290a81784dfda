"""Patches for the creation of sessions and their device placement."""

import copy
import itertools

import tensorflow.compat.v1 as tf
from tensorflow.python.eager import context

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.tf_compat.imports import suppress_native_stderr

_session_counter = itertools.count()


def _is_built_with_cuda(original: Function) -> bool:
    """Require a GPU: only TensorFlow 1's GPU package had CUDA, and programs pick a layout by it."""
    return original() and bool(tf.config.list_physical_devices("GPU"))


def _init_session(
    original: Function,
    session: tf.Session,
    target: str = "",
    graph: tf.Graph | None = None,
    config: tf.ConfigProto | None = None,
) -> None:
    """Enable soft placement, so that ops pinned to a missing device run on another."""
    config = copy.deepcopy(context.context().config if config is None else config)
    config.allow_soft_placement = True
    original(session, target, graph, config)
    if next(_session_counter) == 0:
        _suppress_first_run_log(copy.deepcopy(config))


def _suppress_first_run_log(config: tf.ConfigProto) -> None:
    """Run a no-op, because some releases log a line at the first `Session.run` at any log level.

    This follows the program's first session, whose options configure the threads and devices of
    the whole process.
    """
    config.log_device_placement = False
    with suppress_native_stderr(), tf.Graph().as_default(), tf.Session(config=config) as session:
        session.run(tf.no_op())


PATCHES = [
    Patch.wrap_calls("tensorflow.python.client.session:BaseSession.__init__", _init_session),
    Patch.wrap_calls("tensorflow:test.is_built_with_cuda", _is_built_with_cuda, all_exports=True),
]
