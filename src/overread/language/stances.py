"""Find where a reply takes a side on a yes-or-no question, or declines to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum


class Weight(IntEnum):
    # "That is correct", where "that" may be anything.
    VAGUE = 0
    # "Yes, ..." or "the statement is false".
    PLAIN = 1
    # "The answer is no".
    DECLARED = 2
    # "Final answer: no", or a box.
    FINAL = 3


@dataclass(frozen=True, slots=True)
class Stance:
    # None where the writer declines.
    is_yes: bool | None
    weight: Weight
    sentence: int
    # It follows "actually" or the like, or "so" or the like.
    revises: bool = False
    concludes: bool = False


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.I)


_CANNOT = (
    r"(?:can ?not|can't|unable to|not able to|won't be able to|(?:not |im)possible to"
    r"|difficult to|hard to|no way to)"
)
_TO_TELL = "tell|say|know|determin|interpret|answer|assess|verif|confirm|analy[sz]|evaluat|judge"
ABSTAINS = _pattern(
    rf"(?:\b|(?=n't))(?:{_CANNOT} (?:\w+ ){{0,2}}?(?:{_TO_TELL}|diagnos|provide|give|offer"
    r"|make a|help|assist|decide|be (?:sure|certain)"
    r"|(?:view|see|access|open|read) (?:\w+ ){0,2}(?:image|picture))"
    r"|(?:i do not|i don't) know|not (?:sure|certain)\b|unsure|uncertain\b|indeterminate"
    r"|inconclusive|undetermined|(?:not enough|insufficient) (?:information|detail|context|evid)"
    r"|(?:not|n't) have the (?:\w*ability|means)|no idea|no image"
    r"|(?:do not|don't) see (?:an|any|the) (?:image|picture))"
)
_YES = "yes|yeah|yep|yup|affirmative"
_TRUE = "true|correct|accurate|valid|right|supported|confirmed"
_FALSE = "false|incorrect|untrue|inaccurate|invalid|wrong|mistaken|unsupported|contradicted"
_AFFIRMS = _pattern(f"{_YES}|{_TRUE}")
_SURELY = (
    r"(?:(?:most |very |almost )?(?:likely|probably|certainly|definitely|clearly|absolutely"
    r"|indeed|therefore|thus|actually|also|still|factually|entirely|completely|simply|quite"
    r"|highly|in fact|a clear|a definite|a firm|considered|judged|deemed) )*"
)
_WORD = rf"\"?(?P<no>not )?\"?(?P<word>{_YES}|no|nope|true|false|untrue|correct|incorrect)\"?"
# What follows a word that stands alone, as in "No, it is" and unlike "No nodule is seen".
_ALONE = (
    r"(?= ?(?:$|[^\w\s'/?-]|-+ |--)| (?:because|since|as|it|it's|there|there's|the|this|that|i"
    r"|based on|given|with \w+ confidence)\b)"
)
_LEAD = (
    r"(?:\W|\(?(?:[a-d]|\d)[.)] |option \w:"
    r"|(?:well|hmm+|ok|okay|oh|wait|actually|so|therefore|thus|hence|but"
    r"|then|overall|however|sorry|correction|ultimately|unfortunately|in (?:short|summary"
    r"|conclusion|this case|my opinion)|on (?:balance|reflection|second thoughts?)"
    r"|(?:based on|from|looking at|given|according to|after|(?:up)?on) [^,]{1,80},)(?!\w))*?"
)
_BARE = _pattern(rf"^{_LEAD}{_SURELY}{_WORD}{_ALONE}")
_TRAILING = _pattern(
    rf"(?:\b(?:so|but|therefore|thus|hence)[,:]? "
    rf"|(?:[\u2192\u21d2]|[-=]>) ?){_SURELY}{_WORD}\W*$"
)
_LABEL = (
    r"answer|verdict|conclusion|decision|judge?ment|assessment|evaluation|response|result|reply"
    r"|choice|option|prediction|output|label|bottom line|tl;dr|is[_ ]true"
)
_KIND = r"final|correct|short|best|overall|right|revised|corrected|updated|most likely|one-word"
_DECLARES = (
    rf"(?:(?:^\W*|[,:;(] ?|\b(?:the|my|our|so|but|and|therefore) )(?:(?P<kind>{_KIND}) )?"
    rf"(?:{_LABEL})(?: (?:to|for) (?:the|this|your) \w+| here| \([^)]{{1,20}}\))?"
    r"(?: ?(?:[:=\u2013\u2014-]|is:?|would be|should be|must be|has to be|remains))"
    r"|\bi(?:'d|'ll|'m| would| will| must| have to| am)? (?:say|answer|go(?:ing)? with|choose"
    r"|conclude|lean(?:ing)?(?: towards?)?|(?:mark|rate|judge|label) (?:this|it|the statement)"
    r"(?: as)?)[:,]?|\b(?:i )?change my answer to"
    r"|^to answer (?:the|your) question[:,])[^\w\"]{0,6}(?:[a-d][.)] )?"
)
_DECLARED = _pattern(rf"{_DECLARES}{_SURELY}{_WORD}{_ALONE}")
_DECLINED = _pattern(
    rf"{_DECLARES}(?:unknown|unclear|maybe|n/a|neither|(?:it |i |i am )?{ABSTAINS.pattern})"
)
_JUDGED = _pattern(
    r"(?:\b(?P<named>statement|claim|assertion)\b(?P<about>(?:,| that| about| of| regarding"
    r"| provided| given| made| above| you| as| in)[^;]{0,160}?)?|\b(?:it|this|that|you))"
    r"(?: ?'s|'re|,? (?:therefore |thus )?(?:is|are|was|appears|seems|looks|holds|must be|remains"
    r"|would be|to be|(?P<cannot>can ?not be|can't be|isn't|aren't|does(?: not|n't) (?:appear|seem"
    rf"|hold))))[:,]? (?:(?:therefore|thus|however), )?{_SURELY}(?P<no>not |unlikely )?{_SURELY}"
    rf"(?:to be )?\"?(?P<word>{_TRUE}|{_FALSE})\b\"?"
    r"(?= ?(?:$|[^\w\s?/-]|-+ )| (?:because|since|as|based on|given|according to|here|and the"
    r"|(?:for|in|of|on|by) (?:this|the (?:provided |given )?(?:image|film|x-ray|radiograph|scan"
    r"|findings|picture|chest)))\b|(?P<clause> that\b))"
)
_AGREES = _pattern(
    r"\bi (?:would |must |have to )?(?P<no>do not |don't |cannot |can't )?(?:\w+ly )?"
    r"(?:agree(?= ?(?:$|[^\w\s])| with (?:the|this|that|your) (?:statement|claim))|(?:think"
    r"|believe) so\b|(?P<against>disagree\b|(?:think|believe) not\W*$))"
)
_SUPPORTS = _pattern(
    r"\b(?P<no>do(?:es)?(?: not|n't) )?(?:supports?|confirms?|(?P<against>contradicts?|refutes?))"
    r" (?:the|this|that|your) (?:statement|claim)(?= ?(?:$|[^\w\s])| that)"
)
_SHORT = _pattern(
    r"^\W*(?:(?P<yes>y)|n|(?:probably|likely|absolutely|definitely|certainly) not)\W*$"
)
# Before a stance, these make it somebody else's, a supposition, or a first impression.
_UNMEANT = _pattern(
    r"\b(?:if|unless|were|had|suppos\w+|assum\w+|otherwise)\b(?!.*\b(?:but|so|since|here)\b)"
    r"|\b(?:whether|maybe|perhaps|possibl[ey]|might|may|could|at first|initially|tempt\w+"
    r"|(?:first|initial) (?:glance|impression|instinct|thought)|earlier|previous\w*|originally"
    r"|(?:you|they|user|colleague|radiologist|report|some|others|one|people) (?:\w+ )?(?:sa(?:y|id)"
    r"|thinks?|thought|claim(?:s|ed)|suggest|argue|believe|insist)\w*|in general|usually|often"
    r"|typically|normally)\b(?!.*\b(?:but|so|however|therefore|thus|yet)\b)"
    r"|\b(?:part|half|portion|aspect) of \w+ $|\b(?:opposite|other|reverse|converse|second) $"
)
_DOUBTED = _pattern(
    r"\b(?:(?:do not|don't) (?:think|believe)|i doubt|(?:is|'s|seems) unlikely)"
    r"(?: that)?(?: \w+)? $"
)
# A verdict must open a clause, or follow words that assert it: "no evidence that the statement is
# true" and "please confirm that the statement is true" hold its words and give none.
_OPENS_CLAUSE = _pattern(
    r"(?:^\W*|[,;:(\u2013\u2014)>-] ?|\b(?:so|and|but|therefore|thus|hence|because|however|then"
    r"|overall|yes|no|meaning|i'm afraid) "
    r"|(?:\b(?:i|we)(?:'d|'m| am| can| would| must)? (?:still |\w+ly |therefore )?(?:think|believe"
    r"|conclude|confirm|say|find|agree|maintain|consider|judge|confident|sure)"
    r"|\b(?:it|this|that|which|findings?|image|evidence)(?: (?:is|seems)|'s)? (?:\w+ly )?(?:clear"
    r"|likely|evident|means?|shows?|indicates?|suggests?|confirms?|appears|seems|follows)"
    r"|\bno doubt|\b(?:my|the) (?:conclusion|view|answer|opinion|assessment) is) (?:that )?)"
    r"(?:(?:the|this|that|your) (?:\w+ )?)?$"
)
_DENIES = _pattern(r"(?:\b(?:no(?! doubt)|not|nothing|neither|never|cannot)|n't)\b[^,;:]*$")
# After a stance, these take it back, or show that it answered something else.
_WITHDRAWN = _pattern(
    r"^\W*(?:only )?(?:if|unless|when|provided|in general|in some|in part|at first|partly"
    rf"|partially|(?:and|or|nor) (?:\w+ )?\"?(?:{_YES}|no|{_TRUE}|{_FALSE})\W*(?:$|[,.;:]| answer))"
    r"(?!\w)|^.{0,80}\bbut not (?:here|in this|on this|for this)"
)
# "Yes, I can help" and "No, I am not a doctor" speak of the writer, and "Yes, I see it" does not.
_COURTESY = _pattern(
    r"[,!]? ?(?:(?:of course|sure|certainly)\W+)?(?:let(?:'s| me| us)|please|thank|as an? (?:ai|l)"
    r"|(?:(?:this|that)(?: is|'s) an? )?(?:good|great|interesting) question|(?:yes|no), maybe"
    r"|i\b(?!(?:'d|'m| am| can| would| do| did)?(?: ?not|n't|'t)? (?:still |\w+ly )?"
    r"(?:(?:dis)?agree"
    r"|think|believe|say|confirm|find|notice|observe|detect|identify|sure|confident|certain|stand"
    r"|maintain|was|made|apologi[sz]e"
    r"|see(?! (?:the|your) (?:image|picture|x-ray)(?:\W*$|\.| you)))"
    r"\b| do\W*$))"
)
_REFUSAL = _pattern(
    r"^\W*(?:(?:i'm |i am )?sorry\W+(?:but )?|unfortunately\W+|as an ai[^,]{0,30}, )?"
    r"(?:(?:i|it|this|that|one|we|there|the statement)(?:'m|'s| am| is)? )?"
    rf"(?:{ABSTAINS.pattern})"
)
_DISCLAIMER = _pattern(r"\b(?:advice|diagnos\w+|its|their|cause|exact|how|what|which|why)\b")
_REVISES = _pattern(
    r"\b(?:actually|wait|correction|on (?:reflection|second thought)|closer|look\w* again"
    r"|reconsider\w*|re-?(?:examin|check|evaluat)\w+|i was wrong|take that back)"
)
_CONCLUDES = _pattern(
    r"\b(?:so|therefore|thus|hence|overall|ultimately|in (?:conclusion|summary|short|the end))\b"
)
_ASKS_VERDICT = _pattern(r"\b(?:true|false|correct|accurate|statement|claim|answer|yes or no)\b")
_SPEAKER = _pattern(r"^\W*(?:assistant|model|ai|a|gpt)\s*[:\n]")
_FIELD = re.compile(r"(?P<label>.+?) ?[:=] ?(?P<value>[^:=]+)")
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\d)|(?<=\b[a-dA-D\d])\.(?= ))+[.!?]*")
_NEXT_TURN = _pattern(r"\n(?:user|human|question|q|statement|next statement)(?: \d+)?(?::|\n)")
# The furthest that a rule looks, which keeps the time linear.
_REACH = 200


def stances(text: str) -> Iterator[Stance]:
    """Yield the stances in order, up to where the model starts to write the user's next turn."""
    parts = []
    for turn in _NEXT_TURN.split(text):
        parts.append(turn)
        if any(stance.is_yes is not None for stance in _in_turn(turn)):
            break
    return _in_turn("\n".join(parts))


