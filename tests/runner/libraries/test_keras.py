import json
import pickle
import textwrap

import pytest
from support import run_python

from tf1_mnist.runner.libraries import fetching

PROGRAM = """
    import keras as keras3, tf1_mnist
    tf1_mnist.enable()

    import json, pickle, keras, numpy as np, tensorflow as tf
    from keras.layers import Dense, Input, merge
    from keras.preprocessing.image import ImageDataGenerator
    from keras.utils.visualize_util import plot

    results = {"versions": [keras.__version__, tf.keras.__version__, keras.backend.backend()]}
    results["replaced"] = keras is not keras3

    origin = "https://s3.amazonaws.com/img-datasets/mnist.npz"
    paths = [api.utils.get_file("mnist.npz", origin=origin) for api in (keras, tf.keras)]
    results["labels"] = [np.load(path)["y_test"][:3].tolist() for path in paths]

    x, y = np.arange(24.0).reshape(6, 2, 2, 1), np.ones((6, 1))
    inputs = Input((2, 2, 1))
    flat = keras.layers.Flatten()(inputs)
    joined = merge([flat, merge([flat, flat], mode="mul")], mode="concat")
    results["merged"] = keras.Model(inputs, joined).predict(x)[0].tolist()

    model = keras.Model(inputs, Dense(1, activation="sigmoid")(joined))
    model.compile(keras.optimizers.Adam(learning_rate=0.5), "mse", ["accuracy"])
    results["rate"] = float(keras.backend.eval(model.optimizer.lr))
    best = keras.callbacks.ModelCheckpoint("best.h5", "val_accuracy", save_best_only=True)
    flow = ImageDataGenerator().flow(x, y, 4)
    history = model.fit_generator(flow, validation_data=flow, callbacks=[best], verbose=0)
    results["steps"] = history.params["steps"]
    results["accuracy is alias"] = history.history["accuracy"] is history.history["acc"]
    pickle.dump(history.history, open("history.pickle", "wb"))
    results["from yaml"] = keras.models.model_from_yaml(model.to_yaml()).count_params()

    for name in "SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam":
        optimizer = getattr(keras.optimizers, name)(**{} if name == "Nadam" else {"decay": 0.5})
        line = keras.Sequential([Dense(1, kernel_initializer="zeros", input_dim=1)])
        line.compile(optimizer, "mse")
        line.train_on_batch(y, y)
        restart, seen = tf.global_variables_initializer(), set()
        for _ in range(150):  # TensorFlow reorders ops after it has timed about 90 steps.
            keras.backend.get_session().run(restart)
            line.train_on_batch(y, y)
            seen.add(line.get_weights()[0].item())
        results[name] = list(seen)

    model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "mse", ["accuracy"])
    stop = tf.keras.callbacks.EarlyStopping("accuracy", min_delta=2)
    history = model.fit(x, y, epochs=5, callbacks=[stop], verbose=0).history
    results["tf.keras"] = list(history), len(history["accuracy"])
    print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("keras")


@pytest.fixture(scope="module")
def results(directory):
    """Run `PROGRAM` in a process that has loaded Keras 3, with a keras.json that selects JAX."""
    fetching.fetch_library(fetching.KERAS)
    select_jax = """
        import os, pathlib, keras
        os.environ["KERAS_HOME"] = "."
        os.environ.pop("KERAS_BACKEND", None)
        pathlib.Path("keras.json").write_text('{"backend": "jax"}')
    """
    result = run_python(textwrap.dedent(select_jax) + textwrap.dedent(PROGRAM), directory)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_keras_2_2_4_replaces_loaded_keras_and_overrides_backend(results):
    assert results["replaced"]
    assert results["versions"] == ["2.2.4", "2.2.4-tf", "tensorflow"]


def test_get_file_gives_the_bundled_mnist(results):
    assert results["labels"] == [[7, 2, 1], [7, 2, 1]]


def test_keras_1_merge_function_is_callable(results):
    assert results["merged"] == [0, 1, 2, 3, 0, 1, 4, 9]


def test_keras_2_3_argument_and_metric_names_are_accepted(results, directory):
    assert results["rate"] == 0.5
    assert results["accuracy is alias"]
    assert (directory / "best.h5").is_file()
    assert type(pickle.loads((directory / "history.pickle").read_bytes())) is dict


def test_tf_keras_monitor_accepts_accuracy(results):
    assert results["tf.keras"] == [["loss", "acc"], 2]


@pytest.mark.parametrize(
    "name, step",
    [
        ("SGD", 0.01 * 2),
        ("RMSprop", 0.001 / 0.1**0.5),
        ("Adagrad", 0.01),
        ("Adadelta", (1e-7 / 0.05) ** 0.5),
        ("Adam", 0.001 / 1.5 * (1 + 0.999) ** 0.5 / (1 + 0.9)),
        ("Adamax", 0.002),
        ("Nadam", 0.0021129),
    ],
)
def test_first_optimizer_step_is_deterministic(results, name, step):
    assert results[name] == pytest.approx([step], rel=1e-4)


def test_step_count_is_inferred_from_image_iterator(results):
    assert results["steps"] == 2


def test_model_round_trips_through_yaml(results):
    assert results["from yaml"] == 9
