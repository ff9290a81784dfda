"""Runs unmodified TensorFlow 1 programs. No other part of the package patches anything."""

from tf1_mnist.runner.live import enable, load_ipython_extension
from tf1_mnist.runner.notebooks.comparison import ComparedLine
from tf1_mnist.runner.notebooks.verdict import Consistency, EvaluatedNumber
from tf1_mnist.runner.running import RunResult, run

__all__ = [
    "ComparedLine",
    "Consistency",
    "EvaluatedNumber",
    "RunResult",
    "enable",
    "load_ipython_extension",
    "run",
]
