"""A method that copies or rebuilds its object loses a field.

The result looks whole, and the loss shows far away, where the field is next needed. The check finds methods that build
their own class from their own fields and leave out a stored constructor parameter, or pass None for it. It then builds
an instance with that field set, calls the method and compares what the accessors return. Classes that define pickling,
deepcopy or a pytree node are put through those round trips too. Caches, derived fields, fields that are set afterwards
or passed on request, and losses that a comment explains are fine. Static methods and functions count if they copy or
join objects of the class.

An object whose methods change it is also used first, and must then give the same result after a `state_dict` round
trip, a cast, a move to another device, and its own pickling, deepcopy or a pair such as `to_dict` and `from_dict`.
A copy must keep what a setter has marked, and a class's own `to` must move all its tensors.

Bad:

    class Signal:
        def __init__(self, samples: list[float], rate: int = 16000):
            self.samples = samples
            self.rate = rate

        def copy(self):
            return Signal(list(self.samples))

Good:

    class Signal:
        def __init__(self, samples: list[float], rate: int = 16000):
            self.samples = samples
            self.rate = rate

        def copy(self):
            return Signal(list(self.samples), self.rate)
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from reviewbot.analysis.state.classes import Class
from reviewbot.analysis.state.losses import losses_of
from reviewbot.analysis.state.marks import unmoved_by
from reviewbot.analysis.state.rebuilds import functions_on, may_build
from reviewbot.analysis.state.trips import HOOKS, REGISTRATION, trips_of
from reviewbot.analysis.state.verdicts import SuspectedLoss, judge, suspect_of, suspects_on
from reviewbot.errors import UnreadableFile
from reviewbot.experiment import Probe
from reviewbot.protocol.comparisons import Compare, KeptState, MovedAfterUse, Relation, StateTrip, WholeMove
from reviewbot.source.lines import EVERY_LINE
from reviewbot.source.project import Project
from reviewbot.source.python import Definition
from reviewbot.subject import Review, Subject
from reviewbot.text.paths import is_library_code, is_test_file

_INHERITABLE = ("type(self)", "self.__class__(", "= self.__class__\n", *(f"def {hook}(" for hook in HOOKS))


def check_file(subject: Subject) -> Iterator[Probe]:
    """Whole files, while their syntax trees are at hand."""
    if subject.touched == EVERY_LINE and re.search(r"(?m)^ *class ", subject.file.text):
        yield from _examine(subject, None)
    yield from _after_use(subject)
    yield from _whole_moves(subject)


def check_review(review: Review) -> Iterator[Probe]:
    """Changed files, whose classes are compared with base."""
    for subject in review.subjects:
        if subject.touched != EVERY_LINE:
            yield from _examine(subject, review.base)


def _after_use(subject: Subject) -> Iterator[Probe]:
    """Each class once, through the method that does its work."""
    methods = sorted(
        (d for d in subject.callables() if d.parent),
        key=lambda d: (d.name in ("forward", "__call__"), not re.match(r"_|(?:to|from|get|as)_", d.name)),
    )
    for cls, method in {definition.parent: definition for definition in methods}.items():
        assert cls
        source = subject.project.python(subject.path).source(cls)
        later = re.sub(r"(?s)def __(?:init|setstate)__\(.*?(?=\n    (?:def|@)|$)", "", source)
        keeps_state, is_layer = bool(re.search(r"self\.\w+(?:\[.*\])? [-+*]?= ", later)), "def forward(" in source
        trips: dict[StateTrip, object] = {
            "state_dict": is_layer and (keeps_state or re.search(r"self\.\w+ = .*torch\.rand", source)),
            "to": is_layer and keeps_state,
            "pickle": keeps_state and re.search(r"def __(?:[gs]etstate|reduce\w*)__", source),
            "deepcopy": keeps_state and "def __deepcopy__" in source,
        }
        for pair in subject.project.knowledge["config-methods"].items():
            if all(f"def {name}(" in source for name in pair):
                text = f"`{cls.name}` keeps its state through `{pair[0]}`"
                yield _law(subject, cls, method, text, KeptState("config", pair))
        yield from (
            _law(subject, cls, method, f"`{cls.name}` keeps its state through `{trip}`", KeptState(trip))
            for trip, applies in trips.items()
            if applies
        )
        if trips["to"] and "def _apply(" not in source:
            yield _law(subject, cls, method, f"`{cls.name}` can be moved to another device after use", MovedAfterUse())


def _whole_moves(subject: Subject) -> Iterator[Probe]:
    """A new field of a dataclass changes no function."""
    if "def to(" not in subject.file.text or subject.options.get("static") or not is_library_code(subject.path):
        return
    for mover in subject.definitions():
        cls = mover.parent if mover.name == "to" and mover.kind == "method" else None
        is_changed = cls and subject.changed.overlaps(cls.line, cls.end_line)
        if cls and is_changed and (unmoved := unmoved_by(Class(subject.project, subject.path, cls), mover)):
            yield _law(subject, cls, mover, f"`{cls.name}.to` moves all its tensors", WholeMove(unmoved))


def _law(subject: Subject, cls: Definition, method: Definition, text: str, relation: Relation) -> Probe:
    claim = subject.claim("dropped-state", method, text)
    verdict = yield from Compare(subject.target(method), relation)
    return replace(claim, suspects=((cls.line, cls.end_line),)).settle(verdict)


def _examine(subject: Subject, base: Project | None) -> Iterator[Probe]:
    if is_test_file(subject.path):
        return
    for definition in subject.project.python(subject.path).definitions:
        if definition.kind != "class":
            continue
        if suspects := list(_suspects(subject, Class(subject.project, subject.path, definition), base)):
            yield judge(suspects)


def _suspects(subject: Subject, cls: Class, base: Project | None) -> Iterator[SuspectedLoss]:
    definition, functions = cls.definition, functions_on(cls)
    touched = any(subject.touched.overlaps(each.line, each.end_line) for each in [definition, *functions])
    # Looking up the bases of every class of a library, or of every caller of a change, would parse it many times over.
    edited = subject.touched != EVERY_LINE and subject.changed.overlaps(definition.line, definition.end_line)
    inherited = edited or definition.line in subject.project.model(_heirs_within_file, subject.path, kept=1)
    before = cache(lambda: _in_base(subject, base, definition) if touched else None)

    def added() -> set[str]:
        return cls.fields.keys() - old.fields.keys() if (old := before()) else set()

    if touched and (inherited or functions or _may_rebuild(subject, cls)):
        yield from (suspect_of(subject, loss, added()) for loss in losses_of(cls, before, inherited=inherited))
    is_registered = REGISTRATION in subject.file.text
    if subject.changed and (inherited or is_registered or not cls.own_methods.keys().isdisjoint([*HOOKS, "__new__"])):
        for trip in trips_of(cls, inherited=inherited):
            places = [definition, trip.hook] if trip.path == subject.path else [definition]
            if trip.kind == "pytree" or any(subject.changed.overlaps(place.line, place.end_line) for place in places):
                yield from suspects_on(subject, cls, trip, added())


def _may_rebuild(subject: Subject, cls: Class) -> bool:
    body = subject.file.excerpt(cls.node.body[0].lineno, cls.definition.end_line)
    return may_build(body, [cls.node.name, *cls.base_names])


def _heirs_within_file(project: Project, path: str) -> set[int]:
    """The lines of the classes with an ancestor in the file that builds or takes apart objects of any subclass."""
    module = project.python(path)
    heirs, givers = set(), set()
    for cls in (definition for definition in module.definitions if definition.kind == "class"):
        bases = (module.find(base.id) for base in getattr(cls.node, "bases", []) if isinstance(base, ast.Name))
        if any(base and base.line in givers for base in bases):
            heirs.add(cls.line)
        source = module.file.excerpt(cls.line, cls.end_line)
        if cls.line in heirs or any(word in source for word in _INHERITABLE):
            givers.add(cls.line)
    return heirs


def _in_base(subject: Subject, base: Project | None, definition: Definition) -> Class | None:
    if not (base and subject.base_path):
        return None
    try:
        before = base.python(subject.base_path).find(definition.qualname)
    except UnreadableFile:
        return None
    return Class(base, subject.base_path, before) if before and before.kind == "class" else None
