"""A seeded search for inputs that a callable accepts, which then varies what it has found."""

from __future__ import annotations

import random
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from reviewbot.worker.inputs.allowance import Allowance
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.values import Array, Build, Items, Literal, Sample, Value
from reviewbot.worker.libraries import Library, Shape

_FILLS = ("normal",) * 5 + ("positive", "positive", "unit", "unit", "ties", "ties", "wide", "definite", "definite")
_ORDERED = (("min", "max"), ("low", "high"), ("lo", "hi"), ("lower", "upper"), ("start", "end"), ("start", "stop"))
TRIES, CPU_SECONDS = 900, 4


@dataclass(frozen=True)
class Scene:
    """What the arguments of one call have in common."""

    sizes: Shape
    rank: int
    dtype: str
    fill: str
    seed: int
    alike: bool
    """Arrays have the same shape unless they are documented otherwise."""
    guessing: bool = False
    relaxed: bool = False

    def shape(self, rank: int | None = None) -> Shape:
        return self.sizes[len(self.sizes) - (self.rank if rank is None else rank) :]


@dataclass(frozen=True)
class _Recipe:
    """A variable's seed decides how it relates to the scene, so a working recipe tends to work in other scenes."""

    scene: Scene
    seeds: Mapping[str, int]


class Sampler:
    def __init__(self, variables: Mapping[str, Hint], optional: Collection[str], library: Library, seed: int) -> None:
        """`optional` variables are left out of some samples."""
        self._variables = variables
        self._optional = optional
        self._library = library
        self._rng = random.Random(seed)
        self._main = next(
            (name for name, hint in variables.items() if {"array", "arrays"} & {*(hint.kinds or hint.guesses)}), None
        )

    def search(
        self, works: Callable[[Sample], bool], wanted: int, tries: int = TRIES, seconds: float = CPU_SECONDS
    ) -> Iterator[Sample]:
        """Yields up to `wanted` distinct samples, each right after `works` has accepted it."""
        found: list[_Recipe] = []
        seen = set()
        allowance = Allowance(seconds)
        repeats = 0
        for attempt in range(tries):
            if found and self._rng.random() < (0.6 if len(found) * 4 > attempt else 0.9):
                recipe = self._varied(self._rng.choice(found))
            else:
                desperate = not found and attempt > tries // 6
                recipe = self._fresh(
                    guessing=desperate and attempt % 3 > 0,
                    relaxed=desperate and attempt > tries // 2 and attempt % 2 == 0,
                )
            sample = self._sample(recipe)
            key = tuple(sample.items())
            repeats = repeats + 1 if key in seen else 0
            if not repeats and works(sample):
                found.append(recipe)
                yield sample
            seen.add(key)
            if len(found) >= wanted or repeats > tries // 3 or allowance.is_spent():
                return

    def _scene(self, *, guessing: bool, relaxed: bool) -> Scene:
        rng = self._rng
        sizes = [2, *rng.choice([rng.sample([2, 3, 4, 5], 4), [2, *rng.sample([3, 4, 6], 3)]])]
        style = rng.random()
        if style < 0.2:
            sizes = [2, 2, *[rng.choice([2, 3, 4])] * 3]
        elif style < 0.3:
            sizes[-1] = sizes[-2]
        elif style < 0.38:
            sizes[rng.randrange(1, 5)] = 1
        usual = self._library.default_float
        dtype = rng.choice([usual] * 5 + ["float32", "float64", "float64", "int64", "int64"])
        rank = rng.choice([1, 1, 2, 2, 2, 3, 3, 4] + [5] * guessing)
        return Scene(
            tuple(sizes), rank, dtype, rng.choice(_FILLS), rng.getrandbits(16), rng.random() < 0.4, guessing, relaxed
        )

    def _fresh(self, *, guessing: bool, relaxed: bool) -> _Recipe:
        share = self._rng.choice([0, 0.3, 0.7])
        names = [name for name in self._variables if name not in self._optional or self._rng.random() < share]
        return _Recipe(
            self._scene(guessing=guessing, relaxed=relaxed), {name: self._rng.getrandbits(30) for name in names}
        )

    def _varied(self, recipe: _Recipe) -> _Recipe:
        rng, scene, seeds = self._rng, recipe.scene, dict(recipe.seeds)
        if self._variables and rng.random() < 0.5:
            name = rng.choice(list(self._variables))
            seeds[name] = rng.getrandbits(30)
            if name in self._optional and name in recipe.seeds and rng.random() < 0.3:
                del seeds[name]
        other = self._scene(guessing=scene.guessing, relaxed=scene.relaxed)
        changed = rng.sample(["sizes", "rank", "dtype", "fill", "alike"], rng.choice([0, 1, 1, 2]))
        return _Recipe(replace(scene, seed=other.seed, **{name: getattr(other, name) for name in changed}), seeds)

    def _sample(self, recipe: _Recipe) -> Sample:
        drawer = _Drawer(recipe.scene, self._library)
        sample = {}
        # The main array goes first: dims, indices and sizes are drawn to fit it.
        for name in sorted(recipe.seeds, key=lambda name: (name != self._main, list(self._variables).index(name))):
            sample[name] = drawer.draw(name, self._variables[name], random.Random(recipe.seeds[name]))
        return _with_bounds_in_order({name: sample[name] for name in self._variables if name in sample})


