// The running state of a reduction or a scan.
#pragma once

#include "backend/cpu/codegen/elements.h"
#include "backend/cpu/codegen/writer.h"
#include "core/op.h"

namespace lazyfire::detail::cpu_backend {

/// Construct it before the loop. Each lane accumulates on its own.
class Accumulator {
 public:
  /// `type` is that of the values to be folded. A float sum adds `run_length` of them in sequence.
  static Accumulator for_reduction(Writer& out, Op combine, Type type, int run_length);
  static Accumulator for_scan(Writer& out, Op combine, Type type);

  /// `position` is needed by ArgMin and ArgMax only.
  void fold(Writer& out, Value value, const Value& position, const Lanes& lanes) const;

  /// The result in each lane, or `across_lanes` the one of all lanes together.
  Value finish(Writer& out, bool across_lanes) const;

  /// The running results. A scalar accumulator runs through the lanes of a vector in turn.
  Value scan(Writer& out, const Value& value, int lanes) const;

 private:
  bool wants_position() const { return combine_ == Op::ArgMin || combine_ == Op::ArgMax; }
  bool is_float_sum() const { return combine_ == Op::Add && is_inexact(total_.type.dtype); }
  Value beats(Writer& out, const Value& challenger, const Value& holder) const;
  void carry(Writer& out) const;

  Op combine_ = Op::Add;
  Variable total_;
  Variable position_;

  // A float sum adds a few values in `total_`, then carries them into a sum with more precision.
  int run_length_ = 1;
  Variable count_;
  Variable high_;
  Variable low_;
};

}  // namespace lazyfire::detail::cpu_backend
