"""Finds the distributions and modules that no installer may change during a run."""

import csv
import dataclasses
import importlib.metadata
import sys
from importlib.metadata import Distribution

from tf1_mnist.runner.process.guarded_pip import find_overwritten_module, get_module_path
from tf1_mnist.runner.process.requirements import get_project_name

# Other names under which the protected modules are published. Listing one only saves its download
# and its dependencies: `guarded_pip` goes by a distribution's files.
_ALTERNATIVE_NAMES = """
    tensorflow-gpu tensorflow-cpu tensorflow-macos tensorflow-intel tensorflow-rocm tensorflow-tpu
    tensorflow-aarch64 tensorflow-cpu-aws tensorflow-directml intel-tensorflow tf-nightly
    tf-nightly-gpu tf-nightly-cpu tf-nightly-2-0-preview tf-nightly-gpu-2-0-preview keras-nightly
    tf-keras-nightly tf-estimator-nightly intel-numpy intel-scipy pillow-simd pil
    tensorflow-tensorboard
"""
# Many distributions install these top-level packages by mistake, and nothing imports them.
_ACCIDENTAL_PACKAGES = {"benchmarks", "doc", "docs", "examples", "test", "tests"}


@dataclasses.dataclass(frozen=True)
class ProtectedDistributions:
    """What the installer guard protects.

    Attributes:
        constraints: A pip constraint for each project name: the installed version, or none at all.
        modules: The paths of the outermost regular packages and modules, as in `google/protobuf`.
    """

    constraints: dict[str, str]
    modules: frozenset[str]


def find_protected_distributions() -> ProtectedDistributions:
    """Return this package's transitive dependencies, and the distributions that overlap them."""
    installed = find_distributions(sys.path)
    names = ["tf1-mnist", "tensorflow", "tf-keras", *_ALTERNATIVE_NAMES.split()]
    names += {"tensorboard"} & installed.keys()
    modules = {"tf1_mnist"}
    for name in names:
        if name in installed:
            names += (_get_dependencies(installed[name]) & installed.keys()) - set(names)
            modules |= _find_outermost_modules(list_files(installed[name]))
    modules -= _ACCIDENTAL_PACKAGES
    # Removing or upgrading a distribution deletes the files that it shares with a protected one.
    for name in installed.keys() - set(names):
        if find_overwritten_module(list_files(installed[name]), modules):
            names.append(name)
    constraints = {
        name: f"{name}=={installed[name].version}" if name in installed else f"{name}<0"
        for name in names
    }
    return ProtectedDistributions(constraints, frozenset(modules))


def find_distributions(search_path: list[str]) -> dict[str, Distribution]:
    """Return the distributions on `search_path` by project name. Of duplicates, the first."""
    distributions: dict[str, Distribution] = {}
    for distribution in importlib.metadata.distributions(path=search_path):
        distributions.setdefault(get_project_name(distribution.name or ""), distribution)
    return distributions


def list_files(distribution: Distribution) -> list[str]:
    """Return a distribution's files relative to `site-packages`, whether or not they exist."""
    if record := distribution.read_text("RECORD"):
        return [row[0] for row in csv.reader(record.splitlines()) if row]
    return [f"{name}.py" for name in (distribution.read_text("top_level.txt") or "").split()]


def _get_dependencies(distribution: Distribution) -> set[str]:
    requirements = distribution.requires or ()
    return {get_project_name(text) for text in requirements if "extra ==" not in text}


def _find_outermost_modules(paths: list[str]) -> set[str]:
    """Return the modules and regular packages whose parents, if any, are namespace packages."""
    modules = {
        get_module_path(path).removesuffix("/__init__")
        for path in paths
        if path.endswith((".py", ".pyd", ".so")) and not path.startswith("..")
    }
    outermost: set[str] = set()
    for module in sorted(modules, key=len):
        parts = module.split("/")
        if outermost.isdisjoint("/".join(parts[:depth]) for depth in range(1, len(parts))):
            outermost.add(module)
    return outermost
