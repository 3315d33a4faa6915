#include "backend/cpu/codegen/accumulator.h"

#include <cmath>

#include "backend/cpu/codegen/arithmetic.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// NumPy's pairwise sum also adds runs of 16 in sequence.
constexpr std::int64_t values_per_carry = 16;

Value neutral_element(Writer& out, Op combine, Type type) {
  const bool finds_minimum = combine == Op::Minimum || combine == Op::ArgMin;
  const bool finds_maximum = combine == Op::Maximum || combine == Op::ArgMax;
  if (is_inexact(type.dtype)) {
    double number = combine == Op::Multiply ? 1 : -0.0;
    if (finds_minimum || finds_maximum) number = finds_minimum ? INFINITY : -INFINITY;
    return out.constant(type, Scalar(number).cast(type.dtype).words()[0]);
  }
  const std::uint64_t lowest =
      is_signed_integer(type.dtype) ? std::uint64_t{1} << (8 * itemsize(type.dtype) - 1) : 0;
  if (finds_minimum || finds_maximum) return out.constant(type, finds_minimum ? ~lowest : lowest);
  if (combine == Op::And) return out.constant(type, ~std::uint64_t{0});
  return out.constant(type, combine == Op::Multiply ? 1 : 0);
}

Value half_of(Writer& out, const Value& value, int which) {
  const int lanes = value.type.lanes / 2;
  return out.shuffle(value, value, lanes, [&](int lane) { return which * lanes + lane; });
}

}  // namespace

Accumulator Accumulator::for_scan(Writer& out, Op combine, Type type) {
  Accumulator accumulator;
  accumulator.combine_ = combine;
  accumulator.total_ = out.variable(neutral_element(out, combine, type));
  return accumulator;
}

Accumulator Accumulator::for_reduction(Writer& out, Op combine, Type type) {
  Accumulator accumulator = for_scan(out, combine, type);
  // If nothing beats the neutral element then all values equal it, and position 0 is right.
  if (accumulator.wants_position()) {
    accumulator.position_ = out.variable({"zeroinitializer", {int64, type.lanes}});
  }
  if (accumulator.is_float_sum()) {
    const Value zero{"zeroinitializer", {float64, type.lanes}};
    accumulator.count_ = out.variable(Writer::index(values_per_carry));
    accumulator.high_ = out.variable(zero);
    if (type.dtype == float64) accumulator.low_ = out.variable(zero);
  }
  return accumulator;
}

Value Accumulator::beats(Writer& out, const Value& challenger, const Value& holder) const {
  const Value& lower = combine_ == Op::ArgMin ? challenger : holder;
  const Value& higher = combine_ == Op::ArgMin ? holder : challenger;
  if (!is_inexact(holder.type.dtype)) return compute(out, Op::Less, bool_, {lower, higher});
  const Value is_better_or_nan = out.compare("fcmp ult", lower, higher);
  return out.binary("and", is_better_or_nan, out.compare("fcmp ord", holder, holder));
}

// float32 is carried into float64, and float64 into a pair by Knuth's two-sum.
void Accumulator::carry(Writer& out) const {
  const Value addend = compute(out, Op::Cast, float64, {out.load(total_)});
  const Value high = out.load(high_);
  const Value sum = out.binary("fadd", high, addend);
  out.store(high_, sum);
  if (total_.type.dtype != float64) return;
  const Value taken = out.binary("fsub", sum, high);
  const Value high_error = out.binary("fsub", high, out.binary("fsub", sum, taken));
  const Value error = out.binary("fadd", high_error, out.binary("fsub", addend, taken));
  out.store(low_, out.binary("fadd", out.load(low_), error));
}

void Accumulator::fold(Writer& out, Value value, const Value& position, const Lanes& lanes) const {
  const Type type = total_.type;
  if (lanes.live) value = out.select(lanes.mask, value, neutral_element(out, combine_, type));
  const Value total = out.load(total_);
  if (wants_position()) {
    const Value wins = beats(out, value, total);
    out.store(total_, out.select(wins, value, total));
    out.store(position_, out.select(wins, position, out.load(position_)));
    return;
  }
  out.store(total_, compute(out, combine_, type.dtype, {value, total}));
  if (!is_float_sum()) return;
  const Value left = out.binary("sub", out.load(count_), Writer::index(1));
  out.store(count_, left);
  out.when(out.compare("icmp eq", left, Writer::index(0)), [&] {
    carry(out);
    out.store(total_, {"zeroinitializer", type});
    out.store(count_, Writer::index(values_per_carry));
  });
}

Value Accumulator::finish(Writer& out, bool across_lanes) const {
  if (is_float_sum()) carry(out);
  Value total = out.load(is_float_sum() ? high_ : total_);
  if (is_float_sum() && total_.type.dtype == float64) {
    // An infinite sum leaves NaN as its error.
    const Value low = out.load(low_);
    total = out.select(out.compare("fcmp ord", low, low), out.binary("fadd", total, low), total);
  }
  Value position = wants_position() ? out.load(position_) : Value{};
  while (across_lanes && total.type.lanes > 1) {
    const Value left = half_of(out, total, 0);
    const Value right = half_of(out, total, 1);
    if (!wants_position()) {
      total = compute(out, combine_, left.type.dtype, {left, right});
      continue;
    }
    const Value left_position = half_of(out, position, 0);
    const Value right_position = half_of(out, position, 1);
    const Value left_is_earlier = out.compare("icmp slt", left_position, right_position);
    const Value right_wins = beats(out, right, left);
    const Value left_wins = beats(out, left, right);
    const Value left_holds = out.binary("xor", right_wins, {"true", {bool_}});
    const Value takes_left =
        out.binary("or", left_wins, out.binary("and", left_holds, left_is_earlier));
    total = out.select(takes_left, left, right);
    position = out.select(takes_left, left_position, right_position);
  }
  return wants_position() ? position : compute(out, Op::Cast, total_.type.dtype, {total});
}

Value Accumulator::scan(Writer& out, const Value& value, int lanes) const {
  const DType dtype = total_.type.dtype;
  Value total = out.load(total_);
  Value results{"poison", {dtype, lanes}};
  if (total_.type.lanes == lanes) {
    results = total = compute(out, combine_, dtype, {total, value});
  } else {
    for (int lane = 0; lane < lanes; ++lane) {
      total = compute(out, combine_, dtype, {total, out.extract(value, Writer::index(lane))});
      results = out.insert(results, total, lane);
    }
  }
  out.store(total_, total);
  return results;
}

}  // namespace lazyfire::detail::cpu_backend
