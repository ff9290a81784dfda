import json
import math

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_output
from support import run_cli

from tf1_mnist import runner
from tf1_mnist.runner import ComparedLine, Consistency
from tf1_mnist.runner.notebooks.comparison import compare_notebooks, extract_numbers
from tf1_mnist.runner.notebooks.verdict import FALSE_ALARM_RATE, evaluate_numbers, get_worst_verdict


def create_executed_cell(source, *chunks):
    outputs = [new_output("stream", text=chunk) for chunk in chunks]
    return new_code_cell(source, execution_count=1, outputs=outputs)


@pytest.mark.unit
def test_lines_are_paired_by_template():
    recorded = create_executed_cell(
        "",
        "Extracting t10k\nEpoch 1 cost= 1.",
        "0\nEpoch 2 cost= 0.5\n",
        "[ 0.  1.\n  2.]\nloss 2\nold 1\n(5L, u'a')",
    )
    fresh = "new 1\nEpoch 1 cost= 1.0\n5\rEpoch 2 cost= 0.4\n[0. 1. 2.]\nloss nan\n(5, 'a')"
    lines = compare_notebooks({"cells": [recorded]}, {"cells": [create_executed_cell("", fresh)]})
    assert [line.difference for line in lines] == [0, pytest.approx(0.2), 0, math.inf, None, 0]


@pytest.mark.parametrize(
    "line, numbers",
    [
        (
            "2017-03-01 12:30:05.123: step 10, loss = 2.3 (51 examples/sec; 0.2 sec/batch)",
            "10 2.3",
        ),
        ("Wed Mar  1 12:30:05 2017 accuracy 0.9", "0.9"),
        ("60000/60000 [====] - 5s 83us/step - loss: 0.25 - acc: 0.9", "60000 60000 0.25 0.9"),
        ("Time usage: 0:00:03", ""),
        ("Epoch 2 took 3.5, time elapsed: 1.25, loss0.5", "2 0.5"),
        ("time step 3: cost -1e-05, in 1min 3s", "3 -1e-05"),
        ("TensorFlow 1.4.1 saved /tmp/x1/model.ckpt-100", ""),
        ("array([-1., .5], dtype=float32) conv2d_1", "-1. .5"),
        ("Train/Valid ACC: 0.981/0.975", "0.981 0.975"),
        ("准确率0.9", "0.9"),
    ],
)
@pytest.mark.unit
def test_times_dates_versions_and_names_are_not_extracted(line, numbers):
    assert extract_numbers(line) == numbers.split()


def get_verdicts(recorded, *fresh):
    return [
        number.verdict.value
        for number in evaluate_numbers([[ComparedLine(1, recorded, line)] for line in fresh])
    ]


@pytest.mark.parametrize(
    "recorded, fresh, verdict",
    [
        ("0.913", "0.911 0.914 0.912 0.915 0.912", "consistent"),
        ("0.95", "0.911 0.914 0.912 0.915 0.912", "inconsistent"),
        ("0.75", "0.5 0.55 0.6", "cannot decide"),
        ("0.11350001", "0.1135 0.1135 0.1135", "consistent"),
        ("0.9131", "0.9140 0.9140 0.9140", "cannot decide"),
        ("0.93", "0.9140 0.9140 0.9140", "inconsistent"),
        ("7", "2 2 2", "inconsistent"),
        ("0.9", "nan nan nan", "inconsistent"),
        ("nan", "0.9 nan 0.8", "consistent"),
        ("nan", "0.9 0.7 0.8", "cannot decide"),
    ],
)
@pytest.mark.unit
def test_verdict_follows_the_standard_deviation_of_the_runs(recorded, fresh, verdict):
    assert get_verdicts(recorded, *fresh.split()) == [verdict]


@pytest.mark.unit
def test_numbers_are_evaluated_separately_and_a_missing_line_is_undecided():
    fresh = "loss 0.1 acc 0.911", "loss 0.5 acc 0.912", "loss 0.3 acc 0.913"
    assert get_verdicts("loss 0.6 acc 0.99", *fresh) == ["consistent", "inconsistent"]
    assert get_verdicts("acc 0.9", None, None, None) == ["cannot decide"]
    assert get_worst_verdict([]) is Consistency.UNDECIDED


@pytest.mark.unit
def test_runs_that_agree_by_rounding_or_chance_are_consistent():
    assert set(get_verdicts("[0. 0.84]", "[0.01 0.9]", "[0.01 0.8]", "[0.01 0.7]")) == {
        "consistent"
    }
    runs = [
        [ComparedLine(1, "acc 0.9", f"acc {early}"), ComparedLine(1, "acc 0.96", "acc 1.0")]
        for early in (0.88, 0.92, 0.96)
    ]
    assert get_worst_verdict(evaluate_numbers(runs)) is Consistency.CONSISTENT


