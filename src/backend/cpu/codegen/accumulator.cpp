#include "backend/cpu/codegen/accumulator.h"

#include <cmath>

#include "backend/cpu/codegen/arithmetic.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::cpu_backend {
namespace {

struct Compensated {
  Value high;
  Value low;
};

// Knuth's two-sum: the rounding error of the addition goes into the low part.
Compensated add_exactly(Writer& out, const Compensated& total, const Value& addend) {
  const Value sum = out.binary("fadd", total.high, addend);
  const Value taken = out.binary("fsub", sum, total.high);
  const Value high_error = out.binary("fsub", total.high, out.binary("fsub", sum, taken));
  const Value error = out.binary("fadd", high_error, out.binary("fsub", addend, taken));
  return {sum, out.binary("fadd", total.low, error)};
}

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

Accumulator Accumulator::for_reduction(Writer& out, Op combine, Type type, int run_length) {
  Accumulator accumulator = for_scan(out, combine, type);
  accumulator.run_length_ = run_length;
  // If nothing beats the neutral element then all values equal it, and position 0 is right.
  if (accumulator.wants_position()) {
    accumulator.position_ = out.variable({"zeroinitializer", {int64, type.lanes}});
  }
  if (accumulator.is_float_sum()) {
    const Value zero{"zeroinitializer", {float64, type.lanes}};
    accumulator.count_ = out.variable(Writer::index(run_length));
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

// float32 is carried into float64, and float64 into a pair.
void Accumulator::carry(Writer& out) const {
  const Value addend = compute(out, Op::Cast, float64, {out.load(total_)});
  if (total_.type.dtype != float64)
    return out.store(high_, out.binary("fadd", out.load(high_), addend));
  const Compensated sum = add_exactly(out, {out.load(high_), out.load(low_)}, addend);
  out.store(high_, sum.high);
  out.store(low_, sum.low);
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
    out.store(count_, Writer::index(run_length_));
  });
}

Value Accumulator::finish(Writer& out, bool across_lanes) const {
  if (is_float_sum()) carry(out);
  if (is_float_sum() && total_.type.dtype == float64) {
    Compensated sum{out.load(high_), out.load(low_)};
    while (across_lanes && sum.high.type.lanes > 1) {
      const Value low = out.binary("fadd", half_of(out, sum.low, 0), half_of(out, sum.low, 1));
      sum = add_exactly(out, {half_of(out, sum.high, 0), low}, half_of(out, sum.high, 1));
    }
    // An infinite sum leaves NaN as its error.
    const Value is_finite = out.compare("fcmp ord", sum.low, sum.low);
    return out.select(is_finite, out.binary("fadd", sum.high, sum.low), sum.high);
  }
  Value total = out.load(is_float_sum() ? high_ : total_);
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
