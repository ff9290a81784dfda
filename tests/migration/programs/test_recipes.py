"""From a captured training step to source that is proved. The graphs are built here, for speed."""

from pathlib import Path

import numpy as np
import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.programs import migrating
from tf1_mnist.migration.programs.capture import Capture
from tf1_mnist.tutorials.v1 import layers, quiet, rnn_cell, tf

pytestmark = pytest.mark.usefixtures("keras")

RNG = np.random.RandomState(0)
IMAGES, CLASSES = np.float32(RNG.rand(24, 6)), RNG.randint(3, size=24)


def cross_entropy(y, logits, _weights):
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(y, logits))


def captured(optimizer=None, loss=cross_entropy, clip=None, initial=None, first=None):
    """What watching a small classifier take 30 steps would give."""
    initial = initial or (lambda shape: tf.random_normal(shape, stddev=0.5))
    with tf.Graph().as_default() as graph, quiet(), tf.Session() as session:
        tf.set_random_seed(0)
        x, y = (
            tf.placeholder(tf.float32, [None, 6], "x"),
            tf.placeholder(tf.float32, [None, 3], "y"),
        )
        weights = [tf.Variable(initial(shape)) for shape in ([6, 5], [5], [5, 3])]
        hidden = tf.tanh((first(x) if first else x) @ weights[0] + weights[1])
        total, weights = loss(y, hidden @ weights[2], weights), tf.trainable_variables()
        counter = tf.train.get_or_create_global_step()
        optimizer = optimizer(counter) if optimizer else tf.train.GradientDescentOptimizer(0.1)
        gradients = tf.gradients(total, weights)
        clipped = clip(gradients) if clip else gradients
        with tf.control_dependencies([total]):  # As around UPDATE_OPS, constants now need a batch.
            step = optimizer.apply_gradients(zip(clipped, weights, strict=True), counter)
        session.run(tf.global_variables_initializer())
        values = session.run({each.op.name: each for each in tf.global_variables()})
    names = [each.op.name for each in weights]
    return Capture(
        graph=graph.as_graph_def().SerializeToString(),
        values=values,
        targets=[step.name],
        updates=[op.name for op in graph.get_operations() if "Apply" in op.type],
        trained=names,
        loss=total.name,
        gradients={name: each.name for name, each in zip(names, gradients, strict=True)},
        keras_optimizer=None,
        feeds={},
        series={},
        sizes=[8] * 30,
        examples={"x:0": IMAGES, "y:0": np.float32(np.eye(3)[CLASSES])},
        first_examples=list(np.arange(24).reshape(3, 8)),
        evaluated={},
        draws=240,
        in_order=True,
        complete=True,
        goes_on=False,
    )


