// Convolution and correlation, as fused sums over sliding windows.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/sampled.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"

namespace lazyfire {
namespace {

using detail::as;
using detail::between;
using detail::fail;

/// A row for each tap, so that neighbouring sums read neighbouring elements.
Array windows_of(Array signal, const Array& taps) {
  const std::int64_t count = signal.size() - taps.size() + 1;
  return sliding_window_view(std::move(signal), {count});
}

Array window_products(Array signal, const Array& taps) {
  return windows_of(std::move(signal), taps) * detail::laid_along(taps, 0, 2);
}

Array sum_windows(Array products) {
  const DType dtype = products.dtype();
  return sum(std::move(products), 0, {.dtype = dtype});
}

/// The `count` sums in which the taps hang over the start of the signal, the farthest first.
Array overhanging_sums(const Array& signal, const Array& taps, std::int64_t count) {
  const Device device = signal.device();
  const Array padded =
      concatenate({zeros({count}, signal.dtype(), device), between(signal, 0, 0, taps.size() - 1)});
  eval(padded);
  // The padding must add nothing, but zero times such a tap is NaN.
  const bool needs_mask = is_inexact(taps.dtype()) && !all(isfinite(taps)).item<bool>();
  // A band of sums leaves out the taps that meet only padding in it.
  constexpr std::int64_t shortest_band = 512;
  const std::int64_t bands = std::clamp<std::int64_t>(count / shortest_band, 1, 8);
  std::vector<Array> sums;
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t end = count * (band + 1) / bands;
    const std::int64_t first = count * band / bands + count - end;
    const Array used = between(taps, 0, count - end);
    const Array stretch = between(padded, 0, first, end + taps.size() - 1);
    Array products = window_products(stretch, used);
    if (needs_mask) {
      Array is_signal = detail::jit::iota({stretch.size()}, int64, device) >= count - first;
      products = where(windows_of(std::move(is_signal), used), products, 0);
    }
    sums.push_back(sum_windows(std::move(products)));
  }
  return bands == 1 ? std::move(sums[0]) : concatenate(std::move(sums));
}

/// The dot product of `taps` with each window of `signal`, which is at least as long.
Array slide(Array signal, Array taps, ConvolveMode mode) {
  const DType dtype = promote_types(signal.dtype(), taps.dtype());
  const DType working = dtype == float16 ? float32 : dtype;
  signal = as(std::move(signal), working);
  taps = ascontiguousarray(as(std::move(taps), working));
  eval(signal, taps);  // both are read many times

  const std::int64_t overhang = mode == ConvolveMode::Valid ? 0 : taps.size() - 1;
  const std::int64_t before = mode == ConvolveMode::Same ? taps.size() / 2 : overhang;
  const std::int64_t after = mode == ConvolveMode::Same ? overhang - before : overhang;
  std::vector<Array> pieces;
  if (before > 0) pieces.push_back(overhanging_sums(signal, taps, before));
  pieces.push_back(sum_windows(window_products(signal, taps)));
  if (after > 0) {
    pieces.push_back(flip(overhanging_sums(flip(signal), ascontiguousarray(flip(taps)), after)));
  }
  return as(pieces.size() == 1 ? std::move(pieces[0]) : concatenate(std::move(pieces)), dtype);
}

void require_sequences(std::string_view operation, const Array& a, const Array& v) {
  if (a.ndim() != 1 || v.ndim() != 1 || a.size() == 0 || v.size() == 0) {
    fail<ValueError>("{}: expected two non-empty vectors, got shapes {} and {}", operation,
                     a.shape(), v.shape());
  }
}

}  // namespace

Array convolve(Array a, Array v, ConvolveMode mode) {
  a = atleast_1d(std::move(a));
  v = atleast_1d(detail::beside("convolve", std::move(v), a));
  require_sequences("convolve", a, v);
  if (v.size() > a.size()) std::swap(a, v);
  return slide(std::move(a), flip(std::move(v)), mode);
}

Array correlate(Array a, Array v, ConvolveMode mode) {
  require_sequences("correlate", a, v);
  if (is_complex(v.dtype())) v = conjugate(std::move(v));
  if (a.size() >= v.size()) return slide(std::move(a), std::move(v), mode);
  return ascontiguousarray(flip(slide(std::move(v), std::move(a), mode)));
}

}  // namespace lazyfire
