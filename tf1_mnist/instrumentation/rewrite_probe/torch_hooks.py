"""Hooks PyTorch's modules, functions and optimizers, also beneath Keras' torch back end."""

from __future__ import annotations

import functools
import random
import statistics
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from tf1_mnist.instrumentation.probe import locations
from tf1_mnist.instrumentation.rewrite_probe.framework import (
    Location,
    ModelVariable,
    iterate_leaves,
)
from tf1_mnist.instrumentation.rewrite_probe.model_calls import ModelCall
from tf1_mnist.instrumentation.rewrite_probe.provenance import Tag, convert_mask_to_uniform
from tf1_mnist.instrumentation.rewrite_probe.recorder import OptimizerStep, RewriteRecorder

_RECURRENT_ROLES = {
    "weight_ih": "input_kernel",
    "weight_hh": "recurrent_kernel",
    "bias_ih": "recurrent_bias",
    "bias_hh": "recurrent_bias",
}
_DROPOUT_FUNCTIONS = {nn.functional.dropout, nn.functional.dropout1d, nn.functional.dropout2d}
_DISTRIBUTIONS = {
    torch.rand: "uniform",
    torch.rand_like: "uniform",
    torch.randn: "normal",
    torch.randn_like: "normal",
}
_creation_locations: weakref.WeakKeyDictionary[Any, Location] = weakref.WeakKeyDictionary()


class TorchFramework:
    """The `Framework` of PyTorch."""

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor) and not value.is_meta

    def to_numpy(self, tensor: Any) -> np.ndarray:
        return tensor.numpy(force=True)

    def is_recording_gradients(self) -> bool:
        return torch.is_grad_enabled()

    def detach_output(self, output: Any, inputs: list[Any]) -> Any:
        output = output.detach().clone()
        if not (torch.is_grad_enabled() and output.is_floating_point()):
            return output
        # A gradient penalty differentiates the output with respect to the inputs.
        connections = [0 * tensor.sum() for tensor in inputs if getattr(tensor, "requires_grad", 0)]
        return output.requires_grad_() + sum(connections)

    def take_rows(self, tensor: Any, indices: np.ndarray) -> Any:
        return tensor[indices]

    def list_variables(self, model: Any) -> list[ModelVariable]:
        variables = []
        for prefix, module in model.named_modules(prefix=type(model).__name__):
            for name, tensor in [
                *module.named_parameters(recurse=False),
                *module.named_buffers(recurse=False),
            ]:
                if tensor.is_floating_point():
                    variables.append(_describe_tensor(tensor, prefix, name, module))
        return variables


def install_hooks(recorder: RewriteRecorder) -> None:
    """Seed PyTorch, and install the hooks."""
    torch.manual_seed(random.getrandbits(32))  # Keras takes its seeds from `random` too.
    _hook_modules(recorder)
    _hook_optimizers(recorder)
    _hook_data_loaders(recorder)
    _FunctionHooks(recorder).__enter__()


def _describe_tensor(tensor: Any, prefix: str, name: str, module: Any = None) -> ModelVariable:
    role = layer = ""
    if isinstance(module, nn.Linear) and name == "weight":
        role = "linear"
    elif isinstance(module, nn.Embedding):
        role = "kernel"
    elif isinstance(module, (nn.RNNBase, nn.RNNCellBase)):
        # The rest of a name such as weight_ih_l1_reverse identifies the cell.
        stem = "_".join(name.split("_")[:2])
        role, layer = _RECURRENT_ROLES.get(stem, ""), f"{id(module)}{name[len(stem) :]}"
    return ModelVariable(
        handle=tensor,
        name=f"{prefix}.{name}",
        role=role,
        layer=layer,
        framework="torch",
        location=None if module is None else _creation_locations.get(module),
        read=lambda: tensor.numpy(force=True),
        write=lambda value: tensor.data.copy_(torch.from_numpy(value)),
    )


def _hook_modules(recorder: RewriteRecorder) -> None:
    original_init, original_call = nn.Module.__init__, nn.Module.__call__

    @functools.wraps(original_init)
    def initialize_module(module: Any, *args: Any, **kwargs: Any) -> None:
        original_init(module, *args, **kwargs)
        _creation_locations[module] = locations.get_user_location()

    def call_module(module: Any, *args: Any, **kwargs: Any) -> Any:
        function = functools.partial(original_call, module)
        if recorder.is_suspended or next(module.parameters(), None) is None:
            return function(*args, **kwargs)
        call = ModelCall(TorchFramework(), module, function, args, kwargs, module.training)
        return recorder.call_model(call)

    nn.Module.__init__, nn.Module.__call__ = initialize_module, call_module


