#include "ops/ufunc/compute.h"

#include <cmath>

#include "core/fail.h"
#include "core/settings.h"
#include "jit/ir/interpret.h"
#include "jit/record/memory.h"

namespace lazyfire::detail {
namespace {

void check_float_fits(double number, DType dtype) {
  if (std::isnan(number)) fail<ValueError>("cannot convert float NaN to integer");
  const bool is_signed = is_signed_integer(dtype);
  const double limit = std::ldexp(1, 8 * itemsize(dtype) - (is_signed ? 1 : 0));
  if (number >= limit || std::trunc(number) < (is_signed ? -limit : 0)) {
    fail<OverflowError>("float {} out of bounds for {}", number, dtype);
  }
}

Scalar convert_number(const Scalar& number, DType dtype) {
  if (number.dtype() == dtype) return number;
  if (number.dtype() == int64 && dtype == float64)
    return static_cast<double>(number.as<std::int64_t>());
  if (number.dtype() == float64 && dtype == float32) return static_cast<float>(number.as<double>());
  if (is_complex(number.dtype()) && !is_complex(dtype) && dtype != bool_) {
    fail<TypeError>("cannot convert a complex number to {}", dtype);
  }
  if (is_integer(dtype)) {
    if (number.dtype() == float64) {
      check_float_fits(number.as<double>(), dtype);
    } else if (!holds_number(dtype, number)) {
      const std::string text = number.dtype() == uint64 ? std::to_string(words_of(number)[0])
                                                        : std::to_string(number.as<std::int64_t>());
      fail<OverflowError>("Python integer {} out of bounds for {}", text, dtype);
    }
  }
  return number.cast(dtype);
}

// Makes a constant of a 0-d array if that costs nothing. The debug mode watches operations as they
// pass through the graph, so it gets no short cut.
bool read_onto_host(Array& x) {
  if (settings().debug) return false;
  if (Internals::is_constant(x)) return true;
  const auto value = jit::peek(x);
  if (value) x = constant_beside(x, *value);
  return value.has_value();
}

}  // namespace

std::optional<Scalar> known_value(const Array& x) {
  if (Internals::is_constant(x)) return Internals::constant(x);
  return x.ndim() == 0 ? jit::peek(x) : std::nullopt;
}

Array constant_beside(const Array& x, Scalar value) {
  return Internals::is_placed(x) ? Internals::placed_constant(value, x.device()) : Array(value);
}

Array compute_scalar(Op op, DType result, Array&& x) {
  if (!read_onto_host(x)) return jit::elementwise(op, result, std::move(x));
  const auto answer = ir::interpret(op, result, Internals::constant(x), Internals::constant(x));
  return answer ? constant_beside(x, *answer) : jit::elementwise(op, result, std::move(x));
}

Array compute_scalar(Op op, DType result, Array&& a, Array&& b) {
  if (read_onto_host(a) && read_onto_host(b)) {
    if (const auto answer =
            ir::interpret(op, result, Internals::constant(a), Internals::constant(b))) {
      const bool follows_b =
          Internals::is_placed(b) && (!Internals::is_placed(a) || a.device() == cpu);
      return constant_beside(follows_b ? b : a, *answer);
    }
  }
  return jit::elementwise(op, result, std::move(a), std::move(b));
}

void convert_other(Array& x, DType dtype) {
  if (Internals::is_weak(x)) {
    x = convert_number(Internals::constant(x), dtype);
  } else if (const auto value = known_value(x)) {
    x = constant_beside(x, value->cast(dtype));
  } else {
    x = jit::elementwise(Op::Cast, dtype, std::move(x));
  }
}

bool holds_number(DType dtype, const Scalar& number) {
  if (number.dtype() == uint64) return dtype == uint64;
  const auto value = number.as<std::int64_t>();
  const int spare_bits = 64 - 8 * itemsize(dtype);
  if (is_unsigned_integer(dtype)) {
    return value >= 0 && static_cast<std::uint64_t>(value) <= UINT64_MAX >> spare_bits;
  }
  return value >= INT64_MIN >> spare_bits && value <= INT64_MAX >> spare_bits;
}

}  // namespace lazyfire::detail
