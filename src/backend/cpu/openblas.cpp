#include "backend/cpu/openblas.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "backend/cpu/thread_pool.h"
#include "core/fail.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// The system's copy may be NumPy's too, so its threads are not ours to set.
#ifdef LAZYFIRE_SYSTEM_OPENBLAS
constexpr bool owns_openblas = false;
#else
constexpr bool owns_openblas = true;
#endif

std::atomic<bool> openblas_threads_raised = false;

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
/// 90 ms after each use. `setenv` could free what another thread is reading, so it gets a copy.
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

void* open_openblas() {
  const char* const path = openblas_path->c_str();
  void* const library =
      owns_openblas ? open_without_threads(path) : dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) fail<DeviceError>("cannot load OpenBLAS: {}", dlerror());
  return library;
}

}  // namespace

void* openblas_symbol(std::string_view name) {
  static void* const library = open_openblas();
  const std::string symbol = (owns_openblas ? "scipy_" : "") + std::string(name);
  void* const address = dlsym(library, symbol.c_str());
  if (address == nullptr) fail<DeviceError>("{} has no function {}", *openblas_path, symbol);
  return address;
}

OpenBlasThreads::OpenBlasThreads() {
  if (!owns_openblas || thread_count() == 1) return;
  static auto* const set_threads = openblas_function<void(int)>("openblas_set_num_threads");
  if (openblas_threads_raised.exchange(true)) return;
  set_threads_ = set_threads;
  set_threads_(thread_count());
}

OpenBlasThreads::~OpenBlasThreads() {
  if (set_threads_ == nullptr) return;
  set_threads_(1);
  openblas_threads_raised = false;
}

}  // namespace lazyfire::detail::cpu_backend
