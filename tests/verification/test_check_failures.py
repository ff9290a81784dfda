"""Programs that exit with status 0, or fail only late, and that `check` must not pass."""

import json
import shutil
from pathlib import Path

import pytest
from support import run_cli

from tf1_mnist.instrumentation.failures import Failure
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.trace import Step, Trace
from tf1_mnist.verification.checks import check, classify_trace

MODEL = """\
import sys
import tensorflow as tf
x = tf.placeholder(tf.float32, [2])
w = tf.Variable(4.0)
loss = tf.reduce_mean(tf.square(w - x))
def create_train_op(learning_rate):
    return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss)
session = tf.InteractiveSession()
session.run(tf.global_variables_initializer())
"""
TRAINS_ON_REQUEST = """\
from model import *
train_op = create_train_op(0.1)
while "--train" in sys.argv:
    train_op.run({x: [0, 0]})
"""
# The loss grows by 21% at each step, and would overflow at step 450.
DIVERGES_SLOWLY = """\
from model import *
train_op = create_train_op(1.05)
while True:
    train_op.run({x: [0, 0]})
"""
CATCHES_KERAS_ERROR = """\
import numpy as np
import tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_dim=3)])
model.compile("sgd", "mse")
try:
    model.fit(np.zeros((4, 2)), np.zeros(4))
except ValueError:
    pass
"""
CATCHES_EAGER_ERROR = """\
import tensorflow as tf
tf.enable_eager_execution()
w = tf.Variable([[1.0]])
while True:
    try:
        with tf.GradientTape():
            tf.matmul(w, tf.zeros([2, 2]))
    except Exception:
        pass
"""
SECOND_MODEL_DIVERGES = """\
from model import *
first_train_op = create_train_op(0.1)
for _ in range(20):
    first_train_op.run({x: [0, 0]})
v = tf.Variable(1.0)
second_train_op = tf.train.GradientDescentOptimizer(100).minimize(v * v)
v.initializer.run()
for _ in range(20):
    second_train_op.run()
"""


def create_notebook(*sources):
    cells = [
        {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": 1}
        for source in sources
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells})


FILES = {
    "model.py": MODEL,
    "trains_on_request.py": TRAINS_ON_REQUEST,
    "diverges_slowly.py": DIVERGES_SLOWLY,
    "catches_keras_error.py": CATCHES_KERAS_ERROR,
    "catches_eager_error.py": CATCHES_EAGER_ERROR,
    "second_model_diverges.py": SECOND_MODEL_DIVERGES,
    "fails_in_module.ipynb": create_notebook("from model import *", "create_train_op(None)"),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    shutil.copytree(Path(__file__).with_name("check_failures"), directory, dirs_exist_ok=True)
    for name, text in FILES.items():
        (directory / name).write_text(text)
    return directory


@pytest.mark.parametrize(
    "name, detail",
    [
        ("diverging.py", "the loss explodes, from 4.225 to 2.36"),
        ("diverges_slowly.py", "the loss explodes, from 16 to 185"),
        ("empty_queue.py", "empty_queue.py, line 24: NotFoundError: train.tfrecords"),
        ("swallowed_exception.py", "swallowed_exception.py, line 18: ValueError: Cannot feed"),
        ("recorded_error.ipynb", "recorded_error.ipynb, cell 3, line 4: ValueError: Cannot feed"),
        ("catches_keras_error.py", "catches_keras_error.py, line 6: ValueError"),
        ("catches_eager_error.py", "catches_eager_error.py, line 7: InvalidArgumentError"),
        ("fails_in_module.ipynb", "cell 2, model.py, line 7: "),
    ],
)
def test_a_broken_program_fails_with_its_cause_and_location(course, name, detail):
    (result,) = check(course / name, timeout=600)
    assert (result.outcome, result.detail[: len(detail)]) == ("fails", detail)


def test_to_end_observes_the_first_steps_of_a_second_model(course):
    (result,) = check(course / "second_model_diverges.py", to_end=True, timeout=600)
    assert (result.outcome, result.detail[:17]) == ("fails", "the loss explodes")


def test_an_optimizer_that_takes_no_step_does_not_pass(course):
    (result,) = check(course / "trains_on_request.py", timeout=600)
    assert (result.outcome, result.passed) == ("undecided", False)
    assert "builds an optimizer (model.py, line 7) but takes no step" in result.detail


def test_arguments_reach_the_program_and_the_summary_mentions_its_last_lines(course):
    process = run_cli(
        "check", "trains_on_request.py", "--timeout", 600, "--", "--train", cwd=course
    )
    assert process.returncode == 0
    assert "trains: loss 16 to" in process.stdout
    assert process.stdout.endswith("were not run. Add --to-end to run them.\n")


def classify_losses(losses, ending="stopped", cell=None):
    steps = [Step(loss, ["w"], ["w"], cell=cell) for loss in losses]
    trace = Trace(steps[:5], ending, follow_up_steps=steps[5:], last_cell=cell)
    return classify_trace(trace, InstrumentedRun(Path("program.py")))


@pytest.mark.unit
@pytest.mark.parametrize(
    "losses, outcome",
    [
        ([2.3, 9000, 4000, 300, 20], "trains"),  # A first step that overshoots.
        ([0.7, 1.4, 2.5, 4.0, 5.1, 5.6, 5.2, 5.0, 4.1], "trains"),  # A generator.
        ([1e-4, -0.1, -1, -5, -9], "trains"),  # A Wasserstein critic.
        ([2.3, 1e3, 1e12, 2.3, 2.3], "fails"),  # The explosion leaves every ReLU dead.
        ([-1, -20, -400, -8e3, -2e5], "fails"),
        ([2.0**step for step in range(15)], "fails"),
    ],
)
def test_only_a_loss_that_explodes_fails(losses, outcome):
    assert classify_losses(losses)[0] == outcome


@pytest.mark.unit
def test_a_program_that_hangs_between_its_first_steps_does_not_pass():
    outcome, detail = classify_losses([2.0, 1.0], "timed out", cell=4)
    assert outcome == "undecided"
    assert detail.endswith("timed out after 120 s, in cell 4")


@pytest.mark.unit
def test_a_fault_in_a_notebook_names_its_cell():
    assert classify_losses([float("nan")], cell=4)[1] == "cell 4: the loss is nan at step 1"
    assert str(Failure("exit status 3", cell=2)) == "cell 2: exit status 3"
