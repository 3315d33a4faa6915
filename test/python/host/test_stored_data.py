"""What a release has written opens in every later one, and what is damaged raises.

The files in `stored/<version>` were written by that version. Never change or replace them.
"""

import io
import pickle
import pickletools
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, assert_same, check_outcome, check_raises
from lazyfire.random import Philox4x32
from survival import bystanders

FIRST = Path(__file__).parents[1] / "stored" / "0.1"
GRID = np.arange(6).reshape(2, 3)

# Every private name that a pickle may hold. They keep their place for ever.
KEPT_NAMES = {"lazyfire._pickling restore", "lazyfire._results make"}


def arrays(xp):
    grid = xp.asarray(GRID)
    return {
        **{dtype: grid.astype(dtype) for dtype in DTYPES},
        "fortran": grid.T,
        "strided": grid[::-1, ::2],
        "empty": grid[:0],
        "zero_d": grid[1, 1, ...],
        "special": xp.asarray([np.nan, -np.inf, 5e-324]),
    }


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_of_the_first_release(protocol):
    stored = pickle.loads((FIRST / f"protocol{protocol}.pickle").read_bytes())
    assert stored["arrays"].keys() == arrays(np).keys()
    for name, wanted in arrays(np).items():
        assert_same(stored["arrays"][name], wanted)
    assert stored["arrays"]["fortran"].flags.f_contiguous
    assert not lf.isscalar(stored["arrays"]["zero_d"])
    assert lf.isscalar(stored["scalar"])
    assert_same(stored["scalar"], np.float32(2.5))
    assert_same(stored["on_cpu"], GRID)
    assert stored["on_cpu"].device == "cpu"
    assert (stored["result"].values.tolist(), stored["result"].counts.tolist()) == ([4, 7], [2, 1])
    assert stored["functions"] == [lf.Array, lf.add, lf.sum, lf.load, lf.linalg.norm]

    generator, state = lf.random.default_rng(Philox4x32(7)), lf.random.RandomState(Philox4x32(8))
    generator.random(3), generator.spawn(1), state.rand(3)
    assert stored["generator"].random(4).tolist() == generator.random(4).tolist()
    assert stored["generator"].spawn(1)[0].random() == generator.spawn(1)[0].random()
    assert stored["random_state"].rand(4).tolist() == state.rand(4).tolist()


def test_files_of_the_first_release():
    assert_same(lf.load(FIRST / "fortran.npy"), GRID.T)
    with lf.load(FIRST / "arrays.npz") as archive:
        assert_same([archive[name] for name in arrays(np)], list(arrays(np).values()))


# The first format, as a big-endian machine writes it.
BIG_ENDIAN = (
    b"\x80\x03clazyfire._pickling\nrestore\n(K\x01X\x03\x00\x00\x00>i2K\x02K\x02\x86"
    b"X\x01\x00\x00\x00F\x89NC\x08\x00\x01\x00\x02\x00\x03\x00\x04tR."
)


def test_a_pickle_in_the_other_byte_order():
    assert_same(pickle.loads(BIG_ENDIAN), np.array([[1, 3], [2, 4]], "int16"))


@pytest.mark.compiled
def test_pickles_hold_only_names_that_are_kept():
    things = [arrays(lf), lf.ones(1)[0], lf.linalg.slogdet(lf.eye(2))]
    things += [type(lf.ones(1)[0]), lf.r_, lf.c_, lf.s_, lf.index_exp, lf.mgrid, lf.ogrid]
    things += [lf.random.default_rng(0), lf.random.RandomState(0)]
    for module in (lf, lf.linalg, lf.random):
        things += filter(callable, (getattr(module, name) for name in module.__all__))
    names = {name for code, name, _ in pickletools.genops(pickle.dumps(things, 3))
             if code.name == "GLOBAL" and name.startswith("lazyfire")}  # fmt: skip
    assert {name for name in names if re.search(r"[. ]_[^_]", name)} == KEPT_NAMES


def test_a_polynomial_pickles():
    data = pickle.dumps(lf.poly1d([1, 2], variable="t"))
    assert (pickle.loads(data).c.tolist(), pickle.loads(data).variable) == ([1, 2], "t")


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(ValueError, match="format 99; upgrade"):
        pickle.loads(BIG_ENDIAN.replace(b"(K\x01", b"(K\x63"))
    generator = pickle.dumps(lf.random.default_rng(Philox4x32(0)), 3)
    with pytest.raises(ValueError, match="format 99; upgrade"):
        pickle.loads(generator.replace(b"(K\x01", b"(K\x63"))


