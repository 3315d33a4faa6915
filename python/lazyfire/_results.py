"""The named tuples that some functions return."""

from collections import namedtuple
from functools import cache
from typing import Any


@cache
def _result_type(name: str, fields: str) -> Any:
    def reduce(self: tuple[Any, ...]) -> tuple[Any, ...]:
        return make, (name, fields, tuple(self))

    base = namedtuple(name, fields)  # type: ignore[misc]
    return type(name, (base,), {"__slots__": (), "__module__": "lazyfire", "__reduce__": reduce})


def make(name: str, fields: str, items: tuple[Any, ...]) -> Any:
    """An instance of the tuple type with this name and these space-separated fields.

    Pickles name this function, so it must keep its place and its parameters.
    """
    return _result_type(name, fields)(*items)