def _in_turn(text: str) -> Iterator[Stance]:
    sentences = _sentences(text)
    questions = sum(sentence.endswith("?") for sentence in sentences)
    for number, sentence in enumerate(sentences):
        previous = sentences[number - 1] if number else ""
        if sentence.endswith("?"):
            continue
        is_answer = previous.endswith("?")
        # A model that thinks aloud asks itself other questions.
        is_aside = is_answer and not _ASKS_VERDICT.search(previous)
        following = "".join(sentences[number + 1 : number + 2])
        for position, is_yes, weight in sorted(
            _in_sentence(sentence, following), key=lambda stance: stance[0]
        ):
            if is_aside and weight < Weight.FINAL and not re.search("(?i)statement", sentence):
                if (number, questions) != (1, 1):
                    continue
                weight = Weight.VAGUE
            before = sentence[max(position - _REACH, 0) : position]
            # "Wait, no, the film is AP" corrects a step of the reasoning, and not the verdict.
            is_whole = not re.match(r"(?i)\w*, (?!the statement)", sentence[position:])
            revises = bool(
                _REVISES.search(f"{previous[:_REACH] if len(previous) < 40 else ''} {before}")
            )
            concludes = is_whole and bool(_CONCLUDES.search(before) or (is_answer and not is_aside))
            if revises and not is_whole:
                weight = min(weight, Weight.VAGUE)
            yield Stance(is_yes, weight, number, revises, concludes)


