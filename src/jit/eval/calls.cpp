// The evaluator's steps that need no generated kernel: library calls and plain copies.
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/sorter.h"
#include "core/trace/counters.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/product.h"
#include "jit/eval/product_terms.h"
#include "jit/eval/step.h"

namespace lazyfire::detail::jit {
namespace {

// Above this, a kernel copies faster on the CPU because it uses the threads.
constexpr std::int64_t largest_host_copy = 1 << 19;
constexpr std::int64_t least_bytes_to_swap = 1 << 15;
constexpr std::int64_t shortest_run_to_swap = 32;

char* address_of(const Edge& edge) {
  return edge.value->buffer.data() + edge.byte_offset();
}

// Whether `node` may take the buffer of the value that `edge` reads, because nothing else can see
// it.
bool may_take_buffer(const Node& node, const Edge& edge) {
  const Node& source = *edge.value;
  return source.references == 1 && source.sharers == 0 && source.bytes() == node.bytes();
}

// Copies the elements that lie before and between the runs of an ascending layout.
class GapCopier {
 public:
  GapCopier(char* to, const char* from, int element_size)
      : to_(to), from_(from), size_(element_size) {}

  void skip_runs(const Layout& runs, int axis, std::int64_t start) {
    if (axis == runs.rank() - 1) {
      copy_until(start);
      done_ += runs.shape[axis];
      return;
    }
    for (std::int64_t i = 0; i < runs.shape[axis]; ++i) {
      skip_runs(runs, axis + 1, start + i * runs.strides[axis]);
    }
  }

  void copy_until(std::int64_t end) {
    std::memcpy(to_ + done_ * size_, from_ + done_ * size_, (end - done_) * size_);
    done_ = end;
  }

