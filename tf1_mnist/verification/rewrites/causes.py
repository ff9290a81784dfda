"""Names the likely cause of a difference, from the mismatches in docs/migration.md."""

import math
from collections.abc import Collection, Iterable

import numpy as np

from tf1_mnist import tolerances

_UPDATE_CAUSES = {
    "Adam": (
        "Adam's epsilon or betas. TF1's epsilon is 1e-8 and Keras' 1e-7. PyTorch adds it after "
        "the bias correction: set `eps` to 1e-8 / sqrt(1 - beta2 ** step) before each step"
    ),
    "RMSProp": (
        "RMSProp's accumulator starts at 1 in TF1, its decay is 0.9, and its epsilon of 1e-10 is "
        "inside the square root"
    ),
    "Adagrad": "Adagrad's accumulator starts at 0.1 in TF1, and it has no epsilon",
    "Adadelta": "Adadelta's epsilon is 1e-8 in TF1, its rho 0.95 and its learning rate 0.001",
    "Momentum": (
        "Momentum. In TF1 and PyTorch a new learning rate applies to the whole velocity, and in "
        "Keras only to new gradients"
    ),
    "GradientDescent": "Another learning rate or optimizer",
}
_KERAS2_UPDATE_CAUSE = (
    "Another optimizer or setting. Keras 2's RMSprop and Adagrad add epsilon after the square "
    "root, and Keras 3's before it"
)
_RECURRENT_CAUSE = (
    "the recurrent cell: its state order, `sequence_length` and masked outputs, cell clipping, "
    "the GRU's `reset_after=False`, or Keras 2's `hard_sigmoid` gates"
)
_FORWARD_CAUSES = {
    "L2Loss": "the penalty: `c * l2_loss(w)` is `L2(c / 2)`",
    "RandomUniform": "dropout: TF1 takes the share to keep, and Keras and PyTorch that to drop",
    "Rsqrt": "batch normalization: its epsilon, or batch statistics on one side only",
    "FusedBatchNorm": "batch normalization: its epsilon, or batch statistics on one side only",
    "Conv2D": "SAME padding, which with a stride or an even kernel pads more at the end",
}
_GENERAL_CAUSE = "another activation, or a loss with other terms or swapped arguments"

SPLIT_BIAS_CAUSE = (
    "The rewrite trains two biases whose sum is the original's one, so the sum moves twice as "
    "fast. Zero `bias_hh` and freeze it"
)
CLIPPING_CAUSE = "Gradient clipping: only one program has it, or its limit or type differs"
LIMIT_CAUSE = (
    "A limit that only large activations reach, since this step had enlarged weights: `relu6`, "
    "cell clipping, or a hard sigmoid"
)
STATE_CAUSE = (
    "Batch normalization's momentum is 0.99 in `tf.layers` and Keras, and 1 - 0.9 in PyTorch, "
    "which also averages the unbiased variance"
)
FORGOTTEN_UPDATE_CAUSE = (
    "The original never updates it: it does not run `UPDATE_OPS`, or never uses batch statistics"
)
INFERENCE_CAUSE = (
    "Inference mode: dropout or batch statistics are active on one side only (`model.eval()`, "
    "`training=False`), or batch normalization's epsilon differs"
)


def explain_update(op_type: str, expected: np.ndarray, actual: np.ndarray) -> str:
    """Return the likely cause, given the original's update op and both changes of a variable."""
    factor = float(np.vdot(actual, expected) / (np.vdot(expected, expected) or 1))
    residual = np.linalg.norm(actual - factor * expected) / (np.linalg.norm(actual) or 1)
    if abs(factor - 1) > 0.05 and residual < 0.02:
        return f"The learning rate: the rewrite's update is {factor:.3g} times the original's"
    causes = (cause for name, cause in _UPDATE_CAUSES.items() if op_type.endswith(name))
    return next(causes, _KERAS2_UPDATE_CAUSE)


def explain_loss_ratio(ratio: float, input_shapes: Iterable[tuple[int, ...]]) -> str | None:
    """Return "Sum or mean" if `ratio`, of the two losses, is the length of an input's axis."""
    for shape in filter(None, input_shapes):
        lengths = {
            "the batch": shape[0],
            "each example's outputs": math.prod(shape[1:]),
            "all outputs of the batch": math.prod(shape),
        }
        for description, length in lengths.items():
            for side, factor in (("original", length), ("rewrite", 1 / length)):
                if length > 1 and math.isclose(ratio, factor, rel_tol=tolerances.STEP_TOLERANCE):
                    return f"Sum or mean: only the {side}'s loss is summed over {description}"
    return None


def explain_forward_pass(op_types: Collection[str], *, is_recurrent: bool) -> str:
    """Return the likely causes of another loss or gradient, given the original's ops."""
    causes = [_RECURRENT_CAUSE] if is_recurrent else []
    causes += [
        cause
        for prefix, cause in _FORWARD_CAUSES.items()
        if any(op_type.startswith(prefix) for op_type in op_types)
    ]
    return "One of: " + "; ".join(dict.fromkeys([*causes, _GENERAL_CAUSE]))


def explain_initial_values(expected: np.ndarray, actual: np.ndarray, is_recurrent: bool) -> str:
    """Return the likely cause of other restored or constant values."""
    if np.allclose(np.sort(expected, axis=None), np.sort(actual, axis=None)):
        if is_recurrent:
            return (
                "Gate order or kernel split. TF1's LSTM has the gates i, c, f, o, and its kernel's "
                "first rows are those of the input"
            )
        return "The values are in another order: a transposition, or the channels of a flatten"
    if is_recurrent and expected.ndim == 1:
        return "Forget bias: TF1 adds 1.0 in its graph, and so the rewrite's bias must include it"
    return "The rewrite does not restore the same weights, or uses another initializer"
