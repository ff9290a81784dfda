"""Finds how the rewrite's variables, inputs and random draws correspond to the original's.

Roles, sizes and the order of use decide most of it. The rest, such as the channel order before a
flatten, is chosen so that the two programs' gradients agree.
"""

import dataclasses
import itertools
import logging
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.verification.rewrites.examples import ExampleTable, InputView, rank_counterparts
from tf1_mnist.verification.rewrites.layouts import (
    Layout,
    OriginalVariable,
    Pairing,
    RewriteVariable,
)
from tf1_mnist.verification.rewrites.recordings import OriginalRun, Record, RewriteRun
from tf1_mnist.verification.rewrites.replay import ReplayError
from tf1_mnist.verification.rewrites.results import UndecidedError
from tf1_mnist.verification.rewrites.step_replay import (
    Correspondence,
    DrawChoice,
    InputChoice,
    InputKey,
    StepReplayer,
    list_noise_draws,
)

_logger = logging.getLogger(__name__)
_MAX_EVALUATIONS = 150
_MAX_ALIGNED_DISTANCE = 1e-3
"""In cosine distance. Gradients this close have the right pairing, whatever else differs."""
_MIN_IMPROVEMENT = 0.8
_SCALE_FAULT = (
    "the model is given {name} in another scale or layout than it expects. TF1's loader scales "
    "pixels to [0, 1], and Keras' does not"
)
_TRANSPOSE_FAULT = "the model reads {name} by columns where the original reads rows, or the reverse"


