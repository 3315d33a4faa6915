// Which type operands meet in, and which conversions are allowed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lazyfire/array.h"

namespace lazyfire {

/// NumPy's casting rules, from the strictest.
enum class Casting : std::uint8_t { No, Equiv, Safe, SameKind, Unsafe };

/// Reads "no", "equiv", "safe", "same_kind" or "unsafe".
Casting parse_casting(std::string_view text);
std::string_view name(Casting casting);

bool can_cast(DType from, DType to, Casting casting = Casting::Safe);

/// Promotion as in NEP 50: a plain number counts only with its kind. To include a bare dtype, pass
/// a typed scalar, `Scalar().cast(dtype)`.
DType result_type(const Array& x);
DType result_type(const Array& a, const Array& b);
DType result_type(std::span<const Array> operands);

}  // namespace lazyfire
