"""What `verify` found."""

from dataclasses import dataclass, field
from typing import Literal

VerificationVerdict = Literal["same", "differs", "inconclusive"]
Aspect = Literal[
    "variables",
    "initialization",
    "inputs",
    "loss",
    "gradient",
    "update",
    "state",
    "step count",
    "batch size",
    "learning rate",
    "data",
    "inference",
    "evaluation data",
]


@dataclass(frozen=True)
class Difference:
    """One way in which a rewrite differs from its original.

    Attributes:
        aspect: What differs.
        detail: One line that says how.
        step: The first step at which it was seen, counted from 1 for each optimizer.
        name: The original's name for the variable or input.
        original_location: The source line in the original.
        rewrite_location: The source line in the rewrite.
        cause: The likely cause, and its remedy.
    """

    aspect: Aspect
    detail: str
    step: int | None = None
    name: str | None = None
    original_location: str | None = None
    rewrite_location: str | None = None
    cause: str | None = None


@dataclass
class Verification:
    """The result of `verify`.

    Attributes:
        differences: The first difference in each aspect.
        undecided: Why a part that the verdict needs could not be compared.
        compared: What was compared and agrees.
        not_compared: What the verdict does not cover.
    """

    differences: list[Difference] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> VerificationVerdict:
        """Only a comparison that found no difference and left nothing undecided is "same"."""
        if self.differences:
            return "differs"
        return "inconclusive" if self.undecided or not self.compared else "same"

    def add_difference(self, difference: Difference) -> None:
        """Keep `difference`, unless its aspect has one already."""
        if not self.has_difference(difference.aspect):
            self.differences.append(difference)

    def has_difference(self, *aspects: Aspect) -> bool:
        """Return whether any of `aspects` differs."""
        return any(difference.aspect in aspects for difference in self.differences)

    def add_undecided(self, reason: str) -> None:
        """Keep `reason`, once."""
        if reason not in self.undecided:
            self.undecided.append(reason)

    def add_not_compared(self, item: str) -> None:
        """Keep `item`, once."""
        if item not in self.not_compared:
            self.not_compared.append(item)


class UndecidedError(Exception):
    """A part of the comparison cannot go on. The message says why."""
