import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import jensenshannon

from overread.core.errors import UsageError
from overread.core.registry import DECODERS
from overread.inference.decoders import parse_decoder
from overread.inference.decoders.arcd import decode as arcd
from overread.inference.decoders.cast import decode as cast
from overread.inference.decoders.cast import region_selection as selection
from overread.inference.decoders.dola import decode as dola
from overread.inference.decoders.opera import decode as opera
from overread.inference.decoders.steering import coverage
from overread.inference.decoders.vcd import decode as vcd
from overread.inference.loading import LoadOptions, load_processor
from overread.inference.self_check import load_scorer
from overread.inference.tokenisation import ChatTokeniser
from overread.models import GenerationParams, Question, Region
from tests.inference.decoders import naive
from tests.models import families
from tests.models.views import PROMPTS, noise
from tests.support import SMOL

PICTURE, LENGTH = noise(0), 10
NEUTRAL = {
    "cast": {"guidance": 1, "previous": 0, "draft_tokens": 2},
    # Both branches run, and must be the same.
    "cast-even": {"method": "cast", "inside": 1, "outside": 1, "previous": 0, "region": "random"},
    "vcd": {"alpha": 0},
    "dola": {"alpha": 0, "repetition_penalty": 1},
    "opera": {"beams": 1, "penalty": 0, "max_rollbacks": 0},
    "arcd": {"boost": 1, "dimming": 1},
}


def box(left, top, right, bottom, size=112):
    mask = np.zeros((size, size), bool)
    mask[top:bottom, left:right] = True
    return mask


MASKS = [box(0, 0, 56, 28), box(56, 28, 112, 84), box(0, 84, 28, 112), box(28, 28, 56, 112)]
# The first mask among LLaVA's 4 by 4 tokens.
INSIDE = [0, 1]


def ask(scorer, name, settings, prompts=PROMPTS[:1], masks=MASKS[:1], limit=LENGTH):
    methods = {} if name == "greedy" else {name: parse_decoder(name, settings)}
    regions = [Region.of(mask) for mask in masks]
    writing = GenerationParams(limit, name) if limit else None
    asked = [Question("", each, None, writing, decoding=name, regions=regions) for each in prompts]
    return replace(scorer, methods=methods).answer([PICTURE], asked)


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    def deep():
        return families.llava(num_hidden_layers=6)

    scorer = load_scorer(families.save(deep, tmp_path_factory.mktemp("deep")), None, "float32")
    # Token for token, where decoding would turn many of them into the same sign.
    scorer.prompter.tokenizer.decode = lambda tokens, **_: str(tokens)
    return scorer


@pytest.fixture(scope="module")
def inputs(llava):
    return naive.inputs_of(llava, PICTURE, PROMPTS[0])


def visual_positions(llava, inputs):
    return torch.nonzero(inputs["input_ids"][0] == llava.model.config.image_token_id)[:, 0]


def written(score):
    return str([each for each in naive.greedily(score, LENGTH, end=1) if each != 1])


def test_each_decoder_at_its_neutral_setting_is_greedy_in_every_family(scorer, monkeypatch):
    monkeypatch.setattr(scorer.prompter.tokenizer, "decode", lambda tokens, **_: str(tokens))
    prompts = PROMPTS[1:4]
    texts = [each.text for each in ask(scorer, "greedy", {}, prompts)]
    verdicts = [each.p_true for each in ask(scorer, "greedy", {}, prompts, limit=None)]
    for name, settings in NEUTRAL.items():
        assert [each.text for each in ask(scorer, name, settings, prompts)] == texts, name
        uncut = settings | ({"cutoff": 0} if name in ("vcd", "dola") else {})
        closed = ask(scorer, name, uncut, prompts, limit=None)
        assert [each.p_true for each in closed] == pytest.approx(verdicts, abs=1e-4), name
    for name in set(DECODERS.names(built_in=True)) - {"opera"}:
        moved = [each.p_true for each in ask(scorer, name, {}, prompts, limit=None)]
        assert moved != pytest.approx(verdicts, abs=1e-4), name


