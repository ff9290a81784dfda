"""Reports each training step of a program: by `Session.run`, Keras, Estimator or eager code."""

import atexit
import collections

import numpy as np

from . import gradient_registry, run_plans, session_hooks

Step = collections.namedtuple("Step", "loss before after gradients inputs session plan")
"""Arrays by the name of their variable or tensor. Eager code has no session, plan or inputs."""

_EagerStep = collections.namedtuple("_EagerStep", "loss weights before gradients")


def observe_steps(on_step, before_step=None):
    """Report each later training step. TensorFlow must be imported already.

    Args:
        on_step: Called with a `Step` after each step.
        before_step: Called with the session and the `RunPlan` before each step of a graph.

    Returns:
        The `StepObserver`.
    """
    observer = StepObserver(on_step, before_step)
    gradient_registry.install_hooks()
    session_hooks.intercept_runs(observer.handle_run)
    observer.observe_tapes()
    return observer


class StepObserver(object):
    """Executes training steps with their loss and gradients fetched too, and reports them."""

    def __init__(self, on_step, before_step=None):
        self._on_step = on_step
        self._before_step = before_step
        self._pending_eager_step = None
        self._run_handler = None

    def set_run_handler(self, handler):
        """Stop observing, and have `handler(run, plan)` return the results of every run."""
        self._run_handler = handler

    def handle_run(self, run):
        """Return the results of an intercepted `Run`."""
        plan = run_plans.get_run_plan(run.session.graph, run.fetches, run.feeds)
        if self._run_handler:
            return self._run_handler(run, plan)
        return self.run_step(run, plan) if plan.weights else run.execute(run.fetches)

    def run_step(self, run, plan):
        """Execute and report one training step of a graph, and return its results."""
        if self._before_step:
            self._before_step(run.session, plan)
        delivered = [tensor for tensor in plan.delivered if plan.graph.is_fetchable(tensor.op)]
        observed = [plan.loss] + list(plan.gradients.values()) + delivered
        observed_names = {tensor.name for tensor in observed if tensor is not None}
        names = run.fetches + sorted(observed_names.difference(run.fetches, run.feeds))

        before = read_variables(run.session, plan.weights)
        results = run.execute(names)
        values = dict(run.feeds)
        values.update(zip(names, results))
        gradients = [(name, plan.gradients[name]) for name in before if name in plan.gradients]
        step = Step(
            loss=None if plan.loss is None else float(np.mean(values[plan.loss.name])),
            before=before,
            after=read_variables(run.session, plan.weights),
            gradients=_copy_arrays((name, values[tensor.name]) for name, tensor in gradients),
            inputs=_copy_arrays(
                (tensor.name, values[tensor.name]) for tensor in plan.fed + delivered
            ),
            session=run.session,
            plan=plan,
        )
        self._on_step(step)
        return results[: len(run.fetches)]

    def observe_tapes(self):
        """Treat each gradient that eager code takes for variables as a training step."""
        from tensorflow.python.eager import context, imperative_grad

        original = imperative_grad.imperative_grad

        def compute_gradients(tape, target, sources, *args, **kwargs):
            if not context.executing_eagerly():
                return original(tape, target, sources, *args, **kwargs)
            variables = {id(variable.handle): variable for variable in tape.watched_variables()}
            gradients = original(tape, target, sources, *args, **kwargs)
            pairs = [
                (variables[id(source)], gradient)
                for source, gradient in zip(sources, gradients)
                if id(source) in variables and gradient is not None
            ]
            if pairs:
                self._start_eager_step(target[0], pairs)
            return gradients

        imperative_grad.imperative_grad = compute_gradients
        atexit.register(self._finish_eager_step)

    def _start_eager_step(self, loss, pairs):
        # Eager code updates its weights in any way, at some time before its next gradient.
        self._finish_eager_step()
        if self._run_handler:
            return
        weights = [weight for weight, _ in pairs]
        gradients = [gradient if hasattr(gradient, "numpy") else None for _, gradient in pairs]
        self._pending_eager_step = _EagerStep(
            loss=float(np.mean(loss.numpy())),
            weights=weights,
            before=_read_eager_tensors(weights, weights),
            gradients=_read_eager_tensors(weights, gradients),
        )

    def _finish_eager_step(self):
        pending, self._pending_eager_step = self._pending_eager_step, None
        if pending:
            after = _read_eager_tensors(pending.weights, pending.weights)
            self._on_step(
                Step(pending.loss, pending.before, after, pending.gradients, {}, None, None)
            )


def read_variables(session, variables):
    """Return copies of the values of `variables`, in order, by name."""
    values = session.run(variables) if variables else []
    return _copy_arrays(zip((variable.op.name for variable in variables), values))


def _read_eager_tensors(weights, tensors):
    # Eager variables may share a name, so each also gets its position.
    return _copy_arrays(
        ("%s (%d)" % (weight.name.split(":")[0], position), tensor.numpy())
        for position, (weight, tensor) in enumerate(zip(weights, tensors), 1)
        if tensor is not None
    )


def _copy_arrays(pairs):
    return collections.OrderedDict((name, np.array(value)) for name, value in pairs)
