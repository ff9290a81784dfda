"""Redirects TensorFlow's ops that take a path.

A path is translated when the op is created if it is known by then. Otherwise `Session.run`
evaluates it first and feeds the translation, which adds no op and so shifts no seed.
"""

import functools
import os
import re
import sys
import weakref

from .overlay import decode_path
from .patching import list_calling_modules, translate_arguments, wrap_function

# For each module of generated wrappers: the op types, with the index and name of each path input.
_WRITER_OPS = {
    "gen_io_ops": {
        "MergeV2Checkpoints": ((0, "checkpoint_prefixes"), (1, "destination_prefix")),
        "Save": ((0, "filename"),),
        "SaveSlices": ((0, "filename"),),
        "SaveV2": ((0, "prefix"),),
        "WriteFile": ((0, "filename"),),
    },
    "gen_summary_ops": {
        "CreateSummaryDbWriter": ((1, "db_uri"),),
        "CreateSummaryFileWriter": ((1, "logdir"),),
    },
    "gen_dataset_ops": {"CacheDataset": ((1, "filename"),), "CacheDatasetV2": ((1, "filename"),)},
    "gen_experimental_dataset_ops": {
        "DatasetToTFRecord": ((1, "filename"),),
        "ExperimentalDatasetToTFRecord": ((1, "filename"),),
        "SaveDataset": ((1, "path"),),
        "SaveDatasetV2": ((1, "path"),),
        "SnapshotDataset": ((1, "path"),),
        "SnapshotDatasetV2": ((1, "path"),),
    },
}  # type: dict[str, dict[str, tuple[tuple[int, str], ...]]]
_WRITER_INPUTS = {
    op_type: inputs for ops in _WRITER_OPS.values() for op_type, inputs in ops.items()
}
# The constant input of these ops is only a default, which each run replaces through a feed.
_CHECKPOINT_OPS = ("MergeV2Checkpoints", "Save", "SaveSlices", "SaveV2")
_VARIABLE_READ_OPS = ("ReadVariableOp", "VarHandleOp", "Variable", "VariableV2")
_MAX_PATH_LENGTH = 4096


def install_hooks(translator, post_import_hooks):
    """Patch each of TensorFlow's modules when it is imported."""

    def register_patch(module_name, patch, *args):
        patch = functools.partial(patch, translator, *args)
        post_import_hooks.register_callback("tensorflow.python." + module_name, patch)

    for module_name, ops in _WRITER_OPS.items():
        register_patch("ops." + module_name, _patch_writer_ops, ops)
    register_patch("ops.gen_logging_ops", _patch_print_op)
    register_patch("framework.tensor_util", _patch_constants, "make_tensor_proto", "values")
    register_patch("framework.constant_op", _patch_constants, "convert_to_eager_tensor", "value")
    register_patch("client.session", _patch_session)


def _map_strings(function, value):
    """Apply `function` to a string, or to each string of a list or an array of rank 0 or 1."""
    if isinstance(value, (bytes, type(b"".decode()))):
        return function(value)
    if isinstance(value, (list, tuple)) and value and decode_path(value[0]):
        results = [_map_strings(function, element) for element in value]
        return value if all(old is new for old, new in zip(value, results)) else results
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.ndarray) and value.dtype.kind in "OSU" and value.ndim < 2:
        strings = value.tolist()
        results = _map_strings(function, strings)
        return value if results is strings else numpy.array(results, dtype=object)
    return value


def _translate_changed_paths(translator, value):
    """Translate the paths in `value` that the program has changed, for any reader op."""
    overlay, changes_by_directory = translator.overlay, {}

    def translate_value(string):
        try:
            path = decode_path(string) if len(string) < _MAX_PATH_LENGTH else None
        except UnicodeError:
            return string
        if not path:
            return string
        # For a relative path, only a working directory outside the workspace can matter.
        directory = os.path.dirname(path) if os.path.isabs(path) else os.curdir
        if directory not in changes_by_directory:
            changes_by_directory[directory] = overlay.has_changes(directory)
        return translator.translate_for_read(string) if changes_by_directory[directory] else string

    return _map_strings(translate_value, value)


def _patch_constants(translator, name, keyword, module):
    translate_value = functools.partial(_translate_changed_paths, translator)
    translate_arguments(module, name, (0, keyword, translate_value))


def _patch_print_op(translator, module):
    def translate_value(stream):
        return (
            translator.translate_for_write(stream)
            if "://" in (decode_path(stream) or "")
            else stream
        )

    for name in ("print_v2", "PrintV2"):
        translate_arguments(module, name, (1, "output_stream", translate_value))


def _patch_writer_ops(translator, ops, module):
    for op_type, inputs in ops.items():
        translate_value = functools.partial(_translate_op_input, translator, op_type)
        parameters = [(index, name, translate_value) for index, name in inputs]
        function_name = re.sub(r"(?<!^)([A-Z])", r"_\1", op_type.replace("TF", "Tf")).lower()
        for name in (op_type, function_name):
            translate_arguments(module, name, *parameters)


