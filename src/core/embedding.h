// How an embedding interpreter takes part in long work.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lazyfire/error.h"

namespace lazyfire::detail {

/// None of these is ever called under the graph lock.
struct HostHooks {
  /// Before and after long work or a wait. Python drops and retakes the GIL if the thread has it.
  void* (*begin_blocking)() = nullptr;
  void (*end_blocking)(void* token) = nullptr;

  /// Polled by the launching thread, between those two, some ten times a second during a long
  /// kernel or a wait for another thread's. True throws `Interrupted`; the arrays stay pending.
  bool (*interrupt_requested)() = nullptr;

  /// Issues a warning in the interpreter's own way. May throw.
  void (*warn)(const char* message) = nullptr;
};

/// Sorts of int32 and int64 keys that are quicker than ours, and that any thread may call.
using KeySort = int (*)(void* keys, std::int64_t count, void* unused);
extern KeySort host_sorts[2];

/// Set once, before any array exists.
extern HostHooks host_hooks;

/// The most freed host memory to keep for reuse. A host that budgets the process's memory lowers
/// it.
extern std::atomic<std::size_t> host_cache_limit;

/// Where the host's packages are, and so NVIDIA's libraries may be. Set before any array exists.
std::vector<std::string>& package_folders();

struct Interrupted : Error {
  Interrupted() : Error("evaluation was interrupted") {}
};

}  // namespace lazyfire::detail
