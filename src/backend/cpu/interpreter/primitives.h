// The primitive operations as precompiled loops over groups of lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/op.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail::cpu_backend::interpreter {

inline constexpr int group = 16;

/// Computes `groups` whole groups. An operand whose bit is set in `varying` has as many; any other
/// has one group, which serves for all. A bool is a byte, 0 or 1.
using Primitive = void (*)(void* out, const void* a, const void* b, const void* c, unsigned varying,
                           int groups);

/// `operand` is the type of the last operand. Null for what the math library computes.
Primitive find_primitive(Op op, DType operand, DType result);

}  // namespace lazyfire::detail::cpu_backend::interpreter
