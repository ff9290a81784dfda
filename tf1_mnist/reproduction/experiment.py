"""`train`: one run, with any settings."""

import contextlib
import dataclasses
import os
import time

import numpy as np
from typing_extensions import Unpack

from tf1_mnist.data import MnistArrays, load_dataset
from tf1_mnist.data.idx import CLASS_COUNT
from tf1_mnist.errors import InputError
from tf1_mnist.reproduction.result import Result
from tf1_mnist.tf_compat.imports import import_quietly
from tf1_mnist.training import schedule
from tf1_mnist.training.history import History
from tf1_mnist.training.jobs import Job, check_job_size, make_job
from tf1_mnist.training.loop import OnProgress, train_model
from tf1_mnist.training.run_directory import RunDirectory
from tf1_mnist.tutorials.settings import Overrides


def train(
    name: str,
    *,
    engine: str | None = None,
    seed: int | None = None,
    data: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
    **overrides: Unpack[Overrides],
) -> Result:
    """Train one tutorial.

    Args:
        name: A key of `TUTORIALS`.
        engine: "session" (the default) or "fused".
        seed: The seed of the initial weights and the batches. By default the script's `SEED`, 0.
        data: The path of an MNIST-format dataset. By default the bundled MNIST.
        out: A directory for checkpoints, TensorBoard events and results.
        resume: Whether to continue the run in `out`, which then supplies the omitted arguments.
        overwrite: Whether to replace the run in `out`.
        on_progress: Called with a `Progress` after each chunk of steps.
        **overrides: Changes to the tutorial's settings.

    Returns:
        The finished run.

    Raises:
        InputError: If an argument is invalid, `out` cannot be used, the script has an edit that
            cannot be applied, or the loss is not finite.
    """
    if out is None and (resume or overwrite):
        raise InputError("--resume and --overwrite act on a run's directory. Name it with --out.")
    if resume and overwrite:
        raise InputError("--resume keeps a run and --overwrite replaces it. Give one of them.")
    directory = None if out is None else RunDirectory(out)
    stored = directory.load_job() if directory and resume else None
    job = make_job(name, engine, seed, data, overrides, stored)
    return run_job(
        job, load_dataset(job.data), on_progress, directory, resume=resume, overwrite=overwrite
    )


def run_job(
    job: Job,
    dataset: MnistArrays,
    on_progress: OnProgress | None = None,
    directory: RunDirectory | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> Result:
    """Run a validated `job` on a loaded `dataset`. The other arguments are those of `train`."""
    train_set, test_set = schedule.split_dataset(dataset)
    check_job_size(job, train_set, test_set)
    total_steps = job.settings.count_steps(len(train_set.labels))
    lock = directory and directory.acquire_lock(
        job, total_steps, dataset.sha256, resume=resume, overwrite=overwrite
    )
    with lock or contextlib.nullcontext(History()) as history:
        import_quietly("tensorflow")  # Not part of the run's time.
        started = time.perf_counter()
        on_progress = on_progress or (lambda _: None)
        model = train_model(job, train_set, test_set, history, on_progress, directory)
        confusion = np.zeros((CLASS_COUNT, CLASS_COUNT), np.int64)
        np.add.at(confusion, (test_set.labels, model.test_logits.argmax(axis=1)), 1)
        result = Result(
            job=dataclasses.replace(job, engine="session") if model.fallback_reason else job,
            fallback_reason=model.fallback_reason,
            log=history.collect_metrics(),
            lines=history.lines,
            curve=history.curve,
            gradient_norms=history.gradient_norms,
            weights=model.weights,
            test_logits=model.test_logits,
            test_accuracy=model.test_accuracy,
            confusion=confusion,
            data_sha256=dataset.sha256,
            on_mnist=dataset.is_mnist,
            seconds=time.perf_counter() - started,
        )
        if directory:
            directory.write_results(result.to_dict())
        return result
