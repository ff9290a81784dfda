"""The node IR: the acyclic record of what a graph computed for one batch."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.errors import InputError
from tf1_mnist.graph_traversal import sort_topologically

Shape: TypeAlias = tuple[int, ...]
Attributes: TypeAlias = dict[str, Any]
"""A TensorFlow op's attributes as Python values. The op's definition determines their types."""
Kernel: TypeAlias = Callable[..., np.ndarray]
"""Computes a node's value from the values of its inputs."""
Overrides: TypeAlias = Mapping["Node", ArrayLike]
"""Values that replace the traced values of some nodes."""

SLICING_OPS = frozenset({"Split", "SplitV", "Slice", "StridedSlice", "Unpack"})


class Dependency(enum.Flag):
    """The sources from which a node's value is computed."""

    NONE = 0
    DATA = enum.auto()
    """The model's input."""
    VARIABLE = enum.auto()
    FEED = enum.auto()
    """A scalar placeholder, such as `keep_prob` or `is_training`."""
    RANDOM = enum.auto()


class OpParameters:
    """The base class for the typed parameters of ops that are not TensorFlow's."""

    op: ClassVar[str]
    """The `Node.op` of the nodes that have these parameters."""


_Parameters = TypeVar("_Parameters", bound=OpParameters)


@dataclass(eq=False, repr=False)
class Node:
    """One tensor, with the value that it had for the traced batch.

    Attributes:
        op: A TensorFlow op type, the `op` of `parameters`, or one of: "Input" (the model's
            input), "Variable", "State" (another floating-point placeholder), "Choice" (a branch
            on the training mode), "Derived" (a function of weights), "PReLU", and "Memory" (an
            LSTM's last cell state).
        inputs: The operands. Those of a "Choice" are the condition and the two branches.
        value: The traced value.
        name: The name of the op in the saved graph.
        attributes: The attributes of a TensorFlow op.
        parameters: The parameters of an op in `op_parameters`.
        output_index: The index of this tensor among the op's outputs.
        compute: Recomputes the value from other input values.
        dependencies: The node's own sources and those of its inputs.
        always_training: Whether the node adds noise that no feed can disable.
        depth: The number of nodes on the longest path from a source, at construction.
    """

    op: str
    inputs: list["Node"]
    value: np.ndarray
    name: str = ""
    attributes: Attributes = field(default_factory=dict)
    parameters: OpParameters | None = None
    output_index: int = 0
    compute: Kernel = np.asarray
    dependencies: Dependency = Dependency.NONE
    always_training: bool = False
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.dependencies |= self.get_input_dependencies()
        self.depth = 1 + max((operand.depth for operand in self.inputs), default=0)

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def is_data(self) -> bool:
        """Whether the value depends on the model's input."""
        return Dependency.DATA in self.dependencies

    @property
    def is_static(self) -> bool:
        """Whether the value is the same for every batch, as weights and constants are."""
        return not self.dependencies & (Dependency.DATA | Dependency.RANDOM)

    @property
    def data_inputs(self) -> list["Node"]:
        """The inputs that depend on the model's input."""
        return [operand for operand in self.inputs if operand.is_data]

    @property
    def fill_value(self) -> float | None:
        """The value of every element of a uniform constant, or None for any other node."""
        if self.dependencies or not self.value.size or (self.value != self.value.flat[0]).any():
            return None
        return float(self.value.flat[0])

    def get_input_dependencies(self) -> Dependency:
        """Return the union of the dependencies of the node's current inputs."""
        dependencies = Dependency.NONE
        for operand in self.inputs:
            dependencies |= operand.dependencies
        return dependencies

    def get_parameters(self, expected_type: type[_Parameters]) -> _Parameters:
        """Return `parameters`, which the caller knows from `op` to be of `expected_type`."""
        assert isinstance(self.parameters, expected_type), self.op
        return self.parameters

    def compute_on_data(self, *arrays: np.ndarray) -> np.ndarray:
        """Apply the op with `arrays` substituted for `data_inputs`, in order."""
        remaining = iter(arrays)
        values = [next(remaining) if operand.is_data else operand.value for operand in self.inputs]
        return self.compute(*values)

    def create_replacement(self, op: str | OpParameters, inputs: Sequence["Node"]) -> "Node":
        """Return a node with this node's name and value that applies `op` to `inputs`."""
        if isinstance(op, str):
            return Node(op, list(inputs), self.value, self.name)
        return Node(op.op, list(inputs), self.value, self.name, parameters=op)


class UnsupportedError(InputError):
    """The graph contains an op that no layer expresses.

    Args:
        op_type: The op's type, or a description such as "loop".
        op_name: The op's name in the graph.
        reason: A lower-case clause that says what is unsupported, with the offending value.

    Attributes:
        cause: The message without the remedy, for commands that offer another remedy.
    """

    def __init__(
        self, op_type: str, op_name: str, reason: str = "no Keras layer implements this op"
    ) -> None:
        self.cause = f"Cannot convert the {op_type} at {op_name}: {reason}."
        super().__init__(
            f"{self.cause} Use --output to convert the graph up to that op, or write the model "
            "by hand and verify it with check_parity."
        )


def create_constant(value: ArrayLike) -> Node:
    """Return an unnamed "Const" node that holds `value`."""
    return Node("Const", [], np.asarray(value))


def derive_weight(compute: Kernel, *inputs: Node) -> Node:
    """Return a node for `compute(*inputs)` that can be evaluated for other variable values."""
    value = np.asarray(compute(*(operand.value for operand in inputs)))
    return Node("Derived", list(inputs), value, compute=compute)


def collect_nodes(*outputs: Node) -> list[Node]:
    """Return `outputs` and all of their ancestors in topological order."""
    return sort_topologically(outputs, lambda node: node.inputs)


def find_nodes(output: Node, *ops: str) -> list[Node]:
    """Return the nodes among `output` and its ancestors whose op is one of `ops`."""
    return [node for node in collect_nodes(output) if node.op in ops]


def get_variable_names(node: Node) -> list[str]:
    """Return the op names of the variables from which `node` is computed."""
    return [variable.name for variable in find_nodes(node, "Variable")]


def is_same_weight(first: Node, second: Node) -> bool:
    """Return whether two nodes have equal values and are computed from the same variables."""
    if not np.array_equal(first.value, second.value):
        return False
    return get_variable_names(first) == get_variable_names(second)


def evaluate_node(output: Node, overrides: Overrides) -> np.ndarray:
    """Recompute a node with other values for some of its ancestors.

    Args:
        output: The node to evaluate.
        overrides: The new values. Nodes that depend on none of them keep their traced values.

    Returns:
        The value of `output`. Floating-point values are computed in float64.
    """
    values = {node: _widen_floats(value) for node, value in overrides.items()}
    for node in sort_topologically([output], lambda node: [] if node in overrides else node.inputs):
        if node not in overrides and any(operand in values for operand in node.inputs):
            operands = [values.get(operand, operand.value) for operand in node.inputs]
            values[node] = _widen_floats(node.compute(*map(_widen_floats, operands)))
    return _widen_floats(values.get(output, output.value))


def _widen_floats(value: ArrayLike) -> np.ndarray:
    array = np.asarray(value)
    return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array
