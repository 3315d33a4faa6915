#include "backend/cpu/cpu_backend.h"

#include <fmt/core.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "backend/cpu/allocator.h"
#include "backend/cpu/compiler.h"
#include "backend/cpu/lib/blas.h"
#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/lib/routines.h"
#include "backend/cpu/thread_pool.h"
#include "core/support/background.h"
#include "core/support/quota.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// LLVM lists every feature that it knows, as in "+avx2,-avx512f".
std::string processor_features() {
  const std::unique_ptr<char, void (*)(char*)> all(LLVMGetHostCPUFeatures(), LLVMDisposeMessage);
  std::string present;
  for (const char* sign = all.get(); (sign = std::strchr(sign, '+')) != nullptr; ++sign) {
    if (!present.empty()) present += ' ';
    present.append(sign + 1, std::strcspn(sign + 1, ","));
  }
  return present;
}

void copy_in_parallel(void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t least_share = 256 << 10;
  if (bytes < 2 * least_share) {
    if (bytes != 0) std::memcpy(to, from, bytes);
    return;
  }
  const std::size_t parts = std::min(bytes / least_share, static_cast<std::size_t>(thread_count()));
  parallel_for(static_cast<std::int64_t>(parts), [&](std::int64_t task) {
    const auto part = static_cast<std::size_t>(task);
    const std::size_t begin = bytes / parts * part;
    std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                part + 1 == parts ? bytes - begin : bytes / parts);
  });
}

class HostBackend final : public Backend {
 public:
#ifdef LAZYFIRE_EXACT_ALLOCATIONS  // sanitizers cannot see into blocks that are rounded up and
                                   // reused
  void* allocate(std::size_t bytes) override {
    return operator new(bytes, std::align_val_t{CachingAllocator::alignment});
  }
  void release(void* data, std::size_t /*bytes*/) noexcept override {
    operator delete(data, std::align_val_t{CachingAllocator::alignment});
  }
#else
  void* allocate(std::size_t bytes) override { return allocator_.allocate(bytes); }
  void* allocate_untouched(std::size_t bytes) override {
    return allocator_.allocate_untouched(bytes);
  }
  void release(void* data, std::size_t bytes) noexcept override { allocator_.release(data, bytes); }
#endif

  void upload(void* device, const void* host, std::size_t bytes) override {
    copy_in_parallel(device, host, bytes);
  }
  void download(void* host, const void* device, std::size_t bytes) override {
    copy_in_parallel(host, device, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    copy_in_parallel(to, from, bytes);
  }

  void empty_cache() { allocator_.empty_cache(); }

  void synchronize() override { wait_for_chores(); }

  Compiler& compiler() override { return host_compiler(); }
  Blas& blas() override { return blas_; }
  const RoutineTable& routines() override { return routines_; }
  void open_algebra() override { load_openblas(); }

  DeviceInfo info() override {
    const std::unique_ptr<char, void (*)(char*)> processor(LLVMGetHostCPUName(),
                                                           LLVMDisposeMessage);
    const auto total = static_cast<std::int64_t>(allowed_memory());
    return {processor.get(), total,
            std::min(total, sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE))};
  }

  std::string describe() override {
    return fmt::format("processor: {}\nfeatures: {}\nthreads: {}\ncompiler: LLVM {}\nblas: {}\n",
                       info().name, processor_features(), thread_count(), LLVM_VERSION_STRING,
                       openblas_function<const char*()>("openblas_get_config")());
  }

 private:
  CachingAllocator allocator_{allowed_memory() / 8};
  Blas& blas_ = host_blas();
  const RoutineTable routines_ = host_routines();
};

}  // namespace

Backend& host_backend() {
  static auto* const backend = new HostBackend;  // arrays may be freed while the process exits
  return *backend;
}

void empty_host_cache() {
  static_cast<HostBackend&>(host_backend()).empty_cache();
}

}  // namespace lazyfire::detail::cpu_backend
