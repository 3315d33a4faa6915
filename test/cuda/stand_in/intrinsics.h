// What CUDA C++ has built in, for a C compiler.
#pragma once

#include <span>
#include <string_view>

namespace stand_in {

/// Comes before every kernel.
extern const std::string_view c_prelude;

struct Intrinsic {
  const char* name;
  const char* declaration;  ///< with `{}` for the name; null if it needs none
  void* address;
};

std::span<const Intrinsic> intrinsics();

}  // namespace stand_in
