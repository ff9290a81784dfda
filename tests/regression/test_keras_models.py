"""Each tutorial's Keras 3 model, trained in full with `fit`, reaches its prediction interval."""

import numpy as np
import pytest

from tf1_mnist.data import read_data_sets
from tf1_mnist.migration.keras3 import import_keras_model
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.claims import TEST_ACCURACY

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def mnist():
    return read_data_sets(one_hot=True)


def train_and_predict(keras, mnist, module, **options):
    keras.utils.set_random_seed(0)
    model = import_keras_model(module).build_model(**options)
    shape = (-1, *model.input_shape[1:])
    import_keras_model(module).train_model(
        model, mnist.train.images.reshape(shape), mnist.train.labels
    )
    return model, np.argmax(model(mnist.test.images.reshape(shape)), axis=1)


@pytest.mark.parametrize(
    ("name", "module", "options", "steps"),
    [
        ("logreg", "logreg", {}, 13750),
        ("logreg-as-recorded", "logreg", {"use_bias": False}, 13750),
        ("deep-net", "deep_net", {}, 5500),
        ("lstm", "lstm", {}, 1718),
    ],
)
def test_accuracy_is_in_the_prediction_interval(keras, mnist, name, module, options, steps):
    model, predictions = train_and_predict(keras, mnist, module, **options)
    low, high = prediction_intervals.compute_prediction_interval(name, TEST_ACCURACY)
    assert low <= np.mean(predictions == mnist.test.labels.argmax(1)) <= high
    assert model.optimizer.iterations.numpy() == steps


def test_zero_init_mlp_fails_as_its_port_does(keras, mnist):
    model, predictions = train_and_predict(keras, mnist, "zero_init_mlp")
    assert len(set(predictions)) == 1
    assert [weight.any() for weight in model.get_weights()] == [False, False, False, True]
    assert model.optimizer.iterations.numpy() == 1000
