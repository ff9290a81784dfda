"""The kernel layer: makes Linux deny writes outside one directory, for a whole process tree."""

import contextlib
import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism

# These system call numbers are the same on every architecture that TensorFlow supports.
_SYS_MOUNT_SETATTR = 442
_SYS_LANDLOCK_CREATE_RULESET, _SYS_LANDLOCK_ADD_RULE, _SYS_LANDLOCK_RESTRICT_SELF = 444, 445, 446
_LANDLOCK_RULE_PATH_BENEATH = 1
_ACCESS_WRITE_FILE, _ACCESS_TRUNCATE = 1 << 1, 1 << 14
_ACCESS_DIRECTORY_ENTRIES = sum(1 << bit for bit in range(4, 14))  # REMOVE_*, MAKE_* and REFER.
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
_MOUNT_ATTR_RDONLY = 1
_SHARED_MEMORY = "/dev/shm"  # `multiprocessing` creates its semaphores there.


def restrict_writes(writable_directory: Path, mechanisms: Mechanism) -> int | None:
    """Restrict this process and its future descendants. It must have only one thread.

    Args:
        writable_directory: The only directory that stays writable, besides devices, `/proc` and
            shared memory.
        mechanisms: The mechanisms to try.

    Returns:
        The `errno` of a denied write, or None if no mechanism is in effect.
    """
    if sys.platform != "linux":
        return None
    error_number = None
    # Landlock forbids mounts, so it comes second.
    if Mechanism.READ_ONLY_MOUNTS in mechanisms and _can_remount(writable_directory):
        _remount_read_only(writable_directory)
        error_number = errno.EROFS
    if Mechanism.LANDLOCK in mechanisms:
        with contextlib.suppress(OSError):
            _apply_landlock(writable_directory)
            error_number = error_number or errno.EACCES
    return error_number


def become_subreaper() -> None:
    """Become the parent of orphaned descendants, so that a daemon stays in this process tree."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            _call_libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _call_libc(name: str, *arguments: int | bytes | None) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    result = function(
        *(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def _apply_landlock(writable_directory: Path) -> None:
    """Raise `OSError` if the kernel cannot deny every access, as before Linux 6.2."""
    file_access = _ACCESS_WRITE_FILE | _ACCESS_TRUNCATE
    full_access = file_access | _ACCESS_DIRECTORY_ENTRIES
    attributes = struct.pack("=Q", full_access)
    ruleset = _call_libc("syscall", _SYS_LANDLOCK_CREATE_RULESET, attributes, len(attributes), 0)
    for path, access in (
        (writable_directory, full_access),
        (_SHARED_MEMORY, full_access),
        ("/dev", file_access),
        ("/proc", file_access),
    ):
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", access, descriptor)
            _call_libc(
                "syscall", _SYS_LANDLOCK_ADD_RULE, ruleset, _LANDLOCK_RULE_PATH_BENEATH, rule, 0
            )
            os.close(descriptor)
    _call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call_libc("syscall", _SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _can_remount(writable_directory: Path) -> bool:
    """Try in a child process, since AppArmor can refuse after the irreversible `unshare`."""
    if (pid := os.fork()) == 0:
        try:
            _remount_read_only(writable_directory)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _remount_read_only(writable_directory: Path) -> None:
    try:
        _call_libc("unshare", _CLONE_NEWNS)
    except PermissionError:
        user_id, group_id = os.geteuid(), os.getegid()
        _call_libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user_id} {user_id} 1")
        Path("/proc/self/gid_map").write_text(f"{group_id} {group_id} 1")
    # Without this, the following changes would propagate to the parent's namespace.
    _call_libc("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    writable_paths = [os.fsencode(writable_directory)]
    if os.access(_SHARED_MEMORY, os.W_OK):
        writable_paths.insert(0, os.fsencode(_SHARED_MEMORY))
    for path in writable_paths:
        _call_libc("mount", path, path, None, _MS_BIND | _MS_REC, None)
    _change_mount(b"/", _AT_RECURSIVE, set_flags=_MOUNT_ATTR_RDONLY)
    for path in writable_paths:
        _change_mount(path, 0, clear_flags=_MOUNT_ATTR_RDONLY)
    with contextlib.suppress(OSError):
        _change_mount(b"/proc", 0, clear_flags=_MOUNT_ATTR_RDONLY)


def _change_mount(path: bytes, flags: int, set_flags: int = 0, clear_flags: int = 0) -> None:
    attributes = struct.pack("=4Q", set_flags, clear_flags, 0, 0)
    _call_libc("syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, path, flags, attributes, len(attributes))
