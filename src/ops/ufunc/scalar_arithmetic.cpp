#include "ops/ufunc/scalar_arithmetic.h"

#include <cmath>
#include <cstring>
#include <type_traits>

namespace lazyfire::detail {
namespace {

using Answer = std::optional<Scalar>;

template <class T>
T read_as(const Scalar& x) {
  T value;
  std::memcpy(static_cast<void*>(&value), x.words(), sizeof value);
  return value;
}

template <class T>
Answer host_comparison(Op op, T a, T b) {
  switch (op) {
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    default: return std::nullopt;
  }
}

template <class T>
Answer host_float_division(Op op, T a, T b) {
  const T rest = std::fmod(a, b);
  const bool wrong_sign = rest != 0 && (b < 0) != (rest < 0);
  if (op == Op::Remainder) {
    if (rest == 0) return std::copysign(T{0}, b);
    return wrong_sign ? rest + b : rest;
  }
  if (b == 0) return a / b;
  const T nearly_whole = wrong_sign ? (a - rest) / b - 1 : (a - rest) / b;
  if (nearly_whole == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(nearly_whole);
  return nearly_whole - below > T{0.5} ? below + 1 : below;
}

// The compensated products of jit/ir/expand/power.cpp.
template <class T>
Answer host_cube_or_fourth(Op op, T x) {
  const T square = x * x;
  const T square_error = std::fma(x, x, -square);
  const T factor = op == Op::Cube ? x : square;
  const T plain = square * factor;
  const T error = std::fma(op == Op::Cube ? square_error : square_error + square_error, factor,
                           std::fma(square, factor, -plain));
  return std::isfinite(plain) && plain != 0 ? plain + error : plain;
}

template <class T>
Answer host_float(Op op, T a, T b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Square: return a * a;
    case Op::Cube:
    case Op::FourthPower: return host_cube_or_fourth(op, a);
    case Op::Reciprocal: return 1 / a;
    case Op::Negative: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Rint: return std::nearbyint(a);
    case Op::CopySign: return std::copysign(a, b);
    case Op::Fmod: return std::fmod(a, b);
    case Op::FloorDivide:
    case Op::Remainder: return host_float_division(op, a, b);
    case Op::Conjugate: return a;
    case Op::Sign: return a > 0 || a < 0 ? std::copysign(T{1}, a) : std::fabs(a);
    case Op::SignBit: return std::signbit(a);
    case Op::IsNan: return std::isnan(a);
    case Op::IsInf: return std::isinf(a);
    case Op::IsFinite: return std::isfinite(a);
    case Op::Minimum:
    case Op::Maximum:
      // Which of two zeros wins is up to the backend.
      if (a == b && std::signbit(a) != std::signbit(b)) return std::nullopt;
      return std::isnan(a) || (op == Op::Minimum ? a < b : a > b) ? a : b;
    default: return host_comparison(op, a, b);
  }
}

template <class T>
Answer host_complex(Op op, std::complex<T> a, std::complex<T> b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Square: b = a; [[fallthrough]];
    case Op::Multiply:
      return std::complex<T>(std::fma(a.real(), b.real(), -(a.imag() * b.imag())),
                             std::fma(a.real(), b.imag(), a.imag() * b.real()));
    case Op::Negative: return -a;
    case Op::Conjugate: return std::conj(a);
    case Op::Real: return a.real();
    case Op::Imag: return a.imag();
    case Op::Abs: {
      const T larger = std::fmax(std::fabs(a.real()), std::fabs(a.imag()));
      if (!std::isfinite(a.real() + a.imag()) || larger == 0) return std::nullopt;
      const T ratio = std::fmin(std::fabs(a.real()), std::fabs(a.imag())) / larger;
      return std::sqrt(std::fma(ratio, ratio, T{1})) * larger;
    }
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    default: return std::nullopt;
  }
}

// The quotient is rounded down, or towards zero for Fmod.
template <class T>
std::uint64_t host_integer_division(Op op, T a, T b) {
  if (b == 0) return 0;
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return op == Op::FloorDivide ? 0 - static_cast<std::uint64_t>(a) : 0;
    if (op != Op::Fmod && a % b != 0 && (a < 0) != (b < 0)) {
      return op == Op::FloorDivide ? a / b - 1 : a % b + b;
    }
  }
  return op == Op::FloorDivide ? a / b : a % b;
}

std::uint64_t host_integer_power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1U, base *= base) {
    if ((exponent & 1U) != 0) result *= base;
  }
  return result;
}

// Works in 64 bits, which wrap as every narrower type does.
template <class T>
Answer host_integer(Op op, T a, T b, DType dtype) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const auto wrapped = [dtype](std::uint64_t bits) {
    return Scalar(static_cast<T>(bits)).cast(dtype);
  };
  const bool negative = std::is_signed_v<T> && (x >> 63U) != 0;
  switch (op) {
    case Op::Add: return wrapped(x + y);
    case Op::Subtract: return wrapped(x - y);
    case Op::Multiply: return wrapped(x * y);
    case Op::Square: return wrapped(x * x);
    case Op::Cube: return wrapped(host_integer_power(x, 3));
    case Op::FourthPower: return wrapped(host_integer_power(x, 4));
    case Op::Pow: return wrapped(host_integer_power(x, y));
    case Op::FloorDivide:
    case Op::Remainder:
    case Op::Fmod: return wrapped(host_integer_division(op, a, b));
    case Op::Negative: return wrapped(0 - x);
    case Op::Abs: return wrapped(negative ? 0 - x : x);
    case Op::Minimum: return wrapped(a < b ? x : y);
    case Op::Maximum: return wrapped(a < b ? y : x);
    case Op::And: return wrapped(x & y);
    case Op::Or: return wrapped(x | y);
    case Op::Xor: return wrapped(x ^ y);
    case Op::Not: return wrapped(~x);
    case Op::ShiftLeft: return wrapped(y < 64 ? x << y : 0);
    case Op::ShiftRight:
      if (y < 64) return wrapped(a >> y);
      return wrapped(negative ? UINT64_MAX : 0);
    default: return host_comparison(op, a, b);
  }
}

Answer host_bool(Op op, bool a, bool b) {
  switch (op) {
    case Op::Add:
    case Op::Maximum:
    case Op::Or: return a || b;
    case Op::Multiply:
    case Op::Minimum:
    case Op::And: return a && b;
    case Op::Xor: return a != b;
    case Op::Not: return !a;
    default: return host_comparison(op, a, b);
  }
}

}  // namespace

std::optional<Scalar> compute_on_host(Op op, const Scalar& a, const Scalar& b) {
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  if (op == Op::Copy) return a;
  if (a.dtype() != b.dtype()) return std::nullopt;
  switch (a.dtype()) {
    case bool_: return host_bool(op, read_as<bool>(a), read_as<bool>(b));
    case uint64: return host_integer(op, a.words()[0], b.words()[0], uint64);
    case float16: return std::nullopt;
    case float32: return host_float(op, read_as<float>(a), read_as<float>(b));
    case float64: return host_float(op, read_as<double>(a), read_as<double>(b));
    case complex64: return host_complex(op, read_as<Single>(a), read_as<Single>(b));
    case complex128: return host_complex(op, read_as<Double>(a), read_as<Double>(b));
    default: return host_integer(op, a.as<std::int64_t>(), b.as<std::int64_t>(), a.dtype());
  }
}

}  // namespace lazyfire::detail
