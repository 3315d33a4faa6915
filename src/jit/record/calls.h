// The primitive that records a call of a library routine.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "core/graph.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::jit {

using Outputs = std::initializer_list<Call::Operand>;

/// `call` has no operands yet. There are at most four inputs, with any strides. Gives the inputs
/// that the routine overwrites, as new arrays, and then the outputs; the first is not empty.
///
/// The results are lazy, unless the caller says that it needs one `at_once` to raise its errors.
std::vector<Array> call_routine(Call call, std::span<Array> inputs, Outputs outputs,
                                bool at_once = false);

/// The same with the CPU's routine, on copies.
std::vector<Array> call_on_host(Call call, std::span<Array> inputs, Outputs outputs, bool at_once);

/// The node of the first result. Needs the graph lock, and inputs that are prepared and stored.
NodeRef call_node(Call call, std::span<Array> inputs, Outputs outputs);

}  // namespace lazyfire::detail::jit
