"""Files that are read elsewhere: by real TensorFlow 1.15.5, and by Keras without this package."""

import subprocess
import sys

import numpy as np
import pytest
from recorder.subjects import RECORDED, SUBJECTS

from tf1_mnist import TUTORIALS, convert, train
from tf1_mnist.data.loader import scale_pixels
from tf1_mnist.instrumentation import tf1_environments
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error
from tf1_mnist.training import ENGINES

pytestmark = pytest.mark.real_tf1

PREDICT_WITH_KERAS = """
import importlib.util, sys, keras, numpy as np
assert not any(map(importlib.util.find_spec, ["tf1_mnist", "tf_keras"]))
model = keras.saving.load_model(sys.argv[1])
images = np.load("images.npy").reshape(-1, *model.input_shape[1:])
np.save("logits.npy", model.predict(images, batch_size=1000, verbose=0))
"""
RESTORE_IN_REFERENCE_SCRIPT = """
import runpy, sys, numpy as np, tensorflow as tf
directory, sys.argv = sys.argv[1], sys.argv[2:]
def restore_instead():
    script, session = sys._getframe(1).f_globals, tf.get_default_session()
    tf.train.Saver().restore(session, tf.train.latest_checkpoint(directory))
    pixels = script["mnist"].test.images.reshape([-1] + script["images"].shape.as_list()[1:])
    np.save(directory + "/logits.npy", session.run(script["logits"], {script["images"]: pixels}))
    sys.exit()
tf.global_variables_initializer = restore_instead
runpy.run_path(sys.argv[0])
"""


@pytest.fixture(scope="module")
def plain_keras(keras, tmp_path_factory, dataset):
    directory = tmp_path_factory.mktemp("plain-keras")
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    python = directory / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", "keras", "tensorflow"], check=True)
    np.save(directory / "images.npy", scale_pixels(dataset.test_images))

    def predict_logits(path):
        subprocess.run([python, "-I", "-c", PREDICT_WITH_KERAS, path], cwd=directory, check=True)
        return np.load(directory / "logits.npy")

    return predict_logits


@pytest.mark.parametrize("version", ["1.0.1", "1.15.5"])
@pytest.mark.parametrize("name", ["lstm", "deep-net"])
def test_a_real_checkpoint_predicts_the_same_in_plain_keras(plain_keras, tmp_path, name, version):
    directory = RECORDED / f"{name}-tf{version}"
    if not directory.exists():  # deep-net's are too large to keep.
        directory = tmp_path
        tf1_environments.build_environment(version).run_python(
            *SUBJECTS[name].build_probe_arguments("checkpoint.py", directory, 300)
        )
    logits = plain_keras(convert(directory, tmp_path / "model.keras").out)
    assert np.array_equal(logits.argmax(1), np.load(directory / "answers.npz")["predictions"])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", TUTORIALS)
def test_real_tf1_restores_the_checkpoints_of_train(tmp_path, name, engine):
    run = train(name, steps=20, engine=engine, out=tmp_path)
    _, *arguments = SUBJECTS[name].build_probe_arguments("", tmp_path)
    tf1_environments.build_environment("1.15.5").run_python(
        "-c", RESTORE_IN_REFERENCE_SCRIPT, *arguments
    )
    assert compute_relative_error(run.test_logits, np.load(tmp_path / "logits.npy")) < MIN_TOLERANCE
