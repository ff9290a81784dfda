"""Run the reference scripts to completion, with many seeds."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

from recorder.subjects import FIRST_SEED, Subject
from tf1_mnist.instrumentation.tf1_environments import Environment

JsonObject = dict[str, Any]


def parse_metrics(output: str) -> JsonObject:
    """Parse a reference script's standard output.

    Returns:
        `log`, with a list of values for each logged metric, and `test_accuracy` and
        `batches_sha256` if they were printed.
    """
    metrics: JsonObject = {"log": {}}
    for line in output.splitlines():
        if line.startswith(("epoch ", "step ")):
            for name, value in re.findall(r"(\w+): (\S+)", line):
                metrics["log"].setdefault(name, []).append(float(value))
        elif line.startswith("test accuracy:"):
            metrics["test_accuracy"] = float(line.split()[-1])
        elif line.startswith("batches sha256:"):
            metrics["batches_sha256"] = line.split()[-1]
    return metrics


def run_seeds(subject: Subject, environment: Environment) -> JsonObject:
    """Run a reference script once for each seed, one process per core.

    Returns:
        The environment's `versions`, and the seed and metrics of all `runs`.
    """
    cores = os.sched_getaffinity(0)
    idle_cores: SimpleQueue[int] = SimpleQueue()
    for core in cores:
        idle_cores.put(core)

    def run_seed(seed: int) -> JsonObject:
        # A child inherits its thread's affinity, and TensorFlow sizes its thread pools to that.
        core = idle_cores.get()
        try:
            os.sched_setaffinity(0, {core})
            output = environment.run_python(*subject.build_probe_arguments("full_run.py", seed))
        finally:
            idle_cores.put(core)
        return {"seed": seed, **parse_metrics(output)}

    with ThreadPoolExecutor(len(cores)) as pool:
        runs = list(pool.map(run_seed, range(FIRST_SEED, FIRST_SEED + subject.seeds)))
    return {"versions": environment.get_versions(), "runs": runs}
