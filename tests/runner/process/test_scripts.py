import os
import subprocess
import sys
from pathlib import Path

import pytest

from tf1_mnist import runner
from tf1_mnist.errors import InputError

COMMAND = [sys.executable, "-m", "tf1_mnist", "run"]


def test_program_gets_its_arguments_input_and_exit_status():
    Path("a.py").write_text("import sys\nprint(sys.argv, __name__, input())\nsys.exit(7)")
    command = [*COMMAND, "a.py", "--help", "--output", "x y"]
    result = subprocess.run(command, input="typed", capture_output=True, text=True)
    assert result.stdout == "['a.py', '--help', '--output', 'x y'] __main__ typed\n"
    assert (result.returncode, result.stderr) == (7, "")


def test_calling_process_is_not_patched(run_script):
    finders = list(sys.meta_path)
    assert int(run_script("import os; print(os.getpid())").stdout) != os.getpid()
    assert sys.meta_path == finders


def test_sibling_modules_use_the_scripts_python_version_and_no_file_is_written(tmp_path):
    files = {
        "lesson/main.py": "import sizes, net.layers\nprint sizes.half, net.layers.width",
        "lesson/__init__.py": "",
        "lesson/sizes.py": "half = 7 / 2",
        "lesson/net/__init__.py": "",
        "lesson/net/layers.py": "import widths\nwidth = widths.full / 2",
        "lesson/net/widths.py": "full = 9",
        "json.py": "raise SystemExit('the working directory is not on the path')",
    }
    Path("lesson/net").mkdir(parents=True)
    for name, text in files.items():
        Path(name).write_text(text)
    assert runner.run("lesson/main.py", capture=True).stdout == "3 4\n"
    assert {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()} == files


@pytest.mark.parametrize(
    "source, python, expected",
    [
        ("print(7 / 2)", None, "3.5"),
        ("print(7 / 2)", 2, "3"),
        ("print 7 / 2", None, "3"),
        ("#!/usr/bin/env python2\nprint(7 / 2)", None, "3"),
        ("for i in xrange(7, 8): print(i / 2)", None, "3"),
        ("xrange = range\nfor i in xrange(7, 8): print(i / 2)", None, "3.5"),
        ("from __future__ import division\nprint 7 / 2", None, "3.5"),
        ("from __future__ import print_function\nprint(7 / 2, 1)", 2, "3 1"),
    ],
)
def test_division_follows_the_python_version(run_script, source, python, expected):
    assert run_script(source, python=python).stdout == f"{expected}\n"


def test_sibling_module_is_not_shadowed_by_the_runners_imports(run_script):
    Path("statistics.py").write_text("mine = 1")
    assert run_script("import statistics; print(statistics.mine)").stdout == "1\n"


def test_unencodable_output_does_not_stop_the_program(run_script, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert run_script("print 'é'").stdout == "\\xe9\n"


def test_python3_can_be_forced(run_script):
    assert "SyntaxError" in run_script("print 1", python=3).stderr


def test_python2_symptom_suggests_the_python_option(run_script):
    assert "--python 2" in run_script("def f(n): range(n)\nf(55000 / 100)").stderr


def test_traceback_shows_only_the_programs_frames(run_script, tmp_path):
    result = run_script("""
        import os
        print reduce(max, [1, 2])
        def f((a, b)):
            print "ratio", a / b
        f((1, 0))
    """)
    assert result.exit_status == 1
    assert f'"{tmp_path / "tutorial.py"}", line 5, in <module>\n    f((1, 0))\n' in result.stderr
    assert 'line 4, in f\n    print "ratio", a / b\nZeroDivisionError' in result.stderr
    assert result.stderr.count("File ") == 2


def test_op_definition_stack_omits_the_runners_frames(run_script):
    result = run_script("""
        import tensorflow as tf
        weights = tf.Variable(1.0)
        tf.Session().run(weights + 1)
    """)
    assert 'tutorial.py", line 2' in result.stderr.split("defined at")[1]
    assert "tf1_mnist" not in result.stderr and "<string>" not in result.stderr


@pytest.mark.parametrize("first", ["print 1", "print(1, end='')"])
def test_syntax_error_is_reported_at_the_invalid_line(run_script, first):
    result = run_script(f"{first}\nx = 1\ny = = 2\n")
    assert result.exit_status == 1
    assert 'tutorial.py", line 3' in result.stderr.splitlines()[0]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffprint('é数')\r\nx = 1\r\n".encode(),
        "\ufeffif 1:\r\n\tprint 'é数'".encode(),
        "# coding: gbk\nprint u'é数'\n".encode("gbk"),
    ],
)
def test_byte_order_marks_line_endings_and_declared_encodings_are_read(content):
    Path("leçon 1.py").write_bytes(content)
    assert runner.run("leçon 1.py", capture=True).stdout == "é数\n"


def test_notebook_options_are_rejected_for_a_script(run_script):
    with pytest.raises(InputError, match="is a script"):
        run_script("print(1)", compare=True)


def test_figures_need_no_display_and_never_block(run_script):
    result = run_script("""
        import matplotlib
        matplotlib.use("TkAgg")
        import matplotlib.pyplot as plt
        plt.subplot(111, axisbg="red").set_axis_bgcolor("blue")
        plt.imshow([[1, 2]], cmap="spectral")
        plt.show()
        plt.pause(3600)
        plt.waitforbuttonpress()
        plt.savefig("figure.png")
    """)
    assert (result.exit_status, result.stderr) == (0, "")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


def test_script_exported_from_a_notebook_keeps_its_magics(run_script):
    result = run_script("get_ipython().magic(u'time x = 3')\nprint(x)")
    assert result.stdout.endswith("\n3\n")


@pytest.mark.parametrize(
    "module, hint",
    [
        ("cv2.dnn", "Run: pip install opencv-python"),
        ("sonnet", "on real TensorFlow 1.15 with Python 3.7."),
        ("utils", "named 'utils'"),
    ],
)
def test_install_hint_is_given_only_for_known_packages(run_script, module, hint):
    result = run_script(f"import sys\nsys.path[1:] = []\nimport {module}")
    assert result.stderr.endswith(f"{hint}\n")