def _hook_optimizers(recorder: RewriteRecorder) -> None:
    original_init = torch.optim.Optimizer.__init__
    hooked_classes = set()

    @functools.wraps(original_init)
    def initialize_optimizer(optimizer: Any, *args: Any, **kwargs: Any) -> None:
        original_init(optimizer, *args, **kwargs)
        _creation_locations[optimizer] = locations.get_user_location()
        if type(optimizer) not in hooked_classes:
            hooked_classes.add(type(optimizer))
            type(optimizer).step = _wrap_step(recorder, type(optimizer).step)

    torch.optim.Optimizer.__init__ = initialize_optimizer

    def step_on_plateau(*_: Any, **__: Any) -> None:
        recorder.record_limit("its learning rate depends on its results (ReduceLROnPlateau)")

    torch.optim.lr_scheduler.ReduceLROnPlateau.step = step_on_plateau


def _wrap_step(recorder: RewriteRecorder, original_step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original_step)
    def run_step(optimizer: Any, closure: Callable[[], Any] | None = None) -> Any:
        if recorder.is_suspended:
            return original_step(optimizer, *filter(None, [closure]))
        if isinstance(optimizer, torch.optim.LBFGS):
            recorder.record_limit("LBFGS evaluates the loss several times in a step")
        with torch.enable_grad():
            loss = closure() if closure else None

        def list_parameters() -> list[tuple[Any, float]]:
            """Return each parameter with a gradient, and its coefficient of L2 weight decay."""
            is_builtin = type(optimizer).__module__.startswith("torch.")
            is_l2 = is_builtin and not optimizer.defaults.get("decoupled_weight_decay")
            is_l2 = is_l2 and not isinstance(optimizer, torch.optim.AdamW)
            return [
                (parameter, group.get("weight_decay", 0) if is_l2 else 0)
                for group in optimizer.param_groups
                for parameter in group["params"]
                if parameter.grad is not None
            ]

        def get_gradients() -> list[tuple[ModelVariable, np.ndarray]]:
            pairs = []
            for index, (parameter, decay) in enumerate(list_parameters()):
                if decay:  # In the original it is a loss term, which is amplified too.
                    parameter.grad += (recorder.gradient_scale - 1) * decay * parameter.data
                gradient = parameter.grad.to_dense() + decay * parameter.data
                variable = _describe_tensor(parameter, "parameters", str(index))
                pairs.append((variable, gradient.numpy(force=True)))
            return pairs

        recorder.run_step(
            OptimizerStep(
                optimizer=optimizer,
                location=_creation_locations.get(optimizer),
                learning_rate=statistics.fmean(
                    float(group.get("lr", np.nan)) for group in optimizer.param_groups
                ),
                get_gradients=get_gradients,
                apply=lambda: original_step(optimizer),
                get_penalty=lambda: sum(
                    decay / 2 * float(parameter.data.double().square().sum())
                    for parameter, decay in list_parameters()
                    if decay
                ),
            )
        )
        return loss

    return run_step


def _hook_data_loaders(recorder: RewriteRecorder) -> None:
    """Leave a loader's work on each example, and its random augmentation, untracked."""
    iterator_class = torch.utils.data.dataloader._BaseDataLoaderIter
    original_next = iterator_class.__next__

    def get_next_batch(iterator: Any) -> Any:
        with recorder.suspend(), torch._C.DisableTorchFunction():
            return original_next(iterator)

    iterator_class.__next__ = get_next_batch


