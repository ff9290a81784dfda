import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from tf1_mnist import TUTORIALS, InputError, reproduce, train
from tf1_mnist.cli import main
from tf1_mnist.reproduction import prediction_intervals, rendering, report
from tf1_mnist.reproduction.verdicts import evaluate_claims, group_verdicts
from tf1_mnist.tutorials import PORTS
from tf1_mnist.tutorials.v1 import tf

NAME = "zero-init-mlp"
MARKUP = '<script>alert("x")'


@pytest.fixture(scope="module")
def run():
    return train(NAME)


def get_failed_claims(*runs):
    return [verdict.claim for verdict in evaluate_claims(*runs) if not verdict.holds]


def test_claims_hold_for_a_seed_that_predicts_another_class():
    unusual = next(
        r
        for r in prediction_intervals.load_tf1_recordings()[NAME]["runs"]
        if r["test_accuracy"] != 0.1135
    )
    candidate = train(NAME, seed=unusual["seed"])
    assert candidate.test_accuracy == unusual["test_accuracy"]
    assert get_failed_claims(candidate) == []


def test_each_fault_fails_its_own_claim(run):
    assert get_failed_claims(run) == []
    assert get_failed_claims(replace(run, test_accuracy=0.2)) == ["accuracy = class share"]
    moved = run.weights | {"b1": run.weights["b1"] + 1e-30}
    assert get_failed_claims(run, replace(run, weights=moved)) == ["still exactly zero"]


def test_metric_outside_its_interval_fails(run):
    real = prediction_intervals.get_tf1_runs("deep-net")[0]
    job = replace(run.job, name="deep-net", settings=TUTORIALS["deep-net"].settings)
    weights = {"all": np.zeros(898_510)}
    good = replace(run, job=job, log=real.log, test_accuracy=real.test_accuracy, weights=weights)
    assert get_failed_claims(good) == []
    assert get_failed_claims(replace(good, test_accuracy=0.9)) == ["test accuracy"]
    assert get_failed_claims(replace(good, test_accuracy=float("nan"))) == ["test accuracy"]


def test_runs_with_other_settings_are_rejected():
    with pytest.raises(InputError, match="original settings"):
        evaluate_claims(train(NAME, steps=1))


def test_failed_claim_exits_1_and_prints_the_accepted_value(monkeypatch):
    randomized = PORTS[NAME].replace_assignments(initial_weights="tf.glorot_uniform_initializer()")
    monkeypatch.setitem(PORTS, NAME, randomized)
    done = CliRunner().invoke(main, ["reproduce", NAME])
    assert done.exit_code == 1
    assert "classes predicted: seed 0 gave 10, and 1 is accepted." in done.stdout


def test_rows_name_their_basis_and_data_claims_have_their_own_table(run):
    model, data = group_verdicts(run.verdicts).values()
    assert model[0].format_cells()[4] == "its one answer's share: 0.1135"
    assert [verdict.claim for verdict in data] == [
        *(f"{split}.{part}.shape" for split in ("train", "test") for part in ("images", "labels")),
        "train.labels[1]",
    ]
    real = prediction_intervals.get_tf1_runs("logreg")[0]
    job = replace(run.job, name="logreg", settings=TUTORIALS["logreg"].settings)
    first, last, *_ = evaluate_claims(replace(run, job=job, log=real.log))
    assert first.format_cells()[4] == "real TF1: 1.174405662 to 1.174407662"
    assert last.format_cells()[4] == f"TF1's spread: {last.format_value(last.accepted[0])}"


def test_workers_match_one_process_and_report_mean_and_deviation(run):
    first = next(
        r["seed"]
        for r in prediction_intervals.load_tf1_recordings()[NAME]["runs"]
        if r["test_accuracy"] != 0.1135
    )
    spread = reproduce(NAME, seed=first, seeds=3, workers=2)
    runs = spread.tutorials[NAME].runs
    assert spread.holds
    assert spread.seeds == [first, first + 1, first + 2]
    assert np.array_equal(runs[2].weights["b2"], train(NAME, seed=first + 2).weights["b2"])
    scores = [seed_run.test_accuracy for seed_run in runs]
    assert (
        spread.verdicts[0].format_cells()[3]
        == f"{np.mean(scores):.4f} ± {np.std(scores, ddof=1):.4f}"
    )


def test_report_is_self_contained_and_escapes_markup(tmp_path):
    directory = tmp_path / MARKUP
    result = reproduce(NAME, report=directory, workers=1)
    page = (directory / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert" in page
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="(.*?)"', page))
    assert not re.search(r"url\(|@import", page)
    stored = json.loads((directory / "report.json").read_text())
    assert (stored["format"], stored["seeds"]) == (1, [0])
    assert stored["environment"]["tensorflow"] == tf.VERSION
    assert "Why so poor?" in result._repr_html_()

    with pytest.raises(InputError, match="--overwrite"):
        reproduce(NAME, report=directory)
    assert report.prepare_report_directory(directory, overwrite=True) == directory

    finding = result.tutorials[NAME]
    (axes,) = rendering.import_plots().plot_learning_curve(finding.runs, finding.control_run).axes
    flat, randomized, guessing = (line.get_ydata()[-1] for line in axes.lines)
    assert guessing == np.log(10) == pytest.approx(flat, abs=0.01)
    assert randomized < 0.3
    assert "worst mistakes" not in page


@pytest.mark.parametrize("name", ["report.html", "report.json"])
def test_foreign_report_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("foreign")
    with pytest.raises(InputError, match="tf1-mnist did not write it"):
        reproduce(NAME, report=tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["foreign"]


def test_result_html_has_a_table_and_a_plot_and_escapes_markup(run, small_data_directory, tmp_path):
    assert re.search(r"(?s)<table.*holds.*<img", run._repr_html_())
    shown = train(
        NAME, data=shutil.copytree(small_data_directory, tmp_path / MARKUP), steps=2
    )._repr_html_()
    assert "<script" not in shown
    assert "&lt;script&gt;" in shown
