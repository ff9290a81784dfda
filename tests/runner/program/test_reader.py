from pathlib import Path

import pytest

from tf1_mnist import runner
from tf1_mnist.errors import InputError
from tf1_mnist.runner.program import reader

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.py", None, "Cannot read a.py: No such file"),
        (".", None, "Cannot read"),
        ("a.py", b" \n", "is empty"),
        ("a.ipynb", b"", "is empty"),
        ("a.py", b"\n<!DOCTYPE html><html>", "saved web page"),
        ("a.ipynb", b"<html lang='en'>", "saved web page"),
        ("a.ipynb", b"print(1)", "not a notebook"),
        ("a.ipynb", b'{"cells": [', "invalid JSON at line 1"),
        ("a.ipynb", b"[1]", "JSON but not a notebook"),
        ("a.ipynb", b'{"nbformat": 4}', "JSON but not a notebook"),
        ("a.ipynb", b'{"nbformat": 4, "metadata": {}, "cells": []}', "no code cells"),
        ("a.py", "print(1)".encode("utf-16"), "Save it as UTF-8"),
        ("a.py", b"PK\3\4\0\0", "null bytes"),
    ],
)
def test_invalid_program_file_is_rejected(name, content, message):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        runner.run(name)


def test_oversized_file_is_rejected():
    with open("a.py", "wb") as file:
        file.truncate(reader.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(InputError, match="is over 200 MB"):
        runner.run("a.py")
