"""The named tuples that some functions return."""

from collections import namedtuple
from functools import cache
from typing import Any


@cache
def _result_type(name: str, fields: str) -> Any:
    result = namedtuple(name, fields, module="lazyfire")  # type: ignore[misc]
    result.__reduce__ = lambda self: (make, (name, fields, tuple(self)))  # type: ignore[method-assign]
    return result


def make(name: str, fields: str, items: tuple[Any, ...]) -> Any:
    """An instance of the tuple type with this name and these space-separated fields.

    Pickles name this function, so it must keep its place and its parameters.
    """
    return _result_type(name, fields)(*items)