DAMAGED_PICKLES = {
    "longer shape": (b"K\x02K\x02", b"K\x02K\x09"),
    "shorter shape": (b"K\x02K\x02", b"K\x02K\x01"),
    "negative shape": (b"K\x02K\x02", b"K\x02J\xff\xff\xff\xff"),
    "huge shape": (b"K\x02K\x02", b"K\x02\x8a\x09" + b"\x01" * 9),
    "text": (b">i2", b">S2"),
    "pointers": (b">i2", b"|O8"),
    "no dtype": (b">i2", b">?9"),
    "order": (b"\x00F", b"\x00Z"),
    "scalar with axes": (b"F\x89", b"F\x88"),
    "device": (b"\x89N", b"\x89K\x05"),
    "missing field": (b"\x89N", b"\x89"),
}


@pytest.mark.parametrize("damage", DAMAGED_PICKLES)
def test_malformed_pickles_raise(damage):
    with bystanders(), pytest.raises((ValueError, TypeError)):
        pickle.loads(BIG_ENDIAN.replace(*DAMAGED_PICKLES[damage]))


def test_a_pickle_that_is_cut_anywhere_raises():
    whole = pickle.dumps(lf.asarray(GRID), 5)
    buffers = []
    header = pickle.dumps(lf.asarray(GRID), 5, buffer_callback=buffers.append)
    with bystanders():
        for length in range(len(whole)):
            with pytest.raises((pickle.UnpicklingError, EOFError)):
                pickle.loads(whole[:length])
        for length in range(GRID.nbytes):
            with pytest.raises(ValueError):
                pickle.loads(header, buffers=[bytes(buffers[0])[:length]])


def read(xp, data):
    content = xp.load(io.BytesIO(data))
    return [content[name] for name in content.files] if hasattr(content, "files") else content


@pytest.mark.parametrize(("name", "step"), [("fortran.npy", 1), ("arrays.npz", 37)])
def test_a_file_that_is_cut_anywhere_raises(name, step):
    whole = (FIRST / name).read_bytes()
    with bystanders():
        for length in range(0, len(whole), step):
            check_raises(read, whole[:length])


@pytest.mark.parametrize(("name", "step"), [("fortran.npy", 1), ("arrays.npz", 37)])
def test_an_altered_file_reads_or_raises_as_in_numpy(name, step):
    whole = (FIRST / name).read_bytes()
    with bystanders():
        for at in range(0, len(whole), step):
            check_outcome(read, whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])


def npy(descr, shape, data=bytes(64)):
    stream = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + data


@pytest.mark.parametrize("mode", [None, pytest.param("r", marks=pytest.mark.cpu_only)])
@pytest.mark.parametrize(
    ("descr", "shape"),
    [("<f8", (9,)), ("<f8", (2**62, 2**62)), ("<f8", (2**56,)), ("<f8", (-2, 4)),
     ("<f8", (1,) * 65), ("|O", (2,))],
    ids=str,
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:overflow")
def test_headers_that_lie_or_that_we_cannot_hold_raise(descr, shape, mode, tmp_path):
    (tmp_path / "x.npy").write_bytes(npy(descr, shape))
    with bystanders(), pytest.raises((ValueError, TypeError, MemoryError, OverflowError)):
        lf.load(tmp_path / "x.npy", mode)


@pytest.mark.parametrize("descr", ["<U2", "<M8[s]", [("a", "<i4")], "<f16"], ids=str)
def test_data_that_are_not_our_numbers_load_as_numpys(descr):
    loaded = lf.load(io.BytesIO(npy(descr, (2,))))
    assert (type(loaded), loaded.dtype, loaded.shape) == (np.ndarray, np.dtype(descr), (2,))


def test_an_archive_gives_its_good_members(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as file:
        file.writestr("good.npy", npy("<f8", (8,)))
        file.writestr("short.npy", npy("<f8", (9,)))
        file.writestr("notes.txt", "no array")
    with lf.load(tmp_path / "x.npz") as archive:
        with pytest.raises(ValueError, match="EOF"):
            archive["short"]
        assert archive["notes.txt"] == b"no array"
        assert_same(archive["good"], np.zeros(8))


# `default_rng(7)` and `RandomState(8)` in the first format, by a protocol that skips `__new__`.
@pytest.mark.parametrize(("name", "seed"), [("Generator", 7), ("RandomState", 8)])
def test_generators_in_the_oldest_protocol(name, seed):
    state = pickle.dumps(Philox4x32(seed).__getstate__(), 0)[:-1]
    head = f"ccopy_reg\n_reconstructor\n(clazyfire.random\n{name}\nc__builtin__\nobject\nNtR"
    stored = pickle.loads(head.encode() + state + b"b.")
    wanted = getattr(lf.random, name)(Philox4x32(seed)).random(3).tolist()
    assert pickle.loads(pickle.dumps(stored)).random(3).tolist() == wanted
    assert stored.random(3).tolist() == wanted
