"""Builds the Keras call for a layer type, without the options that equal Keras' defaults."""

import functools
import inspect
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tf1_mnist.migration.codegen.keras.formatting import Call, Code, format_literal
from tf1_mnist.migration.ir.layers import ActivationLayer, Initializer, RunLengthVector
from tf1_mnist.migration.keras3 import import_keras

_CUSTOM_OPTIONS_TRUE_BY_DEFAULT = ("use_bias", "use_decoder_bias", "center", "scale")


@functools.cache
def read_custom_definitions() -> dict[str, str]:
    """Return the source of each class and function in `extras.py`, by name."""
    text = Path(__file__).with_name("extras.py").read_text(encoding="utf-8")
    _header, *definitions = text.split("\n\n\n")
    return {
        re.findall(r"^(?:class|def) (\w+)", definition, re.MULTILINE)[0]: definition.strip()
        for definition in definitions
    }


def create_call(name: str, arguments: Sequence[object], options: Mapping[str, object]) -> Call:
    """Return the call of a layer's constructor or of a function.

    Args:
        name: A definition in `extras.py`, a class in `keras.layers`, or "ops." and a function.
        arguments: The positional arguments.
        options: The keyword arguments, as values of the layer IR or as expressions.

    Returns:
        The call. Options of Keras' own callables are in signature order, with `name` last.
    """
    options = {key: _to_expression(value) for key, value in options.items()}
    if name in read_custom_definitions():
        explicit_options = {
            key: value
            for key, value in options.items()
            if not (key in _CUSTOM_OPTIONS_TRUE_BY_DEFAULT and value is True)
        }
        return Call(name, arguments, explicit_options)

    qualified_name = name if "." in name else f"layers.{name}"
    module_name, attribute = qualified_name.split(".")
    function = getattr(getattr(import_keras(), module_name), attribute)
    parameters = inspect.signature(function).parameters
    positions = {key: index for index, key in enumerate(parameters)}
    keys = sorted(options, key=lambda key: (key == "name", positions.get(key, len(positions))))
    explicit_options = {
        key: options[key]
        for key in keys
        if key not in parameters or not _is_default(options[key], parameters[key].default)
    }
    return Call(qualified_name, arguments, explicit_options)


def _to_expression(value: object) -> object:
    """Convert the layer IR's structured values. `format_literal` accepts the others as they are."""
    match value:
        case ActivationLayer():
            return create_call(value.layer_type, value.arguments, {})
        case Initializer():
            arguments = [_to_expression(argument) for argument in value.arguments]
            return Call(f"initializers.{value.class_name}", arguments, value.options)
        case RunLengthVector():
            return Code(" + ".join(f"[{element:g}] * {count}" for element, count in value.runs))
    return value


def _is_default(value: object, default: object) -> bool:
    """Compare as source, where a single size also stands for a 2-tuple or 3-tuple of it."""
    spellings = value, (value, value), (value, value, value)
    return format_literal(default) in map(format_literal, spellings)
