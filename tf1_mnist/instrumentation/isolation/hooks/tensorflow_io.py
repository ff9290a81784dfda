"""Redirects the file operations that TensorFlow's Python API runs in native code."""

import functools
import os
import re
import shutil

from .overlay import bypass_hooks, decode_path, encode_path
from .patching import translate_arguments, wrap_function

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9.]+)://(.*)", re.DOTALL)
# TensorFlow 1.15 and 2 keep the bindings of `tf.gfile` in these modules, respectively.
_GFILE_MODULES = ("pywrap_tensorflow", "lib.io._pywrap_file_io")


class PathTranslator(object):
    """Extends an `Overlay` to TensorFlow's URIs and checkpoint prefixes."""

    def __init__(self, overlay):
        self.overlay = overlay

    def translate_path(self, method, path, *args):
        """Apply the overlay's `method` to `path`, and deny a write to a remote file system."""
        uri = _URI.match(decode_path(path) or "")
        if not uri:
            return method(path, *args)
        if uri.group(1) == "file":
            translated = "file://" + method(uri.group(2), *args)
            return encode_path(translated) if isinstance(path, bytes) else translated
        if uri.group(1) != "ram" and method != self.overlay.translate_for_read:
            self.overlay.deny_action("change " + uri.group())
        return path

    def translate_for_write(self, path):
        """Translate a file, a directory or a checkpoint prefix that is written."""
        return self.translate_path(self.overlay.translate_for_write, path)

    def translate_for_read(self, path):
        """Translate a file, a pattern or a checkpoint prefix that is read."""
        name = decode_path(path)
        if not name or _URI.match(name):
            return self.translate_path(self.overlay.translate_for_read, path)
        mirror_path = self.overlay.get_mirror_path(self.overlay.canonicalize_path(name))
        if name.endswith(("/", os.sep)):
            mirror_path = os.path.join(mirror_path, "")
        is_pattern = "*" in name and not _is_on_disk(os.path.dirname(name))
        if is_pattern or os.path.exists(mirror_path + ".index"):
            return encode_path(mirror_path) if isinstance(path, bytes) else mirror_path
        return self.overlay.translate_for_read(path)


@bypass_hooks
def _is_on_disk(directory):
    return os.path.exists(directory.partition("*")[0] or os.curdir) or "*" in directory


def install_hooks(translator, post_import_hooks):
    """Patch each of TensorFlow's modules when it is imported."""
    read, write = translator.translate_for_read, translator.translate_for_write

    def register_translation(module_name, name, *parameters):
        post_import_hooks.register_callback(
            "tensorflow.python." + module_name,
            lambda module: translate_arguments(module, name, *parameters),
        )

    for module_name in _GFILE_MODULES:
        patch_function = functools.partial(_patch_gfile, translator)
        post_import_hooks.register_callback("tensorflow.python." + module_name, patch_function)
    register_translation(
        "training.py_checkpoint_reader", "NewCheckpointReader", (0, "filepattern", read)
    )
    register_translation(
        "pywrap_tensorflow_internal", "CheckpointReader.__init__", (1, "filename", read)
    )
    for module_name in ("pywrap_tensorflow", "client._pywrap_events_writer"):
        register_translation(module_name, "EventsWriter", (0, "", write))
    register_translation("lib.io.tf_record", "TFRecordWriter.__init__", (1, "path", write))
    register_translation("lib.io.tf_record", "tf_record_iterator", (0, "path", read))
    register_translation("saved_model.save", "save_and_return_nodes", (1, "export_dir", write))
    register_translation("profiler.profiler_v2", "start", (0, "logdir", write))
    register_translation(
        "profiler.model_analyzer", "Profiler._write_profile", (1, "filename", write)
    )
    translate_options = functools.partial(_translate_profiler_options, translator)
    register_translation(
        "profiler.model_analyzer", "_build_options", (0, "options", translate_options)
    )


def _translate_profiler_options(translator, options):
    output, separator, path = options.get("output", "").partition("outfile=")
    paths = (
        {"output": output + separator + translator.translate_for_write(path)} if separator else {}
    )
    if options.get("dump_to_file"):
        paths["dump_to_file"] = translator.translate_for_write(options["dump_to_file"])
    return dict(options, **paths)


def _patch_gfile(translator, module):
    overlay = translator.overlay

    def patch_function(name, *methods):
        parameters = [
            (position, "", functools.partial(translator.translate_path, method))
            for position, method in enumerate(methods)
        ]
        translate_arguments(module, name, *parameters)

    def open_writable_file(original, path, mode, *args):
        path = translator.translate_path(overlay.translate_for_write, path, b"w" not in mode)
        return original(path, mode, *args)

    def delete_recursively(original, path, *args):
        path = translator.translate_path(overlay.translate_for_rmtree, path)
        # TensorFlow would follow symlinks to directories, and delete their contents.
        name = re.sub("^file://", "", decode_path(path) or "")
        if os.path.islink(name.rstrip(os.sep)):
            return os.remove(name.rstrip(os.sep))
        return shutil.rmtree(name) if os.path.isdir(name) else original(path, *args)

    def list_children(original, path, *args):
        names = overlay.list_merged_directory(decode_path(path) or os.curdir)
        if names is None:
            return original(translator.translate_path(overlay.translate_for_read, path), *args)
        return [encode_path(name) for name in names]

    def match_files(original, pattern, *args):
        name = decode_path(pattern)
        if not name or _URI.match(name) or overlay.is_confined(name):
            return original(pattern, *args)
        real_pattern = overlay.canonicalize_path(name)
        matches = original(pattern, *args) if _is_on_disk(os.path.dirname(name)) else ()
        matches = [path for path in matches if os.path.lexists(path)]
        mirror_pattern = overlay.get_mirror_path(real_pattern)
        if os.path.exists(os.path.dirname(re.split(r"[*?\[]", mirror_pattern)[0])):
            known_paths = {overlay.canonicalize_path(decode_path(path)) for path in matches}
            drive = os.path.splitdrive(real_pattern)[0]
            for path in original(encode_path(mirror_pattern), *args):
                real_path = drive + decode_path(path)[len(overlay.mirror) :]
                if real_path not in known_paths:
                    matches.append(encode_path(real_path))
        return matches

    readers = "FileExists IsDirectory Stat BufferedInputStream CreateBufferedInputStream"
    for name in readers.split():
        patch_function(name, overlay.translate_for_read)
    for name in ("CreateDir", "RecursivelyCreateDir", "WriteStringToFile"):
        patch_function(name, overlay.translate_for_write)
    patch_function("DeleteFile", overlay.translate_for_unlink)
    patch_function("CopyFile", overlay.translate_for_read, overlay.translate_for_write)
    patch_function("RenameFile", overlay.translate_for_move, overlay.translate_for_rmdir)
    for name in ("WritableFile", "CreateWritableFile"):
        wrap_function(module, name, open_writable_file)
    wrap_function(module, "DeleteRecursively", delete_recursively)
    wrap_function(module, "GetChildren", list_children)
    wrap_function(module, "GetMatchingFiles", match_files)
