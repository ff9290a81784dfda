import json
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from support import COMMAND, ROOT, run_cli

from tf1_mnist import InputError, train
from tf1_mnist.training import ENGINES, run_directory
from tf1_mnist.tutorials.v1 import quiet, tf


def load_variables(path):
    reader = tf.train.load_checkpoint(str(path))
    return {name: reader.get_tensor(name).tolist() for name in reader.get_variable_to_shape_map()}


def is_same_result(one, other):
    return np.array_equal(one.test_logits, other.test_logits) and one.lines == other.lines


def read_files(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(ROOT / "tests/training/format-1", tmp_path / "stored")


@pytest.fixture
def options(small_data_directory, tmp_path):
    return {"data": small_data_directory, "hidden": 6, "out": tmp_path / "run"}


def test_killed_run_resumes_to_the_uninterrupted_weights(tmp_path):
    start = ["train", "deep-net", "--hidden", "8", "--batch-size", "96", "--seed", "4", "--out"]
    progress = tmp_path / "broken" / "progress.json"
    with subprocess.Popen([*COMMAND, *start, "broken", "--epochs", "999"], cwd=tmp_path) as process:
        while not (progress.parent / "checkpoint").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    end = "--json", "--steps", json.loads(progress.read_text())["history"]["steps_done"] + 700
    resumed = run_cli("train", "deep-net", "--out", "broken", "--resume", *end, cwd=tmp_path)
    uninterrupted = run_cli(*start, "unbroken", *end, cwd=tmp_path)
    assert load_variables(tmp_path / "broken") == load_variables(tmp_path / "unbroken")
    assert json.loads(resumed.stdout)["log"] == json.loads(uninterrupted.stdout)["log"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("write_count", range(1, 5))
def test_interruption_between_any_two_writes_is_safe(options, monkeypatch, engine, write_count):
    """Stops just before, and just after, each file that names a checkpoint is replaced."""
    write_json, calls = run_directory.write_json, iter(range(99))

    def write_or_interrupt(path, fields):
        if next(calls) == write_count:
            raise KeyboardInterrupt
        write_json(path, fields)
        if next(calls) == write_count + 2:
            raise KeyboardInterrupt

    options |= {"engine": engine, "epochs": 3}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run_directory, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(run_directory, "write_json", write_or_interrupt)
        train("deep-net", **options)
    resumed = train("deep-net", resume=True, **options)
    assert is_same_result(resumed, train("deep-net", **options | {"out": None}))
    assert [path.name for path in options["out"].glob("*.index")] == ["model.ckpt-33.index"]


@pytest.mark.parametrize("name", ["run [copy]", "runs\\a"])
def test_run_can_be_extended_moved_and_resumed_on_the_other_engine(options, tmp_path, name):
    train("deep-net", steps=17, engine="fused", **options)
    moved = options["out"].rename(tmp_path / name)
    longer = train("deep-net", steps=33, engine="session", out=moved, resume=True)
    assert longer.costs == pytest.approx(
        train("deep-net", steps=33, **options | {"out": None}).costs, rel=1e-5
    )
    assert is_same_result(longer, train("deep-net", out=moved, resume=True))


def test_directory_has_settings_results_and_events(options):
    run = train("deep-net", epochs=2, **options)
    settings, results = (
        json.loads((options["out"] / f"{name}.json").read_text())
        for name in ("settings", "results")
    )
    assert (settings["format"], settings["settings"]["hidden"]) == (1, [6])
    assert results["costs"] == run.costs
    (path,) = options["out"].glob("events.out.tfevents.*")
    with quiet():
        events = list(tf.train.summary_iterator(str(path)))
    assert any(event.graph_def for event in events)
    values = [value for event in events for value in event.summary.value]
    assert [v.simple_value for v in values if v.tag == "log/cost"] == pytest.approx(run.costs)


def test_run_is_not_modified_without_a_valid_flag(options):
    train("deep-net", steps=3, **options)
    notes = options["out"] / "notes.txt"
    notes.write_text("user data")
    before = read_files(options["out"])
    for name, changes, message in [
        ("deep-net", {}, "already holds"),
        ("logreg", {"resume": True}, "stored run is deep-net"),
        ("deep-net", {"resume": True, "seed": 1}, "has seed 0, not 1"),
        ("deep-net", {"resume": True, "learning_rate": 1}, "has learning rate 0.001"),
        ("deep-net", {"resume": True, "steps": 2}, "already at step 3"),
        ("deep-net", {"resume": True, "data": ROOT / "tf1_mnist/data/mnist"}, "other data"),
        ("deep-net", {"resume": True, "overwrite": True}, "one of them"),
    ]:
        with pytest.raises(InputError, match=message):
            train(name, **options | changes)
    assert before == read_files(options["out"])

    train("deep-net", steps=2, overwrite=True, **options)
    assert [path.name for path in options["out"].glob("*.index")] == ["model.ckpt-2.index"]
    assert notes.read_text() == "user data"


@pytest.mark.parametrize(
    "name", ["model.ckpt-9.index", "checkpoint", "results.json", "events.out.tfevents.1.host"]
)
@pytest.mark.parametrize("flag", [{}, {"overwrite": True}, {"resume": True}], ids=str)
def test_foreign_run_is_not_modified(options, name, flag):
    options["out"].mkdir()
    (options["out"] / name).write_text("foreign")
    with pytest.raises(InputError, match=r"not from this run|no run to resume"):
        train("deep-net", **flag, **options)
    assert read_files(options["out"]) == {name: b"foreign"}


@pytest.mark.parametrize("flag", ["resume", "overwrite"])
def test_user_files_in_the_run_directory_are_kept(format_1, monkeypatch, flag):
    foreign_names = "model.ckpt-best.index", "model.ckpt-50.tar.gz", "model.ckpt-3.zip", ".lock"
    foreign_names += "model.ckpt-50.index", "events.out.tfevents.1.host", ".progress.json.draft"
    for name in foreign_names:
        (format_1 / name).write_text("foreign")
    monkeypatch.setattr(run_directory, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(InputError, match=r"model\.ckpt-50\.index, which is not from this run"):
        train("lstm", out=format_1, steps=50, hidden=2, **{flag: True})
    train("lstm", out=format_1, steps=51, hidden=2, **{flag: True})
    assert read_files(format_1).items() >= dict.fromkeys(foreign_names, b"foreign").items()
    assert [path.name for path in format_1.glob("*.data-*")] == [
        "model.ckpt-51.data-00000-of-00001"
    ]


def test_missing_progress_file_keeps_the_checkpoint(format_1):
    (format_1 / "progress.json").unlink()
    before = read_files(format_1)
    with pytest.raises(InputError, match=r"progress\.json is missing"):
        train("lstm", out=format_1, resume=True)
    assert read_files(format_1).items() >= before.items()


def test_resuming_a_missing_directory_creates_nothing(options):
    with pytest.raises(InputError, match="no run to resume"):
        train("deep-net", resume=True, **options)
    assert not options["out"].exists()


def test_two_runs_cannot_share_a_directory(options):
    def start_another(_):
        train("deep-net", resume=True, **options)

    with pytest.raises(InputError, match="Another run"):
        train("deep-net", on_progress=start_another, **options)


def test_damaged_checkpoint_is_reported(options):
    train("deep-net", steps=3, **options)
    next(options["out"].glob("*.data-*")).write_bytes(b"")
    with pytest.raises(InputError, match="missing or damaged"):
        train("deep-net", resume=True, **options)


@pytest.mark.parametrize("engine", ENGINES)
def test_format_1_directory_resumes(format_1, engine):
    out = format_1
    resumed = train("lstm", out=out, resume=True, steps=5, engine=engine)
    assert resumed.curve[0][0] == 1
    assert (
        resumed.lines[0].text
        == json.loads((out / "progress.json").read_text())["history"]["lines"][0][1]
    )
    assert load_variables(out)["beta1_power"] == pytest.approx(0.9**6)