def drawn_beside(sample: Sample, hints: Mapping[str, Hint], name: str, hint: Hint, library: Library) -> Iterator[Value]:
    """Values for one more variable, whose sizes fit those of the others."""
    arrays = {other: value for other, value in sample.items() if isinstance(value, Array) and other != name}
    main = next(iter(arrays.values()), Array(library.name, (2, 3), library.default_float))
    dtype = main.dtype if main.is_float else library.default_float
    sizes = (2, 2, 3, 4, 5, *main.shape)[-max(5, len(main.shape)) :]
    for seed in range(10):
        drawer = _Drawer(Scene(sizes, len(main.shape), dtype, "unit", 0, alike=seed == 0), library)
        drawer.learn(main.shape, {other: (hints[other], array.shape) for other, array in arrays.items()})
        yield drawer.draw(name, hint, random.Random(seed))


def _with_bounds_in_order(sample: Sample) -> Sample:
    for name, value in list(sample.items()):
        for low, high in _ORDERED if isinstance(value, Literal) else ():
            partner = name.replace(low, high)
            if partner != name and isinstance(other := sample.get(partner), Literal) and "dim" not in name:
                first, second = literal_or_none(value.source("cpu")), literal_or_none(other.code)
                if isinstance(first, int | float) and isinstance(second, int | float) and first >= second:
                    sample[name], sample[partner] = other, Literal(repr(first + (first == second)))
    return sample


