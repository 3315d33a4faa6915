// Chooses the BLAS call for a matrix product from its operands' strides, for every backend.
#pragma once

#include <string>

#include "core/backend.h"
#include "lazyfire/dims.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail::jit {

/// `c = a @ b` with shapes (..., m, k), (..., k, n) and (..., m, n): equal batch shapes, no empty
/// axis, and `c` apart from both operands. Offsets count from the addresses given to `multiply`.
struct ProductLayouts {
  const Layout& a;
  const Layout& b;
  const Layout& c;
  DType dtype;
  Device::Kind device;

  /// For one real product of two matrices only: `c = scale * (a @ b)`, plus `c` if it
  /// `accumulates`.
  double scale = 1;
  bool accumulates = false;
};

/// Which layouts BLAS cannot address. A C-ordered one it always can.
struct ProductObstacles {
  bool a = false;
  bool b = false;
  bool c = false;
};
ProductObstacles find_obstacles(const ProductLayouts& layouts);

/// Runs a product that has no obstacles, and counts it. May run without the graph lock.
void multiply(Backend& backend, const ProductLayouts& layouts, const void* a, const void* b,
              void* c);

/// The call that `multiply` would make: "gemv", say, and its sizes, flags and strides.
struct ProductDescription {
  std::string name;
  std::string detail;
};
ProductDescription describe(const ProductLayouts& layouts, bool same_memory);

}  // namespace lazyfire::detail::jit
