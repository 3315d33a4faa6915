"""Arrays of more than 2**31 elements, in real memory. They need 12 GB, and `--slow`."""

import numpy as np
import pytest

import lazyfire as lf
from survival import bystanders

pytestmark = [pytest.mark.slow, pytest.mark.large]

ROWS, COLUMNS = 2**16 + 3, 2**15
SIZE = ROWS * COLUMNS
FAR = 2**31 + 7


def stored_zeros(dtype):
    x = lf.zeros(SIZE, dtype)
    lf.eval(x)
    return x


def test_indexing():
    with bystanders():
        x = stored_zeros("int8")
        x[FAR], x[-2:] = 5, 6
        x[lf.asarray([1, FAR + 1])] = lf.asarray([2, 3], "int8")
        assert np.asarray(x)[[1, FAR, FAR + 1, SIZE - 1]].tolist() == [2, 5, 3, 6]
        assert x[[FAR, -1, 1]].tolist() == [5, 6, 2]
        assert x[7 :: 2**31].tolist() == x[FAR :: -(2**31)][::-1].tolist() == [0, 5]
        assert x.reshape(ROWS, COLUMNS).T[7, 2**16] == 5
        assert lf.flatnonzero(x).tolist() == [1, FAR, FAR + 1, SIZE - 2, SIZE - 1]
        assert x[x > 2].tolist() == [5, 3, 6, 6]
        x[x == 0] = 1
        assert x[FAR - 1 : FAR + 3].tolist() == [1, 5, 3, 1]
        assert lf.concatenate([x[:2], x])[FAR + 2] == lf.roll(x, 3)[FAR + 3] == 5
        x.sort()
        assert x[-6:].tolist() == [1, 2, 3, 5, 6, 6]
        assert lf.searchsorted(x, 5) == SIZE - 3


def test_reductions():
    with bystanders():
        x = stored_zeros("int8")
        x += 1
        x[FAR], x[FAR + 1] = 9, -3
        assert (x.sum(), x.max(), x.argmax(), x.argmin()) == (SIZE + 4, 9, FAR, FAR + 1)
        assert lf.count_nonzero(x) == SIZE
        assert x.mean() == (SIZE + 4) / SIZE
        assert (x * x).sum() == SIZE + 88
        assert lf.cumsum(x, dtype="uint8")[-1] == (SIZE + 4) % 256
        assert lf.bincount(abs(x))[[1, 3, 9]].tolist() == [SIZE - 2, 1, 1]
        grid = x.reshape(ROWS, COLUMNS)
        assert grid.sum(axis=0)[6:10].tolist() == [ROWS, ROWS + 8, ROWS - 4, ROWS]
        assert grid.sum(axis=1)[-4:].tolist() == [COLUMNS, COLUMNS + 4, COLUMNS, COLUMNS]


def test_products():
    with bystanders():
        x = stored_zeros("float32")
        x[3], x[FAR], x[-1] = 1, 2, 3
        x *= 2
        grid, weights = x.reshape(ROWS, COLUMNS), lf.arange(COLUMNS, dtype="float32")
        wanted = np.zeros(ROWS, "float32")
        wanted[[0, 2**16, -1]] = 2 * 3, 4 * 7, 6 * (COLUMNS - 1)
        assert x @ x == x[::-1] @ x[::-1] == 4 + 16 + 36
        assert (grid @ weights).tolist() == wanted.tolist()
        both = grid @ lf.stack([weights, -weights], axis=1)
        assert both.T.tolist() == [wanted.tolist(), (-wanted).tolist()]
        assert (lf.ones(ROWS, "float32") @ grid)[[3, 7, -1]].tolist() == [2, 4, 6]
        far_apart = grid[:: 2**16, :8]  # its rows are further apart than BLAS can say
        assert (far_apart @ far_apart.T).tolist() == [[4, 0], [0, 16]]
