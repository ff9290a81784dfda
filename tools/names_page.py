"""Prints docs/run-names.md from the table of names."""

from collections import defaultdict
from collections.abc import Iterator

from tf1_mnist.runner.names import NOT_RESTORED, RESTORED

_INTRODUCTION = """\
# Names that `run` restores

Every name of `tf.compat.v1` is available as `tf.NAME`. The rows below come on top of those, and
`import` statements reach them as well as attribute access does. [run.md](run.md) has the rest.

This page is made by `python tools/names_page.py > docs/run-names.md`."""


def page() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    for family, rows in RESTORED.items():
        yield f"\n## {family}\n\n| In | Names | Served by |\n| --- | --- | --- |"
        alike = defaultdict(list)
        for old, new in rows.items():
            parent, _, name = old.rpartition(".")
            is_ours = new.startswith((".", "tf1_mnist"))
            source = new.replace(":", ".").removesuffix(f".{name}")
            alike[parent, "tf1-mnist" if is_ours else f"`{source}`"].append(f"`{name}`")
        for (parent, source), names in alike.items():
            yield f"| `{parent}` | {', '.join(names)} | {source} |"
    yield "\n## Not restored\n\nThe program stops at such a name, unless a row above covers it."
    yield "\n| Name | Way forward |\n| --- | --- |"
    yield from (f"| `{name}` | {advice} |" for name, advice in NOT_RESTORED.items())


if __name__ == "__main__":
    print(page(), end="")
