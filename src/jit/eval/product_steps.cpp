// The evaluator's steps that call BLAS: where a product's operands come from and its result goes.
#include <array>

#include "core/trace/counters.h"
#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/product_rewrites.h"

namespace lazyfire::detail::jit {

void Evaluator::attempt_product(Node& node, Reason reason, Agenda& first) {
  Edge& a = *node.edges[0];
  Edge& b = *node.edges[1];
  const Layout c = dense_layout(product_shape(node));
  const ProductLayouts layouts{a.layout, b.layout, c, node.dtype, node.device};
  const ProductObstacles obstacles = find_obstacles(layouts);
  const auto require = [&](Edge& edge, bool is_obstacle) {
    if (is_obstacle) {
      first.push_back({snapshot(edge, c.rank() - 2), Reason::Unaddressable});
    } else if (edge.value->is_pending()) {
      first.push_back({NodeRef(*edge.value), Reason::ProductOperand});
    }
  };
  require(a, obstacles.a);
  require(b, obstacles.b);
  if (first.empty()) emit_product(node, layouts, node, node, reason);
}

// A product that only a write wants goes straight into the target, if BLAS can address that.
bool Evaluator::attempt_product_write(Node& write, Reason reason, Agenda& first) {
  const Edge& to = *write.edges[0];
  const Edge& from = *write.edges[1];
  if (write.arity != 2 || from.value == nullptr || from.value->references > 1) return false;
  const auto term = as_product_term(*from.value);
  if (!term || term->product->dtype != to.dtype || term->product->size != write.size ||
      to.value->sharers > 0) {
    return false;
  }
  const Dims order = memory_order(from.layout);
  const Dims shape = product_shape(*term->product);
  const auto c = reshaped(permuted(to.layout, order), shape);
  if (!c || !is_dense(permuted(from.layout, order))) return false;
  const Edge* addend = term->addend;
  if (addend != nullptr && (addend->value != to.value || reshaped(addend->layout, shape) != c))
    return false;
  return attempt_term(*term, *c, write, *to.value, reason, first);
}

// A scaled product needs no second pass, nor does one that is added to a dying array.
bool Evaluator::attempt_product_sum(Node& node, Reason reason, Agenda& first) {
  const auto term = as_product_term(node);
  if (!term) return false;
  const Edge* addend = term->addend;
  if (addend != nullptr) {
    if (!may_take_buffer(node.bytes(), *addend) || !is_dense(addend->layout)) return false;
    if (addend->value->is_pending()) {
      if (!as_product_term(*addend->value)) return false;
      first.push_back({NodeRef(*addend->value), Reason::ProductOperand});
      return true;
    }
  }
  Node& home = addend != nullptr ? *addend->value : node;
  return attempt_term(*term, dense_layout(product_shape(*term->product)), node, home, reason,
                      first);
}

bool Evaluator::attempt_term(const ProductTerm& term, const Layout& c, Node& node, Node& home,
                             Reason reason, Agenda& first) {
  const Node& product = *term.product;
  const ProductLayouts layouts{product.edges[0]->layout,
                               product.edges[1]->layout,
                               c,
                               product.dtype,
                               product.device,
                               term.scale,
                               term.addend != nullptr};
  const ProductObstacles obstacles = find_obstacles(layouts);
  if (obstacles.a || obstacles.b || obstacles.c) return false;
  for (const Edge* factor : product.operands()) {
    if (factor->value == &home && may_overlap(factor->layout, c)) return false;
  }
  for (const Edge* factor : product.operands()) {
    if (factor->value->is_pending())
      first.push_back({NodeRef(*factor->value), Reason::ProductOperand});
  }
  if (first.empty()) emit_product(product, layouts, node, home, reason);
  return true;
}

// Evaluates `node` by a product whose result goes into the memory of `home`.
void Evaluator::emit_product(const Node& product, const ProductLayouts& layouts, Node& node,
                             Node& home, Reason reason) {
  const Edge& a = *product.edges[0];
  const Edge& b = *product.edges[1];
  // The product is marked too, or another thread could evaluate it meanwhile.
  const std::array reads{a.value, b.value, &product == &node ? a.value : a.user};
  const std::array writes{&node, &home};
  const Hazards hazards{reads, writes};
  if (!make_ready(hazards, &home)) return;
  const bool start_together = a.value == b.value
                                  ? a.layout.offset == b.layout.offset
                                  : observer_ == nullptr && address_of(a) == address_of(b);
  const Command command{choose_call(layouts, a.value->buffer.data(), b.value->buffer.data(),
                                    home.buffer.data(), start_together),
                        node.device, product.origin, hazards};
  emit(command, node, reason, [&] {
    const bool has_vector = std::get<BlasProduct>(command.action).has_vector;
    if (observer_ == nullptr) (has_vector ? counters.gemv_calls : counters.gemm_calls) += 1;
    mark_written(home);
    if (node.op != Op::Write && &home != &node) std::swap(node.buffer, home.buffer);
    mark_evaluated(node);
  });
}

}  // namespace lazyfire::detail::jit
