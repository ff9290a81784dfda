import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from recorder.subjects import CHECKPOINTS, RECORDED
from support import run_python

from tf1_mnist import InputError, convert, lstm_weights_to_keras, train
from tf1_mnist.cli import main
from tf1_mnist.data.loader import scale_pixels
from tf1_mnist.migration.readers.formats import find_model
from tf1_mnist.tf_compat.imports import tf
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

pytestmark = pytest.mark.usefixtures("keras")
REAL_LSTM = RECORDED / "lstm-tf1.15.5"


def predict_logits(keras, path, images):
    model = keras.saving.load_model(path)
    return np.asarray(model(scale_pixels(images).reshape(-1, *model.input_shape[1:])))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.keras"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(REAL_LSTM, tmp_path / "Zoë's copy [1]")


@pytest.mark.parametrize(("name", "version"), CHECKPOINTS)
def test_real_tf1_checkpoints_give_the_same_predictions(keras, dataset, out, name, version):
    directory = RECORDED / f"{name}-tf{version}"
    assert CliRunner().invoke(main, ["convert", str(directory), str(out)]).exit_code == 0
    logits, recorded = (
        predict_logits(keras, out, dataset.test_images),
        np.load(directory / "answers.npz"),
    )
    assert np.array_equal(logits.argmax(1), recorded["predictions"])
    assert (
        compute_relative_error(recorded["logits"], logits[: len(recorded["logits"])])
        < MIN_TOLERANCE
    )


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("logreg-as-recorded", {}),
        ("zero-init-mlp", {"initializer": "he"}),
        ("deep-net", {}),
        ("lstm", {"hidden": 5, "batch_norm": "working", "cell": "basic", "rnn": "static"}),
        ("lstm", {"hidden": 28, "batch_norm": "off", "cell": "block-fused"}),
    ],
    ids=str,
)
def test_a_checkpoint_of_train_converts(
    keras, small_data_directory, small_arrays, tmp_path, out, name, overrides
):
    run = train(name, data=small_data_directory, steps=3, out=tmp_path / "run", **overrides)
    convert(tmp_path / "run", out)
    assert (
        compute_relative_error(run.test_logits, predict_logits(keras, out, small_arrays[2]))
        < MIN_TOLERANCE
    )


@pytest.mark.parametrize("version", ["1.0.1", "1.15.5"])
def test_without_its_graph_a_checkpoint_needs_the_architecture(
    keras, dataset, tmp_path, out, version
):
    recorded = RECORDED / f"lstm-tf{version}"
    copy = shutil.copytree(recorded, tmp_path / "copy", ignore=shutil.ignore_patterns("*.meta"))
    with pytest.raises(InputError, match="--architecture"):
        convert(copy, out)
    with pytest.raises(InputError, match="is not logreg's"):
        convert(copy, out, architecture="logreg")
    expected = np.load(recorded / "answers.npz")["logits"]
    for architecture in "lstm", recorded / "model.ckpt.meta":
        result = convert(copy, out, architecture=architecture, overwrite=True)
        assert "The reference is the graph of --architecture" in result.notes[0]
        actual = predict_logits(keras, out, dataset.test_images[: len(expected)])
        assert compute_relative_error(expected, actual) < MIN_TOLERANCE


def test_a_named_tutorial_takes_the_checkpoints_sizes(
    keras, small_data_directory, small_arrays, tmp_path, out
):
    run = train(
        "deep-net",
        data=small_data_directory,
        steps=1,
        out=tmp_path / "run",
        hidden=[9, 8, 7, 6, 5, 11],
    )
    next((tmp_path / "run").glob("*.meta")).unlink()
    convert(tmp_path / "run", out, architecture="deep-net")
    assert (
        compute_relative_error(run.test_logits, predict_logits(keras, out, small_arrays[2]))
        < MIN_TOLERANCE
    )


def test_the_command_writes_a_directory_and_prints_the_difference(tmp_path):
    result = CliRunner().invoke(main, ["convert", str(REAL_LSTM), str(tmp_path)])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.keras", "model.py"]
    assert float(result.output.split("matches the graph to ")[1][:7]) < MIN_TOLERANCE


