// Dividing a stage's parallel loops among the threads.
#pragma once

#include "backend/cpu/codegen/stage_function.h"
#include "backend/cpu/interpreter/interpreter.h"
#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

/// Whether the launch may be interrupted, but the stage cannot be cut into tasks so short that
/// looking between them would do.
bool needs_stoppable_code(const ir::Stage& stage, const Launch& launch);

/// Either a function or an interpreter.
struct StageCode {
  StageFunction function;
  const Interpreter* interpreter;
  bool is_stoppable;

  void run(const std::uint64_t* arguments, const std::int64_t* ranges) const {
    function != nullptr ? function(arguments, ranges) : interpreter->run(arguments, ranges);
  }
};

/// `work` is this stage's share of the launch's.
void run_stage(const ir::Stage& stage, const StageCode& code, const Launch& launch, double work);

}  // namespace lazyfire::detail::cpu_backend
