"""A TensorFlow 1 graph with the values of its variables."""

import copy
import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.migration.ir.channels import rewrite_channels_first
from tf1_mnist.migration.ir.nodes import Node, get_variable_names
from tf1_mnist.tf_compat.graphs import GraphDef, NodeDef
from tf1_mnist.tf_compat.imports import tf

Shape = tuple[int | None, ...]
Values = Mapping[str, np.ndarray]
"""The value of each variable, by the name of its op."""

VARIABLE_OPS = {"Variable", "VariableV2", "VarHandleOp"}
ASSIGNMENT_OPS = {"Assign", "AssignVariableOp"}
INCREMENT_OPS = {"AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp"}
FORWARDING_OPS = {
    *("Identity", "RefIdentity", "ReadVariableOp", "Snapshot", "CheckNumerics", "Print"),
    *("Switch", "RefSwitch", "EnsureShape", "PreventGradient"),
}
_SOURCE_OP_PREFIXES = "Placeholder", "QueueDequeue", "IteratorGetNext", "ParseExample", "DecodeRaw"
# Before this GraphDef version (TensorFlow 1.2), a placeholder stored a partial shape as empty.
_MIN_PRODUCER_WITH_PARTIAL_SHAPES = 22


def split_name(tensor: str) -> tuple[str, int]:
    """Split a tensor name or a control input into the op name and the output index."""
    name, _, port = tensor.lstrip("^").partition(":")
    return name, int(port or 0)


def get_full_name(tensor: str) -> str:
    """Return a tensor name in the form `op:index`."""
    return "{}:{}".format(*split_name(tensor))


def get_data_inputs(node: NodeDef) -> list[str]:
    """Return the inputs of `node` without its control inputs."""
    return [name for name in node.input if not name.startswith("^")]


def is_source(node: NodeDef) -> bool:
    """Return whether values enter the model at `node`. The ops before it are the input pipeline."""
    return node.op.startswith(_SOURCE_OP_PREFIXES)


class SavedGraph:
    """A `GraphDef` with its variable values, and with channels-first ops rewritten for the CPU.

    Args:
        graph_def: The graph.
        values: The value of each variable.
        trainable: The op names of the trainable variables. By default, all are trainable.
        outputs: The output tensors that the file declares, as in a SavedModel signature.
        ends_at_logits: Whether a final softmax is excluded from the model.

    Raises:
        InputError: If a node has an input that is not in the graph.
    """

    def __init__(
        self,
        graph_def: GraphDef,
        values: Values,
        trainable: Collection[str] | None = None,
        outputs: Collection[str] = (),
        ends_at_logits: bool = True,
    ) -> None:
        self.graph_def = graph_def
        self.values = {name: np.asarray(value) for name, value in values.items()}
        self.trainable = set(values if trainable is None else trainable)
        self.outputs = list(outputs)
        self.ends_at_logits = ends_at_logits
        self.nodes: dict[str, NodeDef] = {
            node.name: node for node in rewrite_channels_first(graph_def.node)
        }
        self.functions = {
            function.signature.name: function for function in graph_def.library.function
        }
        for node in self.nodes.values():
            for name in node.input:
                if split_name(name)[0] not in self.nodes:
                    raise InputError(
                        f"The graph is damaged: {node.name} reads the missing {name}. "
                        "Copy the file again."
                    )

    def replace_values(self, values: Values) -> "SavedGraph":
        """Return a copy in which the variables that `values` names have those values."""
        graph = copy.copy(self)
        graph.values = {**self.values, **values}
        return graph

    def get_node(self, tensor: str) -> NodeDef:
        """Return the op that produces `tensor`."""
        return self.nodes[split_name(tensor)[0]]

    @functools.cached_property
    def consumers(self) -> dict[str, list[NodeDef]]:
        """For each op name, the ops that have it as a data or control input."""
        consumers = defaultdict(list)
        for node in self.nodes.values():
            for name in node.input:
                consumers[split_name(name)[0]].append(node)
        return consumers

    def list_ancestors(self, tensors: Iterable[str], stop: str = "") -> list[NodeDef]:
        """Return the ops that compute `tensors`, in topological order.

        Args:
            tensors: Tensor or op names.
            stop: The full name of a tensor at which the traversal ends, as it does at sources.
        """

        def get_input_ops(name: str) -> list[str]:
            node = self.nodes[name]
            inputs = [] if is_source(node) else get_data_inputs(node)
            return [split_name(tensor)[0] for tensor in inputs if get_full_name(tensor) != stop]

        roots = [split_name(tensor)[0] for tensor in tensors]
        return [self.nodes[name] for name in sort_topologically(roots, get_input_ops)]

    def skip_forwarding_ops(self, tensor: str) -> str:
        """Return the first tensor upstream of `tensor` whose op is not in `FORWARDING_OPS`."""
        for _ in self.nodes:  # A damaged graph may have a cycle.
            node = self.get_node(tensor)
            if node.op not in FORWARDING_OPS:
                break
            tensor = node.input[0]
        return get_full_name(tensor)

    def is_trainable(self, weight: Node) -> bool:
        """Return whether `weight` is computed from a trainable variable."""
        return not self.trainable.isdisjoint(get_variable_names(weight))

    def get_dtype(self, source: str) -> np.dtype:
        """Return the dtype of the tensor `source`, or float32 if its op records none."""
        attrs, port = self.get_node(source).attr, split_name(source)[1]
        for name in ("component_types", "output_types", "Tdense"):
            if name in attrs:
                return np.dtype(tf.as_dtype(attrs[name].list.type[port]).as_numpy_dtype)
        dtypes = (attrs[name].type for name in ("dtype", "DstT", "out_type", "T") if name in attrs)
        return np.dtype(tf.as_dtype(next(dtypes, tf.float32)).as_numpy_dtype)

    def get_shape(self, tensor: str) -> Shape | None:
        """Return the shape that the graph records for `tensor`, or None if its rank is unknown."""
        attrs, port = self.get_node(tensor).attr, split_name(tensor)[1]
        recorded = [
            attrs[name].list.shape[port]
            for name in ("_output_shapes", "output_shapes")
            if name in attrs and port < len(attrs[name].list.shape)
        ]
        has_partial_shapes = self.graph_def.versions.producer >= _MIN_PRODUCER_WITH_PARTIAL_SHAPES
        if "shape" in attrs and (has_partial_shapes or attrs["shape"].shape.dim):
            recorded.append(attrs["shape"].shape)
        for shape in recorded:
            if not shape.unknown_rank:
                return tuple(tf.TensorShape(shape).as_list())
        return None
