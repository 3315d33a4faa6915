// LU and Cholesky for batches of small matrices. `T` is double or its complex type.
//
// OpenBLAS takes a global lock for scratch memory in each such call. That costs more than the
// arithmetic, and makes threads wait for each other.
#pragma once

#include <cstdint>

namespace lazyfire::detail::cpu_backend {

inline constexpr int largest_small_matrix = 12;

/// As getrf and potrf. They return false, with `a` untouched, if a pivot is so doubtful that
/// rounding decides whether the matrix is singular. LAPACK then has the last word, as in NumPy.
template <class T>
bool small_lu(T* a, int n, std::int32_t* pivots);
template <class T>
bool small_cholesky(T* a, int n, bool upper);

/// As getrs.
template <class T>
void small_lu_solve(const T* factors, int n, const std::int32_t* pivots, T* b, int right_sides);

}  // namespace lazyfire::detail::cpu_backend
