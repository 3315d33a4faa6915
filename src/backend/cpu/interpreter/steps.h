// A stage as lists of steps over registers, each of which holds up to `most_lanes` values.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backend/cpu/interpreter/primitives.h"
#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend::interpreter {

inline constexpr int most_lanes = 256;

struct Register {
  int offset = 0;         ///< in bytes; while the steps are being made, a serial number
  std::uint8_t size = 0;  ///< of a value, or 0 if this is no register
  bool varies = false;    ///< or else it is one group, with the same value in each lane
};

struct Step {
  enum class Kind : std::uint8_t {
    Compute,    ///< `primitive`
    Library,    ///< SLEEF's `function` of operands 0 and 1. With a mask, operand 3, the other
                ///< lanes get operand 2.
    FullRange,  ///< the same with `full_range`, for the op in `number`
    Constant,   ///< the bits in `number`
    Argument,   ///< from slot `number`
    Iota,
    Load,
    Store,
    Scatter,  ///< does all of list `number` for one lane after another
    Fold,     ///< into accumulator `number`
    Scan,
    Finish,  ///< the result of accumulator `number`
    Reset,
    Loop,  ///< over list `number`
  };

  Kind kind = Kind::Compute;
  std::uint8_t varying = 0;  ///< a bit for each operand
  Register out = {};
  std::array<Register, 4> operands = {};
  Primitive primitive = nullptr;
  void* function = nullptr;
  std::int64_t number = 0;
  const ir::Instruction* instruction = nullptr;  ///< of a step that has an access
};

struct List {
  std::vector<Step> steps;
  int loop = 0;
  bool has_lanes = false;  ///< its loop takes many iterations at a time
};

/// A fold's state, and lists that each leave their result there.
struct FoldState {
  std::vector<Register> fields;
  std::vector<Register> incoming;  ///< what `take` and `merge` read beside the fields
  std::vector<Register> other;
  std::uint64_t neutral = 0;
  int reset = 0;
  int take = 0;
  int merge = 0;
};

/// Folds in the order of `Accumulator` in codegen/.
struct Running {
  int width = 0;  ///< the lanes that share one result; 0 if each lane has its own
  FoldState first;
  FoldState last;  ///< the same, unless it is a float sum
  int carry = ir::none;
  int result_list = 0;
  Register result;
};

struct Steps {
  std::vector<List> lists;  ///< the first fills in the constants, and the second is the root
  std::vector<Running> accumulators;
  int bytes = 0;  ///< of all registers
  int count = 0;
};

Steps translate(const ir::Stage& stage);

}  // namespace lazyfire::detail::cpu_backend::interpreter
