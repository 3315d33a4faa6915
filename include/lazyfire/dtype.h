// Element types and NumPy's promotion rules.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace lazyfire {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

inline constexpr DType bool_ = DType::Bool;
inline constexpr DType int8 = DType::Int8;
inline constexpr DType int16 = DType::Int16;
inline constexpr DType int32 = DType::Int32;
inline constexpr DType int64 = DType::Int64;
inline constexpr DType uint8 = DType::UInt8;
inline constexpr DType uint16 = DType::UInt16;
inline constexpr DType uint32 = DType::UInt32;
inline constexpr DType uint64 = DType::UInt64;
inline constexpr DType float16 = DType::Float16;
inline constexpr DType float32 = DType::Float32;
inline constexpr DType float64 = DType::Float64;
inline constexpr DType complex64 = DType::Complex64;
inline constexpr DType complex128 = DType::Complex128;

constexpr bool is_signed_integer(DType type) {
  return type >= int8 && type <= int64;
}
constexpr bool is_unsigned_integer(DType type) {
  return type >= uint8 && type <= uint64;
}
constexpr bool is_integer(DType type) {
  return type >= int8 && type <= uint64;
}
constexpr bool is_real_float(DType type) {
  return type >= float16 && type <= float64;
}
constexpr bool is_complex(DType type) {
  return type >= complex64;
}
constexpr bool is_inexact(DType type) {
  return type >= float16;
}

namespace detail {
inline constexpr std::uint8_t itemsizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};
}

/// Bytes per element.
constexpr int itemsize(DType type) {
  return detail::itemsizes[static_cast<int>(type)];
}

/// The type of a complex type's parts; any other type is its own.
constexpr DType real_type(DType type) {
  if (!is_complex(type)) return type;
  return type == complex64 ? float32 : float64;
}

/// NumPy's name, such as "float32".
std::string_view name(DType type);

/// The smallest type to which both convert safely, as `numpy.promote_types`.
DType promote_types(DType a, DType b);

/// C++ types that an array can hold.
template <class T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int width_rank = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + width_rank);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}

}  // namespace lazyfire
