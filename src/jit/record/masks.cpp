#include "jit/record/masks.h"

#include <cstring>
#include <unordered_map>

namespace lazyfire::detail::jit {
namespace {

// Readers are listed newest first, and the uses of a mask in one statement are the newest.
constexpr int most_readers_searched = 16;

// Per element, in the op table's units: finding a position, and an indexed load or store.
constexpr double cost_of_searching = 2;
constexpr double cost_of_indexing = 16;

bool reads_all_of(const Edge& edge, std::int64_t count) {
  const Node& value = *edge.value;
  return value.size == count && value.dtype == edge.dtype && edge.layout.size() == count &&
         is_dense(edge.layout);
}

bool is_uniform(const Edge& edge) {
  const Bounds span = bounds(edge.layout);
  return span.low == span.high;
}

// The pending search whose result this edge reads as it is, or null.
const Node* positions_behind(const Edge& edge) {
  const Node* value = edge.value;
  if (value == nullptr || !reads_all_of(edge, value->size)) return nullptr;
  if (value->op == Op::Copy) return positions_behind(*value->edges[0]);
  return value->calls(Routine::Nonzero) ? value : nullptr;
}

// `x[x > 0] = f(x[x > 0])` has two masks. Counting has left both in memory, a byte to an element.
bool find_the_same(const Node& search, const Node* other) {
  if (other == &search) return true;
  if (other == nullptr || other->size != search.size || !traits_of(search.device).is_host) {
    return false;
  }
  const Edge& ours = *search.edges[0];
  const Edge& theirs = *other->edges[0];
  const auto flags = [](const Edge& mask) -> const char* {
    const Node& value = *mask.value;
    if (value.is_pending() || value.running || !is_dense(mask.layout)) return nullptr;
    return value.buffer.data() + mask.byte_offset();
  };
  return ours.layout.size() == theirs.layout.size() && flags(ours) != nullptr &&
         flags(theirs) != nullptr &&
         std::memcmp(flags(ours), flags(theirs), ours.layout.size()) == 0;
}

// Rebuilds an expression over the selected elements as one over all the elements of the mask. No
// operation can trap, so computing the others is harmless.
class Widener {
 public:
  explicit Widener(const Node& positions)
      : positions_(positions), mask_(*positions.edges[0]), length_(mask_.layout.size()) {}

  NodeRef select(const Edge& target, const Edge& values) {
    NodeRef node = NodeRef::make(Op::Where, target.dtype, {length_}, positions_.device);
    if (!add_all(*node, mask_) || !add_widened(*node, values) || !add_all(*node, target)) return {};
    const auto length = static_cast<double>(length_);
    const double compact = cost_of_searching * length + (cost_ + cost_of_indexing * gathers_) *
                                                            static_cast<double>(positions_.size);
    return (cost_ + gathers_) * length <= compact ? node : NodeRef();
  }

 private:
  // The `length_` neighbouring elements from where the view starts.
  bool add_all(Node& user, const Edge& edge) {
    if (edge.byte_offset() + length_ * itemsize(edge.dtype) > edge.value->bytes()) return false;
    ++gathers_;
    add_operand(user, *edge.value, {{length_}, {1}, edge.layout.offset}, edge.dtype);
    return true;
  }

  bool add_widened(Node& user, const Edge& edge) {
    if (edge.value == nullptr) {
      add_operand(user, edge.constant);
      return true;
    }
    const Node& value = *edge.value;
    if (value.running || value.sharers > 0) return false;
    if (is_uniform(edge) && value.op != Op::Gather) {
      add_operand(user, *edge.value, {{length_}, {0}, edge.layout.offset}, edge.dtype);
      return true;
    }
    if (!reads_all_of(edge, positions_.size)) return false;
    if (value.op == Op::Gather) {
      return is_uniform(*value.edges[0]) &&
             find_the_same(positions_, positions_behind(*value.edges[1])) &&
             add_all(user, *value.edges[0]);
    }
    if (!is_elementwise(value.op)) return false;
    if (!widened_.contains(&value)) {
      NodeRef twin = NodeRef::make(value.op, value.dtype, {length_}, value.device);
      for (const Edge* operand : value.operands()) {
        if (!add_widened(*twin, *operand)) return false;
      }
      cost_ += info(value.op).cost;
      widened_[&value] = std::move(twin);
    }
    add_operand(user, *widened_[&value], dense_layout({length_}), edge.dtype);
    return true;
  }

  const Node& positions_;
  const Edge& mask_;
  const std::int64_t length_;
  std::unordered_map<const Node*, NodeRef> widened_;
  double cost_ = 0;
  int gathers_ = 0;
};

}  // namespace

NodeRef pending_positions(const Node& mask, const Layout& layout) {
  int budget = most_readers_searched;
  for (const Edge* edge = mask.readers; edge != nullptr && budget-- > 0; edge = edge->next) {
    if (edge->user->calls(Routine::Nonzero) && edge->layout == layout) return NodeRef(*edge->user);
  }
  return {};
}

NodeRef as_select(const Node& scatter) {
  const Node* positions = positions_behind(*scatter.edges[2]);
  // Rewriting the unselected elements would race with whoever else can write to shared memory.
  if (positions == nullptr || scatter.combine != Op::Copy || !is_uniform(*scatter.edges[0]) ||
      is_shared(*scatter.edges[0]->value)) {
    return {};
  }
  return Widener(*positions).select(*scatter.edges[0], *scatter.edges[1]);
}

}  // namespace lazyfire::detail::jit
