import base64
import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tf1_mnist import runner
from tf1_mnist.errors import InputError
from tf1_mnist.runner.program import notebook_record

PYTHON_2 = {"language_info": {"name": "python", "version": "2.7.11"}}


def create_executed_cell(source, *chunks):
    outputs = [new_output("stream", text=chunk) for chunk in chunks]
    return new_code_cell(source, execution_count=1, outputs=outputs)


def test_output_has_text_results_and_figures_and_the_original_is_unchanged(write_notebook):
    path = write_notebook(
        new_markdown_cell("# Leçon"),
        "%tensorflow_version 1.x\n%matplotlib notebook\nimport matplotlib.pyplot as plt, beside",
        "print(beside.word)\nplt.plot([1, 2])\n6 * 7",
        new_code_cell("never_ran()"),
        "\n%%time\n!cat beside.py\nplt.waitforbuttonpress()",
    )
    path.with_name("beside.py").write_text("word = 'été'", encoding="utf-8")
    before = path.read_bytes()
    result = runner.run(path, output="executed.ipynb", capture=True)

    assert result.exit_status == 0
    assert result.stdout.startswith("été\n42\nword = 'été'")
    assert result.stderr.startswith("tf1-mnist: skipping cell 4 ('never_ran()')")
    assert result.stderr.count("\n") == 1
    assert path.read_bytes() == before
    executed = nbformat.read("executed.ipynb", 4)
    nbformat.validate(executed)
    assert [cell.get("execution_count") for cell in executed.cells] == [None, 1, 2, None, 3]
    text, value, figure = executed.cells[2].outputs
    assert (text.text, value.data["text/plain"]) == ("été\n", "42")
    assert base64.b64decode(figure.data["image/png"]).startswith(b"\x89PNG")


def test_metadata_selects_python2_and_future_imports_apply_to_later_cells(write_notebook):
    path = write_notebook(
        "print(7 / 2)",
        "%%time\nprint 9 / 2",
        "from __future__ import division, print_function",
        "print(7 / 2, 1)",
        "print 'half', 'ported'",
        **PYTHON_2,
    )
    lines = runner.run(path, capture=True).stdout.splitlines()
    assert lines[:2] + lines[-2:] == ["3", "4", "3.5 1", "half ported"]


def test_failing_cell_is_named_and_stops_the_run_unless_its_error_was_recorded(write_notebook):
    error = new_output("error", ename="NameError", evalue="", traceback=[])
    path = write_notebook(
        new_code_cell("on_purpose", execution_count=1, outputs=[error]),
        "\nx = 1\nprint x / 0",
        create_executed_cell("print 'reached'", "stale"),
        **PYTHON_2,
    )
    result = runner.run(path, output="executed.ipynb", capture=True)
    assert (result.exit_status, result.stdout) == (1, "")
    assert 'lesson.ipynb, cell 2", line 3, in <module>\n    print x / 0\n' in result.stderr
    assert result.stderr.count("File ") == 2
    executed = nbformat.read("executed.ipynb", 4)
    assert executed.cells[1].outputs[0].ename == "ZeroDivisionError"
    assert executed.cells[2].outputs == []


def test_format_3_notebook_with_another_suffix_gets_arguments_and_exit_status():
    cell = {"cell_type": "code", "input": "import sys\nsys.exit(int(sys.argv[1]))", "outputs": []}
    notebook = {
        "nbformat": 3,
        "nbformat_minor": 0,
        "metadata": {},
        "worksheets": [{"cells": [cell]}],
    }
    Path("old.ipynb.txt").write_text("\ufeff" + json.dumps(notebook), encoding="utf-8")
    result = runner.run("old.ipynb.txt", ["5"], capture=True)
    assert (result.exit_status, result.stderr) == (5, "")


def test_existing_output_is_replaced_only_with_overwrite(write_notebook):
    path, output = write_notebook("1 + 1"), Path("mine.ipynb")
    output.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        runner.run(path, output=output)
    assert output.read_text() == "mine"
    runner.run(path, output=output, overwrite=True, capture=True)
    assert nbformat.read(output, 4).cells[0].outputs[0].data["text/plain"] == "2"


def test_output_must_differ_from_the_notebook_and_be_writable(write_notebook):
    path = write_notebook("1")
    Path("link.ipynb").symlink_to(path)
    with pytest.raises(InputError, match="would overwrite"):
        runner.run(path, output="link.ipynb")
    with pytest.raises(InputError, match="Cannot write"):
        runner.run(path, output="missing/out.ipynb")


def test_other_kernel_language_is_rejected(write_notebook):
    with pytest.raises(InputError, match="written in R"):
        runner.run(write_notebook("x <- 1", language_info={"name": "R"}))


PRINT_LAST_ERROR_AT_EXIT = """
import atexit, sys, traceback
@atexit.register
def print_last_error():
    print(sys.last_type.__name__, traceback.extract_tb(sys.last_traceback)[0].filename)
"""


def create_failed_cell(source, error_name):
    error = new_output("error", ename=error_name, evalue="", traceback=[])
    return new_code_cell(source, execution_count=1, outputs=[error])


def test_error_that_differs_from_the_recorded_one_fails_the_run_at_its_end(write_notebook):
    path = write_notebook(
        PRINT_LAST_ERROR_AT_EXIT.replace("[0]", "[-1]"),
        create_failed_cell("int('x')", "ResourceExhaustedError"),
        create_failed_cell("open('missing')", "IOError"),
        "print('reached'); exit()",
    )
    result = runner.run(path, capture=True)
    assert (result.exit_status, result.stdout) == (1, f"reached\nValueError {path}, cell 2\n")
    assert "cell 3 failed for its author too" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("tf1-mnist: cell 2 failed with ValueError")


def test_traceback_names_the_cell_when_a_magic_catches_the_error(write_notebook):
    path = write_notebook(PRINT_LAST_ERROR_AT_EXIT, "%run other.py")
    path.with_name("other.py").write_text("1 / 0")
    result = runner.run(path, capture=True)
    assert (result.exit_status, result.stdout) == (1, f"ZeroDivisionError {path}, cell 2\n")


def test_clear_output_with_wait_keeps_the_output_until_the_next_one(write_notebook):
    path = write_notebook(
        "from IPython.display import clear_output\n"
        "for epoch in range(3):\n    print('epoch', epoch)\n    clear_output(wait=True)",
        "print('a')\nprint('b')",
        "print('erased')\nclear_output()",
        "print('erased')\nclear_output(wait=True)\n42",
    )
    runner.run(path, output="executed.ipynb", capture=True)
    cells = nbformat.read("executed.ipynb", 4).cells
    texts = [notebook_record.get_output_text(cell).strip() for cell in cells]
    assert texts == ["epoch 2", "a\nb", "", "42"]
