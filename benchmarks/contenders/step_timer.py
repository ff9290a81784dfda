"""Time a contender's steps from inside its process. Also runs on Python 3.7."""

import json
import statistics
import time


class StepTimer:
    """Measures step time. Create it once imports are done and the data is loaded."""

    def __init__(self):
        self._step_count = 0
        self._last_time = time.perf_counter()
        self._intervals = []

    def record_progress(self, step_count):
        """Record that `step_count` steps have finished in total."""
        now = time.perf_counter()
        self._intervals.append((step_count - self._step_count, now - self._last_time))
        self._step_count, self._last_time = step_count, now

    def print_metrics(self, accuracy):
        """Print, as JSON, the median step time, the first interval's excess, and `accuracy`."""
        (first_steps, first_seconds), *warm_intervals = self._intervals
        step_seconds = statistics.median(seconds / steps for steps, seconds in warm_intervals)
        metrics = {
            "step_ms": 1000 * step_seconds,
            "compile_s": max(0.0, first_seconds - first_steps * step_seconds),
            "accuracy": float(accuracy),
        }
        print(json.dumps(metrics))
