"""The commonly used parts of `tf.contrib` that no current library provides."""
