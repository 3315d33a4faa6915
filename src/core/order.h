// NumPy's rules for how the axes of a new array lie in memory. An order lists the axes from the
// slowest to the fastest.
#pragma once

#include <array>
#include <cstdlib>
#include <span>

#include "core/layout.h"

namespace lazyfire::detail {

/// Whether some axis has a longer stride than one before it.
inline bool is_transposed(const Layout& layout) {
  if (layout.rank() < 2) return false;
  std::int64_t shortest = INT64_MAX;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t stride = std::abs(layout.strides[axis]);
    if (stride == 0 || layout.shape[axis] == 1) continue;
    if (stride > shortest) return true;
    shortest = stride;
  }
  return false;
}

Dims c_order(int rank);
Dims fortran_order(int rank);
Dims inverse_permutation(const Dims& order);

/// Whether the elements follow each other in Fortran order, from any offset.
bool is_fortran_dense(const Layout& layout);

/// For a copy, which NumPy calls order 'K'.
Dims kept_order(const Layout& layout);

/// Fortran's order for an array that has it, and else C's. NumPy calls this 'A'.
Dims plain_order(const Layout& layout);

/// For what is left of an array when the axes whose bits are set have been folded away.
Dims order_without(const Dims& order, std::uint64_t axes);

/// For the result of an operation on these operands, whose last axes line up: an axis moves inwards
/// past another if every operand that varies along both has it on the inside.
Dims agreed_order(std::span<const Layout* const> operands, int rank);
inline Dims agreed_order(const Layout& operand) {
  return agreed_order(std::array{&operand}, operand.rank());
}

/// For the result of joining these pieces. Unlike in an operation, a broadcast axis has a say.
Dims joined_order(std::span<const Layout* const> pieces);

}  // namespace lazyfire::detail
