// A rotation is a gather whose offsets take two values along each axis, so that it fuses.
#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/record/operands.h"
#include "jit/record/primitives.h"

namespace lazyfire::detail::jit {
namespace {

// Rows shorter than this are counted along with the axis above them, so that their loops can merge.
constexpr std::int64_t long_row = 64;

void add_whole(Node& user, Node& value) {
  add_operand(user, value, stretched(dense_layout(value.shape), user.shape).value(), value.dtype);
}

// The elements before the seam come from a whole extent further on. These nodes are not published,
// since that could release the lock while their reader is half built.
NodeRef offsets_along(const Layout& source, int axis, std::int64_t shift, Device device) {
  Dims shape(source.shape.begin() + axis, source.shape.end());
  const std::int64_t extent = shape[0];
  if (shape.product() / extent >= long_row) {
    shape = Dims::filled(shape.size(), 1);
    shape[0] = extent;
  }
  const std::int64_t seam = shift * (shape.product() / extent);
  NodeRef offsets = NodeRef::make(Op::Step, int64, shape, device);
  add_whole(*offsets, *NodeRef::make(Op::Iota, int64, shape, device));
  add_operand(*offsets, seam);
  add_operand(*offsets, extent * source.strides[axis]);
  return offsets;
}

NodeRef added_offsets(Node& a, Node& b) {
  NodeRef sum = NodeRef::make(Op::Add, int64, broadcast(a.shape, b.shape).value(), a.device);
  add_whole(*sum, a);
  add_whole(*sum, b);
  return sum;
}

// The pending rotation that `x` is the whole of, or null.
const Node* rotation_behind(const Array& x) {
  const Node& value = *Internals::storage(x)->value;
  const bool is_one = value.is_rotation() && !value.running && value.dtype == x.dtype() &&
                      value.shape == x.shape() && is_dense(Internals::layout(x));
  return is_one ? &value : nullptr;
}

}  // namespace

Array rotate(Array&& x, Dims shifts) {
  const GraphLock lock;
  settle(*Internals::storage(x));
  NodeRef node = NodeRef::make(Op::Gather, x.dtype(), x.shape(), x.device());
  if (const Node* inner = rotation_behind(x)) {
    const Edge& source = *inner->edges[0];
    Layout unrotated = source.layout;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const std::int64_t earlier = inner->extras->shifts[axis];
      unrotated.offset += earlier * unrotated.strides[axis];
      shifts[axis] = (shifts[axis] + earlier) % x.shape()[axis];
    }
    add_operand(*node, *source.value, unrotated, source.dtype);
    x = {};
  } else {
    consume(*node, x, node->shape);
  }

  Layout& window = node->edges[0]->layout;
  NodeRef offsets;
  for (int axis = 0; axis < shifts.size(); ++axis) {
    if (shifts[axis] == 0) continue;
    window.offset -= shifts[axis] * window.strides[axis];
    const NodeRef more = offsets_along(window, axis, shifts[axis], node->device);
    offsets = offsets.get() != nullptr ? added_offsets(*offsets, *more) : more;
  }
  if (offsets.get() != nullptr) {
    const std::int64_t pinned = node->bytes_below;  // the offsets are never in memory
    add_whole(*node, *offsets);
    offsets = {};  // or they would count as held, and be stored
    node->bytes_below = pinned;
  } else {
    node->op = Op::Copy;
  }
  node->own_extras().shifts = std::move(shifts);
  return publish(std::move(node));
}

}  // namespace lazyfire::detail::jit
