// Checking batches of matrices, and moving them to and from LAPACK's layout.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "jit/record/calls.h"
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

/// Matrices for LAPACK: column-major ones have the last two axes swapped.
Array to_columns(Array a, DType dtype);

/// The reverse: C-ordered matrices from column-major ones.
Array from_columns(Array columns, DType dtype);

/// Throws LinAlgError with this message if any matrix's status is not zero.
void require_success(const Array& status, std::string_view message);

/// Whether every matrix is finite, and needs no scaling before its elements are squared. None is
/// empty.
bool is_well_scaled(const Array& a);

/// Calls a routine of LAPACK on inputs in `to_columns` form, as `jit::call_routine` does. If the
/// first is empty nothing runs, and the outputs are zeros.
std::vector<Array> call_lapack(Call call, std::span<Array> inputs, jit::Outputs outputs,
                               bool at_once);

/// The inverses in double precision, all NaN where a matrix is singular.
Array inverse_or_nan(Array a);

}  // namespace lazyfire::detail
