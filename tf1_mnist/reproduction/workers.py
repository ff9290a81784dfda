"""Runs jobs in worker processes. Each worker imports TensorFlow once, for all its jobs."""

import contextlib
import functools
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from typing import Any

import loky

from tf1_mnist.data import load_dataset
from tf1_mnist.errors import InputError
from tf1_mnist.logging_setup import configure_logging
from tf1_mnist.reproduction.experiment import run_job
from tf1_mnist.reproduction.result import Result
from tf1_mnist.training.jobs import Job
from tf1_mnist.training.loop import OnProgress
from tf1_mnist.tutorials import get_port

# A worker takes about 1 GB.
DEFAULT_MAX_WORKERS = 8
_POLL_SECONDS = 0.1

_load_cached_dataset = functools.cache(load_dataset)
_progress_queue: Any = None


def run_jobs(jobs: Sequence[Job], on_progress: OnProgress, workers: int | None) -> list[Result]:
    """Run `jobs`, and return their results in the same order.

    Args:
        jobs: The jobs to run.
        on_progress: Called in this process with each job's progress.
        workers: The number of processes, or `None` for one per core. With 1, none is started.

    Raises:
        InputError: If a worker is killed.
    """
    workers = min(len(jobs), workers or min(loky.cpu_count(), DEFAULT_MAX_WORKERS))
    if workers == 1:
        return [run_job(job, _load_cached_dataset(job.data), on_progress) for job in jobs]

    existing_threads = set(threading.enumerate())
    # Unlike multiprocessing's, loky's workers do not run the caller's main script again.
    context = loky.backend.get_context("loky")
    progress = context.SimpleQueue()
    pool = loky.ProcessPoolExecutor(
        workers,
        context=context,
        initializer=_initialize_worker,
        initargs=(progress, os.getpid()),
        # Libraries in the caller, such as JAX, set this lower. Errors come back as exceptions.
        env={"TF_CPP_MIN_LOG_LEVEL": "3"},
    )
    try:
        jobs_by_duration = sorted(jobs, key=lambda job: -get_port(job.name).relative_duration)
        with _block_sigint():
            futures = {job: pool.submit(_run_worker_job, job) for job in jobs_by_duration}
        pending = set(futures.values())
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            while not progress.empty():
                on_progress(progress.get())
            for future in done:
                future.result()
        return [futures[job].result() for job in jobs]
    except loky.BrokenProcessPool:
        raise InputError(
            "A worker process was killed, perhaps for lack of memory. Try fewer --workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)
        # If Python exits while this thread frees the queue's locks, loky reports a leak.
        for thread in set(threading.enumerate()) - existing_threads:
            if thread.name == "QueueFeederThread":
                thread.join(1)


@contextlib.contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT. Workers inherit the mask, so Ctrl-C cannot interrupt their startup."""
    if os.name == "nt":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(progress: Any, parent_pid: int) -> None:
    global _progress_queue
    _progress_queue = progress
    configure_logging()
    # The parent handles Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_when_orphaned, args=(parent_pid,), daemon=True).start()


def _exit_when_orphaned(parent_pid: int) -> None:
    original_parent_pid = os.getppid() if os.name == "nt" else parent_pid
    while os.getppid() == original_parent_pid:
        time.sleep(1)
    os._exit(1)


def _run_worker_job(job: Job) -> Result:
    return run_job(job, _load_cached_dataset(job.data), _progress_queue.put)
