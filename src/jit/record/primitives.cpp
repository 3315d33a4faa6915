// The primitives that make new values. write.cpp has those that change existing ones.
#include "jit/record/primitives.h"

#include <array>
#include <type_traits>

#include "core/fail.h"
#include "core/lock.h"
#include "core/order.h"
#include "core/settings.h"
#include "jit/eval/evaluator.h"
#include "jit/record/calls.h"
#include "jit/record/cut.h"
#include "jit/record/debug.h"
#include "jit/record/few.h"
#include "jit/record/masks.h"
#include "jit/record/memory.h"
#include "jit/record/numbers.h"
#include "jit/record/operands.h"
#include "jit/record/sharing.h"

namespace lazyfire::detail::jit {
namespace {

// Publishes the node that `make` builds under the lock.
template <class Make>
Array build(const Make& make) {
  Array result = [&] {
    const GraphLock lock;
    return publish(make());
  }();
  if (settings().debug) report_debug_findings();
  return result;
}

// Opens the device now, so that an unusable one fails at the call that names it.
NodeRef source_node(Op op, const Dims& shape, DType dtype, Device device) {
  check_shape(shape, dtype);
  backend(device);
  return NodeRef::make(op, dtype, shape, device);
}

[[gnu::noinline]] Dims broadcast_operands(Op op, DType dtype, std::span<Array* const> operands) {
  Dims shape;
  for (const Array* x : operands) {
    auto joint = broadcast(shape, x->shape());
    if (!joint) {
      std::string shapes;
      for (const Array* each : operands) shapes += " " + to_string(each->shape());
      fail<ValueError>("{}: operands could not be broadcast together with shapes{}", info(op).name,
                       shapes);
    }
    shape = std::move(*joint);
  }
  check_shape(shape, dtype);
  return shape;
}

NodeRef node_over(Op op, DType dtype, std::span<Array* const> operands, Device device) {
  const Dims* shape = &operands[0]->shape();
  bool agree = true;
  for (const Array* x : operands.subspan(1)) {
    if (shape->empty()) {
      shape = &x->shape();
    } else {
      agree &= x->ndim() == 0 || x->shape() == *shape;
    }
  }
  NodeRef node = agree ? NodeRef::make(op, dtype, *shape, device)
                       : NodeRef::make(op, dtype, broadcast_operands(op, dtype, operands), device);
  for (Array* x : operands) consume(*node, *x, node->shape);
  return node;
}

// Numbers alone give a number, which then goes with arrays on any device.
[[gnu::noinline]] Array compute_constant(Op op, DType dtype, std::span<Array* const> operands) {
  bool is_placed = false;
  for (const Array* x : operands) is_placed |= Internals::is_placed(*x);
  const Scalar value = compute_number(op, dtype, operands);
  return is_placed ? Internals::placed_constant(value, cpu) : Array(value);
}

[[gnu::noinline]] Array map_mixed(Op op, DType dtype, std::span<Array* const> operands) {
  bool are_constants = true;
  for (const Array* x : operands) are_constants &= Internals::is_constant(*x);
  if (are_constants) return compute_constant(op, dtype, operands);
  return build(
      [&] { return node_over(op, dtype, operands, prepare_operands(info(op).name, operands)); });
}

// The usual operands are numbers and arrays of one shape on one device, which need no preparing.
// Returns one of those arrays, or else null.
template <class... Operands>
const Array* one_of_alike(const Operands&... operands) {
  const Array* model = nullptr;
  const auto fits = [&](const Array& x) {
    if (Internals::is_constant(x)) return true;
    if (x.is_scalar()) return false;
    if (model != nullptr) return x.shape() == model->shape() && x.device() == model->device();
    model = &x;
    return true;
  };
  return (fits(operands) && ...) ? model : nullptr;
}

// Lets go of the operands that are not const.
template <class... Operands>
Array map_alike(Op op, DType dtype, const Array& model, Operands&... operands) {
  return build([&] {
    const auto finish_writes = [](const Array& x) {
      if (!Internals::is_constant(x)) settle(*Internals::storage(x));
    };
    (finish_writes(operands), ...);
    NodeRef node = NodeRef::make(op, dtype, model.shape(), model.device());
    const auto add = [&]<class Operand>(Operand& x) __attribute__((always_inline)) {
      if (Internals::is_constant(x)) return add_operand(*node, Internals::constant(x));
      add_operand(*node, *Internals::storage(x)->value, Internals::layout(x), x.dtype());
      if constexpr (!std::is_const_v<Operand>) release(Internals::take_storage(x));
    };
    (add(operands), ...);
    return node;
  });
}

// Works on the operands as they lie in memory, and turns the result back.
[[gnu::noinline]] Array map_transposed(Op op, DType dtype, std::span<Array* const> operands) {
  const Dims shape = broadcast_operands(op, dtype, operands);
  std::vector<const Layout*> layouts;
  for (const Array* x : operands) layouts.push_back(&Internals::layout(*x));
  const Dims order = agreed_order(layouts, shape.size());
  for (Array* x : operands) {
    Layout& layout = Internals::layout(*x);
    if (layout.rank() > 0) layout = permuted(stretched(layout, shape).value(), order);
  }
  return turned(map_mixed(op, dtype, operands), inverse_permutation(order));
}

template <class... Operands>
bool any_transposed(const Operands&... operands) {
  return (is_transposed(Internals::layout(operands)) || ...);
}

template <class... Operands>
Array map(Op op, DType dtype, Operands&... operands) {
  if (any_transposed(operands...)) return map_transposed(op, dtype, std::array{&operands...});
  if (const Array* model = one_of_alike(operands...)) {
    return map_alike(op, dtype, *model, operands...);
  }
  return map_mixed(op, dtype, std::array{&operands...});
}

// A node whose only operand has storage and keeps its own shape.
NodeRef node_reading(Op op, DType dtype, const Dims& shape, Array& x) {
  settle(*Internals::storage(x));
  NodeRef node = NodeRef::make(op, dtype, shape, x.device());
  consume(*node, x, x.shape());
  return node;
}

}  // namespace

Array uninitialized(const Dims& shape, DType dtype, Device device) {
  const GraphLock lock;
  NodeRef node = source_node(Op::Data, shape, dtype, device);
  allocate(*node);
  return wrap(std::move(node));
}

[[gnu::flatten]] Array fill(const Dims& shape, Scalar value, Device device) {
  constexpr std::int64_t most_filled_at_once = 64;
  const GraphLock lock;
  NodeRef node = source_node(Op::Copy, shape, value.dtype(), device);
  if (node->size > most_filled_at_once || !are_few(node->size, device)) {
    add_operand(*node, value);
    return wrap(std::move(node));
  }
  node->op = Op::Data;
  allocate(*node);
  const int size = itemsize(value.dtype());
  char* const end = node->buffer.data() + node->bytes();
  if (size == sizeof(std::uint64_t)) {
    std::fill_n(reinterpret_cast<std::uint64_t*>(node->buffer.data()), node->size,
                words_of(value)[0]);
    return wrap(std::move(node));
  }
  for (char* next = node->buffer.data(); next != end; next += size) {
    copy_element(next, reinterpret_cast<const char*>(words_of(value)), size);
  }
  return wrap(std::move(node));
}

Array iota(const Dims& shape, DType dtype, Device device) {
  const GraphLock lock;
  return wrap(source_node(Op::Iota, shape, dtype, device));
}

Array elementwise(Op op, DType result, Array&& a) {
  return map(op, result, a);
}

Array elementwise(Op op, DType result, Array&& a, Array&& b) {
  return map(op, result, a, b);
}

Array elementwise(Op op, DType result, const Array& a, const Array& b) {
  const Array* model = any_transposed(a, b) ? nullptr : one_of_alike(a, b);
  if (model != nullptr) return map_alike(op, result, *model, a, b);
  return elementwise(op, result, Array(a), Array(b));
}

Array elementwise(Op op, DType result, Array&& a, Array&& b, Array&& c) {
  return map(op, result, a, b, c);
}

Array copy(Array&& x) {
  if (Internals::is_constant(x)) return fill({}, Internals::constant(x), x.device());
  check_shape(x.shape(), x.dtype());
  const GraphLock lock;
  NodeRef node = node_reading(Op::Copy, x.dtype(), x.shape(), x);
  cut_if_large(*node);
  return wrap(std::move(node));
}

Array copy(Array&& x, const Dims& order) {
  return turned(copy(turned(std::move(x), order)), inverse_permutation(order));
}

Array turned(Array x, const Dims& order) {
  Internals::layout(x) = permuted(Internals::layout(x), order);
  return x;
}

Array view(Array x, Layout layout) {
  if (x.is_scalar()) {
    const DType dtype = x.dtype();
    return view(std::move(x), std::move(layout), dtype);
  }
  Internals::layout(x) = std::move(layout);
  return x;
}

Array view(Array x, Layout layout, DType dtype) {
  if (x.is_scalar()) {
    layout.offset -= Internals::layout(x).offset * itemsize(x.dtype()) / itemsize(dtype);
    x = copy(std::move(x));
  }
  Internals::layout(x) = std::move(layout);
  Internals::set_dtype(x, dtype);
  return x;
}

Array reduce(Op combine, Array&& x, std::uint64_t axes) {
  const bool wants_position = combine == Op::ArgMin || combine == Op::ArgMax;
  if (!wants_position && any_transposed(x)) {
    const Dims order = agreed_order(Internals::layout(x));
    std::uint64_t turned_axes = 0;
    for (int i = 0; i < order.size(); ++i) turned_axes |= (axes >> order[i] & 1U) << i;
    return turned(reduce(combine, turned(std::move(x), order), turned_axes),
                  inverse_permutation(order_without(order, axes)));
  }
  const Device device = x.device();
  x = with_storage(std::move(x), device);
  Layout& layout = Internals::layout(x);
  Dims order;
  Dims shape;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if ((axes >> axis & 1U) != 0) continue;
    order.push_back(axis);
    shape.push_back(layout.shape[axis]);
  }
  // Positions count in C order; any other fold may as well follow memory.
  const Dims by_stride = memory_order(layout);
  for (int i = 0; i < layout.rank(); ++i) {
    const std::int64_t axis = wants_position ? i : by_stride[i];
    if ((axes >> axis & 1U) != 0 && layout.shape[axis] != 1) order.push_back(axis);
  }
  const bool folds_nothing = order.size() == shape.size();
  layout = permuted(layout, order);
  return build([&] {
    if (wants_position && folds_nothing) {
      NodeRef zero = NodeRef::make(Op::Copy, int64, shape, device);
      add_operand(*zero, std::int64_t{0});
      return zero;
    }
    NodeRef node = node_reading(Op::Reduce, wants_position ? int64 : x.dtype(), shape, x);
    node->combine = combine;
    node->weight += weight_of_a_fold - 1;
    return node;
  });
}

