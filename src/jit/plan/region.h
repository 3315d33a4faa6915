// The pending graph under some roots, as a candidate for one kernel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// Folds of at most this many elements are unrolled, so their order never depends on fusion.
inline constexpr std::int64_t longest_unrolled_fold = 8;

/// From this size on, a pass over memory costs more than a kernel of any length does to compile.
inline constexpr std::int64_t elements_worth_a_long_kernel = 1 << 17;

/// Why a value is computed by a step of its own.
enum class Reason : std::uint8_t {
  Requested,
  Library,
  ProductOperand,
  RoutineOperand,
  Unaddressable,
  Scan,
  Gathered,
  WriteTarget,
  ReadsWriteTarget,
  Overlap,
  Reshaped,
  Reused,
  Held,
  Reduction,
  FoldOrder,
  Shared,
  Sibling,
  TooLarge,
  Unplanned,
};

struct Demand {
  int member;
  Reason reason;
};

/// A region's structure and its numbers, as words. The top two bits of structure are 01. Capacity
/// is checked once per node rather than once per word.
class RegionKey {
 public:
  static constexpr std::uint64_t structure = std::uint64_t{1} << 62U;
  static bool is_structure(std::uint64_t word) { return word >> 62U == 1; }

  std::span<const std::uint64_t> words() const { return {words_.data(), size_}; }
  void clear() { size_ = 0; }
  void push_back(std::uint64_t word) {
    *extend(1) = word;
    ++size_;
  }

  /// Room for up to `count` more words; `end_at` then says how many were written.
  std::uint64_t* extend(std::size_t count) {
    if (size_ + count > words_.size()) words_.resize(2 * (size_ + count));
    return words_.data() + size_;
  }
  void end_at(const std::uint64_t* end) { size_ = end - words_.data(); }

 private:
  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

/// Collecting a region is all that a cached evaluation does before it launches, so it is kept lean.
/// `key` records all that the planner sees: structure, shapes, strides and which values are stored.
/// Constants, addresses and where in a buffer the first view starts are left out.
class Region {
 public:
  struct Member {
    Member(Node& its_node, bool leaf) : node(&its_node), home(&its_node), is_leaf(leaf) {}

    Node* node;
    Node* home;  ///< whose buffer holds it during a launch
    bool is_leaf;
    bool is_root = false;
    bool survives = false;   ///< something will still refer to it after the kernel
    bool is_wanted = false;  ///< and that is more than a temporary
    bool is_stored = false;
    bool is_recomputed = false;  ///< it is costly and wanted again, but too large to store
    int inner_readers = 0;
    std::int64_t anchor = 0;  ///< a leaf's first view starts at this byte

    // These two are zero until `measure`.
    std::int64_t inputs = 0;  ///< the elements of the largest view in memory that it depends on
    double cost = 0;          ///< of computing one element from memory
  };

  /// The roots are pending and have one shape. Sets each member's `Node::slot`.
  void collect(std::span<Node* const> roots);

  /// Whether the key says only that this operand is dense from its value's anchor.
  bool is_plain(const Node& user, const Edge& edge) const {
    return user.op != Op::Reduce && user.op != Op::Embed &&
           edge.byte_offset() == members[edge.value->slot].anchor && is_dense(edge.layout);
  }

  std::vector<Member> members;  ///< operands before their users
  std::vector<int> roots;
  std::vector<const Edge*> constants;
  std::vector<Demand> blockers;  ///< pending values that no kernel can fuse here
  RegionKey key;
  bool recomputes = false;  ///< some member `is_recomputed`
  bool is_busy = false;     ///< another thread is producing a member

 private:
  Member& enlist(Node& node, bool is_leaf);
  void add(Node& node);
  void describe(const Node& node);
  void measure();
  void choose_stored();

  std::uint64_t stamp_ = 0;
  bool is_measured_ = false;
};

/// Whether the bits of a node, or of its outline, depend on the order in which a kernel folds it.
template <class Value, class Count>
bool is_order_sensitive(const Value& value, const Count& folded) {
  return value.op == Op::Reduce && is_inexact(value.dtype) &&
         (value.combine == Op::Add || value.combine == Op::Multiply) &&
         folded > longest_unrolled_fold;
}

}  // namespace lazyfire::detail::jit
