"""Hooks JAX's gradients and random draws, beneath Keras' JAX back end."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np

from tf1_mnist.instrumentation.rewrite_probe.framework import iterate_leaves
from tf1_mnist.instrumentation.rewrite_probe.provenance import Source, convert_mask_to_uniform
from tf1_mnist.instrumentation.rewrite_probe.recorder import RewriteRecorder


class JaxTensors:
    """The tensor operations of `Framework`, for JAX."""

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, jax.Array) and not isinstance(get_primal(value), jax.core.Tracer)

    def to_numpy(self, tensor: Any) -> np.ndarray:
        return np.asarray(get_primal(tensor))

    def is_recording_gradients(self) -> bool:
        return False  # A function that is being differentiated counts as one operation.

    def detach_output(self, output: Any, inputs: list[Any]) -> Any:
        return output

    def take_rows(self, tensor: Any, indices: np.ndarray) -> Any:
        return tensor[indices]


def get_primal(value: Any) -> Any:
    """Return the concrete value beneath the tracers of differentiation."""
    while isinstance(value, jax.core.Tracer) and hasattr(value, "primal"):
        value = value.primal
    return value


def install_hooks(recorder: RewriteRecorder) -> None:
    """Make JAX run every function eagerly, and install the hooks."""
    jax.config.update("jax_disable_jit", True)
    outer_draws: list[Source] = []
    for name in ("bernoulli", "normal", "uniform", "truncated_normal"):
        setattr(jax.random, name, _wrap_draw(recorder, name, outer_draws))
    value_and_grad = _wrap_value_and_grad(recorder, outer_draws)

    def create_grad(function: Any, argnums: Any = 0, has_aux: bool = False, **options: Any) -> Any:
        def compute_gradients(*args: Any, **kwargs: Any) -> Any:
            value, gradients = value_and_grad(function, argnums, has_aux, **options)(
                *args, **kwargs
            )
            return (gradients, value[1]) if has_aux else gradients

        return compute_gradients

    jax.value_and_grad, jax.grad = value_and_grad, create_grad


def _wrap_draw(recorder: RewriteRecorder, name: str, outer_draws: list[Source]) -> Any:
    original = getattr(jax.random, name)
    signature = inspect.signature(original)

    @functools.wraps(original)
    def draw(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if recorder.is_suspended or not JaxTensors().is_tensor(result):
            return result
        arguments = signature.bind(*args, **kwargs)
        arguments.apply_defaults()
        values = actual = JaxTensors().to_numpy(result)
        if name == "bernoulli":
            values = convert_mask_to_uniform(actual, get_primal(arguments.arguments["p"]))
        elif name == "uniform":
            low, high = (np.asarray(arguments.arguments[key]) for key in ("minval", "maxval"))
            values = (actual - low) / (high - low)
        distribution = "uniform" if name == "bernoulli" else name
        source = recorder.record_draw(result, distribution, values, actual)
        if recorder.collected_sources is None:
            outer_draws[:] = [draw for draw in outer_draws if draw.position == source.position]
            outer_draws.append(source)
        return result

    return draw


def _wrap_value_and_grad(recorder: RewriteRecorder, outer_draws: list[Source]) -> Any:
    original = jax.value_and_grad
    results: dict[Hashable, Any] = {}
    is_differentiating = False

    def create_value_and_grad(
        function: Any, argnums: Any = 0, has_aux: bool = False, **options: Any
    ) -> Callable[..., Any]:
        compute = original(function, argnums, has_aux, **options)

        def compute_value_and_gradients(*args: Any, **kwargs: Any) -> Any:
            nonlocal is_differentiating
            if recorder.is_suspended or is_differentiating:
                return compute(*args, **kwargs)
            # Keras passes variables in lists.
            data = [value for value in [*args[1:], *kwargs.values()] if not isinstance(value, list)]
            batches = [np.asarray(leaf) for leaf in iterate_leaves(data) if hasattr(leaf, "shape")]
            shapes = (np.shape(leaf) for leaf in [*iterate_leaves(args[0]), *batches])
            key = getattr(function, "__code__", None), *shapes
            is_in_train_step = recorder.collected_sources is not None
            outer_sources = set(recorder.collected_sources or ())
            with recorder.collect_sources(() if is_in_train_step else batches) as sources:
                sources.update(outer_sources)
                sources.update(draw for draw in outer_draws if draw.position == recorder.position)
                if recorder.is_observed or key not in results:
                    is_differentiating = True
                    try:
                        results[key] = compute(*args, **kwargs)
                    finally:
                        is_differentiating = False
                value, gradients = results[key]
                recorder.record_loss(None, float(value[0] if has_aux else value))
            if recorder.gradient_scale != 1:
                gradients = jax.tree.map(lambda array: array * recorder.gradient_scale, gradients)
            return value, gradients

        return compute_value_and_gradients

    return create_value_and_grad
