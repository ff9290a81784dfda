"""Each difference is injected by a program that asks which Python it runs on."""

import json

import pytest
from support import ROOT

from tf1_mnist import check

pytestmark = pytest.mark.real_tf1

PROGRAM = """\
import os, sys
import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

IS_CURRENT, options = sys.version_info >= (3, 8), {{}}
tf.set_random_seed(1)
mnist = input_data.read_data_sets("/nowhere/MNIST_data", one_hot=True)
{injected}
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
hidden = tf.nn.dropout(tf.layers.dense(x, 16, tf.nn.tanh, name="hidden"), 0.8)
loss = tf.losses.softmax_cross_entropy(y, tf.layers.dense(hidden, 10))
train = tf.train.AdamOptimizer(**options).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    while True:
        session.run(train, dict(zip([x, y], mnist.train.next_batch(32))))
"""


def compare_program(program):
    (result,) = check(program, against_tf1=True, timeout=600)
    return result.comparison


@pytest.mark.parametrize(
    "injected, verdict, detail",
    [
        ("", "same", "5 steps"),
        ("print 'Python', 2", "same", "5 steps"),
        ("if IS_CURRENT: tf.constant(0)", "differs", "initial weights of hidden/kernel at step 1"),
        ("if IS_CURRENT: np.random.rand()", "differs", "batch of Placeholder:0 at step 1"),
        (
            "if IS_CURRENT: options['epsilon'] = 1e-7",
            "differs",
            "update of hidden/kernel at step 1",
        ),
        ("np.random.seed(os.getpid())", "inconclusive", "TF1 does not repeat itself"),
        ("assert not IS_CURRENT", "differs", "it gets further on TF1"),
        ("import tensorflow.models.rnn", "does not run on TF1", "program.py, line 9: ModuleNot"),
        ("open('missing')", "does not run on TF1", "program.py, line 9: FileNotFoundError"),
    ],
)
def test_an_injected_difference_gets_its_verdict(injected, verdict, detail, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM.format(injected=injected))
    comparison = compare_program(tmp_path / "program.py")
    assert (comparison.verdict, comparison.detail[: len(detail)]) == (verdict, detail)


def test_an_error_in_the_last_lines_hides_no_difference_in_the_steps(tmp_path):
    source = PROGRAM.format(injected="if IS_CURRENT: options['epsilon'] = 1e-7")
    source = source.replace("while True", "for _ in range(9)") + "open('missing')\n"
    (tmp_path / "program.py").write_text(source)
    (result,) = check(tmp_path / "program.py", against_tf1=True, to_end=True, timeout=600)
    assert result.comparison.verdict == "differs"
    assert "then it fails on TF1 too" in result.comparison.detail


def test_early_era_notebook_is_compared_with_the_same_loader_era(tmp_path):
    cells = [
        {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": 1}
        for source in ("%matplotlib inline", PROGRAM.format(injected=""))
    ]
    version = {"output_type": "stream", "name": "stdout", "text": "1.0.1\n"}
    cells.append(cells[0] | {"source": "print(tf.__version__)", "outputs": [version]})
    notebook = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}
    (tmp_path / "old.ipynb").write_text(json.dumps(notebook))
    comparison = compare_program(tmp_path / "old.ipynb")
    assert comparison.verdict == "same"
    assert "--loader-era late" in comparison.detail


@pytest.mark.parametrize(
    ("recorded_name", "verdict"), [("OSError", "same"), ("KeyError", "does not run on TF1")]
)
def test_recorded_error_excuses_only_its_own_type_on_tf1(recorded_name, verdict, tmp_path):
    error = {"output_type": "error", "ename": recorded_name, "evalue": "", "traceback": []}
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": 1}
    failing_source = "import sys\nif sys.version_info < (3, 8): open('missing')"
    cells = [
        cell | {"source": failing_source, "outputs": [error]},
        cell | {"source": PROGRAM.format(injected="")},
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}
    (tmp_path / "error.ipynb").write_text(json.dumps(notebook))
    assert compare_program(tmp_path / "error.ipynb").verdict == verdict


def test_a_loss_that_reads_weights_during_their_update_is_a_race(tmp_path):
    penalty = "loss += tf.nn.l2_loss(tf.trainable_variables()[0]) + float(IS_CURRENT)\ntrain ="
    (tmp_path / "program.py").write_text(PROGRAM.format(injected="").replace("train =", penalty))
    assert compare_program(tmp_path / "program.py").detail.startswith("a race")


KERAS = """\
import sys, keras
(images, labels), _ = keras.datasets.mnist.load_data()
layers = [keras.layers.Dense(10, activation=name) for name in ("tanh", "tanh", "softmax")]
model = keras.Sequential([keras.layers.Flatten()] + layers)
model.compile(keras.optimizers.Adam(0.01, decay={decay}), "sparse_categorical_crossentropy")
model.fit(images / 255.0, labels)
"""


@pytest.mark.parametrize(
    "decay, verdict", [("0.1", "same"), ("0.1 * (sys.version_info >= (3, 8))", "differs")]
)
def test_standalone_keras_gets_a_verdict_despite_its_races(decay, verdict, tmp_path):
    (tmp_path / "program.py").write_text(KERAS.format(decay=decay))
    assert compare_program(tmp_path / "program.py").verdict == verdict


@pytest.mark.parametrize("case", ["estimator", "keras2_optimizer_rates"])
def test_estimator_and_keras_steps_are_compared(case):
    assert compare_program(ROOT / "tests" / "runner" / "cases" / f"{case}.py").verdict == "same"


@pytest.mark.parametrize(
    "averaging",
    [
        "train = tf.group(train, averages.apply(tf.trainable_variables()))",
        "with tf.control_dependencies([train]): train = averages.apply(tf.trainable_variables())",
        "separate = averages.apply(tf.trainable_variables())",
    ],
)
@pytest.mark.parametrize("decay, verdict", [("0.99", "same"), ("0.5", "differs")])
def test_the_decay_of_a_moving_average_is_compared(averaging, decay, verdict, tmp_path):
    setup = f"averages = tf.train.ExponentialMovingAverage({decay} if IS_CURRENT else 0.99)"
    source = PROGRAM.format(injected=f"{setup}; separate = []")
    source = source.replace("with tf.Session", f"{averaging}\nwith tf.Session")
    (tmp_path / "program.py").write_text(source + "        session.run(separate)\n")
    comparison = compare_program(tmp_path / "program.py")
    assert comparison.verdict == verdict
    assert verdict == "same" or comparison.variable.endswith("ExponentialMovingAverage")
