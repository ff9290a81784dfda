"""The reference scripts, their TensorFlow versions, and the paths of their recorded results."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

LEGACY_REF = Path(__file__).resolve().parents[1]
RECORDED = LEGACY_REF / "recorded"
FULL_RUNS_PATH = LEGACY_REF.parent / "tf1_mnist" / "reproduction" / "tf1_runs.json"
# Far from the seeds that users choose, so that their runs are independent of the recorded ones.
FIRST_SEED = 1001


@dataclass(frozen=True)
class VariableSpec:
    """A variable's shape, and the normal distribution that a trace's initial weights come from."""

    shape: tuple[int, ...]
    std: float
    mean: float = 0.0


@dataclass(frozen=True)
class Subject:
    """A reference script and how it is recorded.

    Attributes:
        command: The script's file name and its arguments.
        tensorflow: The name of the environment that records it.
        seeds: The number of full runs.
        batch_size: The script's batch size.
        variables: Its trainable variables, in creation order.
    """

    command: tuple[str, ...]
    tensorflow: str
    seeds: int
    batch_size: int
    variables: tuple[VariableSpec, ...]

    def build_probe_arguments(self, probe: str, *arguments: object) -> list[str]:
        """Return the interpreter arguments that run this script under `probes/PROBE`."""
        script, *options = self.command
        parts = LEGACY_REF / "probes" / probe, *arguments, LEGACY_REF / script, *options
        return [str(part) for part in parts]


def _create_dense_specs(*sizes: int, std: float) -> tuple[VariableSpec, ...]:
    specs = []
    for input_size, output_size in pairwise(sizes):
        specs += [VariableSpec((input_size, output_size), std), VariableSpec((output_size,), std)]
    return tuple(specs)


_LSTM_VARIABLES = (
    *_create_dense_specs(28 + 64, 4 * 64, std=0.1),
    VariableSpec((64,), 0.1, mean=1.0),
    VariableSpec((64,), 0.1),
    *_create_dense_specs(64, 10, std=0.1),
)

# Initial weights are never zero: zeros would make most gradients in a trace zero.
SUBJECTS = {
    "logreg": Subject(("logreg.py",), "1.0.1", 20, 100, _create_dense_specs(784, 10, std=0.05)),
    "logreg-as-recorded": Subject(
        ("logreg.py", "--no-bias"), "1.0.1", 20, 100, _create_dense_specs(784, 10, std=0.05)[:1]
    ),
    "zero-init-mlp": Subject(
        ("zero_init_mlp.py",), "1.0.1", 20, 100, _create_dense_specs(784, 100, 10, std=0.05)
    ),
    "deep-net": Subject(
        ("deep_net.py",), "1.15.5", 12, 100, _create_dense_specs(784, 500, 500, 500, 10, std=1.0)
    ),
    "lstm": Subject(("lstm.py",), "1.12.0", 20, 32, _LSTM_VARIABLES),
}
LOADER_VERSIONS = {"early": "1.0.1", "late": "1.15.5"}
CHECKPOINTS = (("lstm", "1.0.1"), ("lstm", "1.15.5"), ("logreg", "1.0.1"))
