"""A run's directory: settings, checkpoints, TensorBoard events and results.

The process may be killed at any time. `progress.json` is replaced atomically, and only after the
checkpoint that it names is complete. Older checkpoints are deleted last.
"""

import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from tf1_mnist.errors import InputError
from tf1_mnist.files import open_checkpoint_prefix, write_json, write_text
from tf1_mnist.tf_compat.imports import tf
from tf1_mnist.training import events
from tf1_mnist.training.history import History
from tf1_mnist.training.jobs import Job
from tf1_mnist.training.manifest import Manifest
from tf1_mnist.training.session import SessionEngine

FORMAT = 1
SECONDS_BETWEEN_CHECKPOINTS = 2.0
_SETTINGS, _PROGRESS, _RESULTS = "settings.json", "progress.json", "results.json"
_PREFIX, _LATEST, _LOCK = "model.ckpt", "checkpoint", ".tf1-mnist.lock"
_COMMON_FILES = (_SETTINGS, _PROGRESS, _RESULTS, _LATEST)


def _get_checkpoint_files(step: int) -> list[str]:
    return [f"{_PREFIX}-{step}.{part}" for part in ("index", "data-00000-of-00001", "meta")]


class RunDirectory:
    """The directory `path`, which is created when it is first locked."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    def load_job(self) -> Job:
        """Return the stored job, or raise `InputError` if there is none."""
        job = self._read_json(_SETTINGS, Job.from_dict)
        if job is None:
            raise InputError(
                f"{self.path} holds no run to resume. Check --out, or leave --resume out to start."
            )
        return job

    @contextlib.contextmanager
    def acquire_lock(
        self,
        job: Job,
        total_steps: int,
        data_sha256: tuple[str, ...],
        *,
        resume: bool,
        overwrite: bool,
    ) -> Iterator[History]:
        """Lock the directory, store `job` in it, and yield the history to continue from.

        Args:
            job: The job to run.
            total_steps: The step of its last checkpoint.
            data_sha256: The checksums of its dataset.
            resume: Whether to continue the stored run.
            overwrite: Whether to delete the stored run.

        Raises:
            InputError: If the directory is locked or not writable, holds another program's
                files, or holds a run that conflicts with the arguments.
        """
        with contextlib.ExitStack() as stack:
            with self._translate_write_errors():
                self._load_manifest()  # Rejects a foreign directory before the lock is created.
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(self.path / _LOCK, timeout=0))
                self._manifest = self._load_manifest()
                history = self._load_history(total_steps, data_sha256) if resume else History()
                if not (resume or overwrite) and (
                    name := self._find_existing_file(*self._manifest.names)
                ):
                    raise InputError(
                        f"{self.path} already holds {name}. Add --resume to continue that run, "
                        "or --overwrite to replace it."
                    )
                self._reject_foreign_file(
                    self._manifest.find_foreign_file(_get_checkpoint_files(total_steps))
                )
                if overwrite:
                    self._manifest.remove_files(self._manifest.names)
                self._manifest.add_files(_COMMON_FILES)
                self._write_json(_SETTINGS, **dataclasses.asdict(job), data_sha256=data_sha256)
                self._write_json(_PROGRESS, history=dataclasses.asdict(history))
            yield history

    @contextlib.contextmanager
    def open_recorder(
        self, engine: SessionEngine, history: History
    ) -> Iterator[Callable[[], None]]:
        """Restore `engine` to the step of `history`, and yield the callback for each chunk."""
        with engine.enter_graph():
            saver = tf.train.Saver(save_relative_paths=True, max_to_keep=None)
            # Without the attributes that came later, TensorFlow 1 can import the graph.
            graph = saver.export_meta_graph(strip_default_attrs=True).SerializeToString()
            if history.steps_done:
                self._restore_checkpoint(saver, engine, history.steps_done)
        with self._translate_write_errors(tf.errors.OpError):
            self._manifest.add_files([name := events.create_file_name()])
            event_file = events.EventFile(self.path / name, engine.graph, history.steps_done)
        last_save, saved_steps = time.monotonic(), history.steps_done

        def save_checkpoint() -> None:
            nonlocal last_save, saved_steps
            name, files = (
                f"{_PREFIX}-{history.steps_done}",
                _get_checkpoint_files(history.steps_done),
            )
            if self._manifest.find_foreign_file(files):
                return  # The next checkpoint will have another name.
            if history.steps_done > saved_steps:
                self._manifest.add_files(files)
                prefix = str(self.path / name)
                with engine.enter_graph():
                    saver.save(engine.session, prefix, write_meta_graph=False, write_state=False)
                Path(f"{prefix}.meta").write_bytes(graph)
                self._write_json(_PROGRESS, history=dataclasses.asdict(history))
            state = f'model_checkpoint_path: "{name}"\nall_model_checkpoint_paths: "{name}"\n'
            write_text(self.path / _LATEST, state)
            checkpoints = {file for file in self._manifest.names if file.startswith(_PREFIX)}
            self._manifest.remove_files(checkpoints - set(files))
            last_save, saved_steps = time.monotonic(), history.steps_done

        def record_chunk() -> None:
            with self._translate_write_errors(tf.errors.OpError):
                event_file.write_latest(history)
                if time.monotonic() - last_save > SECONDS_BETWEEN_CHECKPOINTS:
                    save_checkpoint()

        with contextlib.closing(event_file):
            yield record_chunk
            with self._translate_write_errors(tf.errors.OpError):
                save_checkpoint()

    def write_results(self, results: dict[str, Any]) -> None:
        """Write `results.json`."""
        with self._translate_write_errors():
            write_json(self.path / _RESULTS, results)

    def _load_manifest(self) -> Manifest:
        manifest = Manifest(self.path)
        if manifest.exists:
            return manifest
        if self._read_json(_SETTINGS, Job.from_dict):
            # Format 1 may come without a manifest. Its progress names its checkpoint.
            steps = self._read_json(_PROGRESS, lambda fields: fields["history"]["steps_done"])
            manifest.names = {*_COMMON_FILES, *(_get_checkpoint_files(steps) if steps else ())}
        else:
            self._reject_foreign_file(
                self._find_existing_file(*_COMMON_FILES, f"{_PREFIX}*", f"{events.PREFIX}*")
            )
        return manifest

    def _reject_foreign_file(self, foreign: str | None) -> None:
        if foreign:
            raise InputError(
                f"{self.path} already holds {foreign}, which is not from this run of tf1-mnist. "
                "Move it, or choose another directory."
            )

    def _find_existing_file(self, *patterns: str) -> str | None:
        return max(
            (path.name for pattern in patterns for path in self.path.glob(pattern)), default=None
        )

    def _load_history(self, total_steps: int, data_sha256: tuple[str, ...]) -> History:
        if self._read_json(_SETTINGS, lambda fields: tuple(fields["data_sha256"])) != data_sha256:
            raise InputError(f"The run in {self.path} used other data. Give the same data.")
        history = self._read_json(_PROGRESS, lambda fields: History.from_dict(fields["history"]))
        if history is None and self._find_existing_file(_LATEST, _RESULTS, f"{_PREFIX}-*.index"):
            raise InputError(
                f"{self.path / _PROGRESS} is missing, so the run cannot resume. "
                "Restore it, or start again in another directory."
            )
        if history and history.steps_done > total_steps:
            raise InputError(
                f"The run in {self.path} is already at step {history.steps_done:,}. "
                f"Give at least that many steps, not {total_steps:,}."
            )
        return history or History()

    def _restore_checkpoint(self, saver: Any, engine: SessionEngine, step: int) -> None:
        stored = self.path / f"{_PREFIX}-{step}"
        try:
            with open_checkpoint_prefix(stored) as prefix:
                saver.restore(engine.session, prefix)
        except (tf.errors.OpError, ValueError):
            message = f"{stored} is missing or damaged. Start again with --overwrite."
            raise InputError(message) from None

    @contextlib.contextmanager
    def _translate_write_errors(self, error_type: type[Exception] = OSError) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout:
            raise InputError(f"Another run is writing to {self.path}. Wait for it.") from None
        except (OSError, error_type) as error:
            raise InputError.from_write_error(self.path, error) from None

    def _write_json(self, name: str, /, **fields: Any) -> None:
        write_json(self.path / name, {"format": FORMAT, **fields})

    def _read_json(self, name: str, parse: Callable[[dict[str, Any]], Any]) -> Any:
        path = self.path / name
        if not path.is_file():
            return None
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] <= FORMAT:
                return parse(fields)
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is damaged or not from tf1-mnist. Choose another directory."
            ) from None
        raise InputError(f"{path} is from a newer tf1-mnist. Upgrade to read it.")
