// CUDA source, compiled for the host. TinyCC does that in a fraction of a millisecond, which is
// what lets thousands of kernels run in one test suite.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "threads.h"

struct TCCState;

namespace stand_in {

struct Kernel {
  std::string name;
  const Gpu* owner = nullptr;
  KernelEntry entry = nullptr;
  std::vector<int> parameter_sizes;
  int most_threads = 1024;
};

class Module {
 public:
  /// Throws a Refusal with the compiler's messages.
  Module(const Gpu& owner, std::string_view source);

  Kernel* find(std::string_view name);

 private:
  std::unique_ptr<TCCState, void (*)(TCCState*)> code_;
  std::vector<Kernel> kernels_;
};

/// What the stand-in for NVRTC gives as a cubin or as PTX: this, the architecture, a newline, and
/// the source.
inline constexpr std::string_view image_tag = "// stand-in image for ";

}  // namespace stand_in
