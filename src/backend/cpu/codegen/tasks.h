// Dividing a stage's parallel loops among the threads.
#pragma once

#include "backend/cpu/codegen/emitter.h"
#include "jit/compiler.h"

namespace lazyfire::detail::cpu_backend {

/// `work` is this stage's share of the launch's.
void run_stage(const ir::Stage& stage, StageFunction function, const Launch& launch, double work);

}  // namespace lazyfire::detail::cpu_backend
