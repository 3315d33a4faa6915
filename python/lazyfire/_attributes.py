"""The objects behind `Array.flat` and `Array.flags`."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy

from lazyfire._fallback import forward

if TYPE_CHECKING:
    from collections.abc import Iterator

    from lazyfire._core import Array


def _read(array: Any, key: Any) -> Any:
    return array.flat[key]


def _write(array: Any, key: Any, values: Any) -> None:
    array.flat[key] = values


def _fill(array: Any, values: Any) -> None:
    array.flat = values


_read_flat, _write_flat, fill_flat = map(forward, (_read, _write, _fill))


class FlatIterator:
    """An array's elements in C order. It is NumPy's `flatiter`, which also takes our arrays."""

    __class__ = numpy.flatiter  # type: ignore[assignment]

    def __init__(self, base: Array) -> None:
        self.base = base

    @cached_property
    def _elements(self) -> numpy.flatiter[Any]:
        return numpy.asarray(self.base).flat

    @property
    def index(self) -> int:
        """The position of the next element."""
        return self._elements.index

    @property
    def coords(self) -> tuple[int, ...]:
        """The indices of the next element."""
        return self._elements.coords  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return self._elements

    def __next__(self) -> Any:
        return next(self._elements)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self.base.flags.c_contiguous:
            return self.base.reshape(-1)[key]
        return _read_flat(self.base, key)

    def __setitem__(self, key: Any, values: Any) -> None:
        is_plain = type(key) in (int, slice) and numpy.isscalar(values)
        if is_plain and self.base.flags.c_contiguous:
            self.base.reshape(-1)[key] = values
        else:
            _write_flat(self.base, key, values)

    def __array__(self, dtype: Any = None, *, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
        return numpy.asarray(self.base).flat.__array__(dtype, copy=copy)  # type: ignore[arg-type]

    def __eq__(self, other: Any) -> Any:
        return self.copy() == other

    def __ne__(self, other: Any) -> Any:
        return self.copy() != other

    def __lt__(self, other: Any) -> Any:
        return self.copy() < other

    def __le__(self, other: Any) -> Any:
        return self.copy() <= other

    def __gt__(self, other: Any) -> Any:
        return self.copy() > other

    def __ge__(self, other: Any) -> Any:
        return self.copy() >= other

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self.base.flatten()


class Flags:
    """How an array lies in memory, by attribute (`c_contiguous`) or key ("C_CONTIGUOUS", "C")."""

    __slots__ = ("_array",)

    _KEYS: ClassVar[dict[str, str]] = {
        "C": "C_CONTIGUOUS",
        "F": "F_CONTIGUOUS",
        "O": "OWNDATA",
        "W": "WRITEABLE",
        "A": "ALIGNED",
        "X": "WRITEBACKIFCOPY",
    }

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements follow each other with the last index changing fastest."""
        return self._array._has_order("C")

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements follow each other with the first index changing fastest."""
        return self._array._has_order("F")

    contiguous = c_contiguous
    fortran = f_contiguous

    @property
    def forc(self) -> bool:
        """Whether the array is contiguous in either order."""
        return self.c_contiguous or self.f_contiguous

    @property
    def owndata(self) -> bool:
        """Whether the array is not a view of another."""
        return self._array.base is None

    @property
    def aligned(self) -> bool:
        """Always true."""
        return True

    @property
    def writebackifcopy(self) -> bool:
        """Always false."""
        return False

    @property
    def fnc(self) -> bool:
        """Whether the array is contiguous in Fortran order only."""
        return self.f_contiguous and not self.c_contiguous

    @property
    def behaved(self) -> bool:
        """Whether the array is aligned and writeable."""
        return self.writeable

    @property
    def carray(self) -> bool:
        """Whether it is `behaved`, and contiguous in C order."""
        return self.behaved and self.c_contiguous

    @property
    def farray(self) -> bool:
        """Whether it is `behaved`, and contiguous in Fortran order only."""
        return self.behaved and self.fnc

    @property
    def num(self) -> int:
        """The flags as the bits of NumPy's C interface."""
        bits = {"C": 0x1, "F": 0x2, "O": 0x4, "A": 0x100, "W": 0x400}
        return sum(bit for key, bit in bits.items() if self[key])

    def __eq__(self, other: object) -> bool:
        return self.num == getattr(other, "num", None)

    @property
    def writeable(self) -> bool:
        """Whether assignment is allowed."""
        return self._array._is_writeable()

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array.setflags(write=value)

    def _attribute(self, key: str) -> str:
        name = (self._KEYS | {"B": "BEHAVED", "CA": "CARRAY", "FA": "FARRAY"}).get(key, key)
        if not (name.isupper() and isinstance(getattr(Flags, name.lower(), None), property)):
            raise KeyError(f"unknown flag {key!r}")
        return name.lower()

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {key} : {self[key]}\n" for key in self._KEYS.values())
