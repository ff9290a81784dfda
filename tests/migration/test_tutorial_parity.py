import json

import fidelity
import numpy as np
import pytest
from click.testing import CliRunner
from recorder import traces

from tf1_mnist import TUTORIALS, lstm_weights_to_keras
from tf1_mnist.cli import main
from tf1_mnist.migration import tutorial_parity
from tf1_mnist.migration.keras3 import import_keras_model
from tf1_mnist.migration.tutorial_parity import compare_port

pytestmark = pytest.mark.usefixtures("keras")


def test_every_keras_model_trains_as_its_port():
    result = CliRunner().invoke(main, "parity --json")
    results = json.loads(result.stdout)["tutorials"]
    assert (result.exit_code, list(results)) == (0, list(TUTORIALS))
    steps = [f"step {n}" for n in range(1, 51)]
    for parity in results.values():
        names = [stage["name"] for stage in parity["stages"] if stage["agrees"]]
        assert names == ["variables", "logits", "loss", "gradients", *steps]


def test_the_keras_models_are_initialized_as_on_real_tf1(keras):
    keras.utils.set_random_seed(0)
    stored = traces.load_recorded_trace("deep-net")
    weights = import_keras_model("deep_net").build_model().get_weights()
    assert all(
        map(fidelity.is_same_distribution, weights, stored["initial_mean"], stored["initial_std"])
    )
    assert not np.array_equal(weights[2], weights[4])

    stored = traces.load_recorded_trace("lstm")
    kernel, recurrent, bias, _, _, *head = import_keras_model("lstm").build_model().get_weights()
    weights = np.vstack([kernel, recurrent]), bias - np.repeat([0, 1, 0, 0], 64), *head
    assert all(
        map(fidelity.is_same_distribution, weights, stored["initial_mean"], stored["initial_std"])
    )


def find_first_difference(name, examples, **changes):
    failure = compare_port(TUTORIALS[name], examples, seed=0, **changes).failure
    return failure.name, failure.where


def recompile_model(keras, model, **changes):
    optimizer = keras.optimizers.Adam(epsilon=1e-8)
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    model.compile(**{"optimizer": optimizer, "loss": loss} | changes)
    return model


NAIVE_MAPPINGS = {
    "gate order": lambda k, b: [k[:28], k[28:], b + np.repeat([0, 1, 0, 0], 64)],
    "forget bias": lambda k, b: lstm_weights_to_keras(k, b, forget_bias=0),
    "kernel split": lambda k, b: lstm_weights_to_keras(np.roll(k, 28, axis=0), b),
}


@pytest.mark.parametrize("mismatch", NAIVE_MAPPINGS)
def test_catches_a_naive_lstm_mapping(examples, monkeypatch, mismatch):
    monkeypatch.setattr(tutorial_parity, "lstm_weights_to_keras", NAIVE_MAPPINGS[mismatch])
    assert find_first_difference("lstm", examples) == ("logits", "inference mode")


def test_catches_keras_own_epsilon(keras, examples):
    model = recompile_model(keras, import_keras_model("lstm").build_model(), optimizer="adam")
    assert find_first_difference("lstm", examples, keras_model=model) == (
        "step 1",
        "lstm_cell/kernel",
    )


def map_in_keras_order(values):
    kernel, bias, *others = values.values()
    return lstm_weights_to_keras(kernel, bias) + others


def test_catches_batch_statistics(examples):
    model = import_keras_model("lstm").build_model(batch_norm="working")
    actual = find_first_difference("lstm", examples, keras_model=model, to_keras=map_in_keras_order)
    assert actual == ("logits", "training mode")


def test_catches_a_batch_normalization_that_is_fully_frozen(keras, examples):
    model = import_keras_model("lstm").build_model(batch_norm="working")
    model.layers[1].trainable = False
    changes = {"keras_model": recompile_model(keras, model), "to_keras": map_in_keras_order}
    stage, where = find_first_difference("lstm", examples, **changes)
    assert (stage, where.split("/")[1]) == ("variables", "gamma trains only in TF1")


def test_catches_columns_for_rows(keras, examples):
    layers = [
        keras.Input((28, 28)),
        keras.layers.Permute((2, 1)),
        *import_keras_model("lstm").build_model().layers,
    ]
    model = recompile_model(keras, keras.Sequential(layers))
    assert find_first_difference("lstm", examples, keras_model=model)[0] == "logits"


def test_catches_a_bias_that_the_recorded_model_lacks(examples):
    actual = find_first_difference(
        "logreg-as-recorded", examples, keras_model=import_keras_model("logreg").build_model()
    )
    assert actual == ("variables", "TF1 gives 1 arrays for Keras' 2")


@pytest.mark.parametrize("mismatch", ["positional", "summed", "not from logits"])
def test_catches_the_wrong_loss(keras, examples, mismatch):
    losses = {
        "positional": lambda y, z: keras.ops.categorical_crossentropy(z, y, from_logits=True),
        "summed": keras.losses.CategoricalCrossentropy(from_logits=True, reduction="sum"),
        "not from logits": "categorical_crossentropy",
    }
    model = recompile_model(
        keras, import_keras_model("deep_net").build_model(), loss=losses[mismatch]
    )
    assert find_first_difference("deep-net", examples, keras_model=model)[0] == "loss"


def test_catches_a_gradient_that_is_stopped(keras, examples):
    first, *rest = import_keras_model("deep_net").build_model().layers
    layers = [keras.Input((784,)), first, keras.layers.Lambda(keras.ops.stop_gradient), *rest]
    model = recompile_model(keras, keras.Sequential(layers))
    assert find_first_difference("deep-net", examples, keras_model=model) == (
        "gradients",
        "hidden_1/kernel",
    )


def test_the_command_exits_1_and_names_the_first_difference(keras, monkeypatch):
    model = recompile_model(
        keras, import_keras_model("logreg").build_model(), optimizer=keras.optimizers.SGD(0.01, 0.5)
    )
    monkeypatch.setattr(import_keras_model("logreg"), "build_model", lambda: model)
    result = CliRunner().invoke(main, "parity logreg")
    assert result.exit_code == 1
    assert "The first difference is at step 2: logits/kernel by" in result.stdout
