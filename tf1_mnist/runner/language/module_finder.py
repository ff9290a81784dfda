"""An import hook that translates the program's own modules."""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Sequence

from tf1_mnist.runner.language import library_detection
from tf1_mnist.runner.language.source_translator import SourceTranslator

# Library modules that sum losses, which on NumPy 1 made them float64, or that save ragged lists.
_NUMPY1_LIBRARY_MODULES = {
    *("keras.callbacks", "keras.engine.training_arrays", "keras.engine.training_generator"),
    *("tf_keras.src.engine.training_utils_v1", "tflearn.helpers.trainer"),
    "tensorlayer.files.utils",
}


def translate_program_modules(translator: SourceTranslator) -> None:
    """Translate the program's own modules on import, in the Python version of `translator`."""
    finders = [finder for finder in sys.meta_path if not isinstance(finder, _ProgramModuleFinder)]
    finders.insert(finders.index(importlib.machinery.PathFinder), _ProgramModuleFinder(translator))
    sys.meta_path[:] = finders


class _ProgramModuleFinder(importlib.abc.MetaPathFinder):
    """Finds the modules that lie outside the standard library and the installed packages."""

    def __init__(self, translator: SourceTranslator) -> None:
        self._translator = translator
        self._program_packages = {""}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_numpy1_module = name in _NUMPY1_LIBRARY_MODULES
        if name.rpartition(".")[0] not in self._program_packages and not is_numpy1_module:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None:
            return None
        if is_numpy1_module:
            translator = SourceTranslator(3)
        elif spec.origin and library_detection.is_library(spec):
            return spec
        else:
            self._program_packages.add(name)
            translator = SourceTranslator(self._translator.python, self._translator)
        if spec.origin and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _TranslatingLoader(name, spec.origin, translator)
        return spec


class _TranslatingLoader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, translator: SourceTranslator) -> None:
        super().__init__(name, path)
        self._translator = translator

    def get_code(self, fullname: str) -> types.CodeType:
        # No bytecode cache: plain Python must never load what is compiled here.
        source = importlib.util.decode_source(self.get_data(self.path))
        in_package = "." in fullname or self.is_package(fullname)
        tree = self._translator.translate_source(source, self.path, in_package=in_package)
        return compile(tree, self.path, "exec", dont_inherit=True)
