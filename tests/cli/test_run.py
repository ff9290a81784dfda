import nbformat
import pytest
from support import run_cli


@pytest.fixture
def run(tmp_path):
    def write_and_run(files, *arguments):
        for name, source in files.items():
            if name.endswith(".ipynb"):
                cells = [nbformat.v4.new_code_cell(source)]
                source = nbformat.v4.writes(nbformat.v4.new_notebook(cells=cells))
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source)
        return run_cli("run", *arguments, cwd=tmp_path)

    return write_and_run


def test_all_notebooks_run_and_any_failure_sets_the_exit_status(run):
    files = {"a.ipynb": "1 / 0", "c.ipynb": "import sys; print(sys.argv[1:])"}
    result = run(files, "a.ipynb", "missing.ipynb", "c.ipynb", "--seed", "1", "--", "d.ipynb")
    assert (result.returncode, result.stdout) == (1, "['d.ipynb']\n")
    assert result.stderr.endswith("1 of 3 passed.\n  failed: a.ipynb\n  failed: missing.ipynb\n")


def test_scripts_that_read_no_arguments_all_run(run):
    result = run({"a.py": "print(1)", "b.py": "raise SystemExit(3)"}, "a.py", "b.py")
    assert (result.returncode, result.stdout) == (3, "1\n")


def test_ambiguous_script_argument_requires_each_or_a_separator(run):
    files = {"a.py": "import c", "b.py": "print('b')", "c.py": "import sys; print(sys.argv[1:])"}
    rejected = run(files, "a.py", "b.py")
    assert (rejected.returncode, rejected.stdout) == (2, "") and "--each" in rejected.stderr
    assert run({}, "a.py", "--", "b.py").stdout == "['b.py']\n"
    assert run({}, "--each", "a.py", "b.py").stdout == "[]\nb\n"


@pytest.mark.parametrize("target", ["-m course.net.train", "course/net/train.py", "-m course.net"])
def test_script_imports_its_own_package(run, target):
    train = (
        "import sys, course.size\nfrom .sums import half\nprint half(course.size.n), sys.argv[1]"
    )
    files = {
        "course/size.py": "n = 7",
        "course/net/__init__.py": "",
        "course/net/sums.py": "def half(n): return n / 2",
        "course/net/train.py": train,
        "course/net/__main__.py": train,
    }
    assert run(files, *target.split(), "--seed").stdout == "3 --seed\n"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-m no.such", "no module no.such"),
        ("--seed -1 a.ipynb", "seed is -1"),
        ("a.ipynb --repeat 2", "Give 3 to"),
        ("a.ipynb --repeat 3", "no recorded numbers"),
        ("a.ipynb a.ipynb --output b.ipynb", "takes one notebook"),
    ],
)
def test_invalid_options_are_rejected(run, arguments, message):
    result = run({"a.ipynb": "1"}, *arguments.split())
    assert result.returncode == 2 and message in result.stderr
