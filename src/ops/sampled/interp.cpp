// Piecewise linear interpolation: a binary search, then one kernel.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "jit/record/few.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sampled.h"
#include "lazyfire/sorting.h"
#include "ops/common/along.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;
using detail::pick;

Array safely_as(Array x, DType dtype) {
  return astype(std::move(x), dtype, false, Casting::Safe);
}

/// The line through knots `segment` and `segment + 1`, at `x`.
Array follow_segment(const Array& x, const Array& segment, const Array& xp, const Array& fp) {
  const Array x0 = pick(xp, segment);
  const Array f0 = pick(fp, segment);
  const Array x1 = pick(between(xp, 0, 1), segment);
  const Array f1 = pick(between(fp, 0, 1), segment);
  const Array slope = (f1 - f0) / (x1 - x0);
  const Array forward = slope * (x - x0) + f0;
  // An infinite knot makes NaN from one end, but may give an answer from the other.
  const Array backward = where(f0 == f1, f0, slope * (x - x1) + f1);
  return where(x == x0, f0, where(isnan(forward), backward, forward));
}

/// `after` counts the knots up to and including each `x`.
Array interpolate_real(const Array& x, const Array& after, const Array& xp, const Array& fp,
                       Array left, Array right) {
  Array inside = fp(-1);
  if (xp.size() > 1) {
    const Array segment = clip(after - 1, 0, xp.size() - 2);
    inside = where(after == xp.size(), where(isnan(x), x, std::move(inside)),
                   follow_segment(x, segment, xp, fp));
  }
  return where(x > xp(-1), std::move(right), where(x < xp(0), std::move(left), std::move(inside)));
}

/// The same for one point, with the knots in host memory.
double interpolate_point(double x, const double* xp, const double* fp, std::int64_t knots) {
  if (std::isnan(x) && knots > 1) return x;
  const std::int64_t after = std::upper_bound(xp, xp + knots, x) - xp;
  if (after == 0 || after == knots) return fp[after == 0 ? 0 : knots - 1];
  const std::int64_t i = after - 1;
  if (x == xp[i]) return fp[i];
  const double slope = (fp[i + 1] - fp[i]) / (xp[i + 1] - xp[i]);
  const double forward = slope * (x - xp[i]) + fp[i];
  if (!std::isnan(forward)) return forward;
  return fp[i] == fp[i + 1] ? fp[i] : slope * (x - xp[i + 1]) + fp[i + 1];
}

/// Loops look up one number at a time in a table.
std::optional<Array> look_up_number(const Array& x, const Array& xp, const Array& fp) {
  const auto is_table = [](const Array& knots) {
    return knots.dtype() == float64 && knots.strides()[0] == 1 &&
           detail::jit::are_few(1, knots.device());
  };
  if (x.ndim() > 0 || is_complex(x.dtype()) || xp.size() == 0 || !is_table(xp) || !is_table(fp)) {
    return std::nullopt;
  }
  using detail::jit::Export;
  const Export positions(xp, Export::Access::Read);
  const Export values(fp, Export::Access::Read);
  return detail::Internals::placed_constant(
      interpolate_point(x.item<double>(), static_cast<const double*>(positions.data()),
                        static_cast<const double*>(values.data()), xp.size()),
      cpu);
}

/// Brings the knots into one period, in order, with one more beyond each end.
void wrap_knots(Array& xp, Array& fp, double period) {
  xp = remainder(std::move(xp), period);
  const Array order = argsort(xp);
  xp = pick(std::move(xp), order);
  fp = pick(std::move(fp), order);
  xp = concatenate({between(xp, 0, -1) - period, xp, between(xp, 0, 0, 1) + period});
  fp = concatenate({between(fp, 0, -1), fp, between(fp, 0, 0, 1)});
}

}  // namespace

Array interp(Array x, Array xp, Array fp, InterpOptions options) {
  if (xp.ndim() != 1 || xp.shape() != fp.shape()) {
    fail<ValueError>("interp: xp and fp must be vectors of one length, not of shapes {} and {}",
                     xp.shape(), fp.shape());
  }
  if (!options.left && !options.right && !options.period) {
    if (std::optional<Array> number = look_up_number(x, xp, fp)) return *std::move(number);
  }
  const DType dtype = is_complex(fp.dtype()) ? complex128 : float64;
  x = safely_as(std::move(x), float64);
  xp = safely_as(std::move(xp), float64);
  fp = as(std::move(fp), dtype);
  if (options.period) {
    if (*options.period == 0) fail<ValueError>("interp: the period must not be zero");
    x = remainder(std::move(x), std::abs(*options.period));
    wrap_knots(xp, fp, std::abs(*options.period));
    options.left = options.right = std::nullopt;
  }
  if (xp.size() == 0) fail<ValueError>("interp: there are no sample points");

  eval(xp, fp);
  const Array left = options.left ? safely_as(options.left->item(), dtype) : Array(fp(0));
  const Array right = options.right ? safely_as(options.right->item(), dtype) : Array(fp(-1));
  const Array after = searchsorted(xp, x, Side::Right);
  if (dtype == float64)
    return detail::scalar_if_0d(interpolate_real(x, after, xp, fp, left, right));
  return detail::jit::elementwise(
      detail::Op::Complex, dtype, interpolate_real(x, after, xp, real(fp), real(left), real(right)),
      interpolate_real(x, after, xp, imag(fp), imag(left), imag(right)));
}

}  // namespace lazyfire
