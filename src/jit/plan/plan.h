// What to do with a region: launch a kernel, or evaluate some of its members first.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jit/ir/compiler.h"
#include "jit/ir/ir.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

struct Effort {
  double work = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
};

/// A choice that depends on a vector's length, stride or place must also show in `VectorRegion`.
struct Plan : Effort {
  struct Binding {
    int argument;
    int id;                   ///< a member, a constant or a scratch buffer
    std::int64_t offset = 0;  ///< in bytes from the anchor
  };

  /// The output may take over the input's buffer, if nothing else can see that.
  struct Reuse {
    int output;
    int input;
    std::int64_t offset;  ///< from the input's anchor to where the output would start
  };

  /// If there are any, the rest is empty.
  std::vector<Demand> demands;
  /// The root is a Write whose operands read what it overwrites. The rest is empty.
  bool overlaps = false;

  ir::Kernel kernel;                     ///< not yet expanded or scheduled
  std::vector<std::uint64_t> arguments;  ///< with the extents and strides filled in
  std::vector<Binding> members;
  std::vector<Binding> constants;
  std::vector<Binding> scratch;
  std::vector<std::int64_t> scratch_bytes;
  std::vector<Reuse> reuses;

  Effort outside_loops;  ///< the part of the effort that is made once
  bool only_copies = false;
  std::string loops;  ///< the extents, for people
};

Plan make_plan(Region& region, const Compiler& compiler);

/// Expands and schedules the kernel of a plan, and names it.
ir::Kernel finish_kernel(ir::Kernel kernel);

/// What `explain` and kernel names call a node or an instruction.
std::string_view operation_name(Op op, Op combine);

}  // namespace lazyfire::detail::jit
