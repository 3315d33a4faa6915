// What the code generator needs to know about a CPU.
#pragma once

#include <string_view>

namespace lazyfire::detail::cpu_backend {

struct Target {
  int vector_bytes = 16;
  /// The narrowest element that has masked loads; 16 if none has.
  int narrowest_masked = 16;
  /// SLEEF's name for the instruction set.
  std::string_view isa;
  bool has_fma = true;
  /// AVX2's take dozens of cycles on AMD's processors.
  bool has_quick_masked_stores = false;
};

const Target& host_target();

}  // namespace lazyfire::detail::cpu_backend
