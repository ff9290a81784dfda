import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support import ROOT, run_cli, run_python

from tf1_mnist import TUTORIALS, InputError, check, export, train
from tf1_mnist.cli import main
from tf1_mnist.tolerances import MIN_TOLERANCE
from tf1_mnist.tutorials import PORTS

# A teacher's edits, and the same as options. The second epoch shows the shuffle.
SHORT_RUNS = {
    "logreg-as-recorded": ({"EPOCHS = 25": "EPOCHS = 2"}, "--epochs 2"),
    "zero-init-mlp": (
        {"initial_weights = tf.zeros": "initial_weights = tf.glorot_uniform_initializer()"},
        "--initializer glorot",
    ),
    "deep-net": ({"EPOCHS = 10": "EPOCHS = 1"}, "--epochs 1"),
    "lstm": (
        {"HIDDEN = 64": "HIDDEN = 8", "SIZE = 32": "SIZE = 200"},
        "--hidden 8 --batch-size 200",
    ),
}


@pytest.mark.parametrize("name", SHORT_RUNS)
def test_exported_script_prints_what_train_prints(tmp_path, name):
    edits, options = SHORT_RUNS[name]
    script = export(name, tmp_path / "lesson.py")
    text = script.read_text(encoding="utf-8")
    for old, new in (edits | {"SEED = 0": "SEED = 7"}).items():
        text = text.replace(old, new)
    script.write_text(text, encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Test accuracy: 0." in done.stdout
    assert done.stdout == run_cli("train", name, "--seed", 7, *options.split(), cwd=tmp_path).stdout


def test_script_exported_by_an_earlier_release_runs_and_trains(tmp_path, monkeypatch):
    source = (ROOT / "tests/tutorials/exported/lstm_0_1_0.py").read_text(encoding="utf-8")
    source = source.replace("HIDDEN = 64", "HIDDEN = 4").replace("SIZE = 32", "SIZE = 200")
    printed = run_python(source, tmp_path).stdout.splitlines()
    monkeypatch.setitem(PORTS, "lstm", replace(PORTS["lstm"], source=source))
    run, fused = train("lstm"), train("lstm", engine="fused", steps=1)
    lines = [line.text for line in run.lines]
    assert printed == [*lines, f"Test accuracy: {run.test_accuracy:.4f}"]
    assert fused.job.engine == "fused"
    assert fused.costs == pytest.approx(run.costs[:1], rel=MIN_TOLERANCE)


def test_exported_script_passes_check(tmp_path):
    export("logreg", tmp_path / "lesson.py")
    assert [result.outcome for result in check(tmp_path, timeout=600)] == ["trains"]


def test_existing_file_is_replaced_only_with_overwrite(tmp_path):
    lesson = tmp_path / "lesson.py"
    lesson.write_text("user data")
    assert CliRunner().invoke(main, ["export", "lstm", str(lesson)]).exit_code == 2
    assert lesson.read_text() == "user data"
    assert CliRunner().invoke(main, ["export", "lstm", str(lesson), "--overwrite"]).exit_code == 0
    assert lesson.read_text(encoding="utf-8") == TUTORIALS["lstm"].source
    assert list(tmp_path.iterdir()) == [lesson]


def test_file_name_must_end_in_py(tmp_path):
    with pytest.raises(InputError, match=r"such as lesson\.py"):
        export("logreg", tmp_path / "lesson.ipynb")
