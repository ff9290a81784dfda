"""`check_parity` on graphs that a user brings."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

from tf1_mnist import InputError, check_parity
from tf1_mnist.tf_compat.imports import layers, quiet, tf
from tf1_mnist.tolerances import MAX_TOLERANCE

RNG = np.random.RandomState(0)
BATCHES = [(np.float32(RNG.rand(16, 6)), RNG.randint(3, size=16)) for _ in range(4)]


@contextlib.contextmanager
def create_graph():
    with tf.Graph().as_default(), quiet():
        tf.set_random_seed(0)
        built = SimpleNamespace(session=tf.Session())
        yield built
        built.session.run(tf.global_variables_initializer())


def build_classifier(hidden=tf.nn.relu, initial=None, optimizer=None, minimize=None):
    """Return a function that checks a Keras model against this graph."""
    initial = initial or (lambda shape: tf.random_normal(shape, stddev=0.1))
    with create_graph() as built:
        x, y = tf.placeholder(tf.float32, [None, 6]), tf.placeholder(tf.int64, [None])
        middle = hidden(x @ tf.Variable(initial([6, 5])) + tf.Variable(initial([5])))
        logits = middle @ tf.Variable(initial([5, 3])) + tf.Variable(initial([3]))
        loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
        optimizer = optimizer() if optimizer else tf.train.AdamOptimizer()
        step = minimize(optimizer, loss) if minimize else optimizer.minimize(loss)
    parts = {"inputs": x, "labels": y, "logits": logits, "loss": loss, "train_op": step}

    def check_model(model, batches=BATCHES, **options):
        return check_parity(built.session, model, batches, **parts | options)

    check_model.session = built.session
    return check_model


@pytest.fixture
def mlp(keras):
    def build_model(
        activation="relu", optimizer=None, between=(), model_class=keras.Sequential, **options
    ):
        first = keras.layers.Dense(5, activation, name="hidden", **options)
        model = model_class([keras.Input((6,)), first, *between, keras.layers.Dense(3, name="out")])
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(optimizer or keras.optimizers.Adam(epsilon=1e-8), loss)
        return model

    return build_model


def test_equal_models_agree_and_the_result_lists_what_was_not_compared(mlp):
    check, model = build_classifier(), mlp()
    before = model.get_weights()
    result = check(model)
    assert (result.agrees, result.verdict, result.stages[-1].name) == (True, "equal", "step 4")
    assert "Not compared: a schedule that changes after step 4" in str(result)
    assert all(map(np.array_equal, before, model.get_weights()))


@pytest.mark.parametrize("initial", [None, lambda shape: tf.zeros(shape)])
def test_adamw_is_not_adam(keras, mlp, initial):
    result = build_classifier(initial=initial)(mlp(optimizer=keras.optimizers.AdamW(epsilon=1e-8)))
    assert (result.verdict, result.failure.name) == ("differs", "step 1")
    assert "decays the weights" in str(result)


def test_zero_weights_hide_neither_an_activation_nor_a_regularizer(mlp):
    check = build_classifier(initial=tf.zeros)
    failure = check(mlp("tanh")).failure
    assert (failure.name, failure.weights) == ("logits", "random")
    assert check(mlp(kernel_regularizer="l2")).failure.name == "loss"
    assert check(mlp())


def test_a_limit_that_the_given_weights_do_not_reach_is_detected(keras, mlp):
    check = build_classifier()
    assert check(mlp("relu6")).failure.weights == "large random"
    clipping = keras.optimizers.Adam(epsilon=1e-8, global_clipnorm=5.0)
    assert check(mlp(optimizer=clipping)).failure.weights == "large random"


def test_a_small_learning_rate_hides_no_difference_in_the_optimizer(keras, mlp):
    check = build_classifier(optimizer=lambda: tf.train.GradientDescentOptimizer(1e-6))
    assert not check(mlp(optimizer=keras.optimizers.SGD(2e-6)))


def test_updates_too_small_to_see_are_inconclusive(keras, mlp):
    check = build_classifier(optimizer=lambda: tf.train.GradientDescentOptimizer(1e-12))
    result = check(mlp(optimizer=keras.optimizers.SGD(3e-12)))
    assert (result.agrees, result.verdict) == (False, "inconclusive")


@pytest.mark.parametrize("stops_gradient", [False, True])
def test_a_unit_on_relus_kink_neither_fails_equal_models_nor_excuses_unequal_ones(
    keras, stops_gradient
):
    # The hidden unit's input is 0 in TF1 and one float32 step above in Keras.
    with create_graph() as built:
        x, y = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.float32, [None, 1])
        outputs = tf.nn.relu(x @ tf.Variable([[1.0]]) + tf.Variable([-1.0])) + 1000
        loss = tf.reduce_mean(tf.square(outputs - y))
        step = tf.train.GradientDescentOptimizer(0.001).minimize(loss)
    first = [keras.Input((1,)), keras.layers.Rescaling(1 + 2**-23), keras.layers.Dense(1, "relu")]
    cut = [keras.layers.Lambda(keras.ops.stop_gradient)] * stops_gradient
    model = keras.Sequential([*first, *cut, keras.layers.Rescaling(1, 1000)])
    model.compile(keras.optimizers.SGD(0.001), "mse")
    batch = np.float32([[1], [2]]), np.float32([[0], [0]])
    parts = {"inputs": x, "labels": y, "logits": outputs, "loss": loss, "train_op": step}
    result = check_parity(built.session, model, [batch], **parts)
    assert result.verdict == ("differs" if stops_gradient else "equal")
    assert max(stage.tolerance for stage in result.stages) <= MAX_TOLERANCE


def test_a_graph_that_is_numerically_unstable_is_inconclusive(keras, mlp):
    check = build_classifier(hidden=lambda h: tf.sin(h * 3e7))
    rounded_otherwise = mlp(lambda h: keras.ops.sin(h * 3e7 * (1 + 2**-23)))
    result = check(rounded_otherwise, loss=None, train_op=None)
    assert (result.agrees, result.verdict) == (False, "inconclusive")
    assert str(result).startswith("Inconclusive at logits")


def test_dropout_is_compared_with_the_same_masks(keras, mlp):
    check = build_classifier(lambda h: tf.nn.dropout(h, tf.placeholder(tf.float32, name="keep")))
    feeds = {"feeds": {"keep:0": 1.0}, "training_feeds": {"keep:0": 0.75}}
    assert check(mlp(None, between=[keras.layers.Dropout(0.25)]), **feeds)
    wrong = check(mlp(None, between=[keras.layers.Dropout(0.75)]), **feeds)
    assert wrong.failure.where == "training mode" and "1 - keep_prob" in str(wrong)
    with pytest.raises(InputError, match=r"must feed .* 'keep'"):
        check(mlp(None))


def test_dropout_behind_a_training_flag_is_compared_too(keras, mlp):
    check = build_classifier(lambda h: layers.dropout(h, training=tf.placeholder(bool, (), "flag")))
    assert check(mlp(None, between=[keras.layers.Dropout(0.5)]), training="flag:0")


@pytest.mark.parametrize("updates", [True, False])
def test_batch_normalization_needs_its_update_ops(keras, mlp, updates):
    def build_train_op(optimizer, loss):
        return [optimizer.minimize(loss), *tf.get_collection(tf.GraphKeys.UPDATE_OPS) * updates]

    def normalize_batch(h):
        return layers.batch_normalization(h, training=tf.placeholder(bool, (), "flag"))

    # The bias before it has a gradient that is all rounding, of which Adam makes a full step.
    check = build_classifier(normalize_batch, minimize=build_train_op)
    result = check(mlp(None, between=[keras.layers.BatchNormalization()]), training="flag:0")
    assert (result.agrees, "UPDATE_OPS" in str(result)) == (updates, not updates)


@pytest.mark.parametrize(
    ("batch_size", "epsilon", "verdicts"),
    [(None, 1e-3, {"equal"}), (None, 1.1e-3, {"differs"}), (256, 1e-3, {"equal", "inconclusive"})],
)
def test_the_drift_of_a_large_batchs_sums_is_no_difference(
    keras, dataset, batch_size, epsilon, verdicts
):
    # How far the sums drift depends on the kernel: 6e-4 on TensorFlow 2.16.
    with create_graph() as built:
        x, flag = tf.placeholder(tf.float32, [batch_size, 28, 28, 1]), tf.placeholder(bool, ())
        maps = layers.batch_normalization(layers.conv2d(x, 2, 3), training=flag)
    stack = keras.layers.Conv2D(2, 3), keras.layers.BatchNormalization(epsilon=epsilon)
    model = keras.Sequential([keras.Input((28, 28, 1)), *stack])
    images = dataset.test_images[:256, :, :, None] / np.float32(255)
    result = check_parity(built.session, model, [images], inputs=x, logits=maps, training=flag)
    assert result.verdict in verdicts
    assert ("batches of more than 8" in str(result)) == bool(result.examples)


@pytest.mark.parametrize("stops_gradient, verdict", [(False, "equal"), (True, "differs")])
def test_a_convnets_gradients_are_compared_through_batch_normalization(
    keras, dataset, stops_gradient, verdict
):
    with create_graph() as built:
        x, y = tf.placeholder(tf.float32, [None, 28, 28, 1]), tf.placeholder(tf.int64, [None])
        flag, maps = tf.placeholder(bool, ()), x
        for _ in range(2):
            maps = layers.conv2d(maps, 4, 3, activation=tf.nn.relu)
            maps = layers.batch_normalization(maps, training=flag)
        logits = layers.dense(tf.reduce_mean(maps, [1, 2]), 10)
        loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
    stack = [keras.Input((28, 28, 1))]
    for _ in range(2):
        stack += [keras.layers.Conv2D(4, 3, activation="relu"), keras.layers.BatchNormalization()]
    # The same values, with a gradient that is 1% too small.
    stack += [
        keras.layers.Lambda(lambda h: h + 0.01 * (keras.ops.stop_gradient(h) - h))
    ] * stops_gradient
    model = keras.Sequential(
        [*stack, keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(10)]
    )
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    batch = dataset.test_images[:32, :, :, None] / np.float32(255), dataset.test_labels[:32]
    parts = {"inputs": x, "labels": y, "logits": logits, "loss": loss, "training": flag}
    assert check_parity(built.session, model, [batch], **parts).verdict == verdict


def test_a_batch_can_feed_its_own_learning_rate(keras, mlp):
    rate = lambda: tf.placeholder(tf.float32, name="rate")  # noqa: E731
    check = build_classifier(optimizer=lambda: tf.train.GradientDescentOptimizer(rate()))
    batches = [(*batch, {"rate:0": 0.5**n}) for n, batch in enumerate(BATCHES)]
    schedule = keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5)
    assert check(mlp(optimizer=keras.optimizers.SGD(schedule)), batches)


def test_rmsprop_agrees_once_its_accumulator_starts_at_one(keras, mlp):
    check = build_classifier(optimizer=lambda: tf.train.RMSPropOptimizer(0.01))
    model = mlp(optimizer=keras.optimizers.RMSprop(0.01, epsilon=1e-10))
    assert "starts its accumulator at 1" in str(check(model))
    for variable in model.optimizer.variables[2:]:
        variable.assign(np.ones(variable.shape))
    assert check(model)


def test_a_models_own_train_step_is_what_is_compared(keras, mlp):
    class Twice(keras.Sequential):
        def train_step(self, data):
            super().train_step(data)
            return super().train_step(data)

    assert build_classifier()(mlp(model_class=Twice)).failure.name == "step 1"


def test_forward_only_needs_no_labels_and_can_leave_the_weights(keras):
    check = build_classifier()
    stack = [keras.Input((6,)), keras.layers.Dense(5, "relu"), keras.layers.Dense(3)]
    model, images = keras.Sequential(stack), [batch[0] for batch in BATCHES]
    result = check(model, images, labels=None, loss=None, train_op=None, keep_weights=True)
    assert [stage.name for stage in result.stages if stage.agrees] == ["variables", "logits"]
    assert "Not compared: the loss, the optimizer" in str(result)
    assert np.array_equal(model.get_weights()[0], check.session.run(_get_first_variable(check)))


def _get_first_variable(check):
    return check.session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)[0]


def test_an_autoencoder_trains_without_labels(keras):
    with create_graph() as built:
        x = tf.placeholder(tf.float32, [None, 6])
        outputs = tf.sigmoid(x @ tf.Variable(tf.random_normal([6, 6])))
        loss = tf.reduce_mean(tf.square(outputs - x))
        step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss, tf.Variable(0))
    model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(6, "sigmoid", use_bias=False)])
    model.compile(keras.optimizers.SGD(0.1, 0.9), "mse")
    parts = {"inputs": x, "logits": outputs, "loss": loss, "train_op": step}
    assert check_parity(built.session, model, [batch[0] for batch in BATCHES], **parts)
