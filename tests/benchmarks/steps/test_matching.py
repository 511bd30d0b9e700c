import random
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from overread.benchmarks.steps.matching import match
from overread.language.wording import load_wording
from overread.modalities.claims import Claim, claim_values

TEMPLATES = load_wording().templates


def options_of(template, value, **details):
    return claim_values(Claim(template, "study", value, None, {}, **details), TEMPLATES[template])


def suv_claims(values, keys):
    return {keys.getrandbits(128): found for v in values if (found := options_of("suv_max", v))}


@given(st.lists(st.floats(0.5, 90), max_size=40), st.integers(0, 99))
def test_partners_swap_clearly_different_values_and_no_match_is_left_unmade(values, seed):
    keys = random.Random(seed)
    suvs = {keys.getrandbits(128): value for value in values}
    claims = {key: found for key, suv in suvs.items() if (found := options_of("suv_max", suv))}
    partners = match(claims)
    for key, partner in partners.items():
        assert partners[partner] == key != partner
        measured = suvs[key]
        assert 0.8 <= claims[key].value / measured <= 1.25
        assert not 0.5 < claims[partner].value / measured < 2
    for a, b in combinations([claim for key, claim in claims.items() if key not in partners], 2):
        assert not (a.value in b.false_values and b.value in a.false_values)


def test_every_claim_of_the_rarer_value_is_asked():
    keys = random.Random(0)
    values = ["present"] * 30 + ["absent"] * 500
    assert len(match({keys.getrandbits(128): options_of("finding", v) for v in values})) == 60


def test_a_few_more_studies_change_few_false_values():
    keys = random.Random(0)
    claims = suv_claims([keys.lognormvariate(2, 0.7) for _ in range(2000)], keys)
    more = claims | suv_claims([keys.lognormvariate(2, 0.7) for _ in range(20)], keys)
    before, after = (
        {key: pool[partner].value for key, partner in match(pool).items()}
        for pool in (claims, more)
    )
    assert sum(after.get(key) != value for key, value in before.items()) < 0.05 * len(before)


def test_no_number_is_asked_beyond_the_colour_bar():
    assert options_of("suv_max", 45, ceiling=40) is None
    claim = options_of("suv_max", 16, ceiling=40)
    assert (claim.value, sorted(claim.false_values)) == (15, [1, 1.5, 2, 2.5, 3, 4, 5, 6, 35, 40])


def test_neighbouring_stages_and_near_volumes_are_not_false_of_each_other():
    assert options_of("stage", "ii").false_values == {"iv"}
    assert not options_of("volume", 40).false_values & {15, 20, 80, 150}
