"""The files in saved/ and the expected values come from saved/make.py on the real releases."""

from pathlib import Path

import pytest

SAVED = Path(__file__).with_name("saved")


def test_models_of_earlier_releases_restore_and_resume_training(run_script):
    result = run_script(
        """
        import sys
        import numpy as np
        import tensorflow as tf

        saved = sys.argv[1]
        with tf.Graph().as_default(), tf.Session() as session:
            tf.saved_model.loader.load(session, ["serve"], saved + "/normalized")
            session.run("step")
            print(session.run("answer:0"))

        with tf.Graph().as_default(), tf.Session() as session:
            saver = tf.train.import_meta_graph(saved + "/normalized.meta")
            saver.restore(session, saved + "/normalized/variables/variables")
            session.run("step")
            print(session.run("answer:0"))

        with tf.Graph().as_default(), tf.Session() as session:
            cells = tf.nn.rnn_cell
            cell_types = cells.BasicLSTMCell, cells.GRUCell, cells.LSTMCell
            stack = cells.MultiRNNCell([cell_type(2) for cell_type in cell_types])
            rows = tf.constant(np.linspace(-1, 1, 16).reshape(2, 4, 2), tf.float32)
            outputs = tf.nn.dynamic_rnn(stack, rows, dtype=tf.float32)[0]
            tf.train.Saver().restore(session, saved + "/cells")
            print(np.exp(session.run(outputs)).sum())

            tf.get_variable("unsaved", [1])
            tf.train.Saver().restore(session, saved + "/cells")
        """,
        str(SAVED),
    )
    outputs = list(map(float, result.stdout.split()))
    assert outputs == pytest.approx([1.5097075, 1.5097075, 13.963249], rel=1e-4), result.stderr
    assert result.exit_status == 1
    assert "unsaved not found in checkpoint" in result.stderr
