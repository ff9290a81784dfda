"""Takes a program's first step for real, and then follows its loop without the arithmetic.

That shows all of its batches and learning rates, and the number of its steps, in seconds.
"""

import atexit
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from tf1_mnist.instrumentation.probe import event_log, step_observer
from tf1_mnist.migration.programs import capture
from tf1_mnist.migration.programs.digits import find_digits
from tf1_mnist.migration.programs.watching import columns, snapshot
from tf1_mnist.migration.programs.watching.examples import MOST_EXAMPLES, Examples
from tf1_mnist.migration.programs.watching.rehearsal import Rehearsal
from tf1_mnist.runner.tensorflow1.importer import register_load_callback


def observe() -> None:
    register_load_callback(_Observer().start)


class _Observer:
    def __init__(self) -> None:
        self._recording = event_log.EventLog()
        self._folder = Path(self._recording.settings["output_directory"])
        self._busy = threading.RLock()
        self._fields: dict[str, Any] = {"first_examples": [], "sizes": []}
        self._series: dict[str, list[Any]] = defaultdict(list)
        self._finished = False
        self._since_last_step: set[str] = set()
        self._columns: set[str] = set()

    def start(self, _tf: Any) -> None:
        self._watcher = step_observer.observe_steps(
            self._first_step, before_step=self._before_first_step
        )

    def _before_first_step(self, session: Any, plan: Any) -> None:
        self._session, self._plan = session, plan
        self._fields |= snapshot.of_step(session, plan)
        self._settings = snapshot.settings_of(plan)
        self._set = {name: self._fields["values"][name] for name in self._settings}

    def _first_step(self, step: step_observer.Step) -> None:
        if step.session is None:
            self._refuse("It trains eagerly, so there is no graph to translate.")
        if turned := columns.fed_as_columns(self._typed(step.inputs)):
            self._columns = turned
            self._fields["graph"] = columns.taking_rows(self._fields["graph"], turned)
        fed = self._typed(step.inputs)
        if not (arrays := [each for each in fed.values() if each.ndim]):
            self._refuse("Its batches are neither fed nor delivered by an iterator or a queue.")
        rows = len(max(arrays, key=np.size))
        batch = {name: each for name, each in fed.items() if each.shape[:1] == (rows,)}
        self._examples, self._evaluated = Examples(batch), Examples(batch)
        self._batch_names = list(batch)
        self._fields["feeds"] = {name: each for name, each in fed.items() if name not in batch}
        self._note_step(fed)
        self._rehearsal = Rehearsal(rows)
        self._watcher.set_run_handler(self._handle)
        atexit.register(self._at_exit)
        threading.Thread(target=self._keep_time, daemon=True).start()

    def _handle(self, run: Any, plan: Any) -> Any:
        if not plan.weights:
            self._note_other_run(run, plan)
            return self._rehearsal.answer(run, plan)[0]
        if plan.updates != self._plan.updates:
            self._end_at_another_optimiser(plan)
        if run.session is not self._session or "initialises" in self._since_last_step:
            self._finish(complete=True, goes_on=True)
        if "changes weights" in self._since_last_step:
            self._refuse("It changes its weights between steps, as a max-norm constraint does.")
        if self._since_last_step:
            self._set = self._session.run(self._settings) if self._settings else {}
            self._since_last_step.clear()
        results, delivered = self._rehearsal.answer(run, plan)
        self._note_step(self._typed({**run.feeds, **delivered}))
        return results

    def _note_step(self, fed: dict[str, np.ndarray]) -> None:
        with self._busy:
            if not self._examples.fits(fed):
                self._refuse("The shapes or the number of its inputs change from step to step.")
            if len(self._fields["sizes"]) < capture.BATCHES:
                self._fields["first_examples"].append(self._examples.add(fed))
            elif not self._examples.complete:
                self._examples.add(fed)
            if self._examples.endless:
                self._refuse(
                    "Its batches are made up as it goes, by noise or augmentation, or it has "
                    f"more than {MOST_EXAMPLES:,} examples."
                )
            self._fields["sizes"].append(len(fed[self._batch_names[0]]))
            for name, first in self._fields["feeds"].items():
                value = fed.get(name, first)
                if first.size == 1:
                    self._series[name].append(value.item())
                elif not np.array_equal(first, value):
                    self._refuse(f"It feeds {name} something new at each step.")
            for name, value in self._set.items():
                self._series[name].append(np.asarray(value).item())

    def _note_other_run(self, run: Any, plan: Any) -> None:
        if run.session is not self._session:
            return
        if plan.has_effects:
            self._since_last_step.add(snapshot.effect_of(plan, self._plan))
        if self._evaluated.draws < MOST_EXAMPLES and self._batch_names[0] in run.feeds:
            fed = self._typed(run.feeds)
            if self._evaluated.fits(fed):
                with self._busy:
                    self._evaluated.add(fed)

    def _end_at_another_optimiser(self, plan: Any) -> None:
        shares_weights = any(each.op in plan.ops for each in self._plan.weights) or any(
            each.op in self._plan.ops for each in plan.weights
        )
        if shares_weights and len(self._fields["sizes"]) < 2 * capture.BATCHES:
            self._refuse(capture.SEVERAL_OPTIMISERS)
        self._finish(complete=True, goes_on=True)

    def _keep_time(self) -> None:
        seconds = self._recording.settings["to_end_cpu_seconds"]
        limit, deadline = time.process_time() + seconds, time.monotonic() + max(60, 3 * seconds)
        while not self._session._closed:
            is_late = time.process_time() > limit or time.monotonic() > deadline
            if is_late and len(self._fields["sizes"]) >= capture.BATCHES:
                break
            time.sleep(0.1)
        self._finish(complete=self._session._closed)

    def _at_exit(self) -> None:
        if error := getattr(sys, "last_value", None):
            self._cut_short(f"it fails with {error!r:.300}")
        self._finish(complete=True)

    def _cut_short(self, why: str) -> None:
        if (steps := len(self._fields["sizes"])) < capture.BATCHES:
            self._refuse(f"It cannot be followed past step {steps}: {why}.")
        self._finish(complete=False)

    def _finish(self, complete: bool, goes_on: bool = False) -> None:
        with self._busy:
            if self._finished:
                return
            self._finished = True
            examples = self._examples.arrays()
            digits = {name: found for name, a in examples.items() if (found := find_digits(a))}
            capture.Capture(
                **self._fields,
                series={name: np.array(values) for name, values in self._series.items()},
                examples={name: digits.get(name, each) for name, each in examples.items()},
                evaluated={} if digits else self._evaluated.arrays(without=self._examples),
                draws=self._examples.draws,
                in_order=self._examples.in_order,
                complete=complete,
                goes_on=goes_on,
            ).save(self._folder / capture.FILE)
            self._stop()

    def _refuse(self, cause: str) -> None:
        (self._folder / capture.REFUSAL).write_text(cause, encoding="utf-8")
        self._stop()

    def _stop(self) -> None:
        self._recording.stop()

    def _typed(self, fed: dict[str, Any]) -> dict[str, np.ndarray]:
        """As the captured graph takes them. Strings, such as an iterator's handle, are left out."""
        kinds = {name: self._plan.graph.as_graph_element(name).dtype for name in fed}
        arrays = {
            name: np.asarray(fed[name], kind.as_numpy_dtype)
            for name, kind in kinds.items()
            if kind.is_floating or kind.is_integer or kind.is_bool
        }
        return {name: each.T if name in self._columns else each for name, each in arrays.items()}
