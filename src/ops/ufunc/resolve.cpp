// From the types of a ufunc's operands to the type in which it computes.

#include "core/fail.h"
#include "core/settings.h"
#include "lazyfire/elementwise.h"
#include "ops/ufunc/row.h"

namespace lazyfire::detail {
namespace {

using Operands = UfuncRow::Operands;

constexpr DType search_order[] = {bool_, int8,   uint8,   int16,   uint16,  int32,     uint32,
                                  int64, uint64, float16, float32, float64, complex64, complex128};

[[noreturn]] void unsupported_types(const UfuncRow& row, const Array& a, const Array& b) {
  if (row.nin == 1) fail<TypeError>("ufunc '{}' is not supported for {}", row.name, a.dtype());
  fail<TypeError>("ufunc '{}' is not supported for {} and {}", row.name, a.dtype(), b.dtype());
}

// No integer type holds both, but a negative number is below every unsigned one.
Array compare_mixed_signs(const UfuncRow& row, Array&& a, Array&& b) {
  const bool first_is_signed = b.dtype() == uint64;
  Array when_negative = run(row, Scalar(!first_is_signed), Scalar(first_is_signed));
  Array& with_sign = first_is_signed ? a : b;
  convert(with_sign, with_sign.dtype());
  Array negative = with_sign < 0;
  convert(a, uint64);
  convert(b, uint64);
  Array otherwise = run(row, std::move(a), std::move(b));
  return where(std::move(negative), std::move(when_negative), std::move(otherwise));
}

Array compare_integers(const UfuncRow& row, Array&& a, Array&& b) {
  DType dtype = result_type(a, b);
  for (Array* operand : {&a, &b}) {
    if (Internals::is_weak(*operand) && !holds_number(dtype, Internals::constant(*operand))) {
      convert(*operand, operand->dtype());
      dtype = promote_types(dtype, operand->dtype());
    }
  }
  if (!is_integer(dtype)) return compare_mixed_signs(row, std::move(a), std::move(b));
  convert(a, dtype);
  convert(b, dtype);
  return run(row, std::move(a), std::move(b));
}

}  // namespace

DType choose_type(const UfuncRow& row, const Array& a, const Array& b) {
  if (row.operands == Operands::Truth) return bool_;
  if (row.operands == Operands::Scaling && Internals::is_weak(a) && is_integer(a.dtype()) &&
      !Internals::is_weak(b) && is_integer(b.dtype())) {
    return float16;  // NumPy lets a plain integer take the first float that it tries
  }
  const bool alone = row.nin == 1 || row.operands == Operands::Scaling;
  const DType common = alone ? result_type(a) : result_type(a, b);
  if (row.operands == Operands::Doubled && !is_complex(common)) {
    if (a.dtype() == float32 && b.dtype() == float32) return float32;
    return common == float64 ? float64 : settings().default_fp;
  }
  if (row.computes_in(common)) return common;
  if (row.operands == Operands::Division) return settings().default_fp;
  if (row.operands == Operands::NoBool) unsupported_types(row, a, b);
  const DType first = Internals::is_weak(a) ? common : a.dtype();
  const DType second = alone || Internals::is_weak(b) ? common : b.dtype();
  for (const DType dtype : search_order) {
    if (!row.computes_in(dtype) || !can_cast(first, dtype) || !can_cast(second, dtype)) continue;
    const bool by_default = dtype == float64 && !is_inexact(common) && row.computes_in(float32);
    return by_default ? settings().default_fp : dtype;
  }
  unsupported_types(row, a, b);
}

DType requested_type(const UfuncRow& row, const Array& a, const Array& b, DType result) {
  if (row.result != UfuncRow::Result::Same) {
    const DType natural = choose_type(row, a, b);
    if (result_of(row.result, natural) == result) return natural;
  }
  if (!row.computes_in(result) || result_of(row.result, result) != result) {
    fail<TypeError>("ufunc '{}' has no loop that gives {}", row.name, result);
  }
  return result;
}

bool can_cast_operand(const Array& x, DType dtype, Casting casting) {
  if (!Internals::is_weak(x)) return can_cast(x.dtype(), dtype, casting);
  return casting == Casting::Unsafe || result_type(Scalar().cast(dtype), x) == dtype;
}

Array promote_and_run(const UfuncRow& row, Array&& x) {
  convert(x, choose_type(row, x, x));
  return run(row, std::move(x));
}

Array promote_and_run(const UfuncRow& row, Array&& a, Array&& b) {
  if (row.operands == Operands::Compared && is_integer(a.dtype()) && is_integer(b.dtype())) {
    return compare_integers(row, std::move(a), std::move(b));
  }
  const DType dtype = choose_type(row, a, b);
  convert(a, dtype);
  if (row.operands != Operands::Scaling) convert(b, dtype);
  return run(row, std::move(a), std::move(b));
}

}  // namespace lazyfire::detail
