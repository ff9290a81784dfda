"""The command, and runs whose comparison cannot be conclusive."""

import json
import sys

import pytest
from support import run_cli

import tf1_mnist
from tf1_mnist.verification.rewrites import source_analysis


def test_the_command_takes_a_notebook_and_arguments_and_changes_no_file(write_programs, tmp_path):
    edits = [("range(300)", "range(int(__import__('sys').argv[1]))")]
    original, rewrite = write_programs("softmax_torch", edits, edits)
    (tmp_path / "weights.pt").write_text("trained")
    sources = "%matplotlib inline", rewrite.read_text(), "torch.save(weights, 'weights.pt')"
    cells = [
        {"cell_type": "code", "source": source, "metadata": {}, "outputs": []} for source in sources
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}
    (tmp_path / "rewrite.ipynb").write_text(json.dumps(notebook))
    options = "--json", "--python", sys.executable, "--", 120
    process = run_cli("verify", original, "rewrite.ipynb", *options, cwd=tmp_path)
    document = json.loads(process.stdout)
    assert (process.returncode, document["verdict"]) == (0, "same")
    assert "the number of steps: 120" in document["compared"]
    assert (tmp_path / "weights.pt").read_text() == "trained"


def test_a_run_that_is_cut_short_is_inconclusive(write_programs, tmp_path):
    paths = write_programs(
        "softmax_torch", [("    optimizer.step()", "    optimizer.step()\n    1 / (_ - 99)")]
    )
    process = run_cli("verify", *paths, cwd=tmp_path)
    assert (process.returncode, process.stdout.splitlines()[0]) == (1, "inconclusive")
    assert "the rewrite fails: softmax_torch.py, line 21: ZeroDivisionError" in process.stdout
    assert "the number of steps" not in process.stdout


@pytest.mark.extended
def test_an_average_of_the_weights_that_the_rewrite_lacks_is_never_the_same(verify_programs):
    average = "tf.train.ExponentialMovingAverage(0.9).apply(tf.trainable_variables())"
    edit = "\nclass_indices =", f"train_op = tf.group(train_op, {average})\nclass_indices ="
    result = verify_programs("softmax_torch", original_edits=[edit])
    assert result.verdict == "inconclusive"
    assert "ExponentialMovingAverage" in result.undecided[0]


def test_an_original_that_does_not_train_is_inconclusive(tmp_path):
    (tmp_path / "program.py").write_text("print(1)")
    result = tf1_mnist.verify(tmp_path / "program.py", tmp_path / "program.py")
    assert (result.verdict, result.undecided) == (
        "inconclusive",
        ["the original does not import TensorFlow"],
    )


@pytest.mark.unit
@pytest.mark.parametrize("option", [{"timeout": 0}, {"python": "no-such-python"}, {"args": "-x"}])
def test_an_invalid_option_is_refused(option):
    with pytest.raises(tf1_mnist.InputError, match=next(iter(option))):
        tf1_mnist.verify(__file__, __file__, **option)


@pytest.mark.unit
@pytest.mark.parametrize(
    "code, is_dependent",
    [
        ("while accuracy < 0.9:\n    train()", True),
        ("for i in steps:\n    if loss > best:\n        wait += 1\n    else:\n        break", True),
        ("if val_loss > previous: lr /= 2", True),
        ("callbacks = [EarlyStopping(patience=2)]", True),
        ("if accuracy > best:\n    save()\nif step > 9:\n    break", False),
        ("while step * batch_size < training_iters:\n    train()", False),
        ("# callbacks = [EarlyStopping(patience=2)]", False),
    ],
)
def test_training_that_depends_on_results_is_detected(code, is_dependent):
    assert bool(source_analysis.find_result_dependent_rule(code)) == is_dependent
