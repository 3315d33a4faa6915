#include "jit/ir/expand/folds.h"

#include <cmath>

#include "core/fail.h"
#include "core/support/function_ref.h"
#include "jit/ir/expand/rules.h"

namespace lazyfire::detail::ir {
namespace {

using expansion::Value;
using State = std::vector<Value>;
using Combination = FunctionRef<State(const State& state, const State& other)>;

// The element that leaves any other unchanged. An elementwise operation with a row here can fold.
Scalar neutral_element(Op combine, DType dtype) {
  const std::uint64_t least =
      is_signed_integer(dtype) ? std::uint64_t{1} << (8 * itemsize(dtype) - 1) : 0;
  const auto either = [&](double real, std::uint64_t integer) {
    return (is_inexact(dtype) ? Scalar(real) : Scalar(integer)).cast(dtype);
  };
  switch (combine) {
    case Op::Add:
    case Op::Or:
    case Op::Xor: return either(-0.0, 0);
    case Op::Multiply: return either(1, 1);
    case Op::And: return either(1, UINT64_MAX);
    case Op::Minimum: return either(INFINITY, ~least);
    case Op::Maximum: return either(-INFINITY, least);
    default: expansion::no_rule(combine, dtype);
  }
}

Formula traced(const std::vector<Scalar>& state, const std::vector<Scalar>& other,
               Combination function) {
  expansion::Code code;
  const auto arguments = [&](const std::vector<Scalar>& like) {
    State values;
    for (const Scalar& each : like) values.push_back(code.argument(each.dtype()));
    return values;
  };
  const State first = arguments(state);
  return code.formula(function(first, arguments(other)));
}

// `element` is like what `take` gets after the state.
Fold make_fold(std::string name, const std::vector<Scalar>& start,
               const std::vector<Scalar>& element, Combination take, Combination merge,
               FunctionRef<Value(const State&)> result) {
  return {
      std::move(name), start, traced(start, element, take), traced(start, start, merge),
      traced(start, {}, [&](const State& state, const State&) { return State{result(state)}; })};
}

// The state is the extreme and its position. NaN wins, and so does the first of equals: if nothing
// beats the start, all elements equal it and position 0 is right.
Fold position_fold(Op combine, DType dtype, DType position) {
  const auto beats = [&](const Value& challenger, const Value& holder) {
    const Value& lower = combine == Op::ArgMin ? challenger : holder;
    const Value& higher = combine == Op::ArgMin ? holder : challenger;
    return is_inexact(dtype) ? ~(higher <= lower) & ~is_nan(holder) : lower < higher;
  };
  const auto choose = [](const Value& condition, const State& a, const State& b) {
    return State{where(condition, a[0], b[0]), where(condition, a[1], b[1])};
  };
  const std::vector start{neutral_element(combine == Op::ArgMin ? Op::Minimum : Op::Maximum, dtype),
                          Scalar().cast(position)};
  return make_fold(
      fmt::format("{}_{}_{}", info(combine).name, dtype, position), start, start,
      [&](const State& best, const State& x) { return choose(beats(x[0], best[0]), x, best); },
      [&](const State& a, const State& b) {
        return choose(beats(a[0], b[0]) | (~beats(b[0], a[0]) & (a[1] < b[1])), a, b);
      },
      [](const State& best) { return best[1]; });
}

// Knuth's two-sum: the rounding error of the addition goes into the low part.
State add_exactly(const Value& high, const Value& low, const Value& addend) {
  const Value sum = high + addend;
  const Value taken = sum - high;
  return {sum, low + ((high - (sum - taken)) + (addend - taken))};
}

}  // namespace

Fold plain_fold(Op combine, DType dtype) {
  const auto merge = [&](const State& a, const State& b) {
    return State{expansion::expand_elementwise(combine, dtype, {a[0]}, {b[0]}, {}).re};
  };
  const std::vector start{neutral_element(combine, dtype)};
  // Minimum and Maximum test their first operand for NaN, which keeps that off the running chain.
  return make_fold(
      fmt::format("{}_{}", info(combine).name, dtype), start, start,
      [&](const State& total, const State& x) { return merge(x, total); }, merge,
      [](const State& total) { return total[0]; });
}

Fold fold_of(const Stage& stage, const Instruction& instruction) {
  const DType dtype = stage.code[instruction.operands[0]].dtype;
  return finds_position(instruction.combine)
             ? position_fold(instruction.combine, dtype, instruction.dtype)
             : plain_fold(instruction.combine, dtype);
}

Fold accurate_sum(DType dtype, bool may_widen) {
  const Scalar zero = Scalar().cast(dtype);
  if (dtype == float32 && may_widen) {
    const auto add = [](const State& a, const State& b) {
      return State{a[0] + raw_cast(b[0], float64)};
    };
    return make_fold("wide_sum", {0.0}, {zero}, add, add,
                     [](const State& sum) { return raw_cast(sum[0], float32); });
  }
  return make_fold(
      fmt::format("compensated_sum_{}", dtype), {zero, zero}, {zero},
      [](const State& sum, const State& x) { return add_exactly(sum[0], sum[1], x[0]); },
      [](const State& a, const State& b) { return add_exactly(a[0], a[1] + b[1], b[0]); },
      // An infinite sum leaves NaN as its error.
      [](const State& sum) { return where(is_nan(sum[1]), sum[0], sum[0] + sum[1]); });
}

}  // namespace lazyfire::detail::ir
