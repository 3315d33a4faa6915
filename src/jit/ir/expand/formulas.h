// Functions as straight-line primitives, for a backend to write out where it needs them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "jit/ir/ir.h"

namespace lazyfire::detail::ir {

struct Formula {
  /// Primitives, constants, and Arguments whose `immediate` is their position.
  std::vector<Instruction> code;
  std::vector<int> results;

  /// If set, the result means nothing for an argument of greater magnitude.
  std::optional<double> limit = std::nullopt;

  /// The results, from `write(instruction, operands)` for each instruction but the Arguments.
  template <class Value, class Write>
  std::vector<Value> apply(const std::vector<Value>& arguments, const Write& write) const {
    std::vector<Value> values;
    for (const Instruction& step : code) {
      std::vector<Value> operands;
      for (const int operand : step.operands) {
        if (operand != none) operands.push_back(values[operand]);
      }
      values.push_back(step.op == Op::Argument ? arguments[step.immediate]
                                               : write(step, std::move(operands)));
    }
    std::vector<Value> chosen;
    chosen.reserve(results.size());
    for (const int result : results) chosen.push_back(values[result]);
    return chosen;
  }
};

/// What `expand` makes of an elementwise operation. A complex argument or result counts as two.
Formula elementwise_formula(Op op, DType result, std::span<const DType> operands);

/// The commonest transcendental functions, with Fma, within 1 ULP for float64 and 3 for float32.
/// They are for backends on which a library call spills the vector registers.
std::optional<Formula> transcendental_formula(Op op, DType dtype);

}  // namespace lazyfire::detail::ir
