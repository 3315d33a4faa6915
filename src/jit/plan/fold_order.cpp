// Three things decide the bits of a sum, once its loops are those of its operand's axes: whether
// vector lanes share it or each has a result of its own, into which parts it is split, and the
// number of lanes, which a backend keeps fixed. A product has a lane to itself and is never split,
// which is NumPy's order: any other could overflow before it meets a zero.
#include "jit/plan/fold_order.h"

namespace lazyfire::detail::jit {
namespace {

struct FoldOrder {
  bool lanes_outside = true;
  Size chunk;
};

// What would suit the fold best if its operand were in memory.
bool wants_lanes_outside(const Outline::Member& node) {
  const View& layout = node.operands[0].view;
  const int kept = node.rank();
  int across = looped_axes(node.shape, 0) - 1;
  while (across >= 0 && node.shape[across] == 1) --across;
  if (across < 0) return false;
  while (across + 1 < kept && node.shape[across + 1] > 1) ++across;
  const int along = looped_axes(layout.shape, kept + 1) - 1;
  const auto is_strided = [&](int axis) { return magnitude(layout.strides[axis]) > 1 ? 1 : 0; };
  return suits_lanes_outside(is_strided(along) - is_strided(across), node.size,
                             layout.shape[along]);
}

FoldOrder order_of(const Outline::Member& node, const Compiler& compiler) {
  if (node.combine == Op::Multiply) return {};
  const bool outside = wants_lanes_outside(node);
  const Size& outermost = node.operands[0].view.shape[node.rank()];
  return {outside, chunk_length(compiler, node.size, node.folded, outside, outermost)};
}

// The fold itself, or if it is all that was asked for, the other one that is in its way.
Demand separate(const Outline& outline, const Draft& draft, int member) {
  if (outline.roots.size() == 1 && member == outline.roots[0]) {
    for (const Draft::Fold& other : draft.folds) {
      if (other.member != member) return {other.member, Reason::FoldOrder};
    }
  }
  return {member, Reason::FoldOrder};
}

}  // namespace

std::optional<Demand> order_folds(const Outline& outline, Draft& draft, const Compiler& compiler) {
  const int outer = last_parallel_loop(draft);
  std::optional<bool> outside;
  std::optional<Size> chunk;
  for (const Draft::Fold& fold : draft.folds) {
    const Outline::Member& node = outline.members[fold.member];
    if (!node.is_order_sensitive()) continue;
    const ir::Instruction& instruction = draft.code[fold.instruction];
    const FoldOrder order = order_of(node, compiler);
    const bool is_split_with_kernel = instruction.loop == outer && is_single_pass(draft, outer);
    // With no loop around it, a product runs on one lane, which no enclosing fold can do.
    const bool is_lone_product = node.combine == Op::Multiply && instruction.loop == outer;
    const bool has_its_lanes =
        order.lanes_outside ? outer > 0 || is_lone_product : draft.is_leaf(instruction.inner);
    const bool has_its_parts =
        is_split_with_kernel ? chunk.value_or(order.chunk) == order.chunk : order.chunk == 0;
    if (!has_its_lanes || !has_its_parts ||
        outside.value_or(order.lanes_outside) != order.lanes_outside) {
      return separate(outline, draft, fold.member);
    }
    outside = order.lanes_outside;
    if (is_split_with_kernel) chunk = order.chunk;
  }
  draft.lanes_outside = outside ? *outside : prefers_lanes_outside(draft);
  draft.chunk = chunk ? *chunk : preferred_chunk(draft, compiler);
  return std::nullopt;
}

}  // namespace lazyfire::detail::jit
