// Dividing a stage's parallel loops among the threads.
#pragma once

#include "backend/cpu/codegen/emitter.h"
#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

/// Whether the launch may be interrupted, but the stage cannot be cut into tasks so short that
/// looking between them would do.
bool needs_stoppable_code(const ir::Stage& stage, const Launch& launch);

/// `work` is this stage's share of the launch's.
void run_stage(const ir::Stage& stage, StageFunction function, Level level, const Launch& launch,
               double work);

}  // namespace lazyfire::detail::cpu_backend
