"""Redirects the libraries, other than TensorFlow, that open files in native code."""

import functools
import re

from .overlay import decode_path, is_read_only
from .patching import get_argument, replace_argument, translate_arguments, wrap_function
from .python_io import translate_for_mode

# Each entry has the module, the function, and the position and keyword of its path parameter.
_WRITERS = (
    ("cv2", "imwrite", 0, "filename"),
    ("cv2", "imwritemulti", 0, "filename"),
    ("cv2", "VideoWriter", 0, "filename"),
    ("dbm", "open", 0, "file"),
    ("lmdb", "open", 0, "path"),
    ("pyarrow.feather", "write_feather", 1, "dest"),
    ("pyarrow.parquet.core", "ParquetWriter.__init__", 1, "where"),
    ("safetensors", "serialize_file", 1, "filename"),
    ("torch.serialization", "save", 1, "f"),
    ("torch.jit._serialization", "save", 1, "f"),
    ("torch.jit._script", "RecursiveScriptModule.save", 1, "f"),
)
_READERS = (
    ("cv2", "imread", 0, "filename"),
    ("safetensors", "safe_open", 0, "filename"),
    ("torch.jit._serialization", "load", 0, "f"),
)
# The same, for functions whose next parameter is `mode`.
_OPENERS = (
    ("h5py._hl.files", "File.__init__", 1, "name"),
    ("tables.file", "File.__init__", 1, "filename"),
)


def install_hooks(overlay, post_import_hooks):
    """Patch each library when the program imports it."""

    def patch_function(name, position, keyword, translate, module):
        translate_arguments(module, name, (position, keyword, translate))

    def patch_opener(name, position, keyword, module):
        def open_file(original, *args, **kwargs):
            args, mode = list(args), get_argument(args, kwargs, position + 1, "mode")
            if mode is None and not is_read_only(get_argument(args, kwargs, position, keyword)):
                mode = "a"  # The default of h5py 2.
            translate = functools.partial(translate_for_mode, overlay, mode=mode)
            replace_argument(args, kwargs, position, keyword, translate)
            return original(*args, **kwargs)

        wrap_function(module, name, open_file)

    def translate_database(database):
        name = decode_path(database)
        if name in (None, ":memory:") or name.startswith("file::memory:") or is_read_only(name):
            return database
        scheme, path, query = re.match(r"(file:(?://)?)?([^?]*)(.*)", name, re.DOTALL).groups()
        return (
            scheme + overlay.translate_for_write(path) + query
            if scheme
            else overlay.translate_for_write(database)
        )

    databases = [("sqlite3.dbapi2", "connect", 0, "database")]
    for functions, translate in (
        (_WRITERS, overlay.translate_for_write),
        (_READERS, overlay.translate_for_read),
        (databases, translate_database),
    ):
        for module_name, name, position, keyword in functions:
            patch = functools.partial(patch_function, name, position, keyword, translate)
            post_import_hooks.register_callback(module_name, patch)
    for module_name, name, position, keyword in _OPENERS:
        patch = functools.partial(patch_opener, name, position, keyword)
        post_import_hooks.register_callback(module_name, patch)
