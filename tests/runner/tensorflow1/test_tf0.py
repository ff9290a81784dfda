def test_initialize_all_variables_includes_epoch_counters(run_script):
    result = run_script(
        """
        import tensorflow as tf
        with tf.name_scope("input"):
            number = tf.train.range_input_producer(2, num_epochs=2, shuffle=False).dequeue()
        session = tf.Session()
        session.run(tf.initialize_all_variables())
        tf.train.start_queue_runners(session)
        print([session.run(number) for _ in range(4)])
        session.run(number)
        """
    )
    assert result.stdout == "[0, 1, 0, 1]\n"
    assert "OutOfRangeError" in result.stderr


def test_softmax_accepts_name_second_and_gfile_has_size_method(run_script):
    result = run_script(
        """
        import tensorflow as tf
        named, by_axis = tf.nn.softmax([[0.0, 0.0]], "answer"), tf.nn.softmax([[0.0, 0.0]], 0)
        print(named.op.name, *tf.Session().run([named, by_axis]))
        open("five", "w").write("bytes")
        print(tf.gfile.GFile("five").Size())
        """
    )
    assert result.stdout == "answer [[0.5 0.5]] [[1. 1.]]\n5\n"
