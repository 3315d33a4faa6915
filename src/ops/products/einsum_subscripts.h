// Reads the subscripts of an einsum.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::detail {

/// One character for each axis. Letters stand for themselves, and the axes under an ellipsis get
/// the characters 1, 2, ... counted from the last.
struct EinsumLabels {
  std::vector<std::string> operands;
  std::string result;
};

/// Throws ValueError unless the subscripts are well formed and suit the operands' ranks.
EinsumLabels parse_subscripts(std::string_view subscripts, std::span<const Array> operands);

}  // namespace lazyfire::detail
