"""`tf.app.flags` with the lenient parsing of TensorFlow 1.4, plus absl's later additions.

Unknown arguments are ignored, a default need not have the flag's type, any name is allowed (absl
reserves `log_dir`), and assigning to an undefined flag defines it.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

from absl import flags as _absl

_TRUE_VALUES, _FALSE_VALUES = ("true", "t", "1"), ("false", "f", "0")
_registry = _absl.FlagValues()


class _Flags:
    def _parse_flags(self, args: Sequence[str] | None = None) -> list[str]:
        return self(sys.argv if args is None else [sys.argv[0], *args])[1:]

    def __call__(self, argv: Sequence[str], known_only: bool = True) -> list[str]:
        if {"-h", "--help"} & set(argv) and "h" not in _registry:
            print(f"usage: {argv[0]} [flags]\n{_registry.get_help(include_special_flags=False)}")
            sys.exit(0)
        try:
            return _registry(
                _join_boolean_values(map(_expand_abbreviation, argv)), known_only=known_only
            )
        except _absl.Error as error:
            print(f"{argv[0]}: error: {error}", file=sys.stderr)
            sys.exit(2)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        if not _registry.is_parsed():
            self._parse_flags()
        # Inside a class, Python turns `FLAGS.__flags` into `FLAGS._Class__flags`.
        return (
            _registry.flag_values_dict() if name.endswith("__flags") else getattr(_registry, name)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if not _registry.is_parsed():
            self._parse_flags()
        if name not in _registry:
            DEFINE_string(name, None, "")
        setattr(_registry, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_registry, name)

    def __getitem__(self, name: str) -> Any:
        return _registry[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_registry)

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        return {"__flags": self.__getattr__("__flags"), "__parsed": True}


def _expand_abbreviation(argument: str) -> str:
    """Expand an unambiguous prefix of a flag's name, which argparse accepted."""
    name, equals, value = argument.removeprefix("--").partition("=")
    matches = [flag for flag in _registry if flag.startswith(name)]
    is_abbreviation = argument.startswith("--") and name and len(matches) == 1
    return f"--{matches[0]}{equals}{value}" if is_abbreviation else argument


def _join_boolean_values(argv: Iterable[str]) -> list[str]:
    """Rewrite `--train False` as `--train=False`. absl would read true and a positional value."""
    joined: list[str] = []
    for argument in argv:
        flag = joined[-1].removeprefix("--") if joined and joined[-1].startswith("--") else ""
        is_value = argument.lower() in _TRUE_VALUES + _FALSE_VALUES
        if is_value and flag in _registry and _registry[flag].boolean:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _allow_untyped_default(define: Callable[..., Any]) -> Callable[..., None]:
    def define_flag(*args: Any, **kwargs: Any) -> None:
        def register_flag(name: str, default: Any, help: str = "", **options: Any) -> None:
            define(name, None, help, flag_values=_registry, allow_override=True, **options)
            flag = _registry[name]
            if isinstance(default, str):
                default = (
                    default.lower() in _TRUE_VALUES if flag.boolean else flag.parser.parse(default)
                )
            flag.default = flag.value = default
            flag.default_as_str, flag.using_default_value = repr(flag.default), True

        renamed = {"flag_name": "name", "default_value": "default", "docstring": "help"}
        register_flag(*args, **{renamed.get(key, key): value for key, value in kwargs.items()})

    return define_flag


FLAGS = _Flags()
DEFINE_string = _allow_untyped_default(_absl.DEFINE_string)
DEFINE_integer = _allow_untyped_default(_absl.DEFINE_integer)
DEFINE_float = _allow_untyped_default(_absl.DEFINE_float)
DEFINE_bool = DEFINE_boolean = _allow_untyped_default(_absl.DEFINE_boolean)


def __getattr__(name: str) -> Any:
    """Return the rest of absl's interface, bound to this module's flags."""
    member = getattr(_absl, name) if name[0] != "_" else None
    if member is None:
        raise AttributeError(name)
    if name.startswith(("DEFINE", "mark_", "register_")) or name.endswith("validator"):
        return lambda *args, **kwargs: member(*args, flag_values=_registry, **kwargs)
    return member


def run(main: Callable[..., Any] | None = None, argv: Sequence[str] | None = None) -> NoReturn:
    """Call `main` with the arguments that are not flags, and exit with its result."""
    remaining_args = FLAGS(argv or sys.argv)
    if not _absl.FLAGS.is_parsed():  # Some programs define their flags with absl itself.
        remaining_args = _absl.FLAGS(remaining_args, known_only=True)
    sys.exit((main or sys.modules["__main__"].main)(remaining_args))
