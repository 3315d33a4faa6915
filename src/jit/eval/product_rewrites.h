// The patterns in a graph that one gemm can compute: `addend + scale * (a @ b)`, and the products
// of one matrix with evenly spaced slices of another.
#pragma once

#include <optional>
#include <span>

#include "core/graph.h"

namespace lazyfire::detail::jit {

struct ProductTerm {
  const Node* product = nullptr;
  double scale = 1;
  const Edge* addend = nullptr;
};

/// A bare product always matches. Anything more matches only if nothing else wants the steps in
/// between, and if folding them into the product leaves the rounding as it is.
std::optional<ProductTerm> as_product_term(const Node& node);

/// With the axes of length one that a vector's product drops.
Dims product_shape(const Node& product);

/// Whether both are pending matrix-vector products that differ only in where the vector starts.
bool are_sibling_products(const Node& a, const Node& b);

/// Turns each run of such products into copies of the rows of one matrix product.
void batch_products(std::span<Node* const> nodes);

/// Batches the products that queued writes store, and joins evenly spaced writes into one.
void batch_writes(std::span<const NodeRef> queue);

/// Reorders a Write's axes so that its loops follow the target's memory.
void follow_target_order(Node& write);

}  // namespace lazyfire::detail::jit
