// The imaginary machine behind the stand-in libraries.
//
// Device addresses are not valid on the host, so touching one there crashes. Each names its
// allocation, which lets every access be checked against exact bounds. Work is queued and runs
// late, so a missing wait gives a wrong answer here too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "backend/cuda/driver.h"

namespace stand_in {

namespace api = lazyfire::detail::cuda_backend;

/// The driver's error codes.
enum class Code : int {
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
};

/// Thrown inside the stand-in, and turned into a status where a call returns.
struct Refusal {
  Code code;
  std::string reason;
};

inline void require(bool condition, const char* reason, Code code = Code::InvalidValue) {
  if (!condition) throw Refusal{code, reason};
}

/// The environment variable `STAND_IN_<name>`.
std::int64_t option(const char* name, std::int64_t otherwise);

/// A GPU, which also serves as its primary context, its pool and its only stream.
struct Gpu {
  std::size_t used = 0;
  std::size_t cached = 0;  ///< freed into the pool, and so not available outside it
  std::deque<std::function<void()>> queue;
  std::int64_t finished = 0;  ///< how many items of work have run
  double clock = 0;           ///< seconds spent running them
  int failure = 0;            ///< a fault is final, as on hardware

  std::int64_t issued() const { return finished + std::ssize(queue); }
  void enqueue(std::function<void()> work);
  void run_until(std::int64_t position);
};

struct Machine {
  std::mutex mutex;
  bool initialized = false;
  bool forked = false;
  std::deque<Gpu> gpus;
  std::size_t capacity = 0;
  std::map<const std::byte*, std::size_t> pinned;
  std::map<std::string, std::int64_t, std::less<>> calls;
  std::map<std::string, int, std::less<>> planned_failures;
};
Machine& machine();

/// This thread's stack of contexts.
std::vector<Gpu*>& contexts();

/// The GPU of the current context, which must be healthy and, if one is given, be `owner`.
Gpu& current_gpu(const void* owner = nullptr);

Gpu& gpu_of(api::Stream stream);

void* allocate(Gpu& gpu, std::size_t bytes);
void release(Gpu& gpu, void* address);

bool is_device_address(const void* address);

/// Where these bytes of `gpu`'s memory really are. Null if they are not all inside one allocation.
void* find_memory(const Gpu& gpu, const void* address, std::size_t bytes) noexcept;

/// The same, but throws the fault that hardware would raise.
void* resolve(const Gpu& gpu, const void* address, std::size_t bytes, std::size_t alignment = 1);

/// Runs the body of an exported function. It gives 0, a planned failure, or `refused(code)`.
int guarded_call(const char* name, const std::function<void()>& body, int (*refused)(Code));

/// The same for a function of the driver.
api::DriverStatus driver_call(const char* name, const std::function<void()>& body);

}  // namespace stand_in

/// For the rows of an API table: the stand-in's function has the type that the product declares.
#define STAND_IN_MATCHES(member, symbol, ...) \
  static_assert(std::is_same_v<decltype(symbol), __VA_ARGS__>);

/// For the rows of a table whose functions are in several files: a definition of another type
/// clashes.
#define STAND_IN_DECLARES(member, symbol, ...) extern "C" std::type_identity_t<__VA_ARGS__> symbol;
