import json

import pytest

from tf1_mnist.errors import InputError
from tf1_mnist.verification.discovery import find_programs

pytestmark = pytest.mark.unit

TF = "import tensorflow as tf\n"


def create_notebook(source):
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": [cell]})


def list_programs(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return [path.relative_to(directory).as_posix() for path in find_programs([directory])]


def test_helper_modules_are_left_out_and_their_users_are_list_programs(tmp_path):
    files = {
        "train.py": "from lab import (\n    layers,\n    data as d,\n)\nprint 'done'\n",
        "lab/__init__.py": "",
        "lab/layers.py": "from . import ops\n",
        "lab/ops.py": TF,
        "lab/data.py": TF,
        "week1/lesson.ipynb": create_notebook("import os, model"),
        "week1/model.py": TF,
    }
    assert list_programs(tmp_path, files) == ["train.py", "week1/lesson.ipynb"]


def test_an_imported_module_with_a_main_guard_is_a_program_too(tmp_path):
    files = {"eval.py": "import train", "train.py": TF + "if __name__ == '__main__': pass"}
    assert list_programs(tmp_path, files) == ["eval.py", "train.py"]


def test_a_program_that_shares_a_name_with_a_helper_elsewhere_is_kept(tmp_path):
    files = {"a/go.py": "import mnist", "a/mnist.py": TF, "b/mnist.py": TF}
    assert list_programs(tmp_path, files) == ["a/go.py", "b/mnist.py"]


def test_a_helper_reached_through_sys_path_is_left_out(tmp_path):
    files = {"a/go.py": "sys.path.append('../lib')\nimport net", "lib/net.py": TF}
    assert list_programs(tmp_path, files) == ["a/go.py"]


def test_other_scripts_copies_and_environments_are_never_run(tmp_path):
    files = {
        "train.py": TF,
        "delete_logs.py": "import shutil",
        "setup.py": TF,
        "._train.py": TF,
        ".ipynb_checkpoints/a-checkpoint.ipynb": create_notebook(TF),
        "env/pyvenv.cfg": "",
        "env/bin/tool.py": TF,
    }
    assert list_programs(tmp_path, files) == ["train.py"]


def test_a_damaged_notebook_is_kept_so_that_it_gets_reported(tmp_path):
    assert list_programs(tmp_path, {"cut.ipynb": create_notebook(TF)[:-20]}) == ["cut.ipynb"]


def test_a_file_given_by_name_counts_once(tmp_path):
    (tmp_path / "plain.py").write_text("print(1)")
    assert find_programs([tmp_path / "plain.py"] * 2) == [tmp_path / "plain.py"]


@pytest.mark.parametrize("name, cause", [("", "No script or notebook"), ("x.py", "x.py")])
def test_nothing_to_check_is_bad_input(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        find_programs([tmp_path / name])
