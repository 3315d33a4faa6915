// From a run-time dtype to a C++ type.
#pragma once

#include <complex>
#include <cstdint>

#include "lazyfire/dtype.h"

namespace lazyfire::detail {

inline constexpr int dtype_count = static_cast<int>(complex128) + 1;

/// The bits of a float16.
struct Half {
  std::uint16_t bits = 0;

  /// Rounds once, to nearest even.
  static Half round(double value);
  float widen() const;
};

/// Calls `visit` with a zero of the C++ type that stores `dtype`.
template <class Visitor>
decltype(auto) dispatch(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::Bool: return visit(bool{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    case DType::Float16: return visit(Half{});
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    case DType::Complex64: return visit(std::complex<float>{});
    case DType::Complex128: break;
  }
  return visit(std::complex<double>{});
}

}  // namespace lazyfire::detail