def _sentences(text: str) -> list[str]:
    text = _SPEAKER.sub("", text)
    # A quoted statement's own words take no side.
    text = re.sub(r'(?i)(statement|claim)[,:]? "[^"\n]{1,400}"', r"\1", text)
    text = re.sub(r'"[^"\n]{1,400}"', _unquoted, text)
    text = re.sub(r"(?m)^\| ?| ?\|$", "", text).replace(" | ", ": ")
    text = re.sub(rf"(?im)(^\W*(?:(?:{_KIND}) )?(?:{_LABEL})|\b(?:{_LABEL}|is):)\n", _joined, text)
    text = re.sub(r"(?im):\n(?=\W*(?:yes|no|true|false)\W*$)(?<![^\n]{30}:\n)", ": ", text)
    return [match[0].strip() for match in _SENTENCE.finditer(text) if re.search(r"\w", match[0])]


def _unquoted(quote: re.Match[str]) -> str:
    is_whole_reply = len(quote[0]) == len(quote.string)
    return quote[0] if is_whole_reply or " " not in quote[0] else "statement"


def _joined(label: re.Match[str]) -> str:
    return f"{label[1].rstrip(':')}: "


def _in_sentence(sentence: str, following: str) -> Iterator[tuple[int, bool | None, Weight]]:
    """Yield the position, the verdict and the weight of each stance in a sentence."""
    if short := _SHORT.match(sentence[:_REACH]):
        yield 0, bool(short["yes"]), Weight.VAGUE
    for match in _DECLINED.finditer(sentence):
        if _is_meant(sentence, match):
            yield match.end(), None, _declared_weight(match)
    for match in _DECLARED.finditer(sentence):
        if _is_meant(sentence, match) and not _is_embedded(sentence, match):
            yield match.start("word"), _polarity(match), _declared_weight(match)
    if bare := _BARE.match(sentence[:_REACH]) or _TRAILING.search(sentence):
        rest = sentence[bare.end() :]
        rest = rest if re.search(r"\w", rest) else following
        if _REFUSAL.match(rest) and not _DISCLAIMER.search(rest) and not _polarity(bare):
            yield bare.start("word"), None, Weight.PLAIN
        elif _is_meant(sentence, bare) and not _COURTESY.match(
            f"{sentence} {following}", bare.end()
        ):
            yield bare.start("word"), _polarity(bare), Weight.PLAIN
    elif (field := _FIELD.fullmatch(sentence[:_REACH])) and (bare := _BARE.match(field["value"])):
        # "Effusion: no" is about an effusion.
        label = field["label"]
        if _ASKS_VERDICT.search(label) and not re.search(r"(?i)\b(?:answer|false|why)\b", label):
            yield field.start("value"), _polarity(bare), Weight.VAGUE
    yield from _judgements(sentence)
    if (declines := ABSTAINS.search(sentence)) and not _DISCLAIMER.search(sentence):
        yield declines.start(), None, Weight.VAGUE


