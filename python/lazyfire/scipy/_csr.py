"""The class `csr_array`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy

from lazyfire import _core
from lazyfire._callers import Caller, caller_in
from lazyfire._core import Array
from lazyfire._core import sparse as _native
from lazyfire._fallback import forward
from lazyfire.scipy._fallback import Convertible, from_scipy, has_scipy, taking_ours

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import DTypeLike

# SciPy's methods that change the matrix.
_MUTATORS = frozenset(
    {"__setitem__", "check_format", "eliminate_zeros", "prune", "resize", "setdiag"}
    | {"sort_indices", "sum_duplicates"}
)


def _is_scipys(x: object) -> bool:
    return (
        not isinstance(x, csr_array)
        and "scipy.sparse" in sys.modules
        and bool(sys.modules["scipy.sparse"].issparse(x))
    )


def issparse(x: object) -> bool:
    """Whether this is a sparse array, of ours or of SciPy's."""
    return isinstance(x, csr_array) or _is_scipys(x)


def _is_library_calling() -> bool:
    frame = sys._getframe(1)
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return caller_in(frame.f_globals) is not Caller.PROGRAM


def _is_vector(source: Any, shape: Any) -> bool:
    if shape is not None:
        return len(shape) == 1
    if isinstance(source, tuple):
        return len(source) == 1
    return bool(numpy.ndim(source) == 1)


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


class csr_array(Convertible):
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

    _matrix: Any

    def __new__(
        cls,
        arg1: Any,
        shape: Any = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> Any:
        """A vector, a type that we lack and `maxprint` give SciPy's own `csr_array`."""
        self = object.__new__(cls)
        try:
            if maxprint is not None or _is_vector(arg1, shape):
                raise NotImplementedError("csr_array: a vector or maxprint needs SciPy")
            self._matrix = _build(arg1, shape, dtype, copy)
        except (NotImplementedError, TypeError):
            if not has_scipy():
                raise
            theirs = from_scipy("lazyfire.scipy.sparse", "csr_array")
            return taking_ours(theirs)(arg1, shape, dtype, copy, maxprint=maxprint)
        if shape is not None and tuple(shape) != self.shape:
            raise ValueError(f"csr_array: the matrix has shape {self.shape}, not {shape}")
        return self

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
        return self._as_scipys(numpy.array)

    def _as_scipys(self, convert: Callable[[Any], Any]) -> Any:
        parts = tuple(map(convert, _native._parts(self._matrix)))
        return from_scipy("lazyfire.scipy.sparse", "csr_array")(parts, shape=self.shape)

    def tocsr(self, copy: bool = False) -> Any:
        return self.copy() if copy or _is_library_calling() else self

    def copy(self) -> Any:
        return self.to_scipy() if _is_library_calling() else self._with(self.data.copy())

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

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if issparse(other) or numpy.ndim(other) != 0:
            return self._in_scipy("__truediv__", other)
        is_real = self.dtype.kind != "c"
        return self._with((self.data.astype(float) if is_real else self.data) * (1 / other))

    def __imul__(self, other: Any) -> Any:
        return self._scale(other) if numpy.ndim(other) == 0 else NotImplemented

    def __itruediv__(self, other: Any) -> Any:
        return self._scale(1.0 / other) if numpy.ndim(other) == 0 else NotImplemented

    def _scale(self, factor: Any) -> csr_array:
        values = self.data
        values *= factor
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

    def __reduce__(self) -> tuple[Any, ...]:
        return csr_array, (tuple(_native._parts(self._matrix)), self.shape)

    def __repr__(self) -> str:
        return f"<csr_array of {self.dtype} with {self.nnz} stored elements and shape {self.shape}>"

    def _in_scipy(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        # Most of SciPy's methods feel free to tidy the matrix in place.
        theirs = self._as_scipys(numpy.asarray if name == "__getitem__" else numpy.array)
        method = getattr(theirs, name)
        is_for_library = _is_library_calling()
        result = taking_ours(method if is_for_library else forward(method, device=self.device))(
            *args, **kwargs
        )
        if name in _MUTATORS:
            data, self._matrix = self.data, self._beside(theirs)._matrix
            if data.shape == self.data.shape:  # whoever holds the values keeps hold of them
                data[...] = self.data
                self.data = data
        is_like_ours = type(result) is type(theirs) and result.ndim == 2 and not is_for_library
        return self._beside(result) if is_like_ours else result

    def _beside(self, theirs: Any) -> csr_array:
        data = _core.asarray(theirs.data, device=self.device, copy=True)
        return self._of(_native._from_rows(data, theirs.indices, theirs.indptr, theirs.shape))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_matrix":
            raise AttributeError(f"'csr_array' object has no attribute {name!r}")
        if callable(getattr(from_scipy("lazyfire.scipy.sparse", "csr_array"), name, None)):
            return _method_of_scipy(name).__get__(self)
        return getattr(self.to_scipy(), name)


def _method_of_scipy(name: str) -> Any:
    def method(self: csr_array, /, *args: Any, **kwargs: Any) -> Any:
        return self._in_scipy(name, *args, **kwargs)

    return method


for _name in ("add", "radd", "sub", "rsub", "pow", "abs", "round", "getitem", "setitem", "iter"):
    setattr(csr_array, f"__{_name}__", _method_of_scipy(f"__{_name}__"))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(csr_array, f"__{_name}__", _method_of_scipy(f"__{_name}__"))
