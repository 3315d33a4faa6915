// cuBLAS is column-major, so it sees each of our matrices transposed, and `c = a @ b` is asked for
// as `c' = b' @ a'`. A new handle has TF32 off, and we leave it so.
#include "backend/cuda/lib/cublas.h"

#include <array>

#include "backend/cuda/lib/operands.h"
#include "backend/cuda/lib/small_gemv.h"
#include "core/fail.h"
#include "lazyfire/scalar.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct BlasRoutines {
  LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CUDA_MEMBER, , )
};

struct Cublas {
  Library library{component::cublas, {component::cublas_lt}};
  LAZYFIRE_CUBLAS_API(LAZYFIRE_CUDA_ENTRY)

  // In the order of DType, from float32.
  std::array<BlasRoutines, 4> typed = {
      {{LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, S, dot)},
       {LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, D, dot)},
       {LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, C, dotu)},
       {LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, Z, dotu)}}};
};

const Cublas& cublas() {
  static const Cublas* const api = new Cublas;
  return *api;
}

const BlasRoutines& blas_routines(DType dtype) {
  return cublas().typed.at(static_cast<int>(dtype) - static_cast<int>(float32));
}

Transpose transposition(const BlasMatrix& matrix) {
  return matrix.transposed ? Transpose::Yes : Transpose::No;
}

/// How many elements lie between a matrix's first and its last, both included.
std::int64_t matrix_span(const BlasMatrix& matrix, std::int64_t rows, std::int64_t columns) {
  return matrix.transposed ? (columns - 1) * matrix.leading + rows
                           : (rows - 1) * matrix.leading + columns;
}

std::int64_t vector_span(std::int64_t length, std::int64_t increment) {
  return (length - 1) * increment + 1;
}

}  // namespace

void throw_failure(BlasStatus status, const char* function) {
  const char* const text = cublas().error_text.unchecked(status);
  if (status == BlasStatus::AllocationFailed) fail<MemoryError>("{} failed: {}", function, text);
  fail<DeviceError>("{} failed: {}", function, text);
}

class CudaBlas::Session {
 public:
  Session(CudaBlas& owner, DType dtype, PointerMode scalars = PointerMode::Host)
      : scope_(owner.gpu_), lock_(owner.mutex_) {
    const Cublas& api = cublas();
    if (owner.handle_ == nullptr && api.create.unchecked(&owner.handle_) != BlasStatus::Success) {
      // The handle's workspace does not come from our pool, which may hold all that is free.
      owner.handle_ = nullptr;
      owner.gpu_.trim();
      BlasHandle handle = nullptr;
      api.create(&handle);
      owner.handle_ = handle;
    }
    if (!owner.bound_to_stream_) api.set_stream(owner.handle_, owner.gpu_.stream());
    owner.bound_to_stream_ = true;
    api.set_pointer_mode(owner.handle_, scalars);
    // By default, three real products may stand for four, which loses a small imaginary part.
    api.set_math_mode(owner.handle_, is_complex(dtype) ? MathMode::Pedantic : MathMode::Default);
  }

 private:
  Gpu::Scope scope_;
  std::scoped_lock<std::mutex> lock_;
};

void CudaBlas::dot(const Dot& call) {
  const Session session(*this, call.dtype,
                        PointerMode::Device);  // a result on the host would be waited for
  const AlignedOperand x(gpu_, call.dtype, call.x.data, vector_span(call.n, call.x.increment));
  const AlignedOperand y(gpu_, call.dtype, call.y.data, vector_span(call.n, call.y.increment));
  const AlignedOperand result(gpu_, call.dtype, call.result, 1);
  blas_routines(call.dtype)
      .dot(handle_, call.n, x.data(), call.x.increment, y.data(), call.y.increment, result.data());
  result.write_back();
}

void CudaBlas::gemv(const Gemv& call) {
  if (try_small_gemv(kernels_, call)) return;
  const Session session(*this, call.dtype);
  const AlignedOperand a(gpu_, call.dtype, call.a.data, matrix_span(call.a, call.m, call.n));
  const AlignedOperand x(gpu_, call.dtype, call.x.data, vector_span(call.n, call.x.increment));
  const AlignedOperand y(gpu_, call.dtype, call.y, vector_span(call.m, call.y_increment));
  const bool column_major = call.a.transposed;
  blas_routines(call.dtype)
      .gemv(handle_, column_major ? Transpose::No : Transpose::Yes, column_major ? call.m : call.n,
            column_major ? call.n : call.m, one_of(call.dtype), a.data(), call.a.leading, x.data(),
            call.x.increment, any_zero.data(), y.data(), call.y_increment);
  y.write_back();
}

void CudaBlas::gemm(const Gemm& call) {
  gemm_batched(call, {});
}

void CudaBlas::gemm_batched(const Gemm& first, const BlasBatch& batch) {
  const Session session(*this, first.dtype);
  const std::int64_t others = batch.count - 1;
  const AlignedOperand a(gpu_, first.dtype, first.a.data,
                         matrix_span(first.a, first.m, first.k) + others * batch.a_stride);
  const AlignedOperand b(gpu_, first.dtype, first.b.data,
                         matrix_span(first.b, first.k, first.n) + others * batch.b_stride);
  const AlignedOperand c(gpu_, first.dtype, first.c,
                         (first.m - 1) * first.c_leading + first.n + others * batch.c_stride);
  const BlasRoutines& routines = blas_routines(first.dtype);
  if (batch.count == 1) {
    alignas(16) const Scalar scale = Scalar(first.scale).cast(first.dtype);
    routines.gemm(handle_, transposition(first.b), transposition(first.a), first.n, first.m,
                  first.k, words_of(scale), b.data(), first.b.leading, a.data(), first.a.leading,
                  first.accumulates ? one_of(first.dtype) : any_zero.data(), c.data(),
                  first.c_leading);
  } else {
    routines.gemm_batched(handle_, transposition(first.b), transposition(first.a), first.n, first.m,
                          first.k, one_of(first.dtype), b.data(), first.b.leading, batch.b_stride,
                          a.data(), first.a.leading, batch.a_stride, any_zero.data(), c.data(),
                          first.c_leading, batch.c_stride, batch.count);
  }
  c.write_back();
}

void CudaBlas::lu_batched(DType dtype, int n, void* const* matrices, int* pivots, int* info,
                          int count) {
  const Session session(*this, dtype);
  blas_routines(dtype).lu_batched(handle_, n, matrices, n, pivots, info, count);
}

void CudaBlas::lu_solve_batched(DType dtype, int n, int right_sides, const void* const* factors,
                                const int* pivots, void* const* solutions, int count) {
  const Session session(*this, dtype);
  int bad_argument = 0;
  blas_routines(dtype).lu_solve_batched(handle_, Transpose::No, n, right_sides, factors, n, pivots,
                                        solutions, n, &bad_argument, count);
  if (bad_argument != 0) fail<DeviceError>("getrsBatched refused argument {}", -bad_argument);
}

void CudaBlas::qr_batched(DType dtype, int m, int n, void* const* matrices, void* const* tau,
                          int count) {
  const Session session(*this, dtype);
  int bad_argument = 0;
  blas_routines(dtype).qr_batched(handle_, m, n, matrices, m, tau, &bad_argument, count);
  if (bad_argument != 0) fail<DeviceError>("geqrfBatched refused argument {}", -bad_argument);
}

}  // namespace lazyfire::detail::cuda_backend
