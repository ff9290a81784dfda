"""Generates `model.py`."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from tf1_mnist.migration.codegen.keras.calls import create_call, read_custom_definitions
from tf1_mnist.migration.codegen.keras.formatting import (
    INDENT,
    Call,
    Code,
    format_items,
    format_lines,
    format_literal,
)
from tf1_mnist.migration.codegen.keras.names import (
    INPUT_NAME,
    get_default_name,
    make_variable_name,
)
from tf1_mnist.migration.ir.layers import (
    CONFIGURABLE_ROLES,
    FUNCTION_TYPES,
    IsTrainable,
    Layer,
    Weights,
    collect_layers,
)
from tf1_mnist.migration.ir.nodes import get_variable_names

DOCSTRING = '"""A TensorFlow 1 model, converted to Keras 3."""'
"""Starts every generated file, and is the marker by which `--overwrite` recognizes one."""

_KERAS_MODULES = ("initializers", "layers", "ops")
_LIST_INPUT_TYPES = {"Add", "Subtract", "Multiply", "Maximum", "Minimum", "Concatenate"}
_RNN_WRAPPER_OPTIONS = ("return_sequences", "return_state", "go_backwards", "name", "trainable")
_STATISTIC_ROLES = ("moving_mean", "moving_variance")
_CHAIN_VARIABLE = "x"


class GeneratedSource(NamedTuple):
    """The result of `generate_source`."""

    text: str
    custom_classes: list[str]
    """The names of the classes that the text registers with Keras."""


def get_output_name(output: Layer) -> str:
    """Return the variable name for the model's result: reconstruction, logits or outputs."""
    input_layer = collect_layers(output)[0]
    if math.prod(output.shape) == math.prod(input_layer.shape):
        return "reconstruction"
    has_activation = output.layer_type == "Activation" or output.options.get("activation")
    return "outputs" if has_activation or len(output.shape) != 1 else "logits"


def generate_source(
    output: Layer, is_trainable: IsTrainable, regularizers: Mapping[str, str]
) -> GeneratedSource:
    """Generate a module that defines `build_model()` and the custom layers that it uses.

    Args:
        output: The model's last layer, after layer fusion and `name_layers`.
        is_trainable: Returns whether the original program trains a weight.
        regularizers: The source of a Keras regularizer for some variables, by name.

    Returns:
        The module's source.
    """
    body = "\n".join(_BodyGenerator(output, is_trainable, regularizers).generate_lines())
    custom_definitions = {
        name: definition
        for name, definition in read_custom_definitions().items()
        if re.search(rf"[ =(]{name}\b", body)
    }
    definitions = [*custom_definitions.values(), f"def build_model() -> keras.Model:\n{body}"]
    code = "\n\n\n".join(definitions)
    modules = [module for module in _KERAS_MODULES if re.search(rf"(?<![\w.]){module}\.", code)]
    header = f"{DOCSTRING}\n\nimport keras\nfrom keras import {', '.join(modules) or 'layers'}"
    custom_classes = [
        name for name, definition in custom_definitions.items() if not definition.startswith("def")
    ]
    return GeneratedSource(f"{header}\n\n\n{code}\n", custom_classes)