def test_a_batch_normalization_without_a_training_mode_has_none_in_keras(out):
    model, images = convert(REAL_LSTM, out).model, np.random.default_rng(0).random((4, 28, 28))
    assert np.array_equal(model(images), model(images, training=True))
    assert sum(np.prod(array.shape) for array in model.trainable_weights) == 24_586


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--feed", "keep_prob"], "NAME=VALUE"),
        (["--feed", "nowhere=1"], "no tensor nowhere"),
        (["--output", "nowhere"], "no tensor nowhere"),
        (["--input-shape", "1,many"], "not a valid integer"),
    ],
)
def test_a_bad_option_is_named(out, arguments, cause):
    result = CliRunner().invoke(main, ["convert", str(REAL_LSTM), str(out), *arguments])
    assert result.exit_code == 2
    assert cause in result.output


def test_a_process_with_tensorflow_1s_keras_is_told_what_to_do(tmp_path):
    code = f"""
import tf1_mnist
tf1_mnist.enable()
try:
    tf1_mnist.convert({str(REAL_LSTM)!r}, "model.keras")
except tf1_mnist.InputError as error:
    print(error)
"""
    assert "Use the command" in run_python(code, tmp_path).stdout


@pytest.mark.parametrize(
    "given", ["", "checkpoint", "model.ckpt", "model.ckpt.index", "model.ckpt.data-00000-of-00001"]
)
def test_find_model_accepts_every_path_of_a_checkpoint(copy, given):
    assert find_model(copy / given) == copy / "model.ckpt"


def test_a_moved_directory_gives_its_own_latest_checkpoint(copy, out):
    (copy / "older.index").touch()
    (copy / "checkpoint").write_bytes(b'model_checkpoint_path: "C:\\\\runs\\\\model.ckpt"\r\n')
    assert convert(copy, out).checkpoint == copy / "model.ckpt"
    (copy / "checkpoint").unlink()
    with pytest.raises(InputError, match=r"Name one of model\.ckpt, older"):
        convert(copy, out, overwrite=True)


@pytest.mark.parametrize("suffix", [".index", ".data-00000-of-00001", ".meta"])
def test_a_damaged_file_is_named_and_nothing_is_written(copy, tmp_path, out, suffix):
    path = copy / f"model.ckpt{suffix}"
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        convert(copy, out)
    assert list(tmp_path.iterdir()) == [copy]


def test_an_existing_output_is_replaced_only_when_asked(out):
    out.write_text("user data")
    with pytest.raises(InputError, match="--overwrite"):
        convert(REAL_LSTM, out)
    assert out.read_text() == "user data"
    convert(REAL_LSTM, out, overwrite=True)
    assert out.read_bytes().startswith(b"PK")


def test_the_users_own_source_is_never_replaced(tmp_path):
    (tmp_path / "model.py").write_text("user data")
    with pytest.raises(InputError, match="tf1-mnist did not write it"):
        convert(REAL_LSTM, tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]


def test_the_users_own_keras_file_in_a_directory_is_never_replaced(tmp_path, out):
    out.write_text("user data")
    with pytest.raises(InputError, match="tf1-mnist did not write it"):
        convert(REAL_LSTM, tmp_path, overwrite=True)
    assert out.read_text() == "user data"


def test_the_files_of_an_earlier_release_are_replaced_when_asked(tmp_path, out):
    source_file = tmp_path / "model.py"
    source_file.write_text('"""A TensorFlow 1 model, converted to Keras 3."""\n\nimport keras\n')
    out.write_text("earlier model")
    with pytest.raises(InputError, match="--overwrite"):
        convert(REAL_LSTM, tmp_path)
    result = convert(REAL_LSTM, tmp_path, overwrite=True)
    assert source_file.read_text() == result.source
    assert out.read_bytes().startswith(b"PK")


def test_a_frozen_graph_is_rejected_as_the_architecture(tmp_path, out):
    with tf.Graph().as_default() as graph:
        tf.placeholder(tf.float32, [None, 2]) @ tf.constant([[1.0, 2], [3, 4]])
    (tmp_path / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    with pytest.raises(InputError, match="would ignore the weights"):
        convert(REAL_LSTM, out, architecture=tmp_path / "frozen.pb")


def test_lstm_weights_to_keras_reorders_and_splits():
    kernel, bias = np.arange(12.0).reshape(3, 4), np.array([10.0, 20, 30, 40])
    assert [array.tolist() for array in lstm_weights_to_keras(kernel, bias, forget_bias=2)] == [
        [[0, 2, 1, 3], [4, 6, 5, 7]],
        [[8, 10, 9, 11]],
        [10, 32, 20, 40],
    ]
    assert bias.tolist() == [10, 20, 30, 40]
    with pytest.raises(InputError, match="no LSTM cell's"):
        lstm_weights_to_keras(kernel.T, bias)