class _FunctionHooks(torch.overrides.TorchFunctionMode):
    """Sees every tensor operation of the main thread."""

    def __init__(self, recorder: RewriteRecorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._handlers: dict[Any, Callable[..., Any]] = {
            torch.Tensor.backward: self._run_backward,
            torch.autograd.backward: self._run_backward,
            torch.autograd.grad: self._compute_gradients,
            torch.normal: self._draw_normal,
            torch.bernoulli: self._draw_bernoulli,
            torch.Tensor.bernoulli: self._draw_bernoulli,
            torch.Tensor.bernoulli_: self._draw_bernoulli,
            torch.Tensor.normal_: self._fill_with_draw,
            torch.Tensor.uniform_: self._fill_with_draw,
            **dict.fromkeys(_DROPOUT_FUNCTIONS, self._apply_dropout),
            **dict.fromkeys(_DISTRIBUTIONS, self._draw_standard),
        }

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if self._recorder.is_suspended:
            return function(*args, **kwargs)
        return self._handlers.get(function, self._run_tracked)(function, *args, **kwargs)

    def _run_tracked(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        is_assignment = function is torch.Tensor.__setitem__
        outputs = _list_tensors(args[0] if is_assignment else result)
        if not outputs:
            return result
        recorder, inputs, reads_weights = self._recorder, [], False
        for tensor in _list_tensors([args, kwargs]):
            is_weight = tensor.requires_grad and tensor.is_leaf and not self._has_tag(tensor)
            reads_weights |= is_weight
            if not is_weight:
                inputs.append(tensor)
            elif outputs[0].grad_fn:
                recorder.variables.record_use(tensor)
        if recorder.collected_sources is None:
            to_numpy = TorchFramework().to_numpy
            tag = recorder.provenance.combine_inputs(inputs, to_numpy, reads_weights=reads_weights)
            for output in outputs:
                if tag and not (output.requires_grad and output.is_leaf):
                    recorder.provenance.set_tag(output, tag)
        return result

    def _has_tag(self, tensor: Any) -> bool:
        tag = self._recorder.provenance.get_tag(tensor)
        return bool(tag and tag.is_derived)

    def _run_backward(self, function: Any, loss: Any, /, *args: Any, **kwargs: Any) -> None:
        recorder = self._recorder
        losses = _list_tensors(loss)
        output_gradient = next(iter(_list_tensors([args[:1], kwargs.get("gradient")])), 1)
        for tensor in losses:
            value = (
                float((tensor.detach() * output_gradient).sum()) if recorder.is_observed else None
            )
            recorder.record_loss(tensor, value)
        if recorder.is_observed:
            scaled = [tensor * recorder.gradient_scale for tensor in losses]
            function(scaled[0] if isinstance(loss, torch.Tensor) else scaled, *args, **kwargs)

    def _compute_gradients(self, function: Any, loss: Any, inputs: Any, /, **kwargs: Any) -> Any:
        recorder, parameters = self._recorder, _list_tensors(inputs)
        if not all(isinstance(tensor, nn.Parameter) for tensor in parameters):
            return self._run_tracked(function, loss, inputs, **kwargs)
        (tensor, *_) = _list_tensors(loss)
        recorder.record_loss(tensor, float(tensor.detach().sum()) if recorder.is_observed else None)
        if not recorder.is_observed:
            return tuple(map(torch.zeros_like, parameters))
        return function(tensor * recorder.gradient_scale, inputs, **kwargs)

    def _apply_dropout(
        self, function: Any, inputs: Any, /, p: float = 0.5, training: bool = True, **_: Any
    ) -> Any:
        if not training or not p or inputs.is_meta:
            return inputs
        is_elementwise = function is nn.functional.dropout
        shape = inputs.shape if is_elementwise else inputs.shape[:2] + (1,) * (inputs.ndim - 2)
        mask = function(torch.ones(shape, dtype=inputs.dtype), p, True)
        draw = convert_mask_to_uniform(mask.numpy() != 0, 1 - p)
        source = self._recorder.record_draw(mask, "uniform", draw, mask.numpy())
        outputs = inputs * mask
        if self._recorder.collected_sources is None:
            # Input dropout belongs to the model, so the batch is recorded before it.
            tag = self._recorder.provenance.combine_inputs(
                [inputs], TorchFramework().to_numpy, reads_weights=True
            )
            assert tag
            self._recorder.provenance.set_tag(outputs, Tag(tag.sources | {source}, True))
        return outputs

    def _draw_standard(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._record(function(*args, **kwargs), _DISTRIBUTIONS[function], 0, 1)

    def _draw_normal(
        self, function: Any, /, mean: Any = 0.0, std: Any = 1.0, *args: Any, **kwargs: Any
    ) -> Any:
        return self._record(function(mean, std, *args, **kwargs), "normal", mean, std)

    def _fill_with_draw(self, function: Any, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        function(tensor, *args, **kwargs)
        is_normal = function is torch.Tensor.normal_
        names = ("mean", "std") if is_normal else ("from", "to")
        parameters = dict(zip(names, (0, 1))) | dict(zip(names, args)) | kwargs
        first, second = parameters[names[0]], parameters[names[1]]
        if is_normal:
            return self._record(tensor, "normal", first, second)
        return self._record(tensor, "uniform", first, second - first)

    def _draw_bernoulli(self, function: Any, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        default = 0.5 if function is torch.Tensor.bernoulli_ else tensor
        probability = torch.as_tensor(args[0] if args else kwargs.get("p", default))
        mask = function(tensor, *args, **kwargs)
        if not mask.is_meta:
            actual = mask.numpy(force=True).copy()
            draw = convert_mask_to_uniform(actual != 0, probability.numpy(force=True))
            self._recorder.record_draw(mask, "uniform", draw, actual)
        return mask

    def _record(self, tensor: Any, distribution: str, offset: Any, scale: Any) -> Any:
        if not (tensor.is_meta or tensor.requires_grad):
            draw = ((tensor - offset) / scale).numpy(force=True)
            self._recorder.record_draw(tensor, distribution, draw, tensor.numpy(force=True).copy())
        return tensor


def _list_tensors(structure: Any) -> list[Any]:
    return list(filter(TorchFramework().is_tensor, iterate_leaves(structure)))
