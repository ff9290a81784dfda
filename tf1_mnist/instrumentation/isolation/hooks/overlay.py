"""A copy-on-write view of the file system, implemented by translating paths.

The workspace has a *mirror* directory, in which each real path has a counterpart. An entry in the
mirror shadows the real one, and a *whiteout* hides a real entry and its descendants. This state is
on disk, so all processes of a program share it.
"""

import errno
import functools
import io
import json
import os
import re
import shutil
import stat
import sys
import threading

# The entries of a workspace.
MIRROR_DIRECTORY = "root"
STARTUP_DIRECTORY = "startup"
SETTINGS_FILE = "settings.json"
KERNEL_MARKER_FILE = "kernel"
DENIAL_FILE = "denial.json"
UNCOMPILED_MODULES_FILE = "uncompiled"
_WHITEOUTS_FILE = "whiteouts"

_DEVICE = re.compile(r"/dev/(?!shm/)|/proc/|\\\\\.\\(nul$|con(in\$|out\$)?$|pipe\\)", re.IGNORECASE)
_MAX_SYMLINK_DEPTH = 40


class _ThreadState(threading.local):
    is_translating = False


thread_state = _ThreadState()
"""While `is_translating` is set, the hooks pass each call on unchanged."""


def decode_path(path):
    """Return `path` as a native string, or None if it is a descriptor, a file object or empty."""
    if hasattr(path, "__fspath__"):
        path = path.__fspath__()
    if sys.version_info[0] == 2 and isinstance(path, type(b"".decode())):
        path = path.encode("utf-8")
    elif sys.version_info[0] > 2 and isinstance(path, bytes):
        path = os.fsdecode(path)
    return path if isinstance(path, str) and path and "\0" not in path else None


def encode_path(path):
    """Return the native string `path` as bytes."""
    return path if isinstance(path, bytes) else os.fsencode(path)


def is_within(path, directory):
    """Return whether the absolute `path` is `directory` or one of its descendants."""
    return os.path.normcase(os.path.join(path, "")).startswith(
        os.path.normcase(os.path.join(directory, ""))
    )


def bypass_hooks(function):
    """Decorate `function` so that its own file operations see the real file system."""

    @functools.wraps(function)
    def call_without_hooks(*args, **kwargs):
        previous, thread_state.is_translating = thread_state.is_translating, True
        try:
            return function(*args, **kwargs)
        finally:
            thread_state.is_translating = previous

    return call_without_hooks


def _translate_outside_paths(follow_symlinks):
    """Extend a method from canonical paths outside the writable directory to any argument."""

    def decorate_method(method):
        @bypass_hooks
        @functools.wraps(method)
        def translate_argument(self, argument, *args):
            path = decode_path(argument)
            real_path = path and self.canonicalize_path(path, follow_symlinks)
            if not path:
                return argument
            translated = (
                real_path if self.is_writable(real_path) else method(self, real_path, *args)
            )
            if translated == self.resolve_symlinks(path, follow_symlinks):
                return argument
            if path.endswith(("/", os.sep)):  # Significant in a checkpoint prefix.
                translated = os.path.join(translated, "")
            return encode_path(translated) if isinstance(argument, bytes) else translated

        return translate_argument

    return decorate_method


