#include "ops/linalg/matrices.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"

namespace lazyfire::detail {

Precision precision_of(std::string_view operation, DType a, DType b) {
  if (a == float16 || b == float16) {
    fail<TypeError>("{}: array type float16 is unsupported in linalg", operation);
  }
  const bool single = real_type(a) == float32 && real_type(b) == float32;
  if (is_complex(a) || is_complex(b)) return {complex128, single ? complex64 : complex128};
  return {float64, single ? float32 : float64};
}

double epsilon_of(DType dtype) {
  if (dtype == float16) return 0x1p-10;
  return real_type(dtype) == float32 ? 0x1p-23 : 0x1p-52;
}

void require_matrices(std::string_view operation, const Array& a) {
  if (a.ndim() < 2) {
    fail<LinAlgError>("{}: the array must be at least two-dimensional, not of shape {}", operation,
                      a.shape());
  }
}

void require_square(std::string_view operation, const Array& a) {
  require_matrices(operation, a);
  if (rows_in(a) != columns_in(a)) {
    fail<LinAlgError>("{}: the last two axes of shape {} must be square", operation, a.shape());
  }
}

Dims batch_shape(const Array& a, std::initializer_list<std::int64_t> tail) {
  Dims shape(a.shape().begin(), a.shape().end() - 2);
  for (const std::int64_t extent : tail) shape.push_back(extent);
  return shape;
}

Array adjoint(Array a) {
  return matrix_transpose(is_complex(a.dtype()) ? conjugate(std::move(a)) : std::move(a));
}

Array identities(const Array& a, std::int64_t rows, std::int64_t columns, DType dtype) {
  return jit::copy(
      broadcast_to(eye(rows, columns, 0, dtype, a.device()), batch_shape(a, {rows, columns})));
}

Array to_columns(Array a, DType dtype) {
  return jit::copy(as(matrix_transpose(std::move(a)), dtype));
}

Array from_columns(Array columns, DType dtype) {
  return to_columns(std::move(columns), dtype);
}

Array new_status(const Array& a) {
  // Nothing runs on empty matrices, so nothing would write their status.
  return a.size() == 0 ? zeros(batch_shape(a), int32, a.device())
                       : jit::uninitialized(batch_shape(a), int32, a.device());
}

bool has_failure(const Array& status) {
  const std::vector<std::int32_t> codes = status.to_vector<std::int32_t>();
  return std::any_of(codes.begin(), codes.end(), [](std::int32_t code) { return code != 0; });
}

void run_lapack(std::string_view name, std::initializer_list<const Array*> outputs,
                FunctionRef<void(Lapack&, const Lapack::Batch&, std::span<void* const>)> routine) {
  const Array& columns = **outputs.begin();
  if (columns.size() == 0) return;
  const std::int64_t m = columns_in(columns);
  const std::int64_t n = rows_in(columns);
  if (std::max(m, n) > INT32_MAX) {
    fail<ValueError>("{}: a matrix of {} by {} is too large for LAPACK", name, m, n);
  }
  const Lapack::Batch batch{columns.dtype(), columns.size() / (m * n), static_cast<int>(m),
                            static_cast<int>(n)};
  double elements = 0;
  for (const Array* output : outputs) elements += static_cast<double>(output->size());
  const double work = elements * static_cast<double>(std::min(m, n) + 100);
  jit::call_library(name, {}, outputs, work, [&](Backend& device, std::span<void* const> data) {
    routine(device.lapack(), batch, data);
  });
}

}  // namespace lazyfire::detail
