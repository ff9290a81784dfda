"""Recognizes single time steps of LSTM, GRU and simple RNN cells."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tf1_mnist.migration.ir.layers import ActivationLayer, Options, RecurrentLayerType
from tf1_mnist.migration.ir.nodes import Node, derive_weight
from tf1_mnist.migration.ir.op_parameters import ActivationParameters
from tf1_mnist.migration.rewriters.linear_forms import LinearForm, extract_linear_form
from tf1_mnist.migration.rewriters.matching import Pattern, match_pattern

_CLIP_PATTERNS: list[Pattern] = [
    ("ClipByValue", "x", "min", "max"),
    ("Maximum", ("Minimum", "x", "max"), "min"),
]
_CELL_STATE_PATTERN: Pattern = (
    "Add",
    ("Mul", "previous_state", "forget_gate"),
    ("Mul", "input_gate", "candidate"),
)
_GRU_PATTERN: Pattern = (
    "Add",
    ("Mul", "update_gate", "gated"),
    ("Mul", ("Sub", 1, "update_gate"), "complement"),
)


@dataclass(eq=False, kw_only=True)
class CellStep:
    """One time step of a recurrent cell.

    Attributes:
        layer_type: The type of the cell.
        output: The step's output.
        state: The node that links the next step to this one: an LSTM's cell state, or `output`.
        previous_states: The candidates for the `state` of the previous step.
        gates: The input of each gate, in Keras' order.
        options: The options of the recurrent layer.
        reset_term: The part of a GRU's candidate to which the reset gate applies after the kernel.
        unclipped_state: An LSTM's cell state before clipping, if it is clipped.
    """

    layer_type: RecurrentLayerType
    output: Node
    state: Node
    previous_states: list[Node] = field(default_factory=list)
    gates: list[LinearForm]
    options: Options
    reset_term: LinearForm | None = None
    unclipped_state: Node | None = None


class _GRUCandidate(NamedTuple):
    reset_gate: Node
    linear_form: LinearForm
    """The candidate's input, without the multiplication by the reset gate."""
    reset_term: LinearForm | None


def find_cell_steps(nodes: Iterable[Node]) -> list[CellStep]:
    """Return the cell steps among `nodes`, which must be in topological order."""
    steps: dict[Node, CellStep] = {}
    for node in nodes:
        if not node.is_data or len(node.shape) != 2:
            continue
        step = (
            _match_lstm(node)
            or _match_lstm_cell_state(node)
            or _match_gru(node)
            or _match_simple_rnn(node)
        )
        if step:
            # An LSTM step matches at its cell state, clipped state and output. The last match wins.
            if step.unclipped_state:
                steps.pop(step.unclipped_state, None)
            steps[step.state] = step
    return list(steps.values())


def skip_dropout(node: Node) -> Node:
    """Return the input of a "Dropout" node, or any other node itself."""
    return node.inputs[0] if node.op == "Dropout" else node


def _match_lstm(node: Node) -> CellStep | None:
    for captures in match_pattern(node, ("Mul", "output_gate", "activated_state")):
        if captures["output_gate"].op != "Activation":
            continue
        if step := _match_lstm_cell_state(_skip_activation(captures["activated_state"])):
            output_gate = _extract_gate(captures["output_gate"])
            # The next step's forget gate also multiplies this cell state, but reads other tensors.
            if _get_gate_inputs(output_gate) == _get_gate_inputs(step.gates[0]):
                return dataclasses.replace(step, output=node, gates=[*step.gates, output_gate])
    return None


