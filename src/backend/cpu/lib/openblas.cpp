#include "backend/cpu/lib/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include "core/fail.h"
#include "core/lock.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// The system's copy may be NumPy's too, so its threads are not ours to set.
#ifdef LAZYFIRE_SYSTEM_OPENBLAS
constexpr bool owns_openblas = false;
#else
constexpr bool owns_openblas = true;
#endif

// A buffer is 32 MiB in our copy, and up to 128 MiB in others. Opening the library maps two.
constexpr std::int64_t blas_buffer_bytes = std::int64_t{owns_openblas ? 33 : 129} << 20;
constexpr std::int64_t bytes_to_load_openblas = (48 << 20) + 2 * blas_buffer_bytes;
constexpr std::int64_t bytes_per_blas_thread = blas_buffer_bytes + thread_heap_bytes + (16 << 20);

// Our copy has 128 buffers, and may crash with more threads inside. They are shared among the pool,
// the threads that call us, and OpenBLAS's own.
constexpr int most_pool_threads = 64;
constexpr int most_calling_threads = 30;
constexpr int most_own_threads = 32;

sem_t* seats_for_callers() {
  static sem_t seats;
  [[maybe_unused]] static const int status = sem_init(&seats, 0, most_calling_threads);
  return &seats;
}

std::atomic<void*> openblas_library = nullptr;
std::atomic<int> openblas_callers = 0;  // counted only under a limit
std::atomic<bool> openblas_threads_raised = false;

// OpenBLAS ends its own threads at a fork, and starts as many again when it next wants any.
int most_openblas_threads = 1;
std::atomic<bool> openblas_threads_exist = false;

// A fork that began before the library was opened skips its handler, and strands it in the child.
bool openblas_threads_are_lost = false;
[[maybe_unused]] const int openblas_fork_handler =
    pthread_atfork(nullptr, nullptr, [] { openblas_threads_are_lost |= openblas_threads_exist; });

std::string private_openblas_path() {
  Dl_info self{};
  dladdr(&openblas_threads_raised, &self);
  const std::string ours = self.dli_fname != nullptr ? self.dli_fname : "";
  return ours.substr(0, ours.rfind('/') + 1) + "liblazyfire_blas.so";
}

// Found at load time, since the path may be relative to a directory that the program later leaves.
const std::string* const openblas_path = [] {
  if (!owns_openblas) return new std::string("libopenblas.so.0");
  std::string path = private_openblas_path();
  if (char* const resolved = realpath(path.c_str(), nullptr)) {
    path = resolved;
    free(resolved);
  }
  return new std::string(path);
}();

/// OpenBLAS reads the environment as it loads, and by default starts threads that spin for some
/// 90 ms after each use. `setenv` could free what another thread is reading, so it gets a copy. No
/// thread may change the environment meanwhile, which `Backend::open_algebra` sees to.
void* open_without_threads(const char* path) {
  static std::string one_thread = "OPENBLAS_NUM_THREADS=1";
  static std::string short_spin = "OPENBLAS_THREAD_TIMEOUT=20";
  static std::vector<char*> variables;
  variables = {one_thread.data(), short_spin.data()};
  char** const original = environ;
  for (char** entry = original; entry != nullptr && *entry != nullptr; ++entry) {
    variables.push_back(*entry);
  }
  variables.push_back(nullptr);
  environ = variables.data();
  void* const library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  environ = original;
  return library;
}

void* find_in(void* library, std::string_view name) {
  const std::string symbol = (owns_openblas ? "scipy_" : "") + std::string(name);
  void* const address = dlsym(library, symbol.c_str());
  if (address == nullptr) fail<DeviceError>("{} has no function {}", *openblas_path, symbol);
  return address;
}

/// Buffers are kept for ever, so after one call that takes a buffer a lone caller needs no room.
void map_first_buffer(void* library) {
  using Factorize = void(const char*, const int*, double*, const int*, int*, std::size_t);
  const int order = 1;
  double matrix = 1;
  int info = 0;
  reinterpret_cast<Factorize*>(find_in(library, "dpotrf_"))("L", &order, &matrix, &order, &info, 1);
}

