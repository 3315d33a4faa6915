// Running a stage without compiling it, with the bits that compiled code gives.
#pragma once

#include <cstdint>

#include "backend/cpu/interpreter/steps.h"

namespace lazyfire::detail::cpu_backend {

/// It does each operation on some hundreds of elements at a time, at about a third of NumPy's
/// speed.
class Interpreter {
 public:
  /// Needs the graph lock.
  Interpreter(const ir::Stage& stage, int run_length)
      : stage_(stage), steps_(interpreter::translate(stage)), run_length_(run_length) {}

  /// As a `StageFunction`.
  void run(const std::uint64_t* arguments, const std::int64_t* ranges) const;

  /// Roughly what the whole stage takes on one thread.
  double nanoseconds(const std::uint64_t* arguments) const { return time_of(1, 1, arguments); }
  int step_count() const { return steps_.count; }

 private:
  double time_of(int list, double lanes, const std::uint64_t* arguments) const;

  const ir::Stage& stage_;
  interpreter::Steps steps_;
  int run_length_;
};

}  // namespace lazyfire::detail::cpu_backend