@pytest.fixture
def written(keras, tmp_path):
    keras.utils.set_random_seed(0)

    def migrate(**parts):
        done = migrating.migrate_capture(captured(**parts), Path("net.py"), tmp_path, False)
        assert done.parity.agrees and done.parity.stages[-1].name == "step 3"
        source = "".join((tmp_path / name).read_text() for name in ("model.py", "train.py"))
        return " ".join(source.split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")

    return migrate


OPTIMIZERS = {
    "Adam(0.001, epsilon=1e-8)": lambda _: tf.train.AdamOptimizer(),
    "SGD(0.1, momentum=0.9, nesterov=True)": lambda _: tf.train.MomentumOptimizer(
        0.1, 0.9, use_nesterov=True
    ),
    "ops.full(variable.shape, 1.0)": lambda _: tf.train.RMSPropOptimizer(
        0.01, 0.9, 0.5, centered=True
    ),
    "epsilon=0.0, initial_accumulator_value=0.1": lambda _: tf.train.AdagradOptimizer(0.1),
    "Adadelta(1.0, rho=0.95, epsilon=1e-8)": lambda _: tf.train.AdadeltaOptimizer(1.0),
    "Momentum(learning_rate, momentum=0.9)": lambda step: tf.train.MomentumOptimizer(
        tf.train.exponential_decay(0.1, step, 2, 0.5), 0.9
    ),
    "PiecewiseConstantDecay([20], [0.1, 0.01])": lambda step: tf.train.GradientDescentOptimizer(
        tf.train.piecewise_constant(step, [20], [0.1, 0.01])
    ),
}


@pytest.mark.parametrize("expected", OPTIMIZERS)
def test_each_optimiser_keeps_tf1s_own_settings(written, expected):
    assert expected in written(optimizer=OPTIMIZERS[expected])


LOSSES = {
    'CategoricalCrossentropy(from_logits=True, reduction="sum")': lambda y, z, _: (
        -tf.reduce_sum(y * tf.log(tf.nn.softmax(z)))
    ),
    "ops.clip(probabilities, 1e-10, 1.0)": lambda y, z, _: (
        -tf.reduce_mean(y * tf.log(tf.clip_by_value(tf.nn.softmax(z), 1e-10, 1.0)))
    ),
    "ops.log(probabilities + 1e-20)": lambda y, z, _: (
        -tf.reduce_sum(y * tf.log(tf.nn.softmax(z) + 1e-20), 1)
    ),
    "/ (3.0 * batch_size)": lambda y, z, _: (
        tf.reduce_sum(tf.nn.relu(1 - z * (2 * y - 1))) / tf.cast(tf.size(z), tf.float32)
    ),
    "ops.log_softmax(probabilities)": lambda y, z, w: cross_entropy(y, tf.nn.softmax(z), w),
    "ops.log_softmax(logits), from_logits=True)": lambda y, z, _: (
        tf.losses.sparse_softmax_cross_entropy(tf.argmax(y, 1), tf.sigmoid(z))
    ),
    "ops.equal(": lambda y, z, _: tf.losses.softmax_cross_entropy(
        y, z, tf.reduce_sum(y * [0.0, 1.0, 2.0], 1)
    ),
    "ops.take(": lambda y, z, _: tf.losses.softmax_cross_entropy(
        y, z, tf.gather([0.5, 1.0, 2.0], tf.argmax(y, 1))
    ),
    "MeanSquaredError()": lambda y, z, _: tf.losses.mean_squared_error(y, tf.sigmoid(z)),
    "kernel_regularizer=keras.regularizers.L1L2(0.01, 0.00025)": lambda y, z, w: (
        cross_entropy(y, z, w) + 5e-4 * tf.nn.l2_loss(w[0]) + 0.01 * tf.reduce_sum(tf.abs(w[0]))
    ),
}


@pytest.mark.parametrize("expected", LOSSES)
def test_a_loss_is_built_in_only_where_that_is_exact(written, expected):
    assert expected in written(loss=LOSSES[expected])


CLIPS = {
    "global_clipnorm=5.0": lambda gradients: tf.clip_by_global_norm(gradients, 5)[0],
    " clipnorm=2.0": lambda gradients: [tf.clip_by_norm(each, 2) for each in gradients],
    "clipvalue=0.01": lambda gradients: [tf.clip_by_value(g, -0.01, 0.01) for g in gradients],
}


@pytest.mark.parametrize("expected", CLIPS)
def test_clipping_is_found_though_the_first_steps_do_not_reach_it(written, expected):
    assert expected in written(clip=CLIPS[expected])


def test_first_weights_that_no_initialiser_gives_are_shipped(written, tmp_path):
    source = written(initial=lambda shape: np.float32(3 + RNG.rand(*shape)))
    assert 'load_weights(HERE / "initial.weights.h5")' in source
    assert (tmp_path / "initial.weights.h5").exists()


def test_dropout_around_a_cell_is_proved_with_every_unit_kept(written):
    def recurrent(x):
        cell = rnn_cell.DropoutWrapper(rnn_cell.GRUCell(3), output_keep_prob=0.75)
        outputs, _ = tf.nn.dynamic_rnn(cell, tf.reshape(x, [-1, 2, 3]), dtype=tf.float32)
        return tf.reshape(outputs, [-1, 6])

    source = written(first=recurrent)
    assert "Dropout(0.25" in source and "The proof kept every unit" in source


def test_moving_averages_that_the_program_never_updates_are_mentioned(written):
    def normalised(x):
        return layers.batch_normalization(x, training=tf.placeholder_with_default(True, ()))

    source = written(first=normalised)
    assert "How batch normalisation keeps its moving averages" in source


def test_a_model_may_end_in_a_sum_of_branches(written):
    def with_a_shortcut(y, logits, weights):
        images = logits.graph.get_tensor_by_name("x:0")
        return cross_entropy(y, logits + layers.dense(images, 3), weights)

    assert "layers.Add(" in written(loss=with_a_shortcut)


def test_a_model_may_end_in_the_mean_of_a_stack(written):
    def with_a_second_opinion(y, logits, weights):
        other = layers.dense(logits.graph.get_tensor_by_name("x:0"), 3)
        return cross_entropy(y, tf.reduce_mean(tf.stack([logits, other]), 0), weights)

    assert "GlobalAveragePooling1D(" in written(loss=with_a_second_opinion)


def test_a_layer_that_the_optimiser_leaves_alone_is_frozen(written):
    def fixed(x):
        return tf.tanh(x @ tf.Variable(tf.random_normal([6, 6]), trainable=False))

    assert "trainable=False" in written(first=fixed)


REFUSED = {
    "holds weights that the graph computed": {
        "first": lambda x: x @ tf.nn.l2_normalize(tf.Variable(tf.random_normal([6, 6])), 0)
    },
    "no exact equal": {"optimizer": lambda _: tf.train.FtrlOptimizer(0.1)},
    "changes its gradients": {"clip": lambda gradients: [tf.sign(each) for each in gradients]},
    "another way than L1 or L2": {"loss": lambda y, z, w: cross_entropy(y, z, w) + tf.norm(w[0])},
    "reads global_step, which changes": {
        "loss": lambda y, z, w: (
            cross_entropy(y, z, w) * tf.cast(tf.train.get_or_create_global_step() < 99, "float")
        )
    },
    "loss reads .* as well as": {
        "loss": lambda y, z, w: cross_entropy(y, z, w) + tf.reduce_mean(z.op.inputs[0])
    },
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_carried_over_is_refused_and_nothing_is_written(written, tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        written(**REFUSED[cause])
    assert not list(tmp_path.iterdir())


def test_a_wrong_recipe_does_not_get_past_the_proof(written, monkeypatch, tmp_path):
    monkeypatch.setattr(migrating, "regularizers_of", lambda step: {})
    with pytest.raises(InputError, match=r"could not be proved equal.* at loss"):
        written(loss=lambda y, z, w: cross_entropy(y, z, w) + 0.01 * tf.nn.l2_loss(w[0]))
    assert not list(tmp_path.iterdir())
