#include "core/graph.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <unordered_set>

#include "core/fail.h"
#include "core/lock.h"
#include "core/trace/counters.h"
#include "lazyfire/array.h"

namespace lazyfire::detail {
namespace {

constinit Watchlist watchlist;
constinit std::int64_t live_bytes = 0;
constinit std::int64_t peak_bytes = 0;

struct Registry {
  std::unordered_set<Storage*> queued;
  std::set<std::pair<std::intptr_t, Node*>> shared;  // by address
  std::int64_t largest_shared = 0;
  int borrowed = 0;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

std::intptr_t start_of(const Node& node) {
  return reinterpret_cast<std::intptr_t>(node.buffer.data());
}

// Returns the value if that was its last reference.
Node* detach(Edge& edge) noexcept {
  Node* value = edge.value;
  if (value == nullptr) return nullptr;
  if (edge.link != nullptr) {
    --value->reader_count;
    *edge.link = edge.next;
    if (edge.next != nullptr) edge.next->link = edge.link;
  }
  return --value->references == 0 ? value : nullptr;
}

// Edges that wait to be freed are chained through `next`, so that no depth of graph can recurse.
void detach_operands(Node& node, Edge*& orphans) noexcept {
  for (Edge* edge : node.operands()) {
    edge->value = detach(*edge);
    edge->next = std::exchange(orphans, edge);
  }
  node.arity = 0;
  if (node.watched_bytes > 0) unwatch(node);
}

void unlist_as_shared(Node& node) noexcept {
  // The copies that `explain` makes have sharers, but are not listed.
  const bool was_listed = registry().shared.erase({start_of(node), &node}) != 0;
  if (was_listed && !node.device.is_cpu()) --shared_on_devices;
}

// A lender and a permanent export stay for as long as the node does.
[[gnu::noinline]] void forget_sharers(Node& node) noexcept {
  unlist_as_shared(node);
  if (node.is_lent) --registry().borrowed;
}

void free_node(Node* node) noexcept {
  if (node->sharers > 0) forget_sharers(*node);
  FreeList<Node>::free(node);
}

}  // namespace

constinit std::atomic<int> shared_on_devices = 0;

void Buffer::acquire(Device device, std::int64_t bytes, bool is_untouched) {
  bytes_ = bytes;
  Backend& owner = backend(device);
  data_ = is_untouched ? owner.allocate_untouched(bytes_) : owner.allocate(bytes_);
  if (is_untouched && data_ == nullptr) return;
  owner_ = &owner;
  counters.bytes_allocated += bytes;
  live_bytes += bytes;
  peak_bytes = std::max(peak_bytes, live_bytes);
}

void Buffer::release() noexcept {
  if (const std::unique_ptr<Loan> loan{loan_}) {
    if (loan->release) after_unlock(std::move(loan->release));
    return;
  }
  live_bytes -= static_cast<std::int64_t>(bytes_);
  owner_->release(data_, bytes_);
}

std::int64_t take_peak_bytes() {
  const GraphLock lock;
  return std::exchange(peak_bytes, live_bytes);
}

[[gnu::flatten]] void drop_operands(Node& node) noexcept {
  Edge* orphans = nullptr;
  detach_operands(node, orphans);
  while (orphans != nullptr) {
    Edge* edge = std::exchange(orphans, orphans->next);
    if (edge->value != nullptr) {
      detach_operands(*edge->value, orphans);
      free_node(edge->value);
    }
    FreeList<Edge>::free(edge);
  }
}

void destroy(Node* node) noexcept {
  if (node->arity > 0 || node->watched_bytes > 0) drop_operands(*node);
  free_node(node);
}

void redirect(Edge& edge, Node& value, Layout layout) {
  Node* unwanted = detach(edge);
  edge.layout = std::move(layout);
  attach(edge, value);
  if (unwanted != nullptr) destroy(unwanted);
}

void allocate(Node& node, bool is_untouched) {
  if (node.buffer.data() != nullptr || node.size == 0) return;
  try {
    node.buffer.acquire(node.device, node.bytes(), is_untouched);
  } catch (const MemoryError& error) {
    fail<MemoryError>("unable to allocate an array with shape {} and data type {}: {}", node.shape,
                      node.dtype, error.what());
  }
}

void retain(Storage* storage) noexcept {
  storage->handles.fetch_add(1, std::memory_order_relaxed);
}

void release(Storage* storage) noexcept {
  const auto is_only = [&] { return storage->handles.load(std::memory_order_acquire) == 1; };
  const auto drop = [&] { return storage->handles.fetch_sub(1, std::memory_order_acq_rel) == 1; };
  // A temporary skips the atomic decrement. Its only handle can gain a twin only under the lock.
  const bool was_only = is_only();
  if (!was_only && !drop()) return;
  const GraphLock lock;
  if (was_only && !is_only() && !drop()) return;
  if (!storage->queue.empty()) trim_queue(*storage, true);
  FreeList<Storage>::free(storage);
}

void mark_queued(Storage& storage) {
  registry().queued.insert(&storage);
}

void enqueue(Storage& storage, NodeRef write) {
  mark_queued(storage);
  storage.queue.push_back(std::move(write));
}

void trim_queue(Storage& storage, bool all) {
  ++storage.queue_generation;
  std::erase_if(storage.queue, [&](const NodeRef& write) { return all || !write->is_pending(); });
  if (storage.queue.empty()) registry().queued.erase(&storage);
}

Storage* some_queued_storage() {
  for (Storage* storage : registry().queued) {
    // A storage whose last handle has gone is only waiting for the lock to be destroyed.
    int handles = storage->handles.load();
    while (handles > 0 && !storage->handles.compare_exchange_weak(handles, handles + 1)) {
    }
    if (handles > 0) return storage;
  }
  return nullptr;
}

void add_sharer(Node& node) {
  if (node.sharers == 0) {
    registry().largest_shared =
        std::max(registry().shared.empty() ? 0 : registry().largest_shared, node.bytes());
    registry().shared.emplace(start_of(node), &node);
    if (!node.device.is_cpu()) ++shared_on_devices;
  }
  ++node.sharers;
  if (node.extras != nullptr) node.extras->forget();
}

void remove_sharer(Node& node) noexcept {
  if (--node.sharers == 0) unlist_as_shared(node);
}

void add_lender(Node& node) {
  add_sharer(node);
  node.is_lent = true;
  ++registry().borrowed;
}

void review_loan(Node& node) {
  const Loan& loan = *node.buffer.loan();
  if (!loan.is_abandoned || !loan.is_abandoned()) return;
  node.is_lent = false;
  --registry().borrowed;
  remove_sharer(node);
  // Beyond this size the memory bus sets the pace, and a second copy would be felt.
  constexpr std::int64_t largest_moved = 32 << 20;
  constexpr int cache_line = 64;
  node.is_misaligned = traits_of(node.device).is_host && start_of(node) % cache_line != 0 &&
                       node.bytes() <= largest_moved;
}

void count_misaligned_read(Node& value, std::int64_t elements) {
  constexpr int passes_before_moving = 8;
  value.own_extras().misaligned_reads += std::min(elements, value.size);
  if (value.extras->misaligned_reads <= passes_before_moving * value.size) return;
  if (value.sharers > 0 || value.running || value.running_readers > 0) return;
  value.is_misaligned = false;
  Buffer aligned(value.device, value.bytes());
  std::memcpy(aligned.data(), value.buffer.data(), value.bytes());
  value.buffer = std::move(aligned);
}

std::vector<Node*> aliases(const Node& node) {
  std::vector<Node*> found;
  if (node.sharers == 0 || registry().borrowed == 0) return found;
  const auto& shared = registry().shared;
  const std::intptr_t start = start_of(node);
  for (auto it = shared.lower_bound({start - registry().largest_shared, nullptr});
       it != shared.end() && it->first < start + node.bytes(); ++it) {
    Node* other = it->second;
    if (other != &node && other->device == node.device && start < it->first + other->bytes())
      found.push_back(other);
  }
  return found;
}

const Watchlist& watch(Node& node) {
  node.watched_bytes = node.bytes_below;
  node.older = std::exchange(watchlist.newest, &node);
  (node.older != nullptr ? node.older->newer : watchlist.oldest) = &node;
  watchlist.bytes += node.watched_bytes;
  ++watchlist.count;
  return watchlist;
}

void unwatch(Node& node) noexcept {
  (node.older != nullptr ? node.older->newer : watchlist.oldest) = node.newer;
  (node.newer != nullptr ? node.newer->older : watchlist.newest) = node.older;
  node.older = node.newer = nullptr;
  watchlist.bytes -= std::exchange(node.watched_bytes, 0);
  --watchlist.count;
}

std::uint64_t fresh_stamp() {
  static constinit std::uint64_t last = 0;
  return ++last;
}

Layout in_bytes(const Layout& layout, DType dtype) {
  Layout result = layout;
  for (std::int64_t& stride : result.strides) stride *= itemsize(dtype);
  result.offset *= itemsize(dtype);
  result.shape.push_back(itemsize(dtype));
  result.strides.push_back(1);
  return result;
}

bool may_overlap(const Layout& a, DType a_dtype, const Layout& b, DType b_dtype) {
  if (itemsize(a_dtype) == itemsize(b_dtype)) return may_overlap(a, b);
  return may_overlap(in_bytes(a, a_dtype), in_bytes(b, b_dtype));
}

}  // namespace lazyfire::detail
