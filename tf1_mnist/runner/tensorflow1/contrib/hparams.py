"""`tf.contrib.training.HParams`."""

import json
import re
from collections.abc import Mapping
from typing import Any

_CLAUSE = re.compile(r"\s*([\w.]+)\s*=\s*(?:\[([^\]]*)\]|([^,\[]*))\s*(?:,|$)")


class HParams:
    """Named hyperparameters, each of which keeps the type of its first value."""

    def __init__(self, **values: Any) -> None:
        self._types: dict[str, type] = {}
        for name, value in values.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name {name!r} is in use. Choose another.")
        self._types[name] = type(value[0] if isinstance(value, list | tuple) else value)
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        is_float = self._types[name] is float
        setattr(self, name, float(value) if is_float and isinstance(value, int) else value)

    def del_hparam(self, name: str) -> None:
        if self._types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> "HParams":
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> "HParams":
        """Override values from a string such as `rate=0.1,units=[64,32]`."""
        if unparsed := _CLAUSE.sub("", values).strip():
            raise ValueError(
                f"`values` must list name=value or name=[a,b]. Received: {unparsed!r}."
            )
        for clause in _CLAUSE.finditer(values):
            name, list_text, scalar_text = clause.groups()
            if name not in self:
                raise ValueError(
                    f"Unknown hyperparameter {name!r}. Use scalar_text of {list(self._types)}."
                )
            tokens = [scalar_text] if list_text is None else list_text.replace(",", " ").split()
            parsed = [self._parse_token(name, token) for token in tokens]
            self.set_hparam(name, parsed[0] if list_text is None else parsed)
        return self

    def _parse_token(self, name: str, token: str) -> Any:
        if self._types[name] is not bool:
            return self._types[name](token)
        return token.lower() == "true" if token.lower() in ("true", "false") else bool(int(token))

    def parse_json(self, values_json: str) -> "HParams":
        return self.override_from_dict(json.loads(values_json))

    def to_json(
        self,
        indent: int | None = None,
        separators: tuple[str, str] | None = None,
        sort_keys: bool = False,
    ) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._types}

    def get(self, key: str, default: Any = None) -> Any:
        return self.values().get(key, default)

    def __contains__(self, key: str) -> bool:
        return key in self._types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"HParams({sorted(self.values().items())})"
