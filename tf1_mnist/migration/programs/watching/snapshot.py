"""What the graph and the session say about a training step, before it is taken."""

import functools
import inspect
from typing import Any

import numpy as np

from tf1_mnist.instrumentation.probe import run_plans

_LARGEST_CONSTANT = 16 * 2**20


def of_step(session: Any, plan: Any) -> dict[str, Any]:
    """Fields of a `Capture`."""
    return {
        "graph": _without_data(plan.graph.as_graph_def()),
        "values": _values(session, _variables(plan)),
        "targets": [op.name for op in plan.targets if _writes(plan, op)],
        "updates": [op.name for op in plan.updates],
        "trained": [each.op.name for each in plan.weights],
        "loss": None if plan.loss is None else plan.loss.name,
        "gradients": {name: each.name for name, each in plan.gradients.items()},
        "keras_optimizer": _keras_optimizer(),
    }


def settings_of(plan: Any) -> dict[str, Any]:
    """The numbers that a step only reads, such as a learning rate that the program assigns."""
    scalars = (each for each in _variables(plan) if each.op in plan.ops and each.shape.rank == 0)
    return {each.op.name: each for each in scalars if not _writers(plan, [each])}


def _writes(plan: Any, target: Any) -> bool:
    """Whether a replay of the step needs it. The rest is fetched to be logged."""
    return run_plans.get_run_plan(
        plan.graph, [target.name], [each.name for each in plan.fed]
    ).has_effects


def _values(session: Any, variables: list[Any]) -> dict[str, np.ndarray]:
    """Of those that are initialised, in few runs: each one copies the graph."""
    from tensorflow.python.framework.errors_impl import FailedPreconditionError

    try:
        values = session.run(variables)
    except FailedPreconditionError:
        half = len(variables) // 2
        parts = (variables[:half], variables[half:]) if half else ()
        return {name: value for part in parts for name, value in _values(session, part).items()}
    return {each.op.name: np.array(value) for each, value in zip(variables, values, strict=True)}


def _variables(plan: Any) -> list[Any]:
    """Strings, such as the names of an input's files, are no part of a step."""
    listed = plan.graph.get_collection("variables") + plan.graph.get_collection("local_variables")
    return [each for each in listed if each.dtype.base_dtype.name != "string"]


def _writers(plan: Any, variables: Any) -> list[Any]:
    """The ops of the run that assign to one of the variables."""
    stored = {variable.op for variable in variables}
    assignments = (
        op for op in plan.ops if op.type.startswith(("Assign", "Apply", "ResourceApply"))
    )
    return [op for op in assignments if op.inputs[0].op in stored]


@functools.cache
def effect_of(plan: Any, step: Any) -> str:
    """What another run does to the weights that `step` trains."""
    writers = _writers(plan, step.weights)
    if not writers or any(op.type.startswith("Restore") for op in plan.ops):
        return "other"
    initialises = any(weight.initializer in writers for weight in step.weights)
    return "initialises" if initialises else "changes weights"


def _without_data(graph_def: Any) -> bytes:
    in_functions = (node for function in graph_def.library.function for node in function.node_def)
    for node in (*graph_def.node, *in_functions):
        if node.op == "Const" and node.attr["value"].ByteSize() > _LARGEST_CONSTANT:
            node.attr["value"].tensor.ClearField("tensor_content")
    return graph_def.SerializeToString()


def _keras_optimizer() -> dict[str, Any] | None:
    """Keras 2 writes its updates out in plain ops, so its optimiser is asked for its settings."""
    frame = inspect.currentframe()
    while frame := frame.f_back if frame else None:
        for name in ("self", "model"):
            optimizer: Any = getattr(frame.f_locals.get(name), "optimizer", None)
            if hasattr(optimizer, "get_updates") and hasattr(optimizer, "lr"):
                config = {k: np.asarray(v).tolist() for k, v in optimizer.get_config().items()}
                return config | {
                    "class": type(optimizer).__name__,
                    "rate_variable": getattr(getattr(optimizer.lr, "op", None), "name", None),
                    "clips_each": not hasattr(optimizer, "initial_decay"),
                }
    return None
