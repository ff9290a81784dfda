"""The fused engine trains what an edited script computes."""

import numpy as np
import pytest
from fidelity import edit_port

from tf1_mnist import TUTORIALS
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error
from tf1_mnist.training import ENGINES, lstm_kernel, matmul
from tf1_mnist.training.lstm_kernel import compute_last_output
from tf1_mnist.tutorials.v1 import quiet, rnn_cell, tf


@pytest.mark.parametrize(
    ("batch", "steps", "features", "units", "forget_bias"), [(1, 1, 1, 1, 1.0), (5, 9, 3, 7, 0.3)]
)
def test_lstm_kernel_matches_lstm_cell_outputs_and_gradients(
    batch, steps, features, units, forget_bias
):
    rng = np.random.RandomState(0)
    with tf.Graph().as_default(), quiet(), tf.Session() as session:
        inputs = tf.constant(rng.randn(batch, steps, features), tf.float32)
        cell = rnn_cell.LSTMCell(units, forget_bias=forget_bias)
        reference = tf.nn.dynamic_rnn(cell, inputs, dtype=tf.float32)[0][:, -1]
        variables = tf.trainable_variables()
        candidate = compute_last_output(
            inputs, *(tensor.read_value() for tensor in variables), forget_bias
        )
        upstream = tf.constant(rng.randn(batch, units), tf.float32)
        fetches = [
            [tensor, *tf.gradients(tensor, [inputs, *variables], upstream)]
            for tensor in (reference, candidate)
        ]
        for variable in variables:
            variable.load(rng.normal(0, 0.5, variable.shape.as_list()), session)
        expected, actual = session.run(fetches)
    assert max(map(compute_relative_error, expected, actual)) < MIN_TOLERANCE


def train_three_steps(engine_name, port, settings, examples):
    """Return the costs and logits, and whether the engine fell back to single steps."""
    with ENGINES[engine_name](port, settings, examples, seed=3) as engine:
        costs = engine.train_steps(np.arange(3 * settings.batch_size).reshape(3, -1))
        logits, _ = engine.evaluate_test_set(examples.select_rows(slice(50)))
        return {"costs": costs, "logits": logits}, FALLBACK if engine.fallback_reason else FUSED


def compute_max_error(expected, actual):
    return max(compute_relative_error(expected[name], actual[name]) for name in expected)


def assert_both_engines_train(edited, unedited, settings, examples, expected_mode):
    expected, _ = train_three_steps("session", edited, settings, examples)
    actual, mode = train_three_steps("fused", edited, settings, examples)
    baseline, _ = train_three_steps("session", unedited, settings, examples)
    assert compute_max_error(expected, actual) < MIN_TOLERANCE
    assert compute_max_error(expected, baseline) > 100 * MIN_TOLERANCE
    assert mode == expected_mode


FUSED, FALLBACK = "fused", "fallback"
COST = "axis=1))\ntrain_step"
MINIMIZE = "tf.train.GradientDescentOptimizer(LEARNING_RATE).minimize(cost)"
CLIPPED = """(optimizer := tf.train.GradientDescentOptimizer(LEARNING_RATE)).apply_gradients(
    [(tf.clip_by_norm(g, 0.01), v) for g, v in optimizer.compute_gradients(cost)])"""
DECAYING = """tf.train.MomentumOptimizer(tf.train.exponential_decay(
    0.5, (count := tf.train.create_global_step()), mnist.train.num_examples // 50_000, 0.5
), 0.9).minimize(cost, count)"""
FEED = "    feed_dict = {images: batch_images, labels: batch_labels}\n"
SIGNATURE = "def train_on(session: tf.Session, batch_images: ndarray, batch_labels: ndarray)"
HEADER = TUTORIALS["zero-init-mlp"].source.split(SIGNATURE)[1].split(FEED)[0]


def create_counter_edit(increment, count, *, before="", parameter=""):
    """Create an edit with which step n divides its images by n * n. Step 1 is unchanged."""
    body = f"    {increment}\n    batch_images = batch_images / ({count}) ** 2\n"
    new = f"{before}\ndef train_on(session, batch_images, batch_labels{parameter}):\n{body}"
    return FALLBACK, SIGNATURE + HEADER, new


