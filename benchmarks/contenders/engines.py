"""A port on the engine that the third command-line argument names."""

import sys
from dataclasses import replace

import workload
from step_timer import StepTimer

from tf1_mnist.reproduction.experiment import run_job
from tf1_mnist.training.loop import Progress
from tf1_mnist.tutorials.v1 import layers, tf

# Trigger the lazy imports, which must not count as compile time.
tf.Graph  # noqa: B018
if workload.name == "lstm":
    layers.dense  # noqa: B018
timer = StepTimer()


def report_progress(progress: Progress) -> None:
    if progress.steps_done:
        timer.record_progress(progress.steps_done)


result = run_job(replace(workload.job, engine=sys.argv[3]), workload.dataset, report_progress)
timer.print_metrics(result.test_accuracy)
