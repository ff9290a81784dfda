"""Names layers after the graph's scopes, using only ASCII letters, digits and underscores."""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from tf1_mnist.migration.ir.layers import Layer
from tf1_mnist.migration.ir.nodes import get_variable_names

INPUT_NAME = "images"

_MAX_NAME_LENGTH = 40
_WEIGHT = r"(?:variable|var|kernel|weights?|w|filters?|matrix|alpha|gamma|beta|scale|bias(?:es)?|b)"
_COUNTER = r"(?:_?\d+)?"
# Variable names that describe the weight's role, and not its layer.
_GENERIC_VARIABLE_PATTERN = re.compile(
    rf"(?:{_WEIGHT}|\w+wise_\w+|moving_\w+|part){_COUNTER}", re.IGNORECASE
)
# Scopes that TensorFlow opens implicitly, or that could hold the weights of any layer.
_GENERIC_SCOPE_PATTERN = re.compile(
    r"(?:(?i:weights|kernel|biases|variables?|linear|gates|(?:bi\w*)?rnn|\w*cell|\w*wrapper|[fb]w)"
    r"|while|cond|scan|map|(?:for|back)ward_\w+|channels_last|Tensordot|xw_plus_b|batchnorm"
    rf"|\w+_branch|body|f|){_COUNTER}"
)
_WEIGHT_AFFIX_PATTERN = re.compile(rf"^{_WEIGHT}_(?=[a-z])|_{_WEIGHT}$", re.IGNORECASE)
# Punctuation, a CamelCase boundary, or the boundary in "Conv2DTranspose".
_WORD_BOUNDARY_PATTERN = re.compile(r"\W+|(?<=[a-z])(?=[A-Z][a-z])|(?<=D)(?=Tr)")
_RESERVED_VARIABLES = {
    *("keras", "layers", "ops", "initializers"),
    *("x", "model", INPUT_NAME, "logits", "reconstruction", "outputs"),
}
_DEFAULT_NAMES = {"SimpleRNN": "rnn", "slice": "part", "Reshape": "reshaped"}


def name_layers(layers: list[Layer]) -> None:
    """Set a unique `name` on each layer that has weights or is always in training mode."""
    named_layers = [layer for layer in layers if _needs_name(layer) and not layer.first_call]
    scope_paths = [_get_scope_path(layer) for layer in named_layers]
    common_depth = _count_common_scopes(scope_paths)
    # Keras names the other layers after their types, and rejects duplicate names.
    automatic_names = {_get_type_identifier(layer) for layer in layers if not _needs_name(layer)}
    base_names = []
    for layer, path in zip(named_layers, scope_paths, strict=True):
        name = _to_identifier("_".join(path[common_depth:])) or get_default_name(layer)
        is_automatic = re.sub(r"_\d+$", "", name) in automatic_names
        base_names.append(f"{name}_layer" if is_automatic else name)

    total_counts = Counter(base_names)
    running_counts: Counter[str] = Counter()
    used_names: set[str] = set()
    for layer, name in zip(named_layers, base_names, strict=True):
        running_counts[name] += 1
        numbered_name = f"{name}_{running_counts[name]}" if total_counts[name] > 1 else name
        layer.name = _make_unique_name(numbered_name, used_names)
        used_names.add(layer.name)


def get_default_name(layer: Layer) -> str:
    """Return a name that is based on the layer's type alone."""
    if layer.layer_type == "EinsumDense" and layer.shape == layer.inputs[0].shape:
        return "scale"
    return _DEFAULT_NAMES.get(layer.layer_type) or _get_type_identifier(layer)


def make_variable_name(name: str, used_names: Collection[str]) -> str:
    """Return `name`, with a suffix if it is a keyword, is reserved, or is in `used_names`."""
    is_reserved = keyword.iskeyword(name) or name in _RESERVED_VARIABLES
    return _make_unique_name(f"{name}_" if is_reserved else name, used_names)


def _needs_name(layer: Layer) -> bool:
    """Return whether weight loading or verification must look the layer up."""
    return bool(layer.weight_owners[0].weights) or layer.always_training


def _make_unique_name(name: str, used_names: Collection[str]) -> str:
    candidate, count = name, 1
    while candidate in used_names or candidate == INPUT_NAME:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def _get_scope_path(layer: Layer) -> list[str]:
    """Return the user's scopes around the layer's first variable, or else around its op."""
    weights = layer.weight_owners[0].weights.values()
    variable_names = [name for weight in weights for name in get_variable_names(weight)]
    if not variable_names:
        return []
    variable_path = variable_names[0].split("/")
    if _GENERIC_VARIABLE_PATTERN.fullmatch(variable_path[-1]):
        variable_path.pop()
    for path in variable_path, layer.op_name.split("/")[:-1]:
        if scopes := [scope for scope in path if not _GENERIC_SCOPE_PATTERN.fullmatch(scope)]:
            return [_WEIGHT_AFFIX_PATTERN.sub("", scope) for scope in scopes]
    return []


def _count_common_scopes(scope_paths: list[list[str]]) -> int:
    """Count the outer scopes that enclose the whole model, and so distinguish no layer."""
    outer_paths = [path[:-1] for path in scope_paths if path]
    count = 0
    for scopes in zip(*outer_paths, strict=False):
        if len(set(scopes)) > 1:
            break
        count += 1
    return count


def _get_type_identifier(layer: Layer) -> str:
    return _to_identifier(layer.layer_type.removeprefix("ops."))


def _to_identifier(text: str) -> str:
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    snake_case = _WORD_BOUNDARY_PATTERN.sub("_", ascii_text).lower()
    name = snake_case[-_MAX_NAME_LENGTH:].strip("_")
    return f"layer_{name}" if name[:1].isdigit() else name
