"""Compares the inventory of private APIs with the installed libraries and with the source."""

import ast
import re
from pathlib import Path

import pytest
from support import run_python

import tf1_mnist
from tf1_mnist.tf_compat import private_api

PRIVATE_NAME = re.compile(
    r"(tensorflow\.(python|core)|tf_keras\.(src|api)|tensorflow_estimator\.python)\b[\w.:]*"
)
RESOLVABLE_ENTRIES = private_api.REQUIRED_BY_RUNNER + private_api.USED_ON_DEMAND
ALL_ENTRIES = (*RESOLVABLE_ENTRIES, *private_api.VERSION_DEPENDENT)


def find_private_names(source):
    """Return the dotted private names in imports, in strings, and as attributes of imports."""
    nodes = list(ast.walk(ast.parse(source)))
    names, imported_names = set(), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                names.add(prefix + alias.name)
                imported_names[alias.asname or alias.name] = prefix + alias.name
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
    parameter_names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
            owner = ast.unparse(node.value)
            if owner in imported_names and owner not in parameter_names:
                names.add(f"{imported_names[owner]}.{node.attr}")
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "Patch.add_value":
            # Only the owner of an added attribute has to exist.
            target = node.args[0].value
            names.discard(target)
            names.add(re.sub(r"[.:]\w+$", "", target))
    return {name.replace(":", ".").rstrip(".") for name in names if PRIVATE_NAME.fullmatch(name)}


def is_within(name, prefix):
    return f"{name}.".startswith(f"{prefix}.")


@pytest.fixture(scope="module")
def paths_by_name():
    paths = {}
    for path in Path(tf1_mnist.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if path != Path(private_api.__file__) and PRIVATE_NAME.search(source):
            paths.update(dict.fromkeys(find_private_names(source), path))
    return paths


@pytest.mark.unit
def test_scanner_finds_imports_attributes_and_strings():
    source = (
        "from tensorflow.python.ops import nn_ops as nn\n"
        "import tf_keras.src.backend, tensorflow.compat.v1\n"
        "nn._get_noise_shape, 'tensorflow.python.training.saver:Saver.save'\n"
    )
    assert find_private_names(source) == {
        "tensorflow.python.ops.nn_ops",
        "tensorflow.python.ops.nn_ops._get_noise_shape",
        "tensorflow.python.training.saver.Saver.save",
        "tf_keras.src.backend",
    }


@pytest.mark.unit
def test_inventory_lists_every_private_name_in_the_source(paths_by_name):
    entries = [entry.replace(":", ".") for entry in ALL_ENTRIES]
    unlisted = {
        name: str(path)
        for name, path in paths_by_name.items()
        if not any(is_within(entry, name) for entry in entries)
    }
    assert unlisted == {}, "Add these to tf_compat/private_api.py."


@pytest.mark.unit
def test_inventory_has_no_unused_or_duplicate_entries(paths_by_name):
    unused = [entry for entry in ALL_ENTRIES if entry.replace(":", ".") not in paths_by_name]
    assert unused == [], "Remove these from tf_compat/private_api.py."
    assert len(set(ALL_ENTRIES)) == len(ALL_ENTRIES)


def test_every_entry_resolves_in_the_installed_libraries(tmp_path):
    # tensorflow-estimator can be imported only with the runner's stubs.
    result = run_python(
        "import pkgutil, tf1_mnist\n"
        "tf1_mnist.enable()\n"
        "import tensorflow\n"
        f"for entry in {RESOLVABLE_ENTRIES!r}:\n"
        "    pkgutil.resolve_name(entry if ':' in entry else entry + ':')\n"
        "    print(entry)\n",
        tmp_path,
    )
    assert tuple(result.stdout.split()) == RESOLVABLE_ENTRIES
