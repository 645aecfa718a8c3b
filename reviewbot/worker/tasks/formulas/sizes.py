"""Formulas for the size of a result, such as `L_{out} = ...` beside "Input: (N, C, L_{in})"."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from reviewbot.finding import Observed
from reviewbot.protocol.comparisons import Code
from reviewbot.protocol.reasons.calling import Calling
from reviewbot.protocol.reasons.formulas import Evaluating, Excusing
from reviewbot.protocol.request import Undecided
from reviewbot.protocol.verdicts import Evidence, Held, Refuted
from reviewbot.text.formulas.context import condition_in
from reviewbot.text.formulas.shapes import AxisLabels, shapes_in
from reviewbot.text.formulas.tree import Node, Unreadable
from reviewbot.worker.inputs.calls import Inputs
from reviewbot.worker.inputs.case import Case
from reviewbot.worker.inputs.hints import Hint, literal_or_none
from reviewbot.worker.inputs.values import Array, Literal, Sample
from reviewbot.worker.libraries import Library
from reviewbot.worker.oracle.compare import Numbers, difference
from reviewbot.worker.oracle.judge import Comparison, Oracle, Rule
from reviewbot.worker.oracle.sides import Program
from reviewbot.worker.oracle.tally import Tally
from reviewbot.worker.oracle.trial import Trial
from reviewbot.worker.tasks.formulas.choices import Choices, explore
from reviewbot.worker.tasks.formulas.elements import LoopScope
from reviewbot.worker.tasks.formulas.notation import Translator
from reviewbot.worker.tasks.formulas.read import tidy
from reviewbot.worker.tasks.formulas.reading import Decision, FormulaReading
from reviewbot.worker.tasks.formulas.rule import reproducer
from reviewbot.worker.tasks.formulas.sheet import Sheet, SheetEntry
from reviewbot.worker.tasks.formulas.sides import values_of
from reviewbot.worker.tasks.formulas.signature import Argument, FlatSignature
from reviewbot.worker.tasks.formulas.symbols import Symbols
from reviewbot.worker.tasks.formulas.variables import variable

_SAMPLES, _LEAST_AGREEMENTS, _MOST_READINGS = 40, 8, 18
_OUTPUT_SIZE = re.compile(r"[DHLMNTWn]_(?:out|output|new|frames|windows|patches)")
_SPATIAL = re.compile(r"[DHWLT](?:_|$)")
_EXCEPTION = re.compile(r"(?i)\b(?:shorter|longer|one (?:more|less|fewer)|(?:is|are) (?:dropped|skipped|discarded))\b")
_SHAPE_OF_RESULT = "(result[0] if isinstance(result, tuple) else result).shape"


@dataclass(frozen=True)
class SizeReading:
    reading: FormulaReading
    input: AxisLabels
    axis: int
    """Of the result, counted from the end."""
    tuples: dict[str, int]


def is_about_size(sheet: Sheet, entry: SheetEntry) -> bool:
    label = entry.equation.left.label
    named = bool(label) and not sheet.names.argument(label) and not sheet.is_named_result(entry)
    takes_array = sheet.signature.main is not None and sheet.signature.main.kind == "array"
    listed = named and any(label in shape for shape in shapes_in(sheet.doc, sheet.words))
    return takes_array and (listed or (named and bool(_OUTPUT_SIZE.fullmatch(label))))


def is_correction(entry: SheetEntry) -> bool:
    """Such as `L_{out} = L_{out} - 1`, which amends an earlier formula."""
    label = entry.equation.left.label
    return bool(label) and any(node.label == label for node in entry.equation.rights[0].walk())


class Sizes:
    def __init__(self, sheet: Sheet, entry: SheetEntry) -> None:
        self._sheet, self._entry, self._signature = sheet, entry, sheet.signature
        self._context = sheet.context(entry)
        self._label = entry.equation.left.label
        self._obstacle = Evaluating.TOO_FEW()

    def decide(self, right: Node) -> Decision:
        explored = explore(partial(self._read, right))
        differing: list[tuple[str, int, Comparison]] = []
        is_mostly_right = False
        for size in explored.readings[:_MOST_READINGS]:
            tallies = (self._compare(size, library) for library in self._signature.libraries)
            tally = next((tally for tally in tallies if tally.agreed or tally.worst), Tally())
            if len(tally.agreed) >= _LEAST_AGREEMENTS and not tally.worst:
                return Decision(Held(), size.reading.definitions)
            if tally.worst and tally.differences > 1:
                differing.append((size.reading.doubt, tally.differences, tally.worst))
                is_mostly_right |= len(tally.agreed) > 2 * tally.differences
        if not differing:
            return Decision(
                Undecided(self._obstacle if explored.readings else Evaluating.NO_READING(detail=explored.failure))
            )
        doubt, _, worst = min(differing, key=lambda found: (bool(found[0]), found[1]))
        if doubt or len(explored.readings) > _MOST_READINGS:
            return Decision(Undecided(Excusing.DOUBTED(doubt=doubt) if doubt else Evaluating.TOO_MANY_READINGS()))
        if worst.oracle.compare(worst.case).status != "differ":
            return Decision(Undecided(Excusing.RANDOM()))
        evidence = worst.oracle.evidence(worst)
        if is_mostly_right and (exception := _EXCEPTION.search(self._sheet.doc, self._entry.formula.end)):
            return Decision(
                Refuted(replace(evidence, severity="note"), remark=str(Excusing.LIMITED(words=exception[0])))
            )
        return Decision(Refuted(evidence))

    def _read(self, right: Node, choices: Choices) -> SizeReading:
        given, axis = self._shapes(right, choices)
        known = {label: f"shape[{place}]" for place, label in enumerate(given) if label.isidentifier()}
        known = {label: source for label, source in known.items() if not self._sheet.names.argument(label)}
        symbols = Symbols(self._sheet, self._entry, choices, known)
        symbols.doubt(self._entry.equation.doubt or self._context.doubt)
        translator, reading = Translator(symbols), symbols.reading
        translator.tuples = {}
        source = translator.source(right, LoopScope())
        if "/" in source and not re.search(r"math\.(?:floor|ceil)", source) and choices.pick("floor", [False, True]):
            source = f"math.floor({source})"
        for correction in self._corrections():
            if choices.pick(correction, [True, False]):
                source = self._corrected(source, correction, translator)
        guards = self._entry.equation.guards + self._context.guards
        reading.guards = [tidy(translator.source(guard, LoopScope())) for guard in guards]
        reading.expected = tidy(source)
        if "array" in reading.kinds.values():
            raise Unreadable("it is not about sizes alone")
        symbols.finish()
        return SizeReading(reading, given, axis, translator.tuples)

    def _shapes(self, right: Node, choices: Choices) -> tuple[AxisLabels, int]:
        """The input's shape, and the axis of the result. What the docstring leaves out has several readings."""
        shapes = shapes_in(self._sheet.doc, self._sheet.words)
        labels = [node.label for node in right.walk() if node.kind in ("name", "sub") and node.label]
        used = [label for label in labels if not self._sheet.names.argument(label)]
        result = next((shape for shape in shapes if self._label in shape), ())
        if result and "" in result[result.index(self._label) :]:
            raise Unreadable("the position of its axis is not stated")
        axes = [result.index(self._label) - len(result)] if result else [-1, -2, 0]
        inputs = [shape for shape in shapes if self._label not in shape and set(used) & set(shape)]
        if inputs:
            whole = {label for label in used if "_" in label}
            given = min(inputs, key=lambda shape: (-len(whole & set(shape)), len(shape) != len(result)))
        elif size := next((label for label in used if re.fullmatch(r"[HLNTWn](?:_in|_input)?", label)), ""):
            planes = [("B", "C", size, "W"), (size, "W")] if size[0] == "H" else [("B", "C", "H", size), ("H", size)]
            given = choices.pick("input", planes if size[0] in "HW" else [(size,), ("B", size), ("B", "C", size)])
        else:
            raise Unreadable("no documented input shape has its symbols")
        return given, choices.pick("axis", axes)

    def _corrections(self) -> list[SheetEntry]:
        later = [entry for entry in self._sheet.entries if entry.formula.start > self._entry.formula.start]
        return [entry for entry in later if entry.equation.left.label == self._label and is_correction(entry)]

    def _corrected(self, source: str, correction: SheetEntry, translator: Translator) -> str:
        condition = condition_in(correction.formula.trail, self._sheet.words)
        if condition is None:
            translator.symbols.doubt("a later correction could not be read")
            return source
        translator.symbols.known[self._label] = "term"
        amended, applies = (translator.source(node, LoopScope()) for node in (correction.equation.rights[0], condition))
        return f"(lambda term: {amended} if {applies} else term)({source})"

    def _compare(self, size: SizeReading, library: Library) -> Tally:
        inputs, tally = self._signature.inputs(library, size.reading.kinds), Tally()
        inputs.variables = dict.fromkeys(inputs.variables, Hint(shapes=(size.input,)))
        rule = _SizeRule(size, self._signature, self._context.fixed, self._label)
        oracle = Oracle(rule.measured, rule.computed, rule)
        for other_size in (2, 1, 3, 36):  # For the axes that the formula leaves out.
            for sample in self._samples(size, inputs, other_size):
                tally.add(comparison := oracle.once(Case(inputs, sample)))
                if comparison.left.failure:
                    self._obstacle = Calling.NO_INPUT_BUT(failure=comparison.left.failure)
            if len(tally.agreed) + tally.differences >= _SAMPLES // 2:
                break
        return tally

    def _samples(self, size: SizeReading, inputs: Inputs, other_size: int) -> Iterator[Sample]:
        draws = random.Random(inputs.namespace.session.settings.seed + other_size)
        spatial = sum(bool(_SPATIAL.match(label)) for label in size.input)
        for _ in range(_SAMPLES):
            shape = [other_size if axis or len(size.input) < 3 else 1 for axis in range(len(size.input))]
            for axis, label in enumerate(size.input):
                if label.isdigit():
                    shape[axis] = int(label)
                elif f"shape[{axis}]" in size.reading.expected:
                    shape[axis] = draws.choice([draws.randint(4, 19), draws.randint(4, 19), 12, 36])
                elif _SPATIAL.match(label):
                    shape[axis] = 12
            array, sample = Array(inputs.library.name, tuple(shape), "float32", "unit"), Sample()
            for name, argument in self._signature.arguments.items():
                if name in size.reading.kinds:
                    fixed, count = self._context.fixed.get(name), max(size.tuples.get(name, 0), spatial, 1)
                    values = tuple(literal_or_none(fixed) if fixed else _draw(argument, draws) for _ in range(count))
                    if name in size.tuples or not fixed:
                        sample[variable(name)] = Literal(repr(values if name in size.tuples else values[0]))
                elif argument.required and argument.kind in ("array", "index"):
                    is_index = argument.kind == "index"
                    sample[variable(name)] = replace(array, dtype="int64", fill="index") if is_index else array
            yield sample


