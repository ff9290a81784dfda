"""The log of a run so far, which a resumed run needs besides the checkpoint."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class LogLine(NamedTuple):
    """One line that the script prints, and the metrics in it."""

    steps_done: int
    text: str
    metrics: dict[str, float]


@dataclass
class History:
    """The content of `progress.json`. The field names are its keys."""

    steps_done: int = 0
    lines: list[LogLine] = field(default_factory=list)
    curve: list[tuple[int, float]] = field(default_factory=list)
    costs_since_line: list[float] = field(default_factory=list)
    gradient_norms: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "History":
        """Create a history from its JSON form."""
        history = cls(**fields)
        history.lines = [LogLine(*line) for line in history.lines]
        history.curve = [(steps, cost) for steps, cost in history.curve]
        return history

    def collect_metrics(self) -> dict[str, list[float]]:
        """Return each logged metric's values, in order."""
        names = self.lines[0].metrics if self.lines else ()
        return {name: [line.metrics[name] for line in self.lines] for name in names}
