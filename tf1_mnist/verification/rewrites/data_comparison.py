"""Compares the examples that two whole runs train on: in order, or else by their frequencies."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tf1_mnist.data import load_dataset
from tf1_mnist.instrumentation.probe import fingerprints
from tf1_mnist.verification.rewrites.distribution_tests import (
    CRITICAL_Z_SCORE,
    SIGNIFICANCE_LEVEL,
    fails_ks_test,
)
from tf1_mnist.verification.rewrites.examples import (
    MAX_DISTINCT_EXAMPLES,
    ExampleTable,
    InputView,
)

_WINDOW_COUNT = 8
_MAX_WINDOW_SAMPLE = 50_000
_MIN_BATCH_COUNT = 50
_MIN_ORDERED_EXAMPLES = 200


@dataclass(frozen=True)
class DataMismatch:
    """How two inputs differ, and the index of the first example at which that shows."""

    detail: str
    example_index: int
    cause: str


class InputComparison:
    """One input of the original beside its counterpart, over the steps that both runs took."""

    def __init__(
        self, reference: ExampleTable, candidate: InputView, row_counts: np.ndarray
    ) -> None:
        """`row_counts` has the size of each compared batch, which is the same on both sides."""
        self.reference = reference
        self._candidate_view = candidate
        self._row_counts = row_counts[row_counts > 0]
        self._length = int(row_counts.sum())
        edges = np.linspace(0, self._length, _WINDOW_COUNT + 1).astype(int)
        self._windows = [(start, stop) for start, stop in itertools.pairwise(edges) if stop > start]

    @functools.cached_property
    def candidate(self) -> ExampleTable:
        """The rewrite's distinct examples."""
        return ExampleTable(self._candidate_view)

    @functools.cached_property
    def reference_indices(self) -> np.ndarray:
        """For each distinct example of the rewrite, its index in the original's table, or -1."""
        return self.reference.match_points(self.candidate.points)

    @functools.cached_property
    def common_prefix_length(self) -> int:
        """The number of examples at the start that both runs take in the same order."""
        length = 0
        views = self.reference.view, self._candidate_view
        for expected, actual in zip(
            *(view.iterate_chunks(0, self._length) for view in views), strict=True
        ):
            is_other = ~(np.abs(actual - expected).max(axis=1) <= self.reference.view.tolerance)
            if is_other.any():
                return length + int(is_other.argmax())
            length += len(expected)
        return length

    @property
    def has_same_order(self) -> bool:
        """Whether every batch is the same."""
        return self.common_prefix_length == self._length

    @property
    def shares_examples(self) -> bool:
        """Whether any example occurs in both runs."""
        return self.has_same_order or bool((self.reference_indices >= 0).any())

    @property
    def repeats_examples(self) -> bool:
        """Whether the original draws from a set of examples that its run shows almost in full."""
        counts = self.reference.counts
        return len(counts) < MAX_DISTINCT_EXAMPLES and (counts == 1).mean() < 0.5

    def find_mismatch(self) -> DataMismatch | None:
        """Return the first way in which the two inputs are not one data set, shuffled otherwise."""
        if self.has_same_order:
            return None
        return (
            self._find_new_examples()
            or self._find_missing_examples()
            or self._find_changing_overlap()
            or self._find_other_distribution()
            or self._find_other_frequencies()
            or self._find_file_order()
            or self._find_other_batch_composition()
        )

    def find_side_with_fixed_order(self) -> str | None:
        """Return "original" or "rewrite" if only that program repeats one order in every epoch."""
        expected, actual = map(_repeats_its_order, (self.reference, self.candidate))
        if expected is None or actual is None or expected == actual:
            return None
        return "original" if expected else "rewrite"

    def iterate_reference_indices(self, start: int, stop: int) -> Iterator[np.ndarray]:
        """Yield the index in the original's table of each of the rewrite's examples, or -1."""
        for chunk in self._candidate_view.iterate_chunks(start, stop):
            indices = self.candidate.find_indices(chunk)
            yield np.where(indices >= 0, self.reference_indices[indices], -1)

    def _find_new_examples(self) -> DataMismatch | None:
        window = _find_novel_window(self.reference, self.candidate, self._windows)
        if window is None:
            return None
        # If the original's set is known in full, the first example outside it is the change.
        start = 0 if (self.reference.counts > 1).all() else self._locate_change(window)
        for indices in self.iterate_reference_indices(start, window[1]):
            if (indices < 0).any():
                start += int((indices < 0).argmax())
                break
            start += len(indices)
        return DataMismatch(
            "the rewrite trains on examples that the original does not have",
            start,
            "Other preprocessing, augmentation or split. TF1's loader holds out the first 5,000 "
            "training images, and scales pixels to [0, 1]",
        )

    def _find_missing_examples(self) -> DataMismatch | None:
        window = _find_novel_window(self.candidate, self.reference, self._windows)
        if window is None:
            return None
        return DataMismatch(
            "the original trains on examples that the rewrite does not have",
            self._locate_change(window),
            "The rewrite uses a part of the data, or lacks the original's augmentation",
        )

    def _find_changing_overlap(self) -> DataMismatch | None:
        """With independent shuffles, the share of the original's examples is constant."""
        if len(self.reference.counts) >= MAX_DISTINCT_EXAMPLES:
            return None
        shares = [
            sum(
                int((indices >= 0).sum()) for indices in self.iterate_reference_indices(start, stop)
            )
            / (stop - start)
            for start, stop in self._windows
        ]
        for window, share in zip(self._windows, shares, strict=True):
            # A phase on other classes changes the share too, but does not bring it to zero.
            expected_count = shares[0] * (window[1] - window[0])
            if not share and expected_count > -2 * math.log(SIGNIFICANCE_LEVEL):
                return DataMismatch(
                    "the rewrite stops training on the original's examples",
                    self._locate_change(window),
                    "One program changes or augments its data during the run",
                )
        return None

    def _find_other_distribution(self) -> DataMismatch | None:
        views = self.reference.view, self._candidate_view
        for window in [*self._windows, (0, self._length)]:
            expected, actual = (_sample_window(view, *window) for view in views)
            if any(
                fails_ks_test(expected[:, column], actual[:, column], self.reference.view.tolerance)
                for column in range(fingerprints.FINGERPRINT_SIZE)
            ):
                return DataMismatch(
                    "the examples have another distribution",
                    self._locate_change(window),
                    "Other preprocessing, class frequencies, or order of the training phases",
                )
        return None

    def _find_other_frequencies(self) -> DataMismatch | None:
        """A chi-squared test. It is one-sided, since epochs vary less than independent draws."""
        if self.reference.counts.sum() != self.candidate.counts.sum():
            return None
        is_shared = self.reference_indices >= 0
        actual = np.bincount(
            self.reference_indices[is_shared],
            self.candidate.counts[is_shared],
            minlength=len(self.reference.counts),
        )
        expected, unshared = self.reference.counts, self.candidate.counts[~is_shared]
        terms = np.append((actual - expected) ** 2 / (actual + expected), unshared)
        degrees = len(terms)
        log_level = -math.log(SIGNIFICANCE_LEVEL)
        # Tail bounds: Laurent and Massart's on the sum, and Hoeffding's on each example.
        max_sum = degrees + 2 * math.sqrt(degrees * log_level) + 2 * log_level
        max_term = 2 * (log_level + math.log(2 * degrees))
        if terms.sum() <= max_sum and terms.max() <= max_term:
            return None
        return DataMismatch(
            "the examples occur with other frequencies",
            self._locate_change((0, self._length)),
            "One program oversamples, weights or deduplicates its examples",
        )

    def _find_other_batch_composition(self) -> DataMismatch | None:
        """The means of balanced batches vary less than those of random ones."""
        batch_count = int(
            np.searchsorted(self._row_counts.cumsum(), 10 * _MAX_WINDOW_SAMPLE, "right")
        )
        if batch_count < _MIN_BATCH_COUNT:
            return None
        counts = self._row_counts[:batch_count]
        variances = []
        for view in (self.reference.view, self._candidate_view):
            values = view.read_fingerprints(0, int(counts.sum()))[:, 0]
            deviations = np.add.reduceat(values - values.mean(), counts.cumsum() - counts)
            variances.append(np.mean(deviations**2 / counts) + 1e-3 * values.var() + 1e-30)
        limit = max(math.log(3), CRITICAL_Z_SCORE * math.sqrt(4 / batch_count))
        if abs(math.log(variances[0] / variances[1])) <= limit:
            return None
        return DataMismatch(
            "the batches are composed differently",
            0,
            "One program balances or sorts its batches, and the other draws them at random",
        )

    def _find_file_order(self) -> DataMismatch | None:
        expected, actual = map(_starts_in_file_order, (self.reference, self.candidate))
        if expected == actual:
            return None
        return DataMismatch(
            f"only the {'original' if expected else 'rewrite'} starts in the order of MNIST's file",
            0,
            "One program does not shuffle. TF1's loader shuffles the first epoch from 1.1 on",
        )

    def _locate_change(self, window: tuple[int, int]) -> int:
        """If both runs began in the same order, the change is where that ends."""
        has_prefix = self._row_counts[0] <= self.common_prefix_length < window[1]
        return self.common_prefix_length if has_prefix else window[0]


