"""Evaluates a tutorial's claims on one or more full runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.claims import Fact, Limits, Metric, Range
from tf1_mnist.reproduction.runs import TrainingRun
from tf1_mnist.reproduction.tutorials import TUTORIALS, Tutorial

LEGEND = (
    "Real TF1 is the lowest and highest of a few recorded runs, so a correct run often falls "
    "outside it. TF1's spread is wider: it is the prediction interval for one more such run."
)
NOT_RECORDED = "–"
COLUMNS = ("Claim", "Author", "Real TF1", "This run", "Accepted", "Verdict")
DATA_COLUMNS = ("The data", "Author", "This run", "Verdict")


@dataclass(frozen=True)
class ClaimVerdict:
    """One claim, evaluated on one run per seed. The field names are keys of `report.json`."""

    tutorial: str
    claim: str
    author: float | str | None
    """What the author recorded, if anything."""
    tf1_range: Range | None
    """The lowest and highest of real TensorFlow 1's runs."""
    values: list[float] | list[str]
    """The measured values, one per seed."""
    accepted: list[Range] | list[str]
    """What each of `values` had to be."""
    failed_seeds: list[int]
    basis: str
    """Where `accepted` comes from."""
    digits: int = 0
    """The number of decimal places to display."""
    is_about_data: bool = False

    @property
    def holds(self) -> bool:
        return not self.failed_seeds

    def format_cells(self) -> tuple[str, ...]:
        """Return a table row for `COLUMNS`, or for `DATA_COLUMNS`."""
        verdict = "holds" if self.holds else "FAILS"
        author, tf1 = self.format_value(self.author), self.format_value(self.tf1_range)
        if self.is_about_data:
            return self.claim, author, self._format_values(), verdict
        accepted = ", ".join(dict.fromkeys(map(self.format_value, self.accepted)))
        return self.claim, author, tf1, self._format_values(), f"{self.basis}: {accepted}", verdict

    def format_value(self, value: object) -> str:
        """Format a number, a range, a string or `None` for display."""
        if isinstance(value, tuple):
            return " to ".join(dict.fromkeys(map(self.format_value, value)))
        if isinstance(value, float):
            return f"{value:,.{self.digits}f}"
        return NOT_RECORDED if value is None else str(value)

    def _format_values(self) -> str:
        numbers = [value for value in self.values if isinstance(value, float)]
        if len(set(numbers)) > 1:
            return f"{self.format_value(mean(numbers))} ± {self.format_value(stdev(numbers))}"
        return ", ".join(dict.fromkeys(map(self.format_value, self.values)))


def group_verdicts(verdicts: Sequence[ClaimVerdict]) -> dict[tuple[str, ...], list[ClaimVerdict]]:
    """Group `verdicts` by table header: those about the model, then any about the data."""
    grouped: dict[tuple[str, ...], list[ClaimVerdict]] = {}
    for verdict in verdicts:
        grouped.setdefault(DATA_COLUMNS if verdict.is_about_data else COLUMNS, []).append(verdict)
    return grouped


def evaluate_claims(*runs: TrainingRun) -> list[ClaimVerdict]:
    """Return a verdict for each claim of a tutorial. A claim holds if it does for all `runs`.

    Raises:
        InputError: If the runs are not all of one tutorial with its original data and settings.
    """
    tutorial = TUTORIALS[runs[0].job.name]
    if not all(run.is_original and run.job.name == tutorial.name for run in runs):
        raise InputError(
            "Claims apply to one tutorial, on MNIST, with its original settings. "
            "Pass runs without overrides or other data."
        )
    return [
        _evaluate_metric(tutorial, claim, runs)
        if isinstance(claim, Metric)
        else _evaluate_fact(tutorial, claim, runs)
        for claim in tutorial.claims
    ]


def _evaluate_metric(
    tutorial: Tutorial, metric: Metric, runs: Sequence[TrainingRun]
) -> ClaimVerdict:
    values = np.array([metric.read(run) for run in runs], float).tolist()
    limits = metric.limits or Limits(
        "TF1's spread",
        lambda _: prediction_intervals.compute_prediction_interval(tutorial.name, metric),
    )
    accepted = [limits.get_range(run) for run in runs]
    failed = [
        run.job.seed
        for run, value, (low, high) in zip(runs, values, accepted, strict=True)
        if not low <= value <= high
    ]
    recorded = prediction_intervals.get_tf1_values(tutorial.name, metric)
    tf1_range = float(recorded.min()), float(recorded.max())
    author = metric.read(tutorial.recorded)
    return ClaimVerdict(
        tutorial=tutorial.name,
        claim=metric.label,
        author=author,
        tf1_range=tf1_range,
        values=values,
        accepted=accepted,
        failed_seeds=failed,
        basis=limits.basis,
        digits=metric.decimal_places,
    )


def _evaluate_fact(tutorial: Tutorial, fact: Fact, runs: Sequence[TrainingRun]) -> ClaimVerdict:
    values = [fact.measure(run) for run in runs]
    failed = [
        run.job.seed for run, actual in zip(runs, values, strict=True) if actual != fact.expected
    ]
    author = fact.expected if fact.by_author else None
    return ClaimVerdict(
        tutorial=tutorial.name,
        claim=fact.label,
        author=author,
        tf1_range=None,
        values=values,
        accepted=[fact.expected] * len(runs),
        failed_seeds=failed,
        basis="exactly",
        is_about_data=fact.is_about_data,
    )
