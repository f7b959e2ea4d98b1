import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from cuebandit import InputError, partial_tau
from cuebandit.inference.cue_search import tau as kernel

penalties = st.floats(0, 1)
whole = st.integers(1, 4)
awkward = whole | st.sampled_from([np.nan, 1.5, -3, 127, 128, 300, 1e12])


def orders(count, places=awkward):
    return st.integers(1, 10).flatmap(
        lambda cues: st.tuples(*[st.lists(places, min_size=cues, max_size=cues)] * count)
    )


def pair_by_pair(a, b, penalty):
    a, b = (np.where(np.isnan(x), np.inf, x) for x in (a, b))
    total = 0
    for i, j in combinations(range(len(a)), 2):
        if (a[i] == a[j]) != (b[i] == b[j]):
            total += penalty
        elif (a[i] < a[j]) != (b[i] < b[j]):
            total += 1
    return total


@given(orders(2) | orders(2, whole) | orders(2, whole | st.just(np.nan)), penalties | st.just(0.5))
def test_equals_brute_force_and_is_symmetric(pair, penalty):
    assert partial_tau(*pair, penalty) == pytest.approx(pair_by_pair(*pair, penalty))
    assert partial_tau(*pair, penalty) == partial_tau(*pair[::-1], penalty)


@given(st.integers(2, 40).flatmap(lambda n: st.tuples(*[st.permutations(range(n))] * 2)))
def test_equals_scipy_without_ties(pair):
    pairs = len(pair[0]) * (len(pair[0]) - 1) / 2
    assert partial_tau(*pair) == pytest.approx((1 - kendalltau(*pair).statistic) * pairs / 2)


@given(orders(3), st.floats(0.5, 1))
def test_triangle_inequality_from_a_penalty_of_one_half(three, penalty):
    a, b, c = three
    assert (
        partial_tau(a, c, penalty) <= partial_tau(a, b, penalty) + partial_tau(b, c, penalty) + 1e-9
    )


def test_broadcasts_alike_in_chunks_of_any_size(monkeypatch):
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(3, 1, 5, 6)), rng.integers(4, size=(4, 1, 6))
    wanted = np.vectorize(pair_by_pair, signature="(n),(n),()->()")(a, b, 0.3)
    for size in (1, 40, 10_000):
        monkeypatch.setattr(kernel, "CHUNK_ELEMENTS", size)
        np.testing.assert_allclose(partial_tau(a, b, 0.3), wanted)


def test_memory_is_little_more_than_the_answer():
    a = np.random.default_rng(0).random((1500, 9))
    tracemalloc.start()
    distance = partial_tau(a[:, None], a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * distance.nbytes


@pytest.mark.parametrize("arguments", [([1, 2], [1]), (["a"], ["b"]), ([1, 2], [2, 1], 2)])
def test_refuses_what_is_not_two_orders_and_a_penalty(arguments):
    with pytest.raises(InputError):
        partial_tau(*arguments)
