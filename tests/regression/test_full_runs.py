"""`tf1-mnist reproduce`, in full, with each engine."""

import json
import re

import numpy as np
import pytest
from support import run_cli

from tf1_mnist import TUTORIALS
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.claims import TEST_ACCURACY
from tf1_mnist.training import ENGINES

pytestmark = pytest.mark.full


@pytest.fixture(scope="module", params=ENGINES)
def command(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    arguments = "--engine", request.param, "--json", "--report", "report"
    return run_cli("reproduce", *arguments, cwd=directory), directory / "report"


@pytest.fixture(scope="module")
def document(command):
    return json.loads(command[0].stdout)


@pytest.fixture(scope="module")
def runs(document):
    return {name: tutorial["runs"][0] for name, tutorial in document["tutorials"].items()}


def is_in_interval(name, accuracy):
    low, high = prediction_intervals.compute_prediction_interval(name, TEST_ACCURACY)
    return low <= accuracy <= high


def test_every_claim_holds(command, document):
    claims = [claim for tutorial in document["tutorials"].values() for claim in tutorial["claims"]]
    assert [claim for claim in claims if not claim["holds"]] == []
    assert len(claims) == sum(len(tutorial.claims) for tutorial in TUTORIALS.values())
    assert command[0].returncode == 0


def test_standard_error_has_only_progress(command):
    lines = command[0].stderr.splitlines()
    assert [line for line in lines if not line.startswith(("Training: ", "Wrote "))] == []


def test_logreg_matches_real_tf1(runs):
    costs = runs["logreg"]["costs"]
    assert costs[0] == pytest.approx(1.174406662, abs=1e-6)
    assert costs[-1] == pytest.approx(0.3325, abs=3e-4)
    assert is_in_interval("logreg", runs["logreg"]["test_accuracy"])


def test_logreg_as_recorded_matches_the_notebook(runs):
    run = runs["logreg-as-recorded"]
    assert run["costs"][0] == pytest.approx(1.175696451, abs=1e-6)
    assert run["costs"] == pytest.approx(TUTORIALS["logreg"].recorded.costs, abs=3e-4)
    assert is_in_interval("logreg-as-recorded", run["test_accuracy"])
    assert is_in_interval("logreg-as-recorded", 0.9122)


def test_zero_init_mlp_predicts_one_class(runs, dataset):
    run = runs["zero-init-mlp"]
    (answer,) = np.flatnonzero(np.sum(run["confusion"], axis=0))
    assert run["test_accuracy"] == np.mean(dataset.test_labels == answer)
    assert [name for name, norm in run["gradient_norms"].items() if norm] == ["b2"]


def test_deep_net_matches_real_tf1(runs):
    costs = runs["deep-net"]["costs"]
    assert len(costs) == 10
    assert 1e6 < costs[0] < 1e7
    assert is_in_interval("deep-net", runs["deep-net"]["test_accuracy"])


def test_lstm_matches_real_tf1(runs):
    assert runs["lstm"]["log_steps"] == [1, 251, 501, 751, 1001, 1251, 1501]
    assert runs["lstm"]["curve"][-1][0] == 1718
    assert is_in_interval("lstm", runs["lstm"]["test_accuracy"])


def test_single_run_equals_the_run_in_a_worker(runs, tmp_path):
    among = runs["lstm"]
    done = run_cli("train", "lstm", "--engine", among["engine"], "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["curve"] == among["curve"]


def test_parameter_counts_match(runs):
    assert [run["parameters"] for run in runs.values()] == [7850, 7840, 79510, 898510, 24586]


def test_report_has_the_results_and_every_plot(command, document):
    assert json.loads((command[1] / "report.json").read_text()) == document
    page = (command[1] / "report.html").read_text(encoding="utf-8")
    captions = [text.split()[0] for text in re.findall(r"<figcaption>(.*?)<", page)]
    counts = {word: captions.count(word) for word in captions}
    assert counts == {"The": 6, "Learning": 5, "Each": 2, "Gradient": 1, "Test": 5}
