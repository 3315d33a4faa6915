// Values, the edges between them, and the storages that arrays share. All need the graph lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "core/layout.h"
#include "core/op.h"
#include "core/settings.h"
#include "core/support/free_list.h"
#include "core/trace/activity.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail {

struct Node;
class NodeRef;

/// The terms on which memory is borrowed.
struct Loan {
  /// Runs once nothing needs the memory, on any thread and never under the graph lock.
  std::function<void()> release;

  /// Whether nobody but the borrower can reach the memory any more. Runs under the graph lock. May
  /// be empty, for a lender who cannot tell.
  std::function<bool()> is_abandoned = {};
};

/// Device memory, returned on destruction to its backend or its lender.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device device, std::int64_t bytes) { acquire(device, bytes, false); }
  Buffer(void* data, Loan loan) : data_(data), loan_(new Loan(std::move(loan))) {}
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (owner_ != nullptr || loan_ != nullptr) release();
  }

  /// For an empty buffer. With `is_untouched` the memory is from `Backend::allocate_untouched`, and
  /// so it may stay empty.
  void acquire(Device device, std::int64_t bytes, bool is_untouched);

  char* data() const { return static_cast<char*>(data_); }
  const Loan* loan() const { return loan_; }

 private:
  void release() noexcept;
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(owner_, other.owner_);
    std::swap(loan_, other.loan_);
  }

  void* data_ = nullptr;
  std::size_t bytes_ = 0;
  Backend* owner_ = nullptr;
  Loan* loan_ = nullptr;
};

/// An operand: a constant, or a view of a value with one element for each point of the user's
/// domain. Edges point at values, never at storages, so later writes cannot reach them unnoticed.
struct Edge {
  Edge(Node& its_user, const Layout& its_layout, DType its_dtype)
      : user(&its_user), layout(its_layout), dtype(its_dtype) {}
  Edge(Node& its_user, const Scalar& its_constant)
      : user(&its_user), constant(its_constant), dtype(its_constant.dtype()) {}

  Node* value = nullptr;  ///< null for a constant
  Node* user = nullptr;
  Edge* next = nullptr;   ///< among the readers of `value`
  Edge** link = nullptr;  ///< what points at this edge there; null if it is not a reader
  Layout layout;
  Scalar constant;
  DType dtype = float64;  ///< of the view, which may differ from the value's

  std::int64_t byte_offset() const { return layout.offset * itemsize(dtype); }
};

/// What few nodes need.
struct NodeExtras {
  struct Remembered {
    int fact;
    Layout layout;
    DType dtype;
    Bounds answer;
  };

  /// The last view that a product could not address, and from its second use on a dense copy.
  struct Packed {
    Layout layout;
    DType dtype = float64;
    std::shared_ptr<NodeRef> copy = {};
  };

  /// Drops what depends on the values.
  void forget() {
    facts.clear();
    packed = {};
  }

  std::vector<Remembered> facts;
  Packed packed;
  bool is_exported_for_good = false;
  std::int64_t misaligned_reads = 0;  ///< in elements
  Dims shifts;                        ///< of a node that is a rotation
  Call call;                          ///< without addresses
};

/// A flat array of `size` elements, in memory (Data) or still to be computed:
///
///   elementwise  its operands' layouts have the node's shape.
///   Iota         each element is its own position.
///   Gather       reads operand 0, displaced by operand 1.
///   Reduce       its operand has the node's axes followed by the folded ones.
///   Scan         runs along `axis`.
///   Product      see `jit::product`.
///   Call         runs `extras->call` on its operands, and is that call's operand number `axis`.
///   Result       is operand number `axis` of the Call that it reads, and is evaluated with it.
///   Embed        operand 1, placed by the layout of operand 0 (which has no value) in a larger
///                buffer whose other elements are undefined.
///
/// A Write is an effect rather than a value: it stores operand 1 through operand 0, displaced by
/// operand 2 if there is one, and turns into Data once that is done. Its `axis` is 1 if it may fold
/// floats in any order.
struct Node {
  [[gnu::always_inline]] Node(Op its_op, DType its_dtype, const Dims& its_shape, Device its_device)
      : op(its_op),
        dtype(its_dtype),
        device(its_device),
        size(its_shape.product()),
        shape(its_shape) {}

