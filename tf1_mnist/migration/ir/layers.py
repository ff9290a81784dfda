"""The layer IR: a model as a graph of layer calls, from which a code generator writes source.

Layer types, arguments and weight layouts follow Keras' conventions (batch first, channels last),
but they are plain data: nothing here imports a framework or holds source text.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Literal, TypeAlias, get_args

from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.nodes import Node, Shape

# fmt: off
RecurrentLayerType = Literal["LSTM", "GRU", "SimpleRNN"]
StandardLayerType = Literal[
    "Input", "Dense", "EinsumDense",
    "Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose", "DepthwiseConv2D", "SeparableConv2D",
    "MaxPooling1D", "MaxPooling2D", "MaxPooling3D",
    "AveragePooling1D", "AveragePooling2D", "AveragePooling3D",
    "GlobalMaxPooling1D", "GlobalMaxPooling2D", "GlobalMaxPooling3D",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalAveragePooling3D",
    "BatchNormalization", "LayerNormalization", "GroupNormalization",
    "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise",
    "Activation", "LeakyReLU", "PReLU", "Rescaling",
    "Add", "Subtract", "Multiply", "Maximum", "Minimum", "Concatenate",
    "Reshape", "Flatten", "Permute", "Cropping2D", "ZeroPadding1D", "ZeroPadding2D",
    "UpSampling2D", "Resizing", "Bidirectional", RecurrentLayerType,
]
"""Layers with the semantics of the Keras layer of the same name."""
CustomLayerType = Literal[
    "Bias", "Scale", "TiedDense", "BatchStatisticsNormalization", "LocalResponseNormalization",
    "CornerResizing", "keras2_hard_sigmoid",
]
"""Layers that a code generator defines itself. Layer fusion eliminates every "Scale"."""
FunctionType = Literal[
    "ops.abs", "ops.exp", "ops.log", "ops.log1p", "ops.sqrt", "ops.rsqrt", "ops.square", "ops.erf",
    "ops.sign", "ops.round", "ops.floor", "ops.ceil", "ops.sin", "ops.cos", "ops.reciprocal",
    "ops.negative", "ops.stop_gradient", "ops.zeros_like", "ops.cast",
    "ops.add", "ops.divide", "ops.power", "ops.maximum", "ops.minimum", "ops.clip", "ops.where",
    "ops.greater", "ops.greater_equal", "ops.less", "ops.less_equal",
    "ops.mean", "ops.max", "ops.min", "ops.sum", "ops.prod", "ops.matmul", "ops.einsum",
    "ops.reshape", "ops.flip", "ops.repeat", "ops.take", "ops.pad",
]
"""Stateless functions. Their axes count the batch axis."""
LayerType = Literal[StandardLayerType, CustomLayerType, FunctionType, "slice", "memory"]
"""A "slice" indexes the axes after the batch axis. A "memory" is its LSTM's last cell state."""
WeightRole = Literal[
    "kernel", "depthwise", "pointwise", "recurrent", "bias", "decoder_bias", "gamma", "beta",
    "alpha", "moving_mean", "moving_variance", "peepholes", "projection",
]
# fmt: on

RECURRENT_LAYER_TYPES = frozenset(get_args(RecurrentLayerType))
FUNCTION_TYPES = frozenset(get_args(FunctionType))
CONFIGURABLE_ROLES = frozenset(
    {"kernel", "depthwise", "pointwise", "recurrent", "bias", "gamma", "beta", "alpha"}
)
"""The weight roles that have the options `ROLE_initializer` and `ROLE_regularizer`."""


@dataclass(frozen=True)
class ActivationLayer:
    """An `activation` option that a name alone cannot express."""

    layer_type: Literal["LeakyReLU", "keras2_hard_sigmoid"]
    arguments: tuple[float, ...] = ()


@dataclass(frozen=True)
class RunLengthVector:
    """A constant vector, encoded as (value, count) pairs."""

    runs: tuple[tuple[float, int], ...]


@dataclass(frozen=True)
class Initializer:
    """A weight initializer that has parameters."""

    class_name: Literal["Constant", "RandomUniform", "RandomNormal", "TruncatedNormal"]
    arguments: tuple[float | RunLengthVector, ...] = ()
    options: Mapping[str, float] = field(default_factory=dict)


_Scalar: TypeAlias = int | float | str | slice | EllipsisType | None
Argument: TypeAlias = _Scalar | ActivationLayer | Initializer | Sequence["Argument"]
Options: TypeAlias = dict[str, Argument]
Weights: TypeAlias = dict[WeightRole, Node]
IsTrainable: TypeAlias = Callable[[Node], bool]
"""Returns whether the original program trains a weight."""


@dataclass(eq=False)
class Layer:
    """One call of a layer or function. The object also represents the call's result.

    Attributes:
        layer_type: What is called.
        inputs: The calls whose results are the operands.
        shape: The shape of the result, without the batch axis.
        arguments: The positional arguments. For a function, each `...` marks the position of
            an input, and the inputs that are not marked come first.
        options: The keyword arguments.
        weights: The weights in Keras' order, as functions of the graph's variables.
        op_name: The name of the op from which the layer was converted.
        always_training: Whether the graph never takes the layer out of training mode.
        sublayers: The layers that a "Bidirectional" wraps. They hold its weights.
        first_call: The earlier call of the same layer, if this call reuses its weights.
        is_shared: Whether the layer is called more than once with the same configuration.
        comment: A comment for the generated source.
        name: The layer's name in the generated model. Empty if the framework may choose it.
    """

    layer_type: LayerType
    inputs: list["Layer"]
    shape: Shape
    arguments: Sequence[Argument] = ()
    options: Options = field(default_factory=dict)
    weights: Weights = field(default_factory=dict)
    op_name: str = ""
    always_training: bool = False
    sublayers: list["Layer"] = field(default_factory=list)
    first_call: "Layer | None" = None
    is_shared: bool = False
    comment: str = ""
    name: str = ""

    @property
    def weight_owners(self) -> list["Layer"]:
        """The sublayers of a wrapper, or else the layer itself."""
        return self.sublayers or [self]


def collect_layers(output: Layer) -> list[Layer]:
    """Return all layers of the model that ends in `output`, in topological order."""
    return sort_topologically([output], lambda layer: layer.inputs)


def create_reshape(source: Layer, shape: Shape) -> Layer:
    """Return `source` reshaped to `shape`, without consecutive or redundant reshapes."""
    while source.layer_type in ("Reshape", "Flatten") and source.shape != shape:
        source = source.inputs[0]
    if source.shape == shape:
        return source
    if len(shape) == 1:
        return Layer("Flatten", [source], shape)
    return Layer("Reshape", [source], shape, arguments=[shape])


def create_flip(source: Layer, axis: int) -> Layer:
    """Return `source` reversed along `axis`, where 0 is the batch axis. Two flips cancel."""
    if is_flip(source, axis):
        return source.inputs[0]
    return Layer("ops.flip", [source], source.shape, options={"axis": axis})


def is_flip(layer: Layer, axis: int) -> bool:
    """Return whether `layer` reverses its input along `axis`."""
    return layer.layer_type == "ops.flip" and layer.options["axis"] == axis
