#include "backend/cuda/backlog.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {
namespace {

/// Enough to spread the cost of launching a graph, while the GPU idles for only tens of
/// microseconds.
constexpr std::size_t batch_length = 32;

/// A program that soon reads a value or calls a library would only start the GPU later by waiting.
constexpr std::int64_t short_launches_before_holding = 32;

constexpr std::ptrdiff_t most_searched = 16;

}  // namespace

void Backlog::launch(Dispatch launch, Pace pace) {
  refuse_inherited_driver();
  if (launch.grid.blocks > std::numeric_limits<std::int32_t>::max()) {
    fail<DeviceError>("a kernel needs {} blocks, which is more than a GPU can launch",
                      launch.grid.blocks);
  }
  const std::scoped_lock lock(mutex_);
  if (held_.size() == batch_length) issue_held();
  short_in_a_row_ = pace == Pace::Short ? short_in_a_row_ + 1 : 0;
  const auto is_compiled = [](const Dispatch& one) { return one.code->is_compiled(); };
  if (short_in_a_row_ > short_launches_before_holding ||
      (pace != Pace::Now && !(is_compiled(launch) && std::ranges::all_of(held_, is_compiled)))) {
    return held_.push_back(std::move(launch));
  }
  const InContext current(queue_.context);
  issue_held();
  issue(launch);
}

void Backlog::flush() {
  refuse_inherited_driver();
  const std::scoped_lock lock(mutex_);
  short_in_a_row_ = 0;
  issue_held();
}

void Backlog::issue(const Dispatch& launch) {
  const auto attempt = [&] {
    const KernelNode node = launch.node();
    driver().launch(node.function, node.grid[0], 1, 1, node.block[0], node.block[1], 1, 0,
                    queue_.stream, node.parameters, nullptr);
  };
  try {
    attempt();
  } catch (const MemoryError&) {
    make_room();
    attempt();
  }
}

// Code and a kernel's stacks need memory from outside the pool. If freeing arrays did not help
// until the held launches had run, nothing would.
void Backlog::make_room() {
  const auto may_be_used = [&](const Freed& block) {
    // A kernel has the address of an element, or of a place that is less than the array away.
    const auto is_near = [&](std::uint64_t word) {
      return word - reinterpret_cast<std::uintptr_t>(block.data) + block.bytes <= 3 * block.bytes;
    };
    return std::ranges::any_of(
        held_, [&](const Dispatch& one) { return std::ranges::any_of(one.parameters, is_near); });
  };
  const auto unused = std::ranges::partition(freed_, may_be_used);
  for (const Freed& block : unused) give_back(block.data);
  freed_.erase(unused.begin(), unused.end());
  driver().wait_for_stream(queue_.stream);
  driver().trim_pool(queue_.pool, 0);
}

void Backlog::issue_held() {
  if (held_.empty()) return;
  const InContext current(queue_.context);
  if (held_.size() == batch_length && graphs_.replay(held_)) held_.clear();
  for (; !held_.empty(); held_.erase(held_.begin())) issue(held_.front());
  for (const Freed& block : freed_) give_back(block.data);
  freed_.clear();
}

void Backlog::give_back(void* data) const noexcept {
  clean_up(
      queue_.context, [&] { return driver().release.unchecked(data, queue_.stream); },
      "cuMemFreeAsync");
}

void Backlog::release(void* data, std::size_t bytes) noexcept {
  if (inherited_driver()) return;
  const std::scoped_lock lock(mutex_);
  if (held_.empty()) return give_back(data);
  try {
    freed_.push_back({data, bytes});
  } catch (const std::bad_alloc& error) {
    log(LogLevel::Error, error.what());
  }
}

void* Backlog::reuse(std::size_t bytes) {
  refuse_inherited_driver();
  const std::scoped_lock lock(mutex_);
  const auto recent = freed_.end() - std::min(std::ssize(freed_), most_searched);
  const auto found = std::ranges::find(recent, freed_.end(), bytes, &Freed::bytes);
  if (found == freed_.end()) return nullptr;
  void* const data = found->data;
  freed_.erase(found);
  return data;
}

}  // namespace lazyfire::detail::cuda_backend
