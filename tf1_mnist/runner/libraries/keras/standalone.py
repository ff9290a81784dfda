"""Patches that let the real Keras 2.2.4 and TFLearn work with current libraries."""

import copy
import functools
from typing import Any

from tf1_mnist.runner.libraries.keras import datasets, scikit_learn
from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider
from tf1_mnist.runner.tensorflow1.type_aliases import Model, Optimizer, TensorLike


def create_patches(get_settings: SettingsProvider) -> list[Patch]:
    """Return the patches for Keras 2.2.4, TFLearn and scikit-learn's scorers."""
    order_updates = functools.partial(_order_updates, get_settings)
    return [
        Patch.wrap_calls("keras.utils.data_utils:get_file", datasets.get_file),
        Patch.wrap_calls("keras.optimizers:SGD.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:RMSprop.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:Adagrad.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:Adadelta.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:Adam.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:Adamax.get_updates", order_updates),
        Patch.wrap_calls("keras.optimizers:Nadam.get_updates", order_updates),
        Patch.wrap_calls("keras.utils.io_utils:H5Dict.__getitem__", _read_h5_item),
        Patch.wrap_calls("keras.engine.training_generator:fit_generator", _run_generator),
        Patch.wrap_calls("keras.engine.training_generator:evaluate_generator", _run_generator),
        Patch.wrap_calls("keras.engine.training_generator:predict_generator", _run_generator),
        Patch.wrap_calls("sklearn.metrics._scorer:_cached_call", scikit_learn.get_response),
        Patch.wrap_calls("tflearn.utils:get_incoming_shape", _get_incoming_shape),
    ]


def _run_generator(original: Function, model: Model, generator: object, **kwargs: Any) -> Any:
    if "validation_data" in kwargs:
        kwargs["validation_data"] = _convert_to_sequence(
            kwargs["validation_data"], kwargs["validation_steps"]
        )
    step_count = kwargs.get("steps_per_epoch", kwargs.get("steps"))
    return original(model, _convert_to_sequence(generator, step_count), **kwargs)


def _convert_to_sequence(batches: object, step_count: int | None) -> object:
    """Make an image iterator a `Sequence` if `step_count` is missing, as it was in Keras 2.1."""
    from keras.utils import Sequence
    from keras_preprocessing.image import Iterator

    if step_count is None and isinstance(batches, Iterator):
        batches = copy.copy(batches)
        batches.__class__ = type("Iterator", (type(batches), Sequence), {})
    return batches


def _order_updates(
    get_settings: SettingsProvider,
    original: Function,
    optimizer: Optimizer,
    *args: Any,
    **kwargs: Any,
) -> list[TensorLike]:
    """Add control dependencies between the step counter's increment and its reads.

    Without them, TensorFlow 1.15 ran either first. In Adam's first steps it mostly incremented
    first, which makes the first step 26% shorter. The other optimizers follow their formulas.
    """
    updates = original(optimizer, *args, **kwargs)
    increment_op = updates[0].op
    is_adam = any(base.__name__ == "Adam" for base in type(optimizer).__mro__)
    increments_first = is_adam and not get_settings().read_step_count_first
    for read_op in optimizer.iterations.value().consumers():
        if read_op._id <= increment_op._id:
            continue  # It belongs to another model that shares the optimizer.
        if increments_first:
            read_op._add_control_input(increment_op)
        else:
            increment_op._add_control_input(read_op)
    return updates


def _read_h5_item(original: Function, h5_dict: object, key: str) -> object:
    """Return an empty `weight_names` as a list: NumPy rejects the truth value of an empty array."""
    value = original(h5_dict, key)
    return [] if key == "weight_names" and not len(value) else value


def _get_incoming_shape(original: Function, incoming: TensorLike) -> object:
    """Treat a list of tensors as a vector of objects, as `np.shape` used to."""
    if isinstance(incoming, list | tuple) and incoming and hasattr(incoming[0], "graph"):
        return (len(incoming),)
    return original(incoming)
