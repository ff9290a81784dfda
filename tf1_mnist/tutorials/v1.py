"""What the ports and exported scripts import: TensorFlow 1's API, and a seeded graph."""

import contextlib
import os
import warnings
from typing import Any

from tf1_mnist.tf_compat.imports import (
    DEPRECATION_PATTERN,
    THREADS_BY_SESSION,
    block_cells,
    layers,
    quiet,
    rnn_cell,
    tf,
)

__all__ = ["block_cells", "fixed_threads", "layers", "quiet", "rnn_cell", "start_graph", "tf"]

# Parameters times batch size. Below this, a second thread costs more than it saves.
_WORK_FOR_TWO_THREADS = 10_000_000


def start_graph(seed: int) -> None:
    """Disable eager execution, and start a new default graph with the random seed `seed`.

    Inside `with graph.as_default()`, only seed that graph and change no global state.
    """
    with contextlib.suppress(AssertionError):
        tf.reset_default_graph()  # Raises inside such a block.
        tf.disable_eager_execution()
        tf.logging.set_verbosity(tf.logging.ERROR)
        warnings.filterwarnings("ignore", message=DEPRECATION_PATTERN)
        os.environ.setdefault(*THREADS_BY_SESSION)
    tf.set_random_seed(seed)


def fixed_threads(batch_size: int) -> Any:
    """Return a Session `config` with which a seed gives one result on any number of cores.

    The number of threads determines how a matrix product rounds, so it depends only on the size
    of the default graph's model and on `batch_size`.
    """
    parameter_count = sum(variable.shape.num_elements() for variable in tf.trainable_variables())
    return tf.ConfigProto(
        device_count={"GPU": 0},
        intra_op_parallelism_threads=2
        if parameter_count * batch_size > _WORK_FOR_TWO_THREADS
        else 1,
        # Not the caller's own thread: only TensorFlow's flush denormal numbers to zero.
        inter_op_parallelism_threads=1,
        use_per_session_threads=True,
    )
