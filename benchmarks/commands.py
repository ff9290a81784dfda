"""Time `export`, `check`, `convert` and `migrate` on a small and a large program."""

import sys
import tempfile
from pathlib import Path

from measurement import measure_process, print_table

PROGRAM = """
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
features = tf.reshape(x, [-1, 28, 28, 1])
for channels in {channels}:
    features = tf.layers.conv2d(features, channels, 5, activation=tf.nn.relu)
    features = tf.layers.max_pooling2d(features, 2, 2)
features = tf.layers.flatten(features)
for units in {units}:
    features = tf.layers.dense(features, units, tf.nn.relu)
loss = tf.losses.softmax_cross_entropy(y, tf.layers.dense(features, 10))
step = tf.train.AdamOptimizer().minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(60):
        session.run(step, dict(zip((x, y), mnist.train.next_batch(50))))
    tf.train.Saver().save(session, {checkpoint!r})
"""
SIZES = {"LeNet": ([6, 16], [120, 84]), "Large convnet": ([32, 64], [1024, 1024, 256])}
COMMAND = sys.executable, "-m", "tf1_mnist"
TIMED_CALL = """
import sys, time, tf1_mnist
start_time = time.perf_counter()
getattr(tf1_mnist, sys.argv[1])(*sys.argv[2:])
print(time.perf_counter() - start_time)
"""


def _time_cli_and_api(*arguments: object) -> str:
    """Format the seconds of a command, and of the Python function of the same name."""
    api_seconds = float(
        measure_process(sys.executable, "-c", TIMED_CALL, *arguments).stdout.split()[-1]
    )
    return f"{measure_process(*COMMAND, *arguments).seconds:.1f} / {api_seconds:.1f}"


def benchmark_commands() -> None:
    """Print a table with a row for each of `SIZES`."""
    rows = []
    for name, (channels, units) in SIZES.items():
        with tempfile.TemporaryDirectory() as directory:
            program = Path(directory, "train.py")
            checkpoint = str(Path(directory, "saved", "model"))
            source = PROGRAM.format(channels=channels, units=units, checkpoint=checkpoint)
            program.write_text(source)
            check_times = _time_cli_and_api("check", program)
            migrate_times = _time_cli_and_api("migrate", program, "migrated")
            measure_process(*COMMAND, "run", program)
            convert_times = _time_cli_and_api("convert", checkpoint, "converted")
            rows.append((name, check_times, convert_times, migrate_times))
    rows.append((f"`export`: {_time_cli_and_api('export', 'lstm', 'lesson.py')}", "", "", ""))
    print_table(
        "Commands", ("Seconds, command line / Python", "`check`", "`convert`", "`migrate`"), rows
    )
