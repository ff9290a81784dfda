"""Detects which TensorFlow version a program was written for. 1.1 was released in April 2017."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from tf1_mnist.data import Era
from tf1_mnist.runner.program import notebook_record
from tf1_mnist.runner.program.reachable_code import find_reachable_code, iterate_program_files
from tf1_mnist.runner.program.reader import Cell, Notebook

_logger = logging.getLogger(__name__)

# Not `initialize_all_variables`, `reduction_indices` and so on: 1.15 still accepted those.
_ONLY_BEFORE_1_0 = re.compile(
    r"\btf\.(?:mul|sub|neg|inv|pack|unpack|select|complex_abs|batch_matmul|concat_v2|split_v"
    r"|(?:scalar|histogram|image|audio|merge)_summary|merge_all_summaries|train\.SummaryWriter"
    r"|image\.per_image_whitening)(?=\()"
    r"|\b(?:tf\.nn|rnn)\.(?:bidirectional_)?rnn(?=\()|\btensorflow\.models\b"
    r"|\btf\.(?:concat|split)\(\s*(?:\d+\s*,|concat_dim|split_dim)"
    r"|\bnn\.(?:sparse_softmax|softmax|sigmoid)_cross_entropy_with_logits\(\s*[\w.]+(?![\w.]|\s*=)"
)
_ONLY_SINCE_1_1 = re.compile(
    r"\b(?:tf|tensorflow)\.(?:compat\.v1|data|estimator|keras|feature_column|initializers|io"
    r"|math|linalg|random|dtypes|AUTO_REUSE|GradientTape|enable_eager_execution"
    r"|glorot_\w+|variance_scaling_initializer|contrib\.(?:data|eager|keras)"
    r"|layers\.(?:flatten|[A-Z]\w+)|nn\.(?:leaky_relu|selu|static_\w+|\w+_logits_v2)"
    r"|train\.(?:get_or_)?create_global_step)\b"
    r"|\b(?:next_batch|read_data_sets)\([^()]{0,200}\b(?:shuffle|seed|source_url)(?= *=)"
)
_PRINTED_SINCE_1_1 = re.compile(r"read_data_sets \(from|<tf\.Variable|<Figure size|tf_should_use")
_PRINTED_UNTIL_1_0 = re.compile(r"<tensorflow\.python\.ops\.variables\.Variable")
_VERSION = r"\b([012])\.(\d+)\.\d"
_NAMED_VERSION = re.compile(rf"\b(?:tensorflow|tf)\W{{0,9}}(?:version\W{{0,9}})?{_VERSION}", re.I)
# The newest release of each minor version of Python that is older than TensorFlow 1.1.
_OLD_KERNELS = {(2, 7): 13, (3, 3): 6, (3, 4): 6, (3, 5): 3, (3, 6): 0}


@dataclass(frozen=True)
class TargetVersion:
    """The TensorFlow version whose behavior a program expects."""

    era: Era
    before_1_0: bool = False
    reason: str = ""
    """Shown to the user. Empty if the era changes nothing for this program."""


def detect_target_version(program: "str | Notebook", path: Path) -> TargetVersion:
    """Detect the TensorFlow version from a program's code and recorded output.

    Args:
        program: A script's source, or a notebook.
        path: The program's file. The modules that it imports from its directory count too.
    """
    notebook = None if isinstance(program, str) else program
    cells = notebook_record.get_successful_cells(notebook) if notebook else []
    source = program if isinstance(program, str) else "\n".join(cell.source for cell in cells)
    code = find_reachable_code(source, path.resolve().parent)
    output = "\n".join(
        notebook_record.get_output_text(cell, ("stdout", "stderr")) for cell in cells
    )

    # The strongest evidence comes first.
    era, before_1_0, match = Era.EARLY, False, None
    if version := _find_recorded_version(cells, output):
        era, before_1_0 = Era.EARLY if version < (1, 1) else Era.LATE, version < (1, 0)
        evidence = "its output names TensorFlow {}.{}".format(*version)
    elif match := _ONLY_SINCE_1_1.search(code):
        era, evidence = Era.LATE, f"it uses {_quote_code(match)}, which came after 1.0"
    elif output_match := _PRINTED_SINCE_1_1.search(output):
        era, evidence = Era.LATE, f"its output shows `{output_match[0]}`, which came after 1.0"
    elif match := _find_call_before_1_0(code, source):
        before_1_0, evidence = True, f"it uses {_quote_code(match)}, which 1.0 no longer accepted"
    elif _PRINTED_UNTIL_1_0.search(output):
        evidence = "its output shows a variable as 1.0 printed it"
    elif notebook and output.strip() and (kernel := _describe_old_kernel(notebook)):
        # Since 0.12 this call printed a deprecation warning with its name.
        call = "initialize_all_variables"
        before_1_0 = call in code and call not in output
        evidence = f"it last ran on {kernel}, from before TensorFlow 1.1"
    else:
        era, evidence = Era.LATE, "nothing shows that it is older"

    release = "0.x" if before_1_0 else "1.0 or older" if era is Era.EARLY else "1.15"
    reason = f"{era.value} era (TensorFlow {release}): {evidence}. See --loader-era."
    if _logger.isEnabledFor(logging.DEBUG):
        _logger.debug("%s: %s", _locate_match(match, program, path) if match else path, reason)
    is_relevant = version or era is Era.EARLY or "next_batch" in source + code
    return TargetVersion(era, before_1_0=before_1_0, reason=reason if is_relevant else "")


def _locate_match(match: re.Match[str], program: "str | Notebook", path: Path) -> str:
    """Return the first file and line that contain the start of `match`, for the log."""
    if isinstance(program, str):
        sources = {str(path): program}
    else:
        cells = enumerate(program.cells, start=1)
        sources = {f"{path}, cell {number}": cell.source for number, cell in cells}
    files = iterate_program_files("\n".join(sources.values()), path.resolve().parent)
    sources |= {str(file): source for file, source in files}
    for name, source in sources.items():
        for number, line in enumerate(source.splitlines(), start=1):
            if match[0].splitlines()[0] in line.partition("#")[0]:
                return f"{name}:{number}"
    return str(path)


def _quote_code(match: re.Match[str]) -> str:
    text = "".join(match[0].split()).rstrip(",")
    return f"`{text}, ...)`" if "(" in text else f"`{text}`"


def _find_call_before_1_0(code: str, source: str) -> re.Match[str] | None:
    """Skip the names that the program defines for 1.x, as in `tf.mul = tf.multiply`."""
    defined_names = set(re.findall(r"\b(tf\.[\w.]+) *=(?!=)", source))
    return next(
        (call for call in _ONLY_BEFORE_1_0.finditer(code) if call[0] not in defined_names), None
    )


def _find_recorded_version(cells: list[Cell], output: str) -> tuple[int, int] | None:
    versions = _NAMED_VERSION.findall(output)
    for cell in cells:
        if re.findall(r"(\w+)\.(?:__version__|VERSION)", cell.source) == ["tf"]:
            versions += re.findall(
                rf"(?m)^\W*{_VERSION}\S*$", notebook_record.get_output_text(cell)
            )
    return (int(versions[0][0]), int(versions[0][1])) if versions else None


def _describe_old_kernel(notebook: Notebook) -> str | None:
    """Require an old Jupyter too, because Linux distributions kept old Pythons for years."""
    if notebook_record.was_format_3(notebook):
        return "IPython 2 and notebook format 3"
    version = notebook_record.get_kernel_version(notebook)
    is_old_python = len(version) == 3 and version[2] <= _OLD_KERNELS.get(version[:2], -1)
    # Jupyter Notebook 5, also of April 2017, dropped this key from the cells that it ran.
    executed_cells = [cell for cell in notebook.cells if cell.get("outputs")]
    is_old_jupyter = all(cell.metadata.get("collapsed") is False for cell in executed_cells)
    if is_old_python and is_old_jupyter:
        return "Python {}.{}.{} and Jupyter Notebook 4".format(*version)
    return None
