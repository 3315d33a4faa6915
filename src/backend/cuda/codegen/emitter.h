// CUDA C++ from the kernel IR.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/cuda/codegen/mapping.h"
#include "backend/cuda/source.h"

namespace lazyfire::detail::cuda_backend {

/// Parameters that come from the launch rather than from the kernel's arguments.
enum class Extra : std::uint8_t {
  First,          ///< the items of this launch are those from First...
  End,            ///< ...up to End
  Segments,       ///< as in Placement
  SegmentLength,  ///< as in Placement
  Scratch,        ///< a word per scan and item, or the table of an election
  LastEntry,      ///< of that table
  Rehearsal,      ///< true in a first launch that only fills the scratch memory
};
inline constexpr int extra_count = static_cast<int>(Extra::Rehearsal) + 1;

/// Where each parameter's word comes from: an Extra, or `extra_count` plus an argument slot.
/// A parameter that is narrower than its word takes the low bytes.
using ParameterList = std::vector<int>;

/// Adds a `__global__` function to `source`.
ParameterList emit_stage(Source& source, const std::string& name, const StageMapper& mapper,
                         Variant variant);

}  // namespace lazyfire::detail::cuda_backend
