// Which product to run, for every backend: a kernel or BLAS, and then which call of BLAS.
//
// `c = a @ b` has shapes (..., m, k), (..., k, n) and (..., m, n), with equal batch shapes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/blas.h"
#include "lazyfire/device.h"
#include "lazyfire/dims.h"

namespace lazyfire::detail::jit {

/// The type in which BLAS is to multiply these, or nothing if a generated kernel is better. No axis
/// is empty.
std::optional<DType> type_for_blas(const Layout& a, const Layout& b, DType dtype);

/// Whether the dot product of two vectors is better computed by BLAS now than by a kernel later.
bool is_immediate_dot(std::int64_t length, std::int64_t a_stride, std::int64_t b_stride,
                      DType dtype, Device device);

/// Whether `addend + scale * (a @ b)` rounds the same as one gemm.
bool gemm_can_scale(const Layout& a, const Layout& b, DType dtype, double scale);

/// For fewer products of one matrix with vectors, packing it for gemm costs more than gemv does.
inline constexpr std::size_t fewest_gathered_products = 8;

/// No axis is empty, and `c` is apart from both operands.
struct ProductLayouts {
  const Layout& a;
  const Layout& b;
  const Layout& c;
  DType dtype;
  Device device;

  /// If `gemm_can_scale`: `c = scale * (a @ b)`, plus `c` if it `accumulates`.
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

/// A dot, a gemv or a gemm; or a batched gemm along the first batch axis for each position along
/// the others.
struct BlasProduct {
  std::variant<Dot, Gemv, Gemm> first;
  std::vector<BlasBatch> batch = {};
  bool has_vector = true;
  double work = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::optional<Gemv> partner = {};  ///< for `Blas::gemv_pair`

  void run(Blas& blas) const;

  /// "gemv", say, and its sizes, flags and strides.
  std::string name() const;
  std::string detail() const;
};

/// For layouts without obstacles. Their offsets count from these addresses, which may all be null.
BlasProduct choose_call(const ProductLayouts& layouts, const void* a, const void* b, void* c,
                        bool start_together);

}  // namespace lazyfire::detail::jit
