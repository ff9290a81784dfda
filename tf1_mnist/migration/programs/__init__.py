"""From a TensorFlow 1 program to Keras 3 source that trains as it does."""
