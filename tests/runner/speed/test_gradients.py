def test_fast_gradients_preserve_values_and_op_count(run_script):
    result = run_script("""
        import functools, numpy as np, tensorflow as tf
        from tensorflow.python.ops import math_grad
        from tf1_mnist.runner.speed import gradients

        tf.RegisterGradient("OriginalPow")(math_grad._PowGrad)
        tf.RegisterGradient("OriginalMatMul")(math_grad._MatMulGrad)
        wrappers = dict(Pow=gradients._build_pow_gradient, MatMul=gradients._build_matmul_gradient)
        for name, fast in wrappers.items():
            original = getattr(math_grad, f"_{name}Grad")
            fast = functools.wraps(original)(functools.partial(fast, original))
            tf.RegisterGradient(f"Fast{name}")(fast)
        rng = np.random.RandomState(0)
        images, weights = rng.randn(3, 1024), np.float32(rng.randn(1024, 512) / 30)

        def run_gradients(prefix, exponent, in_loop):
            graph = tf.Graph()
            overrides = {name: prefix + name for name in ("Pow", "MatMul")}
            with graph.as_default(), graph.gradient_override_map(overrides):
                x, w = (tf.placeholder("float", shape) for shape in ([None, 1024], weights.shape))
                step = lambda total, _: tf.reduce_mean(tf.pow(tf.matmul(x, w) - total, exponent))
                loss = tf.foldl(step, tf.zeros(2), 0.0) if in_loop else step(0.0, None)
                tensors = tf.gradients(loss, [x, w])
                values = tf.Session().run(tensors, {x: images, w: weights})
            return graph.version, values

        for case in (2, False), (2, True), (3, False):
            op_count, expected = run_gradients("Original", *case)
            fast_op_count, actual = run_gradients("Fast", *case)
            errors = (abs(a - b).max() / abs(a).max() for a, b in zip(expected, actual))
            print(fast_op_count == op_count, max(errors) < 1e-5)
    """)
    assert result.stdout.splitlines() == ["True True"] * 3, result.stderr
