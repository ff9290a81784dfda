"""Maps TensorFlow 1's variables to Keras 3's weights."""

import re
from collections.abc import Collection

import numpy as np

from tf1_mnist.errors import InputError

# Keras orders the gates input, forget, candidate, output. These are their indices in TF1.
_TF1_GATE_INDICES = [0, 2, 1, 3]
_OPTIMIZER_COUNTER = re.compile(r"(.*/)?(beta[12]_power|global_step)(_\d+)?")


def lstm_weights_to_keras(
    kernel: np.ndarray, bias: np.ndarray, forget_bias: float = 1.0
) -> list[np.ndarray]:
    """Convert the variables of a TF1 LSTM cell to the weights of a Keras `LSTM`.

    Args:
        kernel: The cell's kernel, of shape (features + units, 4 * units).
        bias: The cell's bias, of shape (4 * units,).
        forget_bias: The cell's argument of that name. TF1 adds it at run time, so no checkpoint
            holds it.

    Returns:
        `[kernel, recurrent_kernel, bias]`, for `set_weights`.

    Raises:
        InputError: If the shapes are not those of an LSTM cell.
    """
    kernel, bias = np.asarray(kernel), np.asarray(bias)
    units, remainder = divmod(bias.size, 4)
    if remainder or kernel.ndim != 2 or kernel.shape[1:] != bias.shape or len(kernel) <= units:
        raise InputError(
            f"A kernel of shape {kernel.shape} and a bias of shape {bias.shape} are no LSTM "
            "cell's. Give (features + units, 4 * units) and (4 * units,)."
        )
    columns = np.arange(4 * units).reshape(4, units)[_TF1_GATE_INDICES].ravel()
    kernel, bias = kernel[:, columns], bias[columns]
    bias[units : 2 * units] += forget_bias
    return [kernel[:-units], kernel[-units:], bias]


def exclude_optimizer_state(names: Collection[str]) -> list[str]:
    """Return the variable names without step counters and optimizer slots such as `W/Adam`."""
    return [
        name
        for name in names
        if not _OPTIMIZER_COUNTER.fullmatch(name) and name.rpartition("/")[0] not in names
    ]
