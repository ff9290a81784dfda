"""The parameters of the ops that the tracer and the rewriters add to the node IR."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tf1_mnist.migration.ir.layers import (
    ActivationLayer,
    Options,
    RecurrentLayerType,
    Weights,
)
from tf1_mnist.migration.ir.nodes import Node, OpParameters


@dataclass(frozen=True)
class FeedParameters(OpParameters):
    """A scalar placeholder that selects the mode, such as `keep_prob` or `is_training`."""

    op = "Feed"
    is_guessed: bool
    """Whether the traced value is neither the user's nor a default that the graph stores."""


@dataclass(frozen=True)
class ActivationParameters(OpParameters):
    """An element-wise activation function."""

    op = "Activation"
    name: str
    """A key of `rewriters.activation.ACTIVATION_FUNCTIONS`, or "leaky_relu"."""
    negative_slope: float | None = None
    """Set only for "leaky_relu"."""

    def to_argument(self) -> str | ActivationLayer:
        """Return the value for a layer's `activation` option."""
        if self.negative_slope is not None:
            return ActivationLayer("LeakyReLU", (self.negative_slope,))
        if self.name == "keras2_hard_sigmoid":
            return ActivationLayer("keras2_hard_sigmoid")
        return self.name


@dataclass(frozen=True)
class DropoutParameters(OpParameters):
    """Inverted dropout."""

    op = "Dropout"
    rate: float
    """The fraction of elements that is dropped."""
    mask: Node
    """The random op. Nodes that share it drop the same elements."""


@dataclass(frozen=True)
class NoiseParameters(OpParameters):
    """Noise other than plain dropout."""

    op = "Noise"
    layer_type: Literal["AlphaDropout", "GaussianDropout", "GaussianNoise"]
    amount: float
    """The standard deviation for "GaussianNoise", and otherwise the dropout rate."""


class TensorId(NamedTuple):
    """Identifies a tensor of the saved graph."""

    op_name: str
    output_index: int


@dataclass(frozen=True, kw_only=True)
class NormalizationParameters(OpParameters):
    """The parameters that all normalizations have."""

    epsilon: float
    gamma: Node | None = None
    """The scale, if there is one."""
    beta: Node | None = None
    """The offset, if there is one."""
    channel_axis: int = -1


@dataclass(frozen=True, kw_only=True)
class BatchNormParameters(NormalizationParameters):
    """Normalization by batch statistics, by moving statistics, or by either, as the mode says."""

    op = "BatchNorm"
    batch_statistics: tuple[TensorId, ...] = ()
    """The batch mean and variance, or empty if the graph never normalizes by them."""
    moving_statistics: tuple[Node, ...] = ()
    """The moving mean and variance, or empty if the graph never normalizes by them."""
    momentum: float | None = None
    """Set only if the op updates the moving statistics itself."""


@dataclass(frozen=True, kw_only=True)
class ExampleNormParameters(NormalizationParameters):
    """Layer or instance normalization: each example is normalized by its own statistics."""

    op = "ExampleNorm"
    reduction_axes: tuple[int, ...]


@dataclass(frozen=True)
class RecurrenceParameters(OpParameters):
    """A whole recurrent layer. The node has one input for each time step."""

    op = "Recurrence"
    layer_type: RecurrentLayerType
    options: Options
    weights: Weights


@dataclass(frozen=True)
class TimeStepParameters(OpParameters):
    """The output of a "Recurrence" at one time step."""

    op = "TimeStep"
    index: int


@dataclass(frozen=True)
class UnprojectedStepParameters(OpParameters):
    """The output of an LSTM at one time step, before its projection. No handler accepts it."""

    op = "UnprojectedStep"
    index: int
