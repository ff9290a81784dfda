"""Watches a program's first training steps, here or on real TensorFlow 1."""