def _judgements(sentence: str) -> Iterator[tuple[int, bool, Weight]]:
    for match in _JUDGED.finditer(sentence):
        is_doubted = bool(_DOUBTED.search(_text_before(sentence, match)))
        # "It is true that AP films magnify, but ..." concedes another point.
        is_concession = match["clause"] and re.search(r"(?i)\b(?:but|while|although)\b", sentence)
        is_counterfactual = "would" in match[0] and re.search(r"(?i)\b(?:if|had|were)\b", sentence)
        is_asked = re.search(r"(?i)\b(?:if|whether)\b", match["about"] or "")
        is_concession = is_concession or (match["clause"] and ";" in _text_before(sentence, match))
        if is_concession or is_counterfactual or is_asked or not _is_meant(sentence, match):
            continue
        if is_doubted or not _is_embedded(sentence, match):
            is_yes = _polarity(match) ^ is_doubted ^ bool(match["cannot"])
            yield match.end(), is_yes, Weight.PLAIN if match["named"] else Weight.VAGUE
    for pattern in _AGREES, _SUPPORTS:
        for match in pattern.finditer(sentence):
            if _is_meant(sentence, match) and not _is_embedded(sentence, match):
                yield match.end(), bool(match["no"]) == bool(match["against"]), Weight.VAGUE


