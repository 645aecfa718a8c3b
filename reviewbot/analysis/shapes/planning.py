"""Decides how to call a function so that each documented name has a size of its own."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from reviewbot.analysis.shapes.dims import Dim
from reviewbot.analysis.shapes.documented import parameters_of
from reviewbot.analysis.shapes.evidence import Followed
from reviewbot.analysis.shapes.names import evaluated
from reviewbot.analysis.shapes.notation import Axis, Written
from reviewbot.analysis.shapes.stated import Stated
from reviewbot.analysis.shapes.syntax import targets_of
from reviewbot.analysis.shapes.values import axis_size
from reviewbot.analysis.shapes.vocabulary import ShapeWords
from reviewbot.protocol.shapes import SizedInputs, Watch, WatchedStatement
from reviewbot.source.python import Definition, Function
from reviewbot.text.syntax import blocks_in, named_parameters, names_in

# Multiples of 8 can be split into heads and patches. The primes keep arrays of many axes small.
_POOLS = (
    (16, 24, 40, 56, 88, 104, 136, 152),
    (24, 40, 16, 88, 56, 136, 104, 152),
    (5, 7, 11, 13, 17, 19, 23, 29),
    (11, 5, 7, 17, 13, 23, 19, 29),
)
_BATCH_SIZES = (5, 7, 6, 9)
_MOST_ELEMENTS = 120_000
_PLAIN_TYPES = ("int", "float", "bool", "size", "shape")


def watch_of(path: str, definition: Definition, stated: Sequence[Stated]) -> Watch:
    """What the worker is to note in a call, and what each statement's result is called."""
    places = [one.place for one in stated if one.place]
    lines = {line for place in places for line in (*place.likely, *place.nearby, place.previous)}
    simple = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.Expr)
    nodes = [s for block in blocks_in(definition.node) for s in block if isinstance(s, simple) and s.lineno in lines]
    statements = tuple(
        WatchedStatement(
            node.lineno, node.end_lineno or node.lineno, _targets(node), tuple(sorted(names_in(node, context=ast.Load)))
        )
        for node in sorted(nodes, key=lambda node: node.lineno)
    )
    names = {one.name for one in stated if one.place}.union(*(each.targets + each.reads for each in statements))
    return Watch(path, definition.name, definition.line, definition.kind == "class", statements, tuple(sorted(names)))


def _targets(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, ast.Return):
        return ("return",)
    target = next(iter(targets_of(node)), None)
    members = target.elts if isinstance(target, ast.Tuple) else [target]
    return tuple(member.id if isinstance(member, ast.Name) else "" for member in members)


def inputs_of(
    definition: Definition, stated: Sequence[Stated], evidence: Followed | None
) -> dict[str, tuple[Written, ...]] | None:
    """The shapes of the array arguments: documented, or else as the code unpacks them. None if it cannot be called."""
    inputs = {one.name: one.shapes for one in stated if one.role == "argument"}
    node = definition.node
    if not (isinstance(node, Function) and evidence):
        return inputs or None
    if node.name == "__init__" or isinstance(node, ast.AsyncFunctionDef) or not _can_be_built(definition.parent):
        return None
    for parameter in _required(node):
        given = evidence.arguments.get(parameter.arg)
        rank = next((r.rank for r in evidence.readings if r.array is given and r.rank is not None), None)
        if parameter.arg in inputs:
            continue
        if given and rank is not None:
            names = [evidence.names.name_of(axis_size(given, i), 1) or f"{parameter.arg}_{i}" for i in range(rank)]
            inputs[parameter.arg] = (Written("", tuple(Axis(name, name, (name,)) for name in names)),)
        elif not parameter.annotation and parameter.arg in _indices_in(node):
            return None  # It may be a number, or an array of them.
        elif not _is_plain(parameter) or not (
            parameter.annotation or evidence.names.words.axis.fullmatch(parameter.arg)
        ):
            return None
    return {p.arg: inputs[p.arg] for p in parameters_of(node) if p.arg in inputs}


