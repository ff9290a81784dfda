"""Redirects the file operations of Python's standard library."""

import functools
import io
import os
import shutil
import stat
import sys
import types

from .overlay import can_write, decode_path, encode_path, is_read_only, thread_state
from .patching import get_argument, replace_argument, translate_arguments, wrap_function

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# The positions of the paths that each audited operation changes.
_AUDITED_PATHS = dict.fromkeys(("os.rename", "os.link"), (0, 1))  # type: dict[str, tuple]
_AUDITED_PATHS.update(dict.fromkeys(("os.symlink", "_winapi.CopyFile2"), (1,)))
_AUDITED_ENTRY_EVENTS = ("os.remove", "os.rmdir", "os.mkdir")
_AUDITED_CONTENT_EVENTS = (
    "open",
    "os.truncate",
    "os.chmod",
    "os.chown",
    "os.utime",
    "os.setxattr",
    "os.removexattr",
    "sqlite3.connect",
)
_AUDITED_PATHS.update(dict.fromkeys(_AUDITED_ENTRY_EVENTS + _AUDITED_CONTENT_EVENTS, (0,)))


def install_hooks(overlay):
    """Patch the standard library so that it sees the file system through `overlay`."""
    builtins = sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"]
    modules = (os, io, builtins)
    originals = [dict(vars(module)) for module in modules]
    _patch_open(overlay, builtins)
    _patch_os(overlay)
    _patch_listing(overlay)
    translate_arguments(shutil, "rmtree", (0, "path", overlay.translate_for_rmtree))
    replacements = {
        id(original): vars(module)[name]
        for module, namespace in zip(modules, originals)
        for name, original in namespace.items()
        if vars(module)[name] is not original
    }
    _replace_references(replacements)
    if not overlay.has_kernel_layer and hasattr(sys, "addaudithook"):
        sys.addaudithook(functools.partial(_deny_untranslated_write, overlay))


def translate_for_mode(overlay, path, mode):
    """Translate `path` for a file that is opened with a mode string such as "rb" or "w"."""
    mode = decode_path(mode) or "r"
    if set(mode).isdisjoint("wax+"):
        return overlay.translate_for_read(path)
    return overlay.translate_for_write(path, "w" not in mode)


def _patch_open(overlay, builtins):
    def open_file(original, *args, **kwargs):
        args, mode = list(args), get_argument(args, kwargs, 1, "mode")
        keyword = "name" if "name" in kwargs else "file"
        translate = functools.partial(translate_for_mode, overlay, mode=mode)
        replace_argument(args, kwargs, 0, keyword, translate)
        return original(*args, **kwargs)

    def create_subclass(base):
        class Metaclass(type):
            def __instancecheck__(cls, instance):
                return type.__instancecheck__(base if cls is subclass else cls, instance)

        def initialize_file(self, *args, **kwargs):
            if thread_state.is_translating:
                return base.__init__(self, *args, **kwargs)
            return open_file(functools.partial(base.__init__, self), *args, **kwargs)

        subclass = Metaclass(base.__name__, (base,), {"__init__": initialize_file})
        return subclass

    wrap_function(builtins, "open", open_file)
    wrap_function(io, "open", open_file)
    if not hasattr(sys, "addaudithook"):  # From Python 3.8 on, the audit hook sees this class.
        io.FileIO = create_subclass(io.FileIO)
    if sys.version_info[0] == 2:
        builtins.file = create_subclass(builtins.file)