def find_mismatched_pairs(
    first: InputComparison, second: InputComparison, length: int
) -> int | None:
    """Return the first example at which the rewrite pairs two inputs otherwise, such as a label.

    Args:
        first: The input that identifies an example, such as the images.
        second: Another input with the same batch sizes.
        length: The number of examples to compare.
    """
    partners = np.full(len(first.reference.counts), -1)
    is_ambiguous = np.zeros(len(partners), bool)
    chunks = (comparison.reference.view.iterate_chunks(0, length) for comparison in (first, second))
    for keys, values in zip(*chunks, strict=True):
        keys, values = first.reference.find_indices(keys), second.reference.find_indices(values)
        keys, values = keys[keys >= 0], values[keys >= 0]
        is_new = partners[keys] < 0
        partners[keys[is_new]] = values[is_new]
        is_ambiguous[keys[partners[keys] != values]] = True
    if is_ambiguous.mean() > 0.01 or (
        not (first.reference.counts > 1).any() and second.reference.view.recorded.size > 1
    ):
        return None  # The original draws the two independently.

    start = shared_count = mismatch_count = 0
    first_mismatch = None
    chunks = (comparison.iterate_reference_indices(0, length) for comparison in (first, second))
    for keys, values in zip(*chunks, strict=True):
        is_shared = (keys >= 0) & (partners[keys] >= 0) & ~is_ambiguous[keys]
        is_mismatch = is_shared & (partners[keys] != values)
        if first_mismatch is None and is_mismatch.any():
            first_mismatch = start + int(is_mismatch.argmax())
        shared_count += int(is_shared.sum())
        mismatch_count += int(is_mismatch.sum())
        start += len(keys)
    # An image may occur twice in a data set, with two labels of which a run saw one.
    return first_mismatch if mismatch_count > 5 + 1e-3 * shared_count else None


