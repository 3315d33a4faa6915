#include "jit/plan/outline.h"

namespace lazyfire::detail::jit {
namespace {

Sizes inputs_of(const Dims& numbers, const ir::Recorder& recorder) {
  Sizes sizes;
  for (const std::int64_t number : numbers) sizes.push_back(recorder.input(number));
  return sizes;
}

Outline::Operand outline_of(const Region& region, const Node& user, const Edge& edge,
                            const ir::Recorder& recorder) {
  Outline::Operand operand;
  operand.member = (edge.value != nullptr ? edge.value : &user)->slot;
  operand.dtype = edge.dtype;
  operand.view = dense_view(inputs_of(edge.layout.shape, recorder));
  if (region.is_plain(user, edge)) return operand;
  const Region::Member& value = region.members[operand.member];
  const Size start = recorder.input(edge.byte_offset() - value.anchor);
  operand.view.strides = inputs_of(edge.layout.strides, recorder);
  if (value.is_leaf) {
    operand.start = start;
  } else {
    operand.view.offset = start / itemsize(edge.dtype);
  }
  return operand;
}

}  // namespace

Size product_of(const Sizes& extents) {
  Size product = 1;
  for (const Size& extent : extents) product *= extent;
  return product;
}

View dense_view(const Sizes& shape) {
  View view{shape, shape, 0};
  Size stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    view.strides[axis] = stride;
    stride *= shape[axis];
  }
  return view;
}

Outline::Outline(const Region& region, ir::Recorder& recorder)
    : members(region.members.size()),
      roots(region.roots),
      traits(traits_of(region.members.back().node->device)) {
  const std::span<const std::uint64_t> key = region.key.words();
  for (int position = 0; position < std::ssize(key); ++position) {
    if (RegionKey::is_structure(key[position])) continue;
    recorder.declare_input(position, static_cast<std::int64_t>(key[position]));
  }
  for (int slot = 0; slot < std::ssize(members); ++slot) {
    const Region::Member& original = region.members[slot];
    Member& member = members[slot];
    member.slot = slot;
    if (original.is_leaf) continue;
    const Node& node = *original.node;
    member.is_leaf = false;
    member.is_root = original.is_root;
    member.is_stored = original.is_stored;
    member.op = node.op;
    member.combine = node.combine;
    member.dtype = node.dtype;
    member.axis = node.axis;
    member.shape = inputs_of(node.shape, recorder);
    member.size = product_of(member.shape);
    member.cost = info(node.op).cost;
    for (const Edge* edge : node.operands()) {
      if (edge->value == nullptr && node.op != Op::Embed) {
        member.operands.push_back({ir::none, constant_count++, edge->dtype, {}, 0});
        continue;
      }
      const Member& value =
          members[member.operands.emplace_back(outline_of(region, node, *edge, recorder)).member];
      member.cost += value.is_leaf ? 1 : value.cost;
      member.reads_memory |= value.is_leaf || value.reads_memory;
    }
    if (node.op != Op::Reduce) continue;
    const Sizes& all = member.operands[0].view.shape;
    member.folded = product_of({all.begin() + member.rank(), all.end()});
    member.cost *= member.folded;
  }
}

}  // namespace lazyfire::detail::jit
