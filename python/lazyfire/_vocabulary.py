"""Constants, scalar types and other names that compute nothing, and so are NumPy's own objects."""

from numpy import (
    bool, bool_, byte, cdouble, complex64, complex128, complexfloating, csingle, double, dtype, e,
    euler_gamma, exceptions, float16, float32, float64, floating, generic, get_printoptions, half,
    index_exp, inexact, inf, int8, int16, int32, int64, int_, intc, integer, intp, isdtype,
    issubdtype, iterable, long, longlong, nan, ndindex, newaxis, number, pi, printoptions, s_, set_printoptions, short,
    signedinteger, single, ubyte, uint, uint8, uint16, uint32, uint64, uintc, uintp, ulong, ulonglong,
    unsignedinteger, ushort,
)

__all__ = ['bool', 'bool_', 'byte', 'cdouble', 'complex64', 'complex128', 'complexfloating', 'csingle', 'double', 'dtype', 'e', 'euler_gamma', 'exceptions', 'float16', 'float32', 'float64', 'floating', 'generic', 'get_printoptions', 'half', 'index_exp', 'inexact', 'inf', 'int8', 'int16', 'int32', 'int64', 'int_', 'intc', 'integer', 'intp', 'isdtype', 'issubdtype', 'iterable', 'long', 'longlong', 'nan', 'ndindex', 'newaxis', 'number', 'pi', 'printoptions', 's_', 'set_printoptions', 'short', 'signedinteger', 'single', 'ubyte', 'uint', 'uint8', 'uint16', 'uint32', 'uint64', 'uintc', 'uintp', 'ulong', 'ulonglong', 'unsignedinteger', 'ushort']