def test_cast_decodes_as_whole_biased_passes_do(llava, inputs):
    bias = torch.zeros(inputs["input_ids"].shape[1])
    bias[(visual := visual_positions(llava, inputs))] = math.log(3)
    bias[visual[INSIDE]] = math.log(0.01)

    def g(tokens):
        plain, other = (
            naive.forward(llava.model, inputs, tokens, each).logits[0, -1].log_softmax(-1)
            for each in (None, bias)
        )
        return other + 1.5 * (plain - other)

    expected = written(lambda tokens: g(tokens) - 0.5 * g(tokens[:-1]) if tokens else g([]))
    assert ask(llava, "cast", {"draft_tokens": 1})[0].text == expected


def test_cast_picks_the_regions_that_a_plain_loop_picks(llava):
    prompts = [*PROMPTS, "Is it?", "A grid."]
    expected = [naive.choose_region(llava, PICTURE, each, MASKS, 6) for each in prompts]
    answers = ask(replace(llava, batch_size=3), "cast", {"draft_tokens": 6}, prompts, MASKS)
    ids = [Region.of(mask).region_id for mask in MASKS]
    assert [ids.index(each.region_id) for each in answers] == expected
    assert len(set(expected)) > 1
    assert answers[0].n_passes == 6 + 1 + 2 * len(MASKS) + 2 * LENGTH


def test_arcd_decodes_as_whole_passes_do(llava, inputs):
    inside = visual_positions(llava, inputs)[INSIDE]
    bias = torch.zeros(inputs["input_ids"].shape[1]).index_fill(0, inside, math.log(3))
    dim = torch.ones(16, 1).index_fill(0, torch.tensor(INSIDE), 0.01)

    def score(tokens):
        strong = naive.forward(llava.model, inputs, tokens, bias).logits[0, -1]
        projector = llava.model.model.multi_modal_projector
        with projector.register_forward_hook(lambda _, __, output: output * dim):
            weak = naive.forward(llava.model, inputs, tokens).logits[0, -1]
        return 1.5 * strong.log_softmax(-1) - 0.5 * weak.log_softmax(-1)

    assert ask(llava, "arcd", {})[0].text == written(score)


def test_vcd_decodes_as_whole_passes_do(llava, inputs):
    blurred = {**inputs, "pixel_values": vcd.noised(inputs["pixel_values"], 500, seed=0)}

    def score(tokens):
        clear, noisy = (
            naive.forward(llava.model, x, tokens).logits[0, -1] for x in (inputs, blurred)
        )
        chances = clear.softmax(-1)
        return torch.where(chances >= 0.1 * chances.max(), 2 * clear - noisy, -torch.inf)

    assert ask(llava, "vcd", {})[0].text == written(score)


def test_dola_decodes_as_whole_passes_do(llava, inputs):
    chosen = set()

    @torch.no_grad()
    def score(tokens):
        output = naive.forward(llava.model, inputs, tokens, output_hidden_states=True)
        last = output.logits[0, -1].softmax(-1)
        early = [llava.model.lm_head(output.hidden_states[n][0, -1]).softmax(-1) for n in (0, 2, 4)]
        chosen.add(furthest := np.argmax([jensenshannon(last, each) for each in early]))
        values = (last / early[furthest]).log()
        for token in set(tokens):
            values[token] *= 1.2 if values[token] < 0 else 1 / 1.2
        return torch.where(last >= 0.1 * last.max(), values, -torch.inf)

    assert ask(llava, "dola", {"layers": [0, 6]})[0].text == written(score)
    assert chosen != {0}


