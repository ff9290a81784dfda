"""Create the inputs of step traces, record the traces, and compare two of them."""

import json
import math
import tempfile
from pathlib import Path

import numpy as np

from recorder.subjects import RECORDED, SUBJECTS, Subject
from tf1_mnist.instrumentation.tf1_environments import Environment
from tf1_mnist.tolerances import compute_tolerance, perturb_by_one_ulp

Trace = dict[str, np.ndarray]

SEED = 2015
STEPS = 50
TRAINING_ROWS = 55_000
# Complete gradients would take 180 MB, so a trace keeps their norms and a sample of entries.
GRADIENT_ENTRIES = 128
LOGIT_ROWS = 32
PERTURBED_RUN_COUNT = 24
_FORWARD_QUANTITIES = ("logits", "loss", "logged_cost")


def create_inputs(subject: Subject) -> Trace:
    """Return a trace's inputs: initial weights, batch rows and the gradient indices to sample."""
    # NumPy guarantees that RandomState's stream never changes.
    rng = np.random.RandomState(SEED)
    rows = rng.permutation(TRAINING_ROWS)[: STEPS * subject.batch_size].reshape(STEPS, -1)
    inputs = {"seed": np.array(SEED), "rows": rows}
    for index, spec in enumerate(subject.variables):
        inputs[f"weights_{index}"] = rng.normal(spec.mean, spec.std, spec.shape).astype(np.float32)
        inputs[f"entries_{index}"] = rng.permutation(math.prod(spec.shape))[:GRADIENT_ENTRIES]
    return inputs


def load_recorded_trace(name: str) -> Trace:
    """Load the recorded trace of the tutorial `name`."""
    with np.load(RECORDED / f"{name}.npz") as file:
        return dict(file)


def record_trace(name: str, environment: Environment) -> None:
    """Store a trace with its noise: the error of runs whose weights are perturbed by one ULP."""
    trace, *perturbed_traces = run_traces(SUBJECTS[name], environment, PERTURBED_RUN_COUNT)
    run_errors = [compute_relative_errors(trace, perturbed) for perturbed in perturbed_traces]
    for quantity in run_errors[0]:
        trace[f"noise_{quantity}"] = np.max([errors[quantity] for errors in run_errors], axis=0)
    trace["versions"] = np.array(json.dumps(environment.get_versions()))
    trace["seed"] = np.array(SEED)
    np.savez_compressed(RECORDED / f"{name}.npz", **trace)  # type: ignore[arg-type]


def run_traces(
    subject: Subject, environment: Environment, perturbed_run_count: int = 0
) -> list[Trace]:
    """Trace a reference script on real TensorFlow 1.

    Args:
        subject: The reference script.
        environment: The environment that runs it.
        perturbed_run_count: The number of further runs from perturbed initial weights.

    Returns:
        The unperturbed trace, followed by the perturbed ones.
    """
    inputs = create_inputs(subject)
    run_indices = range(1 + perturbed_run_count)
    with tempfile.TemporaryDirectory() as directory:
        for index in run_indices:
            run_inputs = _perturb_weights(inputs, seed=index) if index else inputs
            np.savez(Path(directory, f"{index}.given.npz"), **run_inputs)  # type: ignore[arg-type]
        environment.run_python(*subject.build_probe_arguments("step_trace.py", directory))
        traces = [dict(np.load(Path(directory, f"{index}.trace.npz"))) for index in run_indices]
    return [trace | {"logits": trace["logits"][:, :LOGIT_ROWS]} for trace in traces]


def compute_relative_errors(reference: Trace, candidate: Trace) -> Trace:
    """Return each quantity's relative error at each step: max |difference| / max |reference|."""
    errors = {
        quantity: _compute_step_errors(reference[quantity], candidate[quantity])
        for quantity in _FORWARD_QUANTITIES
        if quantity in reference
    }
    norm_errors, entry_errors = [], []
    norm_pairs = zip(reference["gradient_norms"].T, candidate["gradient_norms"].T, strict=True)
    for index, (expected_norms, actual_norms) in enumerate(norm_pairs):
        key = f"gradient_{index}"
        norm_errors.append(_compute_step_errors(expected_norms, actual_norms))
        entry_errors.append(_compute_step_errors(reference[key], candidate[key]))
    errors["gradient_norms"] = np.max(norm_errors, axis=0)
    errors["gradient_entries"] = np.max(entry_errors, axis=0)
    return errors


def compute_step_tolerances(reference: Trace, quantity: str) -> np.ndarray:
    """Return the tolerance of `quantity` at each step, from the largest noise up to that step."""
    return compute_tolerance(np.maximum.accumulate(reference[f"noise_{quantity}"]))


def find_mismatches(reference: Trace, candidate: Trace) -> list[str]:
    """Describe each quantity that exceeds its tolerance, at the first step where it does."""
    descriptions = []
    for quantity, errors in compute_relative_errors(reference, candidate).items():
        tolerances = compute_step_tolerances(reference, quantity)
        # Negated, so that NaN fails.
        failing_steps = np.flatnonzero(~(errors <= tolerances))
        if failing_steps.size:
            step = failing_steps[0]
            descriptions.append(
                f"{quantity}, step {step}: {errors[step]:.1e} > {tolerances[step]:.1e}"
            )
    return descriptions


def _compute_step_errors(expected: np.ndarray, actual: np.ndarray) -> np.ndarray:
    expected, actual = expected.reshape(STEPS, -1), actual.reshape(STEPS, -1)
    return np.abs(actual - expected).max(1) / np.abs(expected).max(1)


def _perturb_weights(inputs: Trace, seed: int) -> Trace:
    weights = {key: value for key, value in inputs.items() if key.startswith("weights_")}
    return inputs | perturb_by_one_ulp(weights, np.random.RandomState(seed))
