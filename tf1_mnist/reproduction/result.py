"""A finished run, and its form as JSON."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tf1_mnist.reproduction.environment import get_environment
from tf1_mnist.reproduction.rendering import import_plots, render_macro
from tf1_mnist.reproduction.runs import TrainingRun
from tf1_mnist.reproduction.verdicts import ClaimVerdict, evaluate_claims
from tf1_mnist.training.run_directory import FORMAT

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(TrainingRun):
    """A finished run. Jupyter displays it as a table and a plot."""

    @property
    def verdicts(self) -> list[ClaimVerdict]:
        """The verdict on each of the tutorial's claims. Empty unless the run `is_original`."""
        return evaluate_claims(self) if self.is_original else []

    def plot(self) -> "Figure":
        """Plot the learning curve."""
        return import_plots().plot_learning_curve([self])

    def to_dict(self) -> dict[str, Any]:
        """Return what `train --json` prints."""
        return {
            "format": FORMAT,
            **dataclasses.asdict(self.job),
            "fallback_reason": self.fallback_reason,
            "on_mnist": self.on_mnist,
            "data_sha256": self.data_sha256,
            "test_accuracy": self.test_accuracy,
            "costs": self.costs,
            "log": self.log,
            "log_steps": [line.steps_done for line in self.lines],
            "curve": self.curve,
            "confusion": self.confusion.tolist(),
            "gradient_norms": self.gradient_norms,
            "parameters": self.parameters,
            "seconds": round(self.seconds, 3),
            "environment": get_environment(),
        }

    def __repr__(self) -> str:
        job = self.job
        return f"<Result {job.name}, seed {job.seed}: test accuracy {self.test_accuracy:.4f}>"

    def _repr_html_(self) -> str:
        settings = {"engine": self.job.engine, "data": self.job.data or "MNIST"}
        settings |= dataclasses.asdict(self.job.settings)
        return render_macro("run_fragment", self, settings, self.verdicts)