def _indices_in(function: Function) -> set[str]:
    indices = (node.slice for node in ast.walk(function) if isinstance(node, ast.Subscript))
    return {part.id for index in indices for part in getattr(index, "elts", [index]) if isinstance(part, ast.Name)}


def _required(function: Function) -> list[ast.arg]:
    return [p for p, default in named_parameters(function).items() if not default and p.arg not in ("self", "cls")]


def _is_plain(parameter: ast.arg) -> bool:
    if parameter.annotation is None:
        return not parameter.arg.endswith(("config", "cfg", "args"))
    return any(word in ast.unparse(parameter.annotation) for word in _PLAIN_TYPES)


@lru_cache(1)  # It is asked once for each method.
def _can_be_built(owner: Definition | None) -> bool:
    members = getattr(owner.node, "body", []) if owner else []
    constructors = [member for member in members if isinstance(member, Function) and member.name == "__init__"]
    return all(_is_plain(parameter) for constructor in constructors for parameter in _required(constructor))


def forms_of(inputs: Mapping[str, tuple[Written, ...]], words: ShapeWords) -> tuple[tuple[SizedInputs, ...], ...]:
    """One form for each alternative and for each number of axes that `...` is given; in each, the sizes to try."""
    forms = []
    for index in range(min(max(map(len, inputs.values()), default=1), 3)):
        shapes = {name: options[min(index, len(options) - 1)] for name, options in inputs.items()}
        spreads = [None] if _star_is_the_batch(shapes, words) else [1, 2, 0]
        for spread in [0] if all(shape.fixed_rank for shape in shapes.values()) else spreads:
            sized = [
                _sized(shapes, spread, pool, batch, words) for pool, batch in zip(_POOLS, _BATCH_SIZES, strict=True)
            ]
            forms.append(tuple(filter(None, sized)))
    return tuple(filter(None, forms))


def _star_is_the_batch(shapes: Mapping[str, Written], words: ShapeWords) -> bool:
    """As in ``(*, C, H, W)`` beside a factor of shape ``(B,)``."""
    batched = [s for s in shapes.values() if any(words.canonical(n) == "batch" for a in s.axes for n in a.names)]
    return bool(batched) and all(shape.fixed_rank for shape in batched)


def _sized(
    shapes: Mapping[str, Written], spread: int | None, pool: Sequence[int], batch: int, words: ShapeWords
) -> SizedInputs | None:
    """Without a `spread`, a leading star is the batch."""
    unused: Iterator[int] = itertools.chain(pool, itertools.count(pool[-1] + 2, 2))
    sizes: dict[str, int] = {}

    def size(name: str, leading: bool = False) -> int:
        key = words.canonical(name) if len(name) > 1 or name.swapcase() not in spellings else name
        if key not in sizes:
            is_batch = (key == "batch" or leading) and batch not in sizes.values()
            sizes[key] = batch if is_batch else next(unused)
        return sizes[key]

    spellings = {name for shape in shapes.values() for axis in shape.axes for name in axis.names}
    arrays: dict[str, list[int]] = {}
    for parameter, shape in shapes.items():
        dims = arrays[parameter] = []
        for axis in shape.axes:
            if axis.many and not dims and spread is None:
                dims.append(size("batch"))
            elif axis.many:
                dims += [size(f"{axis.text} {i}", not dims and not i) for i in range(1 if spread is None else spread)]
            elif axis.expression:
                known = {name: Dim.of(size(name, not dims and len(shape.axes) > 2)) for name in axis.names}
                dims.append(evaluated(axis, known).number or 0)
            else:
                dims.append(size(axis.text))
    if any(min(dims, default=1) < 1 or math.prod(dims) > _MOST_ELEMENTS for dims in arrays.values()):
        return None
    by_spelling = {spelling: size for key, size in sizes.items() for spelling in words.spellings(key)}
    starred = [name for name, shape in shapes.items() if shape.axes and shape.axes[0].many]
    has_one = spread == 1 and all(
        sum(axis.many for axis in shape.axes) == (name in starred) for name, shape in shapes.items()
    )
    return SizedInputs({name: tuple(dims) for name, dims in arrays.items()}, by_spelling, tuple(starred) * has_one)