class CorrespondenceSearch:
    """The options for a `Correspondence`, and a greedy search among them.

    Attributes:
        tables: The examples of each of the original's inputs that the rewrite has too.
    """

    def __init__(self, original: OriginalRun, rewrite: RewriteRun, replayer: StepReplayer) -> None:
        self._original, self._rewrite, self._replayer = original, rewrite, replayer
        self._evaluation_count = 0
        self.tables: dict[InputKey, ExampleTable] = {}
        self._records: list[Record] = []
        self._input_options: dict[InputKey, list[InputChoice]] = {}
        for optimizer in range(len(original.step_counts)):
            positions = list(rewrite.list_observed_steps(optimizer).values())
            if not positions:
                raise UndecidedError(f"no step of optimizer {optimizer + 1} could be observed")
            # The second step has noise on its weights, so that no two are alike.
            self._records.append(rewrite.read_step(positions[:2][-1]))
            self._list_input_options(optimizer)
        self._originals = _list_original_variables(original)
        self._rewrites = _list_rewrite_variables(rewrite, self._records)
        self._flattened_shapes = {
            (position_count, channel_count)
            for plan in original.step_plans
            for position_count, channel_count in plan["flattened_shapes"]
        }

    @property
    def is_exhausted(self) -> bool:
        """Whether the search ended at its limit, with options untried."""
        return self._evaluation_count > _MAX_EVALUATIONS

    def create_default(self) -> Correspondence:
        """Return the correspondence that roles, sizes and order suggest."""
        plans = self._original.step_plans
        forget_biases = [bias for plan in plans for bias in plan["forget_biases"]]
        has_torch_convolution = any(
            variable.fields["framework"] == "torch" and len(variable.shape) > 2
            for variable in self._rewrites
        )
        layout = Layout(
            channels_first=frozenset(self._flattened_shapes if has_torch_convolution else ()),
            forget_bias=next(iter(forget_biases), 0.0),
        )
        pairings = (
            self._create_pairing(dataclasses.replace(layout, has_tf1_cells=has_tf1_cells))
            for has_tf1_cells in (True, False)
        )
        pairing = min(pairings, key=lambda pairing: len(pairing.unpaired_originals))
        inputs = {key: options[0] for key, options in self._input_options.items() if options}
        return Correspondence(pairing, inputs)

    def refine(self, start: Correspondence) -> Correspondence:
        """Return the correspondence near `start` under which the gradients align best.

        Raises:
            UndecidedError: If an input has no counterpart, or the graph rejects the values.
        """
        for (_, name), options in self._input_options.items():
            if not options:
                raise UndecidedError(
                    f"no input of the rewrite has the size of the original's {name}"
                )
        current, distances = start, self._measure_distances(start)
        while not _is_aligned(distances):
            neighbor = self._find_best_neighbor(current, _MIN_IMPROVEMENT * sum(distances))
            if neighbor is None:
                break
            current, distances = neighbor
        return current

    def _find_best_neighbor(
        self, current: Correspondence, max_distance: float
    ) -> tuple[Correspondence, list[float]] | None:
        """Return the first neighbor that aligns the gradients, or else the best that is closer."""
        best = None
        for description, candidate in self._iterate_neighbors(current):
            self._evaluation_count += 1
            if self.is_exhausted:
                return None
            try:
                distances = self._measure_distances(candidate)
            except ReplayError:
                continue
            _logger.debug("%s: distance %.3g", description, sum(distances))
            if _is_aligned(distances):
                return candidate, distances
            has_fault = any(choice.fault for choice in candidate.inputs.values())
            if sum(distances) < max_distance and not has_fault:
                best, max_distance = (candidate, distances), sum(distances)
        return best

    def _create_pairing(self, layout: Layout) -> Pairing:
        return Pairing(self._originals, self._rewrites, layout)

    def _list_input_options(self, optimizer: int) -> None:
        candidates = self._rewrite.list_inputs(optimizer)
        for reference in self._original.list_inputs(optimizer):
            table = ExampleTable(InputView(reference))
            views = rank_counterparts(table, candidates)
            if reference.is_constant:
                # The rewrite need not have it as an input. The original's own array is fed then.
                views = [view for view in views if _has_same_rows(table, view)]
                if not views:
                    continue
            self.tables[optimizer, reference.name] = table
            options = list(map(InputChoice, views))
            draw_count = len(list_noise_draws(self._records[optimizer], reference))
            options += [InputChoice(None, index) for index in range(draw_count)]
            if views and views[0] != InputView(views[0].recorded):
                fault = _SCALE_FAULT.format(name=reference.name)
                options.append(InputChoice(InputView(views[0].recorded), fault=fault))
            if views and reference.size > 1 and math.isqrt(reference.size) ** 2 == reference.size:
                fault = _TRANSPOSE_FAULT.format(name=reference.name)
                options.append(InputChoice(views[0], is_transposed=True, fault=fault))
            self._input_options[optimizer, reference.name] = options

    def _iterate_neighbors(self, current: Correspondence) -> Iterator[tuple[str, Correspondence]]:
        """Yield the correspondences that differ from `current` in one choice."""
        for layout in self._iterate_layouts(current.pairing.layout):
            yield str(layout), dataclasses.replace(current, pairing=self._create_pairing(layout))
        for key, options in self._input_options.items():
            for index, option in enumerate(options):
                if option != current.inputs[key]:
                    inputs = {**current.inputs, key: option}
                    yield (
                        f"option {index} for {key[1]}",
                        dataclasses.replace(current, inputs=inputs),
                    )
        yield from itertools.islice(self._iterate_draw_choices(current), _MAX_EVALUATIONS // 4)
        layout = current.pairing.layout
        for swap in current.pairing.list_swaps():
            pairing = self._create_pairing(dataclasses.replace(layout, swaps=layout.swaps + swap))
            yield f"swap {swap}", dataclasses.replace(current, pairing=pairing)

    def _iterate_layouts(self, layout: Layout) -> Iterator[Layout]:
        for shape in sorted(self._flattened_shapes):
            yield dataclasses.replace(layout, channels_first=layout.channels_first ^ {shape})
        if any(
            not variable.fields["role"] and _is_square(variable.shape)
            for variable in self._rewrites
        ):
            yield dataclasses.replace(layout, transposes_squares=not layout.transposes_squares)

    def _iterate_draw_choices(
        self, current: Correspondence
    ) -> Iterator[tuple[str, Correspondence]]:
        draw_counts: dict[str, int] = {}
        for record in self._records:
            draw_counts |= self._replayer.build_feeds(record, current).draw_counts
        uniform_names = {
            op["tensor"]
            for plan in self._original.step_plans
            for op in plan["random_ops"]
            if op["distribution"] == "uniform"
        }
        for name, count in draw_counts.items():
            choices = [DrawChoice(index) for index in range(count)] if count > 1 else []
            if name in uniform_names:
                choices += [DrawChoice(index, is_flipped=True) for index in range(count)]
            for choice in choices:
                draws = {**current.draws, name: choice}
                yield f"{choice} for {name}", dataclasses.replace(current, draws=draws)

    def _measure_distances(self, correspondence: Correspondence) -> list[float]:
        """Return the cosine distance of each gradient that is more than rounding."""
        distances: list[float] = []
        for record in self._records:
            pairing = correspondence.pairing
            _, expected = self._replayer.compute_gradients(
                self._replayer.build_feeds(record, correspondence),
                pairing.convert_values(record.before),
            )
            distances += _compute_cosine_distances(
                expected, pairing.convert_values(record.gradients, is_gradient=True)
            )
        return distances


def _compute_cosine_distances(
    expected: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray]
) -> Iterator[float]:
    norms = {name: float(np.linalg.norm(array)) for name, array in actual.items()}
    min_norm = tolerances.STEP_TOLERANCE * max(norms.values(), default=0)
    for name in expected.keys() & actual.keys():
        if norms[name] > min_norm:
            product = norms[name] * float(np.linalg.norm(expected[name]))
            cosine = float(np.vdot(expected[name], actual[name])) / product if product else 0
            yield min(1, 1 - cosine) if math.isfinite(cosine) else 1


