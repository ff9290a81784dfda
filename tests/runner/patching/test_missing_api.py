"""A missing private API ends the program with one line, even inside a bare `except:`."""

import subprocess
import sys
import textwrap

import pytest

# Tests of the mechanism alone use a stub of tf-keras, which imports quickly.
STUB_SETUP = """
from tf1_mnist.runner.patching.aliases import resolve_target
from tf1_mnist.runner.patching.patches import Patch, apply_patches
"""


def assert_exits_with_one_line(setup, statement, expected_name):
    program = textwrap.dedent(setup) + f"\ntry:\n    {statement}\nexcept:\n    pass\nprint('ran')"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert expected_name in line
    assert "pip install" in line


@pytest.mark.parametrize(
    ("target", "statement"),
    [
        ("tf_keras.src.backend:removed", "import tf_keras.src.backend"),
        ("tf_keras.src.backend:Removed.call", "import tf_keras.src.backend"),
        ("tf_keras.src.removed:call", "import tf_keras"),
        ("tf_keras.removed.layers:call", "import tf_keras"),
    ],
)
def test_deferred_patch_with_missing_target_exits(tmp_path, target, statement):
    (tmp_path / "tf_keras" / "src").mkdir(parents=True)
    for name in "__init__.py", "src/__init__.py", "src/backend.py":
        (tmp_path / "tf_keras" / name).touch()
    setup = f"{STUB_SETUP}apply_patches([Patch.replace_value({target!r}, None)])"
    assert_exits_with_one_line(setup, statement, target.removesuffix(":call").replace(":", "."))


def test_none_in_a_package_path_is_skipped(tmp_path):
    (tmp_path / "tf_keras").mkdir()
    (tmp_path / "tf_keras" / "__init__.py").write_text("__path__.insert(0, None)")
    setup = f"{STUB_SETUP}apply_patches([Patch.replace_value('tf_keras.removed:call', None)])"
    assert_exits_with_one_line(setup, "import tf_keras", "tf_keras.removed")


def test_alias_with_missing_private_target_exits(tmp_path):
    (tmp_path / "tf_keras.py").touch()
    statement = "resolve_target('tf_keras.src.removed:Layer')"
    assert_exits_with_one_line(STUB_SETUP, statement, "tf_keras.src.removed.Layer")


def test_missing_name_that_is_used_only_later_exits_at_import():
    setup = """
        import tf1_mnist
        from tf1_mnist.tf_compat.imports import import_quietly
        del import_quietly("tensorflow.python.ops.nn_ops")._get_noise_shape
    """
    name = "tensorflow.python.ops.nn_ops._get_noise_shape"
    assert_exits_with_one_line(setup, "tf1_mnist.enable(); import tensorflow", name)


def test_missing_name_in_op_counter_exits():
    setup = """
        from tf1_mnist.tf_compat.imports import import_quietly
        op_counts = import_quietly("tf1_mnist.runner.tensorflow1.op_counts")
        tf = op_counts.tf
        call_and_count = op_counts.offset_op_count(lambda value: value._removed)
    """
    statement = "with tf.Graph().as_default(): call_and_count(tf.identity, tf.constant(1))"
    assert_exits_with_one_line(setup, statement, "Tensor._removed")
