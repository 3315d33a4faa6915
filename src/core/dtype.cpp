#include "lazyfire/dtype.h"

#include <algorithm>

namespace lazyfire {
namespace {

// The bytes of the narrowest float that NumPy deems safe for values of this type.
int float_size_for(DType type) {
  if (is_inexact(type)) return itemsize(real_type(type));
  return std::min(8, 2 * itemsize(type));
}

}  // namespace

std::string_view name(DType type) {
  constexpr std::string_view names[] = {"bool",    "int8",    "int16",     "int32",     "int64",
                                        "uint8",   "uint16",  "uint32",    "uint64",    "float16",
                                        "float32", "float64", "complex64", "complex128"};
  return names[static_cast<int>(type)];
}

DType promote_types(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == high || low == bool_) return high;
  if (is_inexact(high)) {
    const int size = std::max(float_size_for(low), float_size_for(high));
    if (is_complex(high)) return size == 8 ? complex128 : complex64;
    if (size == 2) return float16;
    return size == 4 ? float32 : float64;
  }
  if (is_signed_integer(low) == is_signed_integer(high)) return high;
  if (high == uint64) return float64;
  const int holds_unsigned =
      static_cast<int>(int16) + static_cast<int>(high) - static_cast<int>(uint8);
  return std::max(low, static_cast<DType>(holds_unsigned));
}

}  // namespace lazyfire
