"""Traces written a section at a time, against a loop that has no cache and no tree."""

from dataclasses import replace

import pytest
import torch

from overread.inference.kv_cache import forget_positions, on_device
from overread.inference.self_check import load_scorer
from overread.inference.trace_generation import TraceGenerator
from overread.language.trace_format import HEADERS, is_well_formed, read_trace, write_trace
from overread.models import Batch, GenerationParams, Question, TraceRequest
from tests.models import families
from tests.models.views import noise

GIVEN = (
    {},
    {"visual": "There is a mass."},
    {"visual": "There is a mass.", "knowledge": "A grid of colours."},
)


def asked(given, choices=("Yes", "No"), prompt="Is this true?", limit=12):
    form = TraceRequest(given, choices, limit)
    prefill = write_trace({**given, form.wanted[0]: ""})
    return Question(
        "",
        prompt,
        generation=GenerationParams(limit * len(form.wanted), prefill=prefill),
        trace=form,
    )


@pytest.mark.slow
def test_a_trace_on_the_tree_is_that_of_the_model_by_itself(scorer):
    questions = [asked(given, prompt=prompt) for given in GIVEN for prompt in ("Is it?", "A mass?")]
    batches = [
        Batch([noise(0)], questions),
        Batch([], questions[:2]),
        Batch([noise(1)], questions[3:]),
    ]
    together = [each.text for answers in scorer.answer_all(batches) for each in answers]
    plain = replace(scorer, scoring_path="plain")
    assert together == [each.text for answers in plain.answer_all(batches) for each in answers]
    for text, question in zip(together, questions, strict=False):
        sections = read_trace(text)
        assert list(sections) == list(HEADERS)
        assert sections["answer"] in ("Yes", "No")
        assert question.trace.given.items() <= sections.items()


def test_the_picture_and_each_token_go_through_the_model_once(tmp_path):
    scorer = load_scorer(families.save(families.llava, tmp_path), None, "float32")
    question, counts = asked({}), []
    embeddings = scorer.model.get_input_embeddings()
    with embeddings.register_forward_hook(lambda _, given, __: counts.append(given[0].numel())):
        (answer,) = scorer.answer([noise(0)], [question])
    assert sum(counts) == answer.input_tokens + answer.output_tokens - 1
    # The answer is the likelier of the two after all that went before.
    search = TraceGenerator(question.trace, scorer._ends, scorer.prompter, is_choice_forced=True)
    inputs = on_device(
        scorer.prompter.inputs([noise(0)], question.prompt, "[Visual Recognition]"), scorer.model
    )
    inputs.pop("attention_mask")
    forget_positions(scorer.model)
    with torch.no_grad():
        while shoots := search.advance(logits := scorer.model(**inputs).logits[:, -1]):
            added = torch.tensor([[shoots[0][1]]], device=logits.device)
            inputs["input_ids"] = torch.cat([inputs["input_ids"], added], dim=1)
    yes, no = (logits[0, scorer.prompter.spellings(word)].exp().sum() for word in ("yes", "no"))
    assert answer.text == search.text
    assert answer.text.endswith("[Answer] Yes" if yes > no else "[Answer] No")


@pytest.mark.parametrize(
    ("script", "sections", "fed"),
    [
        # It would stop at once, and gets its second choice until it has three words.
        ("<end>", ["a a a"] * 3, "a a a\n[Knowledge Recall] a a a\n[Reasoning] a a a\n[Answer]"),
        (
            " There is a mass.\n[",
            ["There is a mass."] * 3,
            "There is a mass.\n[Knowledge Recall] There is a mass.\n"
            "[Reasoning] There is a mass.\n[Answer]",
        ),
        (" An [18F] avid mass<end>", ["An [18F] avid mass"] * 3, None),
        (" There is a mass [Answer] No", ["There is a mass"] * 3, None),
    ],
)
def test_a_section_ends_where_the_model_ends_it_once_it_is_long_enough(
    tmp_path, script, sections, fed
):
    prompter = load_scorer(families.save(families.llava, tmp_path), None, "float32").prompter
    tokenizer = prompter.tokenizer
    wanted, (filler,) = tokenizer([script, " a"], add_special_tokens=False)["input_ids"]
    search = TraceGenerator(
        TraceRequest({}, ("Yes", "No"), 40),
        {tokenizer.eos_token_id},
        prompter,
        is_choice_forced=True,
    )
    while True:
        own = (
            tokenizer.decode(search.tokens)
            .rpartition("ion]")[2]
            .rpartition("all]")[2]
            .rpartition("ing]")[2]
        )
        at = len(tokenizer(own, add_special_tokens=False)["input_ids"])
        logits = torch.zeros(1, len(tokenizer))
        logits[0, prompter.spellings("no")], logits[0, filler] = 0.5, 1
        logits[0, wanted[min(at, len(wanted) - 1)]] = 2
        if not search.advance(logits):
            break
    assert list(read_trace(search.text).values()) == [*sections, "No"]
    assert not search.is_cut_off
    assert fed in (None, tokenizer.decode(search.tokens).strip())


@pytest.mark.parametrize("limit", [3, 10])
def test_a_section_that_loops_without_words_gets_them_in_its_last_tokens(tmp_path, limit):
    prompter = load_scorer(families.save(families.llava, tmp_path), None, "float32").prompter
    tokenizer = prompter.tokenizer
    (loop,), (word,) = tokenizer([".", " a"], add_special_tokens=False)["input_ids"]
    logits = torch.zeros(1, len(tokenizer))
    logits[0, loop], logits[0, word] = 2, 1
    form = TraceRequest({}, ("Yes", "No"), limit)
    search = TraceGenerator(form, {tokenizer.eos_token_id}, prompter, is_choice_forced=True)
    while search.advance(logits):
        pass
    assert read_trace(search.text)["knowledge"] == ("." * (limit - 3) + " a a a").strip()
    assert search.is_cut_off


@pytest.mark.slow
def test_smolvlm_keeps_the_form_and_a_control_token_in_a_given_section_stays_text(smol):
    given = {"visual": "It shows <image> and <end_of_utterance> in red."}
    answers = smol.answer([noise(0)], [asked({}, limit=8), asked(given, (), limit=8)])
    traces = [read_trace(each.text) for each in answers]
    assert all(map(is_well_formed, traces))
    assert traces[1]["visual"] == given["visual"]
    assert 10 < answers[1].input_tokens - answers[0].input_tokens < 40
