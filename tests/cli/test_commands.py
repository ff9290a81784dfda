import json
import os
import signal
import subprocess
import time

import psutil
import pytest
from click.testing import CliRunner
from support import COMMAND, run_cli, run_python

from tf1_mnist import TUTORIALS
from tf1_mnist.cli import main

INVALID_COMMANDS = {
    "train logreg --data absent": "does not exist",
    "train logreg --learning-rate -1": "above 0",
    "train logreg --seed -1": "an integer",
    "train logreg --resume": "--out",
    "train logreg --out a-file/run": "Cannot write",
    "train logreg --batch-size 60000": "at most 55,000",
    "reproduce --seeds 0": "an integer",
    "reproduce --report a-file": "Cannot write",
    "convert absent out.keras": "no absent.index",
    "convert absent out.h5": "*.keras",
}


def test_help_list_and_invalid_commands_do_not_import_tensorflow(tmp_path):
    (tmp_path / "a-file").touch()
    code = f"""
import sys
from click.testing import CliRunner
from tf1_mnist.cli import main

for line, status in {{"--help": 0, "list": 0, "train --help": 0, "train nonsense": 2}}.items():
    assert CliRunner().invoke(main, line).exit_code == status, line
assert not {{"scipy", "matplotlib", "IPython"}} & set(sys.modules)
for line, cause in {INVALID_COMMANDS!r}.items():
    done = CliRunner().invoke(main, line)
    assert (done.exit_code, done.stdout) == (2, ""), (line, done.exception)
    assert cause in done.stderr and done.stderr.count("\\n") == 1, done.stderr
assert "tensorflow" not in sys.modules
"""
    run_python(code, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a-file"]


def test_list_names_every_tutorial():
    lines = CliRunner().invoke(main, "list").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:]] == list(TUTORIALS)


def test_train_prints_the_originals_log(small_data_directory):
    done = CliRunner().invoke(
        main, ["train", "logreg", "--epochs", "2", "--data", str(small_data_directory)]
    )
    assert [line[:11] for line in done.stdout.splitlines()] == [
        "Epoch: 0001",
        "Epoch: 0002",
        "Test accura",
    ]


def test_train_json_is_one_document_without_noise(small_data_directory, tmp_path):
    done = run_cli(
        "train", "logreg-as-recorded", "--data", small_data_directory, "--json", cwd=tmp_path
    )
    document = json.loads(done.stdout)
    assert (document["name"], len(document["costs"])) == ("logreg-as-recorded", 25)
    assert 0.5 < document["test_accuracy"] < 1
    assert [line for line in done.stderr.splitlines() if "logreg-as-recorded: " not in line] == []


@pytest.mark.parametrize("interrupt", ["ctrl-c", "kill"])
def test_workers_exit_with_the_command(tmp_path, interrupt):
    command = [*COMMAND, "reproduce", "deep-net", "--seeds", "2", "--workers", "2"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        workers = []
        while len(workers) < 2 and process.poll() is None:
            time.sleep(0.1)
            children = psutil.Process(process.pid).children()
            workers = [child for child in children if child.cpu_times().user > 1.5]
        if interrupt == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        # Standard error stays open for as long as any worker lives.
        _, errors = process.communicate(timeout=30)
    assert len(workers) == 2
    if interrupt == "ctrl-c":
        assert (process.returncode, "Interrupted." in errors.splitlines()) == (130, True)
        assert "Traceback" not in errors
