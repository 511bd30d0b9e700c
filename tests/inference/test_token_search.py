from collections import Counter

import pytest
import torch
from scipy import stats

from overread.inference.token_search import Sampler
from overread.models import GenerationParams

CHANCES = [0.5, 0.3, 0.15, 0.05]


@pytest.mark.parametrize(
    ("decoding", "weights"),
    [
        ("temperature1.0", CHANCES),
        ("temperature0.7", [each ** (1 / 0.7) for each in CHANCES]),
        ("top_p0.9", CHANCES[:3]),
    ],
)
def test_tokens_are_drawn_as_often_as_the_decoding_says(decoding, weights):
    draws = Sampler(GenerationParams(3000, decoding, seed=1), ends=())
    while draws.advance(torch.tensor([CHANCES]).log()):
        pass
    seen = Counter(draws.tokens)
    assert sorted(seen) == list(range(len(weights)))
    expected = [3000 * each / sum(weights) for each in weights]
    assert stats.chisquare([seen[token] for token in sorted(seen)], expected).pvalue > 0.001


def test_top_k_draws_from_the_fifty_likeliest():
    draws = Sampler(GenerationParams(1000, "top_k50"), ends=())
    while draws.advance(torch.linspace(0.1, 0, 80)[None]):
        pass
    assert set(draws.tokens) == set(range(50))
