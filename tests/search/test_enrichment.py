from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from django.contrib.auth.models import AnonymousUser
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, hypergeom

from search.enrichment import enriched_terms
from search.significance import false_discovery_rates, stratified_tail
from tests.embryos import add_images, simulated

urns = st.integers(1, 5).flatmap(
    lambda size: st.tuples(st.just(size), st.integers(0, size), st.integers(0, size))
)


@given(st.lists(urns, min_size=1, max_size=3), st.integers(0, 6))
def test_the_tail_equals_a_count_of_all_draws(strata, observed):
    draws = [
        [sum(ball < marked for ball in draw) for draw in combinations(range(size), drawn)]
        for size, marked, drawn in strata
    ]
    assert stratified_tail(observed, strata) == pytest.approx(
        np.mean([sum(one) >= observed for one in product(*draws)])
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.integers(0, 9))
def test_rates_equal_scipy_s(p_values, others):
    expected = false_discovery_control(p_values + [1] * others)[: len(p_values)]
    assert false_discovery_rates(p_values, len(p_values) + others) == pytest.approx(expected)


def test_a_term_shared_by_the_hits_is_enriched_and_a_common_one_is_not(db):
    embryos = [
        replace(
            embryo, gene=f"gene-{n}", stage=13, terms=("yolk", "embryonic midgut") if n < 5 else ("yolk",)
        )
        for n, embryo in enumerate(simulated()[:20])
    ]
    ids = [image.pk for image in add_images(embryos, public=False)[:4]]
    (found,) = enriched_terms(ids, None)
    assert (found.term.name, found.count, found.of, found.expected) == ("embryonic midgut", 4, 4, 1)
    assert found.false_discovery_rate == pytest.approx(2 * hypergeom.sf(3, 20, 5, 4))
    assert enriched_terms(ids, AnonymousUser()) == []
