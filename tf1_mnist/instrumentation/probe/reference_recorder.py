"""Follows a TensorFlow 1 program to its end without the arithmetic, for `verify`."""

import atexit
import collections
import os
import sys
import threading

import numpy as np

from . import (
    gradient_registry,
    plan_description,
    replay_server,
    run_plans,
    session_hooks,
    variable_ops,
)
from .array_files import write_array_file
from .run_cache import RunCache
from .run_recording import EVALUATION, RunRecorder
from .step_observer import StepObserver

INITIAL_VALUES_FILE = "initial-values.arrays"
_MAX_EVALUATED_ROWS = 128
_MAX_EVALUATION_PLANS = 32


class _EvaluationCache(RunCache):
    def should_cache(self, plan, run_count):
        return not (plan.has_effects or plan.delivered)


class _Optimizer(object):
    def __init__(self, index):
        self.index = index
        self.step_count = 0
        self.fed_scalar_names = set()


_StepPlan = collections.namedtuple("_StepPlan", "index optimizer inputs learning_rate scalars")


class ReferenceRecorder(object):
    """Records what each step is given, and then serves the program's graphs for replay."""

    def __init__(self, event_log):
        self.settings = event_log.settings
        self._event_log = event_log
        self._run_recorder = RunRecorder(event_log)
        self._run_cache = _EvaluationCache()
        self._lock = threading.RLock()
        self._graphs = []
        self._optimizers = collections.OrderedDict()
        self._step_plans = {}
        self._step_count = 0
        self._weight_names = set()
        self._initial_values = collections.OrderedDict()
        self._assigned_names = set()
        self._evaluation_keys = set()
        self._writes_since_step = []
        self._write_sequences = [()]
        self._process_id = os.getpid()

    def start(self, tf):
        """Install the hooks. TensorFlow must be imported already."""
        self._tf = tf
        gradient_registry.install_hooks()
        session_hooks.intercept_runs(self._handle_run)
        StepObserver(lambda _: self._record_limit("it trains eagerly")).observe_tapes()
        atexit.register(self._finish)

    def _handle_run(self, run):
        plan = run_plans.get_run_plan(run.session.graph, run.fetches, run.feeds)
        if plan.weights:
            with self._lock:
                return self._run_step(run, plan)
        if plan.write_ops:
            self._record_writes(plan)
        if not plan.reads_weights() or not (run.feeds or plan.delivered):
            return self._run_cache(run, plan)
        if self._step_count:
            self._record_evaluation(run, plan)
        return self._run_cache(
            run._replace(execute=lambda names: _evaluate(run, plan, names)), plan
        )

    def _run_step(self, run, plan):
        if plan not in self._step_plans:
            self._step_plans[plan] = self._register_step_plan(run.session, plan)
        step_plan = self._step_plans[plan]
        scalars = self._read_scalars(run, step_plan)
        delivered_names = [
            tensor.name for tensor in step_plan.inputs if tensor.name not in run.feeds
        ]
        names = run.fetches + [name for name in delivered_names if name not in run.fetches]
        results = self._run_cache(run._replace(fetches=names), plan)

        values = dict(run.feeds)
        values.update(zip(names, results))
        batches, fed_scalars = _split_inputs(step_plan.inputs, values)
        optimizer = step_plan.optimizer
        optimizer.fed_scalar_names.update(fed_scalars)
        for name in optimizer.fed_scalar_names:
            scalars["feed/" + name] = fed_scalars.get(name, np.nan)
        scalars.update(position=self._step_count, plan=step_plan.index, writes=self._take_writes())
        for name, value in scalars.items():
            self._run_recorder.record_value(optimizer.index, name, optimizer.step_count, value)
        self._run_recorder.record_inputs(optimizer.index, optimizer.step_count, batches)
        optimizer.step_count += 1
        self._step_count += 1
        return results[: len(run.fetches)]

    def _read_scalars(self, run, step_plan):
        """Return the learning rate and the scalar variables, before the step changes them."""
        scalars = {}
        self._run_cache.advance_counters()
        if step_plan.scalars:
            for variable, value in zip(step_plan.scalars, run.session.run(step_plan.scalars)):
                scalars["variable/" + variable.op.name] = value
        tensor = step_plan.learning_rate
        if tensor is not None and tensor.name in run.feeds:
            scalars["learning_rate"] = run.feeds[tensor.name]
        elif tensor is not None and tensor.op.type == "Const":
            scalars["learning_rate"] = _get_constant(tensor)
        elif tensor is not None:
            (scalars["learning_rate"],) = run.execute([tensor.name])
        return scalars

    def _register_step_plan(self, session, plan):
        # Estimator builds the same graph anew for each call of `train`.
        key = tuple(op.name for op in plan.updates)
        optimizer = self._optimizers.setdefault(key, _Optimizer(len(self._optimizers)))
        self._weight_names.update(weight.op.name for weight in plan.weights)
        variables = self._record_variables(session)
        written_floats = {
            variable.op for variable in plan.written_variables if variable.dtype.is_floating
        }
        scalars = [
            variable
            for variable in variables
            if variable.op in plan.ops
            and variable.shape.ndims == 0
            and variable.op not in written_floats
            and variable.op.name not in self._weight_names
        ]
        learning_rate = plan_description.find_learning_rate(plan)
        if learning_rate is not None and _depends_on_batch(plan, learning_rate):
            learning_rate = None
        description = plan_description.describe_step(plan)
        description.update(optimizer=optimizer.index, graph=self._get_graph_index(plan.graph))
        self._event_log.write_event(step_plan=description)
        inputs = plan_description.find_used_inputs(plan)
        return _StepPlan(len(self._step_plans), optimizer, inputs, learning_rate, scalars)

    def _record_variables(self, session):
        """Record each initialized variable when it is first seen, and return them all."""
        variables = []
        for variable in variable_ops.sort_by_creation(
            variable_ops.index_variables(session.graph).values()
        ):
            name = variable.op.name
            if variable.dtype.base_dtype == self._tf.string:
                continue
            if name not in self._initial_values:
                try:
                    self._initial_values[name] = np.array(session.run(variable))
                except self._tf.errors.OpError:
                    continue  # It is not initialized yet.
                description = plan_description.describe_variable(variable)
                description.update(
                    graph=self._get_graph_index(session.graph),
                    is_assigned=name in self._assigned_names,
                    position=self._step_count,
                )
                self._event_log.write_event(variable=description)
            elif variable.shape != self._initial_values[name].shape:
                self._record_limit("two of its graphs have different variables named " + name)
            variables.append(variable)
        return variables

    def _record_writes(self, plan):
        """Record the writes to arrays by a run that is not a step, such as weight clipping."""
        variables = variable_ops.index_variables(plan.graph)
        is_restore = any("Restore" in op.type for op in plan.ops)
        is_replayable = not (plan.fed or is_restore)
        for op in sorted(plan.write_ops, key=lambda op: op._id):
            variable = variables[variable_ops.get_write_target(op)]
            name = variable.op.name
            if op is variable.initializer and op.inputs[1] not in plan.fed:
                self._assigned_names.discard(name)
            elif name not in self._initial_values:
                self._assigned_names.add(name)
            elif variable.shape.ndims and variable in plan.graph.get_collection("variables"):
                write = (op.name if is_replayable else None, name, is_restore)
                if write not in self._writes_since_step:
                    self._writes_since_step.append(write)

    def _take_writes(self):
        """Return the index of the sequence of writes since the previous step."""
        sequence, self._writes_since_step = tuple(self._writes_since_step), []
        if sequence not in self._write_sequences:
            self._write_sequences.append(sequence)
            self._event_log.write_event(write_sequence={"writes": sequence})
        return self._write_sequences.index(sequence)

    def _record_evaluation(self, run, plan):
        inputs = plan_description.find_used_inputs(plan)
        fed_inputs = [tensor for tensor in inputs if tensor.name in run.feeds]
        batches, scalars = _split_inputs(fed_inputs, run.feeds)
        if not (batches or plan.delivered):
            return  # A Saver reads the weights too, and is fed a file name.
        with self._lock:
            self._run_recorder.record_inputs(EVALUATION, 0, batches)
            key = plan, tuple(sorted(scalars.items()))
            is_new = key not in self._evaluation_keys
            if is_new and len(self._evaluation_keys) < _MAX_EVALUATION_PLANS:
                self._evaluation_keys.add(key)
                description = plan_description.describe_evaluation(plan, self._weight_names)
                description.update(
                    graph=self._get_graph_index(plan.graph),
                    scalar_feeds=scalars,
                    fetched_sizes=_list_example_sizes(plan.graph, run.fetches),
                    example_shapes={name: batch.shape[1:] for name, batch in batches.items()},
                )
                self._event_log.write_event(evaluation_plan=description)

    def _get_graph_index(self, graph):
        if graph not in self._graphs:
            self._graphs.append(graph)
        return self._graphs.index(graph)

    def _record_limit(self, reason):
        self._event_log.write_event(limit={"reason": reason})
        self._event_log.stop()

    def _finish(self):
        if os.getpid() != self._process_id:
            return
        self._run_recorder.close()
        write_array_file(self._event_log.get_path(INITIAL_VALUES_FILE), {}, self._initial_values)
        step_counts = [optimizer.step_count for optimizer in self._optimizers.values()]
        self._event_log.write_event(totals={"step_counts": step_counts})
        sys.stdout.flush()
        session_hooks.call_unintercepted(
            replay_server.serve_requests, self._event_log, self._graphs, self._initial_values
        )


