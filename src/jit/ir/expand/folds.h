// What each fold computes. A backend decides only which lane or thread takes which elements.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jit/ir/expand/formulas.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::ir {

/// A state of one or more real values, and the functions that combine it.
struct Fold {
  std::string name;           ///< an identifier that no other fold has
  std::vector<Scalar> start;  ///< the state before any element. Taking `start[0]` changes nothing.
  Formula take;               ///< (state, element, its position if there is one) -> state
  Formula merge;              ///< (state, state) -> state
  Formula result;             ///< (state) -> the instruction's value
};

/// The state is the value so far, so `merge` also serves scans and scatters.
Fold plain_fold(Op combine, DType dtype);

/// For a Reduce or a Scan in `stage`. Each state has to take its elements by ascending position.
Fold fold_of(const Stage& stage, const Instruction& instruction);

/// A float sum whose error does not grow with its length. A backend takes either the elements into
/// it or the plain sums of short runs of them. It carries its rounding errors along, unless it
/// `may_widen` float32 to float64.
Fold accurate_sum(DType dtype, bool may_widen);

}  // namespace lazyfire::detail::ir