@dataclass(frozen=True)
class _SizeRule(Rule):
    size: SizeReading
    signature: FlatSignature
    fixed: Mapping[str, str]
    label: str

    def measured(self, case: Case) -> Program:
        sizes = dict(zip(self.size.input, case.arrays[0].shape, strict=True))
        channels = next((length for label, length in sizes.items() if label[:1] == "C"), 2)
        needed = {
            name: argument.options[0]
            if argument.kind == "option"
            else str(sizes.get(name, channels if argument.kind == "size" else 2))
            for name, argument in self.signature.arguments.items()
            if argument.required
        }
        whole = case.having(
            {variable(n): Literal(source) for n, source in {**needed, **self.fixed}.items()} | case.sample
        )
        return Program.of(whole, Code(f"{_SHAPE_OF_RESULT}[{self.size.axis}]", f"result = {whole.code}"))

    def computed(self, case: Case) -> Program:
        setup = [f"shape = {case.arrays[0].shape}", *(f"{variable(n)} = {v}" for n, v in self._given(case).items())]
        return Program(case, Trial(case.inputs.namespace, setup), Code(self.size.reading.guarded))

    def relate(self, raw: Comparison) -> Comparison:
        actual, expected = values_of(raw.left), values_of(raw.right)
        if not (actual and expected and expected[0] > 0):
            return raw.unclear()
        found = difference(Numbers((), actual), Numbers((), expected))
        return replace(raw, status="differ" if found else "agree", found=found)

    def explain(self, failing: Comparison) -> Evidence:
        (actual,), (expected,), name = values_of(failing.left), values_of(failing.right), self.signature.name
        given = ", ".join(f"{name}={value}" for name, value in self._given(failing.case).items())
        return Evidence(
            kind="wrong-size",
            severity="error",
            message=f"The formula gives `{self.label}` = {expected:g} where `{name}` gives {actual:g},"
            f" with an input of shape {failing.case.arrays[0].shape}{f' and `{given}`' if given else ''}.",
            repro=reproducer(failing),
            observed=(Observed(name, f"{actual:g}"), Observed("the formula", f"{expected:g}")),
            device=None,
        )

    def _given(self, case: Case) -> dict[str, str]:
        drawn = {name: case.sample.get(variable(name)) for name in self.size.reading.kinds}
        return {**self.fixed, **{name: value.source("cpu") for name, value in drawn.items() if value}}


def _draw(argument: Argument, draws: random.Random) -> object:
    if argument.kind == "option":
        return literal_or_none(draws.choice(argument.options))
    if "float" in argument.hint.kinds and "int" not in argument.hint.kinds:
        return draws.choice([0.5, 1.5, 2.0, 2.25])
    if literal_or_none(argument.default) == 0 or "pad" in argument.name:
        return draws.choice([0, 0, 1, 1, 2])
    return draws.choice([1, 2, 2, 3, 3, 4])