  Op op;
  Op combine = Op::Copy;
  DType dtype = float64;
  Device device;
  Routine routine = Routine::Sort;  ///< of a Call and its Results
  std::uint8_t arity = 0;
  std::uint8_t axis = 0;
  bool running = false;        ///< unlocked work is computing or overwriting it
  bool was_fused = false;      ///< a kernel has computed it without storing it
  bool is_temporary = false;   ///< its one handle is about to go, so it need not be stored
  bool is_lent = false;        ///< its lender is one of the `sharers`
  bool meets_sharers = false;  ///< some operand had them when it was added
  bool is_misaligned = false;  ///< its lender has left it, and vector loads straddle cache lines
  bool ran_at_once = false;    ///< it is a result of `routine`, which could not wait

  bool has_had_siblings = false;  ///< see jit/eval/siblings.h
  int references = 1;
  int reader_count = 0;
  int running_readers = 0;
  int sharers = 0;       ///< other owners that can see the memory: a lender, and exports
  unsigned version = 0;  ///< counts the writes to it

  // Upper bounds on the pending graph below, which trigger a cut.
  int weight = 1;
  std::int64_t bytes_below = 0;

  // Scratch for whichever walk is in progress.
  int slot = 0;
  std::uint64_t stamp = 0;

  // Links in the list of `watch`.
  Node* older = nullptr;
  Node* newer = nullptr;
  std::int64_t watched_bytes = 0;

  Origin origin = 0;
  std::int64_t size = 0;
  Dims shape;
  std::array<Edge*, 4> edges{};
  Edge* readers = nullptr;
  Buffer buffer;
  std::unique_ptr<NodeExtras> extras;

  bool is_pending() const { return op != Op::Data; }
  /// Whether a kernel can compute it on the way to something else.
  bool fuses() const {
    return op != Op::Product && op != Op::Scan && op != Op::Call && op != Op::Result &&
           op != Op::Embed;
  }
  bool calls(Routine which) const { return op == Op::Call && routine == which; }
  bool is_rotation() const { return is_pending() && extras != nullptr && !extras->shifts.empty(); }
  /// Whether anything other than a pending reader wants the value.
  bool is_held() const { return references > reader_count; }
  std::int64_t bytes() const { return size * itemsize(dtype); }
  std::span<Edge* const> operands() const { return {edges.data(), arity}; }
  NodeExtras& own_extras() {
    if (extras == nullptr) extras = std::make_unique<NodeExtras>();
    return *extras;
  }
};

void destroy(Node* node) noexcept;

