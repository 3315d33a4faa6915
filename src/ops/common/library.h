// Preparing arrays for a library routine.
#pragma once

#include <utility>

#include "jit/record/memory.h"
#include "jit/record/primitives.h"

namespace lazyfire::detail {

/// `x` in a storage and in C order, for a routine that only reads it. Copies only if it must.
inline Array dense_input(Array x) {
  if (!Internals::is_constant(x) && is_dense(Internals::layout(x))) return x;
  return jit::copy(std::move(x));
}

}  // namespace lazyfire::detail
