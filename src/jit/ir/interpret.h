// Running an elementwise operation on single numbers, without a kernel.
#pragma once

#include <optional>

#include "core/op.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::ir {

/// The very bits that a kernel would give, from the same expansion; or nothing if that needs a
/// transcendental function. A unary operation ignores `b`.
std::optional<Scalar> interpret(Op op, DType result, const Scalar& a, const Scalar& b);

}  // namespace lazyfire::detail::ir
