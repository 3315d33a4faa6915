"""Pickles and files."""

import io
import pickle

import numpy as np
import pytest

import lazyfire as lf
from compare import DTYPES, assert_same, check, check_raises, sample

MATRIX = sample((3, 4))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_keeps_values_and_order(protocol):
    def round_trip(xp, x):
        originals = [x, x.T, x[::2, ::-1], x[:0], x[0, 0], x[0, 0, ...], x + 1]
        loaded = pickle.loads(pickle.dumps(originals, protocol))
        loaded[0][0] = 9
        return loaded, [y.flags.f_contiguous for y in loaded], [xp.isscalar(y) for y in loaded], x

    check(round_trip, MATRIX)


@pytest.mark.parametrize("dtype", DTYPES)
def test_pickle_out_of_band(dtype):
    host, buffers = sample((40, 30), dtype), []
    header = pickle.dumps(lf.asarray(host), 5, buffer_callback=buffers.append)
    assert len(header) < 200
    received = [bytes(buffer) for buffer in buffers]
    loaded = pickle.loads(header, buffers=received)
    assert_same(loaded, host)
    assert loaded.flags.writeable


def test_functions_and_named_results_pickle():
    for function in (lf.sum, lf.amax, lf.add, lf.linalg.norm, lf.eval, lf.Array.astype):
        assert pickle.loads(pickle.dumps(function)) is function
    for dtype in DTYPES:
        kind = type(lf.ones(1, dtype)[0])
        assert pickle.loads(pickle.dumps(kind)) is kind
    result = pickle.loads(pickle.dumps(lf.linalg.slogdet(lf.eye(2))))
    assert (result.sign, result.logabsdet) == (1, 0)


def test_npy_files_are_numpys(tmp_path):
    lf.save(tmp_path / "ours", lf.asarray(MATRIX).T * 2)
    np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), MATRIX.T * 2)
    np.save(tmp_path / "theirs", np.asfortranarray(MATRIX.astype(">f4")))
    assert_same(lf.load(tmp_path / "theirs.npy"), MATRIX.astype(">f4"))


@pytest.mark.cpu_only
def test_a_mapped_file_is_written_in_place(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, MATRIX)
    lf.load(path, "r+")[1] = 8
    assert np.load(path)[1].tolist() == [8] * 4
    assert not lf.load(path, "r").flags.writeable


@pytest.mark.parametrize("writer", ["savez", "savez_compressed"])
def test_archives(writer, tmp_path):
    def round_trip(xp, x):
        getattr(xp, writer)(tmp_path / "a.npz", x, total=x.sum(), steps=[1, 2])
        with xp.load(tmp_path / "a.npz") as archive:
            return sorted(archive.files), "total" in archive, [archive[k] for k in sorted(archive)]

    check(round_trip, MATRIX)


def test_text_round_trip(tmp_path):
    def round_trip(xp, x):
        path = tmp_path / "x.csv"
        xp.savetxt(path, x / 3, delimiter=",", header="a,b,c,d")
        first, last = xp.loadtxt(path, delimiter=",", usecols=(0, 3), unpack=True)
        return path.read_text(), xp.loadtxt(path, "float32", delimiter=","), first, last

    check(round_trip, MATRIX)


def test_text_from_spreadsheets(tmp_path):
    path = tmp_path / "x.csv"
    path.write_bytes('\ufeffTitle\r\nx;y\r\n"1.5";2\r\n\r\n3;-4e1\r\n'.encode())
    options = {"delimiter": ";", "skiprows": 2, "quotechar": '"', "encoding": "utf-8-sig"}
    assert lf.loadtxt(path, **options).tolist() == [[1.5, 2], [3, -40]]
    check_raises(lambda xp: xp.loadtxt(path), match="could not convert")
    check(lambda xp: xp.genfromtxt(io.StringIO("1,,3\n4,5,6"), delimiter=","))


def test_bare_elements(tmp_path):
    def round_trip(xp, x):
        x.T.tofile(tmp_path / "x")
        return xp.fromfile(tmp_path / "x"), xp.frombuffer(x.tobytes()), xp.fromiter(x.flat, "int8")

    check(round_trip, MATRIX)


def test_labels_and_pickled_objects_come_back_as_numpys(tmp_path):
    lf.savez(tmp_path / "run.npz", x=lf.ones(2), label="first")
    lf.save(tmp_path / "options.npy", {"steps": 3})
    with lf.load(tmp_path / "run.npz") as archive:
        assert (type(archive["x"]), str(archive["label"])) == (lf.ndarray, "first")
    assert lf.load(tmp_path / "options.npy", allow_pickle=True).item() == {"steps": 3}
    with pytest.raises(ValueError, match="allow_pickle"):
        lf.load(tmp_path / "options.npy")


def test_a_pickled_masked_array_keeps_its_mask():
    data = pickle.dumps(np.ma.array([1, 2, 3], mask=[0, 1, 0]))
    assert lf.load(io.BytesIO(data), allow_pickle=True).tolist() == [1, None, 3]


def test_columns_keep_their_own_types():
    lines = ["9007199254740993 1.5", "2 2.5"]
    check(lambda xp: xp.loadtxt(lines, dtype="i8,f8", unpack=True))
    check(lambda xp: xp.genfromtxt(lines, dtype=None, unpack=True))
    assert lf.genfromtxt(["id x", *lines], names=True)["x"].tolist() == [1.5, 2.5]
    assert lf.loadtxt(["a b"], dtype=str).tolist() == ["a", "b"]
