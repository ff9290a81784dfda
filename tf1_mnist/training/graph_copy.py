"""A Session stub whose `run` copies the ops that it would execute into the default graph.

Passed to a port's `train_on` inside a loop body, it puts the port's own step into that loop.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from tf1_mnist.graph_traversal import sort_topologically
from tf1_mnist.tf_compat.graph_functions import copy_functions
from tf1_mnist.tf_compat.imports import Graph, Operation, Tensor, tf
from tf1_mnist.training.step_analysis import find_stateful_op

# These refer to ops and shapes of the source graph, or request loops that XLA cannot compile.
_DROPPED_ATTRIBUTES = ("_class", "_output_shapes", "_lower_using_switch_merge")


class CopyingSession:
    """Copies ops between graphs.

    Use it inside a `tf.function`, which keeps each variable's reads and writes in program order.

    Args:
        source: The graph whose ops are copied.
        variable_graph: The graph whose variables, matched by name, the copies use.
        matmul: The replacement for `tf.matmul`.
    """

    def __init__(self, source: Graph, variable_graph: Graph, matmul: Callable[..., Tensor]) -> None:
        self._source, self._variable_graph, self._matmul = source, variable_graph, matmul

    def run(self, fetches: Any, feed_dict: Mapping[Tensor, Any]) -> Any:
        """Copy the subgraph between `feed_dict` and `fetches`, and return the fetches' copies.

        Raises:
            NotImplementedError: If the subgraph has an op whose copy would behave differently.
        """
        tensors = {
            tensor.name: tf.convert_to_tensor(value, tensor.dtype)
            for tensor, value in feed_dict.items()
        }
        elements = [self._source.as_graph_element(fetch) for fetch in tf.nest.flatten(fetches)]
        ops = find_required_ops(elements, tensors)
        if op_type := find_stateful_op(ops, self._source):
            raise NotImplementedError(f"the step has the stateful op {op_type}")
        if any(op.type == "NextIteration" for op in ops):
            raise NotImplementedError("the step has a v1 `while_loop`")

        copy_functions(self._source, tf.get_default_graph())
        copies: dict[Operation, Operation] = {}
        for op in ops:
            with tf.control_dependencies([copies[control] for control in op.control_inputs]):
                inputs = [tensors[tensor.name] for tensor in op.inputs]
                copies[op], outputs = self._copy_op(op, inputs)
            for original, copy in zip(op.outputs, outputs, strict=True):
                tensors.setdefault(original.name, copy)
        results = [
            None if isinstance(element, tf.Operation) else tensors[element.name]
            for element in elements
        ]
        return tf.nest.pack_sequence_as(fetches, results)

    def _copy_op(self, op: Operation, inputs: list[Tensor]) -> tuple[Operation, list[Tensor]]:
        graph = tf.get_default_graph()
        if op.type == "VarHandleOp":
            handle = graph.capture(self._variable_graph.get_tensor_by_name(op.outputs[0].name))
            return handle.op, [handle]
        if op.type == "MatMul":
            product = self._matmul(*inputs, op.get_attr("transpose_a"), op.get_attr("transpose_b"))
            return product.op, [product]
        attributes = {
            name: value
            for name, value in op.node_def.attr.items()
            if name not in _DROPPED_ATTRIBUTES
        }
        dtypes = [output.dtype for output in op.outputs]
        copy = graph.create_op(op.type, inputs, dtypes, name=op.name, attrs=attributes)
        return copy, copy.outputs


def find_required_ops(
    fetches: Sequence[Tensor | Operation], feed_names: Collection[str]
) -> list[Operation]:
    """Return the ops that a Session would execute.

    Args:
        fetches: The tensors and ops to run.
        feed_names: The names of the fed tensors.

    Returns:
        The ops in creation order, except that each follows its inputs.
    """

    def get_ops(elements: Sequence[Tensor | Operation]) -> list[Operation]:
        return [
            element if isinstance(element, tf.Operation) else element.op
            for element in elements
            if element.name not in feed_names
        ]

    def get_inputs(op: Operation) -> list[Operation]:
        return get_ops([*op.inputs, *op.control_inputs])

    required = set(sort_topologically(get_ops(fetches), get_inputs))
    # Creation order alone is not topological: gradients add newer inputs to an existing loop.
    in_creation_order = [op for op in fetches[0].graph.get_operations() if op in required]
    return sort_topologically(in_creation_order, get_inputs)
