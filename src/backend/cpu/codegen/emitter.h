// From the kernel IR to LLVM IR that is already vectorised.
#pragma once

#include <cstdint>
#include <string>

#include "backend/cpu/codegen/stage_function.h"
#include "backend/cpu/codegen/target.h"
#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend {

/// All levels give the same bits. Quick code is short, so that it compiles in about a millisecond.
/// Stoppable code is optimised, and returns early once the byte at address `ranges[-1]` is set.
enum class Level : std::uint8_t { Quick, Optimized, Stoppable };

/// A module with one StageFunction for each stage, named by `stage_symbol`.
std::string emit_llvm(const ir::Kernel& kernel, const Target& target, Level level);

std::string stage_symbol(const std::string& kernel_name, int stage);

}  // namespace lazyfire::detail::cpu_backend
