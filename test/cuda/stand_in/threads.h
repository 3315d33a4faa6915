// Runs a grid of CUDA threads on the host, each as a fiber.
#pragma once

#include <cstdint>

#include "machine.h"

namespace stand_in {

struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// What kernels see as `threadIdx` and the rest.
struct Coordinates {
  Dim3 thread;
  Dim3 block;
  Dim3 block_size;
  Dim3 grid_size;
};
extern Coordinates coordinates;

using KernelEntry = void (*)(const std::uint64_t* parameters);

/// Throws a Refusal for an illegal access, or a barrier that cannot complete. Blocks and threads
/// run forwards in one launch and backwards in the next, since CUDA promises no order.
void run_grid(const Gpu& gpu, KernelEntry entry, const std::uint64_t* parameters, Dim3 grid,
              Dim3 block);

// Kernels call the rest.

enum class WarpOperation : int { Sync, Ballot, Pick, Up, Down, Xor, Match };

/// The host address for an access to global memory.
void* global_memory(const void* address, std::uint64_t bytes);

/// The same for an atomic operation, which may be on shared memory too.
void* atomic_memory(void* address, std::uint64_t bytes);

void sync_block();

/// Waits for the threads in `mask` that have not ended, then replaces the `bytes` at `value`.
void exchange_in_warp(WarpOperation operation, unsigned mask, void* value, int bytes, int argument,
                      int width);

/// Lets the other threads run before a compare-and-swap, so that it meets contention, and counts
/// it.
void give_way();

}  // namespace stand_in
