"""Hooks Keras 3's layers, optimizers and built-in steps, on any back end."""

from __future__ import annotations

import functools
import importlib
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras.src.backend.common import global_state

from tf1_mnist.instrumentation.probe import locations
from tf1_mnist.instrumentation.rewrite_probe.framework import (
    Location,
    ModelVariable,
    iterate_leaves,
)
from tf1_mnist.instrumentation.rewrite_probe.model_calls import ModelCall
from tf1_mnist.instrumentation.rewrite_probe.recorder import OptimizerStep, RewriteRecorder

_TENSOR_CLASSES = {
    "tensorflow": "TensorFlowTensors",
    "jax": "JaxTensors",
    "torch": "TorchFramework",
}
_RECURRENT_ROLES = {
    "kernel": "input_kernel",
    "recurrent_kernel": "recurrent_kernel",
    "bias": "recurrent_bias",
}
_RESULT_DEPENDENT_CALLBACKS = ("EarlyStopping", "ReduceLROnPlateau")
_creation_locations: weakref.WeakKeyDictionary[Any, Location] = weakref.WeakKeyDictionary()


class KerasFramework:
    """The `Framework` of Keras, which also takes NumPy arrays as tensors."""

    def __init__(self, tensors: Any) -> None:
        """`tensors` has the tensor operations of the back end."""
        self._tensors = tensors
        self.stateless_values: dict[int, Any] = {}
        """By the id of each variable, its latest value where that is passed and not stored."""

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, np.ndarray) or self._tensors.is_tensor(value)

    def to_numpy(self, tensor: Any) -> np.ndarray:
        return tensor if isinstance(tensor, np.ndarray) else self._tensors.to_numpy(tensor)

    def is_recording_gradients(self) -> bool:
        return self._tensors.is_recording_gradients()

    def detach_output(self, output: Any, inputs: list[Any]) -> Any:
        return self._tensors.detach_output(output, inputs)

    def take_rows(self, tensor: Any, indices: np.ndarray) -> Any:
        is_array = isinstance(tensor, np.ndarray)
        return tensor[indices] if is_array else self._tensors.take_rows(tensor, indices)

    def list_variables(self, model: Any) -> list[ModelVariable]:
        owners = {
            id(variable): layer
            for layer in model._flatten_layers()
            for variable in _list_own_variables(layer)
        }
        return [
            self.describe_variable(variable, owners.get(id(variable)))
            for variable in model.weights
            if "float" in variable.dtype
        ]

    def describe_variable(self, variable: Any, layer: Any = None) -> ModelVariable:
        """Return the description of `variable`, which belongs to `layer` if that is given."""
        cells = keras.layers.LSTMCell, keras.layers.GRUCell, keras.layers.SimpleRNNCell
        is_recurrent = isinstance(layer, cells)
        return ModelVariable(
            handle=_get_handle(variable),
            name=getattr(variable, "path", variable.name),
            role=_RECURRENT_ROLES.get(variable.name, "") if is_recurrent else "kernel",
            layer=str(id(layer)) if is_recurrent else "",
            framework="keras",
            location=None if layer is None else _creation_locations.get(layer),
            read=lambda: self._read_variable(variable),
            write=variable.assign,
        )

    def _read_variable(self, variable: Any) -> np.ndarray:
        if not isinstance(variable, keras.Variable):
            return variable.numpy()
        scope = global_state.get_global_attribute("stateless_scope")
        if scope and scope.get_current_value(variable) is None:
            return self.to_numpy(self.stateless_values.get(id(variable), variable._value))
        return np.asarray(keras.ops.convert_to_numpy(variable.value))


def install_hooks(recorder: RewriteRecorder) -> None:
    """Install the hooks in Keras and its back end, and make every step run eagerly."""
    if keras.__version__.startswith("2."):
        recorder.record_limit(f"it imports Keras {keras.__version__}, not Keras 3")
        return
    backend_name = keras.backend.backend()
    hooks = importlib.import_module(f"{__package__}.{backend_name}_hooks")
    if backend_name != "torch":  # Importing torch has installed its hooks.
        hooks.install_hooks(recorder)
    framework = KerasFramework(getattr(hooks, _TENSOR_CLASSES[backend_name])())
    warnings.filterwarnings("ignore", "Even though the `tf.config.experimental_run_functions")
    keras.Model.run_eagerly = property(lambda _: True, lambda *_: None)
    keras.Model.jit_compile = property(lambda _: False, lambda *_: None)
    for owner in (keras.Layer, keras.optimizers.Optimizer):
        _wrap_method(owner, "__init__", _record_creation)
    keras.datasets.mnist.load_data = _load_bundled_mnist
    _hook_layers(recorder, framework)
    _hook_optimizers(recorder, framework)
    _hook_steps(recorder, framework, is_stateless=backend_name == "jax")
    for name in _RESULT_DEPENDENT_CALLBACKS:
        reason = f"its training depends on its results ({name})"
        setattr(  # noqa: B010
            getattr(keras.callbacks, name),
            "on_epoch_end",
            lambda *_, reason=reason, **__: recorder.record_limit(reason),
        )


def _load_bundled_mnist(path: str = "mnist.npz") -> Any:
    """Return what Keras would download, anew in each isolated run."""
    from tf1_mnist.data import load_dataset

    dataset = load_dataset()
    return (
        (dataset.train_images.copy(), dataset.train_labels.copy()),
        (dataset.test_images.copy(), dataset.test_labels.copy()),
    )


