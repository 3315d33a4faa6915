#include "jit/plan/region.h"

#include <algorithm>

namespace lazyfire::detail::jit {
namespace {

// A surviving value is recomputed rather than stored if it is this many times its inputs' size...
constexpr std::int64_t expansion_worth_recomputing = 8;
// ...and is either about as cheap to compute as to load, or large and wanted for the first time.
constexpr double trivial_cost = 4;
constexpr std::int64_t large_size = 1 << 14;

// A word of structure, with a byte for each field.
template <class... Fields>
std::uint64_t pack_bytes(Fields... fields) {
  std::uint64_t word = 0;
  ((word = word << 8 | static_cast<std::uint8_t>(fields)), ...);
  return word | RegionKey::structure;
}

// How many elements each result folds.
std::int64_t folded_count(const Node& node) {
  return node.op == Op::Reduce ? node.edges[0]->layout.size() / node.size : 1;
}

bool is_worth_storing(const Region::Member& member) {
  const Node& node = *member.node;
  if (node.size <= expansion_worth_recomputing * member.inputs ||
      is_order_sensitive(node, folded_count(node))) {
    return true;
  }
  if (member.cost <= trivial_cost && (member.inputs == 0 || node.size >= large_size)) return false;
  return node.size < large_size || node.was_fused;
}

}  // namespace

void Region::collect(std::span<Node* const> root_nodes) {
  members.clear();
  roots.clear();
  constants.clear();
  blockers.clear();
  key.clear();
  is_busy = false;
  recomputes = false;
  is_measured_ = false;
  stamp_ = fresh_stamp();
  key.push_back(pack_bytes(root_nodes[0]->device.kind, root_nodes[0]->device.index));
  for (Node* root : root_nodes) {
    if (root->stamp != stamp_) add(*root);
    const int slot = root->slot;
    members[slot].is_root = true;
    roots.push_back(slot);
    key.push_back(static_cast<std::uint64_t>(slot) << 8U | pack_bytes(UINT8_MAX));  // no rank
  }
  choose_stored();
}

void Region::measure() {
  if (std::exchange(is_measured_, true)) return;
  for (Member& member : members) {
    if (member.is_leaf) continue;
    const Node& node = *member.node;
    member.cost = info(node.op).cost;
    for (const Edge* edge : node.operands()) {
      if (edge->value == nullptr) continue;
      const Member& operand = members[edge->value->slot];
      member.cost += operand.is_leaf ? 1 : operand.cost;
      member.inputs = std::max(member.inputs,
                               operand.is_leaf ? distinct_elements(edge->layout) : operand.inputs);
    }
    member.cost *= static_cast<double>(folded_count(node));
  }
}

[[gnu::always_inline]] inline Region::Member& Region::enlist(Node& node, bool is_leaf) {
  node.stamp = stamp_;
  node.slot = static_cast<int>(members.size());
  is_busy |= node.running;
  return members.emplace_back(node, is_leaf);
}

void Region::add(Node& node) {
  if (node.op == Op::Gather || node.op == Op::Write) {
    // Its memory is addressed directly, so what it is made from has no bearing on this kernel.
    Node& indexed = *node.edges[0]->value;
    if (indexed.is_pending()) {
      if (indexed.stamp != stamp_) enlist(indexed, true);
      blockers.push_back(
          {indexed.slot, node.op == Op::Gather ? Reason::Gathered : Reason::WriteTarget});
    }
  }
  for (const Edge* edge : node.operands()) {
    Node* const value = edge->value;
    if (value == nullptr) continue;
    if (value->stamp == stamp_) {
      ++members[value->slot].inner_readers;
      continue;
    }
    if (!value->is_pending()) {
      const std::int64_t anchor = edge->byte_offset();
      enlist(*value, true).anchor = anchor;
    } else if (value->fuses()) {
      add(*value);
    } else {
      enlist(*value, true);
      blockers.push_back({value->slot, value->op == Op::Scan ? Reason::Scan : Reason::Library});
    }
    members.back().inner_readers = 1;
  }
  enlist(node, false);
  describe(node);
}

[[gnu::always_inline]] inline void Region::describe(const Node& node) {
  const bool has_own_shape = node.op == Op::Reduce || node.op == Op::Embed;
  const int rank = has_own_shape ? node.edges[0]->layout.rank() : node.shape.size();
  std::uint64_t* out = key.extend(1 + rank + node.arity * (2 + 2 * rank));
  const auto put_all = [&](const Dims& dims) {
    for (const std::int64_t number : dims) *out++ = number;
  };
  *out++ = static_cast<std::uint64_t>(node.slot) << 48U |
           pack_bytes(node.op, node.combine, node.dtype, node.axis, node.arity, node.shape.size());
  put_all(node.shape);
  for (const Edge* edge : node.operands()) {
    const Layout& layout = edge->layout;
    const Node* const value = edge->value;
    if (value == nullptr && !has_own_shape) {
      constants.push_back(edge);
      *out++ = pack_bytes(edge->dtype);
      continue;
    }
    const std::uint64_t slot = (value != nullptr ? value : &node)->slot;
    const bool plain = is_plain(node, *edge);
    *out++ = slot << 32U | pack_bytes(1, plain, layout.rank(), edge->dtype);
    if (plain) continue;
    *out++ = edge->byte_offset() - members[slot].anchor;
    put_all(layout.strides);
    if (has_own_shape) put_all(layout.shape);
  }
  key.end_at(out);
}

// Users come first here, because what a recomputed survivor reads survives with it.
void Region::choose_stored() {
  for (auto slot = static_cast<int>(members.size()) - 1; slot >= 0; --slot) {
    Member& member = members[slot];
    const Node& node = *member.node;
    const int outer_references = node.references - member.inner_readers;
    member.survives |= outer_references > 0;
    if (member.is_leaf || !member.survives) continue;
    member.is_wanted |= outer_references > (node.is_temporary && !node.was_fused ? 1 : 0);
    if (member.is_wanted && !member.is_root) measure();
    member.is_stored = member.is_root || (member.is_wanted && is_worth_storing(member));
    if (member.is_stored) {
      key.push_back(static_cast<std::uint64_t>(slot) | RegionKey::structure);
      continue;
    }
    member.is_recomputed = member.is_wanted && member.cost > 2 * trivial_cost;
    recomputes |= member.is_recomputed;
    for (const Edge* edge : node.operands()) {
      if (edge->value == nullptr) continue;
      members[edge->value->slot].survives = true;
      members[edge->value->slot].is_wanted |= member.is_wanted;
    }
  }
}

}  // namespace lazyfire::detail::jit
