// Turns CUDA source into C, changing as little as it can.
//
// Keywords and intrinsics are left to macros (see intrinsics.cpp). Only three things are rewritten:
// accesses through pointers, which go through the memory check; inline PTX conversions; and the
// heading of each kernel, which gains an entry point that unpacks its parameters.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

struct KernelSignature {
  std::string name;
  std::vector<std::string> parameter_types;
  int most_threads = 1024;
};

struct Translation {
  /// For each kernel `k`, it has `void k_entry(const u64*)` and `int k_sizes[]`, of its parameters.
  std::string text;
  std::vector<KernelSignature> kernels;
  std::set<std::string, std::less<>> names;  ///< every identifier that it uses
};

Translation translate(std::string_view source);

}  // namespace stand_in