class Overlay(object):
    """Translates a path into the one on which an operation must act.

    Each `translate_for_*` method takes the argument that the program passed, prepares the mirror,
    and returns the argument to pass on. Only `translate_for_read` and `translate_for_lstat` return
    a real file outside the writable directory.
    """

    def __init__(self, workspace):
        self.workspace = workspace
        self.mirror = os.path.join(workspace, MIRROR_DIRECTORY)
        self.has_kernel_layer = os.path.exists(os.path.join(workspace, KERNEL_MARKER_FILE))
        with open(os.path.join(workspace, SETTINGS_FILE)) as file:
            self._protected_directory = decode_path(json.load(file)["protected_directory"])
        self._writable_directory = os.path.dirname(workspace)
        self._whiteouts_path = os.path.join(workspace, _WHITEOUTS_FILE)
        self._whiteouts, self._whiteouts_size = frozenset(), 0

    @bypass_hooks
    def deny_action(self, action, path=None):
        """End the program, and report that it was about to do `action`."""
        with open(os.path.join(self.workspace, DENIAL_FILE), "a") as file:
            file.write(json.dumps({"reason": "before it could " + action, "path": path}) + "\n")
        os._exit(1)

    def require_kernel_layer(self, action):
        """Deny `action`, whose writes cannot be redirected, unless the kernel confines them."""
        if not self.has_kernel_layer:
            self.deny_action(action + ", which cannot be confined on this system")

    def is_writable(self, real_path):
        """Return whether the canonical `real_path` is in the writable directory."""
        return is_within(real_path, self._writable_directory)

    @bypass_hooks
    def is_confined(self, path, follow_symlinks=True):
        """Return whether an untranslated write to `path` changes no file of the user's."""
        real_path = self.resolve_symlinks(path, follow_symlinks)
        return self.is_writable(real_path) or bool(_DEVICE.match(real_path))

    def get_mirror_path(self, real_path):
        """Return the counterpart of the absolute `real_path` in the mirror."""
        relative_path = os.path.splitdrive(real_path)[1].lstrip(os.sep)
        return os.path.join(self.mirror, relative_path) if relative_path else self.mirror

    @staticmethod
    def resolve_symlinks(path, follow_symlinks):
        """Return the absolute path, as the operating system resolves it."""
        directory, name = os.path.split(path)
        if follow_symlinks or name in ("", os.curdir, os.pardir):
            return os.path.realpath(path)
        return os.path.join(os.path.realpath(directory), name)

    @bypass_hooks
    def canonicalize_path(self, path, follow_symlinks=True):
        """Return the absolute path, with the symlinks in the mirror resolved too."""
        for _ in range(_MAX_SYMLINK_DEPTH):
            path = self.resolve_symlinks(path, follow_symlinks)
            if self.is_writable(path):
                return path
            mirror_path = self.get_mirror_path(path)
            path, real_path = self.resolve_symlinks(mirror_path, follow_symlinks), path
            if os.path.normcase(path) == os.path.normcase(mirror_path):
                return real_path
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)

    @bypass_hooks
    def has_changes(self, directory):
        """Return whether an entry of `directory` may differ from the real one."""
        real_path = self.canonicalize_path(directory)
        if self.is_writable(real_path):  # True if it was reached through a link in the mirror.
            return real_path != os.path.realpath(directory)
        return os.path.lexists(self.get_mirror_path(real_path)) or self._is_hidden(real_path)

    @bypass_hooks
    def list_merged_directory(self, directory):
        """Return the names in `directory`, or None if its translated path has them all."""
        real_path = self.canonicalize_path(directory)
        mirror_path = self.get_mirror_path(real_path)
        if self.is_writable(real_path) or not os.path.isdir(mirror_path):
            return None
        if not self._is_visible_directory(real_path):
            return None
        names = os.listdir(real_path)
        names = [name for name in names if not self._is_hidden(os.path.join(real_path, name))]
        return names + sorted(set(os.listdir(mirror_path)).difference(names))

    def _locate_file(self, real_path):
        mirror_path = self.get_mirror_path(real_path)
        is_shadowed = os.path.lexists(mirror_path) and not os.path.isdir(real_path)
        return mirror_path if is_shadowed or self._is_hidden(real_path) else real_path

    translate_for_read = _translate_outside_paths(follow_symlinks=True)(_locate_file)
    translate_for_lstat = _translate_outside_paths(follow_symlinks=False)(_locate_file)

    @_translate_outside_paths(follow_symlinks=True)
    def translate_for_write(self, real_path, keep_content=True):
        """Translate a path that is opened for writing, or whose metadata changes."""
        return real_path if _DEVICE.match(real_path) else self._copy_up(real_path, keep_content)

    @_translate_outside_paths(follow_symlinks=False)
    def translate_for_create(self, real_path):
        """Translate a path that is created, or changed without following a symlink."""
        return self._copy_up(real_path, keep_content=True)

    @_translate_outside_paths(follow_symlinks=False)
    def translate_for_unlink(self, real_path):
        """Translate a file that is removed."""
        mirror_path = self._copy_up(real_path, keep_content=False)
        if os.path.islink(mirror_path) or not os.path.isdir(mirror_path):
            self._add_whiteout(real_path)
        return mirror_path

    @_translate_outside_paths(follow_symlinks=False)
    def translate_for_rmdir(self, real_path):
        """Translate a directory that is removed or replaced, which fails unless it is empty."""
        mirror_path = self._copy_up(real_path, keep_content=True)
        if not os.path.islink(mirror_path) and self.list_merged_directory(real_path):
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), real_path)
        self._add_whiteout(real_path)
        return mirror_path

    @_translate_outside_paths(follow_symlinks=False)
    def translate_for_rmtree(self, real_path):
        """Translate a directory that is removed with its contents."""
        mirror_path = self._copy_up(real_path, keep_content=not os.path.isdir(real_path))
        self._add_whiteout(real_path)
        return mirror_path

    @_translate_outside_paths(follow_symlinks=False)
    def translate_for_move(self, real_path):
        """Translate a path of which any descendant may be read, changed or removed."""
        if is_within(self.workspace, real_path):
            self.deny_action("move " + real_path, real_path)
        pending = [real_path]
        while pending:
            path = pending.pop()
            self._copy_up(path, keep_content=True)
            if self._is_visible_directory(path) and not os.path.islink(path):
                pending.extend(os.path.join(path, name) for name in os.listdir(path))
        self._add_whiteout(real_path)
        return self.get_mirror_path(real_path)

    def _copy_up(self, real_path, keep_content):
        """Create the counterparts of `real_path` and its ancestors, as far as they exist."""
        if self._protected_directory and is_within(real_path, self._protected_directory):
            self.deny_action("change " + real_path, real_path)
        mirror_path = self.get_mirror_path(real_path)
        existing_path = real_path
        while not os.path.lexists(self.get_mirror_path(existing_path)):
            if os.path.lexists(existing_path) and not self._is_hidden(existing_path):
                is_new = existing_path != real_path
                if (is_new or not os.path.isdir(real_path)) and not can_write(existing_path):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES), real_path)
                _copy_entry(existing_path, self.get_mirror_path(existing_path), keep_content)
                break
            existing_path = os.path.dirname(existing_path)
        return mirror_path

    def _is_visible_directory(self, real_path):
        return os.path.isdir(real_path) and not self._is_hidden(real_path)

    def _add_whiteout(self, real_path):
        if os.path.lexists(real_path) and not self._is_hidden(real_path):
            with io.open(self._whiteouts_path, "ab") as file:
                file.write(encode_path(os.path.normcase(real_path)) + b"\0")

    def _is_hidden(self, real_path):
        if not os.path.exists(self._whiteouts_path):
            return False
        if os.path.getsize(self._whiteouts_path) != self._whiteouts_size:
            with io.open(self._whiteouts_path, "rb") as file:
                content = file.read()
            self._whiteouts = frozenset(map(decode_path, content.split(b"\0")[:-1]))
            self._whiteouts_size = len(content)
        path, name = os.path.normcase(real_path), True
        while name and path not in self._whiteouts:
            path, name = os.path.split(path)
        return path in self._whiteouts


