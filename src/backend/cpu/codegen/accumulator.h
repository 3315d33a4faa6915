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
  /// A float sum adds `run_length` values in sequence.
  Accumulator(Writer& out, const ir::Stage& stage, const ir::Instruction& instruction, int lanes,
              int run_length = 1);

  /// `operands` are the instruction's.
  void fold(std::vector<Value> operands, const Lanes& lanes) const;

  /// The result in each lane, or `across_lanes` the one of all lanes together.
  Value finish(bool across_lanes) const;

  /// The running results. A scalar accumulator runs through the lanes of a vector in turn.
  Value scan(const Value& value, int lanes) const;

 private:
  struct State {
    ir::Fold fold;
    std::vector<Variable> fields;
  };

  State make_state(ir::Fold fold, int lanes) const;
  const State& last() const { return accurate_ ? *accurate_ : first_; }
  std::vector<Value> load(const State& state) const;
  void store(const State& state, const std::vector<Value>& values) const;
  void take(const State& state, const std::vector<Value>& operands) const;
  void carry() const;

  Writer& out_;
  State first_;

  // A float sum adds a few values in `first_`, and then carries them into this.
  std::optional<State> accurate_;
  int run_length_;
  Variable count_;
};

}  // namespace lazyfire::detail::cpu_backend
