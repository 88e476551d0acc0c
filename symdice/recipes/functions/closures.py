"""The symbols that a function can reach.

``3 == Symbol("t")`` is False and raises nothing, so no call shows that a function depends on t.
Instead, ``Reach`` follows all that the function can get at: its closure, its defaults, the globals
and attributes that its code names, the items of containers, and the same for each function among
those. That costs a few microseconds for a plain lambda, and one step for each object reached.
"""

from __future__ import annotations

import builtins
import gc
import operator
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, partial
from inspect import getattr_static
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import sympy
from sympy import Integer, Rational, Symbol

from symdice.base.exact import StandIn
from symdice.recipes.functions.bytecode import Import, reading
from symdice.recipes.node import Node

_PLAIN = frozenset({int, bool, float, str, bytes, type(None), range, Fraction, Integer, Rational})
LIBRARIES = sys.stdlib_module_names | {"symdice", "sympy", "numpy", "scipy", "pandas", "mpmath"}
# What these do to their arguments, they do through operators, which a stand-in sees.
_TRANSPARENT = frozenset(
    "symdice builtins operator _operator math itertools functools _functools collections "  # noqa: SIM905
    "_collections bisect _bisect heapq _heapq statistics".split()
)
_INSPECTORS = frozenset(map(id, (isinstance, type, id, dir, operator.is_, operator.is_not)))
_MAKERS = frozenset(
    id(getattr(sympy, name))
    for name in ("Symbol", "symbols", "Dummy", "var", "S", "sympify", "parse_expr")
)
_ANY_GLOBAL = frozenset({"eval", "exec", "globals"})
_ANY_ATTRIBUTE = _ANY_GLOBAL | {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"}
CONTAINERS = (list, tuple, set, frozenset, deque)
BOUND_BUILTINS = (BuiltinMethodType, MethodWrapperType)
Cached = type(cache(abs))


class Replacement:
    """What to put in place of symbols."""

    def within(self, value: Any) -> Any:
        """Return a copy of anything, with its symbols replaced."""
        raise NotImplementedError

    def call(self, function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Call a library function for the user's."""
        return self.within(function(*args, **named))


class Wrapper:
    """A function that only passes its arguments on to ``current``."""

    current: Callable[..., Any]

    def __call__(self, *args: Any) -> Any:
        return self.current(*args)


class Watched:
    """A library object whose results may hold symbols, as those of ``Symbol`` do."""

    def __init__(self, target: Any, replacement: Replacement) -> None:
        self._target, self._replacement = target, replacement

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self._replacement.call(self._target, args, named)

    def __getattr__(self, name: str) -> Any:
        return self._replacement.within(getattr(self._target, name))

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._target)


def unwatched(value: Any) -> Any:
    """Return the library object itself."""
    return unwatched(value._target) if isinstance(value, Watched) else value


def package(value: object) -> str:
    """Return the top-level package that defines a function or a class, or an object's class."""
    if isinstance(value, FunctionType):
        name = value.__globals__.get("__name__", "")
        if getattr(sys.modules.get(name), "__dict__", None) is not value.__globals__:
            return ""  # made by exec, as in a doctest, under a name that it only borrows
    elif isinstance(value, type | BuiltinMethodType):
        name = value.__module__ or "builtins"
    else:
        name = type(value).__module__
    return str(name).partition(".")[0]


def _is_formula(kind: type) -> bool:
    return hasattr(kind, "free_symbols") and hasattr(kind, "subs")


def symbols_of(value: Any) -> frozenset[Symbol]:
    """Return the symbols of an expression, a die, a pool or a stand-in; of all else, none."""
    if isinstance(value, StandIn):
        return frozenset(value.expr.free_symbols)
    return frozenset(value.free_symbols if _is_formula(type(value)) else ())


def inspects(value: object) -> bool:
    """Tell whether something asks for its argument's type or identity, as ``isinstance`` does."""
    return id(unwatched(value)) in _INSPECTORS


def needs_watching(value: object) -> bool:
    """Tell whether a library function might treat a stand-in otherwise than a number, unnoticed."""
    if isinstance(value, Watched) or id(value) in _INSPECTORS:
        return True
    if not callable(value) or _is_formula(type(value)):
        return False
    home = package(value)
    if home == "sympy":
        return True
    if isinstance(value, FunctionType) and home != "symdice" and hasattr(value, "__wrapped__"):
        return home in LIBRARIES
    return home in LIBRARIES and home not in _TRANSPARENT and not isinstance(value, type)


def builtins_of(function: Any) -> dict[str, Any]:
    """Return the built-ins that a function sees; a copy has its own way to import."""
    return dict(function.__builtins__)


def imported(function: FunctionType, found: Import) -> ModuleType | None:
    name, names, level = found
    with suppress(ImportError):
        return builtins_of(function)["__import__"](name, function.__globals__, None, names, level)
    return None


class Reach:
    """All that a function, or any other object, can get at.

    >>> from sympy.abc import t
    >>> Reach(lambda v, targets={"easy": [t]}: v in targets["easy"]).symbols
    frozenset({t})
    """

    def __init__(self, root: object) -> None:
        self.root = root = root.current if isinstance(root, Wrapper) else root
        self.symbols: frozenset[Symbol] = frozenset()
        self.makes_symbols = self.unmasks = self.decides = False
        self.names: set[str] = set()
        self.objects: dict[int, Any] = {}
        self.parts: dict[int, list[Any]] = {}
        self._owners: list[Any] = []  # of attributes
        pending, names_tried = [root], -1
        while pending:
            value = pending.pop()
            if type(value) not in _PLAIN and id(value) not in self.objects:
                self.objects[id(value)] = value
                parts = self.parts[id(value)] = list(self._visit(value))
                pending += parts
            if not pending and (known := len(self.names) + len(self._owners)) != names_tried:
                names_tried = known  # code found later may name more attributes
                for owner in self._owners:
                    found = self.attributes(owner).values()
                    self.parts[id(owner)] += found
                    pending += found

    @property
    def involves_symbols(self) -> bool:
        """Whether it holds a symbol, or can make one."""
        return bool(self.symbols) or self.makes_symbols

    @property
    def settings(self) -> tuple[object, ...]:
        """The numbers, texts and formulas that it reads by name, as they are now."""
        parts = (part for parts in self.parts.values() for part in parts)
        return tuple(v for v in parts if type(v) in _PLAIN or isinstance(v, sympy.Basic))

    def _visit(self, value: Any) -> Iterable[Any]:
        """Take note of an object, and return what it holds besides attributes."""
        kind = type(value)
        if kind is FunctionType:
            if id(value) in _MAKERS:
                self.makes_symbols = True
            return self._visit_function(value)
        if kind is partial:
            return value.func, *value.args, *value.keywords.values()
        if _is_formula(kind) or isinstance(value, StandIn):
            self.symbols |= symbols_of(value)
            return ()
        if id(unwatched(value)) in _MAKERS:
            self.makes_symbols = True
            return ()
        if isinstance(value, Node | Watched | Replacement | MemberDescriptorType):
            return ()
        if isinstance(value, type):
            if package(value) not in LIBRARIES:
                self._owners.append(value)
                return value.__bases__
            return ()
        if isinstance(value, BOUND_BUILTINS):
            return () if isinstance(value.__self__, ModuleType) else (value.__self__,)
        if kind is Cached:
            return (value.__wrapped__,)
        home, parts = package(value), list[Any]()
        if home not in LIBRARIES or (home != "sympy" and hasattr(value, "__dict__")):
            self._owners.append(value)
            parts.append(kind)
        if isinstance(value, dict):
            parts += [*_not_plain(value), *_not_plain(value.values())]
            parts.append(getattr(value, "default_factory", None))
        elif isinstance(value, CONTAINERS):
            parts += _not_plain(value)
        elif home in ("numpy", "pandas"):
            array = value.to_numpy() if hasattr(kind, "to_numpy") else value
            if getattr(array, "dtype", None) == "object":
                parts += array.flat
        elif home in _TRANSPARENT and home != "symdice" and not isinstance(value, ModuleType):
            parts += gc.get_referents(value)  # methods, properties, views, iterators and the like
        return parts

    def _visit_function(self, function: FunctionType) -> Iterator[Any]:
        code, home = function.__code__, package(function)
        if home == "sympy" or "__create_fn__" in code.co_qualname:  # the latter is a dataclass's
            return
        if home == "symdice":  # it may wrap a user's function
            self.makes_symbols |= function.__name__ == "parse"
            yield from closure_of(function).values()
            return
        if home in LIBRARIES:  # a decorator's wrapper may hold a user's function
            yield getattr(function, "__wrapped__", None)
            yield from getattr(function, "registry", {}).values()
            return
        read = reading(code)
        self.names |= read.names
        self.unmasks |= read.unmasks
        self.decides |= read.decides
        yield from globals_of(function).values()
        yield from closure_of(function).values()
        yield from function.__defaults__ or ()
        yield from (function.__kwdefaults__ or {}).values()
        yield from function.__dict__.values()
        for found in read.imports:
            yield imported(function, found)

    def attributes(self, owner: Any) -> dict[str, Any]:
        """Return the attributes that the code may use, without running any property."""
        if isinstance(owner, type):
            return {
                name: value
                for name, value in vars(owner).items()
                if self._is_named(name) or (name.startswith("__") and type(value) is FunctionType)
            }
        held = getattr(owner, "__dict__", {})
        if isinstance(owner, ModuleType):
            return {name: held[name] for name in self.names if name in held}
        found = {name: value for name, value in held.items() if self._is_named(name)}
        for name in self.names:
            if isinstance(getattr_static(type(owner), name, None), MemberDescriptorType):
                found[name] = getattr(owner, name, None)
        return found

    def _is_named(self, name: str) -> bool:
        if name.startswith("__"):
            return False
        return name in self.names or not self.names.isdisjoint(_ANY_ATTRIBUTE)

    def _leading_to(self, is_goal: Callable[[Any], bool]) -> set[int]:
        """Return the ids of the objects from which a goal can be reached."""
        holders: dict[int, list[int]] = {}
        for holder, parts in self.parts.items():
            for part in parts:
                holders.setdefault(id(part), []).append(holder)
        found = set[int]()
        pending = [key for key, value in self.objects.items() if is_goal(value)]
        while pending:
            if (key := pending.pop()) not in found:
                found.add(key)
                pending += holders.get(key, ())
        return found

    @cached_property
    def symbolic(self) -> set[int]:
        """The ids of the objects that lead to a symbol, or to a way of making one."""
        return self._leading_to(lambda v: bool(symbols_of(v)) or id(unwatched(v)) in _MAKERS)

    @cached_property
    def watched(self) -> set[int]:
        """The ids of those, and of the objects that lead to a function that needs watching."""
        return self.symbolic | self._leading_to(needs_watching)


def _not_plain(items: Iterable[Any]) -> list[Any]:
    """Return the items that may lead to a symbol. A table of numbers or dice is quick."""
    kinds = set(map(type, items)) - _PLAIN
    if all(map(_is_formula, kinds)):
        return (
            [item for item in items if type(item) in kinds and item.free_symbols] if kinds else []
        )
    return [item for item in items if type(item) not in _PLAIN]


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals and built-ins that a function's code names."""
    space, read = function.__globals__, reading(function.__code__)
    names: Iterable[str] = read.globals
    if not read.globals.isdisjoint(_ANY_GLOBAL):
        names = [*read.globals, *(name for name in space if not name.startswith("_"))]
    return {
        name: space[name] if name in space else getattr(builtins, name)
        for name in names
        if name in space or id(getattr(builtins, name, None)) in _INSPECTORS
    }


def closure_of(function: FunctionType) -> dict[int, Any]:
    """Return the contents of the cells that are filled, by position."""
    found = {}
    for i, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            found[i] = cell.cell_contents
    return found
