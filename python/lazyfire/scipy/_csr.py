"""The class `csr_array`."""

from __future__ import annotations

import operator
import sys
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._core import Array
from lazyfire._core import sparse as _native
from lazyfire._fallback import forward
from lazyfire.scipy._fallback import from_scipy

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import DTypeLike

# SciPy's methods that change the matrix.
_MUTATORS = frozenset(
    {"__setitem__", "check_format", "eliminate_zeros", "prune", "resize", "setdiag"}
    | {"sort_indices", "sum_duplicates"}
)


def _is_scipys(x: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(x))


def issparse(x: object) -> bool:
    """Whether this is a sparse array, of ours or of SciPy's."""
    return isinstance(x, csr_array) or _is_scipys(x)


def _theirs(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_theirs, value))
    return value.to_scipy() if isinstance(value, csr_array) else value


def taking_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of SciPy's functions, which gets a copy of its own kind for each matrix of ours."""

    @wraps(function, updated=())
    def converting(*args: Any, **kwargs: Any) -> Any:
        return function(*_theirs(args), **{name: _theirs(v) for name, v in kwargs.items()})

    return converting


def _build(source: Any, shape: Any, dtype: DTypeLike | None, copy: bool) -> Any:
    def values(given: Any, copies: bool = False) -> Array:
        return _core.asarray(given, dtype, copy=copies or None)

    if isinstance(source, csr_array):
        return _native._with_data(source._matrix, values(source.data, copy))
    if _is_scipys(source):
        rows = source.tocsr()
        return _native._from_rows(values(rows.data, True), rows.indices, rows.indptr, rows.shape)
    if not isinstance(source, tuple):
        return _native._from_dense(values(source))
    if len(source) == 3:
        return _native._from_rows(values(source[0], copy), source[1], source[2], shape)
    if len(source) != 2:
        raise ValueError(f"csr_array: a tuple of {len(source)} items does not describe a matrix")
    if numpy.ndim(source[0]) == 0:
        return _native._from_triplets(values([]), [], [], source)
    rows, columns = source[1]
    return _native._from_triplets(values(source[0]), rows, columns, shape)


