// Arrays as memory: transfers, and what the host reads directly.
#pragma once

#include <cstdint>
#include <optional>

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

/// The element at `offset` in the storage of a host array.
Scalar read_on_host(const Array& x, std::int64_t offset);

/// The dot product of two vectors in host memory, by BLAS and without a node.
Scalar dot_now(const Array& a, const Array& b);

/// Where `wanted` first occurs, if that is near the start of a long mask that the host can read
/// right now. A kernel would read all of it.
std::optional<std::int64_t> find_near_start(const Array& mask, bool wanted);

/// Numbers that depend on an array's data and that a loop would otherwise compute again and again.
enum class Fact : std::uint8_t { IndexRange, TrueCount };

/// `compute()`, or its earlier answer for this view if the values have not changed since.
Bounds remember(const Array& x, Fact fact, FunctionRef<Bounds()> compute);

/// The value of a 0-d array if the host can read it right now, without evaluating or waiting.
std::optional<Scalar> peek(const Array& x);

/// Whether the values are in memory, with no write queued.
bool is_evaluated(const Array& x);

}  // namespace lazyfire::detail::jit
