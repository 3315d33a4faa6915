// The evaluator's steps that call BLAS: where a product's operands come from and its result goes.
#include <array>

#include "core/trace/counters.h"
#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/product_rewrites.h"

namespace lazyfire::detail::jit {

namespace {

// Of a product with a vector.
int matrix_side(const Node& product) {
  return product.edges[0]->layout.shape[0] == 1 ? 1 : 0;
}

// The call for a pending product, if it is a streamed one that reads its operands as they lie.
// `matrix`, if given, stands in for that operand's memory.
std::optional<BlasProduct> streamed_call(const Node& node, const char* matrix = nullptr) {
  if (node.op != Op::Product || node.running || node.edges[0]->layout.rank() != 2) return {};
  const Edge& a = *node.edges[0];
  const Edge& b = *node.edges[1];
  const Layout c = dense_layout(product_shape(node));
  const ProductLayouts layouts{a.layout, b.layout, c, node.dtype, node.device};
  const ProductObstacles obstacles = find_obstacles(layouts);
  if (obstacles.a || obstacles.b) return {};
  std::array<const char*, 2> data{a.value->buffer.data(), b.value->buffer.data()};
  if (matrix != nullptr) data[matrix_side(node)] = matrix;
  BlasProduct call = choose_call(layouts, data[0], data[1], node.buffer.data(), false);
  const auto* gemv = std::get_if<Gemv>(&call.first);
  return gemv != nullptr && is_streamed(*gemv) ? std::optional(std::move(call)) : std::nullopt;
}

// If `value` is a number times a dense array in memory, and has one user: which operand is the
// array.
std::optional<int> scaled_operand(const Node& value) {
  if (value.op != Op::Multiply || value.references > 1 || value.running) return {};
  const int side = value.edges[0]->value != nullptr ? 0 : 1;
  const Edge& array = *value.edges[side];
  if (array.value == nullptr || array.value->is_pending() || !is_dense(array.layout) ||
      value.edges[1 - side]->value != nullptr) {
    return {};
  }
  return side;
}

// Another product that reads the same stored rows the other way, and waits for nothing but `node`.
Node* find_partner(const Node& node, const Gemv& call) {
  constexpr int most_searched = 16;
  const Edge& matrix = *node.edges[matrix_side(node)];
  const Layout rows = permuted(matrix.layout, memory_order(matrix.layout));
  if (rows.strides[0] < 0 || rows.strides[1] < 0) return nullptr;
  int budget = most_searched;
  for (const Edge* edge = matrix.value->readers; edge != nullptr && budget-- > 0;
       edge = edge->next) {
    Node& other = *edge->user;
    const auto theirs = streamed_call(other);
    if (!theirs || other.edges[matrix_side(other)] != edge || edge->dtype != matrix.dtype) continue;
    const Gemv& second = std::get<Gemv>(theirs->first);
    if (second.a.transposed == call.a.transposed ||
        permuted(edge->layout, memory_order(edge->layout)) != rows) {
      continue;
    }
    const Edge& vector = *other.edges[1 - matrix_side(other)];
    const bool follows = vector.value == &node && second.a.transposed && second.x.increment == 1 &&
                         vector.dtype == node.dtype;
    if (follows || !vector.value->is_pending()) return &other;
  }
  return nullptr;
}

}  // namespace

// A loop that multiplies by the same strided view keeps its copy, until the array is written.
bool Evaluator::attempt_packed_operand(Edge& edge) {
  constexpr std::int64_t least_elements = 1024;
  const NodeRef value(*edge.value);
  const std::int64_t size = edge.layout.size();
  if (observer_ != nullptr || value->is_pending() || is_shared(*value) || edge.layout.rank() != 2 ||
      size < least_elements || size * itemsize(edge.dtype) > value->bytes()) {
    return false;
  }
  NodeExtras::Packed& packed = value->own_extras().packed;
  if (packed.layout != edge.layout || packed.dtype != edge.dtype) {
    packed = {edge.layout, edge.dtype};
    return false;
  }
  if (packed.copy != nullptr) {
    redirect(edge, **packed.copy, dense_layout(edge.layout.shape));
    return true;
  }
  const NodeExtras::Packed wanted = packed;
  const unsigned version = value->version;
  const NodeRef copy = snapshot(edge, 0);
  evaluate(*copy, Reason::Unaddressable);
  if (value->version == version && !is_shared(*value)) {
    packed = {wanted.layout, wanted.dtype, std::make_shared<NodeRef>(copy)};
  }
  return true;
}

// `A @ x` and `y @ A` share one pass over a large `A`.
bool Evaluator::attempt_product_pair(Node& node, Reason reason) {
  const std::optional<BlasProduct> alone = streamed_call(node);
  Node* const other = alone ? find_partner(node, std::get<Gemv>(alone->first)) : nullptr;
  if (other == nullptr) return false;
  const std::array reads{node.edges[0]->value, node.edges[1]->value, other->edges[0]->value,
                         other->edges[1]->value};
  const std::array writes{&node, other};
  const Hazards hazards{reads, writes};
  if (!make_ready(hazards, &node) || !make_ready(hazards, other)) return true;
  BlasProduct pair = streamed_call(node).value();
  pair.partner = std::get<Gemv>(streamed_call(*other).value().first);
  if (!pair.partner->a.transposed) std::swap(std::get<Gemv>(pair.first), *pair.partner);
  pair.bytes_written += other->bytes();
  emit({pair, node.device, merge_origins(node.origin, other->origin), hazards}, node, reason, [&] {
    if (observer_ == nullptr) counters.gemv_calls += 2;
    mark_evaluated(node);
    mark_evaluated(*other);
  });
  return true;
}

// `s * A @ x` scales each element of a large `A` as it passes, which rounds as storing them would.
bool Evaluator::attempt_scaled_stream(Node& node, Reason reason, Agenda& first) {
  const Edge& matrix = *node.edges[matrix_side(node)];
  const Edge& vector = *node.edges[1 - matrix_side(node)];
  const std::optional<int> side = scaled_operand(*matrix.value);
  if (!side || matrix.value->dtype != node.dtype || !streamed_call(node)) return false;
  if (vector.value->is_pending()) {
    first.push_back({NodeRef(*vector.value), Reason::ProductOperand});
    return true;
  }
  const Edge& array = *matrix.value->edges[*side];
  const std::array reads{array.value, matrix.value, vector.value};
  const std::array writes{&node};
  const Hazards hazards{reads, writes};
  if (!make_ready(hazards, &node)) return true;
  BlasProduct call = streamed_call(node, address_of(array)).value();
  std::get<Gemv>(call.first).scale = matrix.value->edges[1 - *side]->constant.as<double>();
  emit({call, node.device, node.origin, hazards}, node, reason, [&] {
    if (observer_ == nullptr) counters.gemv_calls += 1;
    mark_evaluated(node);
  });
  return true;
}

void Evaluator::attempt_product(Node& node, Reason reason, Agenda& first) {
  constexpr std::int64_t fewest_streamed_results = 256;
  const bool may_stream =
      node.size >= fewest_streamed_results && traits_of(node.device).blas_pairs_products;
  if (may_stream && attempt_scaled_stream(node, reason, first)) return;
  Edge& a = *node.edges[0];
  Edge& b = *node.edges[1];
  const Layout c = dense_layout(product_shape(node));
  const ProductLayouts layouts{a.layout, b.layout, c, node.dtype, node.device};
  const ProductObstacles obstacles = find_obstacles(layouts);
  if ((obstacles.a && attempt_packed_operand(a)) || (obstacles.b && attempt_packed_operand(b)))
    return;
  const auto require = [&](Edge& edge, bool is_obstacle) {
    if (is_obstacle) {
      first.push_back({snapshot(edge, c.rank() - 2), Reason::Unaddressable});
    } else if (edge.value->is_pending()) {
      first.push_back({NodeRef(*edge.value), Reason::ProductOperand});
    }
  };
  require(a, obstacles.a);
  require(b, obstacles.b);
  if (!first.empty()) return;
  if (may_stream && attempt_product_pair(node, reason)) return;
  emit_product(node, layouts, node, node, reason);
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
  // A strided target would take another routine, with other bits.
  const Node& product = *term->product;
  if (product.edges[matrix_side(product)]->value->bytes() >= least_streamed_bytes &&
      traits_of(write.device).blas_pairs_products && streamed_call(product)) {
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
