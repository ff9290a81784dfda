"""Validates a request and turns it into a `Job`, before TensorFlow is imported."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf1_mnist import training, tutorials
from tf1_mnist.errors import InputError
from tf1_mnist.training import memory
from tf1_mnist.training.schedule import Examples
from tf1_mnist.tutorials.settings import Overrides, Settings, parse_integer

# TensorFlow folds larger seeds onto these.
MAX_SEED = 2**31 - 2


@dataclass(frozen=True)
class Job:
    """Everything that determines a run. The field names are keys of `settings.json`."""

    name: str
    settings: Settings
    seed: int
    engine: str
    data: str | None = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Job":
        """Create a job from its JSON form."""
        settings = Settings.from_dict(fields["settings"])
        return cls(fields["name"], settings, fields["seed"], fields["engine"], fields["data"])


def make_job(
    name: str,
    engine: str | None = None,
    seed: int | None = None,
    data: str | os.PathLike[str] | None = None,
    overrides: Overrides | None = None,
    stored: Job | None = None,
) -> Job:
    """Create a job. An argument that is `None` comes from `stored`, or else from the tutorial.

    Args:
        name: The tutorial's name.
        engine: A key of `ENGINES`.
        seed: The seed of the initial weights and the batches.
        data: The path of a dataset other than the bundled MNIST.
        overrides: Changes to the tutorial's settings.
        stored: The job that is being resumed.

    Raises:
        InputError: If a value is invalid or conflicts with `stored`, or if the tutorial's script
            has an edit that the engines cannot apply.
    """
    port = tutorials.get_port(name)
    port.check_trainable()
    base = stored or Job(name, port.settings, port.get_constant("SEED"), engine="session")
    if base.name != name:
        raise InputError(f"The stored run is {base.name}, not {name}. Choose another directory.")
    job = Job(
        name,
        base.settings.apply_overrides(**overrides or {}),
        parse_integer("seed", base.seed if seed is None else seed, 0, MAX_SEED),
        engine or base.engine,
        base.data if data is None else str(Path(data).expanduser().absolute()),
    )
    training.get_engine_class(job.engine)
    if stored:
        _check_same_run(job, stored)
    return job


def check_job_size(job: Job, train: Examples, test: Examples) -> None:
    """Raise `InputError` if the batch exceeds the data, or the model the free memory."""
    size, available = job.settings.batch_size, len(train.labels)
    if tutorials.get_port(job.name).log_every:
        available = min(available, len(test.labels))
    if size > available:
        raise InputError(f"batch_size={size:,} exceeds the data. Give at most {available:,}.")
    memory.check_model_size(job.settings)


def _check_same_run(job: Job, stored: Job) -> None:
    requested_values = dataclasses.asdict(job.settings) | {"seed": job.seed}
    stored_values = dataclasses.asdict(stored.settings) | {"seed": stored.seed}
    for name in requested_values:
        if requested_values[name] != stored_values[name] and name not in ("epochs", "steps"):
            raise InputError(
                f"The stored run has {name.replace('_', ' ')} {stored_values[name]}, "
                f"not {requested_values[name]}. Omit that option, or change --out."
            )
