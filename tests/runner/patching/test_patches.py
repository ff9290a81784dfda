import importlib
import inspect
import logging
import sys
import uuid

import pytest

from tf1_mnist.runner.patching.patches import Patch, apply_patches, apply_temporarily
from tf1_mnist.runner.patching.wrappers import accept_old_keywords, accept_old_positions

pytestmark = pytest.mark.unit

LIBRARY = """
def scale(value, *, factor=2):
    return value * factor

class Layer:
    def call(self, inputs, training=False):
        return inputs
"""


@pytest.fixture
def module_name(tmp_path, monkeypatch):
    name = f"library_{uuid.uuid4().hex}"
    (tmp_path / f"{name}.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    yield name
    sys.modules.pop(name, None)


def add_one(original, *args, **kwargs):
    return original(*args, **kwargs) + 1


def test_patch_is_deferred_until_import_and_logged(module_name, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tf1_mnist"), "propagate", True)
    caplog.set_level(logging.DEBUG, "tf1_mnist")
    apply_patches([Patch.wrap_calls(f"{module_name}:scale", add_one)])
    assert module_name not in sys.modules
    assert importlib.import_module(module_name).scale(3) == 7
    assert f"patched {module_name}:scale" in caplog.messages


def test_wrapped_method_is_plain_function_with_original_signature(module_name):
    apply_patches([Patch.wrap_calls(f"{module_name}:Layer.call", add_one)])
    layer_type = importlib.import_module(module_name).Layer
    assert layer_type().call(1) == 2
    assert type(vars(layer_type)["call"]) is type(add_one)
    assert inspect.getfullargspec(layer_type.call).args == ["self", "inputs", "training"]


def test_add_creates_attribute_and_temporary_patch_is_reverted(module_name):
    apply_patches([Patch.add_value(f"{module_name}:Layer.units", 4)])
    layer_type = importlib.import_module(module_name).Layer
    with apply_temporarily(Patch.replace_value(f"{module_name}:Layer.units", 5)):
        assert layer_type.units == 5
    assert layer_type.units == 4


def test_old_keywords_and_positions_are_forwarded(module_name):
    scale = importlib.import_module(module_name).scale
    assert accept_old_keywords(scale, multiplier="factor")(3, multiplier=4) == 12
    assert accept_old_positions(scale, ["factor"])(3, 5) == 15