class _Drawer:
    """Draws the values of one sample."""

    def __init__(self, scene: Scene, library: Library) -> None:
        self._scene = scene
        self._library = library
        self._main: Shape | None = None
        self._symbols: dict[str, int] = {}
        self._starred: Shape | None = None

    def learn(self, main: Shape, others: Mapping[str, tuple[Hint, Shape]]) -> None:
        """Takes the sizes of documented names from arrays that exist."""
        self._main = main
        for hint, shape in others.values():
            for dims in (dims for dims in hint.shapes if len(dims) == len(shape) or "*" in dims):
                star = dims.index("*") if "*" in dims else len(dims)
                pairs = [*zip(dims[:star], shape, strict=False), *zip(dims[:star:-1], shape[::-1], strict=False)]
                self._symbols = dict(pairs) | self._symbols
                self._starred = self._starred or (
                    shape[star : len(shape) - len(dims) + star + 1] if "*" in dims else None
                )

    def draw(self, name: str, hint: Hint, rng: random.Random) -> Value:
        scene = self._scene
        if hint.given:
            return self._given(hint.given)
        hint = hint.unconstrained() if scene.relaxed else hint
        kinds = (
            [*hint.kinds * 2, *hint.guesses] if scene.guessing else [*hint.kinds] or [*hint.guesses[: not hint.choices]]
        )
        usable_default = hint.default == "None" or literal_or_none(hint.default) is not None
        if hint.default and usable_default and (not (kinds or hint.choices) or rng.random() < 0.2):
            return Literal(hint.default)
        if hint.choices and (not kinds or rng.random() < 0.5):
            return Literal(rng.choice(hint.choices))
        kind = rng.choice(kinds or ["none"])
        if kind in ("array", "index", "mask"):
            return self._array(kind, hint, rng)
        if kind == "arrays":
            element = "index" if "ind" in name else "array"
            seed, count = rng.getrandbits(30), rng.choice([1, 2, 2, 3])
            arrays = [self._array(element, hint, random.Random(seed), alike=True) for _ in range(count)]
            return Items(
                tuple(replace(array, seed=array.seed + i) for i, array in enumerate(arrays)), element == "index"
            )
        if kind == "object":
            items = tuple(self.draw(parameter.name, inner, rng) for parameter, inner in hint.fields)
            return Build(
                hint.callee, items, tuple(parameter.name for parameter, _ in hint.fields if parameter.keyword_only)
            )
        if kind == "typed":
            return rng.choice(hint.typed)
        if kind == "dtype":
            whole = "int64" if self._scene.dtype == "int64" else "float64"  # Beside floats it may be for weights.
            return Literal(self._library.dtype_source(rng.choice(["float32", "float64", "float64", whole])))
        if kind in ("size", "int", "dim") and name in self._symbols:
            return Literal(str(self._symbols[name]))
        return Literal(repr(self._plain(kind, hint, rng)))

    def _given(self, value: Value) -> Value:
        """An example's value, or other numbers in its shape."""
        scene = self._scene
        if not isinstance(value, Array):
            return value
        if self._main is None:
            self._main = value.shape
        if value.is_float and scene.dtype != "int64":
            value = replace(value, dtype=scene.dtype)
        others = replace(value, data=None, is_structured=False, fill=scene.fill, seed=scene.seed)
        return (
            others
            if value.is_float and not scene.alike
            else replace(value, seed=value.seed + scene.seed * (value.data is None))
        )

    def _plain(self, kind: str, hint: Hint, rng: random.Random) -> object:
        shape = self._scene.shape() if self._main is None else self._main
        rank = max(len(shape), 1)
        if kind == "dim":
            # Constructors often call a width `dim`.
            return (
                rng.choice(shape or [1]) if self._scene.guessing and rng.random() < 0.3 else rng.randrange(-rank, rank)
            )
        if kind == "dims":
            picked = rng.sample(range(rank), rng.choice([1, min(2, rank), rank]))
            return tuple(dim - rank * (rng.random() < 0.3) for dim in picked)
        if kind == "size":
            return rng.choice([*shape[-1:] * 3, *shape[1:2] * 2, *self._scene.sizes[-3:], 8])
        if kind == "int":
            return rng.choice([1, 2, 2, 3, 3, 4, 5, *shape] + ([] if hint.fill == "positive" else [0, 1, -1]))
        if kind == "ints":
            return tuple(rng.choice([1, 1, 2, 2, 3]) for _ in range(rng.choice([1, 2, rank])))
        if kind in ("shape", "shapes"):
            flat = (shape[0] * shape[1], *shape[2:]) if len(shape) > 1 else (1, *shape)
            chosen = rng.choice([shape, shape[::-1], flat, (2, *shape), shape[-1:], (2,) * rank, (1,) * rank])
            return (shape, shape[-1:]) if kind == "shapes" else chosen
        if kind == "fraction" or (kind == "float" and hint.fill in ("unit", "simplex", "signed-unit")):
            return rng.choice([0.1, 0.25, 0.4, 0.5, 0.75])
        if kind == "float":
            return rng.choice([0.25, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0])
        if kind == "tiny":
            return rng.choice([1e-6, 1e-3, 0.1])
        return rng.random() < 0.5 if kind == "bool" else None

    def _array(self, kind: str, hint: Hint, rng: random.Random, *, alike: bool = False) -> Array:
        scene = self._scene
        seed = (rng.getrandbits(16) + scene.seed) % 2**16
        shape = self._shape(kind, hint, rng, alike=alike or scene.alike)
        if self._main is None:
            self._main = shape
        if kind == "mask":
            return Array(self._library.name, shape, "bool", seed=seed)
        if kind == "index":
            bound = rng.choice([min(self._main or [1]), *self._main[-1:]])
            return Array(self._library.name, shape, "int64", "index", seed, bound=bound)
        dtype = {"int": "int64", "complex": "complex128"}.get(hint.dtype or "", scene.dtype)
        if (
            dtype == "int64"
            and hint.dtype != "int"
            and (hint.dtype or hint.fill in ("unit", "simplex", "signed-unit", "normalised"))
        ):
            dtype = self._library.default_float
        return Array(self._library.name, shape, dtype, hint.fill or scene.fill, seed)

    def _shape(self, kind: str, hint: Hint, rng: random.Random, *, alike: bool) -> Shape:
        scene, main = self._scene, self._main
        if hint.like_main and main is not None and not hint.shapes:
            return main
        if hint.shapes:
            return self._named_shape(rng.choice(hint.shapes), insisted=hint.insisted)
        allowed = [scene.rank] if scene.rank in hint.ranks or not hint.ranks else hint.ranks
        base = scene.shape(rng.choice(allowed)) if main is None else main
        if main is not None and (kind == "index" or not alike):
            sizes = scene.sizes
            related = [main, main, main[-1:], main[-1:], main[:1], main[:-1], main[::-1], main[1:2], (2, *main), ()]
            related += [(*main[:-2], *main[-1:], sizes[1]), (sizes[1], *main[-1:]), (*main[:-1], sizes[1]), (2,)]
            related += (
                [scene.shape(rank) for rank in (1, 2, 3)] + [(1, *main[1:])] + [(2,), main[:1]] * (kind == "index")
            )
            base = rng.choice(related) or (1,) * (not scene.guessing and 0 not in hint.ranks)
        if hint.ranks and len(base) not in hint.ranks:
            base = scene.shape(rng.choice(hint.ranks))
        if (hint.fill or scene.fill) in ("definite", "invertible") and len(base) > 1 and main is None:
            base = (*base[:-2], base[-1], base[-1])
        return base

    def _named_shape(self, dims: tuple[str, ...], *, insisted: bool) -> Shape:
        shape: list[int] = []
        for dim in dims:
            if dim == "*":
                shape += (
                    self._starred
                    if self._starred is not None
                    else self._scene.sizes[1 : self._scene.rank - (len(dims) > 1)][:2]
                )
            elif dim.isdigit():
                shape.append(min(int(dim), 4096 if insisted else 64))
            else:
                sizes = self._scene.sizes
                fresh = sizes[-1 - len(self._symbols)] if len(self._symbols) < 4 else 2 + zlib.crc32(dim.encode()) % 5
                shape.append(self._symbols.setdefault(dim, fresh))
        return tuple(shape)
