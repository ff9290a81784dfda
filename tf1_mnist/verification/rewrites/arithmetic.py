"""Replays the rewrite's observed steps in the original's graph.

Both sides start each step from the rewrite's weights, and both optimizers get the rewrite's
gradients. So rounding cannot accumulate, and Adam cannot turn it into a full step.
"""

import numpy as np

from tf1_mnist.verification.rewrites.forward_passes import ForwardComparison
from tf1_mnist.verification.rewrites.model_pair import ModelPair
from tf1_mnist.verification.rewrites.replay import Arrays
from tf1_mnist.verification.rewrites.results import Verification
from tf1_mnist.verification.rewrites.step_replay import StepFeeds
from tf1_mnist.verification.rewrites.updates import UpdateComparison


def compare_observed_steps(models: ModelPair, result: Verification) -> None:
    """Add to `result` whether the loss, gradients, updates and state of each step agree.

    Raises:
        UndecidedError: If a step cannot be replayed. The earlier steps are still reported.
    """
    positions = sorted(
        position
        for optimizer, step_count in enumerate(models.original.step_counts)
        for index, position in models.rewrite.list_observed_steps(optimizer).items()
        if index < step_count
    )
    forward_passes, updates = ForwardComparison(models, result), UpdateComparison(models, result)
    previous_position = None
    try:
        for position in positions:
            record = models.rewrite.read_step(position)
            feeds = models.replayer.build_feeds(record, models.correspondence)
            values = models.pairing.convert_values(record.before)
            if record.header["is_enlarged"]:
                forward_passes.measure_enlarged_step(position, feeds, values)
                continue
            if previous_position is not None:
                updates.compare_between_steps(previous_position, position, values)
            start_state = _get_start_state(models, position, previous_position, feeds)
            gradient_feeds = forward_passes.measure_step(position, feeds, values | start_state)

            # Computing the gradients may have updated the moving averages already.
            state = {name: values[name] for name in values.keys() - models.trained_names}
            plan, client = feeds.plan, models.replayer.client
            arrays = feeds.arrays | state | start_state | gradient_feeds
            client.run_graph(plan["graph"], plan["write_ops"], arrays)
            expected = client.run_graph(plan["graph"], [*plan["weights"], *start_state])
            updates.compare_state(record, start_state, expected, values)
            updates.compare_weights(position, plan, values, expected, position + 1 in positions)
            previous_position = position
    finally:
        forward_passes.report_findings()
        updates.report_findings()


def _get_start_state(
    models: ModelPair, position: int, previous_position: int | None, feeds: StepFeeds
) -> dict[str, np.ndarray]:
    """Return the untrained variables whose value before a step is known.

    A record has each moving average after its forward pass, so the start is in the previous one.
    """
    values: Arrays = {}
    if previous_position == position - 1:
        values = models.pairing.convert_values(models.rewrite.read_step(position - 1).before)
    elif position == 0:
        names = models.pairing.views.keys() & set(feeds.plan["written_variables"])
        initial_values = (
            models.original.read_initial_values() if names - models.trained_names else {}
        )
        values = {name: initial_values[name] for name in sorted(names - models.trained_names)}
    return {name: value for name, value in values.items() if name not in models.trained_names}
