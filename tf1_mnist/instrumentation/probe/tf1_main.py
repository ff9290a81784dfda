"""The entry point on real TensorFlow 1: runs a script or a notebook's cells under the probe."""

import gzip
import imp
import linecache
import os
import re
import runpy
import sys
import tempfile
import types

import numpy as np
import wrapt
from six.moves.urllib import request

PROBE_DIRECTORY = os.path.dirname(os.path.abspath(__file__))
PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(PROBE_DIRECTORY))
MNIST_DIRECTORY = os.path.join(PACKAGE_DIRECTORY, "data", "mnist")
LOADER_MODULE = "tensorflow.contrib.learn.python.learn.datasets.base"


def main(program):
    """Run `program` with the remaining command-line arguments."""
    sys.path[0], sys.argv = os.path.dirname(program), sys.argv[1:]
    register_stub_packages()
    from tf1_mnist.instrumentation.probe.recorders import create_recorder

    recorder = create_recorder()
    settings = recorder.settings
    # As under `run`, a program can import the package that contains it.
    parts = program.split(os.sep)[1:-1]
    sys.path += [os.path.join(os.sep, *parts[:-level]) for level in (1, 2, 3)]
    serve_mnist(settings["output_directory"])

    import tensorflow as tf

    seed_module_path = os.path.join(PACKAGE_DIRECTORY, "runner", "tensorflow1", "default_seed.py")
    imp.load_source("_default_seed", seed_module_path).install_seed(
        settings["seed"], lambda call: call(tf)
    )
    recorder.start(tf)
    if settings["cells"] is None:
        runpy.run_path(program, run_name="__main__")
    else:
        run_cells(program, settings["cells"])


def register_stub_packages():
    """Make the package's modules importable without its `__init__.py`, which needs Python 3.10."""
    for name in ("tf1_mnist", "tf1_mnist.instrumentation"):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [os.path.join(os.path.dirname(PACKAGE_DIRECTORY), *name.split("."))]
    sys.modules["tf1_mnist"].instrumentation = sys.modules["tf1_mnist.instrumentation"]


def serve_mnist(output_directory):
    """Answer downloads of MNIST, whose original URLs no longer work, with the bundled files.

    Args:
        output_directory: The only directory into which TensorFlow's loader copies them.
    """

    def get_local_url(url):
        name = url.rpartition("/")[2]
        if re.search(r"/mnist/+[^/]+$", url) and name in os.listdir(MNIST_DIRECTORY):
            return "file:" + request.pathname2url(os.path.join(MNIST_DIRECTORY, name))
        return url

    def open_url(original, _, args, kwargs):
        url = args[0].get_full_url() if hasattr(args[0], "get_full_url") else args[0]
        if get_local_url(url) != url:
            args = (get_local_url(url),) + args[1:]
        return original(*args, **kwargs)

    def patch_loader(base):
        original = base.maybe_download

        def maybe_download(filename, work_directory, source_url):
            path = os.path.abspath(os.path.join(work_directory, filename))
            is_bundled = get_local_url(source_url) != source_url
            if not is_bundled or path.startswith(output_directory) or os.path.exists(path):
                return original(filename, work_directory, source_url)
            return os.path.join(MNIST_DIRECTORY, filename)

        base.maybe_download = maybe_download

    def write_keras_archive(*_, **__):
        def read_idx(name, header_size, *shape):
            with gzip.open(os.path.join(MNIST_DIRECTORY, name + "-ubyte.gz")) as file:
                return np.frombuffer(file.read(), np.uint8, offset=header_size).reshape(-1, *shape)

        arrays = {}
        for split, prefix in (("train", "train"), ("test", "t10k")):
            arrays["x_" + split] = read_idx(prefix + "-images-idx3", 16, 28, 28)
            arrays["y_" + split] = read_idx(prefix + "-labels-idx1", 8)
        path = os.path.join(tempfile.mkdtemp(), "mnist.npz")
        np.savez(path, **arrays)
        return path

    def patch_keras(module):
        module.get_file = write_keras_archive

    for opener in (request.OpenerDirector, request.URLopener):
        wrapt.wrap_function_wrapper(opener, "open", open_url)
    wrapt.register_post_import_hook(patch_loader, LOADER_MODULE)
    for name in ("keras.datasets.mnist", "tensorflow.python.keras.datasets.mnist"):
        wrapt.register_post_import_hook(patch_keras, name)


def run_cells(program, cells):
    """Run a notebook's cells, and exit at the first error that the notebook does not record.

    Args:
        program: The notebook's path, for tracebacks.
        cells: The number and source of each cell, and the names of its recorded exception types.
    """
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_matplotlib(self, gui=None):
            return gui, "agg"

        def system(self, command):
            # The reference run must use the environment's pinned packages.
            if not re.search(r"\b(pip\d?|conda)\b", command):
                self.system_raw(command)

    def register_source(code, *_, **__):
        linecache.cache[name] = (0, None, code.splitlines(True), name)
        return name

    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}), colors="NoColor")
    shell.compile.cache = register_source
    for magic in ("tensorflow_version", "pip", "conda"):
        shell.register_magic_function(lambda line: None, "line", magic)
    for number, source, error_names in cells:
        name = "%s, cell %d" % (program, number)
        result = shell.run_cell(source)
        error = result.error_before_exec or result.error_in_exec
        if not result.success and not is_same_error(error, error_names):
            sys.exit(1)


def is_same_error(error, error_names):
    """Mirror `notebook_record.is_same_error`, whose module needs Python 3.10."""
    bases = [base for base in type(error).__mro__ if base not in (Exception, BaseException)]
    return any(error_type.__name__ in error_names for error_type in [type(error)] + bases)


if __name__ == "__main__":
    main(sys.argv[1])
