// What each elementwise operation means for each kind of type, in primitives.
#pragma once

#include "jit/ir/builder.h"

namespace lazyfire::detail::ir::expansion {

/// A complex value, or a real one in `re` alone.
struct Parts {
  Value re;
  Value im = Value();

  bool is_complex() const { return im.code != nullptr; }
};

/// Between any two real types, with the values of `Scalar::cast`.
Value convert(const Value& x, DType to);

/// Any elementwise operation, by the rules below.
Parts expand_elementwise(Op op, DType result, const Parts& a, const Parts& b, const Parts& c);

// These are chosen by the type of the first operand. Operands that an op lacks are not read.
Value bool_rule(Op op, const Value& a, const Value& b);
Value integer_rule(Op op, const Value& a, const Value& b, const Value& c);
Value half_rule(Op op, const Value& a, const Value& b, const Value& c);
Value float_rule(Op op, const Value& a, const Value& b = {}, const Value& c = {});
Parts complex_rule(Op op, const Parts& a, const Parts& b);

/// The primitive `op` as it stands, after checking that it is one.
Value primitive(Op op, const Value& a, const Value& b);

/// Square to InverseSqrtCubed, for floats.
Value known_power(Op op, const Value& x, const Value& exponent);

/// Erf to XLogY, for floats.
Value special_function(Op op, const Value& x, const Value& y);

/// Exponentials, logarithms, roots and trigonometry, with C's special values.
Parts complex_function(Op op, const Parts& z);

/// Throws for an operation that the array functions should never have let through.
[[noreturn]] void no_rule(Op op, DType dtype);

}  // namespace lazyfire::detail::ir::expansion
