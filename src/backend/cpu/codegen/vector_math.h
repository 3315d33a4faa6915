// Transcendental functions: our own formulas where there are any, and otherwise SLEEF's.
#pragma once

#include <vector>

#include "backend/cpu/codegen/writer.h"
#include "core/op.h"

namespace lazyfire::detail::cpu_backend {

/// Operands have one float type and lane count. Any lane count gives the same bits.
Value call_vector_math(Writer& out, Op op, const std::vector<Value>& operands);

}  // namespace lazyfire::detail::cpu_backend
