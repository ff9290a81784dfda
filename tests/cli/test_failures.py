"""An environment failure prints one line, and never exits with the status of a failed claim."""

import os
import resource
import signal
import subprocess
import time

import psutil
import pytest
from click.testing import CliRunner
from support import COMMAND

from tf1_mnist import tutorials
from tf1_mnist.cli import main


def run_command(line, cwd, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
    done = subprocess.run([*COMMAND, *line.split()], cwd=cwd, text=True, **options)
    return done.returncode, done.stderr.splitlines()


def create_stub_environment(module, code, directory):
    (directory / f"{module}.py").write_text(code)
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(directory), os.getenv("PYTHONPATH", "")])
    }


@pytest.mark.parametrize(
    ("line", "max_bytes"),
    [
        ("train deep-net --steps 1 --out run", 100),
        ("train deep-net --steps 1 --out run", 20_000),
        ("train deep-net --steps 1 --out run", 1_000_000),
        ("export lstm lesson.py", 100),
    ],
    ids=["settings", "events", "checkpoint", "script"],
)
def test_write_failure_prints_one_line(tmp_path, line, max_bytes):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    status, lines = run_command(line, tmp_path, preexec_fn=limit_file_size)
    (message,) = (line for line in lines if not line.startswith("deep-net: "))
    assert status == 2
    assert message.startswith("Error: Cannot write to") and "File too large" in message
    assert not [*tmp_path.rglob(".tmp-*"), *tmp_path.glob("*.py")]


@pytest.mark.parametrize("line", ["list", "--help"])
def test_full_standard_output_prints_one_line(tmp_path, line):
    with open("/dev/full", "w") as full:
        status, (message,) = run_command(line, tmp_path, stdout=full)
    assert (status, "No space left on device" in message) == (2, True)


@pytest.mark.parametrize(
    ("error", "words"), [(MemoryError, "Out of memory"), (KeyError, "Traceback")]
)
def test_unexpected_exception_exits_2(monkeypatch, error, words):
    def raise_error(*_, **__):
        raise error

    monkeypatch.setattr(tutorials, "export", raise_error)
    done = CliRunner().invoke(main, "export lstm lesson.py")
    assert (done.exit_code, words in done.stderr) == (2, True)


def test_killed_worker_exits_2(tmp_path):
    command = [*COMMAND, "reproduce", "logreg", "--seeds", "2", "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        busy = []
        while not busy and process.poll() is None:
            time.sleep(0.05)
            busy = [c for c in psutil.Process(process.pid).children() if c.cpu_times().user > 0.5]
        busy[0].kill()
        _, errors = process.communicate(timeout=120)
    # A worker that dies while it imports TensorFlow also leaves what that had logged.
    (message,) = (line for line in errors.splitlines() if line.startswith(("Error", "Traceback")))
    assert (process.returncode, "worker process was killed" in message) == (2, True)


@pytest.mark.parametrize("module", ["filelock", "tensorflow"])
def test_sigint_during_an_import_is_not_swallowed(tmp_path, module):
    code = f"""
import contextlib, signal, sys
with contextlib.suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGINT)
sys.path[:] = [entry for entry in sys.path if entry != {str(tmp_path)!r}]
del sys.modules[__name__]
import {module}
"""
    status, lines = run_command(
        "train logreg", tmp_path, env=create_stub_environment(module, code, tmp_path)
    )
    assert (status, lines[-1], len(lines) <= 2) == (130, "Interrupted.", True)


@pytest.mark.parametrize(
    ("end", "expected"), [("os.abort()", -signal.SIGABRT), ("raise ImportError('no')", 2)]
)
def test_fatal_tensorflow_import_shows_its_output(tmp_path, end, expected):
    code = f"import os\nos.write(2, b'This processor lacks AVX.\\n')\n{end}"
    status, lines = run_command(
        "train logreg", tmp_path, env=create_stub_environment("tensorflow", code, tmp_path)
    )
    assert (status, lines[0]) == (expected, "This processor lacks AVX.")
