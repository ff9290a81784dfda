"""Rewrites in the styles that people use, each of which does what its original does."""

import importlib.util

import pytest
from support import ROOT

import tf1_mnist

extended = pytest.mark.extended


@pytest.mark.parametrize(
    "name",
    [
        "mlp_keras",
        "batch_norm_torch",
        "gan_torch",
        *(
            pytest.param(name, marks=extended)
            for name in (
                *("softmax_torch", "mlp_torch", "lenet_keras", "lenet_torch", "batch_norm_keras"),
                *("lstm_keras", "gru_keras", "keras2_keras", "vae_keras"),
                *("lstm_torch", "vae_torch", "gan_keras"),
            )
        ),
    ],
)
def test_a_faithful_rewrite_is_the_same(verify_programs, name):
    result = verify_programs(name)
    assert (result.verdict, result.differences, result.undecided) == ("same", [], [])


@extended
@pytest.mark.parametrize(
    "backend, name", [("jax", "mlp_keras"), ("jax", "estimator_keras"), ("torch", "mlp_keras")]
)
def test_keras_is_compared_on_its_other_back_ends(verify_programs, backend, name, monkeypatch):
    if not importlib.util.find_spec(backend):
        pytest.skip(f"{backend} is not installed")
    monkeypatch.setenv("KERAS_BACKEND", backend)
    result = verify_programs(name)
    assert (result.verdict, result.differences, result.undecided) == ("same", [], [])


TUTORIAL_DRIVER = """\
from tf1_mnist.data import read_data_sets
from tf1_mnist.migration.keras_models import {name} as tutorial

mnist = read_data_sets(one_hot=True)
model = tutorial.build_model()
shape = -1, *model.input_shape[1:]
tutorial.train_model(model, mnist.train.images.reshape(shape), mnist.train.labels)
model.evaluate(mnist.test.images.reshape(shape), mnist.test.labels, batch_size=500)
"""


@extended
@pytest.mark.parametrize(
    "name, details",
    [
        ("logreg", []),
        ("deep_net", []),
        ("lstm", []),
        # `fit` counts epochs, so the Keras model takes its 1,000 steps on 50,000 images.
        ("zero_init_mlp", ["the original trains on examples that the rewrite does not have"]),
    ],
)
def test_the_tutorials_in_keras_against_their_reference_scripts(keras, name, details, tmp_path):
    (tmp_path / "rewrite.py").write_text(TUTORIAL_DRIVER.format(name=name))
    result = tf1_mnist.verify(ROOT / "legacy_ref" / f"{name}.py", tmp_path / "rewrite.py")
    assert [difference.detail.rpartition(": ")[2] for difference in result.differences] == details
    assert not result.undecided


@pytest.mark.real_tf1
def test_real_tensorflow_1_can_be_the_reference(write_programs):
    original, rewrite = write_programs("mlp_keras")
    assert tf1_mnist.verify(original, rewrite, against_tf1=True).verdict == "same"
    rewrite.write_text(rewrite.read_text().replace("epsilon=1e-8", "epsilon=1e-7"))
    original.write_text(original.read_text() + "print 'Python 2'\n")
    result = tf1_mnist.verify(original, rewrite, against_tf1=True)
    assert [difference.aspect for difference in result.differences] == ["update"]
