from typing import get_args

import pytest

from tf1_mnist.migration.codegen.keras.calls import create_call
from tf1_mnist.migration.codegen.keras.formatting import format_literal
from tf1_mnist.migration.ir.layers import ActivationLayer, Initializer, LayerType, RunLengthVector

pytestmark = pytest.mark.usefixtures("keras")


def test_every_layer_type_resolves_to_a_callable():
    types_without_call = {"slice", "memory", "Scale"}
    for layer_type in set(get_args(LayerType)) - types_without_call:
        assert create_call(layer_type, (), {}).function.endswith(layer_type)


def test_structured_options_become_expressions_and_defaults_are_omitted():
    options = {
        "name": "hidden",
        "bias_initializer": Initializer("Constant", (RunLengthVector(((0.0, 2), (0.5, 1))),)),
        "use_bias": True,
        "activation": ActivationLayer("LeakyReLU", (0.1,)),
    }
    assert format_literal(create_call("Dense", [3], options)) == (
        "layers.Dense(3, activation=layers.LeakyReLU(0.1), "
        'bias_initializer=initializers.Constant([0] * 2 + [0.5] * 1), name="hidden")'
    )
