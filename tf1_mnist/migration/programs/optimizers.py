"""Recovers the optimiser of a training step, with its learning rate and its clipping."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.programs.capture import SEVERAL_OPTIMISERS
from tf1_mnist.migration.programs.clipping import clipping_of
from tf1_mnist.migration.programs.literals import Part
from tf1_mnist.migration.programs.schedules import schedule_of
from tf1_mnist.migration.programs.tensors import behind, sources
from tf1_mnist.migration.programs.training_step import TrainingStep
from tf1_mnist.migration.programs.update_rules import class_source
from tf1_mnist.tf_compat.imports import Tensor

_BETAS = {"beta1": "beta_1", "beta2": "beta_2", "epsilon": "epsilon"}
_RMS = {"rho": "rho", "momentum": "momentum", "epsilon": "epsilon"}
# For each kernel: Keras' class, Keras' names for the kernel's inputs, and further arguments.
_KERNELS: dict[str, tuple[str, dict[str, str], dict[str, Any]]] = {
    "GradientDescent": ("SGD", {}, {}),
    "Momentum": ("SGD", {"momentum": "momentum"}, {}),
    "Adam": ("Adam", _BETAS, {}),
    "AdaMax": ("Adamax", _BETAS, {}),
    "RMSProp": ("RMSprop", _RMS, {}),
    "CenteredRMSProp": ("RMSprop", _RMS, {"centered": True}),
    "Adagrad": ("Adagrad", {}, {"epsilon": 0.0}),
    "Adadelta": ("Adadelta", {"rho": "rho", "epsilon": "epsilon"}, {}),
}
_KERAS_2 = {
    "SGD": ["momentum", "nesterov"],
    "Adam": ["beta_1", "beta_2", "epsilon", "amsgrad"],
    "Adamax": ["beta_1", "beta_2", "epsilon"],
    "Adadelta": ["rho", "epsilon"],
    "RMSprop": ["rho", "epsilon"],
    "Adagrad": ["epsilon"],
}
# Keras 3's defaults, where they need no mention.
_USUAL = {"beta_1": 0.9, "beta_2": 0.999, "momentum": 0, "nesterov": False, "amsgrad": False}


@dataclass(frozen=True)
class Optimizer:
    name: str
    """The class, as train.py calls it."""
    rate: Part
    arguments: dict[str, Any]
    definition: str = ""
    start: tuple[str, float] | None = None
    """Which of its variables do not start at 0, and their value."""


def optimizer_of(step: TrainingStep) -> Optimizer:
    config = step.capture.keras_optimizer
    found = _of_keras_2(step, config) if config else _of_kernels(step)
    usual = {key for key, value in _USUAL.items() if found.arguments.get(key) == np.float32(value)}
    arguments = {key: value for key, value in found.arguments.items() if key not in usual}
    return dataclasses.replace(found, arguments=arguments)


def _of_kernels(step: TrainingStep) -> Optimizer:
    ops = [step.graph.get_operation_by_name(name) for name in step.capture.updates]
    inputs = [
        dict(zip((a.name for a in op.op_def.input_arg), op.inputs, strict=True)) for op in ops
    ]
    if any("Apply" not in op.type for op in ops):
        raise InputError("It updates its weights by hand, not with an optimiser of tf.train.")
    rates = {behind(each.get("lr", each.get("alpha"))) for each in inputs}
    if len(rates) > 1 or len(ops) > len(step.capture.trained):
        raise InputError(SEVERAL_OPTIMISERS)
    kernel = re.sub("^(Resource)?Apply", "", ops[0].type)
    if kernel not in _KERNELS or len({op.type for op in ops}) > 1:
        raise InputError(f"It trains with {ops[0].type}, for which Keras 3 has no exact equal.")
    name, settings, more = _KERNELS[kernel]
    for tensor in (inputs[0][key] for key in settings):
        if np.ptp(_at_each_step(step, tensor)):
            raise InputError(f"It changes {tensor.op.name} as it trains, and Keras cannot.")
    arguments = step.evaluate({new: inputs[0][old] for old, new in settings.items()}) | more
    arguments |= clipping_of(step, inputs)

    step.reset()
    rate = _rate(step, rates.pop())
    found = Optimizer(f"keras.optimizers.{name}", rate, arguments)
    nesterov = "use_nesterov" in ops[0].node_def.attr and ops[0].get_attr("use_nesterov")
    if kernel == "Momentum" and not isinstance(rate.value, float):
        name = "Nesterov" * nesterov + "Momentum"
        return dataclasses.replace(found, name=name, definition=class_source(name))
    if kernel == "Momentum":
        arguments["nesterov"] = nesterov
    if kernel == "Adagrad":
        arguments["initial_accumulator_value"] = _first_value(step, inputs[0]["accum"])
    if "ms" in inputs[0]:
        return dataclasses.replace(found, start=("velocity", _first_value(step, inputs[0]["ms"])))
    return found


def _of_keras_2(step: TrainingStep, config: dict[str, Any]) -> Optimizer:
    name = config["class"]
    with_kernel = name == "RMSprop" and (config.get("momentum") or config.get("centered"))
    if name not in _KERAS_2 or with_kernel or config["rate_variable"] not in step.capture.series:
        raise InputError(f"It trains with Keras 2's {name}, for which Keras 3 has no exact equal.")
    arguments = {key: config[key] for key in _KERAS_2[name] if key in config}
    if norm := config.get("clipnorm"):
        arguments["clipnorm" if config["clips_each"] else "global_clipnorm"] = norm
    if value := config.get("clipvalue"):
        arguments["clipvalue"] = value
    rates = step.capture.series[config["rate_variable"]]
    decay = config.get("decay", 0)
    rate = schedule_of(rates / (1 + decay * np.arange(len(rates))), [decay])
    if name not in ("RMSprop", "Adagrad"):
        return Optimizer(f"keras.optimizers.{name}", rate, arguments)
    start = config.get("initial_accumulator_value")
    return Optimizer(name, rate, arguments, class_source(name), start and ("accumulator", start))


def _first_value(step: TrainingStep, slot: Tensor) -> float:
    return step.copy.read_variables([slot.op.name])[slot.op.name].flat[0]


def _rate(step: TrainingStep, rate: Tensor) -> Part:
    constants = [each for each in sources([rate]) if each.op.type == "Const"]
    numbers = [c.op.get_attr("value") for c in constants if c.shape.rank == 0]
    values = [float(each) for t in numbers for each in (*t.float_val, *t.int_val, *t.int64_val)]
    return schedule_of(_at_each_step(step, rate), values)


def _at_each_step(step: TrainingStep, tensor: Tensor) -> np.ndarray:
    """A number of the graph that may depend on feeds, counters and what the program sets."""
    capture, read = step.capture, sources([tensor])
    if any(step.tensor(name) in read for name in [*capture.trained, *capture.examples]):
        raise InputError(f"It computes {tensor.op.name} from its weights or its data.")
    series = {name: each for name, each in capture.series.items() if step.tensor(name) in read}
    counters = [name for name in capture.values if name not in series and step.tensor(name) in read]
    if counters:
        before = capture.values
        step.evaluate(capture.targets)
        for name, after in step.copy.read_variables(counters).items():
            series[name] = before[name] + (after - before[name]) * np.arange(len(capture.sizes))
        step.reset()
    if not series:
        return np.array([step.evaluate(tensor)])
    if behind(tensor) in map(step.tensor, series):
        return next(iter(series.values()))
    states, places = np.unique(np.stack(list(series.values()), 1), axis=0, return_inverse=True)
    found = []
    for state in states:
        values = dict(zip(series, state, strict=True))
        step.copy.load_variables(
            {name: value for name, value in values.items() if name in capture.values}
        )
        feeds = {step.tensor(name): each for name, each in values.items() if name in capture.feeds}
        found.append(step.evaluate(tensor, feeds))
    step.reset()
    return np.array(found)[places.ravel()]
