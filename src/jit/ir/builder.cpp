#include "jit/ir/builder.h"

#include <cfloat>
#include <cmath>

namespace lazyfire::detail::ir::expansion {
namespace {

bool same_computation(const Instruction& a, const Instruction& b) {
  return a.op == b.op && a.dtype == b.dtype && a.operands == b.operands &&
         a.immediate == b.immediate;
}

Value emit(Code& code, Op op, DType dtype, int a, int b = none, int c = none) {
  return code.compute({.op = op, .dtype = dtype, .operands = {a, b, c}});
}

const Value& typed_one(const Value& a, const Value& b) {
  return a.code != nullptr ? a : b;
}

Value binary(Op op, const Value& a, const Value& b, DType result) {
  const Value& typed = typed_one(a, b);
  const int left = typed.like(a).id;
  const int right = typed.like(b).id;
  return emit(*typed.code, op, result, left, right);
}

}  // namespace

Value Value::like(const Value& other) const {
  return other.code != nullptr ? other : code->constant(other.literal.cast(dtype));
}

int& Code::slot_of(const Instruction& instruction) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  auto hash = static_cast<std::uint64_t>(instruction.immediate);
  hash = (hash ^ (hash >> 32U) ^ static_cast<std::uint64_t>(instruction.op)) * golden_ratio;
  for (const int operand : instruction.operands) {
    hash = (hash + static_cast<std::uint64_t>(operand)) * golden_ratio;
  }
  for (std::size_t position = hash >> 32U;; ++position) {
    int& slot = table_[position & (table_.size() - 1)];
    if (slot == none || same_computation(instructions_[slot], instruction)) return slot;
  }
}

Value Code::compute(const Instruction& instruction) {
  while (table_.size() <= 2 * instructions_.size()) {
    const std::size_t size = table_.empty() ? 64 : 4 * table_.size();
    for (const int id : std::exchange(table_, std::vector<int>(size, none))) {
      if (id != none) slot_of(instructions_[id]) = id;
    }
  }
  int& slot = slot_of(instruction);
  if (slot == none) {
    slot = append(instruction).id;
    bool uniform = true;
    for (const int operand : instruction.operands) {
      if (operand != none && !uniform_[operand]) uniform = false;
    }
    uniform_.back() = uniform;
  }
  return {*this, slot, instruction.dtype};
}

Value Code::constant(Scalar number) {
  const auto bits = static_cast<std::int64_t>(words_of(number)[0]);
  return compute({.op = Op::Constant, .dtype = number.dtype(), .immediate = bits});
}

Value Code::append(const Instruction& instruction) {
  instructions_.push_back(instruction);
  uniform_.push_back(false);
  return {*this, static_cast<int>(instructions_.size()) - 1, instruction.dtype};
}

Formula Code::formula(const std::vector<Value>& results) {
  Formula formula{take(), {}};
  for (const Value& result : results) formula.results.push_back(result.id);
  return formula;
}

Value apply(Op op, const Value& x) {
  return emit(*x.code, op, x.dtype, x.id);
}

Value apply(Op op, const Value& a, const Value& b) {
  return binary(op, a, b, typed_one(a, b).dtype);
}

Value fma(const Value& a, const Value& b, const Value& c) {
  const int factor = a.like(b).id;
  const int addend = a.like(c).id;
  return emit(*a.code, Op::Fma, a.dtype, a.id, factor, addend);
}

Value where(const Value& condition, const Value& a, const Value& b) {
  const Value& typed = typed_one(a, b);
  const int chosen = typed.like(a).id;
  const int otherwise = typed.like(b).id;
  return emit(*typed.code, Op::Where, typed.dtype, condition.id, chosen, otherwise);
}

Value raw_cast(const Value& x, DType to) {
  return x.dtype == to ? x : emit(*x.code, Op::Cast, to, x.id);
}

Value bitcast(const Value& x, DType to) {
  return x.dtype == to ? x : emit(*x.code, Op::Bitcast, to, x.id);
}

Value operator+(const Value& a, const Value& b) {
  return apply(Op::Add, a, b);
}
Value operator-(const Value& a, const Value& b) {
  return apply(Op::Subtract, a, b);
}
Value operator*(const Value& a, const Value& b) {
  return apply(Op::Multiply, a, b);
}
Value operator/(const Value& a, const Value& b) {
  return apply(Op::Divide, a, b);
}
Value operator&(const Value& a, const Value& b) {
  return apply(Op::And, a, b);
}
Value operator|(const Value& a, const Value& b) {
  return apply(Op::Or, a, b);
}
Value operator^(const Value& a, const Value& b) {
  return apply(Op::Xor, a, b);
}
Value operator<<(const Value& a, const Value& b) {
  return apply(Op::RawShiftLeft, a, b);
}
Value operator>>(const Value& a, const Value& b) {
  return apply(Op::RawShiftRight, a, b);
}
Value operator==(const Value& a, const Value& b) {
  return binary(Op::Equal, a, b, bool_);
}
Value operator!=(const Value& a, const Value& b) {
  return binary(Op::NotEqual, a, b, bool_);
}
Value operator<(const Value& a, const Value& b) {
  return binary(Op::Less, a, b, bool_);
}
Value operator<=(const Value& a, const Value& b) {
  return binary(Op::LessEqual, a, b, bool_);
}
Value operator>(const Value& a, const Value& b) {
  return binary(Op::Less, b, a, bool_);
}
Value operator>=(const Value& a, const Value& b) {
  return binary(Op::LessEqual, b, a, bool_);
}
Value operator-(const Value& x) {
  return apply(Op::Negative, x);
}
Value operator~(const Value& x) {
  return x ^ -1;
}

Value abs(const Value& x) {
  return apply(Op::Abs, x);
}
Value sqrt(const Value& x) {
  return apply(Op::Sqrt, x);
}
Value copysign(const Value& magnitude, const Value& sign) {
  return apply(Op::CopySign, magnitude, sign);
}
Value is_nan(const Value& x) {
  return binary(Op::NotEqual, x, x, bool_);
}
Value is_inf(const Value& x) {
  return abs(x) == INFINITY;
}
Value is_finite(const Value& x) {
  return abs(x) < INFINITY;
}

const Format& format_of(const Value& x) {
  static constexpr Format single{int32, 23, 127, FLT_MAX, FLT_MIN, FLT_EPSILON};
  static constexpr Format wide{int64, 52, 1023, DBL_MAX, DBL_MIN, DBL_EPSILON};
  return x.dtype == float32 ? single : wide;
}

// A long one runs its higher terms as two chains, which halves the wait for each result.
Value polynomial(const Value& x, std::span<const double> terms) {
  const auto horner = [&](const Value& variable, std::size_t first, std::size_t step) {
    std::size_t i = first + (terms.size() - 1 - first) / step * step;
    Value sum = x.like(terms[i]);
    for (; i > first; i -= step) sum = fma(sum, variable, terms[i - step]);
    return sum;
  };
  if (terms.size() < 7) return horner(x, 0, 1);
  const Value odd = horner(x * x, 1, 2);
  return fma(fma(horner(x * x, 2, 2), x, odd), x, terms[0]);
}

}  // namespace lazyfire::detail::ir::expansion
