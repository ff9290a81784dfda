"""Infers the values of feeds such as `keep_prob` and `is_training` in training and in inference."""

import itertools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.migration.ir.nodes import Node, Overrides, evaluate_node, find_nodes
from tf1_mnist.migration.ir.op_parameters import FeedParameters
from tf1_mnist.migration.ir.saved_graph import get_full_name
from tf1_mnist.migration.tracing.model_trace import DEFAULT_DROPOUT_RATE

Constraint = Callable[[Overrides], bool]
"""Returns whether values for the mode inputs have the required effect."""

_logger = logging.getLogger(__name__)


class ModeSolver:
    """Searches for values of mode inputs: the scalar feeds and variables that select the mode.

    A value that satisfies one constraint is fixed for all later constraints.

    Args:
        user_feeds: The values that training is known to feed, by full tensor name.

    Attributes:
        training_feeds: The values in training mode, by full tensor name.
        inference_feeds: The values in inference mode, by full tensor name.
        random_draws: For each random op, by name, a result that makes verification deterministic.
        notes: The assumptions that the user should be told. They may repeat.
    """

    def __init__(self, user_feeds: Mapping[str, ArrayLike]) -> None:
        self.user_feeds = user_feeds
        self.training_feeds = dict(user_feeds)
        self.inference_feeds: dict[str, ArrayLike] = {}
        self.random_draws: dict[str, float] = {}
        self.notes: list[str] = []

    def get_training_values(self, mode_inputs: Iterable[Node]) -> dict[Node, ArrayLike]:
        """Return the value of each node in training mode, or its traced value if none is fixed."""
        return {
            node: self.training_feeds.get(get_full_name(node.name), node.value)
            for node in mode_inputs
        }

    def solve_training(self, mode_inputs: Sequence[Node], constraint: Constraint) -> bool:
        """Fix training values that satisfy `constraint`, and return whether there are any."""

        def get_candidates(node: Node) -> list[ArrayLike]:
            return [True, False] if _is_boolean(node) else [node.value, DEFAULT_DROPOUT_RATE]

        if not _solve_constraint(self.training_feeds, mode_inputs, get_candidates, constraint):
            return False
        for node, value in self.get_training_values(mode_inputs).items():
            name = get_full_name(node.name)
            if _is_boolean(node) or name in self.user_feeds:
                continue
            if is_guessed_feed(node) or value != node.value:
                _logger.debug("Assuming that training feeds %s to %s", value, name)
                self.notes.append(
                    f"The graph does not store what training fed to {name}, so "
                    f"{float(np.asarray(value)):g} is assumed. The value affects only further "
                    "training; set it with --feed."
                )
        return True

    def solve_inference(self, mode_inputs: Sequence[Node], constraint: Constraint) -> bool:
        """Fix inference values that satisfy `constraint`, and return whether there are any."""

        def get_candidates(node: Node) -> list[ArrayLike]:
            return [False, True] if _is_boolean(node) else [node.value, 1.0, 0.0]

        return _solve_constraint(self.inference_feeds, mode_inputs, get_candidates, constraint)

    def solve_condition(self, condition: Node, *, value_in_training: bool) -> bool:
        """Fix values so that a branch condition distinguishes training from inference.

        Args:
            condition: The condition of a "Choice".
            value_in_training: The required value in training. Inference requires the opposite.

        Returns:
            Whether such values exist.
        """

        def selects_training(values: Overrides) -> bool:
            return bool(evaluate_node(condition, values)) == value_in_training

        mode_inputs = find_nodes(condition, "Feed", "Variable")
        if not self.solve_training(mode_inputs, selects_training):
            return False
        return self.solve_inference(mode_inputs, lambda values: not selects_training(values))


def is_guessed_feed(node: Node) -> bool:
    """Return whether `node` is a feed for which neither the graph nor the user has a value."""
    return isinstance(node.parameters, FeedParameters) and node.parameters.is_guessed


def _is_boolean(node: Node) -> bool:
    return node.value.dtype == bool


def _solve_constraint(
    fixed_values: dict[str, ArrayLike],
    mode_inputs: Sequence[Node],
    get_candidates: Callable[[Node], list[ArrayLike]],
    constraint: Constraint,
) -> bool:
    """Add the first combination of candidates that satisfies `constraint` to `fixed_values`."""
    names = [get_full_name(node.name) for node in mode_inputs]
    candidates = [
        [fixed_values[name]] if name in fixed_values else get_candidates(node)
        for name, node in zip(names, mode_inputs, strict=True)
    ]
    for values in itertools.product(*candidates):
        if constraint(dict(zip(mode_inputs, values, strict=True))):
            fixed_values.update(zip(names, values, strict=True))
            return True
    return False
