// Arrays as memory: transfers, and calls into libraries.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "core/backend.h"
#include "core/layout.h"
#include "core/support/function_ref.h"
#include "lazyfire/array.h"

namespace lazyfire::detail::jit {

/// A new C-ordered array with a copy of dense host memory.
Array upload(const void* host, const Dims& shape, DType dtype, Device device);

/// `x` itself if it is on `device` already, else a copy there.
Array transfer(Array x, Device device);

/// Every element of the storage behind `x`, which is no constant, in the type that it was made
/// with.
Array whole_storage(const Array& x);

/// Says that the only handle on `x` is about to go, although its holder cannot drop it yet. The
/// next kernel that computes it then need not store it. If that was wrong, it is only computed
/// twice.
void mark_temporary(const Array& x);

/// Runs a library routine now. `inputs` are evaluated first; `outputs` are arrays that the caller
/// has just made (by `uninitialized` or `copy`) and not yet used. `routine` gets the address of
/// element (0, 0, ...) of each, inputs first; strides are the arrays' own. `work` is a rough count
/// of operations: long calls run without the graph lock or the GIL, so `routine` must not touch
/// any Array. `name` appears in profiles.
void call_library(std::string_view name, std::initializer_list<const Array*> inputs,
                  std::initializer_list<const Array*> outputs, double work,
                  FunctionRef<void(Backend&, std::span<void* const>)> routine);

/// Numbers that depend on an array's data and that a loop would otherwise compute again and again.
enum class Fact : std::uint8_t { IndexRange, TrueCount };

/// `compute()`, or its earlier answer for this view if the values have not changed since.
Bounds remember(const Array& x, Fact fact, FunctionRef<Bounds()> compute);

/// The value of a 0-d array if the host can read it right now, without evaluating or waiting.
std::optional<Scalar> peek(const Array& x);

/// Whether the values are in memory, with no write queued.
bool is_evaluated(const Array& x);

}  // namespace lazyfire::detail::jit
