"""Runs grouped by tutorial, with their verdicts."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.environment import get_environment
from tf1_mnist.reproduction.result import Result
from tf1_mnist.reproduction.tutorials import TUTORIALS, Tutorial
from tf1_mnist.reproduction.verdicts import ClaimVerdict, evaluate_claims
from tf1_mnist.training.run_directory import FORMAT


@dataclass(frozen=True)
class Finding:
    """One tutorial's outcome."""

    runs: list[Result]
    """One per seed."""
    verdicts: list[ClaimVerdict]
    control_run: Result | None = None
    """A run from random weights, which the report compares with one from zeros."""

    @classmethod
    def from_runs(cls, runs: list[Result]) -> Finding:
        """Evaluate one tutorial's claims on those of `runs` that have the original settings."""
        originals = [run for run in runs if run.is_original]
        control_run = next((run for run in runs if not run.is_original), None)
        return cls(originals, evaluate_claims(*originals), control_run)

    @property
    def tutorial(self) -> Tutorial:
        return TUTORIALS[self.runs[0].job.name]

    @property
    def reference(self) -> str:
        recording = prediction_intervals.load_tf1_recordings()[self.tutorial.name]
        return f"{len(recording['runs'])} runs on TensorFlow {recording['versions']['tensorflow']}"

    @property
    def notes(self) -> list[str]:
        """A sentence for each failure or, if there is none, the tutorial's explanation."""
        notes = [
            f"{verdict.claim}: seed {run.job.seed} gave {verdict.format_value(value)}, "
            f"and {verdict.format_value(accepted)} is accepted."
            for verdict in self.verdicts
            for run, value, accepted in zip(
                self.runs, verdict.values, verdict.accepted, strict=True
            )
            if run.job.seed in verdict.failed_seeds
        ]
        explain = self.tutorial.explain
        return notes or ([explain(self.runs[0])] if explain else [])


@dataclass(frozen=True, repr=False)
class Findings:
    """The outcome of each tutorial, by name."""

    tutorials: dict[str, Finding]

    @property
    def verdicts(self) -> list[ClaimVerdict]:
        return [verdict for finding in self.tutorials.values() for verdict in finding.verdicts]

    @property
    def holds(self) -> bool:
        return all(verdict.holds for verdict in self.verdicts)

    @property
    def seeds(self) -> list[int]:
        return [run.job.seed for run in next(iter(self.tutorials.values())).runs]

    @property
    def summary(self) -> str:
        held_count = sum(verdict.holds for verdict in self.verdicts)
        first, last = self.seeds[0], self.seeds[-1]
        seeds = f"seed {first}" if first == last else f"seeds {first} to {last}, as mean ± sd"
        return f"{held_count} of {len(self.verdicts)} claims hold ({seeds})."

    def to_dict(self) -> dict[str, Any]:
        """Return what `reproduce --json` prints."""
        return {
            "format": FORMAT,
            "holds": self.holds,
            "seeds": self.seeds,
            "environment": get_environment(),
            "tutorials": {
                name: {
                    "tf1_versions": prediction_intervals.load_tf1_recordings()[name]["versions"],
                    "claims": [
                        dataclasses.asdict(verdict) | {"holds": verdict.holds}
                        for verdict in finding.verdicts
                    ],
                    "notes": finding.notes,
                    "runs": [run.to_dict() for run in finding.runs],
                }
                for name, finding in self.tutorials.items()
            },
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"
