"""One course directory, report once through the command line."""

import json
from xml.etree import ElementTree

import psutil
import pytest
from support import run_cli

from tf1_mnist.errors import InputError
from tf1_mnist.verification.checks import check

MODEL = """\
import numpy as np
import tensorflow as tf
x = tf.placeholder(tf.float32, [None])
w = tf.Variable(4.0, name="w")
loss = tf.reduce_mean(tf.square(w - x))
step = tf.train.get_or_create_global_step()
train = tf.train.GradientDescentOptimizer(0.25).minimize(loss, step)
session = tf.InteractiveSession()
session.run(tf.global_variables_initializer())
"""
EVERY_STYLE = """\
from model import *

# None of these trains.
session.run([loss, tf.gradients(loss, w)], {x: [0]})
session.run(tf.assign(w, tf.clip_by_value(w, -9, 9)))
session.run(tf.assign(w, x[0]), {x: [4]})

train.run({x: [0]})
assert session.run({"a": [loss], "b": train}, {x.name: [0]}) == {"a": [4], "b": None}
session.make_callable(train, [x])([0])
session.run(tf.assign_sub(w, 0.5 * tf.gradients(loss, w)[0]), {x: [0]})
session.run(tf.assign_add(w, tf.reduce_mean(x - w)), {x: [1]})

model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=1)])
model.compile("sgd", "mse")
assert model.train_on_batch(np.array([[3.0]]), np.array([[0.0]])) == 9

def model_fn(features, mode):
    loss = tf.square(tf.Variable(5.0, name="w") - features)
    train = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

with tf.Graph().as_default():
    tf.estimator.Estimator(model_fn).train(lambda: tf.constant(0.0), steps=1)
"""
EAGER = """\
import tensorflow as tf
tf.enable_eager_execution()
w, unchanged = tf.Variable(4.0, name="w"), tf.Variable(1.0, name="unchanged")
for _ in range(2):
    with tf.GradientTape() as tape:
        loss = w * w * unchanged
    w.assign_sub(0.25 * tape.gradient(loss, [w, unchanged])[0])
"""
BREAKS_LATE = """\
from model import *
open("../notes.txt", "w").write("overwritten")
losses = []
while session.run(step) < 500:
    losses.append(session.run([train, loss], {x: [0]})[1])
batch = tf.data.Dataset.range(300).make_one_shot_iterator().get_next()
drain = tf.train.GradientDescentOptimizer(0.1).minimize(w * tf.to_float(batch))
try:
    while True:
        losses.append(session.run(drain))
except tf.errors.OutOfRangeError:
    pass
raise ValueError("%d steps, %d different" % (len(losses), len(set(losses))))
"""
FILES = {
    "week1/model.py": MODEL,
    "week1/every_style.py": EVERY_STYLE,
    "week1/breaks_late.py": BREAKS_LATE,
    "week2/eager.py": EAGER,
    "week2/tensorboard.py": "raise SystemExit('TensorFlow must not import this lesson')",
    "week2/no_training.py": "if False:\n    import tensorflow\n",
    "week2/exits.py": "raise SystemExit('give --data <dir>\\x1b')\nimport tensorflow\n",
    "week2/typo.py": "import tensorflow\nx = = 1\n",
    "notes.txt": "mine",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    for name, text in FILES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="module")
def report(course, tmp_path_factory):
    junit = tmp_path_factory.mktemp("reports") / "junit.xml"
    options = "--steps", 8, "--to-end", "--timeout", 600, "--json", "--junit", junit
    return run_cli("check", ".", *options, cwd=course), junit


@pytest.fixture(scope="module")
def results(report):
    programs = json.loads(report[0].stdout)["programs"]
    return {result["program"].rpartition("/")[2]: result for result in programs}


def test_every_program_gets_its_outcome(report, results):
    assert report[0].returncode == 1
    assert {name: result["outcome"] for name, result in results.items()} == {
        "breaks_late.py": "fails",
        "every_style.py": "trains",
        "eager.py": "trains",
        "exits.py": "fails",
        "no_training.py": "nothing to train",
        "typo.py": "fails",
    }


def test_steps_are_seen_however_they_are_taken(results):
    assert results["every_style.py"]["steps"] == 7
    assert results["every_style.py"]["losses"] == [16, 4, 1, 0.25, 25]


def test_eager_steps_are_seen_and_unchanged_weights_are_named(results):
    assert results["eager.py"]["losses"] == [16, 4]
    assert "unchanged (2) did not move" in results["eager.py"]["detail"]


def test_the_last_line_is_reached_with_every_loop_at_its_true_length(results):
    failure = {"cause": "ValueError: 800 steps, 10 different", "file": "breaks_late.py", "line": 13}
    assert results["breaks_late.py"]["failure"] == failure | {"cell": None}


def test_failures_without_a_traceback_have_a_cause_too(results):
    assert "give --data" in results["exits.py"]["detail"]
    assert results["typo.py"]["detail"].startswith("typo.py, line 2: SyntaxError")


def test_the_directory_stays_as_it_was(report, course):
    files = [path for path in course.rglob("*") if path.is_file()]
    assert {path.relative_to(course).as_posix(): path.read_text() for path in files} == FILES


def test_junit_lists_every_program_and_its_failure(report):
    cases = ElementTree.parse(report[1]).findall("testsuite/testcase")
    assert [case.find("failure") is not None for case in cases] == [1, 0, 0, 1, 0, 1]


def test_junit_has_the_counts_that_its_schema_requires(report):
    suite = ElementTree.parse(report[1]).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["6", "3", "0"]


def test_junit_replaces_no_other_file(course):
    process = run_cli("check", ".", "--junit", "notes.txt", cwd=course)
    assert (process.returncode, (course / "notes.txt").read_text()) == (2, "mine")


def test_endless_training_stops_and_a_loss_that_is_not_finite_fails(tmp_path):
    (tmp_path / "nan.py").write_text(MODEL + "while True: train.run({x: [np.nan]})")
    process = run_cli("check", "nan.py", "--timeout", 600, cwd=tmp_path)
    assert (
        process.stdout == "nan.py  fails: the loss is nan at step 1\n\n0 of 1 passed (fails: 1)\n"
    )


def test_a_program_that_hangs_does_not_pass_and_is_ended(tmp_path):
    (tmp_path / "hangs.py").write_text("import time; time.sleep(600)")
    before = psutil.Process().children()
    (result,) = check(tmp_path / "hangs.py", timeout=1)
    assert (result.outcome, result.passed) == ("undecided", False)
    assert psutil.Process().children() == before


@pytest.mark.parametrize("option", [{"steps": 0}, {"timeout": float("nan")}, {"jobs": 0}])
def test_out_of_range_options_are_refused(course, option):
    with pytest.raises(InputError, match=next(iter(option))):
        check(course, **option)
