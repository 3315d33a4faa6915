// A region as the planner sees it. Each number is a `Size` from the region's key, so whatever the
// planner learns about one is recorded.
#pragma once

#include <vector>

#include "jit/ir/guards.h"
#include "jit/ir/ir.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

using ir::Size;
using Sizes = std::vector<Size, Recycling<Size>>;

/// A `Layout` of sizes.
struct View {
  Sizes shape;
  Sizes strides;
  Size offset;

  int rank() const { return static_cast<int>(shape.size()); }
};

Size product_of(const Sizes& extents);
View dense_view(const Sizes& shape);

struct Outline {
  struct Operand {
    int member = ir::none;    ///< for an Embed's first operand, the Embed
    int constant = ir::none;  ///< else its place among the region's constants
    DType dtype = float64;
    View view;   ///< its offset is 0 if the member is in memory...
    Size start;  ///< ...and this is where it starts, in bytes from the anchor
  };

  /// As in `Node` and `Region::Member`. Of a leaf, nothing is known.
  struct Member {
    int slot = 0;
    bool is_leaf = true;
    bool is_root = false;
    bool is_stored = false;
    bool reads_memory = false;
    Op op = Op::Data;
    Op combine = Op::Copy;
    DType dtype = float64;
    int axis = 0;
    Sizes shape;
    Size size;
    Size folded = 1;  ///< how many elements each result folds
    Size cost;
    std::vector<Operand> operands;

    int rank() const { return static_cast<int>(shape.size()); }
    bool is_order_sensitive() const { return jit::is_order_sensitive(*this, folded); }
  };

  /// Declares the key's numbers as the recorder's inputs.
  Outline(const Region& region, ir::Recorder& recorder);

  const Member& first_root() const { return members[roots[0]]; }

  std::vector<Member> members;
  std::vector<int> roots;
  int constant_count = 0;
  const Traits& traits;
};

}  // namespace lazyfire::detail::jit
