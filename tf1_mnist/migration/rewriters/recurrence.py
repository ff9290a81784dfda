"""Joins the unrolled steps of a cell into one recurrent layer."""

import itertools
import logging

import numpy as np

from tf1_mnist.migration.ir.layers import Weights
from tf1_mnist.migration.ir.nodes import (
    Dependency,
    Node,
    UnsupportedError,
    collect_nodes,
    create_constant,
    derive_weight,
    is_same_weight,
)
from tf1_mnist.migration.ir.op_parameters import (
    DropoutParameters,
    RecurrenceParameters,
    TimeStepParameters,
    UnprojectedStepParameters,
)
from tf1_mnist.migration.rewriters.cell_steps import CellStep, find_cell_steps, skip_dropout
from tf1_mnist.migration.rewriters.linear_forms import LinearForm
from tf1_mnist.migration.tracing.op_execution import execute_op

_logger = logging.getLogger(__name__)


def rewrite_recurrent_layers(output: Node) -> None:
    """Turn the output of each cell step, in place, into a "TimeStep" of a "Recurrence".

    Args:
        output: The model's output.

    Raises:
        UnsupportedError: If a cell has no equivalent layer, as with a nonzero initial state.
    """
    replacements: dict[Node, Node] = {}
    for steps in _group_steps(find_cell_steps(collect_nodes(output))):
        first_step = steps[0]
        # A backward cell has taken only one step when the forward cell takes its last.
        has_initial_state = any(operand.is_static for operand in first_step.gates[0].kernels)
        if len(steps) > 1 or (has_initial_state and first_step.layer_type != "SimpleRNN"):
            replacements |= _UnrolledCell(steps).create_replacements()
            _logger.debug(
                "rewrite_recurrent_layers: %d steps from %r -> %s",
                len(steps),
                first_step.output.name,
                first_step.layer_type,
            )
    # The nodes keep their identity, because one layer's steps are the inputs of the next layer.
    for node, replacement in replacements.items():
        node.op = replacement.op
        node.inputs = replacement.inputs
        node.attributes = replacement.attributes
        node.parameters = replacement.parameters


def rewrite_lstm_projection(node: Node) -> Node | None:
    """Replace the projection of an LSTM's output, which its cell includes, by a "TimeStep"."""
    if node.op != "MatMul":
        return None
    step = node.inputs[0]
    if isinstance(step.parameters, UnprojectedStepParameters):
        return node.create_replacement(TimeStepParameters(step.parameters.index), step.inputs)
    return None


def _group_steps(steps: list[CellStep]) -> list[list[CellStep]]:
    """Group the steps into sequences in which each step continues the previous one."""
    sequences: dict[Node, list[CellStep]] = {}  # By the state of their last step.
    for step in steps:
        sequence = []
        for state in step.previous_states:
            if state in sequences and _is_same_cell(step, sequences[state][-1]):
                sequence = sequences.pop(state)
                break
        sequence.append(step)
        sequences[step.state] = sequence
    return list(sequences.values())


def _is_same_cell(step: CellStep, other: CellStep) -> bool:
    kernel_pairs = itertools.product(
        step.gates[0].kernels.values(), other.gates[0].kernels.values()
    )
    return step.layer_type == other.layer_type and any(
        is_same_weight(kernel, other_kernel) for kernel, other_kernel in kernel_pairs
    )


