"""Models that real TensorFlow 1 saved, in many styles: see legacy_ref/saved_models."""

import re
import runpy
import shutil
import tarfile

import h5py
import numpy as np
import pytest
from recorder.subjects import RECORDED

from tf1_mnist import InputError, convert
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

ARCHIVE = RECORDED / "saved-models.tar.xz"
LENET = "Reshape Conv2D MaxPooling2D Conv2D MaxPooling2D Flatten Dense Dropout Dense"
NORMALIZED = "Dense BatchNormalization Activation Dense"
# What each source must consist of, and some text that it must have.
EXPECTED = {
    "activations_by_hand": (
        "Dense LeakyReLU Dense LeakyReLU Dense Dense Dense PReLU Dense Dense",
        '"selu"',
    ),
    "batch_norm_with_ema": (NORMALIZED, "momentum=0.5"),
    "batch_norm_with_is_test": ("Dense BatchNormalization Dense", "momentum=0.7"),
    "bidirectional_gru_with_lengths": ("Reshape GRU GRU Concatenate Dense", "reset_after=False"),
    "block_cells": ("Reshape LSTM LSTM GRU Dense", "return_sequences=True"),
    "convnet_h5": ("Conv2D BatchNormalization MaxPooling2D Dropout Flatten Dense", '"softmax"'),
    "custom_estimator": (
        "Reshape Conv2D BatchNormalization Activation Flatten Dropout Dense",
        "0.4",
    ),
    "examples_in_columns": ("Dense Dense", "shape=(784,)"),
    "gru_by_hand": ("Reshape GRU Dense", "x[:, 10:16]"),
    "lenet": (LENET, 'name="fc2"'),
    "lenet_frozen": (LENET, 'name="conv1"'),
    "lstm_between_dense_layers": ("Reshape Dense LSTM Dense", "LSTM(4, name="),
    "lstm_by_hand_in_a_scan": ("Reshape LSTM Dense", "use_bias=False"),
    "lstm_memory_of_columns": ("Reshape Permute LSTM Dense", "_, _, x ="),
    "one_dimensional": ("Reshape Conv1D MaxPooling1D Flatten Dense", '"relu"'),
    "scaled_input_and_skip": ("Rescaling Dense Dense Add Dense", '"elu"'),
    "standalone_keras_layers": (
        "Reshape Conv2D BatchNormalization Flatten Dense BatchNormalization Dropout Dense",
        "momentum=0.7",
    ),
    "static_bidirectional": ("Reshape Bidirectional Dense", "x[:, -1]"),
    "tf_keras_cells": ("Reshape GRU LSTM Dense", "activation=keras2_hard_sigmoid()"),
    "tied_autoencoder": ("GaussianNoise Activation Activation", "decode=True"),
    "two_towers": ("Dense Dropout Dense", "Dropout(0.25"),
}

with tarfile.open(ARCHIVE) as archive:
    NAMES = sorted(name[2:-4] for name in archive.getnames() if name.endswith(".npz"))


@pytest.fixture(scope="module")
def saved(keras, tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved")
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(directory)
    return directory


@pytest.mark.parametrize("name", NAMES)
def test_the_written_model_gives_what_tensorflow_1_gave(keras, saved, tmp_path, name):
    result, recorded = convert(saved / name, tmp_path), np.load(saved / f"{name}.npz")
    model = runpy.run_path(str(tmp_path / "model.py"))["build_model"]()
    model.load_weights(tmp_path / "model.keras")
    actual = model(recorded["images"].reshape(-1, *model.input_shape[1:]))
    assert compute_relative_error(recorded["outputs"], actual) < MIN_TOLERANCE
    assert not re.search("tensorflow|tf1_mnist", result.source)
    assert ("import model.py" in " ".join(result.notes)) == ("\nclass " in result.source)
    if expected := EXPECTED.get(name.partition("-")[0]):
        assert " ".join(re.findall(r" = layers\.(\w+)\(", result.source)) == expected[0]
        assert expected[1] in result.source
        assert "trainable" not in result.source


def test_every_expectation_has_its_model():
    assert set(EXPECTED) <= set(NAMES)


def test_an_unknown_dropout_rate_is_noted_and_can_be_given(saved, tmp_path):
    guessed = convert(saved / "lenet", tmp_path / "guessed")
    assert "Dropout(0.5)" in guessed.source
    assert "fc1/keep_prob:0" in guessed.notes[0]
    given = convert(saved / "lenet", tmp_path / "given", feeds={"fc1/keep_prob": 0.7})
    assert "Dropout(0.3)" in given.source
    assert not given.notes


def test_a_model_that_needs_a_class_gets_its_source_beside_it(saved, tmp_path):
    (tmp_path / "net.py").write_text("user data")
    with pytest.raises(InputError, match=r"net\.py exists"):
        convert(saved / "alexnet_with_a_fixed_batch", tmp_path / "net.keras", overwrite=True)
    result = convert(saved / "alexnet_with_a_fixed_batch", tmp_path / "alex.keras")
    assert "class LocalResponseNormalization" in (tmp_path / "alex.py").read_text()
    assert "import alex.py" in result.notes[0]


def test_only_a_graph_with_no_inference_mode_gets_a_note(saved, tmp_path):
    assert not convert(saved / "two_towers", tmp_path / "towers").notes
    (note,) = convert(saved / "custom_estimator", tmp_path / "estimator").notes
    assert "batch_normalization, dropout in training mode" in note


def test_a_lambda_layer_is_refused_before_it_is_loaded(saved, tmp_path):
    path = shutil.copy(saved / "convnet_h5" / "model.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        config = np.array(file.attrs["model_config"], str).item()
        file.attrs["model_config"] = config.replace('"Dropout"', '"Lambda"')
    with pytest.raises(InputError, match="holds code, in a Lambda"):
        convert(path, tmp_path / "out")


@pytest.mark.parametrize("path", ["convnet_h5/model.h5", "lenet_frozen/model.pb"])
def test_a_file_that_is_truncated_is_reported_as_damaged(saved, tmp_path, path):
    truncated = tmp_path / path.partition("/")[2]
    truncated.write_bytes((saved / path).read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        convert(truncated, tmp_path / "out")
