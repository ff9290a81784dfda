"""Redirects the paths in the commands that a program runs, and denies unconfined commands."""

import errno
import glob
import os
import re
import shlex
import subprocess
import sys

from .overlay import STARTUP_DIRECTORY, decode_path, is_within
from .patching import get_argument, list_calling_modules, replace_argument, wrap_function

_PYTHON = re.compile(r"(python|pip)[\d.]*w?(\.exe)?$", re.IGNORECASE)
_SHELL = re.compile(r"(ba|da|z)?sh$")
_SHELL_SYNTAX = re.compile(r"[$`(){}<>|;&\n\\#]" if os.name == "posix" else r"[%^<>|&\n]")
_SKIPS_SITECUSTOMIZE = re.compile(r"-[a-zA-Z]*[EIS][a-zA-Z]*$")
# These options take no path, so the operands are all that the following commands can change.
_PLAIN_OPTION = re.compile(r"-[acfhlnprvR\d]+$")
_MODIFYING_COMMANDS = ("rm", "rmdir", "mkdir", "mv", "touch")
_READING_COMMANDS = ("cat", "du", "head", "ls", "tail", "wc")
_COMMANDS_WITHOUT_PATHS = ("clear", "cls", "echo", "exit", "pwd", "sleep", "uname")
# These libraries query the system through commands, and handle a failure to start one.
_QUERYING_PACKAGES = ("ctypes", "joblib", "loky", "matplotlib", "numpy", "pip", "platform", "uuid")
_ABSOLUTE_PATH = re.compile(r"""(?<![^\s"'=<>(])(?:~|\$HOME)?/[^\s"'<>|;&()*?\[$`:,]+""")
_MAX_COPY_BYTES = 100 * 10**6
_MAX_COPY_ENTRIES = 3000


def install_hooks(overlay):
    """Patch each function that starts a process."""

    def run_shell(original, command, *args):
        return original(_translate_shell_command(overlay, decode_path(command) or ""), *args)

    def start_process(original, popen, *args, **kwargs):
        args = list(args)
        # The positions of Popen's parameters.
        executable = get_argument(args, kwargs, 2, "executable")
        uses_shell = get_argument(args, kwargs, 8, "shell")
        replace_argument(args, kwargs, 9, "cwd", lambda path: _translate_operand(overlay, path))
        replace_argument(args, kwargs, 10, "env", lambda env: _add_startup_directory(overlay, env))
        directory = decode_path(get_argument(args, kwargs, 9, "cwd")) or ""
        directory = directory and os.path.abspath(directory)

        def translate_command(command):
            if _is_stderr_relay(command):
                return command
            is_string = decode_path(command) is not None
            if is_string and (uses_shell or os.name != "posix"):
                return _translate_shell_command(overlay, decode_path(command), directory)
            words = [command] if is_string else list(command)
            if uses_shell and os.name == "posix":
                return [translate_command(words[0])] + words[1:]
            return _translate_words(overlay, executable or words[0], words, directory)

        replace_argument(args, kwargs, 0, "args", translate_command)
        return original(popen, *args, **kwargs)

    def execute_file(original, path, words, *args, **kwargs):
        if os.path.dirname(path) and not os.path.exists(path):  # `execvp` tries each directory.
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        args = [_add_startup_directory(overlay, environment) for environment in args]
        return original(path, _translate_words(overlay, path, words), *args, **kwargs)

    def spawn_file(original, mode, *args):
        return execute_file(lambda *args: original(mode, *args), *args)

    def start_file(original, path, *args, **kwargs):
        overlay.require_kernel_layer("open %s in another application" % path)

    def set_variable(original, name, *value):
        if decode_path(name) != "PYTHONPATH":
            return original(name, *value)
        variables = {"PYTHONPATH": decode_path(value[0]) or ""} if value else {}
        return putenv("PYTHONPATH", _add_startup_directory(overlay, variables)["PYTHONPATH"])

    putenv = os.putenv
    wrap_function(subprocess, "Popen.__init__", start_process)
    wrap_function(os, "system", run_shell)
    wrap_function(os, "startfile", start_file)
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp"):
        wrap_function(os, name, execute_file)
    for name in ("putenv", "unsetenv"):
        wrap_function(os, name, set_variable)
        if name in vars(os.environ):  # Up to Python 3.8.
            setattr(os.environ, name, getattr(os, name))
    if os.name != "posix":  # Elsewhere these call `execv`.
        wrap_function(os, "spawnv", spawn_file)
        wrap_function(os, "spawnve", spawn_file)
    if sys.version_info[0] == 2:  # Later versions call `Popen`.
        wrap_function(os, "popen", run_shell)


def loads_hooks(words):
    """Return whether the command `words` starts a Python that imports `sitecustomize`."""
    for word in words[1:]:
        if _SKIPS_SITECUSTOMIZE.match(word):
            return False
        if word in ("-c", "-m") or word.endswith(".py"):
            break
    return words[0] == sys.executable or bool(_PYTHON.match(os.path.basename(words[0])))


def _is_safe_unchanged(words):
    name = os.path.basename(words[0])
    return loads_hooks(words) or name in _COMMANDS_WITHOUT_PATHS or words == ["nvidia-smi"]


def _is_stderr_relay(command):
    """Recognize the helper process of `tf_compat.imports`, which only copies its input."""
    is_bare_python = isinstance(command, list) and command[:3] == [sys.executable, "-I", "-S"]
    return is_bare_python and "tf1_mnist.tf_compat.imports" in list_calling_modules()


