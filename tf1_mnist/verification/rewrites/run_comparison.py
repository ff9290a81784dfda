"""Chooses the steps to observe, and compares what all steps of the two runs are given."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.instrumentation.probe.run_recording import EVALUATION
from tf1_mnist.verification.rewrites.data_comparison import InputComparison, find_mismatched_pairs
from tf1_mnist.verification.rewrites.distribution_tests import fails_ks_test
from tf1_mnist.verification.rewrites.examples import ExampleTable, InputView
from tf1_mnist.verification.rewrites.recordings import OriginalRun, RecordedInput, RewriteRun
from tf1_mnist.verification.rewrites.results import Aspect, Difference, Verification

FIRST_STEP_COUNT = 5
"""The steps of each optimizer that are all observed. The last has amplified gradients."""
_MAX_FIRST_POSITIONS = 30
_MAX_CHANGING_SERIES = 3
_MIN_EVALUATED_EXAMPLES = 100


def choose_observed_steps(original: OriginalRun) -> dict[str, list[int]]:
    """Return the rewrite's schedule: the first steps, a few later ones, and those at a change."""
    observed: set[int] = set()
    amplified = []
    enlarged = []
    for optimizer, step_count in enumerate(original.step_counts):
        positions = original.read_series(optimizer, "position").astype(int)
        first_positions = positions[:FIRST_STEP_COUNT]
        observed.update(first_positions)
        # The steps of other optimizers in between change moving averages too.
        if first_positions[-1] - first_positions[0] < _MAX_FIRST_POSITIONS:
            observed.update(range(first_positions[0], first_positions[-1]))
        amplified += list(positions[FIRST_STEP_COUNT - 1 : FIRST_STEP_COUNT])
        # Another optimizer's step in between would see the enlarged weights too.
        following = positions[FIRST_STEP_COUNT - 1 : FIRST_STEP_COUNT + 2]
        if len(following) == 3 and following[1] == following[0] + 1:
            enlarged.append(following[1])
        later_indices = [step_count // 2, step_count - 1]
        for index in itertools.islice(
            _find_first_changes(original, optimizer), _MAX_CHANGING_SERIES
        ):
            later_indices += [index, min(index + 1, step_count - 1)]
        observed.update(positions[later_indices])
    schedule = {"observed": observed.union(enlarged), "amplified": amplified, "enlarged": enlarged}
    return {name: sorted(map(int, positions)) for name, positions in schedule.items()}


def _find_first_changes(original: OriginalRun, optimizer: int) -> Iterator[int]:
    names = ["learning_rate", *original.list_series(optimizer, "feed/"), "writes"]
    for name in [*names, *original.list_series(optimizer, "variable/")]:
        values = np.nan_to_num(original.read_series(optimizer, name), nan=-math.pi)
        change_indices = np.flatnonzero(np.diff(values)) + 1
        # The first steps show a series that changes all the time.
        if len(change_indices) and change_indices[0] >= FIRST_STEP_COUNT:
            yield int(change_indices[0])


class RunComparison:
    """Compares the steps of one optimizer over the whole run, without their arithmetic."""

    def __init__(
        self, original: OriginalRun, rewrite: RewriteRun, optimizer: int, result: Verification
    ) -> None:
        self._original, self._rewrite, self._optimizer = original, rewrite, optimizer
        self._result = result
        self._step_count = min(run.step_counts[optimizer] for run in (original, rewrite))
        self._suffix = f" of optimizer {optimizer + 1}" if len(original.step_counts) > 1 else ""

    def compare_step_counts(self) -> None:
        """Compare the number of steps, and their order among the other optimizers' steps."""
        runs = self._original, self._rewrite
        expected, actual = (run.step_counts[self._optimizer] for run in runs)
        positions = [
            run.read_series(self._optimizer, "position")[: self._step_count] for run in runs
        ]
        if expected != actual:
            self._add_difference(
                "step count",
                f"the original takes {expected:,} steps{self._suffix}, and the rewrite {actual:,}",
                self._step_count,
                "`fit` and a DataLoader count epochs and take a last, partial batch. TF1's loader "
                "has 55,000 training images, and fills each batch from the next epoch",
            )
        elif (positions[0] != positions[1]).any():
            index = int((positions[0] != positions[1]).argmax())
            self._add_difference("step count", "the optimizers take turns in another order", index)
        else:
            self._result.compared.append(f"the number of steps{self._suffix}: {expected:,}")

    def compare_learning_rates(self) -> None:
        """Compare how the learning rates change. The first updates have compared their size."""
        expected, actual = (
            run.read_series(self._optimizer, "learning_rate")[: self._step_count]
            for run in (self._original, self._rewrite)
        )
        if np.isnan(expected).all() and len(set(actual)) == 1:
            self._result.add_not_compared(
                f"the learning rate{self._suffix} between the observed steps: the original's "
                "update is written by hand"
            )
            return
        if np.isnan(expected).any() or np.isnan(actual).any():
            self._result.add_undecided(f"the learning rate{self._suffix} could not be identified")
            return
        # A hand-written optimizer may scale its rate, which the updates have then confirmed.
        index = int(np.argmax(np.abs(expected[:FIRST_STEP_COUNT])))
        is_rescaled = actual[index] and not self._result.has_difference("update")
        scaled = actual * expected[index] / actual[index] if is_rescaled else actual
        rounding = tolerances.FLOAT32_EPSILON * np.abs(expected).max()
        is_other = ~np.isclose(scaled, expected, tolerances.STEP_TOLERANCE, rounding)
        if not is_other.any():
            self._result.compared.append(f"the learning rate at every step{self._suffix}")
            return
        index = int(is_other.argmax())
        self._add_difference(
            "learning rate",
            f"the learning rate{self._suffix} is {expected[index]:.6g} in the original, "
            f"and {actual[index]:.6g} in the rewrite",
            index,
            "Another rate or schedule. TF1's schedules count steps from 0, and "
            "`exponential_decay` is continuous unless `staircase=True`",
        )

    def compare_inputs(
        self, counterparts: Mapping[ExampleTable, InputView], *, may_be_model_output: set[int]
    ) -> None:
        """Compare batch sizes and examples.

        Args:
            counterparts: The rewrite's input for each of the original's.
            may_be_model_output: The sizes of examples that the original's model computes for its
                Python code, and that it may feed back.
        """
        comparisons = {}
        for table, view in counterparts.items():
            row_counts = self._compare_batch_sizes(table.view.recorded, view.recorded)
            if row_counts.any():
                comparisons[InputComparison(table, view, row_counts)] = row_counts
        # Images first: their differences say more than those of labels.
        for comparison in sorted(comparisons, key=lambda item: -item.reference.view.recorded.size):
            size = comparison.reference.view.recorded.size
            self._compare_examples(comparison, comparisons[comparison], size in may_be_model_output)
        if comparisons and not self._result.has_difference("data"):
            self._compare_pairing(comparisons)

    def _compare_batch_sizes(
        self, reference: RecordedInput, candidate: RecordedInput
    ) -> np.ndarray:
        """Return the batch sizes up to the first that differs."""
        expected = self._original.read_row_counts(self._optimizer, reference)[: self._step_count]
        actual = self._rewrite.read_row_counts(self._optimizer, candidate)[: self._step_count]
        if (expected == actual).all():
            return expected
        index = int((expected != actual).argmax())
        self._add_difference(
            "batch size",
            f"{reference.name} has {expected[index]:,} rows in the original, "
            f"and {actual[index]:,} in the rewrite",
            index,
            "Another batch size, or a partial batch at the end of an epoch, which TF1's loader "
            "fills from the next epoch",
            reference.name,
        )
        return expected[:index]

    def _compare_examples(
        self, comparison: InputComparison, row_counts: np.ndarray, may_be_model_output: bool
    ) -> None:
        recorded = comparison.reference.view.recorded
        name, is_noise = recorded.name, _is_noise(recorded)
        is_generated = not (is_noise or comparison.shares_examples or comparison.repeats_examples)
        if is_generated and may_be_model_output:
            self._result.add_undecided(
                f"{name} may be computed by the model, which is not trained during the comparison"
            )
        elif mismatch := comparison.find_mismatch():
            index = int(np.searchsorted(row_counts.cumsum(), mismatch.example_index, "right"))
            self._add_difference("data", f"{name}: {mismatch.detail}", index, mismatch.cause, name)
        elif comparison.has_same_order:
            self._result.compared.append(
                f"{name}: the same {row_counts.sum():,} examples, in order"
            )
        elif is_noise:
            self._result.compared.append(f"{name}: noise of the same distribution")
        elif is_generated:
            self._result.add_undecided(
                f"{name}: the two runs share no example, so only their distributions were compared"
            )
        elif comparison.repeats_examples:
            self._result.compared.append(
                f"{name}: the same examples and frequencies, in another order"
            )
            if side := comparison.find_side_with_fixed_order():
                self._result.add_not_compared(
                    f"the shuffling: only the {side} takes its examples in one order in every epoch"
                )
        else:
            self._result.compared.append(f"{name}: overlapping examples of the same distribution")
            self._result.add_not_compared(
                f"whether {name} draws from exactly the same set: the run is too short to show it"
            )

    def _compare_pairing(self, comparisons: Mapping[InputComparison, np.ndarray]) -> None:
        first = max(
            comparisons, key=lambda item: (item.shares_examples, len(item.reference.counts))
        )
        row_counts = comparisons[first]
        for second, second_row_counts in comparisons.items():
            if second is first or (first.has_same_order and second.has_same_order):
                continue
            if not (second.shares_examples and np.array_equal(row_counts, second_row_counts)):
                continue
            example_index = find_mismatched_pairs(first, second, int(row_counts.sum()))
            if example_index is not None:
                names = [item.reference.view.recorded.name for item in (first, second)]
                self._add_difference(
                    "data",
                    f"examples of {names[0]} are paired with other values of {names[1]}",
                    int(np.searchsorted(row_counts.cumsum(), example_index, "right")),
                    "The inputs and their labels are shuffled separately, or labels are changed",
                    names[1],
                )

    def _add_difference(
        self,
        aspect: Aspect,
        detail: str,
        step_index: int,
        cause: str | None = None,
        name: str | None = None,
    ) -> None:
        locations = [
            run.get_step_location(self._optimizer) for run in (self._original, self._rewrite)
        ]
        if aspect == "learning rate":
            locations = [
                format_location(self._original.get_first_plan(self._optimizer)["update_location"]),
                format_location(self._rewrite.optimizers[self._optimizer]["location"]),
            ]
        self._result.add_difference(
            Difference(aspect, detail, step_index + 1, name, locations[0], locations[1], cause)
        )


def compare_evaluation_data(
    original: OriginalRun,
    rewrite: RewriteRun,
    counterparts: Mapping[ExampleTable, InputView],
    result: Verification,
) -> None:
    """Compare the examples on which the two programs evaluate, other than training examples."""
    table, view = max(counterparts.items(), key=lambda item: item[0].view.recorded.size)
    name = table.view.recorded.name
    references = [item for item in original.list_inputs(EVALUATION) if item.name == name]
    candidates = [
        InputView(item, view.order_index, view.scale, view.offset)
        for item in rewrite.list_inputs(EVALUATION)
        if item.example_shape == view.recorded.example_shape
    ]
    if not (references and candidates):
        result.add_not_compared("the evaluation data: only one program, or neither, feeds any")
        return
    evaluated = ExampleTable(InputView(references[0])), ExampleTable(candidates[0])
    expected, actual = (item.points[table.match_points(item.points) < 0] for item in evaluated)
    if min(len(expected), len(actual)) < _MIN_EVALUATED_EXAMPLES:
        result.add_not_compared("the evaluation data: a program evaluates on too few new examples")
        return
    shared_count = int((evaluated[0].match_points(actual) >= 0).sum())
    if shared_count == len(expected) == len(actual):
        result.compared.append(f"the evaluation data: the same {shared_count:,} examples")
    elif shared_count < min(len(expected), len(actual)) / 2 and any(
        fails_ks_test(*columns) for columns in zip(expected.T, actual.T, strict=True)
    ):
        evaluations = map(rewrite.read_evaluation, rewrite.totals["evaluations"][-1:])
        result.add_difference(
            Difference(
                "evaluation data",
                f"{name}: the programs evaluate on different examples",
                name=name,
                original_location=format_location(original.evaluation_plans[-1]["location"]),
                rewrite_location=next(
                    (format_location(e.header["location"]) for e in evaluations), None
                ),
                cause="The test data are preprocessed or split otherwise",
            )
        )
    else:
        result.add_not_compared(
            f"the evaluation data in full: of {len(expected):,} examples in the original and "
            f"{len(actual):,} in the rewrite, {shared_count:,} are in both"
        )


def _is_noise(recorded: RecordedInput) -> bool:
    """Return whether the first batch looks like independent, continuous draws."""
    values = recorded.first_batch.ravel().astype(float)
    if len(np.unique(values)) < max(2, 0.9 * len(values)):
        return False
    correlation = np.corrcoef(values[:-1], values[1:])[0, 1]
    return bool(abs(correlation) < 5 / math.sqrt(len(values)))
