"""Interprets a graph for one batch, unrolling loops, inlining functions and folding shapes.

A static and a dynamic RNN yield the same trace. A branch on the training mode yields a "Choice".
"""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.nodes import (
    Dependency,
    Node,
    UnsupportedError,
    create_constant,
    find_nodes,
)
from tf1_mnist.migration.ir.saved_graph import (
    FORWARDING_OPS,
    VARIABLE_OPS,
    NodeDef,
    SavedGraph,
    get_data_inputs,
    get_full_name,
    is_source,
    split_name,
)
from tf1_mnist.migration.tracing.block_ops import BLOCK_OPS, expand_block_op
from tf1_mnist.migration.tracing.functions import FunctionGraph, flatten_function
from tf1_mnist.migration.tracing.op_execution import execute_op, read_attributes, require_op_def
from tf1_mnist.migration.tracing.tensor_arrays import evaluate_tensor_array_op
from tf1_mnist.tf_compat.imports import tf

RANDOM_OPS = {"RandomUniform", "RandomStandardNormal", "TruncatedNormal"}
MAX_LOOP_ITERATIONS = 5000
_SHAPE_ONLY_OPS = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}
_SWITCH_OPS = ("Switch", "RefSwitch")
_ENTER_OPS = ("Enter", "RefEnter")


@dataclass(eq=False)
class _Scope:
    """The top-level graph, or one call of one of its functions."""

    nodes: Mapping[str, NodeDef]
    arguments: Mapping[str, "_TensorKey"] = field(default_factory=dict)
    name_prefix: str = ""

    def get_producer(self, node_def: NodeDef, input_index: int = 0) -> NodeDef:
        return self.nodes[split_name(node_def.input[input_index])[0]]


class _TensorKey(NamedTuple):
    """Identifies one evaluation of a tensor."""

    scope: _Scope
    name: str
    iterations: tuple[int, ...] = ()
    """The iteration of each enclosing loop, outermost first."""

    def replace_name(self, name: str) -> "_TensorKey":
        return self._replace(name=get_full_name(name))

    def replace_iterations(self, *iterations: int) -> "_TensorKey":
        return self._replace(iterations=iterations)


_TracedValue: TypeAlias = Any
"""A `Node`, or a `TensorArray` for the tensors that TensorFlow types as a flow or a list."""
_Evaluation: TypeAlias = Generator[_TensorKey, _TracedValue, _TracedValue]
"""Yields each tensor that it needs and is sent its value. Recursion would overflow the stack."""
CreateSourceNode: TypeAlias = Callable[[str, Node | None], Node]
"""Creates the node for a placeholder from its tensor name and its default, if it has one."""


