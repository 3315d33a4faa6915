// What the table says about a ufunc, and how a row is applied to operands.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "lazyfire/promotion.h"
#include "ops/ufunc/compute.h"

namespace lazyfire::detail {

/// A set of dtypes, one bit for each.
using Types = std::uint32_t;

constexpr Types types_between(DType first, DType last) {
  return (2U << static_cast<unsigned>(last)) - (1U << static_cast<unsigned>(first));
}

struct UfuncRow {
  /// How operands reach a type that the ufunc computes in.
  enum class Operands : std::uint8_t {
    Promoted,  ///< NumPy's search: the first such type to which all convert safely
    NoBool,    ///< the same, but booleans alone are an error
    Division,  ///< integers go to the default float
    Compared,  ///< integers keep their values, whatever their types
    Truth,     ///< each is tested against zero
    Doubled,   ///< float64, unless all are float32: the search of SciPy's that tries float64 first
    Scaling,   ///< the second is an integer of any type
  };
  enum class Result : std::uint8_t { Same, Bool, Real, UInt8, Int32 };
  enum class Identity : std::uint8_t { None, Zero, One, AllBits, False, True, MinusInfinity };

  std::string_view name;
  std::string_view summary;
  int nin = 1;

  Op op = Op::Copy;
  Types types = 0;
  Operands operands = Operands::Promoted;
  Result result = Result::Same;

  /// Where one op does not do: gets the converted operands.
  Array (*unary)(Array&& x) = nullptr;
  Array (*binary)(Array&& a, Array&& b) = nullptr;
  /// The op takes the operands in reverse.
  bool swapped = false;

  /// The second result's op, if there is one.
  Op second_op = Op::Copy;
  Result second_result = Result::Same;

  Identity identity = Identity::None;
  /// Associative and commutative, so that a reduction may take any order and several axes.
  bool reorderable = false;

  std::array<std::string_view, 2> aliases = {};

  constexpr bool computes_in(DType dtype) const {
    return ((types >> static_cast<unsigned>(dtype)) & 1U) != 0;
  }
  constexpr int nout() const { return second_op == Op::Copy ? 1 : 2; }
};

constexpr DType result_of(UfuncRow::Result result, DType operands) {
  switch (result) {
    case UfuncRow::Result::Bool: return bool_;
    case UfuncRow::Result::Real: return real_type(operands);
    case UfuncRow::Result::UInt8: return uint8;
    case UfuncRow::Result::Int32: return int32;
    default: return operands;
  }
}

/// The type to compute in. For a unary ufunc, pass the operand twice.
DType choose_type(const UfuncRow& row, const Array& a, const Array& b);

/// The same for a requested result type.
DType requested_type(const UfuncRow& row, const Array& a, const Array& b, DType result);

/// Whether the rule lets `x` become `dtype`; a plain number counts only with its kind.
bool can_cast_operand(const Array& x, DType dtype, Casting casting);

/// The first result, from operands that are converted already.
inline Array run(const UfuncRow& row, Array&& x) {
  if (row.unary != nullptr) return row.unary(std::move(x));
  return compute(row.op, result_of(row.result, x.dtype()), std::move(x));
}

inline Array run(const UfuncRow& row, Array&& a, Array&& b) {
  if (row.binary != nullptr) return row.binary(std::move(a), std::move(b));
  const DType result = result_of(row.result, a.dtype());
  return compute(row.op, result, std::move(row.swapped ? b : a), std::move(row.swapped ? a : b));
}

/// The first result, from any operands.
Array promote_and_run(const UfuncRow& row, Array&& x);
Array promote_and_run(const UfuncRow& row, Array&& a, Array&& b);

/// Throws TypeError unless `mask` is boolean or a plain number, and gives it as booleans.
Array as_mask(std::string_view operation, Array mask);

/// The rows behind the named reductions.
namespace folding {
extern const UfuncRow& add;
extern const UfuncRow& multiply;
extern const UfuncRow& minimum;
extern const UfuncRow& maximum;
extern const UfuncRow& logical_and;
extern const UfuncRow& logical_or;
}  // namespace folding

}  // namespace lazyfire::detail
