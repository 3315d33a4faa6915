// Sparse matrices in compressed rows, and their products with dense arrays.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "lazyfire/array.h"

namespace lazyfire::sparse {

/// Row `i` has the values `data(k)` in the columns `indices(k)`, for `k` from `indptr(i)` up to
/// `indptr(i + 1)`. Columns may come in any order, and repeated ones add up.
///
/// Like an Array it is a handle. The values may be written to, but the pattern is fixed.
class CsrArray {
 public:
  /// Shares `data`, and copies the indices. Throws ValueError if one is out of range. Without a
  /// shape there are as many columns as the indices need.
  CsrArray(Array data, Array indices, Array indptr, const std::optional<Dims>& shape = {});

  /// Entries at the same place are added.
  static CsrArray from_triplets(Array data, Array rows, Array columns,
                                const std::optional<Dims>& shape = {});
  static CsrArray from_dense(Array matrix);

  const Array& data() const { return data_; }
  const Array& indices() const;
  const Array& indptr() const;
  const Dims& shape() const;
  DType dtype() const { return data_.dtype(); }
  Device device() const { return data_.device(); }
  std::int64_t nnz() const { return data_.size(); }

  /// The same pattern with other values, as in `a.with_data(2 * a.data())`.
  CsrArray with_data(Array data) const;

  /// With a copy of the values. Its pattern is worked out once, and kept.
  CsrArray transpose() const;

  Array to_dense() const;

 private:
  struct Pattern;
  CsrArray(std::shared_ptr<Pattern> pattern, Array data);

  std::shared_ptr<Pattern> pattern_;
  Array data_;
};

/// The dense operand is a vector or a matrix.
Array matmul(const CsrArray& a, Array b);
Array matmul(Array a, const CsrArray& b);

/// `matmul(CsrArray(data, indices, indptr, shape), b)`, for a matrix that is used once. On the CPU
/// it runs at once, and copies nothing.
Array matmul(Array data, Array indices, Array indptr, const Dims& shape, Array b);

/// Each entry times the element in its place of `factors`, which broadcasts to the shape: a number,
/// a row, a column or a matrix.
CsrArray multiply(const CsrArray& a, Array factors);

}  // namespace lazyfire::sparse
