// Launches that the driver has not been given yet. Holding them back lets several kernels compile
// at once, and lets a run of short ones go as one graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "backend/cuda/graphs.h"

namespace lazyfire::detail::cuda_backend {

enum class Pace : std::uint8_t {
  Now,    ///< direct use of the stream follows, or other code may look at the memory
  Long,   ///< it may wait for the compiler
  Short,  ///< it takes the GPU no longer than it takes the host to launch, so it may wait for more
};

class Backlog {
 public:
  explicit Backlog(Queue queue) : queue_(queue), graphs_(queue) {}

  /// If it throws, this launch has not been taken. Earlier ones are never lost.
  void launch(Dispatch launch, Pace pace);

  /// Gives everything to the driver.
  void flush();

  /// Memory goes back to the pool after the launches that may use it.
  void release(void* data, std::size_t bytes) noexcept;

  /// Memory of this size that is waiting for that, or null. Only work that follows the launches may
  /// use it.
  void* reuse(std::size_t bytes);

 private:
  struct Freed {
    void* data;
    std::size_t bytes;
  };

  void issue(const Dispatch& launch);
  void make_room();
  void issue_held();
  void give_back(void* data) const noexcept;

  Queue queue_;
  Graphs graphs_;
  std::mutex mutex_;
  std::vector<Dispatch> held_;
  std::vector<Freed> freed_;  // empty while nothing is held
  std::int64_t short_in_a_row_ = 0;
};

}  // namespace lazyfire::detail::cuda_backend
