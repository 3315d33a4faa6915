// What to do with a region: launch a kernel, or evaluate some of its members first.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jit/ir/compiler.h"
#include "jit/ir/ir.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

/// It serves every region that has the same structure and passes its guards. What differs between
/// those are its numbers, of which the kernel's arguments come first. Fields that are numbers hold
/// their positions.
struct Plan {
  /// The argument of a member or a scratch buffer starts out as the bytes from its anchor.
  struct Binding {
    int argument;
    int id;  ///< a member, a constant or a scratch buffer
  };

  /// The output may take over the input's buffer, if nothing else can see that.
  struct Reuse {
    int output;
    int input;
    int offset;  ///< a number: from the input's anchor to where the output would start
  };

  /// If there are any, the rest is empty.
  std::vector<Demand> demands;
  /// The root is a Write whose operands read what it overwrites. The rest is empty.
  bool overlaps = false;

  ir::Kernel kernel;  ///< not yet expanded or scheduled
  int argument_count = 0;
  std::vector<Binding> members;
  std::vector<Binding> constants;
  std::vector<Binding> scratch;
  std::vector<Reuse> reuses;
  bool only_copies = false;

  // Numbers.
  std::vector<int> scratch_bytes;
  std::vector<ir::Loop> loops;  ///< before any is split, for people
  int quarters_of_work = 0;
  int bytes_read = 0;
  int bytes_written = 0;
};

/// A plan with the numbers of the region that it was made for.
struct TracedPlan {
  Plan plan;
  ir::Guards guards;  ///< over the words of the region's key
  std::vector<std::int64_t> numbers;
};

TracedPlan make_plan(const Region& region, const Compiler& compiler);

/// The extents, as in "64 x (8, 8)".
std::string describe_loops(const Plan& plan, std::span<const std::int64_t> numbers, int loop = 0);

/// Expands and schedules the kernel of a plan, and names it.
ir::Kernel finish_kernel(ir::Kernel kernel);

/// What `explain` and kernel names call a node or an instruction.
std::string_view operation_name(Op op, Op combine);

}  // namespace lazyfire::detail::jit
