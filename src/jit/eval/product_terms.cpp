#include "jit/eval/product_terms.h"

#include <cmath>

namespace lazyfire::detail::jit {
namespace {

// BLAS adds longer sums to the result in several blocks, each with its own rounding. Those
// products also dwarf the pass over the result that folding would save.
constexpr std::int64_t most_folded_terms = 128;

// The pending value that this edge alone reads, whole and in order; or null.
const Node* sole_operand(const Node& user, const Edge& edge) {
  const Node* value = edge.value;
  const bool is_sole = value != nullptr && value->is_pending() && value->references == 1 &&
                       value->dtype == edge.dtype && value->size == user.size &&
                       is_dense(edge.layout);
  return is_sole ? value : nullptr;
}

bool takes_factors(const Node* node) {
  if (node == nullptr || node->op != Op::Product || !is_real_float(node->dtype)) return false;
  const Dims shape = product_shape(*node);
  return shape.size() == 2 && shape[0] > 1 && shape[1] > 1 &&
         node->edges[0]->layout.shape[1] <= most_folded_terms;
}

// Only a power of two scales exactly.
std::optional<ProductTerm> as_scaled_product(const Node* node) {
  if (takes_factors(node)) return ProductTerm{node};
  if (node == nullptr || node->op != Op::Multiply) return std::nullopt;
  for (const int side : {0, 1}) {
    const Node* product = sole_operand(*node, *node->edges[side]);
    const Edge& factor = *node->edges[1 - side];
    if (factor.value != nullptr || !takes_factors(product)) continue;
    const auto scale = factor.constant.as<double>();
    int exponent = 0;
    if (std::abs(std::frexp(scale, &exponent)) == 0.5) return ProductTerm{product, scale};
  }
  return std::nullopt;
}

}  // namespace

Dims product_shape(const Node& product) {
  Dims shape = product.edges[0]->layout.shape;
  shape.back() = product.edges[1]->layout.shape.back();
  return shape;
}

std::optional<ProductTerm> as_product_term(const Node& node) {
  if (node.op == Op::Product) return ProductTerm{&node};
  if (node.op != Op::Add && node.op != Op::Subtract) return as_scaled_product(&node);
  for (int side = 1; side >= (node.op == Op::Add ? 0 : 1); --side) {
    auto term = as_scaled_product(sole_operand(node, *node.edges[side]));
    if (!term || node.edges[1 - side]->value == nullptr) continue;
    term->addend = node.edges[1 - side];
    if (node.op == Op::Subtract) term->scale = -term->scale;
    return term;
  }
  return std::nullopt;
}

}  // namespace lazyfire::detail::jit
