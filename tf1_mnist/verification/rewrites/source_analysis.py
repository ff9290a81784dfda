"""What a program's text shows that a run without the arithmetic cannot. It may be Python 2."""

import re

_RESULT_NAME = r"loss|cost|acc(?!um)|err(?!ors\.)|patience|best|score|improv|progress|metric"
_RESULT_CONDITION = re.compile(
    rf"^(?P<indent>[ \t]*)(?P<keyword>if|elif|while)\b(?=[^#\n]*[<>])[^#\n]*(?:{_RESULT_NAME})",
    re.IGNORECASE,
)
_CHANGES_TRAINING = re.compile(r"\b(break|return|exit|stop_training|lr|learning_rate)\b")
_RESULT_CALLBACK = re.compile(r"^[^#\n]*\b(EarlyStopping|ReduceLROnPlateau)\(", re.MULTILINE)
_NUMPY_DRAW = re.compile(r"random\.(randn?|normal|uniform|standard_normal|RandomState)\b|truncnorm")
_RESTORE = re.compile(r"\.restore\(|load_weights\(|load_model\(|init_from_checkpoint|warm_start")


def find_result_dependent_rule(code: str) -> str | None:
    """Return the first line that ends or changes the training depending on a loss or a score."""
    if match := _RESULT_CALLBACK.search(code):
        return match[1]
    lines = code.expandtabs().splitlines()
    for index, line in enumerate(lines):
        if not (match := _RESULT_CONDITION.match(line)):
            continue
        block = [line.rpartition(":")[2]]
        for following in lines[index + 1 :]:
            indent = len(following) - len(following.lstrip())
            is_branch = indent == len(match["indent"]) and following.lstrip().startswith("el")
            if following.strip() and indent <= len(match["indent"]) and not is_branch:
                break
            block.append(following.partition("#")[0])
        if match["keyword"] == "while" or _CHANGES_TRAINING.search("\n".join(block)):
            return f"`{line.strip()}`"
    return None


def may_draw_weights_with_numpy(code: str) -> bool:
    """Return whether weights that reach the graph as constants may be random draws."""
    return bool(_NUMPY_DRAW.search(code)) and not _RESTORE.search(code)
