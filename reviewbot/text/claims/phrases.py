"""The English of equivalence claims. Patterns match `Sentence.text`, in which code is a numbered mark."""

from __future__ import annotations

import re

from reviewbot.text.claims.model import Form
from reviewbot.text.hedges import hedges


def _pattern(text: str) -> re.Pattern[str]:
    """Line breaks in a pattern are only layout."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


RELATIONS: dict[Form, str] = {
    "equivalent": "is equivalent to",
    "alias": "is an alias of",
    "see": "is the method form of",
    "in-place": "is the in-place version of",
    "out-of-place": "is the out-of-place version of",
    "identity": "==",
    "replacement": "can be replaced with",
}
VERB_FORMS: tuple[Form, ...] = ("alias", "in-place", "out-of-place", "replacement")

ANY_CUE = re.compile(
    r"quivalent|[Ss]ame\s|dentical|lias|ynonym|hort-?(?:hand|cut)|place[dm\s]|See "
    r"|(?:odule|unctional) (?:form|version)|qual|==|ugar"
    r"|(?:ersion|mplementation|ariant|orm) of|ast[- ]path|ollowed\sby|ust\s(?:match|agree)|eprecat"
    r"|atches|ehaves|(?:duces|lifies) to|(?:omputes?|eturns?|ulates?) ``"
)
"""A quick test that lets most docstrings go unread."""

PARAGRAPH_CUE = re.compile(
    rf"{ANY_CUE.pattern}|[Ss]ame\b|See\s|instead|ference\s+impl|(?:duces|lifies)\s"
    r"|(?:omputes?|eturns?|ulates?):?\s+(?:[`:\[]|\S*\()"
)
"""The same for the paragraphs of a docstring that is read."""

VERB = _pattern(r"""
    \b(?=\w)(?:(?:is|are|becomes|remains|will be|(?:should|must) be(?! replaced)|must|has to) )?
    (?:(?:not|also|just|simply|then|thus|therefore|always|now|merely|\w+ly|almost|more or less|no longer) )*
    (?:
        equivalent(?: to but \w+ than| to \(but [^)]*\)| \(but [^)]*\) to| to| with)
        |(?:the )?same as|identical to
        |(?:returns?|gives?|produces?|computes?|yields?|has|does) (?:exactly )?the same
        (?: results?| outputs?| values?| thing)? as
        |same (?:result|output) as|behaves (?:exactly like|identically to|(?:exactly )?the same as)
        |(?:serves as )?(?:an? )?(?:convenient |convenience |one-liner )?
        (?:short-?hand|shortcut|syntactic sugar) (?:for|to)
        |(?:reduces|simplifies) to|(?:an? )?drop-in replacement for
        |^(?:the |an? )?(?:module|functional) (?:form|version) of
        |(?P<states>^(?:equivalently,|computes?|returns?|calculates?)(?= ⟦\d+⟧(?: element-?wise)?$))
        |(?P<steps>^(?:computes?|applies|apply|performs?)(?= ⟦\d+⟧,? followed by ⟦\d+⟧$))
        |(?<=must )(?:match|agree with)|(?<=has to )(?:match|agree with)
        |(?P<implied>(?:an? |the )?(?:(?:fused|fast(?:er)?|optimi[sz]ed|triton|cuda|(?:memory[- ])?efficient),? )+
            (?:(?:version|implementation|variant|form) of|path (?:for|of))|(?:an? |the )?fast-path (?:for|of))
        |(?P<equal>equal to|equals|matches)
        |(?P<alias>(?:an? )?(?:deprecated |convenience |thin )?(?:alias|synonym) (?:for|of|to))
        |(?P<in_place>(?:an |the )?in-?place (?:version|variant|form|counterpart) of)
        |(?P<out_of_place>(?:an |the )?out-of-place (?:version|variant|form|counterpart) of)
        |(?P<replacement>(?:should|can|may|must) be replaced (?:with|by))
    )(?=[ :])
""")

OBJECT = re.compile(
    r":* (?:(?:calling|using|doing|computing|running|writing|a call to) )?"
    r"(?:the (?:function |method |call |expression |following(?: \w+){0,2}:* )?)?"
    r"(?:(?:(?P<of>NumPy|SciPy|PyTorch|torch)'s )?⟦(?P<code>\d+)⟧"
    r"|(?P<library>NumPy|numpy|torch)'s (?P<owned>[a-z_]\w*)(?= function|$|,)"
    r"|(?P<plain>(?:np|numpy|torch|scipy|F|nn)(?:\.\w+)+|[A-Z][a-z]+[A-Z\d][A-Za-z\d]*|[a-z]\w*_\w+)"
    r"(?=$|[,;:)]| exactly$| that ))"
)

WHOLE_CALLABLE = _pattern(r"""
    (?:this|the) (?:function|method|op|operation|operator|module|layer|class|loss|property|routine|activation|helper) ?