def over_trust(llava, inputs, tokens):
    llava.model.set_attn_implementation("eager")
    weights = naive.forward(llava.model, inputs, tokens, output_attentions=True).attentions[-1]
    llava.model.set_attn_implementation("sdpa")
    weights = weights[0].amax(0)
    local = 50 * (weights / weights.sum(-1, keepdim=True))[-len(tokens) :, -len(tokens) :]
    return torch.stack([local[at:, at].prod() for at in range(len(tokens))])


def test_opera_penalises_as_whole_passes_do(llava, inputs):
    def score(tokens):
        logits = naive.forward(llava.model, inputs, tokens).logits[0, -1]
        values = torch.full_like(logits, -torch.inf)
        for token in logits.topk(3).indices.tolist():
            values[token] = logits[token] - over_trust(llava, inputs, [*tokens, token]).max()
        return values

    (answer,) = ask(llava, "opera", {"beams": 1, "candidates": 3, "penalty": 1})
    assert answer.text == written(score) != ask(llava, "greedy", {})[0].text


def test_opera_rolls_back_to_the_token_that_it_leans_on_and_takes_another_way(llava, inputs):
    tokens, banned, has_rolled_back = [], {}, False
    while len(tokens) < LENGTH:
        logits = naive.forward(llava.model, inputs, tokens).logits[0, -1]
        logits[banned.get(len(tokens), [])] = -torch.inf
        tokens.append(int(logits.argmax()))
        wins = [
            int(over_trust(llava, inputs, tokens[: n + 1]).argmax()) for n in range(len(tokens))
        ]
        if wins.count(wins[-1]) > 2 and not has_rolled_back and len(tokens) < LENGTH:
            banned, has_rolled_back = {wins[-1] + 1: [tokens[wins[-1] + 1]]}, True
            tokens = tokens[: wins[-1] + 1]
    settings = {"beams": 1, "penalty": 0, "threshold": 2, "max_rollbacks": 1, "scale": 50}
    assert has_rolled_back
    assert ask(llava, "opera", settings)[0].text == str(tokens)


def test_opera_without_its_penalty_and_with_every_candidate_is_beam_search(llava, inputs):
    everything = len(llava.prompter.tokenizer)
    settings = {"beams": 2, "candidates": everything, "penalty": 0, "max_rollbacks": 0}
    output = llava.model.generate(**inputs, max_new_tokens=3, num_beams=2, early_stopping=True)
    assert ask(llava, "opera", settings, limit=3)[0].text == str(output[0, -3:].tolist())


def test_the_formulas_match_examples_worked_by_hand():
    def logs(*rows):
        return torch.tensor(rows).log()

    assert selection.saliency([2, 1], 0.1, parse_decoder("cast", {})) == pytest.approx(1.465)
    rule = cast.Contrast(parse_decoder("cast", {}))
    # 1.5 ln 0.8 - 0.5 ln 0.5, and 1.5 ln 0.2 - 0.5 ln 0.5.
    first = logs([0.8, 0.2], [0.5, 0.5])
    assert rule(first, []).values.tolist() == pytest.approx([0.01186, -2.06758], abs=1e-4)
    # ln 0.5, less half of each of those.
    second = rule(logs([0.5, 0.5], [0.5, 0.5]), [0]).values
    assert second.tolist() == pytest.approx([-0.69908, 0.34064], abs=1e-4)
    guided = arcd.contrast(parse_decoder("arcd", {}), first, []).values
    assert guided.tolist() == pytest.approx([0.01186, -2.06758], abs=1e-4)

    values, allowed = vcd.contrast(
        parse_decoder("vcd", {}), torch.tensor([[3, 2, 0.5], [4, 1, -9]]), []
    )
    assert (values.tolist(), allowed.tolist()) == ([2, 3, 10], [True, True, False])
    ones, zeros = (vcd.noised(torch.full((100_000,), each), 500, 1) for each in (1.0, 0.0))
    assert float((ones - zeros).mean()) ** 2 == pytest.approx(0.7448, abs=1e-4)
    assert float(zeros.std()) == pytest.approx(math.sqrt(1 - 0.7448), abs=0.01)

    # The second candidate is the further: ln(0.6 / 0.1) / 1.2, ln(0.35 / 0.7), ln(0.05 / 0.2).
    layers = logs([0.6, 0.35, 0.05], [0.5, 0.4, 0.1], [0.1, 0.7, 0.2])
    values, allowed = dola.contrast(parse_decoder("dola", {}), layers, [0])
    assert values.tolist() == pytest.approx([1.49313, -0.69315, -1.38629], abs=1e-4)
    assert allowed.tolist() == [True, True, False]

    # The heads' maxima are (0.6, 0.4) and then (0.5, 0.1, 0.65): columns of 20 x 4, and 26.
    trail = opera.START.after(0, 7, 1, torch.tensor([[0.6, 0.4]]), 50)
    trail = trail.after(0, 8, 2, torch.tensor([[0.5, 0.1, 0.4], [0.3, 0.05, 0.65]]), 50)
    assert (trail.over_trust, trail.winners) == (pytest.approx(80), [0, 0])
    summaries = [opera.summary_token([trail._replace(winners=[3] * n)], 15) for n in (15, 16)]
    assert summaries == [None, 3]