def _patch_os(overlay):
    directory_paths = {}

    def join_directory(path, kwargs, keyword):
        """Replace a path that is relative to a directory descriptor with an absolute one."""
        if kwargs.get(keyword) is None or not decode_path(path):
            return path
        descriptor = kwargs.pop(keyword)
        directory = directory_paths.get(descriptor, "/dev/fd/%d" % descriptor)
        return os.path.join(directory, decode_path(path))

    def open_descriptor(original, path, flags, *args, **kwargs):
        path = join_directory(path, kwargs, "dir_fd")
        if flags & _WRITE_FLAGS:
            translated = overlay.translate_for_write(path, not flags & os.O_TRUNC)
        else:
            translated = overlay.translate_for_read(path)
        descriptor = original(translated, flags, *args, **kwargs)
        directory_paths[descriptor] = os.path.abspath(decode_path(path))
        return descriptor

    def patch_function(name, *parameters):
        def call_translated(original, *args, **kwargs):
            args = list(args)
            for position, keyword, translate in parameters:
                path = get_argument(args, kwargs, position, keyword)
                if isinstance(path, int) and translate == overlay.translate_for_write:
                    return None  # Metadata can be changed through a read-only descriptor.
                if kwargs.get("follow_symlinks") is False:
                    is_read = translate == overlay.translate_for_read
                    translate = (
                        overlay.translate_for_lstat if is_read else overlay.translate_for_create
                    )
                path = join_directory(path, kwargs, keyword + "_dir_fd")
                path = translate(join_directory(path, kwargs, "dir_fd"))
                replace_argument(args, kwargs, position, keyword, lambda _, path=path: path)
            return original(*args, **kwargs)

        wrap_function(os, name, call_translated)

    def truncate_file(original, path, length):
        return original(overlay.translate_for_write(path), length)

    def check_access(original, path, mode, **kwargs):
        path = overlay.translate_for_read(join_directory(path, kwargs, "dir_fd"))
        return original(path, mode & ~os.W_OK, **kwargs) and (not mode & os.W_OK or can_write(path))

    wrap_function(os, "open", open_descriptor)
    wrap_function(os, "truncate", truncate_file)
    wrap_function(os, "access", check_access)
    for translate, names in (
        (overlay.translate_for_read, "stat chdir statvfs listxattr getxattr"),
        (overlay.translate_for_lstat, "lstat readlink"),
        (overlay.translate_for_write, "chmod chown chflags utime setxattr removexattr"),
        (overlay.translate_for_create, "mkdir mkfifo mknod lchmod lchown lchflags"),
        (overlay.translate_for_unlink, "remove unlink"),
        (overlay.translate_for_rmdir, "rmdir"),
    ):
        for name in names.split():
            patch_function(name, (0, "path", translate))
    for name in ("fchmod", "fchown"):
        patch_function(name, (0, "fd", overlay.translate_for_write))
    for name in ("rename", "replace"):
        patch_function(
            name, (0, "src", overlay.translate_for_move), (1, "dst", overlay.translate_for_rmdir)
        )
    patch_function(
        "link", (0, "src", overlay.translate_for_write), (1, "dst", overlay.translate_for_create)
    )
    patch_function("symlink", (1, "dst", overlay.translate_for_create))
    for name in ("exists", "lexists", "isdir", "isfile", "islink"):
        if isinstance(getattr(os.path, name), types.BuiltinFunctionType):  # On Windows.
            translate_arguments(os.path, name, (0, "path", overlay.translate_for_read))
    if "_winapi" in sys.modules:
        paths = (0, "", overlay.translate_for_read), (1, "", overlay.translate_for_write)
        translate_arguments(sys.modules["_winapi"], "CopyFile2", *paths)


def _patch_listing(overlay):
    def list_directory(original, path=os.curdir):
        names = decode_path(path) and overlay.list_merged_directory(decode_path(path))
        if names is None:
            return original(overlay.translate_for_read(path))
        return [encode_path(name) for name in names] if isinstance(path, bytes) else names

    def scan_directory(original, path=os.curdir):
        directory = decode_path(path)
        if not directory or (
            overlay.translate_for_read(path) is path
            and overlay.list_merged_directory(directory) is None
        ):
            return original(path)
        return _DirectoryIterator([_DirectoryEntry(path, name) for name in os.listdir(path)])

    wrap_function(os, "listdir", list_directory)
    wrap_function(os, "scandir", scan_directory)


class _DirectoryEntry(object):
    """An `os.DirEntry` for a directory that the program has changed."""

    def __init__(self, directory, name):
        self.name, self.path = name, os.path.join(directory, name)

    def __fspath__(self):
        return self.path

    def stat(self, follow_symlinks=True):
        return os.stat(self.path) if follow_symlinks else os.lstat(self.path)

    def inode(self):
        return os.lstat(self.path).st_ino

    def is_dir(self, follow_symlinks=True):
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())

    def is_file(self, follow_symlinks=True):
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())

    def is_symlink(self):
        return stat.S_ISLNK(os.lstat(self.path).st_mode)

    def is_junction(self):
        return False


class _DirectoryIterator(object):
    """The result of `os.scandir` for a directory that the program has changed."""

    def __init__(self, entries):
        self._entries = iter(entries)

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._entries)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._entries = iter(())


def _replace_references(replacements):
    """Update the standard library's references to the functions that were just wrapped."""
    for name in ("dir_fd", "fd", "follow_symlinks", "effective_ids"):
        functions = getattr(os, "supports_" + name, set())
        functions.update([replacements.get(id(function), function) for function in functions])
    owners = [sys.modules.get(name) for name in ("bz2", "tarfile", "tokenize")]
    owners.append(getattr(sys.modules.get("pathlib"), "_NormalAccessor", None))
    for owner in filter(None, owners):
        for name, value in list(vars(owner).items()):
            if id(value) in replacements:
                setattr(owner, name, replacements[id(value)])


def _deny_untranslated_write(overlay, event, arguments):
    """Stop a write that bypassed the wrappers, as `posix.remove` and `io.FileIO` do."""
    if event not in _AUDITED_PATHS or thread_state.is_translating:
        return
    if event == "open" and not arguments[2] & _WRITE_FLAGS:
        return
    if event == "sqlite3.connect" and (arguments[0] == ":memory:" or is_read_only(arguments[0])):
        return
    for position in _AUDITED_PATHS[event]:
        path = decode_path(arguments[position])
        if path and not overlay.is_confined(path, event in _AUDITED_CONTENT_EVENTS):
            overlay.deny_action("change " + path, path)
