"""Einstein sums: NumPy's values and errors, with contractions on BLAS."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazyfire as lf
from compare import Counted, assert_same, check, check_outcome, check_raises, sample

CASES = [
    ("ij,jk", (3, 4), (4, 5)),
    ("ij,jk->ki", (3, 4), (4, 5)),
    ("ba", (3, 4)),
    ("aB", (3, 4)),
    ("ii", (4, 4)),
    ("ii->i", (4, 4)),
    ("iji->ji", (4, 2, 4)),
    ("ij->", (3, 4)),
    ("i->", (1,)),
    ("", ()),
    (",i", (), (3,)),
    ("i,i", (5,), (5,)),
    ("i,j", (2,), (3,)),
    (" i j , i j -> i ", (3, 4), (3, 4)),
    ("ij,ji", (3, 4), (4, 3)),
    ("ij,ij->ij", (3, 1), (1, 4)),
    ("ij,jk", (3, 1), (4, 5)),
    ("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
    ("i...,i...->...", (3, 2), (3, 4, 2)),
    ("...ii->...i", (2, 3, 3)),
    ("bij,bjk->bik", (2, 9, 10), (2, 10, 11)),
    ("abc,cbd->da", (4, 5, 6), (6, 5, 7)),
    ("i,ij,j", (3,), (3, 4), (4,)),
    ("ij,ij,ij->j", (3, 4), (3, 4), (3, 4)),
    ("ij,jk", (3, 0), (0, 4)),
    ("ij,jk", (0, 3), (3, 4)),
    ("ij,jk", (3, 4), (5, 6)),
    ("ii", (3, 4)),
    ("ij", (3,)),
    ("i", (3, 3)),
    ("i,i", (3,)),
    ("i->ii", (3,)),
    ("i->j", (3,)),
    ("i$", (3, 3)),
    ("i..", (3, 3)),
    ("...i...", (3, 3)),
    ("...i->i", (3, 3)),
    ("i->i->i", (3,)),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_subscripts(case):
    arrays = [sample(shape, seed=i) for i, shape in enumerate(case[1:])]
    check_outcome(lambda xp, *arrays: xp.einsum(case[0], *arrays), *arrays)


@settings(max_examples=80)
@given(st.data())
def test_random_subscripts(data):
    extents = {"a": 2, "b": 3, "c": 1, "d": 9, "e": 10}
    terms = data.draw(st.lists(st.text("abcde", max_size=3), min_size=1, max_size=4))
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    subscripts = ",".join(terms) + "->" + "".join(letters[: data.draw(st.integers(0, 3))])
    arrays = [sample([extents[c] for c in term], seed=i) for i, term in enumerate(terms)]
    check(lambda xp, *arrays: xp.einsum(subscripts, *arrays), *arrays)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "complex64"])
def test_dtypes(dtype):
    check(lambda xp, a: (xp.einsum("ij,kj", a, a), xp.einsum("ij->j", a)), sample((4, 30), dtype))


def test_keywords_and_sublists():
    def program(xp, a):
        out = xp.zeros((3, 3))
        assert xp.einsum("ij,kj", a, a, out=out, optimize=True) is out
        listed = xp.einsum(a, [0, 30], a, [..., 30], [..., 0])
        return out, listed, xp.einsum(a, [27, 1]), xp.einsum("ij->i", a, dtype="float64")

    a = sample((3, 4), "float32")
    check(program, a)
    check_raises(lambda xp, a: xp.einsum("ij->i", a, dtype="int32"), a)
    check_raises(lambda xp, a: xp.einsum(a, [0, 52]), a)
    check_raises(lambda xp: xp.einsum("i"))


def test_only_a_result_without_sums_is_a_view():
    def program(xp, a):
        total = xp.einsum("ij->j", a[:1])
        xp.einsum("ii->i", a)[:] = 7
        return a, total

    check(program, sample((3, 3)))


def test_chain_is_contracted_from_the_vector():
    arrays = [sample(shape, seed=i) for i, shape in enumerate([(30, 30), (30, 30), 30])]
    ours = [lf.asarray(array) for array in arrays]
    with Counted() as counts:
        result = lf.einsum("ij,jk,k->i", *ours)
        lf.eval(result)
    assert (counts["gemv_calls"], counts["gemm_calls"], counts["bytes_copied"]) == (2, 0, 0)
    assert_same(result, np.einsum("ij,jk,k->i", *arrays))