def _add_startup_directory(overlay, environment):
    """Return `environment` with the directory of `sitecustomize` on its `PYTHONPATH`."""
    if environment is None:
        return None
    environment = {decode_path(name): value for name, value in environment.items()}
    directory = os.path.join(overlay.workspace, STARTUP_DIRECTORY)
    entries = (decode_path(environment.get("PYTHONPATH")) or "").split(os.pathsep)
    if directory not in entries:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [directory] + entries))
    return environment


def _translate_shell_command(overlay, command, directory=""):
    words = _split_simple_command(command)
    if words and _is_safe_unchanged(words):
        return command
    if words and _is_file_command(words[0], words):
        quote = __import__("pipes" if sys.version_info[0] == 2 else "shlex").quote
        words = [match for word in words for match in _expand_word(word, directory)]
        return " ".join(map(quote, _translate_words(overlay, words[0], words, directory)))
    if _is_unconfined_query(overlay):
        return "exit 127"
    overlay.require_kernel_layer("run `%s`" % command)
    return _ABSOLUTE_PATH.sub(lambda match: _translate_path_match(overlay, match), command)


def _translate_words(overlay, executable, words, directory=""):
    executable = decode_path(executable)
    words = [decode_path(word) or word for word in words]
    name = os.path.basename(executable)
    if _is_safe_unchanged([executable] + words[1:]):
        return words
    if _SHELL.match(name) and len(words) > 2 and words[1] == "-c":
        return words[:2] + [_translate_shell_command(overlay, words[2], directory)] + words[3:]
    if not _is_file_command(executable, words):
        if _is_unconfined_query(overlay):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), executable)
        overlay.require_kernel_layer("run `%s`" % " ".join(words))
        return words[:1] + [
            _ABSOLUTE_PATH.sub(lambda match: _translate_path_match(overlay, match), word)
            for word in words[1:]
        ]
    if name in _READING_COMMANDS:
        return words[:1] + [_translate_operand(overlay, word) for word in words[1:]]
    is_recursive = any(word.startswith("-") and "r" in word.lower() for word in words)
    translate = {"mkdir": overlay.translate_for_create, "touch": overlay.translate_for_write}.get(
        name, overlay.translate_for_move
    )
    if name == "rm" and is_recursive:
        translate = overlay.translate_for_rmtree
    translated_words = words[:1]
    for index, word in enumerate(words[1:], start=2):
        path = os.path.join(directory, word)
        if word and not word.startswith("-"):
            is_destination = name == "mv" and index == len(words) and os.path.isdir(path)
            word = overlay.translate_for_write(path) if is_destination else translate(path)
        translated_words.append(word)
    return translated_words


def _split_simple_command(command):
    """Return the words of `command`, or None if it uses more of a shell than quotes and globs."""
    if _SHELL_SYNTAX.search(command):
        return None
    try:
        words = shlex.split(command, posix=os.name == "posix")
    except ValueError:
        return None
    return words if os.name == "posix" else [word.strip('"') for word in words]


def _is_file_command(executable, words):
    directory, name = os.path.split(executable)
    return (
        os.name == "posix"
        and directory in ("", "/bin", "/usr/bin")
        and name in _MODIFYING_COMMANDS + _READING_COMMANDS
        and all(_PLAIN_OPTION.match(word) for word in words[1:] if word.startswith("-"))
    )


def _expand_word(word, directory):
    word = os.path.expanduser(word)
    if not glob.has_magic(word):
        return [word]
    return sorted(glob.glob(os.path.join(directory, word))) or [word]


def _is_unconfined_query(overlay):
    """Return whether the command should fail as if absent, rather than stop the program."""
    packages = {name.partition(".")[0] for name in list_calling_modules()}
    return not overlay.has_kernel_layer and not packages.isdisjoint(_QUERYING_PACKAGES)


def _translate_path_match(overlay, match):
    """Translate text in an arbitrary command that looks like an absolute path."""
    path = os.path.expanduser(match.group().replace("$HOME", "~"))
    top_directory = "/" + path.split("/")[1]
    is_created = re.search(r"mkdir[^;&|]*[\s\"']" + re.escape(top_directory), match.string)
    is_path = is_created or os.path.exists(top_directory)  # Unlike the script in `sed /a/d`.
    if not is_path or (os.path.isfile(path) and os.access(path, os.X_OK)):
        return match.group()
    translated = _translate_operand(overlay, path, may_create=True)
    return match.group() if translated == path else translated


def _translate_operand(overlay, path, may_create=False):
    """Return a path under which a command sees, and may change, what the program sees at `path`.

    A large file or directory is not copied, and stays read-only.
    """
    name = decode_path(path)
    if not name or overlay.is_confined(name):
        return path
    real_path = overlay.canonicalize_path(name)
    if not may_create and not overlay.has_changes(real_path):
        return overlay.translate_for_read(path)
    try:
        if is_within(overlay.workspace, real_path):
            return overlay.translate_for_write(path) if may_create else path
        return (
            overlay.translate_for_move(path)
            if _is_small(real_path)
            else overlay.translate_for_read(path)
        )
    except (IOError, OSError):  # The user cannot write there either.
        return path


def _is_small(path):
    pending, byte_count, entry_count = [path], 0, 0
    while pending and byte_count <= _MAX_COPY_BYTES and entry_count <= _MAX_COPY_ENTRIES:
        path = pending.pop()
        entry_count += 1
        if os.path.isdir(path) and not os.path.islink(path):
            pending.extend(os.path.join(path, name) for name in os.listdir(path))
        elif os.path.isfile(path):
            byte_count += os.path.getsize(path)
    return byte_count <= _MAX_COPY_BYTES and entry_count <= _MAX_COPY_ENTRIES
