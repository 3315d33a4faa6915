// Matrix factorisations, as LAPACK and cuSOLVER both provide them.
#pragma once

#include <cstdint>

#include "lazyfire/dtype.h"

namespace lazyfire::detail {

/// Every pointer is to device memory. Matrices are dense and column-major, so the leading dimension
/// is the row count, and those of a batch follow each other, as do their vectors. No size is zero.
///
/// `info` gets one number per matrix: 0 on success, else LAPACK's positive code.
class Lapack {
 public:
  /// `count` matrices of `rows` by `columns`. Below, k is the smaller of the two.
  struct Batch {
    DType dtype = float64;  ///< float64 or complex128: NumPy too factorises in double precision
    std::int64_t count = 1;
    int rows = 0;
    int columns = 0;
  };

  enum class Triangle : std::uint8_t { Lower, Upper };
  enum class Vectors : std::uint8_t { None, Reduced, Full };

  virtual ~Lapack() = default;

  /// getrf, in place, on square matrices. Each has `rows` pivots, which count from 1.
  virtual void lu(const Batch& batch, void* a, std::int32_t* pivots, std::int32_t* info) = 0;

  /// getrs: overwrites each `b`, which is `rows` by `right_sides`, with the solution of `a x = b`.
  virtual void lu_solve(const Batch& batch, const void* factors, const std::int32_t* pivots,
                        void* b, int right_sides) = 0;

  /// potrf, in place. The other triangle is not read, and is unspecified afterwards.
  virtual void cholesky(const Batch& batch, Triangle triangle, void* a, std::int32_t* info) = 0;

  /// geqrf, in place, with k scale factors in each `tau`.
  virtual void qr(const Batch& batch, void* a, void* tau) = 0;

  /// orgqr or ungqr, in place: Q from the reflectors in the first columns of `a`.
  /// `rows >= columns >= reflectors`, and each `tau` has `reflectors` elements.
  virtual void form_q(const Batch& batch, int reflectors, void* a, const void* tau) = 0;

  /// gesdd or an equivalent, for any shape. Destroys `a` and gives k descending `values`. Reduced:
  /// `u` is `rows` by k and `vh` is k by `columns`. Full: both are square. None: both are null.
  virtual void svd(const Batch& batch, Vectors vectors, void* a, double* values, void* u, void* vh,
                   std::int32_t* info) = 0;

  /// syevd or heevd: ascending `values`. `a` becomes the eigenvectors, or else is destroyed.
  virtual void eigh(const Batch& batch, Triangle triangle, bool with_vectors, void* a,
                    double* values, std::int32_t* info) = 0;

  /// geev, on finite matrices. Destroys `a`. `values` are complex128 for either dtype. `vectors`
  /// may be null; it gets the right eigenvectors in the batch's dtype. If that is real, a conjugate
  /// pair shares two columns: the real and the imaginary part of the first, whose eigenvalue has
  /// the positive imaginary part.
  virtual void eig(const Batch& batch, void* a, void* values, void* vectors,
                   std::int32_t* info) = 0;
};

}  // namespace lazyfire::detail
