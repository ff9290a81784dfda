"""The fast path must be indistinguishable from `Session.run`."""

import collections
import math

import numpy as np
import pytest

from tf1_mnist.tf_compat.imports import import_quietly, quiet, tf

fast_path = import_quietly("tf1_mnist.tf_compat.fast_path")


@pytest.fixture(params=[0, math.inf], ids=["in a pool", "in the caller's thread"])
def session_class(request, monkeypatch):
    """A session class that makes its plans after the first call, and counts its slow-path calls."""
    monkeypatch.setattr(fast_path, "_SECONDS_SAVED_PER_CALL", 1e6)
    monkeypatch.setattr(fast_path, "_MAX_CALL_SECONDS", math.inf)
    monkeypatch.setattr(fast_path, "_MAX_INLINE_CALL_SECONDS", request.param)

    class Session(tf.Session):
        slow_path_count = 0

        @fast_path.add_fast_path
        def _run(self, *arguments):
            self.slow_path_count += 1
            return super()._run(*arguments)

    with tf.Graph().as_default(), quiet():
        yield Session


def test_training_with_dropout_is_bit_identical(session_class):
    tf.set_random_seed(3)
    x, keep = tf.placeholder(tf.float32, [None, 20]), tf.placeholder(tf.float32)
    weights = tf.Variable(tf.random_normal([20, 5]), use_resource=False)
    loss = tf.reduce_mean(tf.square(tf.nn.dropout(tf.tanh(x @ weights), rate=1 - keep)))
    step, start = tf.train.AdamOptimizer().minimize(loss), tf.global_variables_initializer()

    def run_training(session):
        rng, seen = np.random.RandomState(0), []
        session.run(start)
        for size in [4, 4, 4, 7, 4, 1] * 3:
            seen.append(session.run([step, loss], {x: rng.rand(size, 20), keep: 0.5})[1])
            # Another call draws from the same stream of masks.
            seen.append(session.run(loss, {keep: 1, x: rng.rand(20, 3).T}))
            seen.append(session.run(weights))
        return seen

    with tf.Session() as reference, session_class() as candidate:
        for expected, actual in zip(run_training(reference), run_training(candidate), strict=True):
            assert type(actual) is type(expected)
            np.testing.assert_array_equal(actual, expected)
        assert candidate.slow_path_count == 4


@pytest.mark.parametrize("use_resource", [False, True])
def test_feed_aliasing_is_unchanged(session_class, use_resource):
    value = tf.placeholder(tf.float32, [64])
    variable = tf.Variable(value, use_resource=use_resource)

    def compare_sums(session):
        buffer = np.zeros(96, np.float32)
        # TensorFlow copies a feed unless it is aligned, which one of these is.
        for fed in (buffer[start : start + 64] for start in range(32)):
            session.run(variable.initializer, {value: fed})
            buffer += 1
            yield session.run(variable).sum() == fed.sum()

    assert sum(compare_sums(session_class())) == sum(compare_sums(tf.Session()))


def test_results_keep_the_structure_of_the_fetches(session_class):
    x = tf.placeholder(tf.int32, [], name="x")
    double, nothing, pair = x * 2, tf.no_op(), collections.namedtuple("Pair", "a b")
    forms = [
        double,
        nothing,
        [double, nothing, double],
        (double, [double]),
        {"b": double, "a": (nothing,)},
        {"a": (nothing,), "b": double},
        pair(double, nothing),
        double.name,
        [x, double],
        tf.as_string(x),
        [],
    ]
    with tf.Session() as reference, session_class() as candidate:
        for value in range(3):
            for form in forms:
                for feed in {x: value}, {"x:0": value}:
                    assert repr(candidate.run(form, feed)) == repr(reference.run(form, feed))


def test_mutated_fetches_are_resolved_again(session_class):
    fetches = {"values": [tf.constant(1)]}
    with session_class() as session:
        for _ in range(3):
            session.run(fetches)
        first = fetches["values"][0]
        fetches["values"][0], fetches["more"] = tf.constant(2), first
        assert session.run(fetches) == {"values": [2], "more": 1}
        assert session.run({"values": [first]}) == {"values": [1]}


def test_error_messages_are_unchanged(session_class):
    rows, scale = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32)
    picked = tf.gather([1.0, 2.0], rows) * scale
    bad_rows = [[0]], [5], 2**40, "a", [[0], [0, 1]], None, rows, [rows]
    bad_feeds = [{rows: value, scale: 1.0} for value in bad_rows] + [{rows: [0], scale: 2**24 + 1}]

    def get_outcome(session, feed):
        try:
            return repr(session.run(picked, feed))
        except Exception as error:
            return type(error), str(error)

    def iterate_outcomes(session):
        good = {rows: [0], scale: 1.0}
        with session:
            yield from (get_outcome(session, feed) for feed in [good] * 3 + bad_feeds)
        yield get_outcome(session, good)

    assert list(iterate_outcomes(session_class())) == list(iterate_outcomes(tf.Session()))


def test_denormals_are_flushed_only_inside_the_call(session_class):
    x = tf.placeholder(tf.float32)
    tiny = x * x
    with session_class() as session:
        assert [session.run(tiny, {x: 1e-20}) for _ in range(3)] == [0, 0, 0]
    assert np.float32(1e-20) * np.float32(1e-20) > 0
