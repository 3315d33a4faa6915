// The CPU's compiler.
#pragma once

#include <optional>

#include "backend/cpu/codegen/emitter.h"
#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

Compiler& llvm_compiler();

/// For tests: compiles at this level whatever the work. Code that is optimised already stays.
void force_level(std::optional<Level> level);

}  // namespace lazyfire::detail::cpu_backend
