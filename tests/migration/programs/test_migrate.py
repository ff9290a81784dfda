"""`migrate` on whole programs."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from tf1_mnist import InputError
from tf1_mnist.cli import main
from tf1_mnist.migration import migrate

pytestmark = pytest.mark.usefixtures("keras")

START = """
import sys
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
keep, rate = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
hidden = tf.layers.dense(x, 32, tf.nn.relu)
logits = tf.layers.dense(tf.nn.dropout(hidden, keep), 10)
loss = tf.losses.softmax_cross_entropy(y, logits)
"""
CLASSIFIER = """
step = tf.train.AdamOptimizer(rate).minimize(loss)
session = tf.Session()
session.run(tf.global_variables_initializer())
for number in range(300):
    images, labels = mnist.train.next_batch(100)
    feed = {x: 2 * images - 1, y: labels, keep: 0.9, rate: 0.001 if number < 200 else 0.0005}
    session.run(step, feed)
tf.train.Saver().save(session, sys.argv[1])
with open(sys.argv[1] + ".txt", "w") as results:
    results.write("untrained")
"""
TWO_OPTIMISERS = """
first, second = tf.trainable_variables()[:2], tf.trainable_variables()[2:]
steps = [tf.train.AdamOptimizer().minimize(loss, var_list=each) for each in (first, second)]
session = tf.Session()
session.run(tf.global_variables_initializer())
for step in steps * 100:
    images, labels = mnist.train.next_batch(10)
    session.run(step, {x: images, y: labels, keep: 1.0})
"""
STANDALONE_KERAS = """
import keras
(images, digits), _ = keras.datasets.mnist.load_data()
model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(8, activation="selu")])
model.add(keras.layers.AlphaDropout(0.1))
model.add(keras.layers.Dense(10, activation="softmax"))
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(images[:600] / 255.0, digits[:600], 20, epochs=2, verbose=0)
"""
SAVES_CHECKPOINTS = """
import os
import tensorflow as tf
RESULTS = {!r}
(images, labels), _ = tf.keras.datasets.mnist.load_data()
layers = [tf.keras.layers.Flatten(), tf.keras.layers.Dense(10, activation="softmax")]
model = tf.keras.Sequential(layers)
model.compile("sgd", "sparse_categorical_crossentropy")
callbacks = [tf.keras.callbacks.ModelCheckpoint(RESULTS + "/best.h5")]
model.fit(images[:600] / 255.0, labels[:600], 20, epochs=2, verbose=0, callbacks=callbacks)
os.system("rm -r " + RESULTS)
"""
IN_COLUMNS = """
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
files = tf.Variable(["0.png", "1.png"], trainable=False)
X, Y = tf.placeholder(tf.float32, [784, None]), tf.placeholder(tf.float32, [10, None])
Z = tf.get_variable("W", [10, 784]) @ X + tf.Variable(tf.zeros([10, 1]))
loss = tf.losses.softmax_cross_entropy(tf.transpose(Y), tf.transpose(Z))
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
session = tf.Session()
session.run(tf.global_variables_initializer())
for _ in range(60):
    images, labels = mnist.train.next_batch(20)
    session.run(step, {X: images.T, Y: labels.T})
"""
WITHOUT_THIS_PACKAGE = """
import runpy, sys, keras
keras.utils.set_random_seed(0)
sys.modules["tf1_mnist"] = None
sys.path.insert(0, ".")
runpy.run_path("train.py", run_name="__main__")
"""


def test_a_program_becomes_source_that_trains_and_its_old_results_are_kept(tmp_path):
    (tmp_path / "program").mkdir()
    (program := tmp_path / "program/net.py").write_text(START + CLASSIFIER)
    (results := tmp_path / "saved.txt").write_text("trained")
    out = tmp_path / "keras"
    done = CliRunner().invoke(main, ["migrate", str(program), str(out), str(tmp_path / "saved")])
    assert done.exit_code == 0, done.output
    assert "300 steps with batches of 100" in done.stdout and "through step 50" in done.stdout
    assert "Not carried over" in done.stdout
    assert (list(tmp_path.glob("saved*")), results.read_text()) == ([results], "trained")

    source = (out / "train.py").read_text()
    assert "[199], [0.001, 0.0005]" in source
    assert '["x_train"][5000:]' in source and "/ 127.5 - 1" in source
    assert "Dropout(0.1)" in (out / "model.py").read_text()
    command = [sys.executable, "-c", WITHOUT_THIS_PACKAGE]
    trained = subprocess.run(command, cwd=out, capture_output=True, text=True, check=True)
    # Chance is 0.1. In 16 runs, the program itself reached 0.88 to 0.91.
    assert float(trained.stdout.rpartition("accuracy: ")[2].split()[0]) > 0.8

    with pytest.raises(InputError, match="--overwrite"):
        migrate(program, out)


@pytest.mark.parametrize(
    "source, layer",
    [(STANDALONE_KERAS, "AlphaDropout(0.1)"), (IN_COLUMNS, "Dense(10")],
    ids=["Keras 2.2.4 with Adam", "examples in columns"],
)
def test_other_kinds_of_program_are_proved(tmp_path, source, layer):
    (program := tmp_path / "net.py").write_text(source)
    done = migrate(program, tmp_path / "keras")
    assert (done.steps, done.batch_size, done.parity.stages[-1].name) == (60, 20, "step 50")
    assert layer in (tmp_path / "keras/model.py").read_text()


def test_checkpoint_callback_and_shell_command_change_no_file(tmp_path):
    (results := tmp_path / "results").mkdir()
    (results / "best.h5").write_text("trained")
    (tmp_path / "program").mkdir()
    (program := tmp_path / "program/net.py").write_text(SAVES_CHECKPOINTS.format(str(results)))
    assert migrate(program, tmp_path / "keras").steps == 60
    assert {path.name: path.read_text() for path in results.iterdir()} == {"best.h5": "trained"}


def test_two_optimisers_are_refused(tmp_path):
    (program := tmp_path / "gan.py").write_text(START + TWO_OPTIMISERS)
    with pytest.raises(InputError, match=r"Cannot migrate gan\.py.* as a GAN does"):
        migrate(program, tmp_path / "keras")
    assert not (tmp_path / "keras").exists()


def test_a_program_that_fails_is_refused_with_its_own_error(tmp_path):
    (program := tmp_path / "broken.py").write_text("\nopen('absent.csv')")
    with pytest.raises(InputError, match=r"broken\.py, line 2: FileNotFoundError"):
        migrate(program, tmp_path / "keras")


def test_a_users_own_file_is_never_replaced(tmp_path):
    (program := tmp_path / "train.py").write_text("mine = True")
    with pytest.raises(InputError, match="tf1-mnist did not write it"):
        migrate(program, tmp_path, overwrite=True)
