import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tf1_mnist.migration.handlers.rearrangement import rearrange_elements
from tf1_mnist.migration.ir.layers import Layer, collect_layers

pytestmark = pytest.mark.unit

NUMPY_IMPLEMENTATIONS = {
    "Reshape": lambda x, layer: x.reshape(layer.shape),
    "Flatten": lambda x, layer: x.ravel(),
    "Permute": lambda x, layer: x.transpose([axis - 1 for axis in layer.arguments[0]]),
    "slice": lambda x, layer: x[tuple(layer.arguments)],
    "ops.flip": lambda x, layer: np.flip(x, layer.options["axis"] - 1),
    "ops.take": lambda x, layer: x[layer.options["indices"]],
}


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    source_shape=st.sampled_from([(24,), (4, 6), (2, 3, 4), (6, 1, 4)]),
    shape=st.permutations([2, 3, 4]),
    axes=st.permutations([0, 1, 2]),
    subscripts=st.tuples(*[st.slices(3)] * 3),
)
def test_layers_reproduce_any_slice_of_a_transpose(source_shape, shape, axes, subscripts):
    indices = np.arange(24).reshape(shape).transpose(axes)[subscripts]
    assume(indices.size)
    actual = np.arange(24).reshape(source_shape)
    for layer in collect_layers(rearrange_elements(Layer("Input", [], source_shape), indices))[1:]:
        actual = NUMPY_IMPLEMENTATIONS[layer.layer_type](actual, layer)
        assert actual.shape == layer.shape
    assert np.array_equal(actual, indices)
