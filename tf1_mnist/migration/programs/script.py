"""Writes train.py."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tf1_mnist.migration.codegen.keras.formatting import (
    INDENT,
    LINE_WIDTH,
    Call,
    Code,
    format_lines,
    format_literal,
)
from tf1_mnist.migration.programs.dataset import Dataset
from tf1_mnist.migration.programs.literals import Part
from tf1_mnist.migration.programs.optimizers import Optimizer

INITIAL_WEIGHTS = "initial.weights.h5"
OPENING = "Trains the model of"
_MOST_EPOCHS = 500
_BATCHES = '''\
def batches(images, labels):
    """Full batches, pass after pass through the data."""
    while True:
        order = np.{order}(len(images))
        for end in range(BATCH_SIZE, len(order) + 1, BATCH_SIZE):
            rows = order[end - BATCH_SIZE : end]
            yield images[rows], labels[rows]'''


@dataclass(frozen=True)
class Recipe:
    dataset: Dataset
    loss: Part
    optimizer: Optimizer
    sizes: Sequence[int]
    """Of the batch at each step."""
    batch_size: int
    loads_weights: bool


def write_script(recipe: Recipe, program: str, left_out: Sequence[str]) -> str:
    whole_passes = _whole_passes(recipe)
    epochs, length = (whole_passes, 0) if whole_passes else _epochs(recipe)
    order = "random.permutation" if recipe.dataset.shuffled else "arange"
    settings = {"BATCH_SIZE": recipe.batch_size, "EPOCHS": epochs, "STEPS_PER_EPOCH": length}
    definitions = [
        *_loading(recipe.dataset),
        "" if whole_passes else _BATCHES.format(order=order),
        recipe.loss.definition,
        recipe.optimizer.rate.definition,
        recipe.optimizer.definition,
        _compiling(recipe),
        _main(recipe, bool(whole_passes)),
        'if __name__ == "__main__":\n    main()\n',
    ]
    code = "\n\n\n".join(filter(None, definitions))
    return "\n".join(
        [
            _docstring(program, left_out),
            "\nfrom pathlib import Path\n\nimport keras\nimport numpy as np",
            *["from keras import ops"] * ("ops." in code),
            "\nfrom model import build_model\n\nHERE = Path(__file__).parent",
            *(f"{name} = {value}" for name, value in settings.items() if value),
            f"\n\n{code}",
        ]
    )


def _whole_passes(recipe: Recipe) -> int:
    """How many, if the program dealt its batches as `fit` deals arrays."""
    passes, rest = divmod(sum(recipe.sizes), recipe.dataset.size)
    steps = passes * math.ceil(recipe.dataset.size / recipe.batch_size)
    return passes if not rest and steps == len(recipe.sizes) else 0


def _epochs(recipe: Recipe) -> tuple[int, int]:
    """Epochs and their length, which make up the program's steps and come nearest to one pass."""
    steps, one_pass = len(recipe.sizes), max(1, recipe.dataset.size / recipe.batch_size)
    lengths = [n for n in range(1, steps + 1) if steps % n == 0]
    readable = [n for n in lengths if steps // n <= _MOST_EPOCHS or abs(n - one_pass) < 1]
    length = min(readable, key=lambda n: abs(math.log(n / one_pass)))
    return steps // length, length


def _docstring(program: str, left_out: Sequence[str]) -> str:
    paragraphs = [f"{OPENING} {program} as that program does.", "", "Not carried over:"]
    paragraphs += [f"- {each}" for each in left_out]
    # Names from the program must stay text.
    escaped = (format_literal(each)[1:-1] for each in paragraphs)
    wrap = textwrap.TextWrapper(LINE_WIDTH - 3, subsequent_indent="  ", break_long_words=False)
    return '"""' + "\n".join(map(wrap.fill, escaped)) + '\n"""'


def _function(head: str, body: Sequence[str]) -> str:
    return "\n".join([f"def {head}:", *(textwrap.indent(line, INDENT) for line in body)])


def _loading(dataset: Dataset) -> list[str]:
    def split(name: str, rows: str = "") -> str:
        arrays = f'data["x_{name}"]{rows}, data["y_{name}"]{rows}'
        return f"    {name} = " + (f"prepare({arrays})" if dataset.preparation else arrays)

    body = [f'with np.load(HERE / "{dataset.file}") as data:', split("train", dataset.rows)]
    body += [split("test"), "return train, test"] if dataset.has_test else ["return train, None"]
    prepare = _function("prepare(images, labels)", [*dataset.preparation, "return images, labels"])
    return [prepare if dataset.preparation else "", _function("load_data()", body)]


def _compiling(recipe: Recipe) -> str:
    optimizer, rate = recipe.optimizer, recipe.optimizer.rate.value
    body = [f"{INDENT}model = build_model()"]
    if recipe.loads_weights:
        body.append(f'{INDENT}model.load_weights(HERE / "{INITIAL_WEIGHTS}")')
    if isinstance(rate, Call):
        body, rate = body + format_lines("learning_rate = ", rate), Code("learning_rate")
    body += format_lines("optimizer = ", Call(optimizer.name, [rate], optimizer.arguments))
    options = {"optimizer": Code("optimizer"), "loss": recipe.loss.value}
    options |= {"metrics": ["accuracy"]} if recipe.dataset.has_classes else {}
    body += format_lines("", Call("model.compile", [], options))
    if optimizer.start:
        slot, value = optimizer.start[0], format_literal(float(optimizer.start[1]))
        start = [
            f"# The original starts these at {value}, and Keras at 0.",
            "optimizer.build(model.trainable_variables)",
            "for variable in optimizer.variables:",
            f'    if variable.name.endswith("{slot}"):',
            f"        variable.assign(ops.full(variable.shape, {value}))",
        ]
        body += [INDENT + line for line in start]
    return "\n".join(["def compile_model():", *body, f"{INDENT}return model"])


def _main(recipe: Recipe, whole_passes: bool) -> str:
    options: dict[str, object] = {"epochs": Code("EPOCHS")}
    if whole_passes:
        options = {"batch_size": Code("BATCH_SIZE"), **options}
    else:
        options["steps_per_epoch"] = Code("STEPS_PER_EPOCH")
    if not (whole_passes and recipe.dataset.shuffled):
        options["shuffle"] = False
    data = Code("*train" if whole_passes else "batches(*train)")
    body = [
        f"train, {'test' if recipe.dataset.has_test else '_'} = load_data()",
        "model = compile_model()",
        textwrap.dedent(
            "\n".join(format_lines("", Call("model.fit", [data], options | {"verbose": 2})))
        ),
        'model.save_weights(HERE / "trained.weights.h5")',
    ]
    if recipe.dataset.has_test:
        body.append("model.evaluate(*test, batch_size=BATCH_SIZE, verbose=2)")
    return _function("main()", body)
