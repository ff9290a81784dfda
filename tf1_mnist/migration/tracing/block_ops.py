"""Expands the fused recurrent ops of `tf.contrib.rnn` into the ops of ordinary cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf1_mnist.migration.ir.nodes import Attributes, Node, create_constant
from tf1_mnist.migration.tracing.op_execution import execute_op

BLOCK_OPS = frozenset({"LSTMBlockCell", "BlockLSTM", "GRUBlockCell"})


def expand_block_op(
    op_type: str, inputs: Sequence[Node], name: str, attributes: Attributes
) -> Sequence[Node]:
    """Compute a fused recurrent op from elementary ops.

    Args:
        op_type: One of `BLOCK_OPS`.
        inputs: The op's inputs.
        name: The name of all resulting nodes.
        attributes: The op's attributes.

    Returns:
        One node for each of the op's outputs.
    """
    expander = _CellExpander(name, attributes)
    if op_type == "GRUBlockCell":
        return expander.expand_gru_step(*inputs)
    if op_type == "LSTMBlockCell":
        return expander.expand_lstm_step(*inputs)
    return expander.expand_lstm_sequence(*inputs)


class _LSTMOutputs(NamedTuple):
    """The outputs of LSTMBlockCell, in the op's order."""

    input_gate: Node
    cell_state: Node
    forget_gate: Node
    output_gate: Node
    candidate: Node
    activated_cell_state: Node
    hidden_state: Node


class _CellExpander:
    def __init__(self, name: str, attributes: Attributes) -> None:
        self._name = name
        self._attributes = attributes

    def expand_lstm_sequence(
        self, length: Node, sequence: Node, cell_state: Node, hidden_state: Node, *weights: Node
    ) -> list[Node]:
        step_inputs = execute_op("Unpack", [sequence], self._name, num=sequence.shape[0])
        steps = []
        for step_input in step_inputs[: int(length.value)]:
            step = self.expand_lstm_step(step_input, cell_state, hidden_state, *weights)
            cell_state, hidden_state = step.cell_state, step.hidden_state
            steps.append(step)
        return [
            self._apply_op("Pack", *values, N=len(steps)) for values in zip(*steps, strict=True)
        ]

    def expand_lstm_step(
        self, step_input: Node, cell_state: Node, hidden_state: Node, *weights: Node
    ) -> _LSTMOutputs:
        kernel, input_peephole, forget_peephole, output_peephole, bias = weights
        input_logits, candidate_logits, forget_logits, output_logits = self._compute_logits(
            step_input, hidden_state, kernel, bias, gate_count=4
        )
        forget_bias = create_constant(np.float32(self._attributes["forget_bias"]))
        forget_logits = self._apply_op("Add", forget_logits, forget_bias)
        input_gate = self._activate_gate(input_logits, cell_state, input_peephole)
        forget_gate = self._activate_gate(forget_logits, cell_state, forget_peephole)
        candidate = self._apply_op("Tanh", candidate_logits)
        cell_state = self._apply_op(
            "Add",
            self._apply_op("Mul", cell_state, forget_gate),
            self._apply_op("Mul", input_gate, candidate),
        )
        limit = np.float32(self._attributes["cell_clip"])
        if limit > 0:
            bounds = create_constant(-limit), create_constant(limit)
            cell_state = self._apply_op("ClipByValue", cell_state, *bounds)
        output_gate = self._activate_gate(output_logits, cell_state, output_peephole)
        activated_cell_state = self._apply_op("Tanh", cell_state)
        return _LSTMOutputs(
            input_gate=input_gate,
            cell_state=cell_state,
            forget_gate=forget_gate,
            output_gate=output_gate,
            candidate=candidate,
            activated_cell_state=activated_cell_state,
            hidden_state=self._apply_op("Mul", output_gate, activated_cell_state),
        )

    def expand_gru_step(self, step_input: Node, state: Node, *weights: Node) -> list[Node]:
        gate_kernel, candidate_kernel, gate_bias, candidate_bias = weights
        reset_logits, update_logits = self._compute_logits(
            step_input, state, gate_kernel, gate_bias, gate_count=2
        )
        reset_gate = self._apply_op("Sigmoid", reset_logits)
        update_gate = self._apply_op("Sigmoid", update_logits)
        reset_state = self._apply_op("Mul", reset_gate, state)
        (candidate_logits,) = self._compute_logits(
            step_input, reset_state, candidate_kernel, candidate_bias, gate_count=1
        )
        candidate = self._apply_op("Tanh", candidate_logits)
        candidate_weight = self._apply_op("Sub", create_constant(np.float32(1)), update_gate)
        new_state = self._apply_op(
            "Add",
            self._apply_op("Mul", update_gate, state),
            self._apply_op("Mul", candidate_weight, candidate),
        )
        return [reset_gate, update_gate, candidate, new_state]

    def _apply_op(self, op_type: str, *inputs: Node, **attributes: object) -> Node:
        return execute_op(op_type, inputs, self._name, **attributes)[0]

    def _compute_logits(
        self, step_input: Node, state: Node, kernel: Node, bias: Node, *, gate_count: int
    ) -> list[Node]:
        axis = create_constant(np.int32(1))
        features = self._apply_op("ConcatV2", step_input, state, axis, N=2)
        logits = self._apply_op("Add", self._apply_op("MatMul", features, kernel), bias)
        return execute_op("Split", [axis, logits], self._name, num_split=gate_count)

    def _activate_gate(self, logits: Node, cell_state: Node, peephole: Node) -> Node:
        if self._attributes["use_peephole"]:
            logits = self._apply_op("Add", logits, self._apply_op("Mul", cell_state, peephole))
        return self._apply_op("Sigmoid", logits)
