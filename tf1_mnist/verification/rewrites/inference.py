"""Compares the outputs of the two programs' evaluations, each in the mode that it uses."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites import causes
from tf1_mnist.verification.rewrites.model_pair import ModelPair
from tf1_mnist.verification.rewrites.recordings import Fields, Record
from tf1_mnist.verification.rewrites.replay import ReplayError
from tf1_mnist.verification.rewrites.results import Difference, Verification
from tf1_mnist.verification.rewrites.step_replay import StepFeeds

_MAX_OUTPUT_CANDIDATES = 8


class InferenceComparison:
    """Feeds each of the original's evaluations with a sample of each of the rewrite's."""

    def __init__(self, models: ModelPair) -> None:
        self._original, self._rewrite = models.original, models.rewrite
        self._replayer, self._correspondence = models.replayer, models.correspondence
        self._trained_names = models.trained_names

    def compare_evaluations(self, result: Verification) -> None:
        """Add to `result` whether the rewrite's evaluations are among the original's."""
        plans = [
            plan
            for plan in self._original.evaluation_plans
            if self._trained_names.intersection(plan["read_variables"])
        ]
        # Outputs in the mode of training say nothing new, unless the program has no other.
        inference_plans = [plan for plan in plans if not self._has_training_feeds(plan)] or plans
        verified_names: list[set[str]] = [set() for _ in plans]
        largest_error = 0.0
        for record in map(self._rewrite.read_evaluation, self._rewrite.totals["evaluations"]):
            values = self._correspondence.pairing.convert_values(record.before)
            errors = [self._measure_error(plan, record, values) for plan in plans]
            known_errors = [error for error in errors if error is not None]
            if known_errors and min(known_errors) > tolerances.STEP_TOLERANCE:
                plan = plans[errors.index(min(known_errors))]
                result.add_difference(_create_difference(plan, record, min(known_errors)))
                return
            for names, error in zip(verified_names, errors, strict=True):
                if error is not None and error <= tolerances.STEP_TOLERANCE:
                    names.update(values)
                    largest_error = max(largest_error, error)

        unverified_plans = [
            plan
            for plan, names in zip(plans, verified_names, strict=True)
            if plan in inference_plans
            and not names.issuperset(self._trained_names.intersection(plan["read_variables"]))
        ]
        if not plans:
            result.add_not_compared("inference: the original does not evaluate its model")
        elif any(verified_names):
            result.compared.append(f"the outputs in evaluation, within {largest_error:.1g}")
        for plan in unverified_plans:
            subject = f"the original's evaluation ({format_location(plan['location'])})"
            if self._depends_on_mode(plan):
                result.add_undecided(
                    f"{subject} depends on its mode, and no model call of the rewrite matches it"
                )
            else:
                result.add_not_compared(f"{subject}: no model call of the rewrite matches it")

    def _has_training_feeds(self, plan: Fields) -> bool:
        """Return whether an evaluation has a step's `keep_prob` and `is_training`."""
        return bool(plan["scalar_feeds"]) and any(
            all(
                self._original.read_series(optimizer, f"feed/{name}")[0] == value
                for name, value in plan["scalar_feeds"].items()
            )
            for optimizer in range(len(self._original.step_counts))
        )

    def _depends_on_mode(self, plan: Fields) -> bool:
        """Return whether the evaluated model has dropout, noise or moving averages in training."""
        names = set(plan["read_variables"])
        step_plans = [step for step in self._original.step_plans if names & set(step["weights"])]
        has_state = bool((names - self._trained_names) & self._correspondence.pairing.views.keys())
        has_dropout = any(
            op["distribution"] == "uniform" for step in step_plans for op in step["random_ops"]
        )
        return has_state or has_dropout

    def _measure_error(
        self, plan: Fields, record: Record, values: dict[str, np.ndarray]
    ) -> float | None:
        """Return the error of the record's outputs, or None if the plan has nothing like them."""
        feeds = self._build_feeds(plan, record)
        weight_names = self._trained_names.intersection(values)
        if feeds is None:
            return None
        self._replayer.add_draws(feeds, record.sources, self._correspondence)
        self._replayer.client.run_graph(plan["graph"], [], values)
        errors = []
        for output in record.outputs.values():
            if output.ndim and output.dtype.kind == "f":
                candidates = self._compute_candidates(feeds, weight_names, output)
                error = min(
                    (_measure_output_error(tensor, output) for tensor in candidates), default=None
                )
                errors += [] if error is None else [error]
        # Further outputs, such as a state, may be computed by a part of the graph that is not run.
        return min(errors, default=None)

    def _build_feeds(self, plan: Fields, record: Record) -> StepFeeds | None:
        feeds = StepFeeds(
            plan, {name: np.array(value) for name, value in plan["scalar_feeds"].items()}
        )
        batches = [batch for batch in record.inputs.values() if batch.ndim]
        has_batch = False
        for name, static_shape in plan["inputs"].items():
            batch = self._convert_input(plan, name, batches)
            if batch is not None:
                row_count = static_shape[0] if static_shape and static_shape[0] else len(batch)
                feeds.arrays[name] = np.resize(batch, (row_count, *batch.shape[1:]))
                has_batch = True
        return feeds if has_batch else None

    def _convert_input(
        self, plan: Fields, name: str, batches: list[np.ndarray]
    ) -> np.ndarray | None:
        """Return the batch that fits the input `name`, converted as it is in training."""
        for (optimizer, input_name), choice in self._correspondence.inputs.items():
            if input_name == name and choice.view:
                (target,) = [
                    item for item in self._original.list_inputs(optimizer) if item.name == name
                ]
                for batch in batches:
                    if batch.shape[1:] == choice.view.recorded.example_shape:
                        return choice.view.convert_batch(batch, target)
        shape = plan["example_shapes"].get(name, (plan["inputs"][name] or [])[1:])
        if name in plan["scalar_feeds"] or None in shape:
            return None
        fitting = (batch for batch in batches if batch[0].size == math.prod(shape))
        return next((batch.reshape(len(batch), *shape) for batch in fitting), None)

    def _compute_candidates(
        self, feeds: StepFeeds, weight_names: set[str], output: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield the original's tensors with the size of `output` that depend on its weights."""
        names = [
            name
            for name, dependencies, shape in feeds.plan["outputs"]
            if set(dependencies) == weight_names
            and (shape is None or None in shape[1:] or math.prod(shape[1:]) == output[0].size)
        ]
        for name in names[:_MAX_OUTPUT_CANDIDATES]:
            with contextlib.suppress(ReplayError):  # It needs the labels too.
                tensor = self._replayer.client.run_graph(feeds.plan["graph"], [name], feeds.arrays)[
                    name
                ]
                if tensor.ndim and tensor[0].size == output[0].size:
                    yield tensor


def _measure_output_error(tensor: np.ndarray, output: np.ndarray) -> float:
    """Either side may end before its softmax or sigmoid, and PyTorch has its channels first."""
    row_count = min(len(tensor), len(output))
    tensor = tensor[:row_count].reshape(row_count, -1).astype(float)
    shifted = tensor - tensor.max(axis=1, keepdims=True)
    log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    forms = tensor, log_probabilities, np.exp(log_probabilities), (1 + np.tanh(tensor / 2)) / 2
    layouts = [output, np.moveaxis(output, 1, -1)] if output.ndim > 2 else [output]
    return min(
        tolerances.compute_relative_error(form, layout[:row_count].reshape(row_count, -1))
        for form in forms
        for layout in layouts
    )


def _create_difference(plan: Fields, record: Record, error: float) -> Difference:
    return Difference(
        "inference",
        f"the outputs in evaluation differ by {error:.2g}, given the same weights and inputs",
        original_location=format_location(plan["location"]),
        rewrite_location=format_location(record.header["location"]),
        cause=causes.INFERENCE_CAUSE,
    )
