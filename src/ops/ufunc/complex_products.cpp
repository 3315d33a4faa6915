#include "ops/ufunc/complex_products.h"

#include <algorithm>
#include <complex>

#include "jit/record/memory.h"
#include "jit/record/primitives.h"
#include "lazyfire/views.h"

namespace lazyfire::detail {
namespace {

// `step` is how far each row of results is from the one before: 0 if it replaces that one.
template <class Real>
void multiply_rows(std::span<void* const> data, std::int64_t rows, std::int64_t columns,
                   std::int64_t step) {
  const auto* factors = static_cast<const std::complex<Real>*>(data[0]);
  auto* totals = static_cast<std::complex<Real>*>(data[1]);
  std::copy_n(factors, columns, totals);
  for (std::int64_t row = 1; row < rows; ++row, totals += step) {
    factors += columns;
    for (std::int64_t i = 0; i < columns; ++i) {
      const std::complex<Real> a = totals[i];
      const std::complex<Real> b = factors[i];
      // NumPy's formula, without the recovery of infinities that the operator has.
      totals[i + step] = {a.real() * b.real() - a.imag() * b.imag(),
                          a.real() * b.imag() + a.imag() * b.real()};
    }
  }
}

}  // namespace

Array multiply_in_sequence(Array x, bool keeps_partial_products) {
  const Device device = x.device();
  const Array factors = jit::transfer(ascontiguousarray(std::move(x)), cpu);
  const Dims& shape = factors.shape();
  const Array totals = jit::uninitialized(
      keeps_partial_products ? shape : Dims(shape.begin() + 1, shape.end()), factors.dtype(), cpu);
  const std::int64_t columns = factors.size() / shape[0];
  const auto run = factors.dtype() == complex64 ? multiply_rows<float> : multiply_rows<double>;
  jit::call_library("prod", {&factors}, {&totals}, 30 * static_cast<double>(factors.size()),
                    [&](Backend&, std::span<void* const> data) {
                      run(data, shape[0], columns, keeps_partial_products ? columns : 0);
                    });
  return jit::transfer(totals, device);
}

}  // namespace lazyfire::detail
