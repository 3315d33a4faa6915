// Checking batches of matrices, and moving them to and from LAPACK's layout.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "core/lapack.h"
#include "core/support/function_ref.h"
#include "lazyfire/array.h"

namespace lazyfire::detail {

/// NumPy's two types for a factorisation.
struct Precision {
  DType working;  ///< float64 or complex128
  DType result;
};

/// Throws TypeError for float16.
Precision precision_of(std::string_view operation, DType a, DType b = float32);

/// The distance from 1 to the next number; for an integer type, in float64.
double epsilon_of(DType dtype);

/// These throw LinAlgError.
void require_matrices(std::string_view operation, const Array& a);
void require_square(std::string_view operation, const Array& a);

inline std::int64_t rows_in(const Array& a) {
  return a.shape()[a.ndim() - 2];
}
inline std::int64_t columns_in(const Array& a) {
  return a.shape().back();
}

/// The batch axes of `a`, then `tail`.
Dims batch_shape(const Array& a, std::initializer_list<std::int64_t> tail = {});

/// The conjugate transpose of each matrix.
Array adjoint(Array a);

/// Identity matrices of `rows` by `columns`, one for each matrix in `a`.
Array identities(const Array& a, std::int64_t rows, std::int64_t columns, DType dtype);

/// A fresh column-major copy, which as a C-ordered array has the last two axes swapped.
Array to_columns(Array a, DType dtype);

/// The reverse: C-ordered matrices from column-major ones.
Array from_columns(Array columns, DType dtype);

/// A place for one status code per matrix, and whether any of them is a failure.
Array new_status(const Array& a);
bool has_failure(const Array& status);

/// Runs `routine` on the batch that the first of `outputs` holds, in `to_columns` form, unless that
/// is empty. The addresses are those of `outputs`.
void run_lapack(std::string_view name, std::initializer_list<const Array*> outputs,
                FunctionRef<void(Lapack&, const Lapack::Batch&, std::span<void* const>)> routine);

/// The inverses in double precision, all NaN where a matrix is singular.
Array inverse_or_nan(Array a);

}  // namespace lazyfire::detail
