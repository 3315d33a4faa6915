#include "backend/cpu/lib/fft/roots.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lazyfire::detail::cpu_backend::fft {
namespace {

// Whole quarter turns are taken off first, so that the roots on the axes are exact.
std::complex<double> root_of_unity(std::int64_t k, std::int64_t order) {
  const std::int64_t quarters = (4 * k + order / 2) / order;
  const long double angle = std::numbers::pi_v<long double> / 2 *
                            static_cast<long double>(4 * k - quarters * order) /
                            static_cast<long double>(order);
  std::complex<double> root(static_cast<double>(std::cos(angle)),
                            static_cast<double>(-std::sin(angle)));
  for (std::int64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
  return root;
}

}  // namespace

Roots::Roots(std::int64_t order) {
  for (std::int64_t k = 0; k < std::min(order, fine_count); ++k) {
    fine_.push_back(root_of_unity(k, order));
  }
  for (std::int64_t k = 0; k < order; k += fine_count) coarse_.push_back(root_of_unity(k, order));
}

}  // namespace lazyfire::detail::cpu_backend::fft
