// Between handles and nodes: the steps that every primitive shares.
#pragma once

#include <span>
#include <string_view>

#include "core/graph.h"
#include "core/internals.h"
#include "jit/record/cut.h"
#include "jit/record/debug.h"

namespace lazyfire::detail::jit {

/// The device on which to combine these. A CPU scalar becomes a constant if that is free, or if
/// the rest are elsewhere. Also finishes their queued writes. Needs the graph lock.
Device prepare_operands(std::string_view operation, std::span<Array* const> operands);

/// Makes `x`, stretched to `shape`, the user's next operand, and lets go of the handle.
void consume(Node& user, Array& x, const Dims& shape);

/// A C-ordered handle on a new node.
[[gnu::always_inline]] inline Array wrap(NodeRef node) {
  if (node->size == 0) mark_evaluated(*node);
  const Node& value = *node;
  Array result = Internals::adopt(make_storage(std::move(node)), value.dtype, value.device);
  make_dense(Internals::layout(result), value.shape);
  return result;
}

/// `wrap`, after cutting a large graph; a 0-d result is a scalar.
[[gnu::always_inline]] inline Array publish(NodeRef node) {
  cut_if_large(*node);
  if (settings().debug) evaluate_and_check(*node);
  Array result = wrap(std::move(node));
  if (result.ndim() == 0) Internals::mark_scalar(result);
  return result;
}

/// A constant as a 0-d array with storage on `device`; any other array as it is.
Array with_storage(Array x, Device device);

}  // namespace lazyfire::detail::jit
