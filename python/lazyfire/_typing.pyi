from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy.typing

from lazyfire._core import Array

ArrayLike: TypeAlias = Array | numpy.typing.ArrayLike | Sequence[Any]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
