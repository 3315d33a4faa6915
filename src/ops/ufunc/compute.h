// One operation on operands whose types are settled: on the host if they are single numbers that
// it can read, and otherwise lazily.
#pragma once

#include <optional>
#include <utility>

#include "jit/record/primitives.h"

namespace lazyfire::detail {

/// The value of a 0-d array, if reading it costs nothing.
std::optional<Scalar> known_value(const Array& x);

/// A constant on the device of `x`.
Array constant_beside(const Array& x, Scalar value);

Array compute_scalar(Op op, DType result, Array&& x);
Array compute_scalar(Op op, DType result, Array&& a, Array&& b);

inline Array compute(Op op, DType result, Array&& x) {
  if (x.ndim() == 0) return compute_scalar(op, result, std::move(x));
  return jit::elementwise(op, result, std::move(x));
}

inline Array compute(Op op, DType result, Array&& a, Array&& b) {
  if (a.ndim() == 0 && b.ndim() == 0) return compute_scalar(op, result, std::move(a), std::move(b));
  return jit::elementwise(op, result, std::move(a), std::move(b));
}

/// Gives `x` this type, in the handle. A plain number that does not fit throws.
void convert_other(Array& x, DType dtype);
inline void convert(Array& x, DType dtype) {
  if (x.dtype() != dtype || Internals::is_weak(x)) convert_other(x, dtype);
}

/// Whether the integer type holds the value of a plain integer.
bool holds_number(DType dtype, const Scalar& number);

}  // namespace lazyfire::detail
