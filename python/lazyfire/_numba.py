"""Our arrays as arguments of Numba's functions, and our names in them. Imported with `numba`."""

import sys
from typing import Any

import numpy
from numba.core import bytecode, types
from numba.core.datamodel.models import ArrayModel
from numba.core.registry import cpu_target
from numba.extending import register_model, typeof_impl, unbox

from lazyfire import _core


class SharedArray(types.Array):
    """An array of ours, which compiled code sees through a NumPy view."""

    def __init__(self, model: Any) -> None:
        self.model = model
        name = f"lazyfire.{model.name}"
        super().__init__(model.dtype, model.ndim, model.layout, not model.mutable, name)

    @property
    def key(self) -> Any:
        return self.model


register_model(SharedArray)(ArrayModel)


def _unbox_array(kind: SharedArray, array: Any, context: Any) -> Any:
    api = context.pyapi
    view = api.call_method(array, "__array__")
    native = context.unbox(kind.model, view)
    api.decref(view)
    return native


unbox(SharedArray)(_unbox_array)  # type: ignore[no-untyped-call]

# Numba picks a type by `__class__`, which for our arrays is NumPy's.
_type_of_numpy_array = typeof_impl.dispatch(numpy.ndarray)


def _type_of_array(array: Any, context: Any) -> Any:
    if not isinstance(array, _core.Array):
        return _type_of_numpy_array(array, context)
    if array.device != "cpu":
        raise TypeError(f"Numba cannot reach an array on {array.device}; use to_device('cpu')")
    return SharedArray(_type_of_numpy_array(numpy.asarray(array), context))


def _type_of_function(function: Any, context: Any) -> Any:
    theirs = getattr(function, "_theirs", None) or getattr(function, "__wrapped__", None)
    return theirs and cpu_target.typing_context.resolve_value_type(theirs)


typeof_impl.register(numpy.ndarray, _type_of_array)
typeof_impl.register(_core._Function, _type_of_function)
typeof_impl.register(_core._Forwarder, _type_of_function)

_identify = bytecode.FunctionIdentity.from_function


def _identify_original(function: Any) -> Any:
    """Numba reads bytecode, and compiles the loops itself, so it gets them back as they were."""
    source = sys.modules.get("lazyfire._loops.source")
    if source and hasattr(function, "__code__"):
        function.__code__ = source.original_of(function.__code__)
    return _identify(function)  # type: ignore[no-untyped-call]


bytecode.FunctionIdentity.from_function = _identify_original  # type: ignore[method-assign]
