import os
import signal
import subprocess
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from support import COMMAND, run_cli


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    "send_signal, signal_number, status",
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGHUP, 129),
        (os.kill, signal.SIGKILL, -9),
    ],
)
def test_signal_ends_the_program_its_subprocesses_and_the_remaining_programs(
    send_signal, signal_number, status
):
    Path("a.py").write_text(
        "import os, subprocess\n"
        "child = subprocess.Popen(['sleep', '100'])\n"
        "try:\n"
        "    print(os.getpid(), child.pid, flush=True)\n"
        "    child.wait()\n"
        "except KeyboardInterrupt:  # As in subprocess.call, which may not yet be waiting.\n"
        "    child.kill()\n"
        "    raise"
    )
    Path("b.py").write_text("open('reached', 'w')")
    with subprocess.Popen(
        [*COMMAND, "run", "a.py", "b.py"],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as command:
        pids = [int(pid) for pid in command.stdout.readline().split()]
        send_signal(command.pid, signal_number)
        assert command.wait(60) == status
    wait_until(lambda: all(map(has_ended, pids)))
    assert not Path("reached").exists()


def test_finished_cells_are_saved_before_a_kill(write_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    path = write_notebook("6 * 7", "import os; os.kill(os.getpid(), 9)")
    result = run_cli("run", path, "--output", "out.ipynb", cwd=".")
    assert result.returncode == 137 and "ended by a signal" in result.stderr
    assert nbformat.read("out.ipynb", 4).cells[0].outputs[0].data["text/plain"] == "42"
    assert sorted(os.listdir()) == ["lessons", "out.ipynb"]


def test_output_of_a_running_cell_is_saved_before_termination(write_notebook):
    path, output = (
        write_notebook("import time\nprint('epoch', 1)\ntime.sleep(100)"),
        Path("o.ipynb"),
    )
    with subprocess.Popen([*COMMAND, "run", path, "--output", output]) as command:
        wait_until(lambda: output.exists() and "epoch 1" in output.read_text())
        command.terminate()
    assert nbformat.read(output, 4).cells[0].outputs[0].text == "epoch 1\n"
