"""Seeds the random generators that a program leaves unseeded, and no others.

`check` also loads this file on real TensorFlow 1.15, so it keeps to Python 2.7's syntax and cannot
use `runner.patching`.
"""

import random
import sys

import numpy as np


def install_seed(seed, register_load_callback):
    """Seed `random`, NumPy and TensorFlow by default.

    Args:
        seed: The default seed.
        register_load_callback: Takes a callback, which it calls with the imported `tensorflow`.
    """
    for module in (random, np.random):
        module.seed = _add_default_seed(module.seed, seed)
        module.seed()
    register_load_callback(lambda tf: _seed_tensorflow(tf, seed))


def _add_default_seed(set_seed, default):
    def set_seed_or_default(*args, **kwargs):
        if all(value is None for value in args + tuple(kwargs.values())):
            return set_seed(default)
        return set_seed(*args, **kwargs)

    return set_seed_or_default


def _seed_tensorflow(tf, seed):
    from tensorflow.python.eager import context
    from tensorflow.python.framework import random_seed

    original = random_seed.get_seed
    eager_seeds = random.Random(seed)

    # A permanent graph seed would change the ops that have an op seed.
    def get_seed(op_seed):
        is_eager, graph = tf.executing_eagerly(), tf.get_default_graph()
        if op_seed is not None or (context.global_seed() if is_eager else graph.seed) is not None:
            return original(op_seed)
        if is_eager:
            return seed % (2**31 - 1), eager_seeds.randint(0, 2**31 - 1)
        graph.seed = seed
        try:
            return original(None)
        finally:
            graph.seed = None

    for name, module in list(sys.modules.items()):
        exports = getattr(module, "__dict__", {}) if name.startswith("tensorflow") else {}
        if exports.get("get_seed") is original:
            module.get_seed = get_seed