class _UnrolledCell:
    """The consecutive steps of one cell."""

    def __init__(self, steps: list[CellStep]) -> None:
        self._steps = steps
        self._layer_type = steps[0].layer_type
        self._op_name = steps[0].output.name
        self._outputs = {step.output for step in steps}
        # Simplification may have removed the terms for the zero state from the first step.
        self._template = steps[1] if len(steps) > 1 else steps[0]
        operands = self._template.gates[0].kernels
        states = [operand for operand in operands if self._is_state(operand)]
        if not states or len(operands) == 1:
            reason = "the gates do not read both the input and the previous state"
            raise UnsupportedError(self._layer_type, self._op_name, reason)
        self._state = states[0]
        product = skip_dropout(self._state)
        self._projection = product.inputs[1] if product.op == "MatMul" else None

    def create_replacements(self) -> dict[Node, Node]:
        """Return the replacement of each step's output, and of an LSTM's last cell state."""
        self._check_initial_state()
        recurrence = self._create_recurrence()
        step_type = UnprojectedStepParameters if self._projection else TimeStepParameters
        replacements = {
            step.output: step.output.create_replacement(step_type(index), [recurrence])
            for index, step in enumerate(self._steps)
        }
        if self._layer_type == "LSTM":
            cell_state = self._steps[-1].state
            replacements[cell_state] = cell_state.create_replacement("Memory", [recurrence])
        return replacements

    def _is_state(self, operand: Node) -> bool:
        node = skip_dropout(operand)
        if node.is_static:
            return True
        unprojected = node.inputs[0] if node.op == "MatMul" else node
        return unprojected in self._outputs

    def _get_inputs(self, gate: LinearForm) -> list[Node]:
        """Return the gate's operands that belong to the input sequence."""
        return [node for node in gate.kernels if node.is_data and not self._is_state(node)]

    def _check_initial_state(self) -> None:
        first_step = self._steps[0]
        operands = list(first_step.gates[0].kernels)
        if self._layer_type != "SimpleRNN":
            operands += first_step.previous_states
        inputs = self._get_inputs(first_step.gates[0])
        initial_states = [operand for operand in operands if operand not in inputs]
        # An initial state that is computed from the data looks like one more input.
        input_counts = {len(self._get_inputs(step.gates[0])) for step in self._steps}
        if len(input_counts) > 1 or not all(map(_is_constant_zero, initial_states)):
            reason = "the initial state is not zero"
            raise UnsupportedError(self._layer_type, self._op_name, reason)

    def _create_recurrence(self) -> Node:
        sequence = [self._concatenate_inputs(step) for step in self._steps]
        dropouts = {}
        if _has_shared_dropout_mask(sequence):  # As a Keras layer's `dropout` option does.
            dropouts["dropout"] = sequence[0]
            sequence = [skip_dropout(node) for node in sequence]
        if self._state.op == "Dropout":
            dropouts["recurrent_dropout"] = self._state
        options = dict(self._template.options)
        for option, dropout in dropouts.items():
            options[option] = dropout.get_parameters(DropoutParameters).rate
        parameters = RecurrenceParameters(self._layer_type, options, self._assemble_weights())
        recurrence = self._steps[0].output.create_replacement(parameters, sequence)
        recurrence.always_training = any(node.always_training for node in dropouts.values())
        return recurrence

    def _concatenate_inputs(self, step: CellStep) -> Node:
        inputs = self._get_inputs(step.gates[0])
        if len(inputs) == 1:
            return inputs[0]
        axis = create_constant(np.int32(1))
        return execute_op("ConcatV2", [*inputs, axis], self._op_name, N=len(inputs))[0]

    def _assemble_weights(self) -> Weights:
        gates, reset_term = self._template.gates, self._template.reset_term
        input_kernels = []
        for gate in gates:
            kernels = [gate.kernels[operand] for operand in self._get_inputs(gate)]
            input_kernels.append(_concatenate_weights(kernels, axis=0))
        recurrent_kernels = []
        for form in [*gates, reset_term] if reset_term else gates:
            recurrent_kernels += [
                kernel for operand, kernel in form.kernels.items() if self._is_state(operand)
            ]
        weights: Weights = {
            "kernel": _concatenate_weights(input_kernels, axis=1),
            "recurrent": _concatenate_weights(recurrent_kernels, axis=1),
        }
        bias = _concatenate_weights([gate.bias for gate in gates], axis=0)
        if reset_term:
            bias = derive_weight(_stack_gru_biases, bias, reset_term.bias)
        if bias.dependencies or bias.value.any():
            weights["bias"] = bias
        if peepholes := [vector for gate in gates for vector in gate.vectors.values()]:
            weights["peepholes"] = derive_weight(lambda *rows: np.stack(rows), *peepholes)
        if self._projection:
            weights["projection"] = self._projection
        return weights


def _has_shared_dropout_mask(sequence: list[Node]) -> bool:
    if any(node.op != "Dropout" for node in sequence):
        return False
    return len({node.get_parameters(DropoutParameters).mask for node in sequence}) == 1


def _is_constant_zero(node: Node) -> bool:
    is_constant = not node.dependencies & (Dependency.DATA | Dependency.VARIABLE)
    return is_constant and not node.value.any()


def _concatenate_weights(weights: list[Node], *, axis: int) -> Node:
    return derive_weight(lambda *values: np.concatenate(values, axis), *weights)


def _stack_gru_biases(input_bias: np.ndarray, candidate_bias: np.ndarray) -> np.ndarray:
    """Add the row of recurrent biases that `reset_after` needs. Those of the two gates are 0."""
    return np.stack([input_bias, np.pad(candidate_bias, (2 * len(candidate_bias), 0))])
