import re
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tf1_mnist import TUTORIALS, InputError, train
from tf1_mnist.errors import DivergedError
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.tolerances import MIN_TOLERANCE
from tf1_mnist.training import ENGINES, schedule
from tf1_mnist.tutorials.settings import CHOICES
from tf1_mnist.tutorials.v1 import tf


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["deep-net", "lstm"])
def test_seed_determines_the_result(small_data_directory, name, engine):
    runs = [
        train(name, seed=s, steps=4, hidden=8, data=small_data_directory, engine=engine)
        for s in (1, 1, 2)
    ]
    assert np.array_equal(runs[0].test_logits, runs[1].test_logits)
    assert not np.array_equal(runs[0].test_logits, runs[2].test_logits)


def test_logreg_matches_real_tf1_for_the_same_seed():
    real = prediction_intervals.load_tf1_recordings()["logreg"]["runs"][0]
    run = train("logreg", seed=real["seed"], epochs=3)
    assert run.costs == pytest.approx(real["log"]["cost"][:3], abs=1e-6)
    assert re.fullmatch(r"Epoch: 0001 cost= 1\.17440\d{4}", run.lines[0].text)


def test_deep_net_logs_the_sum_over_each_epoch(small_data_directory):
    run = train("deep-net", data=small_data_directory, epochs=2, hidden=8)
    assert run.costs == pytest.approx([11 * mean for _, mean in run.curve])
    assert run.lines[1].text == f"Epoch 1 completed out of 2 loss: {run.costs[1]}"


def test_lstm_logs_its_batch_after_the_update_and_one_test_batch(dataset):
    tutorial, run = TUTORIALS["lstm"], train("lstm", steps=1)
    examples, test = schedule.split_dataset(dataset)
    (chunk,) = schedule.iterate_step_chunks(tutorial, run.job.settings, (55000, 10000), seed=0)
    with ENGINES["session"](tutorial, tutorial.settings, examples, seed=0) as engine:
        engine.set_weights(list(run.weights.values()))
        scores = [engine.script.cost, engine.script.accuracy]
        on_train = engine.evaluate_fetches(scores, examples.select_rows(chunk.rows[0]))
        on_test = engine.evaluate_fetches(scores, test.select_rows(chunk.test_rows))
    names = "cost", "accuracy", "test_cost", "test_accuracy"
    assert run.log == {name: [value] for name, value in zip(names, on_train + on_test, strict=True)}


@pytest.mark.parametrize(
    "variant",
    [{"cell": cell} for cell in CHOICES["cell"][1:]]
    + [{"rnn": "static"}, {"cell": "block", "rnn": "static"}],
    ids=str,
)
def test_every_cell_and_loop_gives_the_same_result(small_data_directory, variant):
    reference, candidate = (
        train("lstm", data=small_data_directory, steps=5, hidden=9, **v) for v in ({}, variant)
    )
    assert candidate.curve[-1][1] == pytest.approx(reference.curve[-1][1], rel=MIN_TOLERANCE)
    assert candidate.test_logits == pytest.approx(reference.test_logits, abs=MIN_TOLERANCE)


def test_overrides_reach_the_graph(small_data_directory):
    net = train(
        "zero-init-mlp", data=small_data_directory, hidden=[30, 20], initializer="he", steps=150
    )
    assert [value.shape for value in net.weights.values()][::2] == [(784, 30), (30, 20), (20, 10)]
    assert net.test_accuracy > 0.5
    plain = train(
        "lstm", data=small_data_directory, hidden=4, batch_norm="off", initializer="zeros", steps=1
    )
    assert list(plain.weights) == ["lstm/kernel", "lstm/bias", "dense/kernel", "dense/bias"]
    assert not plain.weights["lstm/kernel"].any()


def test_claims_are_not_evaluated_on_other_data_or_settings(small_data_directory):
    assert train("zero-init-mlp", data=small_data_directory).verdicts == []
    assert train("zero-init-mlp", steps=5).verdicts == []


@pytest.mark.parametrize("engine", ENGINES)
def test_nan_loss_stops_the_run(small_data_directory, engine):
    options = {"data": small_data_directory, "learning_rate": 30, "engine": engine}
    with pytest.raises(DivergedError, match=r"a probability rounded to 0.*below 30") as error:
        train("logreg", **options)
    step = int(re.search(r"at step (\d+)", str(error.value))[1])
    assert np.isfinite(train("logreg", steps=step - 1, **options).curve[-1][1])
    with pytest.raises(DivergedError):
        train("logreg", steps=step, **options)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("deep-net", {"hidden": [8192] * 32}), ("lstm", {"hidden": 8192, "batch_size": 10_000})],
)
def test_model_larger_than_memory_is_rejected_before_it_is_built(
    tmp_path, monkeypatch, name, sizes
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=16 * 10**9))
    monkeypatch.setattr(tf.Graph, "__init__", None)
    with pytest.raises(InputError, match=r"needs at least \d\d\.\d GB"):
        train(name, out=tmp_path / "run", **sizes)
    assert list(tmp_path.iterdir()) == []


def test_batch_larger_than_the_data_is_rejected(small_data_directory):
    with pytest.raises(InputError, match="at most 1,100"):
        train("logreg", data=small_data_directory, batch_size=1101)
