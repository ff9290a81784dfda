"""`train` applies an edit to a port's script, or stops with the cause. It never ignores one."""

import json
from dataclasses import replace

import numpy as np
import pytest
from fidelity import edit_port

from tf1_mnist import InputError, train
from tf1_mnist.tolerances import MIN_TOLERANCE
from tf1_mnist.training import ENGINES
from tf1_mnist.tutorials import PORTS
from tf1_mnist.tutorials.v1 import quiet, tf

START = "start_graph(SEED)\n"
DROPOUT = "matmul(images, W1)", "matmul(tf.nn.dropout(images, rate=0.3), W1)"
RANDOM_WEIGHTS = "initial_weights = tf.zeros", "initial_weights = tf.glorot_uniform_initializer()"
SHORT_RUN = "STEPS = 1000", "STEPS = 120"


@pytest.fixture
def edit(monkeypatch):
    def install_edited_port(name, *changes):
        monkeypatch.setitem(PORTS, name, edit_port(PORTS[name], *changes))
        return PORTS[name]

    return install_edited_port


def append_to_setup(code):
    return START, f"{START}{code}\n"


@pytest.mark.unit
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("logreg", ("one_hot=True", "one_hot=True, validation_size=59_900"), "`mnist` changed"),
        ("logreg", ("(one_hot", '("fashion", one_hot'), "`mnist` changed"),
        ("logreg", append_to_setup("mnist = mnist._replace(test=mnist.train)"), "more than once"),
        ("logreg", ("tf1_mnist.data import", "other import"), "not imported from tf1_mnist.data"),
        ("logreg", ("next_batch(BATCH_SIZE)", "next_batch(10)"), "`__main__` block"),
        ("logreg", ("images: mnist.test", "images: 1 - mnist.test"), "`__main__` block"),
        ("logreg", (':.4f}")\n', ':.4f}")\nprint("done")\n'), "not the last statement"),
        ("logreg", append_to_setup('if __name__ == "__main__": USE_BIAS = 0'), "`__name__`"),
        ("logreg", append_to_setup("EPOCHS //= 5"), "`EPOCHS` is assigned more than once"),
        (
            "logreg",
            ("    session.run(train_step", "    global BATCH_SIZE; session.run(train_step"),
            "`BATCH_SIZE`",
        ),
        ("lstm", ("28, 28), batch", "28, 28).swapaxes(1, 2), batch"), "`as_rows` changed"),
        ("lstm", append_to_setup("STEPS = 28"), "`STEPS` is a setting"),
    ],
)
def test_edit_to_replaced_code_is_rejected(edit, tmp_path, name, change, message):
    edit(name, change)
    with pytest.raises(InputError, match=rf"\.py, line \d+: .*{message}.*run the script"):
        train(name, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.unit
@pytest.mark.parametrize("name", PORTS)
def test_comments_and_formatting_are_not_edits(name):
    source = PORTS[name].source.replace("BATCH_SIZE))", "BATCH_SIZE)  # A comment.\n)")
    replace(PORTS[name], source=source.replace("Each image as", "An image as")).check_trainable()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (append_to_setup("mnist.train.images[:] = 0"), "in place"),
        (append_to_setup("mnist.train._labels = None"), "is assigned"),
        (append_to_setup("mnist.train.next_batch(5)"), "next_batch` is used"),
        (append_to_setup("mnist.test.labels[:] = 0"), "mnist.test` is used"),
        (
            ("    session.run(train_step", "    batch_images /= 2; session.run(train_step"),
            "in place",
        ),
    ],
)
def test_write_to_the_data_is_rejected(edit, small_data_directory, engine, change, message):
    edit("logreg", change)
    with pytest.raises(InputError, match=message):
        train("logreg", data=small_data_directory, steps=2, engine=engine)


@pytest.mark.parametrize(
    "change",
    [
        ("SEED = 0", "SEED = 7"),
        DROPOUT,
        ("tf.cast(is_correct,", "tf.cast(tf.nn.in_top_k(logits, tf.argmax(labels, 1), 2),"),
        ("matmul(images, W1)", "matmul(images - tf.reduce_mean(images, 0), W1)"),
    ],
    ids=["seed", "dropout", "top-2 accuracy", "batch statistics"],
)
def test_train_scores_what_the_edited_script_scores(edit, capsys, change):
    port = edit("zero-init-mlp", RANDOM_WEIGHTS, SHORT_RUN, change)
    with tf.Graph().as_default(), quiet():
        exec(port.source, {"__name__": "__main__"})
    assert capsys.readouterr().out == f"Test accuracy: {train(port.name).test_accuracy:.4f}\n"


def test_initializer_that_the_script_would_not_use_is_rejected(edit, small_data_directory):
    edit("logreg", ("initial_weights = tf.zeros\n", ""), ("initial_weights(", "tf.zeros("))
    with pytest.raises(InputError, match="does not assign"):
        train("logreg", data=small_data_directory, initializer="he")


def test_fallback_is_reported_as_the_session_engine(edit, small_data_directory, tmp_path):
    edit("zero-init-mlp", DROPOUT)
    run = train("zero-init-mlp", engine="fused", data=small_data_directory, steps=2, out=tmp_path)
    stored = json.loads((tmp_path / "results.json").read_text())
    assert run.job.engine == stored["engine"] == "session"
    assert "RandomUniform" in stored["fallback_reason"]


def test_constant_that_log_line_rebinds_reaches_the_fused_engine(edit, small_data_directory):
    edit(
        "logreg",
        append_to_setup("scale = 1.0"),
        ("{images: batch_images", "{images: scale * batch_images"),
        ('    return f"Epoch', '    globals()["scale"] /= 2\n    return f"Epoch'),
    )
    session, fused = (
        train("logreg", data=small_data_directory, epochs=3, engine=name) for name in ENGINES
    )
    assert fused.costs == pytest.approx(session.costs, rel=MIN_TOLERANCE)
    assert "changed during training" in fused.fallback_reason


@pytest.mark.parametrize(
    "changes",
    [
        [DROPOUT],
        [
            ("batch_labels: ndarray)", "batch_labels: ndarray, calls=[])"),
            ("{images: batch_images", "{images: batch_images / (calls.append(0) or len(calls))"),
        ],
    ],
    ids=["dropout", "step counter"],
)
def test_resume_restores_state_outside_the_checkpoint(
    edit, small_data_directory, tmp_path, changes
):
    edit("zero-init-mlp", RANDOM_WEIGHTS, *changes)
    train("zero-init-mlp", data=small_data_directory, steps=7, out=tmp_path)
    resumed = train("zero-init-mlp", steps=15, out=tmp_path, resume=True)
    uninterrupted = train("zero-init-mlp", data=small_data_directory, steps=15)
    assert np.array_equal(resumed.test_logits, uninterrupted.test_logits)
