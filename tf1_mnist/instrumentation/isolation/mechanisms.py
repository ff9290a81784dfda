"""The mechanisms of isolation, which tests enable separately."""

import enum


class Mechanism(enum.Flag):
    """A set of mechanisms. Each is used if it is requested and the system supports it."""

    HOOKS = enum.auto()
    """Redirects writes into the workspace, in each Python process."""
    LANDLOCK = enum.auto()
    """Denies changes to contents and directory entries. Needs Linux 6.2."""
    READ_ONLY_MOUNTS = enum.auto()
    """Denies changes to metadata too. Needs Linux 5.12, and root or user namespaces."""
    ALL = HOOKS | LANDLOCK | READ_ONLY_MOUNTS
