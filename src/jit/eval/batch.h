// Running many products of one matrix with evenly spaced slices of another as one gemm.
#pragma once

#include <span>

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// Whether both are pending matrix-vector products that differ only in where the vector starts.
bool are_sibling_products(const Node& a, const Node& b);

/// Turns each run of such products into copies of the rows of one matrix product.
void batch_products(std::span<Node* const> nodes);

/// Batches the products that queued writes store, and joins evenly spaced writes into one.
void batch_writes(std::span<const NodeRef> queue);

/// Reorders a Write's axes so that its loops follow the target's memory.
void follow_target_order(Node& write);

}  // namespace lazyfire::detail::jit
