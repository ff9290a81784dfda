"""Records a program's first training steps for `check`, and then stops it or skips the rest."""

import collections
import os
import re
import sys
import threading
import time

import numpy as np
import wrapt

from . import (
    gradient_registry,
    keras_order,
    locations,
    loss_growth,
    run_plans,
    session_hooks,
    training_hooks,
    variable_ops,
)
from .event_log import describe_error
from .run_cache import RunCache
from .state_tracking import StateTracker
from .step_observer import StepObserver

_SAMPLE_SIZE = 2048
# A loop that catches every exception would otherwise run until the timeout.
_MAX_STEP_ERRORS = 10


class TraceRecorder(object):
    """Writes an event for each observed step, step error, optimizer and notebook cell."""

    def __init__(self, event_log):
        self.settings = event_log.settings
        self._event_log = event_log
        self._observer = StepObserver(self._record_step)
        self._state_tracker = StateTracker()
        self._run_cache = None
        self._step_count = 0
        self._losses_by_weights = collections.defaultdict(list)
        self._first_weights = set()
        self._successful_updates = set()
        self._step_error_count = 0
        self._input_error = None
        self._perturbed_ops = set()
        self._random_state = np.random.RandomState(0)
        wrapt.register_post_import_hook(self._observe_cells, "IPython.core.interactiveshell")

    def start(self, tf):
        """Install the hooks. TensorFlow must be imported already."""
        needs_fixed_order = self.settings["record_samples"]
        gradient_registry.install_hooks(
            keras_order.order_next_function if needs_fixed_order else None
        )
        session_hooks.intercept_runs(self._handle_run)
        self._observer.observe_tapes()
        training_hooks.install_hooks(self._record_optimizer, self._record_step_error)

    def _observe_cells(self, module):
        def run_cell_nodes(original, _, args, kwargs):
            match = re.search(r", cell (\d+)$", args[1])
            if match:
                self._event_log.write_event(cell={"number": int(match.group(1))})
            return original(*args, **kwargs)

        wrapt.wrap_function_wrapper(module, "InteractiveShell.run_ast_nodes", run_cell_nodes)

    def _handle_run(self, run):
        plan = run_plans.get_run_plan(run.session.graph, run.fetches, run.feeds)
        try:
            results = self._run_step(run, plan) if plan.weights else self._run_other(run, plan)
        except Exception as error:
            self._classify_error(error, sys.exc_info()[2], plan)
            raise
        self._successful_updates.update(plan.updates)
        return results

    def _run_step(self, run, plan):
        if self._run_cache:
            if not self._needs_follow_up(tuple(weight.op.name for weight in plan.weights)):
                return self._run_cache(run, plan)
            self._run_cache.advance_counters()
        elif self.settings["record_samples"]:
            self._perturb_weights(run.session, plan.weights)
            self._state_tracker.prepare_step(run, plan)
        return self._observer.run_step(run, plan)

    def _run_other(self, run, plan):
        if self._run_cache:
            return self._run_cache(run, plan)
        if self.settings["record_samples"]:
            self._state_tracker.record_other_run(run.session, plan)
            if not plan.has_effects:
                trainable = plan.graph.get_collection("trainable_variables")
                self._perturb_weights(
                    run.session, [variable for variable in trainable if variable.op in plan.ops]
                )
        return run.execute(run.fetches)

    def _classify_error(self, error, error_traceback, plan):
        if not training_hooks.is_end_of_input(error):
            if plan.weights:
                self._record_step_error(error, error_traceback)
            elif any("Enqueue" in op.type for op in plan.targets):
                self._input_error = error  # A queue runner's error closes its queue.
        elif plan.weights and self._input_error is not None:
            self._record_step_error(self._input_error, None)
        elif not self._successful_updates.issuperset(plan.updates):
            self._record_step_error(error, error_traceback)

    def _record_optimizer(self):
        self._event_log.write_event(optimizer={"location": locations.get_user_location()})

    def _record_step_error(self, error, error_traceback):
        self._event_log.write_event(step_error=describe_error(error, error_traceback))
        self._step_error_count += 1
        if self._step_error_count >= _MAX_STEP_ERRORS:
            self._event_log.stop()

    def _record_step(self, step):
        self._step_count += 1
        weight_names = tuple(step.after)
        self._losses_by_weights[weight_names].append(step.loss or 0.0)
        event = {
            "loss": step.loss,
            "weights": weight_names,
            "changed_weights": [
                name
                for name in weight_names
                if not np.array_equal(step.before[name], step.after[name])
            ],
            "non_finite_weights": [
                name for name in weight_names if not np.isfinite(step.after[name]).all()
            ],
        }
        if self._step_count <= self.settings["step_count"]:
            self._first_weights.add(weight_names)
            if self.settings["record_samples"]:
                event.update(self._sample_step(step))
            self._event_log.write_event(step=event)
        else:
            self._event_log.write_event(follow_up_step=event)
        if self._step_count >= self.settings["step_count"] and not self._run_cache:
            self._finish_observation()

    def _finish_observation(self):
        """Stop the program or skip the rest of its training, unless a loss is still growing."""
        max_step_count = self.settings["step_count"] + loss_growth.MAX_FOLLOW_UP_STEPS
        if self._step_count < max_step_count and any(
            map(self._needs_follow_up, self._first_weights)
        ):
            return
        if not self.settings["to_end_cpu_seconds"]:
            self._event_log.stop()
        self._run_cache = RunCache()
        self._observer.set_run_handler(self._run_cache)
        timer = threading.Thread(target=self._stop_after_cpu_limit)
        timer.daemon = True
        timer.start()

    def _needs_follow_up(self, weight_names):
        """Return whether an optimizer is new since the first steps, or its loss may explode."""
        losses, step_count = self._losses_by_weights[weight_names], self.settings["step_count"]
        if weight_names not in self._first_weights and len(losses) < step_count:
            return True
        return (
            len(losses) < step_count + loss_growth.MAX_FOLLOW_UP_STEPS
            and loss_growth.is_growing(losses)
            and not loss_growth.has_exploded(losses)
        )

    def _sample_step(self, step):
        fields = {
            name: _sample_arrays(getattr(step, name))
            for name in ("before", "after", "gradients", "inputs")
        }
        if step.plan:
            state, owners = self._state_tracker.finish_step(step.session, step.plan)
            fields.update(
                state=_sample_arrays(state),
                state_owners=owners,
                races=step.plan.find_races(),
                has_fused_batch_norm=any(
                    op.type.startswith("FusedBatchNorm") for op in step.plan.ops
                ),
            )
        return fields

    def _perturb_weights(self, session, weights):
        """Move each weight by one ULP at its first use, if the run is to measure rounding noise."""
        if not self.settings.get("perturb_weights"):
            return
        for weight in weights:
            if weight.op not in self._perturbed_ops and weight.dtype.is_floating:
                self._perturbed_ops.add(weight.op)
                value = session.run(weight)
                direction = self._random_state.choice([-np.inf, np.inf], np.shape(value))
                value = np.nextafter(value, direction.astype(value.dtype))
                variable_ops.assign_variable(session, weight, value)

    def _stop_after_cpu_limit(self):
        limit = sum(os.times()[:2]) + self.settings["to_end_cpu_seconds"]
        while sum(os.times()[:2]) < limit:
            time.sleep(0.2)
        self._event_log.stop()


def _sample_arrays(arrays):
    """Return `(name, shape, values)` of each numeric array, at fixed indices if it is large."""
    samples = []
    for name, array in arrays.items():
        if array.dtype.kind in "biuf":
            values = array.ravel()
            if values.size > _SAMPLE_SIZE:
                values = values[np.random.RandomState(0).randint(values.size, size=_SAMPLE_SIZE)]
            samples.append((name, array.shape, values.astype(float).tolist()))
    return samples
