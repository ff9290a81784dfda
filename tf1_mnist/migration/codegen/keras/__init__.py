"""Generates Keras 3 source from layers."""