 private:
  char* to_;
  const char* from_;
  int size_;
  std::int64_t done_ = 0;
};

}  // namespace

bool covers_most_of_target(const Node& write) {
  const Edge& edge = *write.edges[0];
  const Node& target = *edge.value;
  if (target.bytes() < least_bytes_to_swap || write.size < target.size / 4 * 3 ||
      write.arity != 2 || !target.device.is_cpu() || target.sharers > 0 ||
      edge.dtype != target.dtype) {
    return false;
  }
  const Layout runs = collapsed(edge.layout);
  std::int64_t span = 1;
  for (int axis = runs.rank() - 1; axis >= 0; --axis) {
    if (runs.strides[axis] < span) return false;
    span += (runs.shape[axis] - 1) * runs.strides[axis];
  }
  return runs.strides.back() == 1 && runs.shape.back() >= shortest_run_to_swap;
}

// The last of the step's writes is where the result goes.
template <class Work>
void Evaluator::call(Node& node, const Step& step, const Activity& activity, Reason reason,
                     const Work& work) {
  if (observer_ != nullptr) {
    observer_->call(node, activity, reason);
    return mark_evaluated(node);
  }
  if (step.waited()) return;
  Node& target = *step.writes.back();
  allocate(target);
  step.run_timed(activity, work, [&] {
    if (activity.kind == Activity::Kind::Copy) counters.bytes_copied += activity.bytes_written;
    if (&target != &node) mark_written(target);
    mark_evaluated(node);
  });
}

void Evaluator::attempt_product(Node& node, Reason reason, Agenda& first) {
  Edge& a = *node.edges[0];
  Edge& b = *node.edges[1];
  const Layout c = dense_layout(product_shape(node));
  const ProductLayouts layouts{a.layout, b.layout, c, node.dtype, node.device.kind};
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
  if (first.empty()) call_product(node, layouts, node, node, reason);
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
    if (!may_take_buffer(node, *addend) || !is_dense(addend->layout)) return false;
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
                               product.device.kind,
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
  if (first.empty()) call_product(product, layouts, node, home, reason);
  return true;
}

// Evaluates `node` by a product whose result goes into the memory of `home`.
void Evaluator::call_product(const Node& product, const ProductLayouts& layouts, Node& node,
                             Node& home, Reason reason) {
  const Edge& a = *product.edges[0];
  const Edge& b = *product.edges[1];
  // The product is marked too, since `layouts` refers into it.
  const std::array reads{a.value, b.value, &product == &node ? a.value : a.user};
  const std::array writes{&node, &home};
  const double work = static_cast<double>(node.size) * static_cast<double>(a.layout.shape.back());
  Activity activity{Activity::Kind::Library, {}, node.device, product.origin, {}};
  ProductDescription description;
  if (observer_ != nullptr || settings().kernel_profiler) {
    description = describe(layouts, a.value == b.value);
    activity.name = description.name;
    activity.shapes = description.detail;
    activity.bytes_read = (a.layout.size() + b.layout.size()) * itemsize(node.dtype);
    activity.bytes_written = node.bytes();
  }
  call(node, {reads, writes, work >= long_work || !node.device.is_cpu()}, activity, reason, [&] {
    multiply(backend(node.device), layouts, reads[0]->buffer.data(), reads[1]->buffer.data(),
             home.buffer.data());
    if (node.op != Op::Write && &home != &node) std::swap(node.buffer, home.buffer);
  });
}

void Evaluator::attempt_positions(Node& node, Reason reason, Agenda& first) {
  const Edge& mask = *node.edges[0];
  if (mask.value->is_pending()) return first.push_back({NodeRef(*mask.value), Reason::Gathered});
  const std::array reads{mask.value};
  const std::array writes{&node};
  const std::int64_t length = mask.layout.size();
  const Step step{reads, writes, static_cast<double>(length) >= long_work || !node.device.is_cpu()};
  call(node, step,
       {Activity::Kind::Library, "nonzero", node.device, node.origin, {}, length, node.bytes()},
       reason, [&] {
         backend(node.device)
             .sorter()
             .true_positions(reinterpret_cast<const std::uint8_t*>(address_of(mask)), length,
                             reinterpret_cast<std::int64_t*>(node.buffer.data()), node.size);
       });
}

// A copy between two dense ranges needs no kernel, and perhaps no copy.
bool Evaluator::attempt_plain_copy(Node& node, Reason reason) {
  const bool is_write = node.op == Op::Write && node.arity == 2;
  if (node.op != Op::Copy && !is_write) return false;
  const Edge& from = *node.operands().back();
  if (from.value == nullptr || from.value->is_pending() || !is_dense(from.layout)) return false;
  if (!is_write && may_take_buffer(node, from)) {
    node.buffer = std::move(from.value->buffer);
    mark_evaluated(node);
    return true;
  }
  const std::int64_t bytes = node.bytes();
  if (node.device.is_cpu() && bytes > largest_host_copy) return false;
  const Edge& to = *node.edges[0];
  if (is_write &&
      (!is_dense(to.layout) ||
       (from.value == to.value && std::abs(from.byte_offset() - to.byte_offset()) < bytes))) {
    return false;
  }
  const std::array reads{from.value};
  const std::array writes{is_write ? to.value : &node};
  call(node, {reads, writes},
       {Activity::Kind::Copy, "memcpy", node.device, node.origin, {}, bytes, bytes}, reason, [&] {
         backend(node.device)
             .copy(is_write ? address_of(to) : node.buffer.data(), address_of(from), bytes);
       });
  return true;
}

// If the source is laid out like the target, it takes the few elements that stay and replaces it.
bool Evaluator::attempt_buffer_swap(Node& write, Reason reason) {
  const Edge& to = *write.edges[0];
  const Edge& from = *write.edges[1];
  if (from.value == nullptr || from.value->is_pending() || !may_take_buffer(*to.value, from) ||
      from.layout != to.layout || !covers_most_of_target(write)) {
    return false;
  }
  Node& target = *to.value;
  const std::array writes{&target};
  const std::int64_t bytes = target.bytes() - write.bytes();
  call(write, {{}, writes},
       {Activity::Kind::Copy, "border", write.device, write.origin, {}, bytes, bytes}, reason, [&] {
         GapCopier copier(from.value->buffer.data(), target.buffer.data(), itemsize(target.dtype));
         copier.skip_runs(collapsed(to.layout), 0, to.layout.offset);
         copier.copy_until(target.size);
         std::swap(target.buffer, from.value->buffer);
       });
  return true;
}

}  // namespace lazyfire::detail::jit