def _has_same_rows(table: ExampleTable, view: InputView) -> bool:
    """Return whether a first batch consists of the rows of a constant input, such as labels."""
    row_count = len(view.recorded.first_batch)
    if len(table.points) < 2 or row_count != len(table.view.recorded.first_batch):
        return False
    return bool((table.match_points(view.read_fingerprints(0, row_count)) >= 0).all())


def _is_aligned(distances: Sequence[float]) -> bool:
    return max(distances, default=0) <= _MAX_ALIGNED_DISTANCE


def _is_square(shape: Sequence[int]) -> bool:
    return len(shape) == 2 and shape[0] == shape[1]


def _list_original_variables(original: OriginalRun) -> list[OriginalVariable]:
    """Return the weights in the order of use, and then the other arrays in that of creation."""
    optimizers: dict[str, set[int]] = {}
    for plan in original.step_plans:
        for name in plan["weights"]:
            optimizers.setdefault(name, set()).add(plan["optimizer"])
    slots = {name for plan in original.step_plans for name in plan["slots"]}
    used_names = {
        name
        for plan in [*original.step_plans, *original.evaluation_plans]
        for name in plan["read_variables"]
    }
    used_names.update(name for writes in original.write_sequences for _, name, _ in writes)
    for name, fields in original.variables.items():
        is_array = fields["is_float"] and fields["shape"] and not fields["is_local"]
        if is_array and name in used_names and name not in slots:
            optimizers.setdefault(name, set())
    return [
        OriginalVariable(name, tuple(original.variables[name]["shape"]), frozenset(indices))
        for name, indices in optimizers.items()
    ]


def _list_rewrite_variables(
    rewrite: RewriteRun, records: Sequence[Record]
) -> list[RewriteVariable]:
    shapes = {index: value.shape for record in records for index, value in record.before.items()}
    return [
        RewriteVariable(
            index,
            rewrite.variables[index],
            shape,
            frozenset(record.optimizer for record in records if index in record.gradients),
        )
        for index, shape in sorted(shapes.items())
    ]