class _BodyGenerator:
    """Generates the statements of `build_model()`."""

    def __init__(
        self, output: Layer, is_trainable: IsTrainable, regularizers: Mapping[str, str]
    ) -> None:
        self._layers = collect_layers(output)
        self._is_trainable = is_trainable
        self._regularizers = regularizers
        # A "memory" is no consumer, but a second result of its LSTM's statement.
        self._consumers: dict[Layer, set[Layer]] = defaultdict(set)
        self._memories: dict[Layer, list[Layer]] = defaultdict(list)
        for layer in self._layers:
            for source in layer.inputs:
                if layer.layer_type == "memory":
                    self._memories[source].append(layer)
                else:
                    self._consumers[source].add(layer)
        self._used_variables: set[str] = set()
        self._result_variables = {self._layers[0]: INPUT_NAME, output: get_output_name(output)}
        first_calls = dict.fromkeys(layer.first_call for layer in self._layers if layer.first_call)
        self._layer_variables = {layer: self._declare_variable(layer.name) for layer in first_calls}

    def generate_lines(self) -> list[str]:
        input_layer, output_layer = self._layers[0], self._layers[-1]
        input_call = Call("keras.Input", (), {"shape": input_layer.shape, "name": INPUT_NAME})
        lines = format_lines(f"{INPUT_NAME} = ", input_call)
        for layer, variable in self._layer_variables.items():
            lines += format_lines(f"{variable} = ", self._create_constructor(layer))
        layers = [layer for layer in self._layers[1:] if layer.layer_type != "memory"]
        for layer, next_layer in zip(layers, [*layers[1:], None], strict=True):
            if layer.comment:
                lines.append(f"{INDENT}# {layer.comment}")
            lines += self._generate_statement(layer, next_layer)
        model = f"keras.Model({INPUT_NAME}, {self._result_variables[output_layer]})"
        if freezing_statements := self._generate_freezing_statements():
            statements = [f"model = {model}", *freezing_statements, "return model"]
        else:
            statements = [f"return {model}"]
        return lines + [INDENT + statement for statement in statements]

    def _declare_variable(self, preferred_name: str) -> str:
        name = make_variable_name(preferred_name, self._used_variables)
        self._used_variables.add(name)
        return name

    def _assign_result_variable(self, layer: Layer, next_layer: Layer | None) -> str:
        """Return `x` for a result that only `next_layer` reads, and otherwise a new variable."""
        if layer not in self._result_variables:
            consumers = self._consumers[layer]
            is_chain_variable_used = (
                layer.layer_type == "memory"
                and self._result_variables[layer.inputs[0]] == _CHAIN_VARIABLE
            )
            if consumers <= {next_layer} and not is_chain_variable_used:
                variable = _CHAIN_VARIABLE if consumers else "_"
            else:
                variable = self._declare_variable(self._choose_result_name(layer))
            self._result_variables[layer] = variable
        return self._result_variables[layer]

    def _choose_result_name(self, layer: Layer) -> str:
        """Return the layer's name, or that of its only input, or else a name for its type."""
        name = layer.name
        if not name and len(layer.inputs) == 1 and not layer.inputs[0].is_shared:
            name = layer.inputs[0].name
        is_ambiguous = layer.is_shared or layer.layer_type == "memory"
        if not name or is_ambiguous or name in self._used_variables:
            return get_default_name(layer)
        return name

    def _generate_statement(self, layer: Layer, next_layer: Layer | None) -> list[str]:
        inputs = [Code(self._result_variables[source]) for source in layer.inputs]
        targets = self._assign_result_variable(layer, next_layer)
        for memory in self._memories[layer]:
            targets += f", _, {self._assign_result_variable(memory, next_layer)}"
        if layer.layer_type == "slice":
            subscripts = [slice(None), *layer.arguments]
            while subscripts[-1] == slice(None):
                subscripts.pop()
            return [f"{INDENT}{targets} = {inputs[0].text}[{format_items(subscripts)}]"]
        if layer.layer_type in FUNCTION_TYPES:
            return format_lines(f"{targets} = ", _create_function_call(layer, inputs))
        operand = format_literal(inputs if layer.layer_type in _LIST_INPUT_TYPES else inputs[0])
        if variable := self._layer_variables.get(layer.first_call or layer):
            keywords = ", decode=True" if "decode" in layer.options else ""
            return [f"{INDENT}{targets} = {variable}({operand}{keywords})"]
        return format_lines(f"{targets} = ", self._create_constructor(layer), f"({operand})")

    def _create_constructor(self, layer: Layer) -> Call:
        options = self._collect_options(layer)
        if layer.sublayers:
            forward, backward = map(self._create_constructor, layer.sublayers)
            mirrored = Call(
                forward.function, forward.arguments, {**forward.options, "go_backwards": True}
            )
            if backward != mirrored:
                options = {"backward_layer": backward, **options}
            return create_call(layer.layer_type, [forward], options)
        if "peepholes" in layer.weights or "projection" in layer.weights or "clip" in options:
            return _create_extended_lstm(layer, options)
        return create_call(layer.layer_type, layer.arguments, options)

    def _collect_options(self, layer: Layer) -> dict[str, object]:
        options: dict[str, object] = dict(layer.options)
        for role, weight in layer.weights.items():
            for name in get_variable_names(weight):
                if role in CONFIGURABLE_ROLES and name in self._regularizers:
                    options[f"{role}_regularizer"] = Code(self._regularizers[name])
        if self._memories[layer]:
            options["return_state"] = True
        if layer.name:
            options["name"] = layer.name
        if self._can_freeze_entire_layer(layer):
            options["trainable"] = False
        return options

    def _can_freeze_entire_layer(self, layer: Layer) -> bool:
        if layer.layer_type == "BatchNormalization":  # `trainable=False` would change its mode.
            return False
        weights = _get_learnable_weights(layer).values()
        return bool(weights) and not any(map(self._is_trainable, weights))

    def _generate_freezing_statements(self) -> list[str]:
        """Freeze the untrained weights of layers that cannot be frozen as a whole."""
        statements = []
        for layer in self._layers:
            if not layer.name or self._can_freeze_entire_layer(layer):
                continue
            keras_layer = f"model.get_layer({format_literal(layer.name)})"
            for role, weight in _get_learnable_weights(layer).items():
                if not self._is_trainable(weight):
                    index = list(layer.weights).index(role)
                    statements.append(f"{keras_layer}.weights[{index}].trainable = False")
        return statements


def _get_learnable_weights(layer: Layer) -> Weights:
    return {role: weight for role, weight in layer.weights.items() if role not in _STATISTIC_ROLES}


def _create_function_call(layer: Layer, inputs: list[Code]) -> Call:
    """Substitute `inputs` for the `...` arguments, and pass the remaining inputs first."""
    remaining = iter(inputs)
    arguments = [next(remaining) if value is ... else value for value in layer.arguments]
    return create_call(layer.layer_type, [*remaining, *arguments], layer.options)


def _create_extended_lstm(layer: Layer, options: dict[str, object]) -> Call:
    """Return `RNN(ExtendedLSTMCell(...))`, for the TensorFlow 1 options that Keras' LSTM lacks."""
    wrapper_options = {key: value for key, value in options.items() if key in _RNN_WRAPPER_OPTIONS}
    lstm_options = {key: value for key, value in options.items() if key not in wrapper_options}
    # The cell has the defaults and the parameter order of LSTM.
    cell_options = dict(create_call("LSTM", layer.arguments, lstm_options).options)
    if "peepholes" in layer.weights:
        cell_options["peepholes"] = True
    if "projection" in layer.weights:
        cell_options["projection"] = layer.shape[-1]
    cell = Call("ExtendedLSTMCell", layer.arguments, cell_options)
    return create_call("RNN", [cell], wrapper_options)