class Tracer:
    """Evaluates the tensors of a graph on demand, and caches their nodes.

    Args:
        graph: The graph, with the values of its variables.
        inputs: The nodes at which tracing stops, by full tensor name.
        create_source_node: Called for each other placeholder or input pipeline.
    """

    def __init__(
        self, graph: SavedGraph, inputs: Mapping[str, Node], create_source_node: CreateSourceNode
    ) -> None:
        self._graph = graph
        self._create_source_node = create_source_node
        self._top_scope = _Scope(graph.nodes)
        self._values: dict[_TensorKey, _TracedValue] = {
            _TensorKey(self._top_scope, name): node for name, node in inputs.items()
        }
        self._function_graphs: dict[str, FunctionGraph] = {}
        self._call_outputs: dict[tuple[_TensorKey, str, int], list[_TensorKey]] = {}

    def trace_tensor(self, name: str) -> Node:
        """Return the node for the tensor `name`.

        Raises:
            InputError: If the graph is damaged, or the tensor needs an op that cannot be traced.
        """
        target = _TensorKey(self._top_scope, get_full_name(name))
        stack = {target: self._evaluate_tensor(target)}
        value = None
        while target not in self._values:
            key, evaluation = next(reversed(stack.items()))
            try:
                required_key = evaluation.send(value)
            except StopIteration as result:
                value = self._values[key] = result.value
                stack.popitem()
                continue
            if required_key in stack:
                raise InputError(
                    f"The graph is damaged: {required_key.name} depends on itself. "
                    "Save the model again."
                )
            value = self._values.get(required_key)
            if value is None:
                stack[required_key] = self._evaluate_tensor(required_key)
        return self._values[target]

    def _evaluate_tensor(self, key: _TensorKey) -> _Evaluation:
        op_name, output_index = split_name(key.name)
        if op_name in key.scope.arguments:
            return (yield key.scope.arguments[op_name])
        node_def = key.scope.nodes[op_name]
        op_type = node_def.op
        inputs = [key.replace_name(name) for name in get_data_inputs(node_def)]
        if op_type in FORWARDING_OPS or op_type == "LoopCond":
            return (yield inputs[0])
        if op_type == "IdentityN":
            return (yield inputs[output_index])
        if op_type == "Const":
            return Node("Const", [], tf.make_ndarray(node_def.attr["value"].tensor), op_name)
        if op_type in VARIABLE_OPS:
            return self._create_variable_node(op_name)
        if is_source(node_def):
            default = (yield inputs[0]) if op_type == "PlaceholderWithDefault" else None
            return self._create_source_node(key.name, default)
        if op_type in ("Merge", "Exit", *_ENTER_OPS):
            return (yield from _evaluate_v1_control_flow(key, node_def, inputs))
        if op_type in self._graph.functions or op_type.endswith(("If", "While", "PartitionedCall")):
            return (yield from self._evaluate_functional_op(key, node_def, inputs))
        if op_type in ("Select", "SelectV2") and (condition := (yield inputs[0])).is_static:
            if condition.fill_value is not None:
                return (yield inputs[1 if condition.fill_value else 2])
            if not condition.shape:
                return (yield from _evaluate_branch(condition, inputs[1], inputs[2], op_name))
        return (yield from self._evaluate_plain_op(key, node_def, inputs))

    def _create_variable_node(self, name: str) -> Node:
        if name not in self._graph.values:
            raise InputError(f"The checkpoint has no value for {name}. Save every variable.")
        value = self._graph.values[name]
        return Node("Variable", [], value, name, dependencies=Dependency.VARIABLE)

    def _evaluate_plain_op(
        self, key: _TensorKey, node_def: NodeDef, inputs: list[_TensorKey]
    ) -> _Evaluation:
        op_name, output_index = split_name(key.name)
        operands = []
        for input_key in inputs:
            operands.append((yield input_key))
        if node_def.op.startswith(("TensorArray", "TensorList")):
            return evaluate_tensor_array_op(node_def, output_index, operands)
        outputs = _compute_outputs(node_def, operands, key.scope.name_prefix + op_name)
        for index, output in enumerate(outputs):
            self._values[key.replace_name(f"{op_name}:{index}")] = output
        if output_index >= len(outputs):
            raise InputError(
                f"{op_name} has no output {output_index}. Use an index below {len(outputs)}."
            )
        return outputs[output_index]

    def _evaluate_functional_op(
        self, key: _TensorKey, node_def: NodeDef, inputs: list[_TensorKey]
    ) -> _Evaluation:
        """Evaluate a function call, or an If or While op, whose attributes name functions."""
        output_index = split_name(key.name)[1]

        def call_function(
            attribute: str, arguments: list[_TensorKey], iteration: int = 0
        ) -> list[_TensorKey]:
            call_key = key.replace_name(node_def.name), attribute, iteration
            if call_key not in self._call_outputs:
                function_name = node_def.attr[attribute].func.name if attribute else node_def.op
                prefix = f"{key.scope.name_prefix}{node_def.name}/{attribute}/"
                self._call_outputs[call_key] = self._bind_function(function_name, arguments, prefix)
            return self._call_outputs[call_key]

        if node_def.op in self._graph.functions:
            return (yield call_function("", inputs)[output_index])
        if node_def.op.endswith("Call"):
            return (yield call_function("f", inputs)[output_index])
        if node_def.op.endswith("If"):
            if_true = call_function("then_branch", inputs[1:])[output_index]
            if_false = call_function("else_branch", inputs[1:])[output_index]
            condition = yield inputs[0]
            return (yield from _evaluate_branch(condition, if_true, if_false, node_def.name))
        loop_variables = inputs
        for iteration in _count_iterations(node_def):
            condition = yield call_function("cond", loop_variables, iteration)[0]
            if not _get_static_condition(condition, node_def.name):
                return (yield loop_variables[output_index])
            loop_variables = call_function("body", loop_variables, iteration)

    def _bind_function(
        self, name: str, arguments: list[_TensorKey], name_prefix: str
    ) -> list[_TensorKey]:
        """Return the keys of the function's outputs in a new scope."""
        function = self._graph.functions[name]
        if name not in self._function_graphs:
            self._function_graphs[name] = flatten_function(function, self._graph.functions)
        body = self._function_graphs[name]
        parameter_names = [parameter.name for parameter in function.signature.input_arg]
        scope = _Scope(body.nodes, dict(zip(parameter_names, arguments, strict=True)), name_prefix)
        return [_TensorKey(scope, output_name) for output_name in body.output_names]


