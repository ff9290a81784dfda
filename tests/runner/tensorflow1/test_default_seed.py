from support import run_cli

PROGRAM = """\
import random
import numpy as np
import tensorflow as tf

def get_seeds(graph_seed, op_seed):
    with tf.Graph().as_default():
        tf.set_random_seed(graph_seed)
        tf.constant(0)
        return tf.get_seed(op_seed)

assert get_seeds(None, None) == get_seeds(7, None) != get_seeds(8, None)
assert get_seeds(None, 3) == (87654321, 3), "the default seed must not affect an op seed"
import rich.style  # Keras imports it, and it consumes a random number.
assert np.random.rand() == np.random.RandomState(7).rand()
assert random.random() == random.Random(7).random()
np.random.seed(None)
assert np.random.rand() == np.random.RandomState(7).rand()
np.random.seed(1)
assert np.random.rand() == np.random.RandomState(1).rand()
"""


def test_default_seed_applies_only_to_unseeded_generators(tmp_path):
    (tmp_path / "seeds.py").write_text(PROGRAM)
    result = run_cli("run", "--seed", 7, "seeds.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
