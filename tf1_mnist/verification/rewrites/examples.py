"""Identifies the examples of an input by their fingerprints, and maps the rewrite's inputs."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.probe import fingerprints
from tf1_mnist.verification.rewrites.distribution_tests import compute_ks_distance
from tf1_mnist.verification.rewrites.recordings import RecordedInput

MAX_DISTINCT_EXAMPLES = 500_000
_CHUNK_LENGTH = 200_000
_MATCHED_EXAMPLE_COUNT = 5000
_HASH_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64
)


@dataclass(frozen=True)
class InputView:
    """A recorded input in one layout and scale.

    Attributes:
        recorded: The input.
        order_index: Selects one of its `axis_orders`.
        scale: The factor on its values.
        offset: What is then added to them.
    """

    recorded: RecordedInput
    order_index: int = 0
    scale: float = 1.0
    offset: float = 0.0

    @property
    def tolerance(self) -> float:
        """The distance within which two fingerprints stand for one example."""
        magnitudes = (abs(self.scale * value + self.offset) for value in self.recorded.range)
        return tolerances.FINGERPRINT_TOLERANCE * max(*magnitudes, abs(self.offset), 1e-30)

    def read_fingerprints(self, start: int, stop: int) -> np.ndarray:
        """Return the fingerprints of the examples from `start` to `stop`."""
        values = self.recorded.read_fingerprints(start, stop, self.order_index)
        shift = self.offset * fingerprints.create_projection(self.recorded.size).sum(axis=0)
        return values * self.scale + shift

    def iterate_chunks(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Yield the fingerprints from `start` to `stop`, a bounded number at a time."""
        stop = self.recorded.example_count if stop is None else stop
        for chunk_start in range(start, stop, _CHUNK_LENGTH):
            yield self.read_fingerprints(chunk_start, min(stop, chunk_start + _CHUNK_LENGTH))

    def convert_batch(self, batch: np.ndarray, target: RecordedInput) -> np.ndarray:
        """Return a batch of this input in the form in which the original takes `target`."""
        if self.recorded.is_one_hot and target.is_one_hot:
            return batch
        if self.recorded.is_one_hot:
            batch = batch.argmax(axis=1)
        else:
            batch = batch.reshape(len(batch), *fingerprints.squeeze_shape(batch.shape[1:]))
            order = self.recorded.axis_orders[self.order_index]
            batch = batch.transpose(0, *(axis + 1 for axis in order))
        if (self.scale, self.offset) != (1, 0):
            batch = batch.astype(float) * self.scale + self.offset
        if target.is_one_hot:
            return np.rint(batch).reshape(-1, 1) == np.arange(target.example_shape[0])
        if target.first_batch.dtype.kind != "f":
            batch = np.rint(batch)
        return batch.reshape(len(batch), *target.example_shape)


class ExampleTable:
    """The distinct examples of an input, up to `MAX_DISTINCT_EXAMPLES`.

    Attributes:
        view: The input.
        points: The fingerprint of each distinct example.
        counts: How often each occurs.
    """

    def __init__(self, view: InputView) -> None:
        self.view = view
        self._keys = np.zeros(0, np.uint64)
        self.points = np.zeros((0, fingerprints.FINGERPRINT_SIZE))
        self.counts = np.zeros(0, int)
        for chunk in view.iterate_chunks():
            if len(self._keys) >= MAX_DISTINCT_EXAMPLES:
                chunk = chunk[self.find_indices(chunk) >= 0]
            keys = np.concatenate([self._keys, _hash_points(chunk)])
            self._keys, first_indices, indices = np.unique(
                keys, return_index=True, return_inverse=True
            )
            self.points = np.concatenate([self.points, chunk])[first_indices]
            weights = np.concatenate([self.counts, np.ones(len(chunk), int)])
            self.counts = np.bincount(indices, weights).astype(int)

    def find_indices(self, points: np.ndarray) -> np.ndarray:
        """Return the index of each of this input's own fingerprints, or -1 if it is not kept."""
        keys = _hash_points(points)
        indices = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[indices] == keys, indices, -1)

    def match_points(self, points: np.ndarray) -> np.ndarray:
        """Return the index of the example that each of another input's fingerprints is, or -1."""
        _, indices = self._tree.query(
            np.nan_to_num(points), p=math.inf, distance_upper_bound=self.view.tolerance
        )
        return np.where(indices < len(self.points), indices, -1)

    @functools.cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(np.nan_to_num(self.points), balanced_tree=False)


def rank_counterparts(table: ExampleTable, candidates: list[RecordedInput]) -> list[InputView]:
    """Return the rewrite's inputs that may be the one in `table`, the most similar first.

    Each comes in the layout and scale in which most of its first examples are the original's,
    since either program may leave a transposition or a rescaling to its model.
    """
    reference = table.view.recorded
    reference_points = table.view.read_fingerprints(
        0, min(reference.example_count, _MATCHED_EXAMPLE_COUNT)
    )

    def measure_similarity(view: InputView) -> tuple[float, float]:
        points = view.read_fingerprints(0, min(view.recorded.example_count, _MATCHED_EXAMPLE_COUNT))
        distance = compute_ks_distance(reference_points[:, 0], points[:, 0], table.view.tolerance)
        return float(np.mean(table.match_points(points) >= 0)), distance

    scores = {}
    for candidate in candidates:
        if candidate.size == reference.size:
            similarities = {
                view: measure_similarity(view) for view in _list_views(reference, candidate)
            }
            # Among equals, `max` takes the first: the plain layout and scale.
            view = max(similarities, key=lambda view: similarities[view][0])
            overlap, distance = similarities[view]
            scores[view] = math.ceil(overlap) - round(distance, 1)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _list_views(reference: RecordedInput, candidate: RecordedInput) -> Iterator[InputView]:
    transforms = [(1.0, 0.0)]
    for (low, high), (candidate_low, candidate_high) in (
        (reference.first_range, candidate.first_range),
        (reference.range, candidate.range),
    ):
        if high > low and candidate_high > candidate_low:
            scale = (high - low) / (candidate_high - candidate_low)
            transforms.append((scale, low - scale * candidate_low))
    for scale, offset in dict.fromkeys(transforms):
        for order_index in range(len(candidate.axis_orders)):
            yield InputView(candidate, order_index, scale, offset)


def _hash_points(points: np.ndarray) -> np.ndarray:
    bits = np.ascontiguousarray(points + 0.0, np.float32).view(np.uint32).astype(np.uint64)
    return (bits * _HASH_MULTIPLIERS).sum(axis=1, dtype=np.uint64)
