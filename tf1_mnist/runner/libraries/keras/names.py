"""Aliases for `keras` and `tf.keras`, and for the names that Keras 2.2.4 and TFLearn import.

See `patching.aliases` for the syntax of a target.
"""

STANDALONE_KERAS_ALIASES: dict[str, str] = {
    "keras.datasets.mnist.load_data": ".tensorflow1.input_data:load_data",
    "keras.utils.visualize_util": "keras.utils.vis_utils",
    "keras.utils.vis_utils.plot": "keras.utils.vis_utils:plot_model",
    "keras.wrappers.scikit_learn.BaseWrapper.__sklearn_tags__": (
        ".libraries.keras.scikit_learn:get_tags"
    ),
    "keras.wrappers.scikit_learn.BaseWrapper.__sklearn_clone__": (
        ".libraries.keras.scikit_learn:clone_wrapper"
    ),
}

# Each of these packages gets its entries of `DEPENDENCY_ALIASES` when it is imported.
DEPENDENCY_PACKAGES = ("collections", "inspect", "h5py", "yaml", "PIL.Image")
DEPENDENCY_ALIASES: dict[str, str] = {
    "collections.Callable": "collections.abc:Callable",
    "collections.Container": "collections.abc:Container",
    "collections.Hashable": "collections.abc:Hashable",
    "collections.Iterable": "collections.abc:Iterable",
    "collections.Iterator": "collections.abc:Iterator",
    "collections.Mapping": "collections.abc:Mapping",
    "collections.MutableMapping": "collections.abc:MutableMapping",
    "collections.MutableSequence": "collections.abc:MutableSequence",
    "collections.MutableSet": "collections.abc:MutableSet",
    "collections.Sequence": "collections.abc:Sequence",
    "collections.Set": "collections.abc:Set",
    "collections.Sized": "collections.abc:Sized",
    "inspect.getargspec": ".libraries.keras.dependencies:getargspec",
    "yaml.load": ".libraries.keras.dependencies:load_yaml",
    "h5py.AttributeManager.__getitem__": ".libraries.keras.hdf5:read_attribute",
    "h5py.Dataset.value": ".libraries.keras.hdf5:dataset_value",
    "h5py.File.__init__": ".libraries.keras.hdf5:open_file",
    "PIL.Image.ANTIALIAS": "PIL.Image:LANCZOS",
    "PIL.Image.CUBIC": "PIL.Image:BICUBIC",
    "PIL.Image.LINEAR": "PIL.Image:BILINEAR",
}

ALIASES_BY_SECTION: dict[str, dict[str, str]] = {
    "tf.keras": {
        "tf.keras": "tf_keras.api._v1.keras",
        "tf.keras.layers.advanced_activations": "tf.keras.layers",
        "tf.keras.layers.convolutional": "tf.keras.layers",
        "tf.keras.layers.core": "tf.keras.layers",
        "tf.keras.layers.embeddings": "tf.keras.layers",
        "tf.keras.layers.merge": "tf.keras.layers",
        "tf.keras.layers.noise": "tf.keras.layers",
        "tf.keras.layers.normalization": "tf.keras.layers",
        "tf.keras.layers.pooling": "tf.keras.layers",
        "tf.keras.layers.recurrent": "tf.keras.layers",
        "tf.keras.layers.wrappers": "tf.keras.layers",
        "tf.contrib.keras.api.keras": "tf.keras",
        "tf.contrib.keras.python.keras": "tf.keras",
        "tf.keras.utils.np_utils": "tf.keras.utils",
        "tf.keras.optimizers.experimental.Optimizer": "tf_keras.src.optimizers.optimizer:Optimizer",
        "tf.keras.wrappers.scikit_learn": "keras.wrappers.scikit_learn",
    },
    "Private names that Keras 2.2.4 and TFLearn use": {
        "tf.python.framework.ops._TensorLike": "tensorflow.python.types.internal:NativeObject",
        "tf.python.framework.ops.is_dense_tensor_like": "tf.is_tensor",
        "tf.python.util.nest.is_sequence": "tf.nest.is_nested",
    },
}
