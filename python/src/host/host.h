// Moving values between our arrays and Python's and NumPy's objects.
#pragma once

#include <optional>

#include "bind/binding.h"
#include "host/order.h"

namespace lazyfire::python {

/// Loads NumPy's C interface. Nothing else here works before that.
void import_numpy();

/// Borrowed; they live for ever.
PyObject* numpy_dtype(DType dtype);

/// None for strings, objects, the other byte order and the like.
std::optional<DType> match_dtype(Handle numpy_dtype);

/// A Python bool, int, float or complex.
Object to_number(const Scalar& value);
Object to_numpy_scalar(const Scalar& value);

/// The value of one of NumPy's scalars, if it has a type that we have.
std::optional<Scalar> numpy_scalar_value(PyObject* object);

/// A read-only `numpy.ndarray` for our own use: a live view on the CPU, and otherwise a copy.
Object to_numpy(const Array& x);

/// The same for other code, which may write to it if `x` is writeable.
Object share_with_numpy(const Array& x);

/// Whether this `numpy.ndarray` has a type, a rank and an alignment that ours can have.
bool can_read(Handle host);

/// Whether one of ours can also behave as it does under writes.
bool can_adopt(Handle host);

/// If `host` is a view of memory that we exported, the same view as an array of ours.
std::optional<Array> as_view_of_ours(Handle host);

// These three take an array that `can_read`.

/// An array over the same memory on the CPU, and elsewhere a copy.
Array share_from_numpy(Handle host, Device device);

/// The same for a caller that has no more use for `host`.
Array take_over(Object host, Device device);

/// A copy that keeps the order of the axes in memory.
Array copy_from_numpy(Handle host, Device device);

/// Whether `object` is ours to work on, as far as its type shows: one of our arrays, a plain NumPy
/// array, a number or a list. Any other container decides for itself, through NumPy.
bool is_plain(PyObject* object);

/// Converts an operand that will meet `peer`, if there is one, and so belongs on its device. The
/// result is only for reading.
Array to_operand(PyObject* object, const Array* peer);

}  // namespace lazyfire::python
