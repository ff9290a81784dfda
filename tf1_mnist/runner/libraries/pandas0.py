"""The API of pandas before version 1, as programs for Kaggle's CSV files use it."""

import contextlib
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tf1_mnist.runner.patching.wrappers import Function, accept_old_positions, wrap

_Table: TypeAlias = pd.DataFrame | pd.Series

drop = accept_old_positions(pd.DataFrame.drop, ["axis"])
concat = accept_old_positions(pd.concat, ["axis"])
read_csv = accept_old_positions(pd.read_csv, ["sep"])


def _make_writable(values: property) -> property:
    """Let programs shuffle and scale `values` in place, which pandas 3 forbids."""

    def get_values(table: _Table) -> Any:
        array = values.__get__(table)
        if isinstance(array, np.ndarray) and not array.flags.writeable:
            with contextlib.suppress(ValueError):  # The memory itself is read-only.
                array.flags.writeable = True
        return array

    return property(get_values, doc=values.__doc__)


frame_values = _make_writable(pd.DataFrame.values)
series_values = _make_writable(pd.Series.values)


def as_matrix(table: _Table, columns: object = None) -> np.ndarray:
    """Return the values of `table`, or of the given `columns`, as an array."""
    return (table if columns is None else table.reindex(columns=columns)).values


def value_counts(values: object, *args: Any, **options: Any) -> pd.Series:
    """Count the distinct elements of `values`."""
    return pd.Series(values).value_counts(*args, **options)


def reshape(series: pd.Series, *shape: Any) -> np.ndarray:
    """Return the values of `series` as an array of this shape."""
    return series.values.reshape(*shape)


@wrap(pd.get_dummies)
def get_dummies(
    original: Function, *args: Any, dtype: object = None, **options: Any
) -> pd.DataFrame:
    """Default to uint8 columns, not booleans."""
    return original(*args, dtype=dtype or np.uint8, **options)


def append(
    table: _Table, other: object, ignore_index: bool = False, sort: bool | None = False
) -> _Table:
    """Return `table` followed by the rows of `other`."""
    parts = other if isinstance(other, list) else [other]
    if table.ndim == 2 and not isinstance(parts[0], pd.DataFrame):
        parts = [pd.DataFrame(parts)]  # Rows.
    # An empty table with named columns would give the result the dtype object.
    joined = concat([table, *parts], ignore_index=ignore_index, sort=bool(sort))
    return joined if len(table) else joined.infer_objects()


class _MixedIndexer:
    """`ix`: an integer is a position, unless the axis has integer labels."""

    def __init__(self, table: _Table) -> None:
        self._table = table

    def __getitem__(self, key: Any) -> Any:
        return self._table.loc[self._convert_key(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._table.loc[self._convert_key(key)] = value

    def _convert_key(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return tuple(map(_convert_to_labels, key, self._table.axes))
        return _convert_to_labels(key, self._table.index)


def _convert_to_labels(key: Any, axis: pd.Index) -> Any:
    parts = [key.start or 0, key.stop or 0] if isinstance(key, slice) else key
    is_positional = np.asarray(parts).dtype.kind in "iu" and axis.dtype.kind not in "iu"
    return axis[key] if is_positional else key


ix = property(_MixedIndexer)
