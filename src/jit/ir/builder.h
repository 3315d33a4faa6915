// Writing primitive instructions as ordinary expressions.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "jit/ir/expand/formulas.h"
#include "jit/ir/ir.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::ir::expansion {

class Code;

/// A real value in the code being written, or a literal, which takes the type of what it meets.
struct Value {
  Value() = default;
  template <Element T>
  Value(T number) : literal(number) {}
  Value(Code& owner, int position, DType type) : code(&owner), id(position), dtype(type) {}

  /// `other` itself, or if it is a literal, a constant of this value's type.
  Value like(const Value& other) const;

  Code* code = nullptr;  // null for a literal
  int id = none;
  DType dtype = float64;
  Scalar literal;
};

class Code {
 public:
  /// Gives the earlier value if this very computation has been written already.
  Value compute(const Instruction& instruction);
  Value constant(Scalar number);

  /// For instructions that touch memory or belong to a loop, which are never merged.
  Value append(const Instruction& instruction);

  /// Whether the value is the same in every iteration, so that it costs next to nothing.
  bool is_uniform(const Value& value) const { return uniform_[value.id]; }

  std::vector<Instruction> take() { return std::move(instructions_); }

  /// For a formula: its next argument, and at the end all of it.
  Value argument(DType dtype) {
    return append({.op = Op::Argument, .dtype = dtype, .immediate = arguments_++});
  }
  Formula formula(const std::vector<Value>& results);

 private:
  int& slot_of(const Instruction& instruction);

  std::vector<Instruction> instructions_;
  std::vector<bool> uniform_;
  int arguments_ = 0;
  std::vector<int> table_;  // open addressing over the computed instructions
};

/// One primitive whose operands and result have one type.
Value apply(Op op, const Value& x);
Value apply(Op op, const Value& a, const Value& b);

Value fma(const Value& a, const Value& b, const Value& c);
Value where(const Value& condition, const Value& a, const Value& b);
Value raw_cast(const Value& x, DType to);
Value bitcast(const Value& x, DType to);

/// Between uint64 and float64, under the names that variates.h uses.
inline Value as_real(const Value& bits) {
  return bitcast(bits, float64);
}
inline Value as_bits(const Value& real) {
  return bitcast(real, uint64);
}

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator<<(const Value& a, const Value& b);
Value operator>>(const Value& a, const Value& b);
Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value operator>(const Value& a, const Value& b);
Value operator>=(const Value& a, const Value& b);
Value operator-(const Value& x);
Value operator~(const Value& x);

Value abs(const Value& x);
Value sqrt(const Value& x);
Value copysign(const Value& magnitude, const Value& sign);
Value is_nan(const Value& x);
Value is_inf(const Value& x);
Value is_finite(const Value& x);

/// The terms have the lowest power first.
Value polynomial(const Value& x, std::span<const double> terms);

/// What the rules need to know about float32 and float64.
struct Format {
  DType bits;  ///< the signed integer of the same width
  int fraction_bits;
  int max_exponent;
  double largest;
  double smallest_normal;
  double epsilon;
};
const Format& format_of(const Value& x);

}  // namespace lazyfire::detail::ir::expansion
