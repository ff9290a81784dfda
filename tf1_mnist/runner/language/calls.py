"""Routes the calls and subscripts whose meaning has changed through the helpers.

A name only selects the candidates. The helper then dispatches on the object's identity, so a
program's own `filter` or `maximum` is unaffected.
"""

import ast

from tf1_mnist.runner.language import function_adapters, syntax
from tf1_mnist.runner.language.promotion import NUMPY_2
from tf1_mnist.runner.language.settings import RewriteSettings
from tf1_mnist.runner.language.symbol_table import SymbolTable
from tf1_mnist.runner.language.type_inference import InferredTypes, PlainType

_NUMBER_CONSUMERS = ("int", "float", "range", "xrange", "round", "numpy.int", "numpy.float")
_FLOAT_PRODUCERS = {"floor", "ceil", "round", "rint", "sqrt"}


class CallRewriter(ast.NodeTransformer):
    """Wraps the calls, subscripts and comparisons that NumPy or the standard library changed."""

    def __init__(
        self, symbols: SymbolTable, types: InferredTypes, settings: RewriteSettings
    ) -> None:
        self._symbols, self._types = symbols, types
        self._settings = settings
        self._float_variables: set[str] = set()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        qualified_name = self._symbols.resolve_name(node.func)
        name = qualified_name.rpartition(".")[2]
        is_numpy = qualified_name.startswith(("numpy.", "np."))
        self.generic_visit(node)
        if qualified_name.removeprefix(
            "six.moves."
        ) in _NUMBER_CONSUMERS or qualified_name.startswith("math."):
            node.args = [self._wrap_number(argument) for argument in node.args]
        elif qualified_name in ("eval", "exec", "compile") and node.args:
            self._translate_source(node, qualified_name)
        elif qualified_name.startswith("tensorflow.") or (
            name == "reshape" and self._are_integers(node.args)
        ):
            pass
        elif (
            isinstance(node.func, ast.Attribute)
            and name in function_adapters.METHOD_NAMES
            and not is_numpy
        ):
            self._settings.log_rewrite(node, f"`.{name}` is adapted")
            node.func = syntax.call_helper("get_method", node.func.value, name)
        elif name in function_adapters.FUNCTION_NAMES and (
            isinstance(node.func, ast.Name) or qualified_name[0] != "."
        ):
            self._settings.log_rewrite(node, f"`{name}` is adapted")
            node.func = syntax.call_helper("adapt_function", node.func)
        return node

    def _are_integers(self, sizes: list[ast.expr]) -> bool:
        parts = [part for size in sizes for part in getattr(size, "elts", [size])]
        return all(self._types.get(part) is PlainType.INT for part in parts)

    def _translate_source(self, node: ast.Call, function: str) -> None:
        self._settings.log_rewrite(node, f"the source passed to `{function}` is translated")
        language = {
            "python2": self._settings.python2,
            "classic_division": self._settings.classic_division,
        }
        if function == "compile":
            node.func = syntax.call_helper("create_compiler", **language)
        elif not isinstance(node.args[0], ast.Starred):
            node.args[0] = syntax.call_helper(
                "compile_source",
                node.args[0],
                function,
                uses_caller_scope=len(node.args) == 1,
                **language,
            )
            node.args[1:2] = [
                syntax.call_helper("prepare_namespace", namespace) for namespace in node.args[1:2]
            ]

    def _wrap_number(self, node: ast.expr) -> ast.expr:
        if node in self._types or isinstance(node, ast.Starred):
            return node
        if isinstance(node, ast.Tuple):
            node.elts = [self._wrap_number(element) for element in node.elts]
            return node
        self._settings.log_rewrite(node, "a one-element array is accepted as a number")
        return ast.copy_location(syntax.call_helper("adapt_to_number", node), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        is_formatting = self._types.get(node.left) is PlainType.TEXT or isinstance(
            node.right, ast.Tuple
        )
        if NUMPY_2 and isinstance(node.op, ast.Mod) and is_formatting:
            node.right = self._wrap_number(node.right)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if self._is_float_expression(node.value):
            self._float_variables.update(
                target.id for target in node.targets if isinstance(target, ast.Name)
            )
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        needs_adapter = isinstance(node.slice, ast.List) or self._is_float_expression(node.slice)
        self.generic_visit(node)
        if needs_adapter and not isinstance(node.ctx, ast.Del):
            self._settings.log_rewrite(node, "floats and nested lists are accepted as indices")
            node.value = ast.copy_location(
                syntax.call_helper("adapt_indexing", node.value), node.value
            )
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match self.generic_visit(node):
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.List([])]):
                self._settings.log_rewrite(node, "an array may be compared with `[]`")
                node.left = ast.copy_location(
                    syntax.call_helper("adapt_empty_list_comparison", left), left
                )
        return node

    def _is_float_expression(self, node: ast.AST) -> bool:
        """Guess whether a number is a float. A miss leaves NumPy's own error."""
        match node:
            case ast.Name(name):
                return name in self._float_variables
            case ast.Call(function):
                return self._symbols.resolve_name(function).rpartition(".")[2] in _FLOAT_PRODUCERS
            case ast.BinOp(op=ast.Div()) if not self._settings.classic_division:
                return True
            case ast.BinOp() | ast.UnaryOp() | ast.Slice() | ast.Tuple():
                return any(map(self._is_float_expression, ast.iter_child_nodes(node)))
        return isinstance(node, ast.Constant) and isinstance(node.value, float)


class ItemAssignmentRewriter(ast.NodeTransformer):
    """Retries `a[i] = value` if NumPy 2 rejects it. The `try` costs no time."""

    def __init__(self, settings: RewriteSettings) -> None:
        self._settings = settings

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.stmt]:
        target = node.targets[0]
        if node.targets[1:] or not isinstance(target, ast.Subscript):
            return node
        if any(isinstance(child, ast.Call | ast.NamedExpr) for child in ast.walk(target)):
            return node  # The target has side effects, and a retry would repeat them.
        self._settings.log_rewrite(node, "the item assignment is retried with NumPy 1's casting")
        name = syntax.generate_name()
        evaluation, node.value = syntax.assign_name(name, node.value), syntax.load_name(name)
        index = ast.Subscript(syntax.load_helper("index_builder"), target.slice, ast.Load())
        failed = ast.UnaryOp(
            ast.Not(), syntax.call_helper("retry_item_assignment", target.value, index, node.value)
        )
        retry_handler = ast.ExceptHandler(
            syntax.load_helper("ITEM_ASSIGNMENT_ERRORS"), None, [ast.If(failed, [ast.Raise()], [])]
        )
        return syntax.copy_locations(
            [evaluation, ast.Try([node], [retry_handler], [], []), syntax.delete_name(name)], node
        )
