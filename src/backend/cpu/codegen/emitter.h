// From the kernel IR to LLVM IR that is already vectorised.
#pragma once

#include <string>

#include "backend/cpu/codegen/stage_function.h"
#include "backend/cpu/target.h"
#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend {

/// A module with one StageFunction for each stage, named by `stage_symbol`. Stoppable code returns
/// early once the byte that `StopFlag` points to is set.
std::string emit_llvm(const ir::Kernel& kernel, const Target& target, bool is_stoppable = false);

std::string stage_symbol(const std::string& kernel_name, int stage);

}  // namespace lazyfire::detail::cpu_backend