class csr_array:
    """A matrix in compressed sparse rows.

    It is made from a sparse or a dense matrix, a shape, `(data, (rows, columns))` or
    `(data, indices, indptr)`. `data` may be written to, but not `indices` or `indptr`. Methods that
    are not defined here are SciPy's, and work on a copy on the host.
    """

    __slots__ = ("__weakref__", "_matrix")
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]
    format = "csr"
    ndim = 2

    def __init__(
        self, arg1: Any, shape: Any = None, dtype: DTypeLike | None = None, copy: bool = False
    ) -> None:
        self._matrix = _build(arg1, shape, dtype, copy)
        if shape is not None and tuple(shape) != self.shape:
            raise ValueError(f"csr_array: the matrix has shape {self.shape}, not {shape}")

    @staticmethod
    def _of(matrix: Any) -> csr_array:
        result = object.__new__(csr_array)
        result._matrix = matrix
        return result

    def _with(self, data: Any) -> csr_array:
        return self._of(_native._with_data(self._matrix, data))

    @property
    def data(self) -> Array:
        return _native._parts(self._matrix)[0]

    @data.setter
    def data(self, values: Any) -> None:
        self._matrix = _native._with_data(self._matrix, _core.asarray(values))

    @property
    def indices(self) -> Array:
        return _native._parts(self._matrix)[1]

    @property
    def indptr(self) -> Array:
        return _native._parts(self._matrix)[2]

    @property
    def shape(self) -> tuple[int, ...]:
        return _native._shape(self._matrix)

    @property
    def dtype(self) -> numpy.dtype[Any]:
        return self.data.dtype

    @property
    def device(self) -> str:
        return self.data.device

    @property
    def nnz(self) -> int:
        return self.data.size

    size = nnz

    def transpose(self, axes: Any = None, copy: bool = False) -> csr_array:
        """The transpose, which always has values of its own."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"transpose: the axes of a sparse matrix cannot be {axes}")
        return self._of(_native._transpose(self._matrix))

    T = mT = property(transpose)

    def toarray(self, order: str | None = None, out: Any = None) -> Any:
        """The dense matrix."""
        dense = _core.asarray(_native._to_dense(self._matrix), order=order)
        if out is None:
            return dense
        if out.shape != self.shape or out.dtype != self.dtype:
            raise ValueError(
                f"toarray: out is {out.dtype} {out.shape}, not {self.dtype} {self.shape}"
            )
        out[...] = dense
        return out

    todense = toarray

    def to_scipy(self) -> Any:
        """A `scipy.sparse.csr_array` with a copy of the entries."""
        parts = tuple(numpy.array(part) for part in _native._parts(self._matrix))
        return from_scipy("lazyfire.scipy.sparse", "csr_array")(parts, shape=self.shape)

    def tocsr(self, copy: bool = False) -> csr_array:
        return self.copy() if copy else self

    def copy(self) -> csr_array:
        return self._with(self.data.copy())

    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> csr_array:
        return self._with(self.data.astype(dtype, casting=casting, copy=copy))

    def conj(self, copy: bool = True) -> csr_array:
        return self._with(
            self.data.conj() if self.dtype.kind == "c" else self.data.astype(self.dtype, copy=copy)
        )

    conjugate = conj

    def multiply(self, other: Any) -> Any:
        """The elementwise product."""
        if issparse(other) or numpy.broadcast_shapes(numpy.shape(other), self.shape) != self.shape:
            return self._in_scipy("multiply", other)
        return self._of(_native._multiply(self._matrix, other))

    __mul__ = __rmul__ = multiply

    def __truediv__(self, other: Any) -> Any:
        return (
            self._with(self.data / other)
            if numpy.ndim(other) == 0
            else self._in_scipy("__truediv__", other)
        )

    def __imul__(self, other: Any) -> Any:
        return self._update(operator.imul, other)

    def __itruediv__(self, other: Any) -> Any:
        return self._update(operator.itruediv, other)

    def _update(self, update: Callable[[Any, Any], Any], other: Any) -> Any:
        if numpy.ndim(other) != 0:
            return NotImplemented
        update(self.data, other)
        return self

    def __neg__(self) -> csr_array:
        return self._with(-self.data)

    def __matmul__(self, other: Any) -> Any:
        if issparse(other):
            return self._in_scipy("__matmul__", other)
        return _native._times_dense(self._matrix, other)

    def __rmatmul__(self, other: Any) -> Any:
        if issparse(other):
            return self._in_scipy("__rmatmul__", other)
        return _native._dense_times(other, self._matrix)

    def dot(self, other: Any) -> Any:
        return self * other if numpy.ndim(other) == 0 else self @ other

    def __bool__(self) -> bool:
        return bool(self.to_scipy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError("a sparse matrix does not convert by itself; use toarray() or to_scipy()")

    def __reduce__(self) -> tuple[Any, ...]:
        return csr_array, (tuple(_native._parts(self._matrix)), self.shape)

    def __repr__(self) -> str:
        return f"<csr_array of {self.dtype} with {self.nnz} stored elements and shape {self.shape}>"

    def _in_scipy(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        theirs = self.to_scipy()
        result = taking_ours(forward(getattr(theirs, name), device=self.device))(*args, **kwargs)
        if name in _MUTATORS:
            self._matrix = self._beside(theirs)._matrix
        is_like_ours = type(result) is type(theirs) and result.ndim == 2
        return self._beside(result) if is_like_ours else result

    def _beside(self, theirs: Any) -> csr_array:
        data = _core.asarray(theirs.data, device=self.device, copy=True)
        return csr_array((data, theirs.indices, theirs.indptr), theirs.shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"'csr_array' object has no attribute {name!r}")
        if callable(getattr(from_scipy("lazyfire.scipy.sparse", "csr_array"), name)):
            return _method_of_scipy(name).__get__(self)
        return getattr(self.to_scipy(), name)


def _method_of_scipy(name: str) -> Any:
    def method(self: csr_array, /, *args: Any, **kwargs: Any) -> Any:
        return self._in_scipy(name, *args, **kwargs)

    return method


for _name in ("add", "radd", "sub", "rsub", "pow", "abs", "getitem", "setitem", "iter"):
    setattr(csr_array, f"__{_name}__", _method_of_scipy(f"__{_name}__"))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(csr_array, f"__{_name}__", _method_of_scipy(f"__{_name}__"))
