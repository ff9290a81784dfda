"""Rewriting behavior that is observable only in a program's own process."""

import subprocess
import sys
from pathlib import Path

from tf1_mnist import runner

DIVISION_SOURCE = "half = 7 / 2\n"


def test_installed_files_are_not_translated_in_any_directory(run_script, monkeypatch):
    files = {
        "target/fetched/__init__.py": "from fetched.inner import half",
        "target/fetched/inner.py": DIVISION_SOURCE,
        "target/spaced/part.py": DIVISION_SOURCE,
        "target/own_on_path.py": DIVISION_SOURCE,
        "target/fetched-1.dist-info/RECORD": "fetched/__init__.py,,\nspaced/part.py,,\n",
        "beside.py": DIVISION_SOURCE,
        "own.py": DIVISION_SOURCE,
        "beside-1.dist-info/RECORD": "beside.py,sha256=0,13\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(Path("target").resolve()), prepend=":")
    result = run_script("""
        import beside, fetched, own, own_on_path, spaced.part
        print fetched.half, spaced.part.half, beside.half, own.half, own_on_path.half
    """)
    assert result.stdout == "3.5 3.5 3.5 3 3\n"


def test_modules_of_a_script_inside_site_packages_are_translated():
    directory = Path("site-packages/course/lesson")
    directory.mkdir(parents=True)
    (directory / "own.py").write_text(DIVISION_SOURCE)
    (directory / "main.py").write_text("import own\nprint own.half")
    assert runner.run(directory / "main.py", capture=True).stdout == "3\n"


def test_debugger_steps_over_helpers_and_into_the_program():
    Path("a.py").write_text(
        "import pdb, numpy as np\n"
        "loss = np.float32(1)\n"
        "pdb.set_trace()\n"
        "total = 0.5 + loss + np.maximum(loss, 2)\n"
        "total = sum(np.array([loss]) for _ in 'a')\n"
        "print('end')\n"
    )
    command = [sys.executable, "-m", "tf1_mnist", "run", "a.py"]
    steps = subprocess.run(command, input="s\n" * 7 + "c\n", capture_output=True, text=True).stdout
    locations = [
        line for line in steps.splitlines() if line.removeprefix("(Pdb) ").startswith("> ")
    ]
    assert all("a.py(" in location for location in locations), steps
    assert any("<genexpr>" in location for location in locations), steps


def test_python2_exec_that_assigns_to_a_local_variable_is_rejected(run_script):
    result = run_script("""
        def train():
            rate = 1
            exec "rate = 2"
            print rate
        train()
    """)
    assert (result.exit_status, result.stdout) == (1, "")
    assert (
        "line 3: Only Python 2's exec could assign to a function's variable `rate`" in result.stderr
    )


def test_floats_are_accepted_as_sizes_and_indices_of_arrays_only(run_script):
    """As until NumPy 1.12, which truncated them."""
    result = run_script("""
        import numpy as np
        np.set_printoptions(threshold=np.nan)
        cut = 0.8 * 7
        marks = np.zeros((cut, 2.0))
        marks[np.floor(1.5), :cut] = 1
        print(np.arange(7)[:cut], marks.reshape(cut, 2.0).sum(1), np.mgrid[0:1:0.5], {0.5: 1}[0.5])
        [1, 2][:cut]
    """)
    assert result.stdout == "[0 1 2 3 4] [0. 2. 0. 0. 0.] [0.  0.5] 1\n"
    assert "slice indices must be integers" in result.stderr


def test_magics_that_compile_code_use_numpy1_arithmetic(write_notebook):
    notebook = write_notebook(
        "import numpy as np\npixels = np.full(2, 200, np.uint8)\ntotal = 0",
        "%%time\nfor pixel in pixels:\n    total += pixel",
        "%timeit -q -n1 -r1 for pixel in pixels: print('timed', pixel + total)",
    )
    assert "timed 600" in runner.run(notebook, capture=True).stdout
