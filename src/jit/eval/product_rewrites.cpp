#include "jit/eval/product_rewrites.h"

#include <vector>

#include "jit/eval/product_choice.h"

namespace lazyfire::detail::jit {
namespace {

// The pending value that this edge alone reads, whole and in order; or null.
const Node* sole_operand(const Node& user, const Edge& edge) {
  const Node* value = edge.value;
  const bool is_sole = value != nullptr && value->is_pending() && value->references == 1 &&
                       value->dtype == edge.dtype && value->size == user.size &&
                       is_dense(edge.layout);
  return is_sole ? value : nullptr;
}

bool takes_scale(const Node* node, double scale) {
  return node != nullptr && node->op == Op::Product &&
         gemm_can_scale(node->edges[0]->layout, node->edges[1]->layout, node->dtype, scale);
}

std::optional<ProductTerm> as_scaled_product(const Node* node) {
  if (takes_scale(node, 1)) return ProductTerm{node};
  if (node == nullptr || node->op != Op::Multiply) return std::nullopt;
  for (const int side : {0, 1}) {
    const Node* product = sole_operand(*node, *node->edges[side]);
    const Edge& factor = *node->edges[1 - side];
    if (factor.value != nullptr || product == nullptr) continue;
    const auto scale = factor.constant.as<double>();
    if (takes_scale(product, scale)) return ProductTerm{product, scale};
  }
  return std::nullopt;
}

// Which operand is the vector, or -1 unless this is an idle matrix-vector product.
int vector_operand(const Node& node) {
  if (node.op != Op::Product || node.running || node.edges[0]->layout.rank() != 2) return -1;
  const bool is_row = node.edges[0]->layout.shape[0] == 1;
  const bool is_column = node.edges[1]->layout.shape[1] == 1;
  if (is_row == is_column) return -1;
  return is_row ? 0 : 1;
}

bool differ_only_in_offset(const Edge& a, const Edge& b) {
  return a.value != nullptr && a.value == b.value && a.dtype == b.dtype &&
         a.layout.shape == b.layout.shape && a.layout.strides == b.layout.strides;
}

// The length of the run at the front in which neighbours match and each operand's offset advances
// evenly.
template <class Matches>
std::size_t even_run(std::span<Node* const> nodes, Matches matches) {
  const auto advance = [&](std::size_t i, int operand) {
    return nodes[i]->edges[operand]->layout.offset - nodes[i - 1]->edges[operand]->layout.offset;
  };
  std::size_t length = 1;
  while (length < nodes.size() && matches(*nodes[0], *nodes[length]) &&
         advance(length, 0) == advance(1, 0) && advance(length, 1) == advance(1, 1)) {
    ++length;
  }
  return length;
}

// One operand of every node in an even run, along a new first axis.
Layout stacked_operand(std::span<Node* const> run, int operand) {
  Layout layout = run[0]->edges[operand]->layout;
  layout.shape.insert(0, std::ssize(run));
  layout.strides.insert(0, run[1]->edges[operand]->layout.offset - layout.offset);
  return layout;
}

void join_products(std::span<Node* const> run) {
  const Node& first = *run[0];
  const int vector = vector_operand(first);
  const Edge& matrix = *first.edges[1 - vector];
  // A @ v is v @ A.T, so either way the results are the rows of the joint product.
  Layout vectors = permuted(stacked_operand(run, vector), {0, 2 - vector});
  NodeRef joint =
      NodeRef::make(Op::Product, first.dtype, {std::ssize(run), first.size}, first.device);
  joint->origin = first.origin;
  add_operand(*joint, *first.edges[vector]->value, vectors, first.dtype);
  add_operand(*joint, *matrix.value, permuted(matrix.layout, {vector, 1 - vector}), first.dtype);
  std::int64_t offset = 0;
  for (Node* node : run) {
    drop_operands(*node);
    node->op = Op::Copy;
    Layout row = dense_layout(node->shape);
    row.offset = std::exchange(offset, offset + node->size);
    add_operand(*node, *joint, row, node->dtype);
  }
}

// Lets a write read the joint product itself rather than a copy of one of its rows.
void read_through_copy(Edge& edge) {
  const Node& copy = *edge.value;
  if (copy.op != Op::Copy || copy.dtype != edge.dtype) return;
  const Edge& source = *copy.edges[0];
  if (source.value == nullptr || source.value->op != Op::Product || !is_dense(source.layout))
    return;
  Layout layout = edge.layout;
  layout.offset += source.layout.offset;
  redirect(edge, *source.value, std::move(layout));
}

void join_writes(std::span<Node* const> run) {
  Layout targets = stacked_operand(run, 0);
  Layout later = targets;
  later.offset += later.strides[0];
  --later.shape[0];
  Node& write = *run[0];
  if (may_overlap(write.edges[0]->layout, later)) return;
  write.edges[1]->layout = stacked_operand(run, 1);
  write.edges[0]->layout = std::move(targets);
  write.shape = write.edges[0]->layout.shape;
  write.size = write.shape.product();
  follow_target_order(write);
  for (Node* other : run.subspan(1)) mark_evaluated(*other);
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

bool are_sibling_products(const Node& a, const Node& b) {
  const int vector = vector_operand(a);
  return vector >= 0 && &a != &b && vector == vector_operand(b) &&
         differ_only_in_offset(*a.edges[0], *b.edges[0]) &&
         differ_only_in_offset(*a.edges[1], *b.edges[1]) &&
         a.edges[1 - vector]->layout.offset == b.edges[1 - vector]->layout.offset;
}

void batch_products(std::span<Node* const> nodes) {
  while (nodes.size() >= fewest_gathered_products) {
    const std::size_t length = even_run(nodes, are_sibling_products);
    if (length >= fewest_gathered_products) join_products(nodes.first(length));
    nodes = nodes.subspan(length);
  }
}

void batch_writes(std::span<const NodeRef> queue) {
  std::vector<Node*> writes;
  std::vector<Node*> sources;
  for (const NodeRef& write : queue) {
    if (!write->is_pending()) continue;
    if (write->running || write->arity != 2 || write->edges[1]->value == nullptr) return;
    writes.push_back(write.get());
    sources.push_back(write->edges[1]->value);
  }
  batch_products(sources);
  for (const Node* write : writes) read_through_copy(*write->edges[1]);
  const auto are_siblings = [](const Node& a, const Node& b) {
    return a.edges[1]->value->op == Op::Product &&
           differ_only_in_offset(*a.edges[0], *b.edges[0]) &&
           differ_only_in_offset(*a.edges[1], *b.edges[1]);
  };
  for (std::span<Node* const> rest = writes; rest.size() > 1;) {
    const std::size_t length = even_run(rest, are_siblings);
    if (length > 1) join_writes(rest.first(length));
    rest = rest.subspan(length);
  }
}

void follow_target_order(Node& write) {
  if (write.shape.size() < 2) return;
  const Dims order = memory_order(write.edges[0]->layout);
  for (Edge* edge : write.operands()) {
    if (edge->value != nullptr) edge->layout = permuted(edge->layout, order);
  }
  write.shape = write.edges[0]->layout.shape;
}

}  // namespace lazyfire::detail::jit
