"""The client of the replay server in the original's process."""

import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tf1_mnist.instrumentation.failures import create_failure
from tf1_mnist.instrumentation.probe import replay_server
from tf1_mnist.instrumentation.probe.array_files import read_array_file, write_array_file
from tf1_mnist.verification.rewrites.results import UndecidedError

Arrays = Mapping[str, np.ndarray]


class ReplayError(UndecidedError):
    """The original's graph raised an error on a request."""


class ReplayClient:
    """Runs the original's graphs with chosen weights and inputs."""

    def __init__(self, directory: Path, is_running: Callable[[], bool]) -> None:
        """`directory` is the original's output directory, and `is_running` polls its process."""
        self._directory = directory
        self._is_running = is_running
        self._request_numbers = itertools.count()

    def run_graph(
        self, graph: int, fetch_names: Sequence[str], arrays: Arrays | None = None
    ) -> dict[str, np.ndarray]:
        """Assign variables, and then fetch tensors and variables or run ops.

        Args:
            graph: The index of the graph.
            fetch_names: What to fetch or run.
            arrays: Feeds under tensor names, and values under variable names. The values last.

        Raises:
            ReplayError: If the graph raises an error.
            UndecidedError: If the original's process has ended.
        """
        number = self._send_request({"graph": graph, "fetches": list(fetch_names)}, arrays or {})
        response_path = self._directory / (replay_server.RESPONSE_FILE % number)
        while not response_path.exists():
            if not self._is_running():
                raise UndecidedError("the original ran out of time. Give a longer --timeout")
            time.sleep(replay_server.POLL_SECONDS)
        header, results = read_array_file(response_path)
        response_path.unlink()
        if "error" in header:
            failure = create_failure(header["error"] | {"location": None, "cell": None})
            raise ReplayError(f"the original's graph rejects the rewrite's values: {failure}")
        return results

    def close(self) -> None:
        """Let the original's process exit."""
        self._send_request({"graph": None}, {})

    def _send_request(self, header: dict[str, object], arrays: Arrays) -> int:
        number = next(self._request_numbers)
        write_array_file(
            str(self._directory / (replay_server.REQUEST_FILE % number)), header, arrays
        )
        return number
