"""Takes a program to its last line by returning cached results for its training steps.

Its loops still run to their end, so its lists and counters reach their true sizes.
"""

import collections
import copy

import numpy as np

from . import run_plans, variable_ops

_UNCACHED_EVALUATION_COUNT = 3

_Entry = collections.namedtuple("_Entry", "results uncached_names")


class RunCache(object):
    """A run handler that executes a training step once for each plan and shape of its feeds."""

    def __init__(self):
        self._entries = {}
        self._run_counts = collections.Counter()
        self._counter_increments = {}
        self._skipped_step_counts = collections.Counter()

    def __call__(self, run, plan):
        key = run.session, plan, tuple(np.shape(run.feeds[name]) for name in sorted(run.feeds))
        if key in self._entries:
            return self._get_cached_results(run, plan, self._entries[key])
        self.advance_counters()
        counters = plan.counters if plan.weights else []
        counts_before = run.session.run(counters) if counters else []
        results = run.execute(run.fetches)
        if counters:
            self._counter_increments[plan] = [
                after - before for before, after in zip(counts_before, run.session.run(counters))
            ]
        self._run_counts[key] += 1
        if plan.weights or (
            plan.reads_weights() and self.should_cache(plan, self._run_counts[key])
        ):
            self._entries[key] = _Entry(
                list(map(copy.copy, results)), _find_weightless_fetches(run)
            )
        return results

    def should_cache(self, plan, run_count):
        """Return whether to cache an evaluation that has been executed `run_count` times."""
        # The last batch of an iterator may give a shorter result.
        is_repeatable = not (plan.has_effects or plan.delivered)
        return is_repeatable and run_count >= _UNCACHED_EVALUATION_COUNT

    def advance_counters(self):
        """Add the skipped steps to the global step and the other counters."""
        while self._skipped_step_counts:
            (session, plan), step_count = self._skipped_step_counts.popitem()
            if session._closed:
                continue
            for counter, increment in zip(plan.counters, self._counter_increments[plan]):
                count = session.run(counter) + step_count * increment
                variable_ops.assign_variable(session, counter, count)

    def _get_cached_results(self, run, plan, entry):
        results = dict(zip(run.fetches, map(copy.copy, entry.results)))
        # Loops wait for the global step, and for the end of an iterator.
        names = entry.uncached_names + sorted({tensor.op.name for tensor in plan.delivered})
        if names:
            self.advance_counters()
            results.update(zip(names, run.execute(names)))
        if plan in self._counter_increments:
            self._skipped_step_counts[run.session, plan] += 1
        return [results[name] for name in run.fetches]


def _find_weightless_fetches(run):
    return [
        name
        for name in run.fetches
        if not run_plans.get_run_plan(run.session.graph, [name], run.feeds).reads_weights()
    ]
