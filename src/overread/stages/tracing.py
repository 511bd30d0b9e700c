"""A gold trace as its four requests, and what is made of a reply to one."""

from collections.abc import Iterator

from overread.benchmarks.traces.knowledge import WORDS
from overread.benchmarks.traces.replacement import GOLD, REPLACE_KNOWLEDGE, response_id
from overread.language.answers import without_thoughts
from overread.language.traces import HEADERS, VISUAL, is_well_formed, read_trace, write_trace
from overread.models import Backend, Form, Writing
from overread.models.decodings import GREEDY
from overread.tables import Row


def settings_of(gold: Row) -> Iterator[Row]:
    right, wrong = ({name: gold[start + name] for name in HEADERS} for start in ("", "wrong_"))
    for setting, names in GOLD.items():
        given = {name: gold[name] for name in names}
        if setting == REPLACE_KNOWLEDGE:
            # A dry run has no baseline to take it from, and sizes the request with this.
            given[VISUAL] = wrong[VISUAL]
        yield {
            **gold,
            "item_id": response_id(gold, setting),
            "decoding": GREEDY,
            "text": write_trace(right),
            "rival": write_trace(wrong),
            "is_true": None,
            "given": given,
            "bare_prompt": gold["prompt"],
            "frozen_from": gold["item_id"] if setting == REPLACE_KNOWLEDGE else None,
        }


def pose(backend: Backend, item: Row) -> None:
    """Start the reply with the given sections or, where that cannot be done, quote them."""
    given, prompt = item["given"], item["bare_prompt"]
    form = Form(given, tuple(item["options"] or ()), item["max_tokens"])
    limit = form.max_tokens * len(form.wanted)
    if backend.prefills:
        prefill = write_trace({**given, form.wanted[0]: ""})
        item |= {"form": form, "writing": Writing(limit, prefill=prefill)}
    else:
        quoting = WORDS["given"].format(prompt=prompt, trace=write_trace(given))
        item |= {"prompt": quoting if given else prompt, "writing": Writing(limit)}


def freeze_visual(backend: Backend, item: Row, baseline: Row) -> Row | None:
    """Give an item its baseline's description. Returns why it cannot be asked, if so."""
    if baseline["status"] in ("excluded", "unsupported", "unasked"):
        return None
    sections = baseline.get("sections", {})
    if not is_well_formed(sections, [VISUAL]):
        return {"status": baseline["status"], "text": "its baseline has no visual section"}
    item["given"][VISUAL] = sections[VISUAL]
    pose(backend, item)
    return None


def read_reply(item: Row, answer: Row) -> Row:
    """The whole trace, with what was given in place of anything that the model wrote for it."""
    sections = read_trace(without_thoughts(answer["text"])) | item["given"]
    if is_well_formed(sections):
        return {"text": write_trace(sections), "sections": sections}
    return {"status": "cut_off" if answer.get("is_cut_off") else "malformed", "sections": sections}
