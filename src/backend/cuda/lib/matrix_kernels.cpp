#include "backend/cuda/lib/matrix_kernels.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr FixedKernel address_list{"list_addresses", R"(extern "C" __global__ void $(
    T* addresses, T first, T step, i64 count) {
  const i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) addresses[i] = first + i * step;
})"};

// In these two, an element is `parts` numbers.

constexpr FixedKernel corner_copy{"copy_corners", R"(extern "C" __global__ void $(
    T* to, const T* from, i64 rows, i64 columns, i64 row_step, i64 column_step, i64 matrix_step,
    i32 parts, bool conjugates, i64 elements) {
  const i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= elements) return;
  const i64 column = i / rows;
  const i64 source = i % rows * row_step + column % columns * column_step + column / columns * matrix_step;
  to[i * parts] = from[source * parts];
  if (parts == 2) to[2 * i + 1] = conjugates ? -from[2 * source + 1] : from[2 * source + 1];
})"};

/// A thread takes one column of the identity through the reflections I - tau v v', last to first.
/// Each v has a one on the diagonal, and zeros above it.
constexpr FixedKernel column_reflection{"reflect_columns", R"(extern "C" __global__ void $(
    T* q, const T* reflectors, const T* tau, i32 rows, i32 columns, i32 count, i32 parts, i64 threads) {
  const i64 thread = (i64)blockIdx.x * blockDim.x + threadIdx.x, matrix = thread / columns;
  if (thread >= threads) return;
  const i32 own = thread % columns;
  T* column = q + thread * rows * parts;
  for (i32 i = 0; i < rows * parts; ++i) column[i] = i == own * parts;
  for (i32 k = own < count ? own : count - 1; k >= 0; --k) {
    const T* v = reflectors + (matrix * columns + k) * rows * parts;
    const T* scale = tau + (matrix * count + k) * parts;
    T re = column[k * parts], im = parts == 2 ? column[2 * k + 1] : 0;
    for (i32 i = (k + 1) * parts; i < rows * parts; i += parts) {
      re += v[i] * column[i];
      if (parts == 1) continue;
      re += v[i + 1] * column[i + 1];
      im += v[i] * column[i + 1] - v[i + 1] * column[i];
    }
    const T scale_im = parts == 2 ? scale[1] : 0;
    const T step_re = scale[0] * re - scale_im * im, step_im = scale[0] * im + scale_im * re;
    column[k * parts] -= step_re;
    if (parts == 2) column[2 * k + 1] -= step_im;
    for (i32 i = (k + 1) * parts; i < rows * parts; i += parts) {
      column[i] -= step_re * v[i];
      if (parts == 1) continue;
      column[i] += step_im * v[i + 1];
      column[i + 1] -= step_re * v[i + 1] + step_im * v[i];
    }
  }
})"};

int parts_of(DType dtype) {
  return is_complex(dtype) ? 2 : 1;
}

}  // namespace

void list_addresses(FixedKernels& kernels, void** list, const void* first, std::int64_t step,
                    int count) {
  kernels.get(address_list, uint64)(grid_for(count), list, first, step, count);
}

void copy_corners(FixedKernels& kernels, const Call::Operand& to, const Call::Operand& from,
                  Turn turn) {
  const std::int64_t elements = to.shape.product();
  if (elements == 0) return;
  const Matrices target(to);
  const Matrices source(from);
  kernels.get(corner_copy, float64)(grid_for(elements), to.data, from.data, target.rows,
                                    target.columns, turn == Turn::None ? 1 : source.rows,
                                    turn == Turn::None ? source.rows : 1,
                                    std::int64_t{source.rows} * source.columns, parts_of(to.dtype),
                                    turn == Turn::Adjoint, elements);
}

void form_small_q(Gpu& gpu, FixedKernels& kernels, const Call& call) {
  const Matrices q(call.operands[0]);
  const std::size_t bytes = call.operands[0].shape.product() * itemsize(q.dtype);
  const Gpu::Scope scope(gpu);
  const Scratch reflectors(gpu, bytes);
  driver().copy(reflectors.data(), call.data(0), bytes, gpu.stream());
  const std::int64_t threads = q.count * q.columns;
  kernels.get(column_reflection, float64)(
      grid_for(threads), call.data(0), reflectors.data(), call.data(1), q.rows, q.columns,
      call.operands[1].shape.back(), parts_of(q.dtype), threads);
}

}  // namespace lazyfire::detail::cuda_backend
