// The loop IR: sequential code on single numbers, with structured control flow.
//
// A nest works on a frame of 64-bit words, which it names by slot. A number takes one slot, or two
// if it is a complex128.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/ir/ir.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::ir {

/// A step may define a value, which later steps of its block and of the blocks in them can use.
///
///   Constant   `constant`.
///   Compute    the elementwise `op`, as in a kernel.
///   Overflows  whether int64 cannot hold the result of `op`: Add, Subtract or Multiply.
///   Index      operand 0, counted back from the extent in operand 1 if it is negative. Outside the
///              extent it runs `body`, which exits.
///   Get, Set   the register `number`.
///   Fetch      the slot `number`.
///   Publish    writes operand 0 there.
///   Load       the element at the address in operand 0.
///   Store      writes operand 1 there.
///   Native     calls the C function whose address is in slot `number`.
///   Service    whether the runtime's service `number` succeeded.
///   If         runs `body` or `otherwise`.
///   Loop       repeats `body`: with operands, for each value from operand 0 up to operand 1.
///   Scope      runs `body`, which a Leave with the same `number` ends.
///   Spend      counts `number` units of work, and runs `body` once in `work_between_pauses`. In
///              a Loop, the steps before it may be repeated.
///   Exit       ends the nest, with `number` as its result. Its plain end gives `none`.
struct Step {
  enum class Kind : std::uint8_t {
    Constant,
    Compute,
    Overflows,
    Index,
    Get,
    Set,
    Fetch,
    Publish,
    Load,
    Store,
    Native,
    Service,
    If,
    Loop,
    Scope,
    Leave,
    Spend,
    Exit,
  };

  Kind kind;
  DType dtype = int64;
  Op op = Op::Copy;
  int number = none;
  std::vector<int> operands = {};
  int value = none;
  Scalar constant = {};
  std::vector<Step> body = {};
  std::vector<Step> otherwise = {};

  /// Of a Loop: no iteration reads a register that an earlier one has set, or ends the loop.
  bool carries_nothing = false;
};

struct Nest {
  /// The slots that every frame starts with. At its end a nest writes `WorkLeft`, the units that
  /// remained until the next pause.
  enum Slot : std::uint8_t { ServiceFunction, ServiceContext, WorkLeft, FixedSlots };
  using Service = bool (*)(void* context, std::int64_t number);
  static constexpr std::int64_t work_between_pauses = 1 << 15;

  std::vector<Step> steps;
  std::vector<DType> registers;
  int value_count = 0;
};

}  // namespace lazyfire::detail::ir
