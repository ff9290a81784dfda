"""Runs a copy of a graph in a private session on the CPU, with deterministic random ops."""

import contextlib
import logging
import re
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.channels import create_constant_node
from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.migration.tracing.tracer import RANDOM_OPS
from tf1_mnist.tf_compat.graphs import GraphDef, NodeDef
from tf1_mnist.tf_compat.imports import Tensor, quiet, tf

_logger = logging.getLogger(__name__)

Feeds = Mapping[str, Any]
"""Anything that `Session.run` accepts as a value, by tensor name."""

NOISE_SEED = (2015, 0)
"""The seed of every random op in a copy. Keras draws the same dropout masks from it."""
# Nothing fills the copy's queues, so a read from one would block forever.
_OPERATION_TIMEOUT_MS = 600_000
_STATELESS_OPS = {
    "RandomUniform": "StatelessRandomUniform",
    "RandomStandardNormal": "StatelessRandomNormal",
}
# TensorFlow prints the cause of a failed op after the stack that created the op.
_CREATION_STACK = re.compile(r"(?s).*?\nNode: .*?\n")


class _Accessors(NamedTuple):
    value: Tensor
    new_value: Tensor
    assign_op: Any


class GraphCopy:
    """A context manager that owns a copy of a graph and its session.

    Args:
        graph_def: The graph, which is not modified.
        values: The initial values of the variables that `read` and `load` can access.
        error_prefix: The start of the message if the graph cannot be imported or run.

    Raises:
        InputError: If the graph cannot be imported or run. Every method may raise it.
    """

    def __init__(
        self,
        graph_def: GraphDef,
        values: Values,
        error_prefix: str = "The graph cannot run on these batches and feeds",
    ) -> None:
        self._error_prefix = error_prefix
        self.graph = tf.Graph()
        with self.graph.as_default(), quiet(), self._convert_errors():
            tf.import_graph_def(_prepare_graph_def(graph_def), name="")
            self._accessors = {name: self._create_accessors(name) for name in values}
        # A GPU may round products to TensorFloat-32, which is 1e-3 from the float32 result.
        config = tf.ConfigProto(
            device_count={"GPU": 0}, operation_timeout_in_ms=_OPERATION_TIMEOUT_MS
        )
        # Grappler is slower than a few runs, and makes rounding depend on the other fetches.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._session = tf.Session(graph=self.graph, config=config)
        self.load_variables(values)

    def __enter__(self) -> "GraphCopy":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def run(self, fetches: Any, feeds: Feeds | None = None) -> Any:
        """Call `Session.run` with tensors of the copy, or with their names."""
        with self._convert_errors():
            return self._session.run(fetches, feeds)

    def read_variables(self, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """Return the values of the variables in `names`, or of all."""
        names = list(self._accessors) if names is None else names
        return self.run({name: self._accessors[name].value for name in names})

    def load_variables(self, values: Values) -> None:
        """Assign `values` to their variables."""
        feeds = {self._accessors[name].new_value: value for name, value in values.items()}
        self.run([self._accessors[name].assign_op for name in values], feeds)

    def _create_accessors(self, name: str) -> _Accessors:
        variable = self.graph.get_operation_by_name(name).outputs[0]
        dtype = variable.op.get_attr("dtype")
        new_value = tf.placeholder(dtype)
        if variable.dtype != tf.resource:
            assigned = tf.raw_ops.Assign(ref=variable, value=new_value, validate_shape=False)
            return _Accessors(variable, new_value, assigned.op)
        assign_op = tf.raw_ops.AssignVariableOp(resource=variable, value=new_value)
        value = tf.raw_ops.ReadVariableOp(resource=variable, dtype=dtype)
        return _Accessors(value, new_value, assign_op)

    @contextlib.contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.OpError, ValueError) as error:
            cause = _CREATION_STACK.sub("", str(error), count=1).strip().partition("\n")[0]
            raise InputError(f"{self._error_prefix}: {cause}") from None


def fix_random_draws(graph_def: GraphDef, draws: Mapping[str, float]) -> None:
    """Replace each random op that `draws` names by a `Fill` with its number, in place."""
    for nodes, in_function in _list_node_lists(graph_def):
        for node in [node for node in nodes if node.op in RANDOM_OPS and node.name in draws]:
            _logger.debug("Replacing the %s at %s by %g", node.op, node.name, draws[node.name])
            dtype = node.attr["dtype"]
            _add_constant_input(nodes, node, "draw", draws[node.name], dtype.type, in_function)
            attrs = {"T": dtype, "index_type": node.attr["T"]}
            node.CopyFrom(tf.NodeDef(name=node.name, op="Fill", input=node.input, attr=attrs))


def _prepare_graph_def(graph_def: GraphDef) -> GraphDef:
    """Return a copy that has no device constraints, and whose random ops use `NOISE_SEED`."""
    copy = tf.GraphDef()
    copy.CopyFrom(graph_def)
    int32 = tf.int32.as_datatype_enum
    for nodes, in_function in _list_node_lists(copy):
        for node in list(nodes):
            node.ClearField("device")
            # These attributes may describe nodes that were rewritten or pruned.
            _remove_attributes(node, "_class", "_output_shapes")
            if node.op in _STATELESS_OPS:
                _add_constant_input(nodes, node, "shared_seed", NOISE_SEED, int32, in_function)
                _remove_attributes(node, "seed", "seed2")
                node.op = _STATELESS_OPS[node.op]
                node.attr["Tseed"].type = int32
    return copy


def _list_node_lists(graph_def: GraphDef) -> list[tuple[MutableSequence[NodeDef], bool]]:
    """Return the nodes of the graph and of each function, with whether they are a function's."""
    bodies = [(function.node_def, True) for function in graph_def.library.function]
    return [(graph_def.node, False), *bodies]


def _remove_attributes(node: NodeDef, *keys: str) -> None:
    for key in keys:
        node.attr.pop(key, None)


def _add_constant_input(
    nodes: MutableSequence[NodeDef],
    random_node: NodeDef,
    name: str,
    value: ArrayLike,
    dtype: int,
    in_function: bool,
) -> None:
    """Add a constant to `nodes`, and make it the input that follows `random_node`'s shape."""
    shape = random_node.input[0]
    constant = create_constant_node(f"{random_node.name}/{name}", value, dtype, shape)
    if in_function:  # A function body has no frames, and names its tensors differently.
        constant.ClearField("input")
    random_node.input.insert(1, f"{constant.name}:output:0" if in_function else constant.name)
    nodes.append(constant)
