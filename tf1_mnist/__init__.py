"""TensorFlow 1 MNIST tutorials that run today, with the results they gave then.

Importing this package patches nothing, and does not import TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf1_mnist.errors import InputError as InputError
    from tf1_mnist.migration import check_parity as check_parity
    from tf1_mnist.migration import convert as convert
    from tf1_mnist.migration import lstm_weights_to_keras as lstm_weights_to_keras
    from tf1_mnist.migration import migrate as migrate
    from tf1_mnist.migration import parity as parity
    from tf1_mnist.reproduction.experiment import train as train
    from tf1_mnist.reproduction.reproduce import Reproduction as Reproduction
    from tf1_mnist.reproduction.reproduce import reproduce as reproduce
    from tf1_mnist.reproduction.result import Result as Result
    from tf1_mnist.reproduction.tutorials import TUTORIALS as TUTORIALS
    from tf1_mnist.runner import enable as enable
    from tf1_mnist.runner import load_ipython_extension as load_ipython_extension
    from tf1_mnist.runner import run as run
    from tf1_mnist.tutorials import export as export
    from tf1_mnist.verification.checks import check as check
    from tf1_mnist.verification.rewrites.verify import verify as verify

_MODULE_BY_NAME = {
    "InputError": "errors",
    "Reproduction": "reproduction.reproduce",
    "Result": "reproduction.result",
    "TUTORIALS": "reproduction.tutorials",
    "check": "verification.checks",
    "check_parity": "migration",
    "convert": "migration",
    "enable": "runner",
    "export": "tutorials",
    "load_ipython_extension": "runner",
    "lstm_weights_to_keras": "migration",
    "migrate": "migration",
    "parity": "migration",
    "reproduce": "reproduction.reproduce",
    "run": "runner",
    "verify": "verification.rewrites.verify",
    "train": "reproduction.experiment",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