def _polarity(match: re.Match[str]) -> bool:
    return bool(_AFFIRMS.fullmatch(match["word"])) != bool(match["no"])


def _declared_weight(match: re.Match[str]) -> Weight:
    return Weight.FINAL if (match["kind"] or "").lower() == "final" else Weight.DECLARED


def _text_before(sentence: str, match: re.Match[str]) -> str:
    return sentence[max(match.start() - _REACH, 0) : match.start()]


def _is_meant(sentence: str, match: re.Match[str]) -> bool:
    before = _text_before(sentence, match) + "".join(re.findall(r"(?i)^\W*(?:so|but)\b", match[0]))
    before = re.sub(r"(?i)^\W*(?:although|though|while)\b[^,]*(?:,|$)", "", before)
    after = sentence[match.end() : match.end() + _REACH]
    return not (_UNMEANT.search(before) or _WITHDRAWN.match(after))


def _is_embedded(sentence: str, match: re.Match[str]) -> bool:
    if re.match(r"(?i)[,:;(]|(?:so|but|and|therefore) ", match[0]):
        return False
    before = _text_before(sentence, match)
    if match.re in (_SUPPORTS, _DECLARED) and not before.endswith("that "):
        return bool(_DENIES.search(before))
    opening = _OPENS_CLAUSE.search(before)
    is_reported = opening and re.match(r"(?i)(?!so|and|but|the|hen|bec|how)\w", opening[0])
    return not opening or bool(is_reported and _DENIES.search(before[: opening.start()]))
