"""IPython's %gpu_timeit."""

import ast
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import (
    Magics,
    line_cell_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)

from pygpu._tools.profiling import Timing, benchmark

_KEEP = "__pygpu_keep__"


class _KeepValues(ast.NodeTransformer):
    """Passes the value of each expression statement to a list, since dropped work never runs."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        node.value = ast.Call(ast.Name(_KEEP, ast.Load()), [node.value], [])
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node


@magics_class
class GPUMagics(Magics):
    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def gpu_timeit(self, line: str, cell: str | None = None, local_ns: Any = None) -> Timing | None:
        """Time a statement until the device has finished it.

        %gpu_timeit [-n CALLS] [-r ROUNDS] [-o] [-q] statement

        -o returns the Timing, and -q prints nothing. As %%gpu_timeit it times the cell, and the
        rest of the first line is set-up. Assignments stay inside the timed code.
        """
        options, line = self.parse_options(
            line, "n:r:oq", posix=False, strict=False, preserve_non_opts=True
        )
        setup, statement = map(self.shell.transform_cell, (line, cell) if cell else ("", line))
        if not statement.strip():
            raise UsageError("give %gpu_timeit a statement to time")
        tree = ast.fix_missing_locations(_KeepValues().visit(ast.parse(statement)))
        code = compile(tree, "<gpu_timeit>", "exec")
        names = {**self.shell.user_ns, **(local_ns or {})}
        exec(setup, names)

        def run() -> list[Any]:
            kept: list[Any] = []
            names[_KEEP] = kept.append
            exec(code, names)
            return kept

        number = int(options["n"]) if "n" in options else None
        timing = benchmark(run, repeat=int(options.get("r", 7)), number=number)
        if "q" not in options:
            print(timing)
        return timing if "o" in options else None
