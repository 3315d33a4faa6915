#include "ops/linalg/matrices.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"

namespace lazyfire::detail {
namespace {

// LAPACK works out the size of its workspace in 32 bits, and would write far past one that has
// wrapped. This is the largest that its manual asks for, with blocks of up to 64.
double largest_workspace(const Call& call, const Array& a, jit::Outputs outputs) {
  const auto k = static_cast<double>(std::min(rows_in(a), columns_in(a)));
  const auto longer = static_cast<double>(std::max(rows_in(a), columns_in(a)));
  switch (call.routine) {
    case Routine::Qr:
    case Routine::FormQ: return 64 * static_cast<double>(rows_in(a));
    case Routine::Eigh: return (call.attributes[1] != 0 ? 2 * k * k : 0) + 66 * k;
    case Routine::Svd: {
      if (outputs.begin()[1].shape.product() == 0) return 256 * k;
      const int squares = is_complex(a.dtype()) ? 5 : 6 * longer >= 11 * k - 6 ? 4 : 3;
      return std::max(squares * k * k + 8 * k, 256 * k);
    }
    default: return 0;
  }
}

bool has_succeeded(const Array& status) {
  return std::ranges::all_of(status.to_vector<std::int32_t>(),
                             [](std::int32_t code) { return code == 0; });
}

}  // namespace

bool is_well_scaled(const Array& a) {
  constexpr double limit = 1e140;  // whose square is still far from the ends of the range
  const Array peak = astype(max(absolute(a), Dims{-2, -1}), float64);
  return all((peak < limit) & ((peak > 1 / limit) | (peak == 0))).item<bool>();
}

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
  return as(matrix_transpose(std::move(a)), dtype);
}

Array from_columns(Array columns, DType dtype) {
  return jit::copy(to_columns(std::move(columns), dtype));
}

void require_success(const Array& status, std::string_view message) {
  if (!has_succeeded(status)) fail<LinAlgError>("{}", message);
}

std::vector<Array> call_lapack(Call call, std::span<Array> inputs, jit::Outputs outputs,
                               bool at_once) {
  const Array& columns = inputs[0];
  const Device device = columns.device();
  if (columns.size() == 0) {
    std::vector<Array> results{columns};
    for (const Call::Operand& output : outputs) {
      results.push_back(zeros(output.shape, output.dtype, device));
    }
    return results;
  }
  const std::int64_t m = columns_in(columns);
  const std::int64_t n = rows_in(columns);
  if (std::max(m, n) > INT32_MAX || largest_workspace(call, columns, outputs) > INT32_MAX) {
    fail<ValueError>("{}: a matrix of {} by {} is too large for LAPACK's 32-bit sizes",
                     info(call.routine).name, m, n);
  }
  double elements = 0;
  for (const Array& input : inputs) elements += static_cast<double>(input.size());
  for (const Call::Operand& output : outputs)
    elements += static_cast<double>(output.shape.product());
  call.work = elements * static_cast<double>(std::min(m, n) + 100);
  backend(device).open_algebra();
  if (traits_of(device).is_host || !at_once || call.routine == Routine::LuSolve) {
    return jit::call_routine(std::move(call), inputs, outputs, at_once);
  }
  // A GPU's library promises nothing for extreme values, and may even spin. Nor need it converge
  // where LAPACK does.
  if (is_well_scaled(columns)) {
    if (call.routine == Routine::Lu || call.routine == Routine::Cholesky) {
      return jit::call_routine(std::move(call), inputs, outputs, true);
    }
    Array spoilt = columns;
    std::vector<Array> results = jit::call_routine(call, {&spoilt, 1}, outputs, true);
    if (has_succeeded(results.back())) return results;
  }
  backend(cpu).open_algebra();
  return jit::call_on_host(std::move(call), inputs, outputs, true);
}

}  // namespace lazyfire::detail
