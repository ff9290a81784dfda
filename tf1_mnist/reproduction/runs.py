"""The data of a finished run, on which claims, plots and reports are computed."""

from dataclasses import dataclass, field

import numpy as np

from tf1_mnist.training.history import LogLine
from tf1_mnist.training.jobs import Job
from tf1_mnist.tutorials import get_port


@dataclass(frozen=True, eq=False)
class RunMetrics:
    """What a run printed. Nothing else is known of the author's runs and real TensorFlow 1's."""

    log: dict[str, list[float]] = field(default_factory=dict)
    test_accuracy: float | None = None

    @property
    def costs(self) -> list[float]:
        """The costs that the original logs, in order."""
        return self.log.get("cost", [])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrainingRun(RunMetrics):
    """A finished run of a port."""

    job: Job
    """Its `engine` is the one that trained, which differs from the request after a fallback."""
    fallback_reason: str | None = None
    """Why the session engine trained although the fused engine was requested."""
    test_accuracy: float
    lines: list[LogLine]
    curve: list[tuple[int, float]]
    """Steps done and mean cost, at least every 50 steps."""
    weights: dict[str, np.ndarray]
    gradient_norms: dict[str, float]
    """The largest for each variable, if the tutorial records gradients."""
    test_logits: np.ndarray
    confusion: np.ndarray
    """Counts of test images by true class (rows) and predicted class (columns)."""
    data_sha256: tuple[str, ...]
    on_mnist: bool
    seconds: float

    @property
    def parameters(self) -> int:
        """The number of trainable parameters."""
        return sum(values.size for values in self.weights.values())

    @property
    def is_original(self) -> bool:
        """Whether the tutorial's claims apply: the run used MNIST and the original settings."""
        return self.on_mnist and self.job.settings == get_port(self.job.name).settings
