"""`tf.contrib.learn`, the predecessor of Estimator, implemented on `tf.estimator`."""
