"""Function wrappers and post-import hooks, since `wrapt` may be absent from the interpreter."""

import functools
import importlib
import sys
import types

from .overlay import thread_state


class _BuiltinWrapper(object):
    """A callable that, like a built-in function, does not bind when a class stores it."""

    def __init__(self, original, hook, module_name):
        self.__wrapped__, self._call, self.__module__ = original, hook, module_name

    def __call__(self, *args, **kwargs):
        return self._call(*args, **kwargs)

    def __getattr__(self, name):
        return getattr(self.__wrapped__, name)

    def __reduce__(self):
        return self.__wrapped__.__name__


def wrap_function(module, name, wrapper):
    """Route the calls of a function through `wrapper(original, *args, **kwargs)`.

    Args:
        module: The module that defines the function.
        name: The function's name, or `Class.method`. Nothing happens if this platform or this
            version of the library lacks it.
        wrapper: Receives each call, except those that the overlay makes itself.
    """
    class_name, _, attribute = name.rpartition(".")
    owner = vars(module).get(class_name) if class_name else module
    original = vars(owner).get(attribute) if owner is not None else None
    if original is None:
        return

    def call_hook(*args, **kwargs):
        if thread_state.is_translating:
            return original(*args, **kwargs)
        return wrapper(original, *args, **kwargs)

    if isinstance(original, types.FunctionType):
        setattr(owner, attribute, functools.wraps(original)(call_hook))
    else:
        setattr(owner, attribute, _BuiltinWrapper(original, call_hook, module.__name__))


def translate_arguments(module, name, *parameters):
    """Wrap a function so that its path arguments are translated.

    Args:
        module: See `wrap_function`.
        name: See `wrap_function`.
        *parameters: A tuple `(position, keyword, translate)` for each path parameter.
    """

    def call_translated(original, *args, **kwargs):
        args = list(args)
        for position, keyword, translate in parameters:
            replace_argument(args, kwargs, position, keyword, translate)
        return original(*args, **kwargs)

    wrap_function(module, name, call_translated)


def get_argument(args, kwargs, position, keyword, default=None):
    """Return the argument that was passed at `position` or as `keyword`."""
    return args[position] if position < len(args) else kwargs.get(keyword, default)


def replace_argument(args, kwargs, position, keyword, translate):
    """Apply `translate` to an argument in the list `args` or in `kwargs`, if it was passed."""
    if position < len(args):
        args[position] = translate(args[position])
    elif keyword in kwargs:
        kwargs[keyword] = translate(kwargs[keyword])


def list_calling_modules():
    """Return the names of the modules on the stack, from the innermost up to `__main__`."""
    names, frame = [], sys._getframe()
    while frame and "__main__" not in names:
        names.append(frame.f_globals.get("__name__") or "")
        frame = frame.f_back
    return names


class PostImportHooks(object):
    """A finder for `sys.meta_path` that calls back after a module has been executed."""

    def __init__(self):
        self._callbacks = {}
        self._pending_names = set()

    def register_callback(self, module_name, callback):
        """Call `callback(module)` once the module is imported."""
        self._callbacks.setdefault(module_name, []).append(callback)
        if module_name in sys.modules:
            callback(sys.modules[module_name])

    def _get_callbacks(self, name):
        # TensorFlow 1.15 imports its modules under both names.
        return self._callbacks.get(name.replace("tensorflow_core.", "tensorflow."), ())

    def _is_hooked(self, name):
        return self._get_callbacks(name) and name not in self._pending_names

    def find_spec(self, name, path=None, target=None):
        if not self._is_hooked(name):
            return None
        self._pending_names.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            self._pending_names.discard(name)
        if spec is not None and spec.loader is not None:
            spec.loader = _NotifyingLoader(spec.loader, self._get_callbacks(name))
        return spec

    def find_module(self, name, path=None):
        """Implement the finder protocol of Python 2."""
        if sys.version_info[0] > 2 or not self._is_hooked(name):
            return None
        imp = importlib.import_module("imp")
        try:
            location = imp.find_module(name.rpartition(".")[2], path)
        except ImportError:
            return None
        return _Python2Loader(location, self._get_callbacks(name))


class _Python2Loader(object):
    def __init__(self, location, callbacks):
        self._location, self._callbacks = location, callbacks

    def load_module(self, name):
        module = importlib.import_module("imp").load_module(name, *self._location)
        for callback in self._callbacks:
            callback(module)
        return module


class _NotifyingLoader(object):
    def __init__(self, loader, callbacks):
        self._loader, self._callbacks = loader, callbacks

    def __getattr__(self, name):
        return getattr(self._loader, name)

    def exec_module(self, module):
        self._loader.exec_module(module)
        for callback in self._callbacks:
            callback(sys.modules.get(module.__name__, module))
