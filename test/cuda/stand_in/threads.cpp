#include "threads.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

/// Saves the registers that a callee must keep and the stack pointer, and resumes another stack.
/// `swapcontext` would do, but makes a system call each time.
extern "C" void stand_in_switch_stack(void** saved, void* resumed);
asm(R"(
  .pushsection .text
  .globl stand_in_switch_stack
  .hidden stand_in_switch_stack
stand_in_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace stand_in {

Coordinates coordinates;

namespace {

constexpr int warp_size = 32;
constexpr int largest_block = 1024;
constexpr int saved_registers = 6;
constexpr std::size_t stack_bytes = std::size_t{1} << 20;

struct Thread {
  Dim3 index;
  void* stack_pointer = nullptr;  // null until it starts
  void** stack_top = nullptr;

  // The warp operation that it is waiting in.
  WarpOperation operation = WarpOperation::Sync;
  unsigned mask = 0;
  std::uint64_t offered = 0;
  std::uint64_t received = 0;
  int partner = 0;
};

/// The block that is running. The machine's lock lets only one run at a time.
struct Block {
  const Gpu* gpu = nullptr;
  KernelEntry entry = nullptr;
  const std::uint64_t* parameters = nullptr;
  std::array<Thread, largest_block> threads;
  std::array<unsigned, largest_block / warp_size> waiting_lanes{};
  std::array<unsigned, largest_block / warp_size> live_lanes{};
  std::deque<int> ready;
  std::vector<int> at_barrier;
  std::vector<void**> idle_stacks;
  int alive = 0;
  int current = 0;
  void* scheduler = nullptr;
  std::optional<Refusal> fault;
};
Block& running = *new Block;

void suspend() {
  stand_in_switch_stack(&running.threads[running.current].stack_pointer, running.scheduler);
}

/// The thread is never resumed.
void raise_fault(Code code, std::string reason) {
  running.fault = Refusal{code, std::move(reason)};
  suspend();
}

void retire(Thread& thread) {
  running.idle_stacks.push_back(thread.stack_top);
  thread.stack_top = nullptr;
}

void complete_if_all_wait(int warp, int lane);

void thread_main() {
  running.entry(running.parameters);
  const int warp = running.current / warp_size;
  running.live_lanes[warp] &= ~(1U << running.current % warp_size);
  for (int lane = 0; lane < warp_size && running.waiting_lanes[warp] >> lane != 0; ++lane) {
    if ((running.waiting_lanes[warp] >> lane & 1) != 0) complete_if_all_wait(warp, lane);
  }
  --running.alive;
  retire(running.threads[running.current]);
  suspend();
}

void** take_stack() {
  if (running.idle_stacks.empty()) {
    void* const memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    require(memory != MAP_FAILED, "no memory for a thread's stack", Code::LaunchFailed);
    // Equal offsets in every stack would all compete for the same cache sets.
    static std::size_t made = 0;
    return static_cast<void**>(memory) + stack_bytes / sizeof(void*) - ++made % 64 * 8;
  }
  void** const top = running.idle_stacks.back();
  running.idle_stacks.pop_back();
  return top;
}

void resume(int id) {
  Thread& thread = running.threads[id];
  if (thread.stack_pointer == nullptr) {
    // The switch returns into `thread_main`, with the stack aligned as after a call.
    thread.stack_top = take_stack();
    thread.stack_top[-2] = reinterpret_cast<void*>(&thread_main);
    thread.stack_pointer = static_cast<void*>(thread.stack_top - 2 - saved_registers);
  }
  running.current = id;
  coordinates.thread = thread.index;
  stand_in_switch_stack(&running.scheduler, thread.stack_pointer);
}

Dim3 unflatten(std::uint64_t number, Dim3 size) {
  if (size.y == 1 && size.z == 1) return {static_cast<unsigned>(number), 0, 0};
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

void run_block(int count, bool backwards) {
  running.alive = count;
  running.waiting_lanes = {};
  running.live_lanes = {};
  for (int i = 0; i < count; ++i) {
    running.threads[i].stack_pointer = nullptr;
    running.live_lanes[i / warp_size] |= 1U << i % warp_size;
    running.ready.push_back(backwards ? count - 1 - i : i);
  }
  while (running.alive > 0 && !running.fault) {
    if (running.ready.empty() && std::ssize(running.at_barrier) == running.alive) {
      running.ready.assign(running.at_barrier.begin(), running.at_barrier.end());
      running.at_barrier.clear();
    }
    if (running.ready.empty()) {
      running.fault = Refusal{Code::LaunchFailed, "threads wait for others that never arrive"};
      break;
    }
    const int next = running.ready.front();
    running.ready.pop_front();
    resume(next);
  }
  if (!running.fault) return;
  for (Thread& thread : running.threads) {
    if (thread.stack_top != nullptr) retire(thread);
  }
  running.ready.clear();
  running.at_barrier.clear();
  throw *std::exchange(running.fault, std::nullopt);
}

/// The lane that `lane` reads from. A source outside its section of the warp means itself.
int partner_of(WarpOperation operation, int lane, int argument, int width) {
  const int first = lane / width * width;
  int source = lane;
  if (operation == WarpOperation::Pick) source = first + argument % width;
  if (operation == WarpOperation::Up) source = lane - argument;
  if (operation == WarpOperation::Down) source = lane + argument;
  if (operation == WarpOperation::Xor) source = lane ^ argument;
  return source >= first && source < first + width ? source : lane;
}

/// Ends the operation that this lane waits in. The warp goes to the front, to run as far ahead as
/// it can.
void complete_if_all_wait(int warp, int lane) {
  Thread* const lanes = &running.threads[std::size_t{warp_size} * warp];
  const WarpOperation operation = lanes[lane].operation;
  const unsigned mask = lanes[lane].mask;
  const unsigned present = mask & running.live_lanes[warp];
  if ((running.waiting_lanes[warp] & present) != present) return;
  const auto lanes_where = [&](const auto& holds) {
    unsigned found = 0;
    for (unsigned rest = present; rest != 0; rest &= rest - 1) {
      if (holds(lanes[std::countr_zero(rest)])) found |= 1U << std::countr_zero(rest);
    }
    return found;
  };
  if (lanes_where([&](const Thread& one) {
        return one.mask == mask && one.operation == operation;
      }) != present) {
    raise_fault(Code::LaunchFailed, "the threads of a warp operation disagree about it");
  }
  const unsigned votes = lanes_where([](const Thread& one) { return one.offered != 0; });
  for (unsigned rest = present; rest != 0; rest &= rest - 1) {
    Thread& thread = lanes[std::countr_zero(rest)];
    if ((present >> thread.partner & 1) == 0)
      raise_fault(Code::LaunchFailed, "a shuffle reads a thread that has ended");
    thread.received = operation == WarpOperation::Ballot ? votes : lanes[thread.partner].offered;
    if (operation == WarpOperation::Match) {
      thread.received =
          lanes_where([&](const Thread& one) { return one.offered == thread.offered; });
    }
    running.ready.push_front(warp * warp_size + std::countr_zero(rest));
  }
  running.waiting_lanes[warp] &= ~present;
}

}  // namespace

void run_grid(const Gpu& gpu, KernelEntry entry, const std::uint64_t* parameters, Dim3 grid,
              Dim3 block) {
  static bool backwards = false;
  backwards = !backwards;
  running.gpu = &gpu;
  running.entry = entry;
  running.parameters = parameters;
  coordinates.grid_size = grid;
  coordinates.block_size = block;
  const auto threads = static_cast<int>(block.x * block.y * block.z);
  for (int i = 0; i < threads; ++i) running.threads[i].index = unflatten(i, block);
  const std::uint64_t blocks = std::uint64_t{grid.x} * grid.y * grid.z;
  for (std::uint64_t i = 0; i < blocks; ++i) {
    coordinates.block = unflatten(backwards ? blocks - 1 - i : i, grid);
    run_block(threads, backwards);
  }
}

void* global_memory(const void* address, std::uint64_t bytes) {
  void* const memory = find_memory(*running.gpu, address, bytes);
  const std::uint64_t alignment = bytes < 16 ? bytes : 16;
  if (memory == nullptr) {
    raise_fault(Code::IllegalAddress,
                fmt::format("{} bytes at {} are out of bounds", bytes, address));
  } else if ((reinterpret_cast<std::uint64_t>(address) & (alignment - 1)) != 0) {
    raise_fault(Code::MisalignedAddress,
                fmt::format("{} bytes at {} are misaligned", bytes, address));
  }
  return memory;
}

void* atomic_memory(void* address, std::uint64_t bytes) {
  return is_device_address(address) ? global_memory(address, bytes) : address;
}

void sync_block() {
  running.at_barrier.push_back(running.current);
  suspend();
}

void exchange_in_warp(WarpOperation operation, unsigned mask, void* value, int bytes, int argument,
                      int width) {
  const int warp = running.current / warp_size;
  const int lane = running.current % warp_size;
  if (width > warp_size || !std::has_single_bit(static_cast<unsigned>(width))) {
    raise_fault(Code::LaunchFailed, "a shuffle's width must be a power of two up to 32");
  }
  Thread& thread = running.threads[running.current];
  thread.operation = operation;
  thread.mask = mask;
  thread.partner = partner_of(operation, lane, argument, width);
  thread.offered = 0;
  if (bytes != 0) std::memcpy(&thread.offered, value, bytes);
  if ((mask >> lane & 1) == 0 || (mask >> thread.partner & 1) == 0) {
    raise_fault(Code::LaunchFailed, "a warp operation involves a lane outside its mask");
  }
  running.waiting_lanes[warp] |= 1U << lane;
  complete_if_all_wait(warp, lane);
  suspend();
  if (bytes != 0) std::memcpy(value, &thread.received, bytes);
}

void give_way() {
  ++machine().calls["atomicCAS"];
  running.ready.push_back(running.current);
  suspend();
}

}  // namespace stand_in
