#include "lazyfire/signal.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/fft.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"
#include "ops/common/stencil.h"

namespace lazyfire::signal {
namespace {

using namespace detail;

/// Whether `b` is the larger along these axes, as one has to be for the mode `Valid`.
bool second_is_larger(std::string_view name, const Array& a, const Array& b, const Dims& axes) {
  const auto covers = [&](const Array& x, const Array& y) {
    return std::ranges::all_of(axes, [&](std::int64_t i) { return x.shape()[i] >= y.shape()[i]; });
  };
  if (covers(a, b)) return false;
  if (covers(b, a)) return true;
  fail<ValueError>(
      "{}: for the mode 'valid' one operand must be at least as large as the other "
      "along every axis, but their shapes are {} and {}",
      name, a.shape(), b.shape());
}

/// The sum of each window times `weights`, from the last place or from the first.
Array weighted_windows(Array padded, const Array& weights, bool backwards) {
  const DType dtype = padded.dtype();
  const Stencil windows(padded, weights.shape());
  // A term for each weight is the quickest kernel, but recording it has to be repaid.
  constexpr std::int64_t always_unrolled = 64;
  constexpr std::int64_t results_for_each_term = 4096;
  if (windows.size() > always_unrolled && windows.shape().product() < results_for_each_term) {
    Array all = sliding_window_view(std::move(padded), weights.shape());
    return sum(std::move(all) * weights, {2, 3}, {.dtype = dtype});
  }
  padded = {};
  const Array listed = to_device(flattened(weights), cpu);
  Array total = zeros(windows.shape(), dtype, windows.device());
  for (std::int64_t i = 0; i < windows.size(); ++i) {
    const std::int64_t place = backwards ? windows.size() - 1 - i : i;
    total = std::move(total) + windows[place] * listed(place).item();
  }
  return total;
}

Array slide_2d(std::string_view name, Array a, Array b, ConvolveMode mode, Boundary boundary,
               Array fill, bool convolves) {
  if (a.ndim() != 2 || b.ndim() != 2) {
    fail<ValueError>("{}: both inputs must be 2-D, but their shapes are {} and {}", name, a.shape(),
                     b.shape());
  }
  const DType dtype = promote_types(a.dtype(), b.dtype());
  if (dtype == bool_ || dtype == float16 || a.size() == 0 || b.size() == 0) {
    fail<NotImplementedError>("{}: {} of shapes {} and {} is not supported", name, dtype, a.shape(),
                              b.shape());
  }
  const bool swaps = mode == ConvolveMode::Valid && second_is_larger(name, a, b, {0, 1});
  if (swaps) std::swap(a, b);
  if (fill.size() != 1 || (is_complex(fill.dtype()) && !is_complex(dtype))) {
    fail<ValueError>("{}: the fill value must be one {}, not {} of shape {}", name, dtype,
                     fill.dtype(), fill.shape());
  }
  a = in_c_order(as(std::move(a), dtype));
  b = as(std::move(b), dtype);
  if (!convolves && is_complex(dtype)) b = conj(std::move(b));
  if (mode != ConvolveMode::Valid) {
    std::vector<Ends<std::int64_t>> widths;
    for (const std::int64_t size : b.shape()) {
      const std::int64_t before = convolves ? size / 2 : (size - 1) / 2;
      widths.push_back(mode == ConvolveMode::Full ? Ends<std::int64_t>{size - 1, size - 1}
                                                  : Ends<std::int64_t>{before, size - 1 - before});
    }
    constexpr PadMode pad_modes[] = {PadMode::Constant, PadMode::Wrap, PadMode::Symmetric};
    const Array value = fill.item().cast(dtype);
    a = pad(std::move(a), widths, pad_modes[static_cast<int>(boundary)], {{{value, value}}, {}});
  }
  Array result =
      weighted_windows(std::move(a), convolves ? flip(std::move(b)) : std::move(b), convolves);
  return swaps && !convolves ? flip(std::move(result)) : std::move(result);
}

}  // namespace

Array convolve2d(Array a, Array b, ConvolveMode mode, Boundary boundary, Array fill) {
  return slide_2d("convolve2d", std::move(a), std::move(b), mode, boundary, std::move(fill), true);
}

Array correlate2d(Array a, Array b, ConvolveMode mode, Boundary boundary, Array fill) {
  return slide_2d("correlate2d", std::move(a), std::move(b), mode, boundary, std::move(fill),
                  false);
}

Array fftconvolve(Array a, Array b, ConvolveMode mode, const Axes& axes) {
  constexpr std::string_view name = "fftconvolve";
  if (a.ndim() != b.ndim()) {
    fail<ValueError>("{}: the shapes {} and {} have different ranks", name, a.shape(), b.shape());
  }
  if (a.ndim() == 0) return typed(std::move(a)) * typed(std::move(b));
  if (a.size() == 0 || b.size() == 0) return empty({0}, float64, a.device());
  const std::uint64_t named = axis_set(axes, name, a.ndim());
  if (named == 0) fail<ValueError>("{}: the list of axes cannot be empty", name);

  Dims transformed;
  Dims lengths;
  Dims full = a.shape();
  const bool is_real = !is_complex(a.dtype()) && !is_complex(b.dtype());
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [shorter, longer] = std::minmax({a.shape()[axis], b.shape()[axis]});
    if (has_axis(named, axis) && shorter > 1) {
      full[axis] = shorter + longer - 1;
      transformed.push_back(axis);
      lengths.push_back(fft::next_fast_len(full[axis], true));
    } else if (shorter == 1 || shorter == longer) {
      full[axis] = longer;
    } else {
      fail<ValueError>("{}: the shapes {} and {} are incompatible", name, a.shape(), b.shape());
    }
  }
  if (mode == ConvolveMode::Valid && second_is_larger(name, a, b, transformed)) std::swap(a, b);
  Dims shape = mode == ConvolveMode::Same ? a.shape() : full;
  for (const std::int64_t axis : transformed) {
    if (mode == ConvolveMode::Valid) shape[axis] = a.shape()[axis] - b.shape()[axis] + 1;
  }

  const auto spectrum = [&](Array x) {
    return (is_real ? fft::rfftn : fft::fftn)(std::move(x), lengths, transformed, {});
  };
  Array result = transformed.empty() ? std::move(a) * std::move(b)
                                     : (is_real ? fft::irfftn : fft::ifftn)(
                                           spectrum(std::move(a)) * spectrum(std::move(b)), lengths,
                                           transformed, {});
  for (int axis = 0; axis < shape.size(); ++axis) {
    result = narrowed(std::move(result), axis, {(full[axis] - shape[axis]) / 2, shape[axis]});
  }
  return jit::copy(std::move(result));
}

}  // namespace lazyfire::signal
