import pytest

PROGRAM = """
import numpy as np
import tensorflow as tf

x = np.linspace(-1, 1, 24).reshape(2, 4, 3).astype("float32")
for layer_type in tf.keras.layers.LSTM, tf.keras.layers.GRU:
    for implementation in 1, 2:
        with tf.Graph().as_default(), tf.Session() as session:
            np.random.seed(0)
            tf.set_random_seed(1)
            layer = layer_type(
                5,
                dropout=0.25,
                recurrent_dropout=0.5,
                implementation=implementation,
                kernel_initializer=tf.keras.initializers.Constant(0.3),
                recurrent_initializer=tf.keras.initializers.Constant(0.2),
            )
            outputs = layer(tf.constant(x), training=True)
            session.run(tf.global_variables_initializer())
            print(np.abs(session.run(outputs)).sum())
"""


def test_both_implementations_apply_recurrent_dropout_as_tensorflow_1_did(run_script):
    result = run_script(PROGRAM)
    # Printed by TensorFlow 1.15.5.
    expected = [3.5409915, 1.8226045, 4.531264, 4.3541937]
    actual = [float(line) for line in result.stdout.split()]
    assert actual == pytest.approx(expected, rel=1e-4), result.stderr
