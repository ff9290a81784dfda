"""Installs the in-process layer. A copy of this file is the program's `sitecustomize`."""

import importlib
import json
import os
import sys
import traceback
import types

_PACKAGE_NAME = "_tf1_mnist_isolation"


def install_hooks(workspace):
    """Load the hooks under a private package name, and install them."""
    with open(os.path.join(workspace, "settings.json")) as file:
        package = sys.modules[_PACKAGE_NAME] = types.ModuleType(_PACKAGE_NAME)
        package.__path__ = [json.load(file)["hooks_directory"]]

    def load_module(name):
        return importlib.import_module(_PACKAGE_NAME + "." + name)

    overlay = load_module("overlay").Overlay(workspace)
    post_import_hooks = load_module("patching").PostImportHooks()
    sys.meta_path.insert(0, post_import_hooks)
    if sys.version_info[0] > 2:
        load_module("imports").install_hooks(overlay)
    load_module("commands").install_hooks(overlay)
    load_module("libraries").install_hooks(overlay, post_import_hooks)
    translator = load_module("tensorflow_io").PathTranslator(overlay)
    load_module("tensorflow_io").install_hooks(translator, post_import_hooks)
    load_module("tensorflow_ops").install_hooks(translator, post_import_hooks)
    load_module("python_io").install_hooks(overlay)


def main():
    """Install the hooks, then import the `sitecustomize` that this module shadows."""
    directory = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != directory]
    # Python 2 writes bytecode in native code, which the hooks do not see.
    skips_bytecode = sys.dont_write_bytecode or sys.version_info[0] == 2
    sys.dont_write_bytecode = True
    try:
        if _PACKAGE_NAME not in sys.modules:
            install_hooks(os.path.dirname(directory))
    except BaseException:  # `site` would print the error and run the program without hooks.
        traceback.print_exc()
        os._exit(1)
    sys.dont_write_bytecode = skips_bytecode
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this_module


if __name__ == "sitecustomize":
    main()
