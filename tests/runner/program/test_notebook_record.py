import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

from tf1_mnist.runner.program import notebook_record

pytestmark = pytest.mark.unit

PYTHON_2 = {"language_info": {"name": "python", "version": "2.7.11"}}


@pytest.mark.parametrize(
    "metadata, python",
    [
        (PYTHON_2 | {"kernelspec": {"name": "python3"}}, 2),
        ({"kernelspec": {"name": "python2"}}, 2),
        ({"language_info": {"version": "3.6.6"}, "kernelspec": {"name": "python2"}}, None),
        ({}, None),
    ],
)
def test_kernel_version_takes_precedence_over_kernel_name(metadata, python):
    assert notebook_record.get_recorded_python(nbformat.from_dict({"metadata": metadata})) == python


@pytest.mark.parametrize(
    "recorded_name, error, expected",
    [
        ("NameError", NameError(), True),
        ("IOError", FileNotFoundError(), True),
        ("ModuleNotFoundError", ImportError(), True),
        ("ValueError", json.JSONDecodeError("", "", 0), True),
        ("Exception", Exception(), True),
        ("Exception", ValueError(), False),
        ("ResourceExhaustedError", ValueError(), False),
        ("FileNotFoundError", PermissionError(), False),
        ("KeyboardInterrupt", KeyboardInterrupt(), False),
    ],
)
def test_recorded_error_matches_only_its_type_and_renames(recorded_name, error, expected):
    output = new_output("error", ename=recorded_name, evalue="", traceback=[])
    names = notebook_record.get_equivalent_error_names(new_code_cell("", outputs=[output]))
    assert notebook_record.is_same_error(error, names) is expected
