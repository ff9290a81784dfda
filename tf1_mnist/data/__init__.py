"""MNIST-format files and TensorFlow 1's loader, in NumPy alone."""

from tf1_mnist.data.batches import Batches, Era
from tf1_mnist.data.loader import DataSet, Datasets, read_data_sets
from tf1_mnist.data.sources import MnistArrays, contains_dataset, load_dataset

__all__ = [
    "Batches",
    "DataSet",
    "Datasets",
    "Era",
    "MnistArrays",
    "contains_dataset",
    "load_dataset",
    "read_data_sets",
]
