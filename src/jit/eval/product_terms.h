// Recognising `addend + scale * (a @ b)`, which one gemm can compute.
#pragma once

#include <optional>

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

}  // namespace lazyfire::detail::jit
