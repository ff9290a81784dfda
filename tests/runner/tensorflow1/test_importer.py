from support import run_python

IS_TF32_ENABLED = "tf.config.experimental.tensor_float_32_execution_enabled()"


def test_run_disables_tensor_float_32_and_reports_unknown_op_count_once(run_script):
    result = run_script(f"""
        import tensorflow as tf
        print({IS_TF32_ENABLED})
        tf.set_random_seed(1)
        for _ in range(2):
            tf.eye(2, tf.constant(3))
    """)
    assert result.stdout == "False\n", result.stderr
    assert result.stderr.count("the op count of this eye call on TensorFlow 1.15 is unknown") == 1


def test_enable_disables_tensor_float_32_and_second_call_changes_the_era(tmp_path):
    result = run_python(
        "import tensorflow as tf, tf1_mnist\n"
        f"print({IS_TF32_ENABLED})\n"
        "for era in 'late', 'early', 'late':\n"
        "    tf1_mnist.enable(loader_era=era)\n"
        "    import tensorflow as tf\n"
        f"    print({IS_TF32_ENABLED}, bool(tf.nn.rnn_cell.LSTMCell(4, 28)._use_peepholes))\n",
        tmp_path,
    )
    assert result.stdout.splitlines() == ["True", "False True", "False False", "False True"]
