"""The ports, each a script that runs by itself. They are read as text here, never imported."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tf1_mnist.errors import InputError
from tf1_mnist.files import check_replaceable, write_files
from tf1_mnist.tutorials.port import LogFormat, LstmFunction, Port
from tf1_mnist.tutorials.settings import MAX_LAYERS


def _load_port(name: str, **metadata: Any) -> Port:
    path = Path(__file__).with_name(f"{name.replace('-', '_')}.py")
    return Port(name, path=path, source=path.read_text(encoding="utf-8"), **metadata)


_DENSE_LAYERS = tuple(f"{prefix}{layer}" for layer in range(1, MAX_LAYERS + 2) for prefix in "Wb")
_LOGREG = _load_port(
    "logreg",
    summary="Softmax regression, as the notebook's code has it",
    variable_names=("W", "b"),
    log=LogFormat(r"cost= (?P<cost>\S+)", "mean cost of the epoch"),
    relative_duration=1,
)

PORTS: dict[str, Port] = {
    port.name: port
    for port in (
        _LOGREG,
        dataclasses.replace(
            _LOGREG.replace_assignments(USE_BIAS="False"),
            name="logreg-as-recorded",
            summary="The same without its bias, which the notebook's log fits",
        ),
        _load_port(
            "zero-init-mlp",
            summary="One hidden layer that starts at zero, and so cannot learn",
            variable_names=_DENSE_LAYERS,
            log=None,
            relative_duration=0.2,
            records_gradients=True,
        ),
        _load_port(
            "deep-net",
            summary="Three hidden layers of 500, drawn from N(0, 1)",
            variable_names=_DENSE_LAYERS,
            log=LogFormat(r"loss: (?P<cost>\S+)", "summed cost of the epoch"),
            relative_duration=6,
        ),
        _load_port(
            "lstm",
            summary="An LSTM of 64 units that reads a digit row by row",
            variable_names=("lstm/kernel", "lstm/bias"),
            log=LogFormat(
                r"Train Acc:(?P<accuracy>\S+) +Test Acc:(?P<test_accuracy>\S+) +"
                r"Train Cost:(?P<cost>\S+) +Test Cost:(?P<test_cost>\S+)",
                "cost of one training batch",
            ),
            relative_duration=2,
            lstm=LstmFunction("last_output", "FORGET_BIAS"),
        ),
    )
}


def get_port(name: str) -> Port:
    """Return the port called `name`, or raise `InputError`."""
    if name not in PORTS:
        raise InputError(f"There is no tutorial {name!r}. Choose from {', '.join(PORTS)}.")
    return PORTS[name]


def select_ports(names: Iterable[str]) -> list[Port]:
    """Return the named ports without duplicates, or all of them if `names` is empty."""
    return [get_port(name) for name in dict.fromkeys(names) or PORTS]


def export(name: str, file: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a tutorial's script, to be edited and run with plain `python`.

    Args:
        name: The tutorial's name.
        file: The output path, which must end in `.py`.
        overwrite: Whether to replace an existing file.

    Returns:
        The path of the script.

    Raises:
        InputError: If `name` is unknown, or `file` cannot be written.
    """
    port, path = get_port(name), Path(file).expanduser()
    if path.suffix != ".py":
        raise InputError(f"The script's name must end in .py, such as lesson.py. Received: {path}.")
    check_replaceable(path, overwrite=overwrite)
    write_files({path: port.source.encode()})
    return path
