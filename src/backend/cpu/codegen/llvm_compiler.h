// The CPU's compiler.
#pragma once

#include "jit/compiler.h"

namespace lazyfire::detail::cpu_backend {

Compiler& llvm_compiler();

}  // namespace lazyfire::detail::cpu_backend
