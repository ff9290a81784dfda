"""`verify`: whether a Keras 3 or PyTorch program does what its TensorFlow 1 original does."""

import contextlib
import math
import os
import re
import shutil
import sys
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation import sources, tf1_environments
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.runner.program.reader import read_program
from tf1_mnist.verification.rewrites import source_analysis
from tf1_mnist.verification.rewrites.arithmetic import compare_observed_steps
from tf1_mnist.verification.rewrites.correspondence import CorrespondenceSearch
from tf1_mnist.verification.rewrites.distribution_tests import have_different_distributions
from tf1_mnist.verification.rewrites.inference import InferenceComparison
from tf1_mnist.verification.rewrites.initialization import compare_initial_values
from tf1_mnist.verification.rewrites.layouts import Pairing
from tf1_mnist.verification.rewrites.model_pair import ModelPair
from tf1_mnist.verification.rewrites.program_runs import ProgramRuns, start_programs
from tf1_mnist.verification.rewrites.recordings import OriginalRun, RewriteRun
from tf1_mnist.verification.rewrites.results import Aspect, Difference, UndecidedError, Verification
from tf1_mnist.verification.rewrites.run_comparison import (
    RunComparison,
    choose_observed_steps,
    compare_evaluation_data,
)
from tf1_mnist.verification.rewrites.step_replay import (
    Correspondence,
    StepReplayer,
    list_noise_draws,
)

AnyPath = str | os.PathLike[str]

_MAX_OPTIMIZERS = 16
_MOVING_STATISTIC = re.compile(r"moving_(mean|variance)$")
_NEVER_COMPARED = (
    "what the programs print, plot and save, such as a cost logged before or after its update",
    "the arithmetic between the observed steps",
)


def verify(
    original: AnyPath,
    rewrite: AnyPath,
    *,
    args: Sequence[str] = (),
    python: AnyPath | None = None,
    against_tf1: bool = False,
    timeout: float = 600,
    on_progress: Callable[[str], None] = lambda _: None,
) -> Verification:
    """Compare a Keras 3 or PyTorch program with its TensorFlow 1 original.

    Both run unmodified and in isolation, so neither changes a file.

    Args:
        original: The TensorFlow 1 script or notebook.
        rewrite: The Keras 3 or PyTorch script or notebook.
        args: The command-line arguments for both.
        python: The interpreter for the rewrite. By default, this process's.
        against_tf1: Whether the original runs on real TensorFlow 1.15, and not under the runner.
        timeout: The limit in seconds for the two programs to reach their last lines.
        on_progress: Called with a short description at the start of each stage.

    Returns:
        The verdict, the differences, and what was and was not compared.

    Raises:
        InputError: If a program cannot be read, or an argument is invalid.
    """
    paths = Path(original), Path(rewrite)
    for path in paths:
        read_program(path)
    if not timeout > 0:
        raise InputError(f"timeout is {timeout}. Give a number of seconds above 0.")
    if isinstance(args, str):
        raise InputError(f"args is the string {args!r}. Give a list of strings.")
    interpreter = shutil.which(os.path.expanduser(python or sys.executable))
    if interpreter is None:
        raise InputError(
            f"python is {str(python)!r}, which is no executable. Give a Python's path."
        )
    if against_tf1:
        tf1_environments.build_environment("1.15.5")

    result = Verification()
    with (
        start_programs(
            *paths,
            args=tuple(map(str, args)),
            interpreter=os.path.abspath(interpreter),
            against_tf1=against_tf1,
            timeout=timeout,
        ) as runs,
        _record_undecided(result),
    ):
        _compare_runs(runs, [sources.read_code(path) for path in paths], result, on_progress)
    aspects = typing.get_args(Aspect)
    result.differences.sort(key=lambda item: (item.step or math.inf, aspects.index(item.aspect)))
    if result.compared or result.differences:
        result.not_compared += _NEVER_COMPARED
    return result


@contextlib.contextmanager
def _record_undecided(result: Verification) -> Iterator[None]:
    """End the block at an `UndecidedError`, and keep its reason."""
    try:
        yield
    except UndecidedError as error:
        result.add_undecided(str(error))


def _compare_runs(
    runs: ProgramRuns, code: Sequence[str], result: Verification, on_progress: Callable[[str], None]
) -> None:
    on_progress("Running the original")
    original = runs.wait_for_original()
    if len(original.step_counts) > _MAX_OPTIMIZERS:
        raise UndecidedError(f"the original has more than {_MAX_OPTIMIZERS} optimizers")
    on_progress("Running the rewrite")
    rewrite, rewrite_problem = runs.wait_for_rewrite(choose_observed_steps(original))
    if rewrite_problem:
        result.add_undecided(rewrite_problem)
    if len(original.step_counts) != len(rewrite.step_counts):
        raise UndecidedError(
            f"the original runs {len(original.step_counts)} training ops separately, and the "
            f"rewrite has {len(rewrite.step_counts)} optimizers, so their steps cannot be paired"
        )

    on_progress("Comparing the arithmetic")
    replayer = StepReplayer(original, runs.client)
    search = CorrespondenceSearch(original, rewrite, replayer)
    correspondence = search.create_default()
    if _compare_variables(original, rewrite, correspondence.pairing, result):
        with _record_undecided(result):
            correspondence = search.refine(correspondence)
            _compare_models(ModelPair(rewrite, replayer, correspondence), code[0], result)
            if search.is_exhausted and result.has_difference("loss", "gradient"):
                result.differences.clear()
                result.add_undecided(
                    "no pairing of the variables that was tried gives equal gradients"
                )

    on_progress("Comparing the whole run")
    problems = [rewrite_problem, runs.finish_original()]
    for side, text in zip(("original", "rewrite"), code, strict=True):
        if rule := source_analysis.find_result_dependent_rule(text):
            problems.append(
                f"the {side}'s training depends on its results ({rule}), which are not computed"
            )
    for problem in filter(None, problems):
        result.add_undecided(problem)
    _compare_full_runs(
        original, rewrite, search, correspondence, result, is_complete=not any(problems)
    )