def _split_inputs(tensors, values):
    """Return the batches and the scalars among the `values` of `tensors`, each by name."""
    batches, scalars = collections.OrderedDict(), {}
    for tensor in tensors:
        array = np.asarray(values[tensor.name], tensor.dtype.as_numpy_dtype)
        if array.ndim:
            batches[tensor.name] = array
        else:
            scalars[tensor.name] = float(array)
    return batches, scalars


def _list_example_sizes(graph, names):
    """Return the size of one row of each fetched tensor whose static shape shows it."""
    shapes = (graph.as_graph_element(name).shape for name in names if ":" in name)
    sizes = (shape[1:].num_elements() for shape in shapes if shape.ndims)
    return [size for size in sizes if size]


def _get_constant(tensor):
    from tensorflow.python.framework import tensor_util

    return tensor_util.MakeNdarray(tensor.op.get_attr("value"))


def _depends_on_batch(plan, tensor):
    ops = plan.find_dependencies([tensor.op])
    return any(run_plans.is_input_op(op) or variable_ops.is_write_op(op) for op in ops)


def _evaluate(run, plan, names):
    """Evaluate only the first rows of a large batch, and repeat their results to its length."""
    row_count = max([len(value) for value in run.feeds.values() if np.ndim(value)] or [0])
    if row_count <= _MAX_EVALUATED_ROWS or plan.has_effects:
        return run.execute(names)
    # A prime, so that no other axis of a result has this length by chance.
    length = 127
    feeds = {
        name: value[:length] if np.ndim(value) and len(value) == row_count else value
        for name, value in run.feeds.items()
    }
    try:
        results = run.session.run(names, feeds)
    except Exception:
        results = None  # The graph needs the whole batch.
    if results is None or any(_has_derived_axis(np.shape(result), length) for result in results):
        return run.execute(names)
    indices = np.arange(row_count) % length
    return [result[indices] if np.shape(result)[:1] == (length,) else result for result in results]


def _has_derived_axis(shape, row_count):
    """Return whether an axis other than the plain first one depends on the number of rows."""
    axes = shape[1:] if shape[:1] == (row_count,) else shape
    return any(length and length % row_count == 0 for length in axes)