@pytest.mark.unit
def test_numbers_of_different_magnitude_do_not_share_a_deviation():
    runs = [
        [ComparedLine(1, "200.5", f"{loss}.5"), ComparedLine(1, "0.99", "0.911")]
        for loss in (180, 200, 220)
    ]
    assert [number.verdict.value for number in evaluate_numbers(runs)] == [
        "consistent",
        "inconsistent",
    ]


def test_false_alarm_rate_is_within_its_limit():
    alarm_count, table_count = 0, 200
    for recorded, *runs in np.random.RandomState(0).normal(5, 1, (table_count, 6, 10)):
        lines = [
            [
                ComparedLine(1, f"loss {a:f}", f"loss {b:f}")
                for a, b in zip(recorded, run, strict=True)
            ]
            for run in runs
        ]
        alarm_count += get_worst_verdict(evaluate_numbers(lines)) is Consistency.INCONSISTENT
    assert alarm_count <= FALSE_ALARM_RATE * table_count


NOISY = """
import numpy as np, time
for step in range(200):
    print("step", step, "at", time.ctime(), "size", 0.5)
print("[bold] accuracy", round(np.random.normal(0.91, 0.001), 4))
"""
STEPS = "".join(f"step {step} at Wed Mar  1 12:30:05 2017 size 0.5\n" for step in range(200))


def test_repeat_passes_a_notebook_and_fails_a_falsified_accuracy(write_notebook):
    path = write_notebook(create_executed_cell(NOISY, STEPS, "[bold] accuracy 0.9104\n"))
    genuine = run_cli("run", path, "--compare", "--repeat", 4, cwd=".")
    table = genuine.stdout.split("\n\n")[1].splitlines()
    assert genuine.returncode == 0 and len(table) < 10
    assert table[-1] == "Verdict: consistent. Of 401 recorded numbers: 401 consistent."
    assert table[-2].split()[:4] == ["1", "[bold]", "accuracy", "0.9104"]

    write_notebook(create_executed_cell(NOISY, STEPS, "[bold] accuracy 0.97\n"))
    falsified = run_cli("run", path, "--repeat", 3, "--json", cwd=".")
    (report,) = json.loads(falsified.stdout)["programs"]
    assert (falsified.returncode, report["verdict"]) == (1, "inconsistent")
    assert len(set(report["numbers"][-1]["fresh"])) == 3


def test_compare_summarizes_a_long_table_and_keeps_the_exit_status(write_notebook):
    source = NOISY.replace("np.random.normal(0.91, 0.001)", "0.9")
    path = write_notebook(create_executed_cell(source, STEPS, "[bold] accuracy 0.8\n"))
    result = run_cli("run", path, "--compare", cwd=".")
    assert result.returncode == 0
    assert [" ".join(row.split()) for row in result.stdout.splitlines()[-2:]] == [
        "All 200 lines like these 200 are the same same",
        "1 [bold] accuracy 0.8 [bold] accuracy 0.9 11.1%",
    ]


@pytest.mark.parametrize(
    "load, save",
    [
        ("saver.restore(session, './model')", "saver.save(session, './model')"),
        ("tf.train.load_variable('./model', 'w')", "saver.save(session, './model')"),
        ("h5py.File('model.h5', 'r').close()", "h5py.File('model.h5', 'w').close()"),
    ],
)
def test_repeat_stops_when_a_run_loads_the_checkpoint_of_an_earlier_run(write_notebook, load, save):
    setup = (
        "import h5py, tensorflow as tf\ntf.Variable(1.0, name='w')\n"
        "saver, session = tf.train.Saver(), tf.Session()\n"
        "session.run(tf.global_variables_initializer())"
    )
    path = write_notebook(
        setup if "h5py" not in load else "import h5py",
        f"try:\n    {load}\nexcept Exception:\n    pass\n{save}",
        create_executed_cell("print('accuracy 0.9')", "accuracy 0.9"),
    )
    result = runner.run(path, repeat=3, capture=True)
    assert (result.exit_status, result.verdict) == (2, None)
    assert "which an earlier run of --repeat wrote" in result.stderr


def test_repeat_allows_a_run_to_load_its_own_checkpoint(write_notebook):
    source = "import h5py\nfor mode in 'wr':\n    h5py.File('model.h5', mode).close()\nprint(0.9)"
    path = write_notebook(create_executed_cell(source, "0.9"))
    assert runner.run(path, repeat=3, capture=True).verdict is Consistency.CONSISTENT