def _compare_variables(
    original: OriginalRun, rewrite: RewriteRun, pairing: Pairing, result: Verification
) -> bool:
    """Report the variables that have no counterpart, and return whether all weights have one."""
    weights = [variable for variable in pairing.unpaired_originals if variable.optimizers]
    if weights or pairing.unpaired_rewrites:
        parts = [f"the original's {item.name} {item.shape}" for item in weights[:1]]
        parts += [
            f"the rewrite's {item.fields['name']} {item.shape}"
            for item in pairing.unpaired_rewrites[:1]
        ]
        original_locations = (original.variables[item.name]["location"] for item in weights)
        rewrite_locations = (item.fields["location"] for item in pairing.unpaired_rewrites)
        result.add_difference(
            Difference(
                "variables",
                f"no trained counterpart of the same size for {' or '.join(parts)}",
                1,
                next((variable.name for variable in weights), None),
                format_location(next(original_locations, None)) or original.get_step_location(0),
                format_location(next(rewrite_locations, None)) or rewrite.get_step_location(0),
                "A missing or extra bias, another layer size or padding, or a frozen layer",
            )
        )
        return False

    written_names = {name for plan in original.step_plans for name in plan["written_variables"]}
    written_names.update(
        name
        for writes in original.write_sequences
        for _, name, is_restore in writes
        if not is_restore
    )
    evaluated_names = {
        name for plan in original.evaluation_plans for name in plan["read_variables"]
    }
    for name in (variable.name for variable in pairing.unpaired_originals):
        if name in written_names and _MOVING_STATISTIC.search(name) and name not in evaluated_names:
            result.add_not_compared(
                "moving averages of batch normalization, which the original never uses"
            )
        elif name in written_names:
            result.add_undecided(f"the original updates {name}, for which no counterpart was found")
            break
    return True


def _compare_models(models: ModelPair, original_code: str, result: Verification) -> None:
    original, rewrite = models.original, models.rewrite
    for (optimizer, name), choice in models.correspondence.inputs.items():
        if choice.fault:
            locations = original.get_step_location(optimizer), rewrite.get_step_location(optimizer)
            detail = f"the models agree only if {name} is converted otherwise than the data require"
            cause = choice.fault[0].upper() + choice.fault[1:]
            result.add_difference(Difference("inputs", detail, 1, name, *locations, cause))
    with _record_undecided(result):
        compare_observed_steps(models, result)
    compare_initial_values(
        models,
        result,
        draws_with_numpy=source_analysis.may_draw_weights_with_numpy(original_code),
    )
    if not result.has_difference("loss", "gradient", "inputs"):
        InferenceComparison(models).compare_evaluations(result)


def _compare_full_runs(
    original: OriginalRun,
    rewrite: RewriteRun,
    search: CorrespondenceSearch,
    correspondence: Correspondence,
    result: Verification,
    *,
    is_complete: bool,
) -> None:
    output_sizes = {size for plan in original.evaluation_plans for size in plan["fetched_sizes"]}
    for optimizer in range(len(original.step_counts)):
        comparison = RunComparison(original, rewrite, optimizer, result)
        if is_complete:
            comparison.compare_step_counts()
            comparison.compare_learning_rates()
        counterparts = {}
        for key, choice in correspondence.inputs.items():
            if key[0] == optimizer and not choice.fault:
                if choice.view:
                    counterparts[search.tables[key]] = choice.view
                else:
                    _compare_drawn_input(original, rewrite, key, choice.draw_index, result)
        comparison.compare_inputs(counterparts, may_be_model_output=output_sizes)
        if counterparts and not optimizer and is_complete:
            compare_evaluation_data(original, rewrite, counterparts, result)


def _compare_drawn_input(
    original: OriginalRun,
    rewrite: RewriteRun,
    key: tuple[int, str],
    draw_index: int,
    result: Verification,
) -> None:
    """Compare noise that the original feeds, and that the rewrite draws inside its model."""
    optimizer, name = key
    (target,) = [item for item in original.list_inputs(optimizer) if item.name == name]
    record = rewrite.read_step(min(rewrite.list_observed_steps(optimizer).values()))
    draws = list_noise_draws(record, target)[draw_index : draw_index + 1]
    if not draws or have_different_distributions(target.first_batch, draws[0]):
        locations = original.get_step_location(optimizer), rewrite.get_step_location(optimizer)
        detail = f"{name}: the noise has another distribution"
        result.add_difference(Difference("data", detail, 1, name, *locations))
    else:
        result.compared.append(f"{name}: noise of the same distribution in the first step")
