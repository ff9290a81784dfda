"""The options of a run, in the form in which they reach the program's process."""

import dataclasses
import json

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.runner.program.reader import PythonVersion

SEEDS = range(2**32)


def validate_options(python: PythonVersion | None, loader_era: Era | str | None) -> None:
    """Raise `InputError` unless `python` and `loader_era` have supported values."""
    if python not in (None, 2, 3):
        raise InputError(f"python is {python!r}. Give 2, 3 or None.")
    if loader_era not in (None, *Era):
        raise InputError(f"loader_era is {loader_era!r}. Give 'early' or 'late'.")


@dataclasses.dataclass(frozen=True)
class Request:
    """One run of one program."""

    path: str
    args: list[str]
    python: PythonVersion | None
    era: Era
    all_cells: bool = False
    output: str | None = None
    observer: str | None = None
    """`module:function`, called in the program's process before its first line."""
    before_1_0: bool = False
    era_reason: str = ""
    """Shown to the user. Empty if the user chose the era, or if the era changes nothing."""
    seed: int | None = None
    module: str | None = None
    """The name under which `python -m` would run `path`."""
    workspace: str | None = None
    """A directory for the runner's own files, which is removed even if the program is killed."""
    read_step_count_first: bool = False
    """Whether Keras 2.2.4's Adam reads its step count before the increment, as its formula does."""
    series_start_ns: int | None = None
    """In the later runs of `--repeat`, the time at which the first one started."""

    def to_json(self) -> str:
        """Serialize this request for a command line."""
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Request":
        """Deserialize the result of `to_json`."""
        fields = json.loads(text)
        return cls(**fields | {"era": Era(fields["era"])})
