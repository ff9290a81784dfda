"""Gathers the distinct examples that a program's batches are made of."""

from collections.abc import Mapping

import numpy as np

MOST_EXAMPLES = 150_000
_MOST_BYTES = 2 * 10**9


class Examples:
    """An example is one row of each of the arrays in a batch."""

    def __init__(self, like: Mapping[str, np.ndarray]) -> None:
        self._row = np.dtype([(name, each.dtype, each.shape[1:]) for name, each in like.items()])
        self._numbers: dict[bytes, int] = {}
        self._since_a_new_one = 0
        self.draws = 0
        self.in_order = True
        """Whether every pass dealt the examples as the first did."""

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def endless(self) -> bool:
        return len(self) > min(MOST_EXAMPLES, _MOST_BYTES // self._row.itemsize)

    @property
    def complete(self) -> bool:
        return self._since_a_new_one > len(self)

    def fits(self, batch: Mapping[str, np.ndarray]) -> bool:
        names = self._row.names or ()
        if not all(name in batch and batch[name].ndim for name in names):
            return False
        size = len(batch[names[0]])
        return all(batch[name].shape == (size, *self._row[name].shape) for name in names)

    def add(self, batch: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns the number of each row's example. They count in order of first appearance."""
        names = self._row.names or ()
        rows = np.empty(len(batch[names[0]]), self._row)
        for name in names:
            rows[name] = batch[name]
        known, keys = len(self), rows.view(f"V{self._row.itemsize}").tolist()
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])
        self.in_order &= bool(np.all((np.diff(numbers) == 1) | (numbers[1:] == 0)))
        self._since_a_new_one = 0 if len(self) > known else self._since_a_new_one + len(rows)
        self.draws += len(rows)
        return numbers

    def arrays(self, without: "Examples | None" = None) -> dict[str, np.ndarray]:
        keys = [key for key in self._numbers if not (without and key in without._numbers)]
        rows = np.frombuffer(b"".join(keys), self._row)
        return {name: rows[name] for name in self._row.names or ()}