Array scan(Op combine, Array&& x, int axis) {
  if (any_transposed(x)) {
    const Dims order = agreed_order(Internals::layout(x));
    const Dims back = inverse_permutation(order);
    return turned(scan(combine, turned(std::move(x), order), static_cast<int>(back[axis])), back);
  }
  if (x.shape()[axis] <= 1) return copy(std::move(x));
  return build([&] {
    NodeRef node = node_reading(Op::Scan, x.dtype(), x.shape(), x);
    node->combine = combine;
    node->axis = static_cast<std::uint8_t>(axis);
    return node;
  });
}

Array gather(Array&& window, Array&& offsets) {
  // The offsets displace within the window's storage, so it must not turn into a constant.
  if (window.is_scalar()) window = copy(std::move(window));
  const std::array operands{&window, &offsets};
  return build([&] {
    return node_over(Op::Gather, window.dtype(), operands, prepare_operands("take", operands));
  });
}

Array true_positions(Array mask, std::int64_t count) {
  if (count == 0) return uninitialized({0}, int64, mask.device());
  mask = frozen(std::move(mask));
  if (mask.is_scalar() || !is_dense(Internals::layout(mask))) mask = copy(std::move(mask));
  return build([&] {
    settle(*Internals::storage(mask));
    NodeRef positions =
        pending_positions(*Internals::storage(mask)->value, Internals::layout(mask));
    if (positions.get() == nullptr) {
      const auto work = static_cast<double>(mask.size()) / 10;
      positions = call_node({Routine::Nonzero, {}, work}, {&mask, 1}, {{{count}, int64}});
    }
    // Each caller gets a copy, which costs nothing once fused, so that they can share the search.
    NodeRef result = NodeRef::make(Op::Copy, int64, {count}, positions->device);
    add_operand(*result, *positions, dense_layout({count}), int64);
    return result;
  });
}

Array product(Array&& a, Array&& b, const Dims& shape) {
  check_shape(shape, a.dtype());
  backend(a.device()).open_algebra();
  return build([&] {
    const Device device = prepare_operands("matmul", std::array{&a, &b});
    NodeRef node = NodeRef::make(Op::Product, a.dtype(), shape, device);
    consume(*node, a, a.shape());
    consume(*node, b, b.shape());
    return node;
  });
}

}  // namespace lazyfire::detail::jit