def _translate_op_input(translator, op_type, value):
    if isinstance(value, (list, tuple)):
        return [_translate_op_input(translator, op_type, element) for element in value]
    if not hasattr(value, "device"):  # Neither a tensor nor a variable.
        is_array = hasattr(value, "dtype")
        return (
            _map_strings(translator.translate_for_write, value)
            if is_array
            else translator.translate_for_write(value)
        )
    is_eager = sys.modules["tensorflow.python.eager.context"].executing_eagerly()
    if is_eager or type(value).__name__ == "EagerTensor":
        paths = value.numpy() if hasattr(value, "numpy") else value
    elif value.op.type == "Const" and op_type not in _CHECKPOINT_OPS:
        paths = _get_constant_path(value)
    else:
        # No feed reaches into a function, and a dataset may be copied into one.
        is_in_function = value.graph.building_function and not _is_exporting_saved_model()
        if is_in_function or "Dataset" in op_type:
            translator.overlay.require_kernel_layer("run %s on a computed path" % op_type)
        return value
    translated = _map_strings(translator.translate_for_write, paths)
    return value if translated is paths else translated


def _get_constant_path(tensor):
    strings = tensor.op.get_attr("value").string_val
    return strings[0] if strings else b""


def _is_exporting_saved_model():
    """Return whether a function is being traced only to be stored in a SavedModel."""
    return any(name.endswith(".python.saved_model.save") for name in list_calling_modules())


def _find_ancestors(ops, fed_names):
    """Return the ops that run in order to compute `ops`."""
    ancestors, pending = set(), list(ops)
    while pending:
        op = pending.pop()
        if op not in ancestors:
            ancestors.add(op)
            pending.extend(tensor.op for tensor in op.inputs if tensor.name not in fed_names)
            pending.extend(op.control_inputs)
    return ancestors


def _find_written_paths(graph, fetch_names, fed_names):
    """Return the tensors that hold the paths to which a run writes."""
    elements = [graph.as_graph_element(name) for name in fetch_names if name not in fed_names]
    tensors = {}
    for op in _find_ancestors([getattr(element, "op", element) for element in elements], fed_names):
        for index, _ in _WRITER_INPUTS.get(op.type, ()):
            # A sharded Saver's list of prefixes has a control dependency on the writes.
            is_list = op.inputs[index].op.type == "Pack"
            for tensor in op.inputs[index].op.inputs if is_list else [op.inputs[index]]:
                tensors[tensor.name] = tensor
    return list(tensors.values())


def _can_evaluate_early(tensor, fed_names):
    return tensor.op._get_control_flow_context() is None and all(
        op.type in _VARIABLE_READ_OPS or not op.op_def.is_stateful
        for op in _find_ancestors([tensor.op], fed_names)
    )


def _patch_session(translator, module):
    overlay = translator.overlay
    sessions = weakref.WeakValueDictionary()

    def find_written_paths(session, fetch_names, fed_names):
        cache = vars(session).setdefault("_tf1_mnist_written_paths", {})
        key = tuple(fetch_names), frozenset(fed_names)
        if key not in cache:
            cache[key] = _find_written_paths(session.graph, *key)
        return cache[key]

    def run_session(original, session, options, feed_dict, fetch_list, target_list, run_metadata):
        graph, numpy = session.graph, sys.modules["numpy"]
        get_tensor = graph._get_tensor_by_tf_output
        feeds = {get_tensor(output).name: value for output, value in feed_dict.items()}
        fetch_names = [get_tensor(output).name for output in fetch_list]
        fetch_names += [graph._get_operation_by_tf_operation(op).name for op in target_list]
        translated_feeds = {
            name: _translate_changed_paths(translator, value) for name, value in feeds.items()
        }
        for tensor in find_written_paths(session, fetch_names, feeds):
            if tensor.name in feeds:
                paths = feeds[tensor.name]
            elif _can_evaluate_early(tensor, feeds):
                (paths,) = original(session, None, feed_dict, [tensor._as_tf_output()], [], None)
            else:
                overlay.require_kernel_layer("write to the path in " + tensor.name)
                continue
            translated = _map_strings(translator.translate_for_write, paths)
            if translated is not paths or tensor.name in feeds:
                translated_feeds[tensor.name] = numpy.array(translated, dtype=object)
        if any(value is not feeds.get(name) for name, value in translated_feeds.items()):
            feed_dict = {
                graph.as_graph_element(name)._as_tf_output(): value
                for name, value in translated_feeds.items()
            }
        return original(session, options, feed_dict, fetch_list, target_list, run_metadata)

    def record_session(original, session):
        sessions[id(session._session)] = session
        return original(session)

    def make_callable(original, handle, options_buffer, *args):
        """Check a run whose feeds are fixed in advance, as Keras's are."""
        options = module.config_pb2.CallableOptions.FromString(
            module.tf_session.TF_GetBuffer(options_buffer)
        )
        fetch_names = list(options.fetch) + list(options.target)
        for tensor in find_written_paths(sessions[id(handle)], fetch_names, options.feed):
            is_constant = tensor.op.type == "Const" and tensor.name not in options.feed
            path = _get_constant_path(tensor) if is_constant else None
            if path is None or translator.translate_for_write(path) is not path:
                overlay.require_kernel_layer("write to the path in " + tensor.name)
        return original(handle, options_buffer, *args)

    wrap_function(module, "BaseSession._call_tf_sessionrun", run_session)
    if not overlay.has_kernel_layer:
        wrap_function(module, "BaseSession._extend_session", record_session)
        wrap_function(module.tf_session, "TF_SessionMakeCallable", make_callable)
