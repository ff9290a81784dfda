"""The settings that all rewrites of one source share."""

import ast
import dataclasses
import logging

_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RewriteSettings:
    """How to rewrite one source.

    Attributes:
        filename: The name under which the source is compiled.
        python2: Whether the source is Python 2.
        classic_division: Whether `/` floors between integers.
        allow_temporaries: Whether generated code may bind new names at the top level.
    """

    filename: str
    python2: bool
    classic_division: bool
    allow_temporaries: bool

    def log_rewrite(self, node: ast.AST, description: str) -> None:
        """Log that `node` is rewritten, with its file and line."""
        _logger.debug("%s:%s: %s", self.filename, getattr(node, "lineno", "?"), description)
