"""Compares what the observed steps, and the code between them, do to the variables."""

import collections
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites import causes
from tf1_mnist.verification.rewrites.model_pair import ModelPair, take_entries
from tf1_mnist.verification.rewrites.recordings import Fields, Record
from tf1_mnist.verification.rewrites.replay import Arrays
from tf1_mnist.verification.rewrites.results import Difference, Verification
from tf1_mnist.verification.step_comparison import measure_update_error

_UPDATES_WITHOUT_STEP_COUNT = ("GradientDescent", "Momentum", "RMSProp", "Adagrad", "Adadelta")


class _UpdateDifference(NamedTuple):
    difference: Difference
    is_next_known: bool
    """Whether the weights were seen again after what the rewrite does right after its update."""


class UpdateComparison:
    """Compares changes, since a wrong update looks small beside the weight itself."""

    def __init__(self, models: ModelPair, result: Verification) -> None:
        self._models, self._original, self._result = models, models.original, result
        self._step_counts = collections.Counter[int]()
        self._largest_error = 0.0
        self._update_differences: list[_UpdateDifference] = []
        self._between_step_difference: Difference | None = None
        self._constrains_after_update = False

    def compare_state(
        self, record: Record, start: Arrays, expected: Arrays, actual: Arrays
    ) -> None:
        """Compare how the moving averages in `start` change in the step of `record`."""
        for name, value in start.items():
            error = measure_update_error((value, value), (expected[name], actual[name]))
            if error <= tolerances.STATE_UPDATE_TOLERANCE:
                continue
            if np.array_equal(value, expected[name]):
                detail, cause = f"only the rewrite changes {name}", causes.FORGOTTEN_UPDATE_CAUSE
            else:
                detail, cause = f"the change of {name} differs by {error:.2g}", causes.STATE_CAUSE
            self._result.add_difference(
                self._models.create_variable_difference("state", detail, record, name, cause)
            )

    def compare_weights(
        self, position: int, plan: Fields, before: Arrays, expected: Arrays, has_next: bool
    ) -> None:
        """Compare the update of one step.

        Args:
            position: The step's position.
            plan: The original's plan for it.
            before: The weights from which both optimizers started.
            expected: The original's weights afterwards.
            has_next: Whether the step at the next position is observed too.
        """
        rewrite, pairing = self._models.rewrite, self._models.pairing
        record = rewrite.read_step(position)
        self._step_counts[record.optimizer] += 1
        # Both sides skip the same steps, but each would count them in its own way.
        has_skipped = self._step_counts[record.optimizer] <= record.step_index
        if has_skipped and not plan["update_type"].endswith(_UPDATES_WITHOUT_STEP_COUNT):
            return
        names = plan["weights"]
        actual = pairing.convert_values({**record.before, **record.after})
        errors = self._measure_errors(names, before, expected, actual)
        if _is_within_tolerance(errors):
            self._largest_error = max(self._largest_error, *errors.values())
            return

        # One program may constrain its weights in its optimizer, and the other right after it.
        if op_names := self._list_writes(range(position + 1, position + 2)):
            constrained = self._run_writes(plan["graph"], op_names, {})
            if _is_within_tolerance(self._measure_errors(names, before, constrained, actual)):
                return
        is_next_known = has_next and not (record.perturbed or record.header["is_reverted"])
        if is_next_known:
            following = pairing.convert_values(rewrite.read_step(position + 1).before)
            if _is_within_tolerance(self._measure_errors(names, before, expected, following)):
                self._constrains_after_update = True
                return

        name = next(name for name in errors if errors[name] > tolerances.STEP_TOLERANCE)
        if sum(index in record.gradients for index in pairing.views[name].blocks[0]) > 1:
            cause = causes.SPLIT_BIAS_CAUSE
        elif record.header["gradient_scale"] != 1:
            cause = causes.CLIPPING_CAUSE
        else:
            changes = expected[name] - before[name], actual[name] - before[name]
            cause = causes.explain_update(plan["update_type"], *changes)
        difference = Difference(
            "update",
            f"the update of {name} differs by {errors[name]:.2g}, given the same gradient",
            record.step_index + 1,
            name,
            format_location(plan["update_location"]),
            format_location(rewrite.optimizers[record.optimizer]["location"]),
            cause,
        )
        self._update_differences.append(_UpdateDifference(difference, is_next_known))

    def compare_between_steps(self, previous_position: int, position: int, values: Arrays) -> None:
        """Compare what the programs do to their weights between two observed steps."""
        rewrite = self._models.rewrite
        previous, record = rewrite.read_step(previous_position), rewrite.read_step(position)
        op_names = self._list_writes(range(previous_position + 1, position + 1))
        # Over skipped steps, the ops would have to run as often as the program ran them.
        is_repeated = op_names and position > previous_position + 1
        if previous.perturbed or is_repeated or self._between_step_difference:
            return
        last_update = {} if previous.header["is_reverted"] else previous.after
        start = self._models.pairing.convert_values({**previous.before, **last_update})
        graph = self._original.get_plan(record.optimizer, record.step_index)["graph"]
        expected = start | self._run_writes(graph, op_names, start) if op_names else start
        names = sorted(self._models.trained_names & start.keys())
        for name, error in self._measure_errors(names, start, expected, values).items():
            if error > tolerances.STATE_UPDATE_TOLERANCE:
                self._between_step_difference = Difference(
                    "update",
                    f"{name} is changed otherwise between steps",
                    record.step_index + 1,
                    name,
                    self._original.get_step_location(record.optimizer),
                    rewrite.get_step_location(record.optimizer),
                    "Only one program clips, prunes or reloads its weights, or with other limits",
                )
                return

    def report_findings(self) -> None:
        """Add the first difference to the result, or else how closely the updates agree."""
        for difference, is_next_known in self._update_differences:
            if is_next_known or not self._constrains_after_update:
                self._result.add_difference(difference)
        if self._between_step_difference and not self._constrains_after_update:
            self._result.add_difference(self._between_step_difference)
        if self._step_counts and not self._result.has_difference("update", "state"):
            self._result.compared.append(
                f"updates and moving averages in the first steps, within {self._largest_error:.1g}"
            )

    def _measure_errors(
        self, names: Collection[str], before: Arrays, expected: Arrays, actual: Arrays
    ) -> dict[str, float]:
        errors = {}
        for name in names:
            # A bias that includes the forget bias rounds as the larger number does.
            offset = self._models.pairing.views[name].offset
            start, expected_end, actual_end = (
                take_entries(arrays[name]).astype(float) + (0 if offset is None else offset)
                for arrays in (before, expected, actual)
            )
            errors[name] = measure_update_error((start, start), (expected_end, actual_end))
        return errors

    def _list_writes(self, positions: range) -> list[str]:
        """Return the ops with which the original writes paired variables before these steps."""
        op_names = []
        for op_name, name, is_restore in self._original.list_writes(positions):
            if is_restore:
                self._result.add_not_compared(
                    "checkpoints that the original restores between steps"
                )
            elif op_name is None and name in self._models.trained_names:
                self._result.add_undecided(f"the original feeds {name} new values between steps")
            elif op_name is None:
                self._result.add_not_compared("updates of moving averages outside the steps")
            elif name in self._models.pairing.views:
                op_names.append(op_name)
        return list(dict.fromkeys(op_names))

    def _run_writes(self, graph: int, op_names: list[str], values: Arrays) -> dict[str, np.ndarray]:
        """Assign `values`, run the ops, and return the weights."""
        client, variables = self._models.replayer.client, self._original.variables
        client.run_graph(graph, op_names, values)
        names = [name for name in self._models.trained_names if variables[name]["graph"] == graph]
        return client.run_graph(graph, names)


def _is_within_tolerance(errors: Mapping[str, float]) -> bool:
    return max(errors.values()) <= tolerances.STEP_TOLERANCE
