// From the loop IR to LLVM IR.
#pragma once

#include <string>

#include "backend/cpu/target.h"
#include "jit/ir/nest.h"

namespace lazyfire::detail::cpu_backend {

inline constexpr const char* nest_symbol = "nest";

/// A module with one function, which takes the frame and the place for the nest's result.
std::string emit_llvm(const ir::Nest& nest, const Target& target);

}  // namespace lazyfire::detail::cpu_backend