/// An owning pointer to a node.
class NodeRef {
 public:
  NodeRef() = default;
  explicit NodeRef(Node& node) : node_(&node) { ++node.references; }
  NodeRef(const NodeRef& other) : node_(other.node_) {
    if (node_ != nullptr) ++node_->references;
  }
  NodeRef(NodeRef&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  NodeRef& operator=(NodeRef other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodeRef() {
    if (node_ != nullptr && --node_->references == 0) destroy(node_);
  }

  [[gnu::always_inline]] static NodeRef make(Op op, DType dtype, const Dims& shape, Device device) {
    NodeRef result;
    result.node_ = FreeList<Node>::make(op, dtype, shape, device);
    // A wider dtype can take the size of a huge broadcast past 64 bits.
    if (result->size > INT64_MAX / 16) check_shape(shape, dtype);
    if (settings().kernel_profiler) result->origin = current_origin();
    return result;
  }

  Node* get() const { return node_; }
  Node* operator->() const { return node_; }
  Node& operator*() const { return *node_; }

 private:
  Node* node_ = nullptr;
};

/// What an array and its views share. No two storages hold the same value.
struct Storage {
  std::atomic<int> handles = 1;
  NodeRef value;

  /// Writes that are yet to happen, oldest first. Every reader of `value` is older than they are.
  std::vector<NodeRef> queue;
  unsigned queue_generation = 0;  ///< changes whenever writes leave the queue

  /// For a language binding, under its own lock: the object that the other handles are views of.
  void* owner = nullptr;
};

/// A storage with one handle.
[[gnu::always_inline]] inline Storage* make_storage(NodeRef value) {
  Storage* storage = FreeList<Storage>::make();
  storage->value = std::move(value);
  return storage;
}

void enqueue(Storage& storage, NodeRef write);
/// Lists a storage among those that have queued writes.
void mark_queued(Storage& storage);
/// Forgets the writes that are done, or with `all` every one.
void trim_queue(Storage& storage, bool all = false);
/// Any storage with queued writes, with a new handle for the caller, or null.
Storage* some_queued_storage();

/// Points an edge that has no value at `value`.
inline void attach(Edge& edge, Node& value) {
  edge.value = &value;
  ++value.references;
  // A Write holds its target but does not read it.
  if (edge.user->op == Op::Write && edge.user->edges[0] == &edge) return;
  ++value.reader_count;
  edge.next = std::exchange(value.readers, &edge);
  edge.link = &value.readers;
  if (edge.next != nullptr) edge.next->link = &edge.next;
}

/// Moves a misaligned value into memory of ours, once enough reads have shown that it pays.
void count_misaligned_read(Node& value, std::int64_t elements);

[[gnu::always_inline]] inline void add_operand(Node& user, Node& value, const Layout& layout,
                                               DType dtype) {
  if (value.is_misaligned) [[unlikely]]
    count_misaligned_read(value, layout.size());
  // Sums of byte counts stop here, well short of overflowing.
  constexpr std::int64_t most_counted = std::int64_t{1} << 48;
  const std::int64_t pinned = std::max(value.bytes_below, std::min(value.bytes(), most_counted));
  user.bytes_below = std::min(user.bytes_below + pinned, most_counted);
  user.weight += value.weight;
  user.meets_sharers |= value.sharers > 0;
  Edge* edge = FreeList<Edge>::make(user, layout, dtype);
  user.edges[user.arity++] = edge;
  attach(*edge, value);
}

[[gnu::always_inline]] inline void add_operand(Node& user, const Scalar& constant) {
  Edge* edge = FreeList<Edge>::make(user, constant);
  user.edges[user.arity++] = edge;
}

/// Points an existing operand at another value.
void redirect(Edge& edge, Node& value, Layout layout);
void drop_operands(Node& node) noexcept;

/// Turns a node whose buffer has been filled into Data.
inline void mark_evaluated(Node& node) noexcept {
  node.op = Op::Data;
  node.weight = 1;
  node.bytes_below = 0;
  drop_operands(node);
}

/// Call after every write to a value's memory.
inline void mark_written(Node& node) noexcept {
  ++node.version;
  if (node.extras != nullptr) node.extras->forget();
}

/// Gives the node memory, unless it has some. See `Buffer` for `is_untouched`.
void allocate(Node& node, bool is_untouched = false);

/// Counts an owner from outside in or out.
void add_sharer(Node& node);
void remove_sharer(Node& node) noexcept;
/// Counts the lender of a node's borrowed buffer in.
void add_lender(Node& node);
/// Counts the lender out if it has abandoned the memory.
void review_loan(Node& node);

/// Whether someone else can write to the memory.
inline bool is_shared(Node& node) {
  if (node.is_lent) review_loan(node);
  return node.sharers > 0;
}

/// The other values whose memory overlaps this one's, which only borrowing can bring about.
std::vector<Node*> aliases(const Node& node);

/// Pending nodes that stand for much more memory than their results will take. The list does not
/// hold them: a node leaves it when it is evaluated or freed.
struct Watchlist {
  Node* oldest = nullptr;
  Node* newest = nullptr;
  int count = 0;
  std::int64_t bytes = 0;
};
const Watchlist& watch(Node& node);
void unwatch(Node& node) noexcept;

/// A mark that no node has yet.
std::uint64_t fresh_stamp();

/// Like `may_overlap`, for views of one value that may differ in dtype.
bool may_overlap(const Layout& a, DType a_dtype, const Layout& b, DType b_dtype);

/// `layout` counted in bytes, with a last axis over the bytes of an element.
Layout in_bytes(const Layout& layout, DType dtype);

}  // namespace lazyfire::detail