""")

SUBJECT = _pattern(rf"""
    (?:^ ?|[,:;(] ?|\b(?:and|so|thus|then|that|therefore|but|hence|while|whereas) |(?<=[\w⟧] )
        (?<!\bof )(?<!\bin )(?<!\bto )(?<!\bon )(?<!\bfor )(?<!\bif )(?<!\bwhen )(?=this |it |the result ))
    (?P<subject>
        (?:
            (?:calling|using|setting|passing|the (?:expression|call|function|method)|a call (?:such as|to|like)
            |the (?:return values?|result|output) (?:of|from)(?: calling)?)[ ]
        )?⟦(?P<code>\d+)⟧(?: \(default\))?(?: here)? ?
        |{WHOLE_CALLABLE.pattern}
        |(?:this|the) (?:result|output|return value|call|application|computation) ?
        |(?:calling )?(?:this|it) ?
        |
    )$
""")

HEDGE = hedges("negation", "possibility", "habit", "past", "approximation", "likeness")
LATE_HEDGE = hedges("approximation")
LAST_JOINT = re.compile(r"(.*?)(?:,? (?:and|while|whereas)\b|[;,]| (?=[A-Z]))")

NEXT_STEP = re.compile(r",? (?:followed by|and then) ⟦(?P<code>\d+)⟧")
INSTEAD = _pattern(r"""
    (?P<old>.*?)\b(?:(?:please )?(?:use|call)|switch to) (?:⟦(?P<code>\d+)⟧|(?P<plain>[a-z]\w*(?:[._]\w+)+)) instead
""")

ARGUMENT = _pattern(r"""
    ,? (?:with|where|and) (?:the (?:option|argument) )?⟦(?P<code>\d+)⟧
    (?: (?:=|set to|is) (?P<value>⟦\d+⟧|\([^()]*\)|-?\d+))?(?: \(default\))?
""")

FILLER = _pattern(r"""
    \b(?:for (?:example|instance|convenience)|e\.g\.|i\.e\.|in other words|that is|note(?: that|:)|in particular|in fact
    |therefore|thus|hence|then|so|here|while|whereas|the defaults are chosen such that|(?:such |so )?that|and$|satisfies
    |mathematically|equivalently|deprecated|it holds)(?!\w)|\band\s*$
""")

HARMLESS_TAIL = _pattern(r"""
    ^ (?:function|method|operator|element-?wise|exactly$)\b
    |[,;]? ?\(?\b(?:but|though|although|only|while|and|except(?: that)?)[ ]
        (?:(?:it|this)(?: \w+)? |is |can be |may be |much |
        slightly |considerably |numerically |often |usually |about |\d+x |being |with |without )*
        (?:faster|slower|quicker|cheaper|stable|safer|avoids?|avoiding|(?:more|less) (?:numerically |memory[- ])?
        (?:efficient|stable|accurate|precise|convenient|readable|concise|memory)|uses less
        |better (?:numerical|precision)
        |materiali[sz]\w+|allocat\w+|fused|computed (?:more|without|in))\b.*
    |,? \b(?:since|because|kept for|provided for|added for|for (?:backwards?[- ])?(?:compatibility|convenience|details)
        |i\.e\.|that is|which|to get)(?!\w).*
    |,? \b(?:to within|within|up to) (?:numerical|round\w*|floating|machine)\b.*
    |[,;]? \bsee\b.*
    |^ ?\)\W*$
    |(?<=\w) and (?:to )?⟦\d+⟧ (?:for|if|when) .*
    |^ in (?:NumPy|SciPy|PyTorch|torch)\b
""")

SAVING = _pattern(r"""
    (?:[,:;]| that| -+| by| using| without)(?!.*\b(?:also|returns?|but|only|for|with|assum\w+)\b)
    .*\b(?:memory|intermediates?|temporar\w+|alloc\w+|cop(?:y|ies)|kernels?|launch\w*|pass(?:es)?|materiali\w+
    |loops?|(?:form|build|stor)\w* the (?:full|whole))\b.*
""")
"""After "a fast version of ...", words that only tell how it saves."""

QUALIFICATION = _pattern(r"""
    ^(?:however|but|except|unlike|the (?:only |main )?(?:difference|exception))\b
    |\bdiffers?\b|\bonly (?:holds|true|valid)
""")

REFERENCE_COMMENT = _pattern(r"""
    # (?:\w+ ){0,4}(?:equivalent to (?:the following|this)(?: code)?|reference implementation)(?P<condition>[^\n:]*)
""")

LAST_AXES = _pattern(r"""
    ,? (?:but (?:\w+ ){0,2}|along |over )the (?:(?P<two>last two|two last)|last) (?:dimensions?|axes|axis)
    (?: by default)?
""")
