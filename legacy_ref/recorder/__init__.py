"""Record and compare results of real TensorFlow 1. This package runs on Python 3.10 or later."""
