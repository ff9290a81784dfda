from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_output

from tf1_mnist.data import Era
from tf1_mnist.runner.process import launch

BEFORE_1_0, UNTIL_1_0, LATE = (Era.EARLY, True), (Era.EARLY, False), (Era.LATE, False)


def detect_version(path, **options):
    request = launch.prepare_request(path, **options)
    return request.era, request.before_1_0


@pytest.mark.parametrize(
    "source, expected",
    [
        ("y = tf.mul(a, b)\nprint y", BEFORE_1_0),
        ("tf.nn.softmax_cross_entropy_with_logits(\n    logits, y)", BEFORE_1_0),
        ("tf.nn.softmax_cross_entropy_with_logits(\n    logits = a, labels=y)", LATE),
        ("tf.split(0, steps, x)", BEFORE_1_0),
        ("tf.split(x, steps, 0)", LATE),
        ("def main(_):\n  log()\ndef log():\n  tf.scalar_summary('a', 1)", BEFORE_1_0),
        ("from helpers import used, unused\nused()", BEFORE_1_0),
        ("from helpers import used, unused", LATE),
        ("tf.initialize_all_variables(); tf.reduce_sum(x, reduction_indices=1)", LATE),
        ("# tf.mul(a, b)\n'''\ntf.pack(xs)\n'''", LATE),
        ("try:\n  tf.train.SummaryWriter(a)\nexcept Exception:\n  pass", LATE),
        ("if new:\n  tf.stack(xs)\nelse:\n  tf.pack(xs)", LATE),
        ("tf.mul = tf.multiply\ntf.mul(a, b)", LATE),
        ("tf.mul(a, b)\ntf.nn.leaky_relu(a)", LATE),
    ],
)
@pytest.mark.unit
def test_only_a_call_that_tensorflow_1_rejects_selects_the_early_era(source, expected):
    Path("helpers.py").write_text("def used():\n  tf.neg(a)\ndef unused():\n  tf.sub(a, b)")
    Path("a.py").write_text(source)
    assert detect_version("a.py") == expected


@pytest.mark.parametrize(
    "kernel, cell_metadata, source, printed, expected",
    [
        ("2.7.11", {"collapsed": False}, "", "0.92", UNTIL_1_0),
        ("2.7.11", {"collapsed": False}, "tf.initialize_all_variables()", "0.92", BEFORE_1_0),
        ("2.7.12", {}, "", "0.92", LATE),
        ("3.6.5", {"collapsed": False}, "", "0.92", LATE),
        ("2.7.11", {"collapsed": False}, "", "", LATE),
        ("2.7.12", {"collapsed": False}, "", "read_data_sets (from tensorflow.contrib", LATE),
        ("2.7.12", {"collapsed": False}, "tf.data.Dataset", "0.92", LATE),
        ("2.7.12", {"collapsed": False}, "tf.__version__", "'1.4.0'", LATE),
        ("3.6.5", {}, "tf.__version__", "'0.12.1'", BEFORE_1_0),
        ("3.6.5", {}, "pd.__version__", "'0.12.1'", LATE),
        ("3.6.5", {}, "", "TensorFlow version: 1.0.1", UNTIL_1_0),
    ],
)
@pytest.mark.unit
def test_notebook_version_is_detected_from_its_last_run(
    write_notebook, kernel, cell_metadata, source, printed, expected
):
    outputs = [new_output("stream", text=printed)]
    cell = new_code_cell(source or "1", execution_count=1, outputs=outputs, metadata=cell_metadata)
    path = write_notebook(cell, language_info={"name": "python", "version": kernel})
    assert detect_version(path) == expected


def test_era_sets_the_batch_order_is_reported_and_can_be_overridden(run_script):
    source = """
        import input_data
        print(input_data.read_data_sets("data").test.next_batch(20)[1][:9])
        unused = lambda: tf.mul(1, 2)
    """
    result = run_script(source)
    assert result.stdout == "[7 2 1 0 4 1 4 9 5]\n"
    assert result.stderr.startswith("tf1-mnist: early era (TensorFlow 0.x): it uses `tf.mul`")
    assert result.stderr.count("\n") == 1
    assert detect_version("tutorial.py", loader_era="late") == LATE
