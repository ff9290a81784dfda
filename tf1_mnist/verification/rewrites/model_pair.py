"""The two paired models, as the comparisons of their arithmetic need them."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites.layouts import Pairing
from tf1_mnist.verification.rewrites.recordings import OriginalRun, Record, RewriteRun
from tf1_mnist.verification.rewrites.results import Aspect, Difference
from tf1_mnist.verification.rewrites.step_replay import Correspondence, StepReplayer

_MAX_COMPARED_ENTRIES = 200_000


@dataclass(frozen=True)
class ModelPair:
    """The rewrite's records, the original's graph, and how they correspond."""

    rewrite: RewriteRun
    replayer: StepReplayer
    correspondence: Correspondence

    @property
    def original(self) -> OriginalRun:
        """The original's run."""
        return self.replayer.original

    @property
    def pairing(self) -> Pairing:
        """The counterparts of the original's variables."""
        return self.correspondence.pairing

    @functools.cached_property
    def trained_names(self) -> set[str]:
        """The names of the variables that any optimizer of the original trains."""
        return {name for plan in self.original.step_plans for name in plan["weights"]}

    def create_variable_difference(
        self, aspect: Aspect, detail: str, record: Record, name: str, cause: str
    ) -> Difference:
        """Return a difference at the step of `record`, located where `name` is created."""
        counterpart = self.rewrite.variables[self.pairing.views[name].indices[0]]
        return Difference(
            aspect,
            detail,
            record.step_index + 1,
            name,
            format_location(self.original.variables[name]["location"]),
            format_location(counterpart["location"])
            or self.rewrite.get_step_location(record.optimizer),
            cause,
        )


def take_entries(array: np.ndarray) -> np.ndarray:
    """Return all entries of a small array, and evenly spaced ones of a large one."""
    stride = math.ceil(array.size / _MAX_COMPARED_ENTRIES)
    # A stride that shares a factor with a length would skip whole columns.
    while math.gcd(stride, array.size) > 1:
        stride += 1
    return array.ravel()[::stride]
