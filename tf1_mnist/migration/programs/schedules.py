"""Finds the Keras schedule that gives a program's learning rate at each of its steps."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.codegen.keras.formatting import Call, format_literal
from tf1_mnist.migration.programs.literals import Part, roundest
from tf1_mnist.tolerances import SCHEDULE_MATCH_TOLERANCE

_MOST_PIECES = 200
_TO_A_FLOOR = """\
class DecayToFloor(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return {floor} + {height} * ops.exp(-ops.cast(step, "float32") / {time})"""


def schedule_of(rates: np.ndarray, constants: Sequence[float] = ()) -> Part:
    """`constants` are the numbers in the graph's formula, which a reader will know again."""
    rates = np.asarray(rates, float)
    if (rates == rates[0]).all():
        return Part(float(rates[0]))
    with np.errstate(all="ignore"):
        if found := next(_Fitting(rates, constants).schedules(), None):
            return found
    raise InputError(
        f"Its learning rate goes from {rates[0]:g} to {rates[-1]:g} by a rule that none of "
        "Keras' schedules follows."
    )


class _Fitting:
    def __init__(self, rates: np.ndarray, constants: Sequence[float]) -> None:
        self.rates, self.first, self.steps = rates, float(rates[0]), np.arange(len(rates))
        self.known = sorted({float(str(np.float32(c))) for c in constants if c > 0}, reverse=True)

    def schedules(self) -> Iterator[Part]:
        """Those that fit, the most natural first."""
        changes = np.flatnonzero(np.diff(self.rates)) + 1
        periods = [each for each in self.known if each >= 1]
        periods += [a / b for a, b in itertools.permutations(periods, 2) if a > b > 1]
        periods += [changes[0], 1, changes[-1], changes[-1] + 1] * (len(changes) > 1)
        periods = [int(each) if each == int(each) else each for each in periods]
        for estimates, period in itertools.product((False, True), periods):
            yield from self._decays(period, estimates, staircase=False)
            yield from self._decays(period, estimates, staircase=True)
            yield from self._descents(period)
        yield from self._to_a_floor()
        if len(changes) <= _MOST_PIECES:
            values = [self.first, *self.rates[changes].tolist()]
            yield _built_in("PiecewiseConstantDecay", (changes - 1).tolist(), values)

    def _fits(self, rates: np.ndarray) -> bool:
        # Float32 leaves a rate that has all but vanished with few right digits.
        return bool(
            np.allclose(rates, self.rates, SCHEDULE_MATCH_TOLERANCE, 1e-7 * self.rates.max())
        )

    def _gives_fit(self, curve: Callable[[float], np.ndarray], value: float) -> bool:
        return self._fits(curve(value))

    def _decays(self, period: float, estimates: bool, staircase: bool) -> Iterator[Part]:
        """With one of the known numbers as the rate of decay, or else with an estimate."""
        periods = np.floor(self.steps / period) if staircase else self.steps / period
        far = np.flatnonzero(self.rates >= 1e-3 * self.first)[-1]
        fall = self.rates[far] / self.first
        kinds = {
            "ExponentialDecay": (
                fall ** (1 / periods[far]),
                lambda rate: self.first * float(np.float32(rate)) ** periods,
            ),
            "InverseTimeDecay": (
                (1 / fall - 1) / periods[far],
                lambda rate: self.first / (1 + rate * periods),
            ),
        }
        for name, (estimate, curve) in kinds.items():
            fits = partial(self._gives_fit, curve)
            # Any period fits a smooth decay. The graph's own is the one whose rate it holds too.
            estimated = [roundest(estimate, fits)] if staircase or period == 1 else []
            for rate in filter(fits, estimated if estimates else self.known):
                stairs = {"staircase": True} if staircase else {}
                yield _built_in(name, self.first, decay_steps=period, decay_rate=rate, **stairs)

    def _descents(self, period: float) -> Iterator[Part]:
        """Those that reach their end after one period."""
        left = 1 - np.minimum(self.steps / period, 1)
        ends = [0.0, *self.known, float(self.rates[-1])]
        for end, power in itertools.product(ends, [1.0, *self.known]):
            if self._fits((self.first - end) * left**power + end):
                yield _built_in("PolynomialDecay", self.first, period, end, power=power)
        for alpha in ends:
            if self._fits(self.first * (alpha + (1 - alpha) * (1 - np.cos(math.pi * left)) / 2)):
                yield _built_in("CosineDecay", self.first, period, alpha=alpha)

    def _to_a_floor(self) -> Iterator[Part]:
        """floor + height * exp(-step / time), fitted to three evenly spaced rates."""
        gap = (len(self.rates) - 1) // 2
        gap = min(gap, 2 * int(np.argmax(self.rates <= (self.first + self.rates[-1]) / 2)))
        a, b, c = self.rates[[0, gap, 2 * gap]]
        height = (a - b) ** 2 / (a - 2 * b + c)
        fitted = {"time": -gap / np.log((b - c) / (a - b)), "height": height, "floor": a - height}

        def curve(key: str, value: float) -> np.ndarray:
            time, height, floor = (fitted | {key: value}).values()
            return floor + height * np.exp(-self.steps / time)

        for key, value in fitted.items():
            fitted[key] = roundest(value, partial(self._gives_fit, partial(curve, key)))
        if self._fits(curve("time", fitted["time"])):
            source = _TO_A_FLOOR.format(
                **{key: format_literal(each) for key, each in fitted.items()}
            )
            yield Part(Call("DecayToFloor"), source)


def _built_in(name: str, *arguments: Any, **options: Any) -> Part:
    return Part(Call(f"keras.optimizers.schedules.{name}", arguments, options))