def _find_novel_window(
    known: ExampleTable, other: ExampleTable, windows: list[tuple[int, int]]
) -> tuple[int, int] | None:
    """Return the first window in which `other` has more unknown examples than sampling explains.

    The share of a run's draws that it makes only once estimates the share of the data that it
    never draws (Good and Turing).
    """
    if len(known.counts) >= MAX_DISTINCT_EXAMPLES:
        return None
    is_unknown = np.append(known.match_points(other.points) < 0, True)  # Index -1 is not kept.
    for window in windows:
        singleton_count = sum(
            int((known.counts[known.find_indices(chunk)] == 1).sum())
            for chunk in known.view.iterate_chunks(*window)
        )
        unknown_count = sum(
            int(is_unknown[other.find_indices(chunk)].sum())
            for chunk in other.view.iterate_chunks(*window)
        )
        if unknown_count > 2 * singleton_count - 3 * math.log(SIGNIFICANCE_LEVEL):
            return window
    return None


def _sample_window(view: InputView, start: int, stop: int) -> np.ndarray:
    stride = math.ceil((stop - start) / _MAX_WINDOW_SAMPLE)
    random_state = np.random.RandomState(0)
    return np.concatenate(
        [
            chunk[random_state.randint(stride, size=len(chunk)) == 0]
            for chunk in view.iterate_chunks(start, stop)
        ]
    )


def _repeats_its_order(table: ExampleTable) -> bool | None:
    """Return whether an example's successor is the same in each epoch. None if too few repeat."""
    length = min(table.view.recorded.example_count, 3 * len(table.counts), 3 * _MAX_WINDOW_SAMPLE)
    if len(table.counts) < _MIN_ORDERED_EXAMPLES or table.counts.max() > 10 * np.median(
        table.counts
    ):
        return None
    indices = table.find_indices(table.view.read_fingerprints(0, length))
    order = np.argsort(indices[:-1], kind="stable")
    is_repeat = (indices[order[1:]] == indices[order[:-1]]) & (indices[order[1:]] >= 0)
    if is_repeat.sum() < _MIN_ORDERED_EXAMPLES:
        return None
    return bool(np.mean((indices[order[1:] + 1] == indices[order[:-1] + 1])[is_repeat]) > 0.5)


def _starts_in_file_order(table: ExampleTable) -> bool:
    """Return whether the first examples are consecutive in MNIST's training file."""
    recorded, length = table.view.recorded, 8
    if recorded.size != 784 or recorded.example_count < length:
        return False
    low, high = (table.view.scale * value + table.view.offset for value in recorded.range)
    # TF1's loader starts after its validation set.
    images = load_dataset().train_images[[*range(length), *range(5000, 5000 + length)]]
    points = (low + (high - low) * images.reshape(-1, 784) / 255) @ fingerprints.create_projection(
        784
    )
    errors = np.abs(points.reshape(2, length, -1) - table.view.read_fingerprints(0, length))
    return bool(errors.max(axis=(1, 2)).min() <= table.view.tolerance)