@bypass_hooks
def can_write(path):
    """Return whether the user could write to `path` without isolation's read-only mounts."""
    if os.access(path, os.W_OK) or os.path.islink(path):
        return True
    if not hasattr(os, "geteuid") or not os.path.exists(path):
        return False
    status = os.stat(path)
    if status.st_uid == os.geteuid():
        return os.geteuid() == 0 or bool(status.st_mode & stat.S_IWUSR)
    # In a user namespace, all supplementary groups have the same ID.
    is_member = status.st_gid in [os.getegid()] + os.getgroups()
    return os.geteuid() == 0 or bool(status.st_mode & (stat.S_IWGRP if is_member else stat.S_IWOTH))


@bypass_hooks
def is_read_only(path):
    """Return whether `path` names an existing file that the user cannot write to."""
    return bool(decode_path(path)) and os.path.exists(path) and not can_write(path)


def _copy_entry(source, destination, keep_content):
    is_directory = os.path.isdir(source) and not os.path.islink(source)
    directory = destination if is_directory else os.path.dirname(destination)
    try:
        os.makedirs(directory)
    except OSError:
        if not os.path.isdir(directory):
            raise
    if os.path.islink(source):
        os.symlink(os.path.realpath(source), destination)
    elif keep_content and os.path.isfile(source):
        shutil.copy2(source, destination)
    elif not is_directory:
        io.open(destination, "ab").close()
