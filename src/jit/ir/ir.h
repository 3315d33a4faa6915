// The kernel IR: what the planner hands to a backend.
//
// A kernel's arguments are a flat list of 64-bit words: addresses, scalars (in their own dtype,
// zero-padded), extents and strides. The IR names them by slot, so it holds only structure.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/op.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail::ir {

inline constexpr int none = -1;

/// Loops form a tree. Loop 0 is the root, which runs once and has no variable; a parent always has
/// a lower number than its children. No extent is zero.
struct Loop {
  int parent = none;
  int extent = none;  ///< argument slot

  /// If set, the variable runs over part `p` of its extent only: from `p * chunk` to
  /// `min(extent, (p + 1) * chunk)`, where `p` is loop 1's variable. No part is empty.
  int chunk = none;  ///< argument slot
};

/// `factor * arguments[slot] * variable`, or `factor * variable` if there is no slot.
struct Term {
  int loop = 0;
  int slot = none;
  std::int64_t factor = 1;

  friend bool operator==(const Term&, const Term&) = default;
};

/// An address, or for Iota a number: `arguments[base]` plus the terms, which count elements.
/// Several accesses may reach the same memory, so keep the order of loads and stores.
struct Access {
  int base = none;          ///< argument slot
  std::vector<Term> terms;  ///< by ascending loop; a loop with stride 0 has none

  friend bool operator==(const Access&, const Access&) = default;
};

/// One value in SSA form, named by its position; operands come earlier. Besides elementwise ops:
///
///   Constant  the bits in `immediate`.
///   Argument  the scalar in slot `immediate`; a complex one has a slot for each part.
///   Iota      the number `access + immediate`.
///   Load      the element `access + immediate`, plus the int64 operand 0 if there is one.
///   Store     writes operand 0 to the element `access + immediate`, plus the int64 operand 1 if
///             there is one (a scatter). Unless `combine` is Copy, it folds into what is there.
///   Reduce    folds operand 0 by `combine` over all loops below `loop` down to `inner`. ArgMin and
///             ArgMax give the integer operand 1 at the extreme: NaN wins, and ties take the
///             lowest. Float sums are at least as accurate as pairwise summation, and reproducible.
///   Scan      the running fold of operand 0 by `combine` along `inner`, which is also its `loop`.
///
/// `dtype` is the result's, and for Store the element's. A bool in memory is a byte, true unless 0.
struct Instruction {
  Op op = Op::Constant;
  DType dtype = float64;
  Op combine = Op::Copy;
  std::array<int, 3> operands = {none, none, none};
  int access = none;
  std::int64_t immediate = 0;
  int loop = 0;      ///< the innermost loop on which the value depends
  int inner = none;  ///< Reduce and Scan only
};

inline bool finds_position(Op combine) {
  return combine == Op::ArgMin || combine == Op::ArgMax;
}

/// The two kinds of fold whose bits depend on their order. A product has to run in sequence.
inline bool is_float_sum(const Instruction& instruction) {
  return instruction.op == Op::Reduce && instruction.combine == Op::Add &&
         is_inexact(instruction.dtype);
}
inline bool is_float_product(const Instruction& instruction) {
  return instruction.inner != none && instruction.combine == Op::Multiply &&
         is_inexact(instruction.dtype);
}

/// One pass through a loop. An instruction that several passes need is listed in each of them.
struct Block {
  /// Either an instruction to execute or a nested block to run.
  struct Item {
    int instruction = none;
    int block = none;
  };

  int loop = 0;
  std::vector<Item> items;

  /// Reduce instructions that start before this block's first iteration and whose values are ready
  /// after its last. Each is also an item, meaning "fold now", in the block of its `inner` loop.
  std::vector<int> reductions;
};

/// One loop nest.
struct Stage {
  std::vector<Loop> loops;
  std::vector<Access> accesses;
  std::vector<Instruction> code;

  /// Block 0 is the root. For 1 <= i <= `parallel`, block i runs loop i and is the only block
  /// nested in block i - 1, as its last item. Their iterations are independent and may run in any
  /// order; instructions in the outer ones may be repeated freely. The remaining loops are
  /// sequential or are reductions.
  std::vector<Block> blocks;
  int parallel = 0;

  /// Where neighbouring lanes or threads should go when there are loops below the parallel ones:
  /// along loop `parallel` (as in a column sum), or else along each innermost loop (a row sum).
  bool lanes_outside = false;

  /// Has a scatter, so iterations may collide; the result must be that of running them in order.
  bool scatters = false;

  /// The output shares no memory with an input, so `schedule` may keep values there between passes.
  bool may_park = false;

  /// What `Compiler::tune` chose. Only that compiler knows what the bits mean.
  std::uint32_t tuning = 0;
};

/// A long reduction has two stages: the first folds parts into scratch memory, and the second
/// folds those. Any other kernel has one. All stages get the same arguments.
struct Kernel {
  std::string name;  ///< readable, stable and a valid identifier, but not unique
  int argument_count = 0;
  std::vector<Stage> stages;
};

}  // namespace lazyfire::detail::ir
