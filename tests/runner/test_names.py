import json
import runpy
from pathlib import Path

import pytest
from support import ROOT, run_python

from tf1_mnist.runner import names
from tf1_mnist.runner.libraries.keras import names as keras_names

ALIASES = names.ALIASES | keras_names.DEPENDENCY_ALIASES | keras_names.STANDALONE_KERAS_ALIASES

# Writes whether each old name resolves to its target, and whether its owner defines it at all.
INSPECT_ALIASES = """
import importlib, importlib.util, inspect, json, pkgutil, sys
import matplotlib.pyplot, tensorflow as tf
from tf1_mnist.runner.patching.aliases import resolve_target

def resolve_old_name(name):
    if not name.startswith("tf."):
        return pkgutil.resolve_name(name)
    if name.startswith("tf.python."):
        return pkgutil.resolve_name("tensorflow" + name[2:])
    value = eval(name)
    if inspect.ismodule(value) and tf.__version__ == "1.15.5":
        assert importlib.import_module("tensorflow" + name[2:]) is value, name
    return value

def unwrap_namespace(value):
    while type(value).__name__ == "Namespace":
        value = value._tf1_base
    return value

matches, defined = {}, {}
for name, target in json.load(open("aliases.json")).items():
    if not name.startswith("tf.") and not importlib.util.find_spec(name.partition(".")[0]):
        continue
    try:
        value = resolve_old_name(name)
        owner, _, attribute = name.rpartition(".")
        defined[name] = owner != "tf" and attribute in vars(resolve_old_name(owner))
        matches[name] = unwrap_namespace(value) is unwrap_namespace(resolve_target(target))
    except (AttributeError, ImportError):
        matches[name] = False
json.dump([matches, defined], open("aliases-inspected.json", "w"))
"""


def inspect_aliases(aliases, setup):
    Path("aliases.json").write_text(json.dumps(aliases))
    run_python(setup + INSPECT_ALIASES, Path.cwd())
    return json.loads(Path("aliases-inspected.json").read_text())


def is_fallback(name, target):
    """Return whether the alias yields to an attribute that the library still has."""
    is_in_namespace = name.startswith("tf.") and not name.startswith("tf.python.")
    return not is_in_namespace and not target.startswith(".")


def test_every_alias_resolves_to_its_target_only_under_the_runner():
    real_package_aliases = {
        name: target
        for name, target in ALIASES.items()
        if name.startswith("tf.python.") or not name.startswith(("tf.", "keras."))
    }
    unpatched_matches, defined = inspect_aliases(real_package_aliases, setup="")
    matches, _ = inspect_aliases(ALIASES, setup="import tf1_mnist; tf1_mnist.enable()")

    still_native = {name for name in defined if defined[name] and is_fallback(name, ALIASES[name])}
    assert [name for name in matches if not matches[name] and name not in still_native] == []
    assert {name for name in ALIASES if name.startswith(("tf.", "numpy."))} <= matches.keys()
    # The control: without the runner, the same comparison fails for each override.
    overrides = [name for name in unpatched_matches if not is_fallback(name, ALIASES[name])]
    assert len(overrides) > 50
    assert [name for name in overrides if unpatched_matches[name]] == []
    assert not unpatched_matches["time.clock"]


@pytest.mark.unit
def test_names_page_matches_the_alias_tables():
    render_page = runpy.run_path(str(ROOT / "tools" / "names_page.py"))["render_page"]
    assert (ROOT / "docs" / "run-names.md").read_text(encoding="utf-8") == render_page()


def test_namespace_supports_imports_and_unsupported_name_stops_in_one_line(run_script, tmp_path):
    result = run_script("""
        from tensorflow.python.keras.layers.core import Dense as PrivateDense
        import tensorflow as tf
        exec("from tensorflow import *", starred := {})
        from tensorflow.keras.layers import Dense
        assert PrivateDense is Dense
        assert tf.keras.datasets.mnist.load_data()[1][1][:3].tolist() == [7, 2, 1]
        from tensorflow.train import AdamOptimizer
        print(tf.__version__, tf.executing_eagerly(), starred["mul"] is tf.mul, tf.newaxis)
        print(*map(hasattr, (tf.contrib, tf.contrib.rnn, tf), ("gan", "GridLSTMCell", "typo")))
        try:
            from tensorflow.contrib.tensor_forest.python import tensor_forest
        except ImportError as error:
            print(error)
        tf.contrib.gan.gan_model
    """)
    assert result.stderr.splitlines()[-1] == (
        f"{tmp_path / 'tutorial.py'}, line 14: tf.contrib.gan is not supported by tf1-mnist. "
        "Replace it, or run the file on real TensorFlow 1.15 with Python 3.7."
    )
    assert "Traceback" not in result.stderr
    assert result.exit_status == 1
    modes, probes, message = result.stdout.splitlines()
    assert (modes, probes) == ("1.15.5 False True None", "False False False")
    assert message.startswith("tf.contrib.tensor_forest is not supported by tf1-mnist. Use Tensor")
