"""What a function's code mentions, read from its bytecode, since its source may be gone."""

from __future__ import annotations

import dis
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

Import = tuple[str, tuple[str, ...] | None, int]  # the module, the names from it, the level

# A stand-in raises these errors exactly where a number would.
_FAITHFUL_ERRORS = frozenset({"KeyError", "IndexError", "LookupError", "StopIteration"})
_SEARCHES = frozenset({"count", "index", "get", "any", "all", "bool", "set", "str", "filter"})
_LOADS = frozenset({"LOAD_ATTR", "LOAD_METHOD", "IMPORT_NAME"})
_BRANCHES = ("POP_JUMP", "JUMP_IF", "UNARY_NOT", "CONTAINS_OP", "BINARY_SUBSCR", "FORMAT_")


class Reading(NamedTuple):
    """What some code does, together with the code nested in it."""

    globals: frozenset[str]
    names: frozenset[str]  # of globals and attributes, and text that may be one
    attributes: frozenset[str]  # and the modules that it imports
    stores: bool  # whether it assigns to anything but its own variables
    imports: tuple[Import, ...]
    unmasks: bool  # whether it can tell a stand-in from a number, unnoticed
    decides: bool  # whether it may act on an equality or a truth value


@lru_cache(maxsize=4096)
def reading(code: CodeType) -> Reading:
    """Read a code object.

    >>> reading((lambda v: abs(v) is v).__code__)[::5]
    (frozenset({'abs'}), True)
    """
    steps = _steps(code)
    inner = [reading(item) for item in code.co_consts if isinstance(item, CodeType)]
    loaded = frozenset(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    names = frozenset([*code.co_names, *(c for c in code.co_consts if isinstance(c, str))])
    imports = tuple(
        (step.argval, steps[i - 1].argval, steps[i - 2].argval)
        for i, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    )
    decides = not names.isdisjoint(_SEARCHES) or any(
        step.opname.startswith(_BRANCHES) or step.argval in ("==", "!=") for step in steps
    )
    return Reading(
        loaded.union(*(part.globals for part in inner)),
        names.union(*(part.names for part in inner)),
        frozenset(step.argval for step in steps if step.opname in _LOADS).union(
            *(part.attributes for part in inner)
        ),
        any(_stores(step, code) for step in steps) or any(part.stores for part in inner),
        imports + tuple(found for part in inner for found in part.imports),
        any(_unmasks(*pair) for pair in pairwise(steps)) or any(part.unmasks for part in inner),
        decides or any(part.decides for part in inner),
    )


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _stores(step: dis.Instruction, code: CodeType) -> bool:
    if step.opname == "BINARY_OP":
        return step.argrepr.endswith("=")  # += changes a list in place
    if not step.opname.startswith(("STORE_", "DELETE_")) or "FAST" in step.opname:
        return False
    return step.argval not in code.co_cellvars or not step.opname.endswith("DEREF")


def _unmasks(before: dis.Instruction, step: dis.Instruction) -> bool:
    """Spot ``is``, a class pattern, ``__class__``, and handlers of errors that may differ."""
    if step.opname == "IS_OP":
        return not (before.opname == "LOAD_CONST" and isinstance(before.argval, bool | None))
    if before.opname == "PUSH_EXC_INFO":
        return step.argval not in _FAITHFUL_ERRORS
    if step.opname == "CHECK_EXC_MATCH":
        return before.argval not in _FAITHFUL_ERRORS
    return step.opname == "MATCH_CLASS" or step.argval == "__class__"


@lru_cache(maxsize=1024)
def searching_in_turn(code: CodeType) -> CodeType:
    """Return code in which ``v in {a, b}`` is ``v in (a, b)``: a stand-in has no hash.

    >>> searching_in_turn((lambda v: v in {1}).__code__).co_consts[-1]
    (1,)
    """
    constants = [searching_in_turn(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    raw = bytearray(code.co_code)
    for step, after in pairwise(_steps(code)):
        if after.opname != "CONTAINS_OP":
            continue
        if step.opname == "BUILD_SET":
            raw[step.offset] = dis.opmap["BUILD_TUPLE"]
        elif (
            step.opname == "LOAD_CONST" and type(step.argval) is frozenset and len(constants) < 256
        ):
            raw[step.offset + 1] = len(constants)
            constants.append(tuple(step.argval))
    return code.replace(co_code=bytes(raw), co_consts=tuple(constants))


@lru_cache(maxsize=256)
def dicts_for_dice(code: CodeType) -> frozenset[int]:
    """Return the offsets at which code builds a dict as the argument of ``Die`` or ``subs``."""
    if not {"Die", "subs"} & set(code.co_names):
        return frozenset()
    return frozenset(
        step.offset
        for step, after in pairwise(_steps(code))
        if step.opname == "BUILD_MAP" and after.opname in ("PRECALL", "CALL")
    )
