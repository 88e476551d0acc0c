"""A function that is defined by recursion, as a part of a formula.

``Recursion`` is one value of such a function. Its definition is an atom, which SymPy never looks
into: every symbol that the definition needs is passed to it as an argument. So ``subs``,
``expand`` and the rest treat it as they treat ``binomial``, and cannot disturb its own variables.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

from sympy import AtomicExpr, Basic, Eq, Expr, Function, Symbol, default_sort_key
from sympy.printing.printer import Printer

from symdice.algebra.reals import unmarked
from symdice.algebra.unevaluated import OVER_A_RANGE, like, outermost, raw, rewritten, substituted

AGAIN = Function("f")
"""The function itself, within its own definition."""


class Definition(AtomicExpr):
    """``AGAIN(*variables) = body``, where the body has no other symbols but the ``parameters``."""

    __slots__ = ("body", "parameters", "variables")
    is_commutative = True

    variables: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    body: Expr

    def __new__(cls, variables: Sequence[Symbol], parameters: Sequence[Symbol], body: Expr) -> Any:
        self = AtomicExpr.__new__(cls)
        self.variables, self.parameters, self.body = tuple(variables), tuple(parameters), body
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # SymPy would run each part's constructor, and that of a Sum moves its cases about.
        return _unpickled, (self.variables, self.parameters, _as_tuples(self.body))

    def _hashable_content(self) -> tuple[Basic, ...]:
        return self.body, *self.variables, *self.parameters

    def _sympystr(self, printer: Printer) -> str:
        return f"Definition{printer._print((self.variables, self.parameters, self.body))}"

    _sympyrepr = _sympystr


def _as_tuples(expr: Basic) -> Any:
    return (expr.func, *map(_as_tuples, expr.args)) if expr.args else expr


def _from_tuples(tree: Any) -> Basic:
    return raw(tree[0], *map(_from_tuples, tree[1:])) if isinstance(tree, tuple) else tree


def _unpickled(variables: Sequence[Symbol], parameters: Sequence[Symbol], body: Any) -> Definition:
    return Definition(variables, parameters, _from_tuples(body))


class Recursion(Function):
    """The value of a definition: at the first values of its variables, and then its parameters."""

    @property
    def definition(self) -> Definition:
        return self.args[0]

    @property
    def start(self) -> tuple[Expr, ...]:
        return self.args[1 : 1 + len(self.definition.variables)]

    @property
    def settings(self) -> dict[Symbol, Expr]:
        """The value of each parameter."""
        values = self.args[1 + len(self.definition.variables) :]
        return dict(zip(self.definition.parameters, values, strict=True))

    def _sympystr(self, printer: Printer) -> str:
        value, equations = spelt_out(self)
        return f"Recursion({', '.join(map(printer._print, [value, *equations]))})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        value, equations = spelt_out(self)
        where = r" \text{ and } ".join(map(printer._print, equations))
        tex = rf"\left[{printer._print(value)} \text{{ where }} {where}\right]"
        return tex if exp is None else f"{tex}^{{{exp}}}"

    def _pretty(self, printer: Printer) -> Any:
        value, equations = spelt_out(self)
        return printer._helper_print_function(type(self), [value, *equations])


def defined(variables: Sequence[Symbol], body: Expr, start: Sequence[Expr]) -> Expr:
    """Return the value at ``start`` of the function with ``AGAIN(*variables) = body``.

    The variables must differ in name. Equal definitions give equal expressions.

    >>> from sympy import Piecewise
    >>> from sympy.abc import m, n, p
    >>> defined([m], Piecewise((p * AGAIN(m - 1), m >= 1), (1, True)), [n])
    Recursion(f(n), Eq(f(m), Piecewise((p*f(m - 1), m >= 1), (1, True))))
    """
    body = unmarked(body)
    needed = sorted(body.free_symbols - set(variables), key=default_sort_key)
    own = [Symbol(variable.name) for variable in variables]
    parameters = [Symbol(f"_{place}") for place in range(len(needed))]
    names = dict(zip([*variables, *needed], [*own, *parameters], strict=True))
    return raw(Recursion, Definition(own, parameters, substituted(body, names)), *start, *needed)


def _names(letters: str, taken: set[str]) -> Iterator[str]:
    """Yield names that are not taken, and take them."""
    for name in chain(letters, (f"{letters[0]}{number}" for number in count(1))):
        if name not in taken:
            taken.add(name)
            yield name


def _with_named_indices(expr: Basic, taken: set[str]) -> Basic:
    def rule(node: Basic) -> Basic | None:
        if not isinstance(node, OVER_A_RANGE):
            return None
        term, index, first, last = outermost(node)
        name = Symbol(next(_names("ijlr", inside := set(taken))))
        term = rewritten(term, {index: name}.get)
        return like(node, _with_named_indices(term, inside), name, first, last)

    return rewritten(expr, rule)


def spelt_out(expr: Basic) -> tuple[Basic, list[Eq]]:
    """Return a formula with plain calls such as f(n), and the equation that defines each name.

    A parameter is written into its definition, unless it changes from one term of a sum to the
    next. Then it is one more argument.
    """
    free = expr.free_symbols
    taken = {symbol.name for symbol in free}
    everywhere = {symbol.name for symbol in expr.atoms(Symbol)} | set("ijlr")
    functions, known, equations = _names("fgh", everywhere), dict[Any, Any](), list[Eq]()

    def define(definition: Definition, fixed: dict[Symbol, Expr]) -> Any:
        function, local = Function(next(functions)), set(taken)
        values: dict[Symbol, Expr] = {}
        for variable in definition.variables:
            clashes = variable.name in local
            values[variable] = Symbol(next(_names("uwyz", local))) if clashes else variable
            local.add(values[variable].name)
        for parameter in definition.parameters:
            if parameter not in fixed:
                values[parameter] = Symbol(next(_names("uwyz", local)))
        body = rewritten(definition.body, (values | fixed).get)

        def again(node: Basic) -> Basic | None:
            extra = list(values.values())[len(definition.variables) :]
            return raw(function, *node.args, *extra) if node.func == AGAIN else None

        place = len(equations)
        body = rewritten(_with_named_indices(rewritten(body, again), local), called)
        equations.insert(place, raw(Eq, function(*values.values()), body))
        return function

    def called(node: Basic) -> Basic | None:
        if not isinstance(node, Recursion):
            return None if node.has(Recursion) else node
        fixed = {p: value for p, value in node.settings.items() if value.free_symbols <= free}
        if (key := (node.definition, *fixed.items())) not in known:
            known[key] = define(node.definition, fixed)
        moving = (value for p, value in node.settings.items() if p not in fixed)
        return raw(known[key], *(rewritten(a, called) for a in (*node.start, *moving)))

    return rewritten(expr, called), equations
