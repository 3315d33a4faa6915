// The CPU's compiler.
#pragma once

#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

Compiler& host_compiler();

}  // namespace lazyfire::detail::cpu_backend
