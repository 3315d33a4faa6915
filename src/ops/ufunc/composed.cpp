#include "ops/ufunc/composed.h"

#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"
#include "lazyfire/runtime.h"
#include "ops/ufunc/compute.h"

namespace lazyfire::detail::composed {
namespace {

void check_exponents(const Array& base, const Array& exponent) {
  if (base.size() == 0 || exponent.size() == 0) return;
  const auto known = known_value(exponent);
  const auto lowest = (known ? *known : min(exponent).item()).as<std::int64_t>();
  if (lowest < 0) {
    fail<ValueError>("Integers to negative integer powers are not allowed, and {} is one.", lowest);
  }
}

// The op that raises a number of this type to this very power, or Pow.
Op op_for_exponent(DType dtype, double exponent) {
  if (exponent == 1) return Op::Copy;
  if (exponent == 2) return Op::Square;
  if (exponent == -1) return Op::Reciprocal;
  if (exponent == 0.5) return Op::Sqrt;
  if (!is_complex(dtype)) {
    if (exponent == 3) return Op::Cube;
    if (exponent == 4) return Op::FourthPower;
    if (exponent == -0.5) return Op::InverseSqrt;
    if (exponent == 1.5) return Op::SqrtCubed;
    if (exponent == -1.5) return Op::InverseSqrtCubed;
  }
  const bool small_integer = std::fabs(exponent) < 16 && exponent == std::trunc(exponent);
  return small_integer && is_inexact(dtype) ? Op::SmallPower : Op::Pow;
}

DType unsigned_counterpart(DType dtype) {
  constexpr int distance = static_cast<int>(uint8) - static_cast<int>(int8);
  return is_signed_integer(dtype) ? static_cast<DType>(static_cast<int>(dtype) + distance) : dtype;
}

Array unsigned_magnitude(Array x) {
  const DType dtype = unsigned_counterpart(x.dtype());
  return astype(absolute(std::move(x)), dtype, false);
}

// Kernels have no data-dependent loops, so Euclid's steps run in batches until none is left.
Array euclid(Array a, Array b) {
  constexpr int steps_per_batch = 4;
  while (true) {
    for (int step = 0; step < steps_per_batch; ++step) {
      Array rest = fmod(a, b);
      a = where(b == 0, a, b);
      b = std::move(rest);
    }
    eval(a, b);
    if (!any(b).item<bool>()) return a;
  }
}

// NumPy forms the factor in the array's own precision, and in float32 for float16.
Array rescale_angle(Array&& x, double numerator, double denominator) {
  const DType dtype = x.dtype();
  if (dtype == float64) return std::move(x) * (numerator / denominator);
  const Scalar factor = static_cast<float>(numerator) / static_cast<float>(denominator);
  return astype(std::move(x) * factor, dtype, false);
}

}  // namespace

Array power(Array&& base, Array&& exponent) {
  const DType dtype = base.dtype();
  if (is_signed_integer(dtype)) check_exponents(base, exponent);
  if (const auto known = known_value(exponent)) {
    const auto value = is_complex(dtype) ? known->as<std::complex<double>>() : known->as<double>();
    if (value == 0.0) {
      const Scalar one = Scalar(1).cast(dtype);
      if (base.ndim() == 0) return constant_beside(base, one);
      return jit::fill(base.shape(), one, base.device());
    }
    const Op op = value.imag() == 0 ? op_for_exponent(dtype, value.real()) : Op::Pow;
    if (op == Op::SmallPower) {
      return jit::elementwise(op, dtype, std::move(base), Array(known->cast(int32)));
    }
    if (op != Op::Pow) return compute(op, dtype, std::move(base));
  }
  if (is_real_float(dtype)) {
    const auto known = known_value(base);
    if (known && known->as<double>() == 2) return compute(Op::Exp2, dtype, std::move(exponent));
  }
  return compute(Op::Pow, dtype, std::move(base), std::move(exponent));
}

Array gcd(Array&& a, Array&& b) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  convert(a, dtype);
  convert(b, dtype);
  return astype(euclid(unsigned_magnitude(std::move(a)), unsigned_magnitude(std::move(b))), dtype,
                false);
}

Array lcm(Array&& a, Array&& b) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  convert(a, dtype);
  convert(b, dtype);
  Array x = unsigned_magnitude(std::move(a));
  Array y = unsigned_magnitude(std::move(b));
  Array divisor = euclid(x, y);
  return astype(floor_divide(std::move(x), std::move(divisor)) * std::move(y), dtype, false);
}

Array ldexp(Array&& x, Array&& exponent) {
  if (!can_cast(exponent.dtype(), int64)) {
    fail<TypeError>("ldexp: the exponent must be an integer that fits int64, not {}",
                    exponent.dtype());
  }
  convert(exponent, promote_types(exponent.dtype(), int32));
  const DType dtype = x.dtype();
  return jit::elementwise(Op::Ldexp, dtype, std::move(x), std::move(exponent));
}

Array radians(Array&& x) {
  return rescale_angle(std::move(x), std::numbers::pi, 180);
}

Array degrees(Array&& x) {
  return rescale_angle(std::move(x), 180, std::numbers::pi);
}

}  // namespace lazyfire::detail::composed
