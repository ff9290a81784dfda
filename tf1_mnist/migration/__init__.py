"""Migration from TensorFlow 1 to Keras 3: conversion, parity checks and the tutorials' models."""

from tf1_mnist.migration.conversion import Conversion, convert
from tf1_mnist.migration.parity_check import Parity, Stage, check_parity
from tf1_mnist.migration.programs.migrating import Migration, migrate
from tf1_mnist.migration.tutorial_parity import parity
from tf1_mnist.migration.weights import lstm_weights_to_keras

__all__ = [
    "Conversion",
    "Migration",
    "Parity",
    "Stage",
    "check_parity",
    "convert",
    "lstm_weights_to_keras",
    "migrate",
    "parity",
]
