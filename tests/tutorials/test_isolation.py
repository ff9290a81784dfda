"""The ports do not change the caller's global state."""

from support import run_python

SNAPSHOT = """
import os, random, sys, numpy as np
def get_random_state():
    return random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]
"""


def test_importing_is_silent_and_leaves_tensorflow_unloaded(tmp_path):
    code = """
before = get_random_state(), dict(os.environ), list(sys.meta_path)
import tf1_mnist, tf1_mnist.cli
assert before == (get_random_state(), dict(os.environ), list(sys.meta_path))
assert all(getattr(tf1_mnist, name) for name in tf1_mnist.__all__)
assert before[0] == get_random_state()
assert not {"tensorflow", "keras", "tf_keras"} & set(sys.modules)
"""
    done = run_python(SNAPSHOT + code, tmp_path)
    assert done.stdout + done.stderr == ""


def test_training_keeps_the_callers_keras_and_eager_mode(tmp_path):
    code = """
import tensorflow as tf, keras, tf1_mnist
model_class, one = tf.keras.Model, tf.constant(1.0) + 0
before = get_random_state()
runs = [tf1_mnist.train("lstm", steps=2, seed=5) for _ in range(2)]
assert runs[0].costs == runs[1].costs
assert before == get_random_state()
assert tf.executing_eagerly() and (one + one).numpy() == 2
assert tf.keras.Model is model_class is keras.Model
assert "TF_USE_LEGACY_KERAS" not in os.environ
assert not tf.compat.v1.get_default_graph().get_operations()

tf.compat.v1.disable_v2_behavior()
for engine in ("session", "fused"):
    again = tf1_mnist.train("lstm", steps=2, seed=5, engine=engine)
    assert abs(again.costs[0] - runs[0].costs[0]) < 1e-5
assert not tf.executing_eagerly()
"""
    run_python(SNAPSHOT + code, tmp_path)
