"""`tf.estimator`, and `tf.contrib.learn` on top of it."""
