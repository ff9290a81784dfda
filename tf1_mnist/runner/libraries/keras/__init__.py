"""`keras` and `tf.keras` as they were with TensorFlow 1.15."""