def test_a_mask_maps_to_the_tokens_that_its_pixels_change_in_every_family(scorer):
    """With the encoder's attention switched off, a token depends on its own patch alone."""
    model, mask = copy.deepcopy(scorer.model), box(64, 8, 104, 48)
    for name, module in model.named_modules():
        if "vis" in name and name.endswith(("attn.out_proj", "attn.proj", "projection_layer")):
            torch.nn.init.zeros_(module.weight)
    changed = np.array(PICTURE)
    changed[mask] = 255 - changed[mask]
    seen = []
    with model.get_decoder().register_forward_pre_hook(
        lambda _, __, given: seen.append(given["inputs_embeds"][0]), with_kwargs=True
    ):
        for picture in (PICTURE, Image.fromarray(changed)):
            model(**(inputs := naive.inputs_of(scorer, picture, "Look.")))
    visual = inputs["input_ids"][0] == model.config.image_token_id
    moved = (seen[0] - seen[1])[visual].abs().amax(1) > 1e-5
    assert 0 < moved.sum() < len(moved) / 2
    assert (coverage(scorer.prompter, mask, len(moved)) > 1e-3).tolist() == moved.tolist()


@pytest.mark.parametrize("tiling", [False, True])
def test_smolvlms_tokens_follow_its_tiles_and_its_pixel_shuffle(tiling):
    prompter = ChatTokeniser(load_processor(LoadOptions(SMOL, None, "float32", tiling=tiling)))
    # The third 64 pixels across and the second down. A tile is 128 of the view's pixels, so that
    # is the lower left quarter of the second tile; the whole picture comes after the 16 tiles.
    shares = coverage(prompter, box(128, 64, 192, 128, 512), 17 * 64 if tiling else 64)
    tile = [64 + 8 * row + column for row in range(4, 8) for column in range(4)]
    assert torch.nonzero(shares > 0.5)[:, 0].tolist() == ([*tile, 16 * 64 + 10] if tiling else [10])


@pytest.mark.parametrize("how", ["pixels", "features"])
def test_a_config_with_occlude_is_told_to_remove_it(how):
    with pytest.raises(UsageError, match=r"decoders\.cast: .* pixels; remove 'occlude'"):
        parse_decoder("cast", {"occlude": how})


def test_cast_s_default_settings_key_its_answers_as_they_were_paid_for():
    assert parse_decoder("cast", {}).as_requested() == {
        **{"method": "cast", "region": "counterfactual", "occlusions": ["blur", "mean"]},
        **{"draft_tokens": 32, "area_penalty": 0.1, "variance_penalty": 0.1, "min_area": 0.05},
        **{"inside": 0.01, "outside": 3, "guidance": 1.5, "current": 1, "previous": 0.5},
    }
