def test_ops_pinned_to_missing_device_use_soft_placement(run_script):
    result = run_script("""
        import tensorflow as tf
        with tf.device("/gpu:63"):
            count = tf.Variable(2.0)
        config = tf.ConfigProto()
        for session in tf.Session(), tf.InteractiveSession(config=config):
            session.run(count.initializer)
            print(session.run(count), config.allow_soft_placement)
    """)
    assert result.stdout == "2.0 False\n" * 2, result.stderr