EDITS = {
    "L2": (FUSED, COST, "axis=1)) + 0.05 * tf.nn.l2_loss(W1)\ntrain_step"),
    "a term past the logits": (FUSED, COST, "axis=1)) + tf.reduce_mean(hidden)\ntrain_step"),
    "clipping": (FUSED, MINIMIZE, CLIPPED),
    "another optimizer": (FUSED, MINIMIZE, DECAYING),
    "another feed": (FUSED, "{images: batch_images", "{images: 0.5 * batch_images"),
    "dropout": (
        FALLBACK,
        "matmul(images, W1)",
        "matmul(tf.nn.dropout(images, rate=0.3), W1)",
    ),
    "NumPy in the step": (FALLBACK, "{images: batch_images", "{images: batch_images.round()"),
    "a global counter": create_counter_edit("global n; n += 1", "n", before="n = 0"),
    "a counter in a default argument": create_counter_edit(
        "n[0] += 1", "n[0]", parameter=", n=[0]"
    ),
    "a counter in a keyword default": create_counter_edit(
        "n[0] += 1", "n[0]", parameter=", *, n=[0]"
    ),
    "a counter in a tuple's list": create_counter_edit(
        "n[0][0] += 1", "n[0][0]", before="n = ([0],)"
    ),
    "a counter on the session": create_counter_edit(
        'session.n = session.__dict__.get("n", 0) + 1', "session.n"
    ),
    "a counter in a nested scope": create_counter_edit(
        "(lambda: n.append(0))()", "(lambda: len(n))()", before="n = []"
    ),
    "a counter in a py_func": (
        FALLBACK,
        "hidden = tf.nn.relu(tf.matmul(images, W1) + b1)",
        "calls = []\ncount = tf.py_func(lambda: calls.append(0) or len(calls), [], tf.int64)\n"
        "hidden = tf.nn.relu(tf.matmul(images, W1) + b1)\n"
        "hidden /= tf.cast(tf.reshape(count, []), tf.float32)",
    ),
    "a constant default argument": (
        FUSED,
        *create_counter_edit("pass", "n", parameter=", n=2")[1:],
    ),
}


@pytest.mark.parametrize(
    ("edit", "steps"),
    [
        *((edit, 10_000) for edit in EDITS),
        ("L2", 3),
        ("clipping", 3),
        ("a counter in a py_func", 3),
    ],
)
def test_edit_to_a_dense_port_reaches_both_engines(examples, edit, steps):
    port, (mode, *change) = TUTORIALS["zero-init-mlp"], EDITS[edit]
    settings = port.settings.apply_overrides(initializer="he", hidden=20, steps=steps)
    assert_both_engines_train(edit_port(port, change), port, settings, examples, mode)


LSTM_EDITS = {
    "L2 on the kernel": (
        FUSED,
        "\nwith tf.control",
        "\ncost += tf.nn.l2_loss(tf.trainable_variables()[0])\nwith tf.control",
    ),
    "a clipped cell": (FALLBACK, "=FORGET_BIAS)", "=FORGET_BIAS, cell_clip=0.05)"),
    "an earlier output": (FALLBACK, "outputs[:, -1, :]", "outputs[:, -9, :]"),
    "working batch normalization": (FUSED, 'BATCH_NORM == "working"', "BATCH_NORM"),
}


@pytest.mark.parametrize("edit", LSTM_EDITS)
def test_lstm_kernel_is_used_only_if_it_matches_the_port(examples, edit):
    # Adam would magnify rounding.
    port = edit_port(TUTORIALS["lstm"], ("AdamOptimizer", "GradientDescentOptimizer"))
    mode, *change = LSTM_EDITS[edit]
    settings = port.settings.apply_overrides(
        hidden=6, batch_size=20, learning_rate=0.1, steps=10_000
    )
    assert_both_engines_train(edit_port(port, change), port, settings, examples, mode)


@pytest.mark.parametrize(
    "variant", [{}, {"cell": "block-fused"}, {"cell": "block"}, {"cell": "basic", "rnn": "static"}]
)
def test_every_cell_uses_the_lstm_kernel(examples, monkeypatch, variant):
    calls = []
    monkeypatch.setattr(
        lstm_kernel, "compute_last_output", lambda *a: calls.append(a) or compute_last_output(*a)
    )
    port = TUTORIALS["lstm"]
    settings = port.settings.apply_overrides(hidden=3, steps=3, **variant)
    assert (train_three_steps("fused", port, settings, examples)[1], len(calls)) == (FUSED, 1)


def test_inactive_cell_clip_disables_the_lstm_kernel(examples, monkeypatch):
    monkeypatch.setattr(
        lstm_kernel, "compute_last_output", lambda *_: pytest.fail("The kernel was used.")
    )
    port = edit_port(TUTORIALS["lstm"], ("=FORGET_BIAS)", "=FORGET_BIAS, cell_clip=20.0)"))
    for cell in ("lstm", "block-fused"):
        train_three_steps(
            "fused", port, port.settings.apply_overrides(hidden=3, steps=3, cell=cell), examples
        )


def test_matmul_matches_tensorflow_for_any_number_of_nonzero_rows():
    rng = np.random.RandomState(0)
    inputs, weights = rng.randn(25, 400).astype("f"), rng.randn(400, 300).astype("f")
    with tf.Graph().as_default(), quiet(), tf.Session() as session:
        fed = tf.placeholder(tf.float32, [25, 300])
        cases = (inputs, fed, True, False), (fed, weights, False, True)
        cases += ((inputs, fed[:, :10], True, False),)
        pairs = [
            (
                tf.matmul(a, b, *flags),
                matmul.multiply_matrices(tf.identity(a), tf.identity(b), *flags),
            )
            for a, b, *flags in cases
        ]
        # Up to 4 of 25 rows take the sparse path.
        for nonzero_count in (0, 3, 4, 5, 25):
            gradient = rng.randn(25, 300) * (rng.permutation(25) < nonzero_count)[:, None]
            for expected, actual in session.run(pairs, {fed: gradient}):
                assert compute_relative_error(expected, actual) < MIN_TOLERANCE
