// The pending graph under some roots, as a candidate for one kernel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/graph.h"

namespace lazyfire::detail::jit {

/// Folds of at most this many elements are unrolled, so their order never depends on fusion.
inline constexpr std::int64_t longest_unrolled_fold = 8;

/// Why a value is computed by a step of its own.
enum class Reason : std::uint8_t {
  Requested,
  Library,
  ProductOperand,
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
  TooLarge,
};

struct Demand {
  int member;
  Reason reason;
};

template <class... Fields>
std::uint64_t pack_bytes(Fields... fields) {
  std::uint64_t word = 0;
  ((word = word << 8 | static_cast<std::uint8_t>(fields)), ...);
  return word;
}

/// A list of words that checks its capacity once per node rather than once per word.
class RegionKey {
 public:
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
/// A plan may depend only on what `key` records: structure, shapes, strides and which values are
/// stored. Constants, addresses and where in a buffer the first view starts are left out.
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
    int inner_readers = 0;
    std::int64_t anchor = 0;  ///< a leaf's first view starts at this byte

    // These two are zero until `measure`.
    std::int64_t inputs = 0;  ///< the elements of the largest view in memory that it depends on
    double cost = 0;          ///< of computing one element from memory
  };

  /// The roots are pending and have one shape. Sets each member's `Node::slot`.
  void collect(std::span<Node* const> roots);

  /// Works out what planning needs, and a cached launch seldom does.
  void measure();

  std::vector<Member> members;  ///< operands before their users
  std::vector<int> roots;
  std::vector<const Edge*> constants;
  std::vector<Demand> blockers;  ///< pending values that no kernel can fuse here
  RegionKey key;
  bool is_busy = false;  ///< another thread is producing a member

 private:
  Member& enlist(Node& node, bool is_leaf);
  void add(Node& node);
  void describe(const Node& node);
  void choose_stored();

  std::uint64_t stamp_ = 0;
  bool is_measured_ = false;
};

/// How many elements each result of a Reduce node folds.
inline std::int64_t folded_count(const Node& node) {
  return node.edges[0]->layout.size() / node.size;
}

/// Whether a node's bits depend on the order in which a kernel folds it.
inline bool is_order_sensitive(const Node& node) {
  return node.op == Op::Reduce && is_inexact(node.dtype) &&
         (node.combine == Op::Add || node.combine == Op::Multiply) &&
         folded_count(node) > longest_unrolled_fold;
}

}  // namespace lazyfire::detail::jit
