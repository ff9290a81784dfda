"""Keras 2 files, against the outputs of the Keras that saved them."""

import json
import runpy
import shutil

import h5py
import numpy as np
import pytest

from tf1_mnist import InputError, convert
from tf1_mnist.migration.readers.endpoints import find_endpoints
from tf1_mnist.migration.readers.formats import read_model
from tf1_mnist.migration.readers.keras2_header import read_header
from tf1_mnist.migration.readers.keras2_legacy import VERIFIED_LAYERS
from tf1_mnist.migration.reference_graph import open_forward_pass
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

ORIGINS = "keras", "tf1.15.5"
MODEL_NAMES = (
    *("activations", "convolutions_1d", "convolutions_2d", "convolutions_3d", "global_pooling"),
    *("flatten_channels_first", "merges", "softmax_axis_0", "recurrent", "gru_without_bias"),
    *("noise", "bilinear", "momentum", "frozen", "constrained"),
)
EXACT_MODELS = [
    *(f"{origin}-{name}" for origin in ORIGINS for name in MODEL_NAMES),
    "tf1.15.5-layer_normalization",
]


def compute_reference_error(path, recorded):
    graph = read_model(path).graph
    inputs, output = find_endpoints(graph)
    with open_forward_pass(graph, output, [inputs], {}) as forward_pass:
        actual = forward_pass(graph.values, {inputs: recorded["inputs"]})
    return compute_relative_error(recorded["outputs"], actual)


def copy_with_attributes(source, directory, **attributes):
    path = directory / "edited.h5"
    shutil.copy(source / "model.h5", path)
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    return path


def read_config(source):
    with h5py.File(source / "model.h5") as file:
        return json.loads(file.attrs["model_config"])


@pytest.mark.parametrize("name", EXACT_MODELS)
def test_the_reference_graph_computes_what_the_old_keras_did(models, name):
    recorded = np.load(models / f"{name}.npz")
    assert compute_reference_error(models / name / "model.h5", recorded) < MIN_TOLERANCE


def test_every_accepted_layer_class_is_in_a_compared_model(models):
    compared = {"Functional", "Sequential"}
    for name in EXACT_MODELS:
        with h5py.File(path := models / name / "model.h5") as file:
            header = read_header(path, file)
        compared |= {layer for layer in VERIFIED_LAYERS if header.list_configs(layer)}
    assert compared == VERIFIED_LAYERS


def assert_same_in_inference(model, recorded):
    assert compute_relative_error(recorded["outputs"], model(recorded["inputs"])) < MIN_TOLERANCE


@pytest.mark.parametrize("origin", ORIGINS)
def test_bilinear_upsampling_matches_the_version_that_saved_it(models, tmp_path, origin):
    source = models / f"{origin}-bilinear_sequential"
    assert_same_in_inference(convert(source, tmp_path).model, np.load(f"{source}.npz"))
    with pytest.raises(InputError, match="Leave out --interpolation"):
        convert(source, tmp_path / "other", interpolation="nearest")


@pytest.mark.parametrize("origin", ["tf1.13.2", "tf1.14.0"])
def test_an_interpolation_that_was_not_saved_must_be_given(models, tmp_path, origin):
    source = models / f"{origin}-bilinear"
    with pytest.raises(InputError, match="does not save the interpolation"):
        convert(source, tmp_path)
    model = convert(source, tmp_path, interpolation="bilinear").model
    assert_same_in_inference(model, np.load(f"{source}.npz"))


def test_a_gru_from_before_reset_after_keeps_its_behavior(models, tmp_path):
    source = models / "keras-gru_without_bias"
    config = read_config(source)
    del config["config"]["layers"][1]["config"]["reset_after"]
    path = copy_with_attributes(source, tmp_path, model_config=json.dumps(config))
    recorded = np.load(models / "keras-gru_without_bias.npz")
    assert compute_reference_error(path, recorded) < MIN_TOLERANCE


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("keras-dot_4d", "another product of 4D tensors"),
        ("tf1.15.5-dot_4d", "another product of 4D tensors"),
        ("keras-masking", "Masking layer masking_1 has not been compared"),
        ("keras-stateful", "stateful=True"),
    ],
)
def test_a_layer_that_cannot_be_rebuilt_exactly_is_rejected(models, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        convert(models / name, tmp_path)


@pytest.mark.parametrize("attribute", [{"keras_version": "3.1.0"}, {"backend": "mxnet"}], ids=str)
def test_a_file_of_another_keras_is_rejected(models, tmp_path, attribute):
    path = copy_with_attributes(models / "keras-frozen", tmp_path, **attribute)
    with pytest.raises(InputError, match="only Keras 2 on TensorFlow"):
        convert(path, tmp_path / "out")


def assert_same_in_training(model, recorded):
    actual = model(recorded["inputs"], training=True)
    assert compute_relative_error(recorded["training_outputs"], actual) < MIN_TOLERANCE


@pytest.mark.parametrize("origin", ORIGINS)
def test_batch_normalization_keeps_its_momentum(keras, models, tmp_path, origin):
    result = convert(models / f"{origin}-momentum", tmp_path)
    model = keras.saving.load_model(result.out)
    momenta = [layer.momentum for layer in model.layers if hasattr(layer, "momentum")]
    assert (momenta, result.notes) == ([0.7, 0.8], [])
    assert_same_in_training(model, np.load(models / f"{origin}-momentum.npz"))


@pytest.mark.parametrize("origin", ORIGINS)
def test_frozen_layers_stay_frozen_and_normalize_by_the_batch(models, tmp_path, origin):
    result = convert(models / f"{origin}-frozen", tmp_path)
    model = runpy.run_path(str(result.source_file))["build_model"]()
    model.load_weights(result.out)
    assert [weight.path for weight in model.trainable_weights] == ["head/kernel", "head/bias"]
    weights_before = model.get_weights()
    assert_same_in_training(model, np.load(models / f"{origin}-frozen.npz"))
    assert all(map(np.array_equal, weights_before, model.get_weights()))
    assert "cannot store that single weights are frozen" in result.notes[0]


def test_dropout_and_noise_keep_their_rates(models, tmp_path):
    layers = convert(models / "keras-noise", tmp_path).model.layers
    rates = [getattr(layer, "rate", getattr(layer, "stddev", None)) for layer in layers]
    assert list(filter(None, rates)) == pytest.approx([0.3, 0.2, 0.15, 0.4, 0.1, 0.25])


@pytest.mark.parametrize("origin", ORIGINS)
def test_weight_regularizers_give_the_same_penalty(keras, models, tmp_path, origin):
    result = convert(models / f"{origin}-regularized", tmp_path)
    penalty = sum(keras.saving.load_model(result.out).losses)
    expected = np.load(models / f"{origin}-regularized.npz")["penalty"]
    assert compute_relative_error(expected, penalty) < MIN_TOLERANCE


def test_constraints_and_activity_regularizers_are_reported_as_dropped(models, tmp_path):
    (note,) = convert(models / "keras-constrained", tmp_path).notes
    options = "first.kernel_constraint, second.activity_regularizer, third.activity_regularizer"
    assert options in note
