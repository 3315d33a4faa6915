// A kernel on the CPU: interpreted at first, and compiled once that repays its cost.
#pragma once

#include <memory>

#include "jit/ir/compiler.h"

namespace lazyfire::detail::cpu_backend {

std::unique_ptr<Program> make_program(std::shared_ptr<const ir::Kernel> kernel);
std::unique_ptr<NestProgram> make_program(const ir::Nest& nest);

}  // namespace lazyfire::detail::cpu_backend
