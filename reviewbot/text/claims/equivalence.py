"""Finds the sentences of a docstring that say two computations agree."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from reviewbot.text.claims import phrases
from reviewbot.text.claims.code import side_of, syntax_slip
from reviewbot.text.claims.conditions import OPENER, assignments, read_condition
from reviewbot.text.claims.model import Condition, Equivalence, Form, WrittenSide
from reviewbot.text.hedges import CONDITION
from reviewbot.text.prose import CODE, Sentence, Span, sentences
from reviewbot.text.sections import Sections
from reviewbot.text.signatures import signature_lines
from reviewbot.text.syntax import parsed

_LONGEST_SENTENCE = 2000


@dataclass(frozen=True)
class Equated:
    """A claim, and where it stands in the docstring."""

    claim: Equivalence
    left: Span | None
    right: Span

    @property
    def text(self) -> str:
        """The same for any wording and wrapping of the same claim."""
        claim = self.claim
        left = claim.left.code if claim.left else "this"
        limits = [*claim.right.extra, *(f"{name}={value}" for name, value in claim.condition.bindings.items())]
        limits += [*claim.condition.predicates, *claim.condition.inputs.values()]
        relation = phrases.RELATIONS[claim.form]
        return " ".join(f"{left} {relation} {claim.right.code}{' with ' * bool(limits)}{', '.join(limits)}".split())


@dataclass(frozen=True)
class DocOwner:
    """What the docstring belongs to."""

    name: str
    parameters: Collection[str]
    is_method: bool = False
    generic_inputs: Collection[str] = ()
    main_input: str = ""


def equivalences(doc: str, sections: Sections, documented: DocOwner) -> Iterator[Equated]:
    if not phrases.ANY_CUE.search(doc):
        return
    written = [parameter.name for line in signature_lines(doc, documented.name) for parameter in line.parameters]
    parameters = {*documented.parameters, *written, *(entry.name for entry in sections.parameters)}
    first = next((name for name in [*documented.parameters, *written] if name not in ("self", "cls")), "")
    documented = replace(documented, parameters=parameters, main_input=first)
    for sentence in sentences(doc, sections, phrases.PARAGRAPH_CUE):
        if len(sentence.text) < _LONGEST_SENTENCE and ("⟦" in sentence.text or phrases.ANY_CUE.search(sentence.text)):
            yield from _Reader(sentence, sections, documented, doc).statements()


class _Reader:
    def __init__(self, sentence: Sentence, sections: Sections, documented: DocOwner, doc: str) -> None:
        self._sentence = sentence
        self._documented = documented
        self._doc = doc
        self._variables = {*documented.parameters, *documented.generic_inputs, "self"}
        self._section = sections.kind_at(sentence.start)
        self._entry = sections.parameter_at(sentence.start)

    def statements(self) -> Iterator[Equated]:
        text = self._sentence.text
        verbs = list(phrases.VERB.finditer(text))
        done, inherited = 0, Condition()
        for index, verb in enumerate(verbs):
            stop = verbs[index + 1].start() if index + 1 < len(verbs) else len(text)
            right = phrases.OBJECT.match(text, verb.end(), stop)
            if right is None or verb.start() < done:
                continue
            tail, joint = text[right.end() : stop], None
            if stop < len(text) and (joint := phrases.LAST_JOINT.match(tail)):
                tail = joint[1]
            head, done = text[done : verb.start()], right.end() + len(tail) * bool(joint)
            if statement := self._statement(head, verb, right, tail, inherited):
                inherited = statement.claim.condition
                yield statement
        if not verbs:
            yield from filter(
                None,
                [
                    self._pointer(),
                    self._instead(),
                    self._pair(),
                    self._reference(),
                    *map(self._identity, re.finditer(CODE, text)),
                ],
            )

    def _span(self, mark: str) -> Span:
        return self._sentence.spans[int(mark)]

    def _names_target(self, code: str) -> bool:
        return self._documented.name in re.findall(r"\w+", code)

    def _statement(
        self, head: str, verb: re.Match[str], found: re.Match[str], tail: str, inherited: Condition
    ) -> Equated | None:
        form: Form = next((form for form in phrases.VERB_FORMS if verb[form.replace("-", "_")]), "equivalent")
        subject = phrases.SUBJECT.search(head)
        if (
            not subject
            or phrases.HEDGE.search(re.split(r"[,;.]", head)[-1] + ("" if verb["replacement"] else verb[0]))
            or phrases.LATE_HEDGE.search(tail)
        ):
            return None
        right_span = self._span(found["code"]) if found["code"] else self._plain_name(found)
        right = side_of(right_span, self._variables)
        if (
            found["plain"]
            and "." not in found["plain"]
            and found["plain"].islower()
            and not (verb["implied"] or "must" in verb[0].lower())
        ):
            return None
        if right and found["of"] and not re.match(r"(?:np|numpy|scipy|torch)\.", right.code):
            right = replace(right, code=f"{found['of'].lower().removeprefix('py')}.{right.code}", marked=False)
        # An aside in brackets stands by itself.
        prefix = re.sub(r"^.*\((?=[^()]*$)" if subject["code"] else "^", "", head[: subject.start("subject")])
        left_span = self._span(subject["code"]) if subject["code"] else None
        left, condition = None, Condition()
        if left_span and (bound := assignments(left_span.code)) and bound.keys() <= set(self._documented.parameters):
            left_span, condition = None, Condition(bound)
        elif left_span:
            if not (left := side_of(left_span, self._variables)):
                return None
            if left.is_name and left.code.rpartition(".")[2] == self._documented.name and not left.extra:
                left = None
        elif self._section == "see also" and (listed := re.fullmatch(r"([\w.]+) : *", prefix)):
            left, prefix = WrittenSide(listed[1], is_name=True), ""
        if right is None or not self._is_about_target(left, right, bool(left_span or condition.bindings), verb, prefix):
            return None
        if verb["implied"] and phrases.SAVING.fullmatch(tail) and not CONDITION.search(tail):
            tail = ""
        right, tail = self._with_arguments(*self._with_next_step(right, tail))
        if self._section == "see also":
            prefix = re.sub(r"^[\w.]+ : ", "", prefix)
        axes = phrases.LAST_AXES.fullmatch(tail) if right.is_name else None
        if axes:
            right = replace(right, extra=(*right.extra, "dim=(-2, -1)" if axes["two"] else "dim=-1"))
            condition, tail = condition + Condition(only_required=True, unread=tail.strip()), ""
        limits = self._limits(prefix, tail, subject)
        condition += limits if limits != Condition() else inherited
        claim = Equivalence(form, left, right, condition, self._doubt(condition, left, subject["subject"]))
        return Equated(replace(claim, is_implied=bool(verb["implied"])), left_span, right_span)

    def _with_next_step(self, right: WrittenSide, tail: str) -> tuple[WrittenSide, str]:
        """ "`f` followed by `g`" is `g(f(x))`. Classes would have to be built first, and are left unread."""
        found, given = phrases.NEXT_STEP.match(tail), self._documented.main_input
        later = found and side_of(self._span(found["code"]), self._variables)
        if not (found and later and later.is_name and given) or any(
            n[0].isupper() for n in later.called + right.called
        ):
            return right, tail
        calls = [
            f"{side.code}({', '.join(['{}', *side.extra])})" if side.is_name else side.code for side in (right, later)
        ]
        first = calls[0].replace("{}", given) if right.is_name else right.code
        return self._with_next_step(WrittenSide(calls[1].replace("{}", first, 1), marked=False), tail[found.end() :])

    def _instead(self) -> Equated | None:
        """The replacement that a deprecation of the whole function names."""
        sentence, found = self._sentence, phrases.INSTEAD.fullmatch(self._sentence.text)
        old = sentence.written(f"{sentence.before} {found['old']}") if found else ""
        is_whole = self._names_target(old) or phrases.WHOLE_CALLABLE.search(old)
        is_directive = re.search(
            r"deprecated:: *$", self._doc[: sentence.start].rpartition("\n\n")[2].split("\n")[0].rstrip("0123456789.")
        )
        if not found or self._entry or not (is_directive or (is_whole and "deprecat" in old.lower())):
            return None
        start = self._doc.find(found["plain"] or "")
        span = (
            self._span(found["code"])
            if found["code"]
            else Span(found["plain"], "bare", start, start + len(found["plain"]))
        )
        side = side_of(span, self._variables)
        if not side or re.search(r"(?i)argument|parameter|option|keyword|=", old):
            return None
        doubt = "a replacement may need other arguments" * side.is_name
        return Equated(
            Equivalence("replacement", None, replace(side, marked=False), doubt=doubt, is_implied=True), None, span
        )

    def _plain_name(self, found: re.Match[str]) -> Span:
        name = f"{found['library'].lower()}.{found['owned']}" if found["library"] else found["plain"]
        start = self._doc.find(
            found["owned"] or name, max(self._sentence.start - 200, 0) if self._sentence.spans else self._sentence.start
        )
        return Span(name, "bare", max(start, 0), max(start, 0) + len(found["owned"] or name))

    def _is_about_target(
        self, left: WrittenSide | None, right: WrittenSide, has_subject: bool, verb: re.Match[str], prefix: str
    ) -> bool:
        if left:
            about = self._names_target(left.code) or self._names_target(right.code)
            operator = self._documented.name.startswith("__") and not left.is_name
            return (about or operator) and not (verb["equal"] and (left.is_name or not self._names_target(left.code)))
        if verb["steps"]:
            return self._section == "description" and not self._sentence.before
        if verb["states"]:
            uses_inputs = set(re.findall(r"\w+", right.code)) & (set(self._documented.parameters) - {"self"})
            return bool(uses_inputs) and not right.is_name and "\n" not in right.code and self._section == "description"
        if has_subject:
            return True
        if self._entry or self._section in ("examples", "see also", "shape", "other", "parameters"):
            return False
        if self._section == "returns" and (right.is_name or prefix.strip()):
            return False
        return not (verb["equal"] and right.is_name)

    def _with_arguments(self, right: WrittenSide, tail: str) -> tuple[WrittenSide, str]:
        """Takes "with ``k=v``" after a name, and "where ``n = ...``" after code, into the side."""
        while found := phrases.ARGUMENT.match(tail):
            code = self._span(found["code"]).code
            if found["value"]:
                code = f"{code}={self._sentence.written(found['value']).strip('`')}"
            if not (given := assignments(code)) or (right.is_name == ("where" in found[0]) and "and" not in found[0]):
                break
            pairs = tuple(f"{name}={value}" for name, value in given.items())
            if right.is_name:
                right = replace(right, extra=right.extra + pairs)
            elif given.keys().isdisjoint(self._documented.parameters):
                *earlier, last = right.code.split("\n")
                right = replace(right, code="\n".join([*earlier, *pairs, last]))
            else:
                break
            tail = tail[found.end() :]
        return right, tail

    def _limits(self, prefix: str, tail: str, subject: re.Match[str]) -> Condition:
        sentence, parameters = self._sentence, self._documented.parameters
        opens_docstring = not sentence.before and "\n\n" not in self._doc[: sentence.start].strip()
        if opens_docstring and not subject["code"] and not re.search(rf"(?i)\b{OPENER}\b", prefix):
            prefix = ""  # "Computes the norm, equivalent to ...": the summary describes the whole callable.
        if subject["subject"] == "" and re.search(r"\band $", prefix) and re.search(rf"\b{OPENER}\b", tail):
            prefix = ""  # "It does this for A and is equivalent to ... for B": each half has its own condition.
        prefix, tail = phrases.FILLER.sub(" ", prefix), phrases.HARMLESS_TAIL.sub("", tail)
        if tail.strip(" ,;:()") and not re.match(rf"(?i)[ ,(]*(?:only )?(?:{OPENER}\b|by default)", tail):
            return read_condition(prefix, sentence, parameters) + Condition(unread=sentence.written(tail.strip(" ,;")))
        return read_condition(f"{prefix}, {tail}", sentence, parameters)

    def _doubt(self, condition: Condition, left: WrittenSide | None, subject: str) -> str:
        sentence = self._sentence
        if condition.unread:
            words = textwrap.shorten(condition.unread, 64, placeholder="...")
            return f'the words "{words}" were not understood'
        if phrases.QUALIFICATION.search(sentence.after.partition(". ")[0]):
            return "the next sentence qualifies it"
        previous = re.split(r"(?<=[.!?]) ", sentence.before)[-1]
        self_contained = (left and not left.is_name) or phrases.WHOLE_CALLABLE.fullmatch(subject)
        if (CONDITION.search(previous) or previous.startswith("Let ")) and (
            not (self_contained or condition.bindings) or previous.endswith(":")
        ):
            return "it may depend on the sentence before it"
        return "it describes another function" if self._section == "see also" and left and left.is_name else ""

    def _pointer(self) -> Equated | None:
        """A method whose documentation is "See <function>"."""
        sentence = self._sentence
        found = re.fullmatch(rf"See {CODE}", sentence.text)
        if (
            not (found and self._documented.is_method and self._section == "description")
            or sentence.before
            or sentence.after
        ):
            return None
        span = self._span(found[1])
        side = side_of(span, ())
        if not (side and side.is_name and span.role in ("func", "literal", "obj", "meth")):
            return None
        same_name = side.code.rpartition(".")[2] == self._documented.name
        lines = [line.strip() for line in self._doc.split("\n") if line.strip()]
        is_whole_doc = all(line.startswith(("See ", f"{self._documented.name}(")) for line in lines)
        if not (same_name or (is_whole_doc and span.role != "meth")):
            return None
        return Equated(Equivalence("see", None, side), None, span)

    def _reference(self) -> Equated | None:
        """A block of code whose own first comment says that it is equivalent."""
        mark = re.search(rf"{CODE}$", self._sentence.text)
        span = self._span(mark[1]) if mark else None
        comment = span and span.role == "block" and phrases.REFERENCE_COMMENT.match(span.code)
        if not (span and comment and self._section != "examples" and (side := side_of(span, self._variables))):
            return None
        condition = read_condition(comment["condition"], self._sentence, self._documented.parameters)
        claim = Equivalence("equivalent", None, side, condition, self._doubt(condition, None, "this function"))
        return Equated(claim, None, span)

    def _pair(self) -> Equated | None:
        """ "``a`` and ``b`` are equivalent", or "the following are equivalent" above two lines of code."""
        text = self._sentence.text
        if found := re.fullmatch(rf"(.*?){CODE} and {CODE} are (?:exactly )?(?:equivalent|identical|the same)", text):
            first, second = self._span(found[2]), self._span(found[3])
        elif found := re.fullmatch(rf"(?i)(.*?)the following(?: two)?(?: \w+)? are equivalent:* {CODE}", text):
            block = self._span(found[2])
            if len(lines := block.code.split("\n")) != 2:
                return None
            first = replace(block, code=lines[0], end=block.start + len(lines[0]))
            second = replace(block, code=lines[1], start=block.end - len(lines[1]))
        else:
            return None
        left, right = side_of(first, self._variables), side_of(second, self._variables)
        if not (left and right and self._names_target(left.code + " " + right.code)) or left.is_name or right.is_name:
            return None
        condition = read_condition(phrases.FILLER.sub(" ", found[1]), self._sentence, self._documented.parameters)
        return Equated(
            Equivalence("equivalent", left, right, condition, self._doubt(condition, left, "")), first, second
        )

    def _identity(self, mark: re.Match[str]) -> Equated | None:
        """Code of the form `f(g(x)) == x` that calls the documented function."""
        sentence, span = self._sentence, self._span(mark[1])
        head, tail = sentence.text[: mark.start()], sentence.text[mark.end() :]
        if span.role != "literal" or span.code.count("==") != 1:
            return None
        if self._documented.name not in re.findall(r"\b(\w+)\(", span.code):
            return None
        if phrases.HEDGE.search(head) or re.search(
            r"(?i)\b(?:if|when|where|whether|unless|until|which|or|and)\W*$", head
        ):
            return None
        if syntax_slip(span.code):
            return Equated(Equivalence("identity", None, WrittenSide(span.code)), None, span)
        sides = identity_sides(span.code)
        if sides is None:
            return None
        words = f"{phrases.FILLER.sub(' ', head)}, {phrases.HARMLESS_TAIL.sub('', tail)}"
        condition = read_condition(words, sentence, self._documented.parameters)
        return Equated(Equivalence("identity", *sides, condition, self._doubt(condition, sides[0], "")), span, span)


def identity_sides(code: str) -> tuple[WrittenSide, WrittenSide] | None:
    match tree.body if (tree := parsed(code)) else []:
        case [ast.Expr(value=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]))]:
            return WrittenSide(ast.get_source_segment(code, left) or ""), WrittenSide(
                ast.get_source_segment(code, right) or ""
            )
    return None
