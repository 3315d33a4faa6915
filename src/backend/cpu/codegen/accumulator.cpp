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
                         int lanes, int run_length, bool by_lane)
    : out_(out),
      lanes_in_memory_(by_lane ? lanes : 1),
      first_(make_state(ir::fold_of(stage, instruction), lanes / lanes_in_memory_)),
      run_length_(run_length) {
  if (ir::is_float_sum(instruction)) {
    accurate_ = make_state(ir::accurate_sum(instruction.dtype, true), lanes / lanes_in_memory_);
    count_ = out.variable(Writer::index(run_length));
  }
  const auto reset = [&](const State& state, const Lane& lane) {
    std::vector<Value> start;
    start.reserve(state.fields.size());
    for (const Scalar& number : state.fold.start) {
      start.push_back(constant_of(out, number, state.fields[0].type.lanes));
    }
    store(state, lane, start);
  };
  for_each_lane([&](const Lane& lane) {
    reset(first_, lane);
    if (accurate_) reset(*accurate_, lane);
  });
}

Accumulator::State Accumulator::make_state(ir::Fold fold, int lanes) const {
  State state{std::move(fold), {}};
  for (const Scalar& number : state.fold.start) {
    state.fields.push_back(out_.variable({number.dtype(), lanes}, lanes_in_memory_));
  }
  return state;
}

Variable Accumulator::field_at(const Variable& field, const Lane& lane) const {
  return lane ? Variable{advance(out_, field.address, field.type.dtype, *lane), field.type} : field;
}

std::vector<Value> Accumulator::load(const State& state, const Lane& lane) const {
  std::vector<Value> values;
  values.reserve(state.fields.size());
  for (const Variable& field : state.fields) values.push_back(out_.load(field_at(field, lane)));
  return values;
}

void Accumulator::store(const State& state, const Lane& lane,
                        const std::vector<Value>& values) const {
  for (std::size_t i = 0; i < values.size(); ++i)
    out_.store(field_at(state.fields[i], lane), values[i]);
}

void Accumulator::take(const State& state, const Lane& lane,
                       const std::vector<Value>& operands) const {
  store(state, lane, compute(out_, state.fold.take, joined(load(state, lane), operands)));
}

void Accumulator::for_each_lane(FunctionRef<void(const Lane&)> body) const {
  if (lanes_in_memory_ == 1) return body({});
  for_each_live_lane(out_, {.count = lanes_in_memory_}, [&](const Value& lane) { body(lane); });
}

void Accumulator::carry() const {
  for_each_lane([&](const Lane& lane) {
    take(last(), lane, load(first_, lane));
    store(first_, lane, {{"zeroinitializer", first_.fields[0].type}});
  });
}

void Accumulator::fold(std::vector<Value> operands, const Lanes& lanes) const {
  if (lanes.live) {
    operands[0] =
        out_.select(lanes.mask, operands[0], constant_of(out_, first_.fold.start[0], lanes.count));
  }
  take(first_, {}, operands);
  end_vector();
}

void Accumulator::fold_lane(const std::vector<Value>& operands, const Value& lane) const {
  take(first_, lane, operands);
}

void Accumulator::end_vector() const {
  if (!accurate_) return;
  const Value left = out_.binary("sub", out_.load(count_), Writer::index(1));
  out_.store(count_, left);
  out_.when(out_.compare("icmp eq", left, Writer::index(0)), [&] {
    carry();
    out_.store(count_, Writer::index(run_length_));
  });
}

// Leaves the result in lane 0, by the same pairs as halving a vector does.
void Accumulator::merge_lanes_in_place() const {
  const Variable half = out_.variable(Writer::index(lanes_in_memory_ / 2));
  const auto merge_halves = [&] {
    const Value distance = out_.load(half);
    for_each_live_lane(out_, {.live = distance}, [&](const Value& lane) {
      const std::vector<Value> right = load(last(), out_.binary("add", lane, distance));
      store(last(), lane, compute(out_, last().fold.merge, joined(load(last(), lane), right)));
    });
    out_.store(half, out_.binary("lshr", distance, Writer::index(1)));
  };
  out_.loop_while([&] { return out_.compare("icmp ne", out_.load(half), Writer::index(0)); },
                  merge_halves);
}

Value Accumulator::finish(bool across_lanes) const {
  if (accurate_) carry();
  if (lanes_in_memory_ > 1) merge_lanes_in_place();
  std::vector<Value> all = load(last(), {});
  while (across_lanes && all[0].type.lanes > 1) {
    const std::vector<Value> left = halves_of(out_, all, 0);
    all = compute(out_, last().fold.merge, joined(left, halves_of(out_, all, 1)));
  }
  return compute(out_, last().fold.result, all)[0];
}

Value Accumulator::scan(const Value& value, int lanes) const {
  Value total = load(first_, {})[0];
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
  store(first_, {}, {total});
  return results;
}

}  // namespace lazyfire::detail::cpu_backend
