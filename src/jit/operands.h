// Between handles and nodes: the steps that every primitive shares.
#pragma once

#include <span>
#include <string_view>

#include "core/graph.h"
#include "core/internals.h"

namespace lazyfire::detail::jit {

/// The device on which to combine these. A CPU scalar becomes a constant if that is free, or if
/// the rest are elsewhere. Also finishes their queued writes. Needs the graph lock.
Device prepare_operands(std::string_view operation, std::span<Array* const> operands);

/// Makes `x`, stretched to `shape`, the user's next operand, and lets go of the handle.
void consume(Node& user, Array& x, const Dims& shape);

/// A C-ordered handle on a new node.
Array wrap(NodeRef node);

/// `wrap`, after cutting a large graph; a 0-d result is a scalar.
Array publish(NodeRef node);

/// A constant as a 0-d array with storage on `device`; any other array as it is.
Array with_storage(Array x, Device device);

}  // namespace lazyfire::detail::jit
