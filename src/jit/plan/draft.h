// A stage of a kernel while it still has its extents and strides.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "jit/ir/compiler.h"
#include "jit/ir/ir.h"
#include "jit/plan/outline.h"

namespace lazyfire::detail::jit {

/// Axes of at most this extent are unrolled if there is a long one for the vector lanes.
inline constexpr std::int64_t short_extent = 4;

/// How many axes stay loops if those from `first` on may be unrolled.
int looped_axes(const Sizes& shape, int first);

/// `offset + sum(stride * variable)` over loop variables.
struct Affine {
  struct Step {
    int loop;
    Size stride;

    friend bool operator==(const Step&, const Step&) = default;
  };

  Size offset;
  std::vector<Step, Recycling<Step>> steps;  ///< by ascending loop, without zero strides

  void add(int loop, const Size& stride);
  void add(const Affine& other, const Size& factor);
  Size stride(int loop) const;
  int innermost() const { return steps.empty() ? 0 : steps.back().loop; }

  friend bool operator==(const Affine&, const Affine&) = default;
};

/// What a Load, a Store or an Iota refers to.
struct Place {
  enum class Kind : std::uint8_t { Member, Scratch, Number };

  Kind kind = Kind::Number;
  int id = 0;
  DType dtype = int64;
  Affine index;  ///< its offset is in bytes from the member's anchor, except for a Number

  /// Places that come from unrolling one operand share this, and may share an address.
  const void* family = nullptr;
};

struct Draft {
  struct Loop {
    int parent = ir::none;
    Size extent = 1;
    Size chunk = 0;
  };

  /// A Reduce instruction, and the member that it computes.
  struct Fold {
    int instruction;
    int member;
  };

  std::vector<Loop> loops = {Loop{}};
  std::vector<Fold> folds;
  std::vector<Place> places;
  /// `access` names a place, and an Argument's `immediate` one of the region's constants.
  std::vector<ir::Instruction> code;
  int output_loops = 0;
  bool lanes_outside = false;
  Size chunk;  ///< the length of the parts into which to split the reductions, if any
  bool scatters = false;
  bool may_park = false;

  /// Appends an instruction, and works out its loop unless it is a Reduce or a Scan.
  int emit(ir::Instruction instruction);
  int add_place(Place place);
  /// How often the body of `loop` runs.
  Size iterations(int loop) const;
  bool is_leaf(int loop) const;
};

/// Lowers a region to loops, or names a member that has to be evaluated first.
std::variant<Draft, Demand> lower(const Outline& outline, bool unroll);

/// Joins each loop with its only child wherever every index allows it, except within a
/// floating-point sum, whose order must not depend on the strides of what is fused into it.
void merge_loops(Draft& draft);

/// The innermost parallel loop of a draft that has reductions or a scan; otherwise `none`.
int last_parallel_loop(const Draft& draft);

/// Whether everything below `outer` is one pass that only feeds reductions and extra outputs.
bool is_single_pass(const Draft& draft, int outer);

/// Whether rows are walked again after their reductions, and hold work that is dear to repeat.
bool has_costly_row_passes(const Draft& draft);

/// Lanes go where fewer accesses have to be gathered, unless that loop is too short to fill them.
/// `advantage` is how many fewer that is for the outer loop.
bool suits_lanes_outside(int advantage, const Size& outer_extent, const Size& inner_extent);
bool prefers_lanes_outside(const Draft& draft);

/// The length of the parts into which to split the `extent` outermost steps of folding `folded`
/// elements into each of `results` values, or 0 if there is to be only one.
Size chunk_length(const Compiler& compiler, const Size& results, const Size& folded,
                  bool lanes_outside, const Size& extent);
Size preferred_chunk(const Draft& draft, const Compiler& compiler);

/// The draft itself, or two stages if it has a `chunk`. Appends the bytes of each scratch buffer
/// that those need.
std::vector<Draft> split_reductions(Draft draft, Sizes& scratch_bytes);

}  // namespace lazyfire::detail::jit
