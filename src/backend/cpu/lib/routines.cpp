#include "backend/cpu/lib/routines.h"
#include "backend/cpu/lib/streams/streams.h"

#include <algorithm>
#include <complex>

namespace lazyfire::detail::cpu_backend {
namespace {

template <class Real>
void multiply_rows(const Call& call) {
  const Dims& shape = call.operands[0].shape;
  const std::int64_t columns = shape.product() / shape[0];
  const std::int64_t step = call.operands[1].shape == shape ? columns : 0;
  const auto* factors = call.data<std::complex<Real>>(0);
  auto* totals = call.data<std::complex<Real>>(1);
  std::copy_n(factors, columns, totals);
  for (std::int64_t row = 1; row < shape[0]; ++row, totals += step) {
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

void draw_from_stream(const Call& call) {
  auto* const state = call.data<std::uint64_t>(0);
  const std::span values(call.data<double>(1), call.operands[1].shape.product());
  switch (static_cast<Stream>(call.attributes[0])) {
    case Stream::PcgUniform: return pcg_uniform(state, values);
    case Stream::PcgNormal:
      return pcg_normal(state, values, reinterpret_cast<void*>(call.attributes[1]));
    case Stream::TwisterUniform: return twister_uniform(state, values);
    case Stream::TwisterNormal: return twister_normal(state, values);
  }
}

void complex_product(const Call& call) {
  (call.operands[0].dtype == complex64 ? multiply_rows<float> : multiply_rows<double>)(call);
}

}  // namespace

RoutineTable host_routines() {
  RoutineTable table{{Routine::ComplexProduct, complex_product},
                     {Routine::Draw, draw_from_stream},
                     {Routine::Fourier, fourier_transform},
                     {Routine::RunningRank, running_rank},
                     {Routine::SparseProduct, sparse_product}};
  table.merge(sorting_routines());
  table.merge(factorisation_routines());
  return table;
}

}  // namespace lazyfire::detail::cpu_backend
