"""The merged tables of aliases and unsupported names, which docs/run-names.md lists."""

from tf1_mnist.runner.libraries import names as libraries
from tf1_mnist.runner.libraries.estimator import names as estimator
from tf1_mnist.runner.libraries.keras import names as keras
from tf1_mnist.runner.patching.aliases import merge_sections
from tf1_mnist.runner.tensorflow1 import names as tensorflow1

ALIASES_BY_SECTION = (
    tensorflow1.ALIASES_BY_SECTION
    | keras.ALIASES_BY_SECTION
    | estimator.ALIASES_BY_SECTION
    | libraries.ALIASES_BY_SECTION
)
ALIASES = merge_sections(ALIASES_BY_SECTION)
UNSUPPORTED_NAME_HINTS = tensorflow1.UNSUPPORTED_NAME_HINTS | estimator.UNSUPPORTED_NAME_HINTS
