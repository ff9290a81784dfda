"""Renders results as HTML: the report's page, and what a result displays in Jupyter."""

import importlib
from types import ModuleType

from tf1_mnist.reproduction.verdicts import LEGEND, group_verdicts


def import_plots() -> ModuleType:
    """Import the `plots` module. Matplotlib is slow to import, and most commands draw nothing."""
    return importlib.import_module("tf1_mnist.reproduction.plots")


def render_macro(name: str, *arguments: object) -> str:
    """Return the HTML of the macro `name` of `report.html`, called with `arguments`."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = {"plots": import_plots(), "group_verdicts": group_verdicts, "legend": LEGEND}
    macros = templates.get_template("report.html", globals=shared).module
    return str(getattr(macros, name)(*arguments))