def _match_lstm_cell_state(node: Node) -> CellStep | None:
    """Match an LSTM step up to its cell state. Some models use no more of the last step."""
    for captures in match_pattern(node, *_CLIP_PATTERNS):
        limit = captures["max"].fill_value
        if limit and (step := _match_lstm_cell_state(captures["x"])):
            options = step.options | {"clip": limit}
            return dataclasses.replace(
                step, output=node, state=node, options=options, unclipped_state=step.state
            )
    for captures in match_pattern(node, _CELL_STATE_PATTERN):
        input_gate, forget_gate = captures["input_gate"], captures["forget_gate"]
        gate_activation = _get_activation(forget_gate)
        if gate_activation is None or _get_activation(input_gate) != gate_activation:
            continue
        gates = [_extract_gate(gate) for gate in (input_gate, forget_gate, captures["candidate"])]
        if all(gate.kernels and not gate.other_terms for gate in gates):
            return CellStep(
                layer_type="LSTM",
                output=node,
                state=node,
                previous_states=[captures["previous_state"]],
                gates=gates,
                options={
                    "activation": _get_activation(captures["candidate"]),
                    "recurrent_activation": gate_activation,
                },
            )
    return None


def _match_gru(node: Node) -> CellStep | None:
    for captures in match_pattern(node, _GRU_PATTERN):
        if captures["update_gate"].op != "Activation":
            continue
        # Keras' update gate weights the previous state. In some programs it weights the candidate.
        gated, complement = captures["gated"], captures["complement"]
        for state, candidate, is_inverted in (gated, complement, False), (complement, gated, True):
            match = _match_gru_candidate(candidate, state)
            if match is None:
                continue
            update_gate = _extract_gate(captures["update_gate"])
            if is_inverted:
                update_gate = _negate_gate(update_gate)
            return CellStep(
                layer_type="GRU",
                output=node,
                state=node,
                previous_states=[state],
                gates=[update_gate, _extract_gate(match.reset_gate), match.linear_form],
                options={
                    "activation": _get_activation(candidate),
                    "recurrent_activation": _get_activation(match.reset_gate),
                    "reset_after": match.reset_term is not None,
                },
                reset_term=match.reset_term,
            )
    return None


def _match_gru_candidate(candidate: Node, state: Node) -> _GRUCandidate | None:
    if candidate.op != "Activation":
        return None
    form = _extract_gate(candidate)
    for term in [*form.kernels, *form.other_terms]:
        for captures in match_pattern(term, ("Mul", "reset_gate", "operand")):
            reset_gate, operand = captures["reset_gate"], captures["operand"]
            if reset_gate.op != "Activation" or reset_gate is state:
                continue
            if term in form.other_terms:  # reset_gate * (state @ kernel + bias)
                form.other_terms.remove(term)
                return _GRUCandidate(reset_gate, form, reset_term=extract_linear_form(operand))
            if skip_dropout(operand) is state or state.is_static:  # (reset_gate * state) @ kernel
                form.kernels[operand] = form.kernels.pop(term)
                return _GRUCandidate(reset_gate, form, reset_term=None)
    return None


def _match_simple_rnn(node: Node) -> CellStep | None:
    """Match any dense layer. It counts as a cell only if another step reuses its weights."""
    if node.op != "Activation":
        return None
    gate = _extract_gate(node)
    if not gate.kernels or gate.other_terms:
        return None
    operands = [skip_dropout(operand) for operand in gate.kernels]
    return CellStep(
        layer_type="SimpleRNN",
        output=node,
        state=node,
        previous_states=operands if len(operands) > 1 else [],
        gates=[gate],
        options={"activation": _get_activation(node)},
    )


def _extract_gate(node: Node) -> LinearForm:
    return extract_linear_form(_skip_activation(node))


def _negate_gate(gate: LinearForm) -> LinearForm:
    """Negate the kernels and the bias, because `1 - sigmoid(x)` equals `sigmoid(-x)`."""
    kernels = {
        operand: derive_weight(np.negative, kernel) for operand, kernel in gate.kernels.items()
    }
    return dataclasses.replace(gate, bias=derive_weight(np.negative, gate.bias), kernels=kernels)


def _get_gate_inputs(gate: LinearForm) -> set[Node]:
    return {skip_dropout(operand) for operand in gate.kernels if operand.is_data}


def _skip_activation(node: Node) -> Node:
    return node.inputs[0] if node.op == "Activation" else node


def _get_activation(node: Node) -> str | ActivationLayer | None:
    if isinstance(node.parameters, ActivationParameters):
        return node.parameters.to_argument()
    return None