void* open_openblas() {
  const char* const path = openblas_path->c_str();
  void* const library =
      owns_openblas ? open_without_threads(path) : dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) fail<DeviceError>("cannot load OpenBLAS: {}", dlerror());
  pthread_atfork([] { openblas_threads_exist = false; }, nullptr, nullptr);
  drain_first_on_fork();  // before OpenBLAS ends threads that a factorisation is using
  map_first_buffer(library);
  return library;
}

/// OpenBLAS hangs or exits if it cannot start a thread, so this tries first.
bool can_start_threads(int count) {
  std::vector<pthread_t> started;
  started.reserve(count);
  std::mutex gate;
  const auto pass = [](void* its_gate) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(its_gate));
    return nullptr;
  };
  {
    const std::lock_guard lock(gate);
    pthread_t thread{};
    while (std::ssize(started) < count && pthread_create(&thread, nullptr, pass, &gate) == 0) {
      started.push_back(thread);
    }
  }
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  return std::ssize(started) == count;
}

bool can_have_openblas_threads(int threads) {
  if (openblas_threads_are_lost) return false;
  if (openblas_threads_exist && threads <= most_openblas_threads) return true;
  // Twice as many, since a thread counts against the limits for a moment after it is joined.
  if (!can_start_threads(2 * (std::max(threads, most_openblas_threads) - 1))) return false;
  most_openblas_threads = std::max(threads, most_openblas_threads);
  openblas_threads_exist = true;
  return true;
}

}  // namespace

void load_openblas() {
  if (openblas_library.load(std::memory_order_acquire) != nullptr) return;
  const Reservation room(bytes_to_load_openblas, "loading OpenBLAS");
  static void* const library = open_openblas();
  openblas_library.store(library, std::memory_order_release);
}

void* openblas_symbol(std::string_view name) {
  load_openblas();
  return find_in(openblas_library, name);
}

OpenBlasRoom::Caller::Caller() : is_alone(openblas_callers++ == 0) {}

OpenBlasRoom::Caller::~Caller() {
  --openblas_callers;
}

OpenBlasRoom::OpenBlasRoom(bool is_parallel)
    : threads_(std::min(thread_count(), most_pool_threads)) {
  load_openblas();
  if (address_space_seems_limited()) {
    const std::int64_t own = caller_.emplace().is_alone ? 0 : blas_buffer_bytes;
    const std::int64_t for_others = is_parallel ? (threads_ - 1) * bytes_per_blas_thread : 0;
    if (own + for_others > 0) {
      const std::int64_t bytes = reservation_.emplace(own, own + for_others, "OpenBLAS").bytes();
      threads_ = 1 + static_cast<int>((bytes - own) / bytes_per_blas_thread);
    }
  }
  cap_.emplace(threads_);
  // Last, since those who have a seat must not wait for the graph lock.
  while (sem_wait(seats_for_callers()) != 0) {
  }
}

OpenBlasRoom::~OpenBlasRoom() {
  sem_post(seats_for_callers());
}

bool openblas_has_direct_kernels() {
  static const std::string_view core = openblas_function<const char*()>("openblas_get_corename")();
  return core == "SkylakeX" || core == "Cooperlake" || core == "SapphireRapids";
}

OpenBlasThreads::OpenBlasThreads(int threads) {
  if (!owns_openblas || threads == 1) return;
  threads = std::min(threads, most_own_threads);
  static auto* const set_threads = openblas_function<void(int)>("openblas_set_num_threads");
  if (openblas_threads_raised.exchange(true)) return;
  if (!can_have_openblas_threads(threads)) {
    openblas_threads_raised = false;
    return;
  }
  set_threads_ = set_threads;
  set_threads_(threads);
}

OpenBlasThreads::~OpenBlasThreads() {
  if (set_threads_ == nullptr) return;
  set_threads_(1);
  openblas_threads_raised = false;
}

}  // namespace lazyfire::detail::cpu_backend
