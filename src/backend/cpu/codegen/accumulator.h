// The running state of a reduction or a scan.
#pragma once

#include <optional>
#include <vector>

#include "backend/cpu/codegen/elements.h"
#include "backend/cpu/codegen/writer.h"
#include "jit/ir/expand/folds.h"

namespace lazyfire::detail::cpu_backend {

/// Construct it before the loop. Each lane accumulates on its own.
class Accumulator {
 public:
  /// A float sum adds `run_length` values in sequence. With `by_lane`, scalar code works on the
  /// lanes in turn, which is quick to compile and gives the same bits.
  Accumulator(Writer& out, const ir::Stage& stage, const ir::Instruction& instruction, int lanes,
              int run_length = 1, bool by_lane = false);

  /// `operands` are the instruction's.
  void fold(std::vector<Value> operands, const Lanes& lanes) const;

  /// The same in two parts, `by_lane`.
  void fold_lane(const std::vector<Value>& operands, const Value& lane) const;
  void end_vector() const;

  /// The result in each lane, or `across_lanes` the one of all lanes together.
  Value finish(bool across_lanes) const;

  /// The running results. A scalar accumulator runs through the lanes of a vector in turn.
  Value scan(const Value& value, int lanes) const;

 private:
  using Lane = std::optional<Value>;  // nothing means all of them at once

  struct State {
    ir::Fold fold;
    std::vector<Variable> fields;
  };

  State make_state(ir::Fold fold, int lanes) const;
  const State& last() const { return accurate_ ? *accurate_ : first_; }
  Variable field_at(const Variable& field, const Lane& lane) const;
  std::vector<Value> load(const State& state, const Lane& lane) const;
  void store(const State& state, const Lane& lane, const std::vector<Value>& values) const;
  void take(const State& state, const Lane& lane, const std::vector<Value>& operands) const;
  void for_each_lane(FunctionRef<void(const Lane&)> body) const;
  void carry() const;
  void merge_lanes_in_place() const;

  Writer& out_;
  int lanes_in_memory_;  // each field is the first of this many scalars
  State first_;

  // A float sum adds a few values in `first_`, and then carries them into this.
  std::optional<State> accurate_;
  int run_length_;
  Variable count_;
};

}  // namespace lazyfire::detail::cpu_backend