def _evaluate_v1_control_flow(
    key: _TensorKey, node_def: NodeDef, inputs: list[_TensorKey]
) -> _Evaluation:
    """Evaluate an Enter, Exit or Merge op of TensorFlow 1's `while_loop` or `cond`."""
    scope, outer_iterations = key.scope, key.iterations[:-1]
    if node_def.op in _ENTER_OPS:
        return (yield inputs[0].replace_iterations(*outer_iterations))
    if node_def.op == "Exit":
        switch = scope.get_producer(node_def)
        value_key, condition_key = map(key.replace_name, switch.input[:2])
        for iteration in _count_iterations(node_def):
            condition = yield condition_key.replace_iterations(*key.iterations, iteration)
            if not _get_static_condition(condition, node_def.name):
                return (yield value_key.replace_iterations(*key.iterations, iteration))
    if _is_cond_merge(scope, node_def):
        condition = yield key.replace_name(_find_cond_predicate(scope, node_def))
        if_false, if_true = inputs[:2]
        return (yield from _evaluate_branch(condition, if_true, if_false, node_def.name))
    # A loop's Merge yields the initial value first, and then the previous iteration's result.
    iteration = key.iterations[-1]
    if iteration == 0:
        return (yield inputs[0])
    next_iteration_op = scope.get_producer(node_def, 1)
    result_key = key.replace_name(next_iteration_op.input[0])
    return (yield result_key.replace_iterations(*outer_iterations, iteration - 1))


def _is_cond_merge(scope: _Scope, node_def: NodeDef) -> bool:
    return node_def.op == "Merge" and scope.get_producer(node_def).op not in _ENTER_OPS


def _find_cond_predicate(scope: _Scope, merge: NodeDef) -> str:
    """Return the predicate of the `cond` that ends in `merge`, by following inputs to a Switch."""
    node_def = scope.get_producer(merge)
    while node_def.op not in _SWITCH_OPS or scope.get_producer(node_def, 1).op == "LoopCond":
        if _is_cond_merge(scope, node_def):  # Skip a nested `cond`.
            node_def = scope.nodes[split_name(_find_cond_predicate(scope, node_def))[0]]
        elif node_def.input:
            node_def = scope.get_producer(node_def)
        else:
            raise UnsupportedError(merge.op, merge.name, "the op ends neither a cond nor a loop")
    return str(node_def.input[1])


def _count_iterations(node_def: NodeDef) -> Iterator[int]:
    yield from range(MAX_LOOP_ITERATIONS + 1)
    reason = f"the loop runs for more than {MAX_LOOP_ITERATIONS} iterations"
    raise UnsupportedError("loop", node_def.name, reason)


def _get_static_condition(condition: Node, op_name: str) -> bool:
    if not condition.is_static:
        reason = f"the condition {condition.name} depends on the input or on a random op"
        raise UnsupportedError("branch or loop", op_name, reason)
    return bool(condition.value)


def _evaluate_branch(
    condition: Node, if_true: _TensorKey, if_false: _TensorKey, op_name: str
) -> _Evaluation:
    """Evaluate the selected branch, or both if a boolean feed or variable selects it."""
    is_true = _get_static_condition(condition, op_name)
    if not any(node.value.dtype == bool for node in find_nodes(condition, "Feed", "Variable")):
        return (yield if_true if is_true else if_false)
    true_node = yield if_true
    false_node = yield if_false
    if true_node is false_node:
        return true_node
    value = true_node.value if is_true else false_node.value
    return Node("Choice", [condition, true_node, false_node], value, op_name, compute=_select_value)


def _select_value(condition: np.ndarray, if_true: np.ndarray, if_false: np.ndarray) -> np.ndarray:
    return if_true if condition else if_false


def _compute_outputs(node_def: NodeDef, inputs: list[Node], name: str) -> Sequence[Node]:
    op_type = node_def.op
    attributes = read_attributes(node_def, require_op_def(op_type, name))
    if op_type in RANDOM_OPS:
        zeros = np.zeros(inputs[0].value, tf.as_dtype(attributes["dtype"]).as_numpy_dtype)
        return [Node(op_type, [], zeros, node_def.name, dependencies=Dependency.RANDOM)]
    if op_type in BLOCK_OPS:
        return expand_block_op(op_type, inputs, name, attributes)
    outputs = execute_op(op_type, inputs, name, **attributes)
    if op_type in _SHAPE_ONLY_OPS:
        return [create_constant(output.value) for output in outputs]
    if op_type in ("Reshape", "Cast"):
        source, result = inputs[0].value, outputs[0].value
        if result.dtype == source.dtype and result.shape == source.shape:
            return inputs[:1]
    return outputs