def _wrap_method(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a method with `wrapper`, which gets the original as its first argument."""
    original = getattr(owner, name)
    setattr(
        owner,
        name,
        functools.wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs)),
    )


def _record_creation(original: Any, instance: Any, /, *args: Any, **kwargs: Any) -> None:
    original(instance, *args, **kwargs)
    _creation_locations[instance] = locations.get_user_location()


def _is_symbolic() -> bool:
    """Return whether Keras is calling a model only to infer its shapes."""
    return global_state.get_global_attribute("symbolic_scope") is not None


def _unbind(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *args, **kwargs: method(*args, **kwargs)


def _list_own_variables(layer: Any) -> list[Any]:
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def _get_handle(variable: Any) -> Any:
    """A PyTorch optimizer, and PyTorch's hooks, know a Keras variable by its parameter."""
    is_parameter = keras.backend.backend() == "torch" and isinstance(variable, keras.Variable)
    return variable._value if is_parameter else variable


def _hook_layers(recorder: RewriteRecorder, framework: KerasFramework) -> None:
    def call_layer(original: Any, layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if recorder.is_suspended:
            return original(layer, *args, **kwargs)
        function = functools.partial(original, layer)
        is_training = bool(kwargs.get("training"))
        call = ModelCall(framework, layer, function, args, kwargs, is_training)
        if _is_symbolic() or not call.list_tensors():
            with recorder.suspend():
                return call.run()
        # An unbuilt layer is taken to have weights.
        outputs = recorder.call_model(call) if layer.weights or not layer.built else call.run()
        for variable in _list_own_variables(layer):
            recorder.variables.record_use(_get_handle(variable))
        return outputs

    def call_stateless(
        original: Any, layer: Any, trainable_values: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        # It calls `call` and not `__call__`, after it has put the values in scope.
        own_call = vars(layer).get("call")
        vars(layer)["call"] = functools.partial(call_layer, _unbind(layer.call), layer)
        try:
            result = original(layer, trainable_values, *args, **kwargs)
        finally:
            del vars(layer)["call"]
            vars(layer).update({"call": own_call} if own_call else {})
        variables = [*layer.trainable_variables, *layer.non_trainable_variables]
        for variable, value in zip(variables, [*trainable_values, *result[1]]):
            if framework.is_tensor(value):
                framework.stateless_values[id(variable)] = framework.to_numpy(value)
        return result

    _wrap_method(keras.Layer, "__call__", call_layer)
    _wrap_method(keras.Layer, "stateless_call", call_stateless)


def _hook_optimizers(recorder: RewriteRecorder, framework: KerasFramework) -> None:
    def apply_gradients(
        original: Any, optimizer: Any, grads: Any, trainable_variables: Any = None
    ) -> Any:
        if recorder.is_suspended or _is_symbolic():
            return original(optimizer, grads, trainable_variables)
        variables = list(trainable_variables or optimizer._trainable_variables)

        def get_gradients() -> list[tuple[ModelVariable, np.ndarray]]:
            return [
                (framework.describe_variable(variable), np.array(keras.ops.convert_to_numpy(grad)))
                for variable, grad in zip(variables, grads)
                if grad is not None
            ]

        with recorder.suspend():
            learning_rate = float(keras.ops.convert_to_numpy(optimizer.learning_rate))
        return recorder.run_step(
            OptimizerStep(
                optimizer=optimizer,
                location=_creation_locations.get(optimizer),
                learning_rate=learning_rate,
                get_gradients=get_gradients,
                apply=lambda: original(optimizer, grads, variables),
                skip=lambda: optimizer._iterations.assign_add(1),
            )
        )

    _wrap_method(keras.optimizers.Optimizer, "apply", apply_gradients)


def _hook_steps(recorder: RewriteRecorder, framework: KerasFramework, is_stateless: bool) -> None:
    """Skip the whole of the built-in `train_step` and `test_step`, their metrics included."""
    logs: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()

    def list_batches(data: Any) -> list[np.ndarray]:
        with recorder.suspend():
            tensors = filter(framework.is_tensor, iterate_leaves(data))
            return [framework.to_numpy(tensor) for tensor in tensors]

    def run_real_step(name: str, original: Any, model: Any, *args: Any) -> Any:
        result = original(model, *args)
        logs.setdefault(model, {})[name] = result[0] if is_stateless else result
        return result

    def run_train_step(original: Any, model: Any, *args: Any) -> Any:
        with recorder.collect_sources(list_batches(args[-1])):
            if recorder.is_observed or "train" not in logs.get(model, {}):
                return run_real_step("train", original, model, *args)
            recorder.record_loss(None, None)
            if not is_stateless:
                model.optimizer.apply([], [])
                return dict(logs[model]["train"])
            trainable, non_trainable, slots, metrics = args[0]
            _, slots = model.optimizer.stateless_apply(slots, [], trainable)
            return dict(logs[model]["train"]), (trainable, non_trainable, slots, metrics)

    def run_test_step(original: Any, model: Any, *args: Any) -> Any:
        if not recorder.position:
            return original(model, *args)
        if "test" not in logs.get(model, {}):
            return run_real_step("test", original, model, *args)
        inputs, _, _ = keras.utils.unpack_x_y_sample_weight(args[-1])
        recorder.record_evaluation_inputs(list_batches(inputs))
        return (dict(logs[model]["test"]), args[0]) if is_stateless else dict(logs[model]["test"])

    _wrap_method(keras.Model, "train_step", run_train_step)
    _wrap_method(keras.Model, "test_step", run_test_step)
