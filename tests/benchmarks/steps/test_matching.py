import random
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from overread.benchmarks.steps.claims import choice, quantity
from overread.benchmarks.steps.matching import match
from overread.imaging.view import View

FILM = View("film")


def suv_claims(values, keys):
    return {
        keys.getrandbits(128): claim
        for value in values
        for claim in quantity("suv_max", FILM, value, facts={"suv": value})
    }


@given(st.lists(st.floats(0.5, 90), max_size=40), st.integers(0, 99))
def test_partners_swap_clearly_different_values_and_no_match_is_left_unmade(values, seed):
    claims = suv_claims(values, random.Random(seed))
    partners = match(claims)
    for key, partner in partners.items():
        assert partners[partner] == key != partner
        measured = claims[key].facts["suv"]
        assert 0.8 <= claims[key].value / measured <= 1.25
        assert not 0.5 < claims[partner].value / measured < 2
    for a, b in combinations([claim for key, claim in claims.items() if key not in partners], 2):
        assert not (a.value in b.false_values and b.value in a.false_values)


def test_every_claim_of_the_rarer_value_is_asked():
    keys = random.Random(0)
    values = ["present"] * 30 + ["absent"] * 500
    assert (
        len(match({keys.getrandbits(128): choice("finding", FILM, v, facts={}) for v in values}))
        == 60
    )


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
    assert list(quantity("suv_max", FILM, 45, ceiling=40, facts={})) == []
    (claim,) = quantity("suv_max", FILM, 16, ceiling=40, facts={})
    assert (claim.value, sorted(claim.false_values)) == (15, [1, 1.5, 2, 2.5, 3, 4, 5, 6, 35, 40])
