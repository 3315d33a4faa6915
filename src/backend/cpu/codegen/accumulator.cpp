#include "backend/cpu/codegen/accumulator.h"

#include "backend/cpu/codegen/arithmetic.h"

namespace lazyfire::detail::cpu_backend {
namespace {

std::vector<Value> joined(std::vector<Value> first, const std::vector<Value>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Value> halves_of(Writer& out, std::vector<Value> values, int which) {
  for (Value& value : values) {
    const int lanes = value.type.lanes / 2;
    value = out.shuffle(value, value, lanes, [&](int lane) { return which * lanes + lane; });
  }
  return values;
}

Value constant_of(Writer& out, const Scalar& number, int lanes) {
  return out.constant({number.dtype(), lanes}, words_of(number)[0]);
}

}  // namespace

Accumulator::Accumulator(Writer& out, const ir::Stage& stage, const ir::Instruction& instruction,
                         int lanes, int run_length)
    : out_(out),
      first_(make_state(ir::fold_of(stage, instruction), lanes)),
      run_length_(run_length) {
  if (!ir::is_float_sum(instruction)) return;
  accurate_ = make_state(ir::accurate_sum(instruction.dtype, true), lanes);
  count_ = out.variable(Writer::index(run_length));
}

Accumulator::State Accumulator::make_state(ir::Fold fold, int lanes) const {
  State state{std::move(fold), {}};
  for (const Scalar& number : state.fold.start) {
    state.fields.push_back(out_.variable(constant_of(out_, number, lanes)));
  }
  return state;
}

std::vector<Value> Accumulator::load(const State& state) const {
  std::vector<Value> values;
  values.reserve(state.fields.size());
  for (const Variable& field : state.fields) values.push_back(out_.load(field));
  return values;
}

void Accumulator::store(const State& state, const std::vector<Value>& values) const {
  for (std::size_t i = 0; i < values.size(); ++i) out_.store(state.fields[i], values[i]);
}

void Accumulator::take(const State& state, const std::vector<Value>& operands) const {
  store(state, compute(out_, state.fold.take, joined(load(state), operands)));
}

void Accumulator::carry() const {
  take(last(), load(first_));
  store(first_, {{"zeroinitializer", first_.fields[0].type}});
}

void Accumulator::fold(std::vector<Value> operands, const Lanes& lanes) const {
  if (lanes.live) {
    operands[0] =
        out_.select(lanes.mask, operands[0], constant_of(out_, first_.fold.start[0], lanes.count));
  }
  take(first_, operands);
  if (!accurate_) return;
  const Value left = out_.binary("sub", out_.load(count_), Writer::index(1));
  out_.store(count_, left);
  out_.when(out_.compare("icmp eq", left, Writer::index(0)), [&] {
    carry();
    out_.store(count_, Writer::index(run_length_));
  });
}

Value Accumulator::finish(bool across_lanes) const {
  if (accurate_) carry();
  std::vector<Value> all = load(last());
  while (across_lanes && all[0].type.lanes > 1) {
    const std::vector<Value> left = halves_of(out_, all, 0);
    all = compute(out_, last().fold.merge, joined(left, halves_of(out_, all, 1)));
  }
  return compute(out_, last().fold.result, all)[0];
}

Value Accumulator::scan(const Value& value, int lanes) const {
  Value total = load(first_)[0];
  Value results{"poison", {total.type.dtype, lanes}};
  if (total.type.lanes == lanes) {
    results = total = compute(out_, first_.fold.merge, {total, value})[0];
  } else {
    for (int lane = 0; lane < lanes; ++lane) {
      total =
          compute(out_, first_.fold.merge, {total, out_.extract(value, Writer::index(lane))})[0];
      results = out_.insert(results, total, lane);
    }
  }
  store(first_, {total});
  return results;
}

}  // namespace lazyfire::detail::cpu_backend
