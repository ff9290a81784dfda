"""The stages of a parity check, in order."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.migration.parity_check.comparator import (
    Arrays,
    Comparator,
    compute_gradient_errors,
    compute_rounding_bound,
    compute_update_errors,
    select_worst_stage,
)
from tf1_mnist.migration.parity_check.graph_side import Batch, GraphSide
from tf1_mnist.migration.parity_check.keras_side import KerasSide
from tf1_mnist.migration.parity_check.results import Location, Mode, Quantity, Stage, WeightSet
from tf1_mnist.migration.parity_check.weight_sampler import WeightSampler
from tf1_mnist.tolerances import INERT_WEIGHT_TOLERANCE, MAX_TOLERANCE, compute_relative_error

WeightMap = Callable[[Values], Sequence[np.ndarray]]
"""Maps a graph's variables to the list for `model.set_weights`."""


# Float32 holds Adam's 1 - 0.999 only to 6e-5, and the two optimizers round it at different points.
_UPDATE_TOLERANCE_FACTOR = 10
_MAX_ATTEMPTS = 4
_FIRST_ATTEMPT_WITH_NOISE = 2  # Measuring noise is slow, so the earlier attempts skip it.
_LARGE_GAIN = 8


@dataclasses.dataclass
class StageRunner:
    """Runs the stages once. The fields are the arguments of `compare_models`."""

    reference: GraphSide
    candidate: KerasSide
    to_keras: WeightMap
    batches: Sequence[Batch]
    tolerance: float
    gradient_tolerance: float
    compare_statistics: bool

    def __post_init__(self) -> None:
        self._signature = self.reference.signature
        self._given_weights = self.reference.read_weights()
        self._sampler = WeightSampler(self._signature.trainable)
        self._large_weights = self._sampler.draw_random(self._given_weights, _LARGE_GAIN)
        locations = self.candidate.locations
        update_tolerance = _UPDATE_TOLERANCE_FACTOR * self.tolerance
        self._gradient_comparator = Comparator(
            Quantity.GRADIENTS, locations, self.gradient_tolerance
        )
        self._update_comparator = Comparator(Quantity.UPDATE, locations, update_tolerance)
        self._has_seen_update = False

    def iterate_stages(self) -> Iterator[Stage]:
        """Run and yield one stage at a time, so that the caller can stop at a difference."""
        first_batch = self.batches[0]
        yield self._compare_variables()
        # The given weights can hide a path behind a zero, a dead unit or an unreached limit.
        weight_sets = {
            WeightSet.GIVEN: self._given_weights,
            WeightSet.RANDOM: self._random_weights,
            WeightSet.LARGE_RANDOM: self._large_weights,
        }
        cases = [(weight_set, first_batch) for weight_set in weight_sets]
        if not self._signature.train_ops:
            cases += [(WeightSet.GIVEN, batch) for batch in self.batches[1:]]
        yield _combine_stages(
            (weight_set, self._compare_logits(weight_sets[weight_set], batch, mode))
            for weight_set, batch in cases
            for mode in self._signature.modes
        )
        if self._signature.loss:
            del weight_sets[WeightSet.LARGE_RANDOM]  # A hand-written log(softmax) would underflow.
            yield _combine_stages(
                (weight_set, self._compare_loss(weights, first_batch))
                for weight_set, weights in weight_sets.items()
            )
            yield _combine_stages(
                (weight_set, self._compare_gradients(weights, first_batch)[0])
                for weight_set, weights in weight_sets.items()
            )
        if self._signature.train_ops:
            gradients = self.reference.compute_gradients(self._given_weights, first_batch)
            has_all_gradients = all(gradients[name].any() for name in self._signature.gradients)
            weight_set = WeightSet.GIVEN if has_all_gradients else WeightSet.RANDOM
            yield from self._iterate_steps(weight_set, weight_sets[weight_set])

    def _compare_variables(self) -> Stage:
        model = self.candidate.model
        values = self.to_keras(self._given_weights)
        if mismatch := self._describe_variable_mismatch(values):
            return Stage(Quantity.VARIABLES, Location(mismatch), math.inf, self.tolerance)
        model.set_weights(values)
        comparator = Comparator(Quantity.VARIABLES, self.candidate.locations, self.tolerance)
        return comparator.compare_arrays(values, model.get_weights())

    def _describe_variable_mismatch(self, values: Arrays) -> str | None:
        weights = self.candidate.model.weights
        if len(values) != len(weights):
            return f"TF1 gives {len(values)} arrays for Keras' {len(weights)}"
        trainable_mask = self._map_flags(
            {name: name in self._signature.trainable for name in self._given_weights}
        )
        rows = zip(self.candidate.locations, weights, values, trainable_mask, strict=True)
        for location, weight, value, is_trainable in rows:
            if value.shape != tuple(weight.shape):
                return f"{location.label} is {value.shape} in TF1, {tuple(weight.shape)} in Keras"
            if self._signature.loss and is_trainable != location.is_trainable:
                return f"{location.label} trains only in {'TF1' if is_trainable else 'Keras'}"
        return None

    def _compare_logits(self, weights: Values, batch: Batch, mode: Mode) -> Stage:
        location = Location(f"{mode.value} mode", mode)
        return self._compare_with_retries(
            Comparator(Quantity.LOGITS, [location], self.tolerance).compare_arrays,
            lambda values: [self.reference.compute_logits(values, batch, mode)],
            lambda arrays: [self.candidate.compute_logits(arrays, batch, mode)],
            weights,
        )[0]

    def _compare_loss(self, weights: Values, batch: Batch) -> Stage:
        return self._compare_with_retries(
            Comparator(Quantity.LOSS, [Location("loss")], self.tolerance).compare_arrays,
            lambda values: [self.reference.compute_loss(values, batch)],
            lambda arrays: [self.candidate.compute_loss(arrays, batch)],
            weights,
        )[0]

    def _compare_gradients(self, weights: Values, batch: Batch) -> tuple[Stage, Values, Values]:
        """Return the stage, the weights of its last attempt, and TF1's gradients at those."""
        gradients_by_weights_id: dict[int, Values] = {}

        def compute_expected(values: Values) -> Arrays:
            gradients = self.reference.compute_gradients(values, batch)
            gradients_by_weights_id[id(values)] = gradients
            return self._map_linearly(gradients)

        compute_errors = partial(compute_gradient_errors, self._inert_mask)
        stage, weights = self._compare_with_retries(
            partial(self._gradient_comparator.compare_arrays, compute_errors=compute_errors),
            compute_expected,
            partial(self.candidate.compute_gradients, batch=batch),
            weights,
        )
        return stage, weights, gradients_by_weights_id[id(weights)]

    def _compare_with_retries(
        self,
        compare_arrays: Callable[[Arrays, Arrays, Iterable[Arrays]], Stage],
        compute_expected: Callable[[Values], Arrays],
        compute_actual: Callable[[Arrays], Arrays],
        weights: Values,
    ) -> tuple[Stage, Values]:
        """Retry at nearby weights, where a real difference persists and a rounding one does not."""
        for attempt in range(_MAX_ATTEMPTS):
            if attempt:
                weights = self._sampler.add_jitter(weights)
            noise_samples: Iterable[Arrays] = ()
            if attempt >= _FIRST_ATTEMPT_WITH_NOISE:
                perturbations = self._sampler.iterate_ulp_perturbations(weights)
                noise_samples = map(compute_expected, perturbations)
            expected = compute_expected(weights)
            actual = compute_actual(self._map_weights(weights))
            stage = compare_arrays(expected, actual, noise_samples)
            if stage.agrees:
                break
        return stage, weights

    def _iterate_steps(self, weight_set: WeightSet, weights: Values) -> Iterator[Stage]:
        # Both sides start each step from TF1's weights, so rounding errors cannot accumulate.
        # Each optimizer keeps its own state.
        for step, batch in enumerate(self.batches, 1):
            is_last = step == len(self.batches)
            stage, weights, gradients = self._compare_gradients(weights, batch)
            results = [(weight_set, stage)]
            if is_last and step > 1:
                # An update from large weights reveals weight decay, constraints and clipping.
                large_gradients = self.reference.compute_gradients(self._large_weights, batch)
                if all(np.isfinite(gradient).all() for gradient in large_gradients.values()):
                    weight_set = WeightSet.LARGE_RANDOM
                    weights, gradients = self._large_weights, large_gradients
            stage, weights = self._compare_update(weights, batch, gradients)
            results.append((weight_set, stage))
            if is_last and not self._has_seen_update:
                doubt = "No update was large enough to tell from the rounding of its weight."
                location = Location("every weight")
                stage = Stage(Quantity.UPDATE, location, math.inf, self.tolerance, doubt)
                results.append((WeightSet.GIVEN, stage))
            yield dataclasses.replace(_combine_stages(results), step=step)

    def _compare_update(
        self, weights: Values, batch: Batch, gradients: Values
    ) -> tuple[Stage, Values]:
        """Return the stage and TF1's new weights.

        Both optimizers get TF1's gradients, since Adam scales a rounding error up to a full step.
        """
        copy, trainable_mask = self.reference.copy, self.candidate.trainable_mask
        state_before = copy.read_variables() if self.candidate.has_custom_step else {}
        new_weights = self.reference.run_step(weights, batch, gradients)
        before, expected = self._map_weights(weights), self._map_weights(new_weights)
        actual = self.candidate.run_step(before, batch, self._map_linearly(gradients))
        if not self.compare_statistics:
            rows = zip(actual, expected, trainable_mask, strict=True)
            actual = [
                value if is_trainable else tf1_value for value, tf1_value, is_trainable in rows
            ]
        self._has_seen_update = self._has_seen_update or any(
            is_trainable and _is_measurable_update(start, end)
            for start, end, is_trainable in zip(before, expected, trainable_mask, strict=True)
        )

        def iterate_noise_samples() -> Iterator[Arrays]:
            state_after = copy.read_variables()
            for perturbed in self._sampler.iterate_ulp_perturbations(weights):
                copy.load_variables(state_before)
                perturbed_gradients = self.reference.compute_gradients(perturbed, batch)
                sample = self.reference.run_step(perturbed, batch, perturbed_gradients)
                copy.load_variables(state_after)
                yield self._map_weights(sample)

        # A custom step computes its own gradients, whose rounding noise must be allowed for.
        noise_samples = iterate_noise_samples() if self.candidate.has_custom_step else ()
        stage = self._update_comparator.compare_arrays(
            expected, actual, noise_samples, partial(compute_update_errors, before)
        )
        return stage, new_weights

    @cached_property
    def _inert_mask(self) -> list[bool]:
        """Which Keras weights cannot change the logits, like a bias before normalization."""
        compute_logits = partial(
            self.reference.compute_logits, batch=self.batches[0], mode=Mode.TRAINING
        )
        baseline = compute_logits(self._random_weights)
        redrawn = self._sampler.draw_random(self._given_weights, 1)

        def has_effect(name: str) -> bool:
            if redrawn[name].ndim != 1:
                return True
            logits = compute_logits({**self._random_weights, name: redrawn[name]})
            return compute_relative_error(baseline, logits) > INERT_WEIGHT_TOLERANCE

        effective_mask = self._map_flags({name: has_effect(name) for name in self._given_weights})
        return [not is_effective for is_effective in effective_mask]

    @cached_property
    def _random_weights(self) -> Values:
        """Weights at which every path is active, scaled down until TF1's loss is finite."""
        for gain in 1, 0.1, 0.01:
            weights = self._sampler.draw_random(self._given_weights, gain)
            if not self._signature.loss:
                break
            if np.isfinite(self.reference.compute_loss(weights, self.batches[0])):
                break
        return weights

    def _map_weights(self, weights: Values) -> Arrays:
        pairs = zip(self.to_keras(weights), self.candidate.model.weights, strict=True)
        return [np.asarray(value, weight.dtype) for value, weight in pairs]

    def _map_linearly(self, values: Values) -> Arrays:
        """Apply `to_keras` without its constant offsets, such as the forget bias."""
        mapped = self.to_keras({name: value.astype(float) for name, value in values.items()})
        return [value - offset for value, offset in zip(mapped, self._offsets, strict=True)]

    def _map_flags(self, flags: dict[str, bool]) -> list[bool]:
        """Return for each Keras weight whether any variable that it comes from is flagged."""
        masks = {name: np.full(self._given_weights[name].shape, flags[name]) for name in flags}
        return [bool(mask.any()) for mask in self._map_linearly(masks)]

    @cached_property
    def _offsets(self) -> Arrays:
        zeros = {name: np.zeros(value.shape) for name, value in self._given_weights.items()}
        return self.to_keras(zeros)


def _is_measurable_update(before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether an error of `MAX_TOLERANCE` in the update would exceed the rounding."""
    rounding_bound = compute_rounding_bound(before, after)
    return bool((MAX_TOLERANCE * np.abs(after - before) > rounding_bound).any())


def _combine_stages(results: Iterable[tuple[WeightSet, Stage]]) -> Stage:
    """Return the worst stage with its weight set, ignoring instability at large weights."""
    return select_worst_stage(
        dataclasses.replace(stage, weights=weight_set)
        for weight_set, stage in results
        if weight_set is not WeightSet.LARGE_RANDOM or not stage.doubt
    )
