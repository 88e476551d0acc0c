"""Copies of a user's function with something else in place of its symbols: stand-ins, or numbers.

Everything between the function and a symbol is copied; the user's own objects are never changed.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from types import (
    CellType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from sympy import Expr, Symbol

from symdice.base.errors import DiceError
from symdice.base.exact import StandIn, brief
from symdice.base.ratios import with_ratios
from symdice.recipes.functions.bytecode import Import, reading, searching_in_turn
from symdice.recipes.functions.closures import (
    BOUND_BUILTINS,
    CONTAINERS,
    LIBRARIES,
    Cached,
    Reach,
    Replacement,
    Watched,
    Wrapper,
    builtins_of,
    closure_of,
    globals_of,
    imported,
    needs_watching,
    package,
    symbols_of,
)
from symdice.recipes.node import Rolled, Values


class Replacing(Replacement):
    """A replacement that is made by copying."""

    watches_calls = False  # whether all library functions go through ``call``
    functions: Mapping[Any, Any] = MappingProxyType({})  # to call in place of Python's functions

    def of(self, value: Any) -> Any:
        """Replace an expression, a die or anything else that has free symbols."""
        raise NotImplementedError

    def within(self, value: Any) -> Any:
        return rebuilt(Reach(value), self)


def rebuilt(reach: Reach, replacement: Replacing) -> Any:
    """Return a copy of the function at the root of a reach, with each symbol replaced."""
    return _Copier(reach, replacement).copied(reach.root)


class OutOfReach(DiceError):
    """A function holds a symbol in a place where it cannot be replaced."""

    def __init__(self, holder: object) -> None:
        super().__init__(
            f"The function reaches a symbol through {brief(holder)}, where it cannot be followed. "
            "Name the symbol in the function itself, as in lambda v: v == t."
        )


class _Copier:
    """Copies the functions and containers in a reach, and whatever else leads to a symbol.

    Containers without symbols are copied too, since a function may store results in them.
    """

    def __init__(self, reach: Reach, replacement: Replacing) -> None:
        self.reach, self.replacement = reach, replacement
        self.changing = reach.watched if replacement.watches_calls else reach.symbolic
        self.copies: dict[int, Any] = {id(old): new for old, new in replacement.functions.items()}
        self.cells: dict[int, CellType] = {}

    def copied(self, value: Any) -> Any:
        if id(value) not in self.reach.objects:
            return value
        if id(value) not in self.copies:
            self.copies[id(value)] = self._copy(value)
        return self.copies[id(value)]

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType and package(value) not in LIBRARIES:
            return self._function(value)
        if kind is FunctionType and package(value) == "symdice" and value.__closure__:
            held = closure_of(value)
            cells = tuple(
                CellType(self._around(held[i])) if i in held else cell
                for i, cell in enumerate(value.__closure__)
            )
            return FunctionType(value.__code__, value.__globals__, None, value.__defaults__, cells)
        if kind is partial:
            inner = self._around if package(value.func) == "symdice" else self.copied
            keywords = {name: inner(item) for name, item in value.keywords.items()}
            return partial(self.copied(value.func), *map(inner, value.args), **keywords)
        if id(value) not in self.changing and not self._lends_a_replaced_function(value):
            return copy(value) if kind in (dict, list, set) else value
        if symbols_of(value):
            return self.replacement.of(value)
        if needs_watching(value):
            if any(id(part) in self.reach.symbolic for part in self.reach.parts[id(value)]):
                raise OutOfReach(value)
            return Watched(value, self.replacement)
        if kind is MethodType:
            return MethodType(self.copied(value.__func__), self.copied(value.__self__))
        if isinstance(value, BOUND_BUILTINS):
            return getattr(self.copied(value.__self__), value.__name__)
        if kind in (staticmethod, classmethod):
            return kind(self.copied(value.__func__))
        if kind is property:
            return property(self.copied(value.fget), value.fset)
        if kind is cached_property:
            return property(self.copied(value.func))
        if kind is MappingProxyType:
            return MappingProxyType(self.copied(self.reach.parts[id(value)][0]))
        if kind is Cached:
            return self._cached(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            module = ModuleType(value.__name__)
            vars(module).update(vars(value))
            return self._with_attributes(value, module)
        return self._instance(value)

    def _lends_a_replaced_function(self, value: Any) -> bool:
        """Tell whether this is a module such as the first word of ``collections.Counter``."""
        used = self.reach.parts[id(value)] if isinstance(value, ModuleType) else ()
        return any(part is old for part in used for old in self.replacement.functions)

    def _around(self, value: Any) -> Any:
        """Copy what is the user's inside one of our wrappers, but share the wrapper's state."""
        is_the_users = callable(value) or id(value) in self.reach.symbolic
        return self.copied(value) if is_the_users else value

    def _function(self, function: FunctionType) -> FunctionType:
        code, old_cells = function.__code__, function.__closure__ or ()
        cells = tuple(self.cells.setdefault(id(cell), CellType()) for cell in old_cells)
        space = dict(function.__globals__)
        modules: dict[Import, Any] = {}
        replaced = self.replacement.functions.items()
        own = {old.__name__: new for old, new in replaced if old.__module__ == "builtins"}
        if reading(code).imports:

            def load(name: str, _: Any, __: Any, names: Any, level: int) -> Any:
                return modules[name, names, level] or __import__(name, space, None, names, level)

            own["__import__"] = load
        if own:
            space["__builtins__"] = {**builtins_of(function), **own}
        if self.replacement.watches_calls:
            code = searching_in_turn(code)
        new = self.copies[id(function)] = FunctionType(code, space, None, None, cells)
        space.update({name: self.copied(item) for name, item in globals_of(function).items()})
        modules.update({i: self.copied(imported(function, i)) for i in reading(code).imports})
        for i, item in closure_of(function).items():
            cells[i].cell_contents = self.copied(item)
        new.__defaults__ = tuple(map(self.copied, function.__defaults__ or ()))
        new.__kwdefaults__ = {k: self.copied(v) for k, v in (function.__kwdefaults__ or {}).items()}
        new.__dict__.update({k: self.copied(v) for k, v in function.__dict__.items()})
        return new

    def _cached(self, function: Any) -> Any:
        """Give a cached function an empty cache, before its copy can refer to itself."""
        inner: list[Any] = []
        new = self.copies[id(function)] = cache(lambda *args, **named: inner[0](*args, **named))
        inner.append(self.copied(function.__wrapped__))
        new.__wrapped__ = inner[0]
        return new

    def _class(self, kind: type) -> type:
        if package(type(kind)) not in ("builtins", "abc"):  # an enumeration, for one
            if id(kind) in self.reach.symbolic:
                raise OutOfReach(kind)
            return kind
        bases = tuple(map(self.copied, kind.__bases__))
        if id(kind) in self.copies:  # a base has led back to it
            return self.copies[id(kind)]
        slots = (MemberDescriptorType, GetSetDescriptorType)  # ``type`` makes these anew
        space = {name: item for name, item in vars(kind).items() if not isinstance(item, slots)}
        new = self.copies[id(kind)] = type(kind.__name__, bases, space)
        for name, item in self.reach.attributes(kind).items():
            if not isinstance(item, slots):
                setattr(new, name, self.copied(item))
        return new

    def _instance(self, value: Any) -> Any:
        kind = self.copied(type(value))
        if isinstance(value, tuple | frozenset):
            base: Any = tuple if isinstance(value, tuple) else frozenset
            return base.__new__(kind, map(self.copied, value))
        if package(value) == "numpy" and getattr(value, "dtype", None) == "object":
            array = value.copy()
            for i, item in enumerate(value.flat):
                array.flat[i] = self.copied(item)
            return array
        if package(value) == "pandas":
            return value.map(self.copied)
        is_record = package(value) not in LIBRARIES or package(value) in ("types", "symdice")
        if not is_record and not isinstance(value, (dict, *CONTAINERS)):
            raise OutOfReach(value)
        try:
            new = self.copies[id(value)] = copy(value)
            if kind is not type(value):
                object.__setattr__(new, "__class__", kind)
        except TypeError:
            raise OutOfReach(value) from None
        if new is value:
            raise OutOfReach(value)
        if isinstance(new, dict):
            new.clear()
            for key, item in value.items():
                new[self.copied(key)] = self.copied(item)
            if getattr(value, "default_factory", None):
                new.default_factory = self.copied(value.default_factory)  # type: ignore[attr-defined]
        elif isinstance(new, list | deque | set):
            new.clear()
            (new.update if isinstance(new, set) else new.extend)(map(self.copied, value))
        return self._with_attributes(value, new)

    def _with_attributes(self, value: Any, new: Any) -> Any:
        self.copies[id(value)] = new
        for name, item in self.reach.attributes(value).items():
            if (replaced := self.copied(item)) is not item:
                object.__setattr__(new, name, replaced)
        return new


class _Numbers(Replacing):
    """Puts values in place of symbols, which are matched by name."""

    def __init__(self, values: Values) -> None:
        self.values = {s if isinstance(s, Rolled) else s.name: v for s, v in values.items()}

    def among(self, symbols: Iterable[Symbol]) -> dict[Symbol, Expr]:
        """Return the values that some symbols have."""
        keys = {s: s if isinstance(s, Rolled) else s.name for s in symbols}
        return {s: self.values[key] for s, key in keys.items() if key in self.values}

    def of(self, value: Any) -> Any:
        values = self.among(symbols_of(value))
        value = value.expr if isinstance(value, StandIn) else value
        if package(value) != "sympy":
            return value.subs(values)
        return with_ratios(value.subs(values, simultaneous=True))


@dataclass(frozen=True)
class Held(Wrapper):
    """A function as it was when it was given, with values put in for some of its symbols."""

    original: Callable[..., Any]
    settings: tuple[object, ...]  # tell apart its states, as in a loop over a global
    steps: tuple[tuple[tuple[Symbol, Expr], ...], ...]
    current: Callable[..., Any] = field(compare=False)

    @staticmethod
    def of(function: Callable[..., Any], steps: Sequence[Values] = ()) -> Held:
        """Hold a function, and substitute in turn."""
        reach = Reach(function)
        held = Held(function, reach.settings, (), rebuilt(reach, _Numbers({})))
        for values in steps:
            held = held.subs(values)
        return held

    def subs(self, values: Values) -> Held:
        """Return the function with values in place of some symbols."""
        numbers = _Numbers(values)
        current = partial(_then_substitute, numbers, rebuilt(Reach(self.current), numbers))
        return Held(self.original, self.settings, (*self.steps, tuple(values.items())), current)

    def __reduce__(self) -> tuple[Any, ...]:
        return Held.of, (self.original, [dict(step) for step in self.steps])


def _then_substitute(numbers: _Numbers, function: Callable[..., Any], *faces: Any) -> Any:
    """Substitute in the result too, for symbols that come from text, as in ``parse("ds")``."""
    result = function(*faces)
    return result.subs(numbers.among(result.symbols)) if result.symbols else result
