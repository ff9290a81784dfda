"""Checkpoints that hold both the weights and their moving averages."""

import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from tf1_mnist import InputError, convert
from tf1_mnist.cli import main
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.readers.endpoints import find_endpoints
from tf1_mnist.migration.readers.formats import find_model, read_model
from tf1_mnist.migration.readers.loaded_model import LoadedModel
from tf1_mnist.migration.readers.weight_averages import select_weights
from tf1_mnist.migration.reference_graph import open_forward_pass
from tf1_mnist.tf_compat.imports import quiet, tf
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

VARIANTS = (
    *("plain", "renamed", "resource", "zero_debias", "zero_debias_resource", "by_hand"),
    *("swapping_saver", "saved_model"),
)


def assert_all_choices_match(model, recorded):
    inputs, output = find_endpoints(model.graph)
    with pytest.raises(InputError, match=r"--weights raw .* or --weights averaged for"):
        select_weights(model, output, None)
    for choice in "raw", "averaged":
        graph = select_weights(model, output, choice)
        with open_forward_pass(graph, output, [inputs], {}) as forward_pass:
            actual = forward_pass(graph.values, {inputs: recorded["inputs"]})
        assert compute_relative_error(recorded[choice], actual) < MIN_TOLERANCE


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_user_must_choose_and_gets_that_set(models, variant):
    model = read_model(find_model(models / f"averaged-{variant}"))
    assert_all_choices_match(model, np.load(models / f"averaged-{variant}.npz"))


@pytest.mark.parametrize("variant", ["plain", "renamed"])
def test_averages_are_found_when_the_graph_lacks_them(models, tmp_path, variant):
    source = models / f"averaged-{variant}"
    shutil.copytree(source, tmp_path / "copy", ignore=shutil.ignore_patterns("*.meta"))
    graph = read_model(find_model(source)).graph
    inference_graph = tf.GraphDef(node=graph.list_ancestors([find_endpoints(graph)[1]]))
    inference_graph.versions.CopyFrom(graph.graph_def.versions)
    (tmp_path / "graph.pb").write_bytes(inference_graph.SerializeToString())
    model = read_model(find_model(tmp_path / "copy"), str(tmp_path / "graph.pb"))
    assert_all_choices_match(model, np.load(models / f"averaged-{variant}.npz"))


def test_averages_are_found_with_a_tutorial_as_the_architecture(keras, tmp_path):
    kernel, bias = np.random.RandomState(0).rand(784, 10).astype("f"), np.ones(10, "f")
    tensors = {"Variable": kernel, "Variable_1": bias}
    tensors |= {f"{key}/ExponentialMovingAverage": 2 * value for key, value in tensors.items()}
    with tf.Graph().as_default(), quiet(), tf.Session() as session:
        saver = tf.train.Saver({key: tf.Variable(value) for key, value in tensors.items()})
        session.run(tf.global_variables_initializer())
        prefix = saver.save(session, str(tmp_path / "model"), write_meta_graph=False)
    with pytest.raises(InputError, match="moving averages"):
        convert(prefix, tmp_path / "out", architecture="logreg")
    result = convert(prefix, tmp_path / "out", architecture="logreg", weights="averaged")
    assert np.array_equal(result.model.get_weights()[0], 2 * kernel)


def test_the_command_writes_nothing_until_a_set_is_chosen(keras, models, tmp_path):
    arguments = ["convert", str(models / "averaged-plain"), str(tmp_path)]
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert CliRunner().invoke(main, [*arguments, "--weights", "averaged"]).exit_code == 0
    recorded = np.load(models / "averaged-plain.npz")
    actual = keras.saving.load_model(tmp_path / "model.keras")(recorded["inputs"])
    assert compute_relative_error(recorded["averaged"], actual) < MIN_TOLERANCE


def build_model(add_averages):
    """Return a model and its output. Every variable has a value of its own."""
    with tf.Graph().as_default() as graph, quiet():
        inputs, kernel = tf.placeholder(tf.float32, [None, 2]), tf.Variable(tf.eye(2), name="W")
        output = add_averages(inputs, kernel)
        variables = enumerate(tf.global_variables())
        values = {v.op.name: np.full(v.shape, index, np.float32) for index, v in variables}
    return LoadedModel(SavedGraph(graph.as_graph_def(), values, ["W"])), output.name


def average_loss_and_statistics(inputs, kernel):
    hidden = inputs @ kernel
    mean, covariance = tf.reduce_mean(hidden, 0), tf.transpose(hidden) @ hidden
    ema = tf.train.ExponentialMovingAverage(0.9)
    ema.apply([mean, covariance, tf.nn.l2_loss(kernel), tf.reduce_sum(hidden)])
    ema.apply([ema.average(mean)])
    return hidden - ema.average(mean)


def read_the_average(inputs, kernel):
    ema = tf.train.ExponentialMovingAverage(0.9)
    ema.apply([kernel])
    return inputs @ ema.average(kernel)


def train_with_named_slots(inputs, kernel):
    logits = inputs @ kernel
    tf.train.AdamOptimizer(name="solver").minimize(tf.reduce_sum(logits))
    return logits


@pytest.mark.parametrize(
    "add_averages", [average_loss_and_statistics, read_the_average, train_with_named_slots]
)
def test_other_state_needs_no_choice(add_averages):
    model, output = build_model(add_averages)
    assert select_weights(model, output, None) is model.graph
    with pytest.raises(InputError, match="holds no moving averages"):
        select_weights(model, output, "averaged")


def test_several_averages_of_one_weight_are_numbered():
    def add_two_averages(inputs, kernel):
        for name in "slow", "fast":
            tf.train.ExponentialMovingAverage(0.9, name=name).apply([kernel])
        return inputs @ kernel

    model, output = build_model(add_two_averages)
    with pytest.raises(InputError, match=r"averaged-1 for W/slow or .*averaged-2 for W/fast"):
        select_weights(model, output, "averaged")
    graph = select_weights(model, output, "averaged-2")
    assert np.array_equal(graph.values["W"], model.graph.values["W/fast"])
