"""Numbers as a person would write them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Part:
    """A value for train.py to write, and the source that has to come before it."""

    value: Any
    definition: str = ""


def roundest(value: float, fits: Callable[[float], bool]) -> float:
    """`value` with as few digits as still fit."""
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 13))
    return next(filter(fits, shortened), float(value))


def rounded(value: float, error: float) -> float:
    """`value` with as few digits as keep it within `error`."""
    return 0.0 if abs(value) <= error else roundest(value, lambda x: abs(x - value) <= error)
