#include "machine.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stand_in {
namespace {

// An address is a tag that no host address has, an allocation's serial number, and an offset that
// starts in the middle of its range, so that running off either end stays with that allocation.
constexpr int offset_bits = 37;
constexpr std::uint64_t address_tag = std::uint64_t{1} << 62;
constexpr std::uint64_t first_offset = std::uint64_t{1} << (offset_bits - 1);
constexpr std::uint64_t serial_count = std::uint64_t{1} << 24;
constexpr std::size_t most_allocations = std::size_t{1} << 20;

constexpr std::size_t longest_queue = 64;
constexpr std::size_t large_allocation = std::size_t{4} << 20;

/// Fresh memory reads as huge negative numbers, so that an unwritten result shows.
constexpr int poison = 0xfb;

struct Allocation {
  std::uint64_t start;
  std::size_t size;
  std::byte* data;
  const Gpu* owner;
  bool released;
};

Allocation allocations[most_allocations];  // untouched pages cost nothing

Allocation& allocation_at(std::uint64_t address) {
  return allocations[(address >> offset_bits) % most_allocations];
}

void report(const char* place, const Refusal& refusal) {
  if (refusal.code == Code::OutOfMemory || refusal.code == Code::NoDevice) return;
  std::fprintf(stderr, "CUDA stand-in: %s: %s\n", place, refusal.reason.c_str());
}

}  // namespace

std::int64_t option(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv((std::string("STAND_IN_") + name).c_str());
  return text != nullptr ? std::strtoll(text, nullptr, 10) : otherwise;
}

void Gpu::enqueue(std::function<void()> work) {
  queue.push_back(std::move(work));
  if (queue.size() > longest_queue) run_until(finished + 1);
}

void Gpu::run_until(std::int64_t position) {
  while (finished < position) {
    const std::function<void()> work = std::move(queue.front());
    queue.pop_front();
    ++finished;
    if (failure != 0) continue;
    const auto start = std::chrono::steady_clock::now();
    try {
      work();
    } catch (const Refusal& fault) {
      report("on the device", fault);
      failure = static_cast<int>(fault.code);
    }
    clock += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
}

Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

std::vector<Gpu*>& contexts() {
  // Arrays are released while threads and the process end, after any destructor would have run.
  thread_local auto* const stack = new std::vector<Gpu*>;
  return *stack;
}

Gpu& current_gpu(const void* owner) {
  require(machine().initialized, "cuInit has not been called", Code::NotInitialized);
  require(!contexts().empty(), "no context is current", Code::InvalidContext);
  Gpu& gpu = *contexts().back();
  require(owner == nullptr || owner == &gpu, "the handle belongs to another context",
          Code::InvalidHandle);
  require(gpu.failure == 0, "the device has failed", static_cast<Code>(gpu.failure));
  return gpu;
}

Gpu& gpu_of(api::Stream stream) {
  require(stream != nullptr, "the default stream is not simulated", Code::InvalidHandle);
  constexpr std::uintptr_t last_named_stream = 2;  // the legacy one is 1, and the thread's own 2
  return current_gpu(reinterpret_cast<std::uintptr_t>(stream) <= last_named_stream ? nullptr
                                                                                   : stream);
}

void* allocate(Gpu& gpu, std::size_t bytes) {
  require(bytes > 0, "cannot allocate nothing");
  require(bytes <= machine().capacity - gpu.used, "out of memory", Code::OutOfMemory);
  auto* const data = static_cast<std::byte*>(std::malloc(bytes));
  require(data != nullptr, "the host is out of memory", Code::OutOfMemory);
  std::memset(data, poison, std::min(bytes, large_allocation));
  gpu.used += bytes;
  gpu.cached -= std::min(gpu.cached, bytes);

  static std::uint64_t serial = 0;
  std::uint64_t start = 0;
  do {
    start = address_tag | ++serial % serial_count << offset_bits | first_offset;
  } while (allocation_at(start).data != nullptr);
  allocation_at(start) = {start, bytes, data, &gpu, false};
  return reinterpret_cast<void*>(start);
}

void release(Gpu& gpu, void* address) {
  const auto start = reinterpret_cast<std::uint64_t>(address);
  Allocation& allocation = allocation_at(start);
  require(allocation.start == start && allocation.owner == &gpu && !allocation.released,
          "this is not a live allocation of this device");
  allocation.released = true;
  gpu.used -= allocation.size;
  gpu.cached += allocation.size;
  const bool is_large = allocation.size > large_allocation;
  gpu.enqueue([&allocation] {
    std::free(allocation.data);
    allocation = {};
  });
  if (is_large) gpu.run_until(gpu.issued());
}

bool is_device_address(const void* address) {
  return (reinterpret_cast<std::uint64_t>(address) & address_tag) != 0;
}

void* find_memory(const Gpu& gpu, const void* address, std::size_t bytes) noexcept {
  const auto first = reinterpret_cast<std::uint64_t>(address);
  const Allocation& allocation = allocation_at(first);
  const std::uint64_t offset = first - allocation.start;
  const bool inside = offset <= allocation.size && bytes <= allocation.size - offset;
  return inside && allocation.owner == &gpu ? allocation.data + offset : nullptr;
}

void* resolve(const Gpu& gpu, const void* address, std::size_t bytes, std::size_t alignment) {
  void* const memory = find_memory(gpu, address, bytes);
  require(memory != nullptr, "an operand is outside the device's allocations",
          Code::IllegalAddress);
  require(reinterpret_cast<std::uint64_t>(address) % alignment == 0, "an operand is misaligned",
          Code::MisalignedAddress);
  return memory;
}

int guarded_call(const char* name, const std::function<void()>& body, int (*refused)(Code)) {
  Machine& state = machine();
  if (state.forked) return refused(Code::NotInitialized);
  const std::scoped_lock lock(state.mutex);
  ++state.calls[name];
  if (const auto plan = state.planned_failures.find(name); plan != state.planned_failures.end()) {
    return state.planned_failures.extract(plan).mapped();
  }
  try {
    body();
  } catch (const Refusal& refusal) {
    report(name, refusal);
    return refused(refusal.code);
  }
  return 0;
}

api::DriverStatus driver_call(const char* name, const std::function<void()>& body) {
  return api::DriverStatus{
      guarded_call(name, body, [](Code code) { return static_cast<int>(code); })};
}

}  // namespace stand_in

// What tests may ask of the stand-in.
extern "C" {

std::int64_t stand_in_calls(const char* function) {
  const std::scoped_lock lock(stand_in::machine().mutex);
  return stand_in::machine().calls[function];
}

std::size_t stand_in_bytes_in_use(int device) {
  const std::scoped_lock lock(stand_in::machine().mutex);
  return stand_in::machine().gpus.at(device).used;
}

/// The next call to `function` does nothing and returns `status`.
void stand_in_fail_once(const char* function, int status) {
  const std::scoped_lock lock(stand_in::machine().mutex);
  stand_in::machine().planned_failures[function] = status;
}
}
