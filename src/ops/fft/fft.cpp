// Every transform is a series of calls along one axis each, and a lazy scaling.
#include "lazyfire/fft.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "core/support/smooth_length.h"
#include "jit/record/calls.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"

namespace lazyfire::fft {
namespace {

using namespace detail;

enum class Kind : std::uint8_t { Forward, Inverse, FromReal, ToReal };

bool is_inverse(Kind kind) {
  return kind == Kind::Inverse || kind == Kind::ToReal;
}

/// `x` cut to `length` along the axis, or followed by zeros.
Array fitted(Array x, int axis, std::int64_t length) {
  Dims missing = x.shape();
  if (missing[axis] >= length) return narrowed(std::move(x), axis, {0, length});
  missing[axis] = length - missing[axis];
  std::vector<Array> pieces(2);
  pieces[1] = zeros(missing, x.dtype(), x.device());
  pieces[0] = std::move(x);
  return jit::concatenate(std::move(pieces), axis, c_order(missing.size()));
}

/// The unscaled transform, with its axes in memory as those of `x` are.
Array along_axis(Array x, Kind kind, std::int64_t length, int axis) {
  const DType precision = real_type(inexact_type(x.dtype())) == float64 ? float64 : float32;
  const DType pairs = promote_types(precision, complex64);
  const Dims kept = kept_order(Internals::layout(x));
  Dims order = kept;
  int place = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  if (kind == Kind::FromReal || kind == Kind::ToReal) {
    order.erase(place);
    order.push_back(axis);
    place = order.size() - 1;
  }
  x = as(jit::turned(std::move(x), order), kind == Kind::FromReal ? precision : pairs);
  x = fitted(std::move(x), place, kind == Kind::ToReal ? length / 2 + 1 : length);

  Call::Operand result{x.shape(), kind == Kind::ToReal ? precision : pairs};
  result.shape[place] = kind == Kind::FromReal ? length / 2 + 1 : length;
  const Call call{Routine::Fourier,
                  {place, is_inverse(kind)},
                  static_cast<double>(x.size()) * std::log2(static_cast<double>(length))};
  Array y = x.size() == 0 ? zeros(result.shape, result.dtype, x.device())
                          : std::move(jit::call_routine(call, {&x, 1}, {result})[0]);
  return in_order(jit::turned(std::move(y), inverse_permutation(order)), kept);
}

/// Each part on its own, since a complex product would turn an infinity into NaN.
Array scaled(Array x, double factor) {
  if (factor == 1) return x;
  if (!is_complex(x.dtype())) return std::move(x) * factor;
  const auto part = [&](Op op) {
    return jit::elementwise(op, real_type(x.dtype()), Array(x)) * factor;
  };
  return jit::elementwise(Op::Complex, x.dtype(), part(Op::Real), part(Op::Imag));
}

Array transform(std::string_view name, Array x, Kind kind, const Lengths& given, const Axes& named,
                Norm norm) {
  Dims axes = named.given();
  const int count = given ? given->size() : x.ndim();
  for (int axis = -count; axis < 0 && named.is_all(); ++axis) axes.push_back(axis);
  Dims lengths = given.value_or(Dims::filled(axes.size(), -1));
  if (lengths.size() != axes.size()) {
    fail<ValueError>("{}: the shape {} and the axes {} have different lengths", name, lengths,
                     axes);
  }
  const bool halves = kind == Kind::FromReal || kind == Kind::ToReal;
  if (axes.empty() && halves) fail<IndexError>("{}: there is no axis to transform", name);
  if (kind == Kind::FromReal && is_complex(x.dtype())) {
    fail<TypeError>("{}: the input must be real, not {}", name, x.dtype());
  }
  const int last = axes.size() - 1;
  double size = 1;
  for (int i = 0; i <= last; ++i) {
    axes[i] = normalize_axis(name, axes[i], x.ndim());
    if (lengths[i] == -1) lengths[i] = x.shape()[axes[i]];
    if (kind == Kind::ToReal && !given && i == last) lengths[i] = 2 * (lengths[i] - 1);
    if (lengths[i] < 1) {
      fail<ValueError>("{}: invalid number of FFT data points ({}) specified", name, lengths[i]);
    }
    size *= static_cast<double>(lengths[i]);
  }

  const bool stays_half = kind == Kind::ToReal && x.dtype() == float16 && last == 0;
  for (int step = 0; step <= last; ++step) {
    const int i = kind == Kind::ToReal ? step : last - step;
    const Kind plain = is_inverse(kind) ? Kind::Inverse : Kind::Forward;
    x = along_axis(std::move(x), i == last ? kind : plain, lengths[i], static_cast<int>(axes[i]));
  }
  const bool divides = (norm == Norm::Backward) == is_inverse(kind);
  x = scaled(std::move(x), norm == Norm::Ortho ? 1 / std::sqrt(size) : 1 / (divides ? size : 1));
  return stays_half ? as(std::move(x), float16) : std::move(x);
}

Array transform(std::string_view name, Array x, Kind kind, Length n, std::int64_t axis, Norm norm) {
  if (n && *n < 1)
    fail<ValueError>("{}: invalid number of FFT data points ({}) specified", name, *n);
  return transform(name, std::move(x), kind, n ? Lengths(Dims{*n}) : Lengths(), Axes(axis), norm);
}

Norm opposite(Norm norm) {
  return static_cast<Norm>(static_cast<int>(Norm::Forward) - static_cast<int>(norm));
}

Array frequencies(std::string_view name, Array counts, std::int64_t n, double spacing) {
  const double duration = static_cast<double>(n) * spacing;
  if (duration == 0)
    fail<ZeroDivisionError>("{}: {} samples {} apart span nothing", name, n, spacing);
  if (n < 0) fail<ValueError>("{}: the length cannot be {}", name, n);
  const DType dtype = inexact_type(counts.dtype());
  return as(std::move(counts), dtype) * (1 / duration);
}

Array rolled_by_half(std::string_view name, Array x, const Axes& named, int direction) {
  const Dims axes = named.is_all() ? c_order(x.ndim()) : named.given();
  Dims shifts;
  for (const std::int64_t axis : axes) {
    shifts.push_back(direction * (x.shape()[normalize_axis(name, axis, x.ndim())] / 2));
  }
  return roll(std::move(x), shifts, axes);
}

}  // namespace

Array fft(Array x, Length n, std::int64_t axis, Norm norm) {
  return transform("fft", std::move(x), Kind::Forward, n, axis, norm);
}
Array ifft(Array x, Length n, std::int64_t axis, Norm norm) {
  return transform("ifft", std::move(x), Kind::Inverse, n, axis, norm);
}
Array rfft(Array x, Length n, std::int64_t axis, Norm norm) {
  return transform("rfft", std::move(x), Kind::FromReal, n, axis, norm);
}
Array irfft(Array x, Length n, std::int64_t axis, Norm norm) {
  return transform("irfft", std::move(x), Kind::ToReal, n, axis, norm);
}
Array hfft(Array x, Length n, std::int64_t axis, Norm norm) {
  if (is_complex(x.dtype())) x = conjugate(std::move(x));
  return transform("hfft", std::move(x), Kind::ToReal, n, axis, opposite(norm));
}
Array ihfft(Array x, Length n, std::int64_t axis, Norm norm) {
  return conjugate(transform("ihfft", std::move(x), Kind::FromReal, n, axis, opposite(norm)));
}

#define LAZYFIRE_TRANSFORM_OF_AXES(function, kind)                               \
  Array function(Array x, const Lengths& lengths, const Axes& axes, Norm norm) { \
    return transform(#function, std::move(x), Kind::kind, lengths, axes, norm);  \
  }
LAZYFIRE_TRANSFORM_OF_AXES(fftn, Forward)
LAZYFIRE_TRANSFORM_OF_AXES(ifftn, Inverse)
LAZYFIRE_TRANSFORM_OF_AXES(rfftn, FromReal)
LAZYFIRE_TRANSFORM_OF_AXES(irfftn, ToReal)
LAZYFIRE_TRANSFORM_OF_AXES(fft2, Forward)
LAZYFIRE_TRANSFORM_OF_AXES(ifft2, Inverse)
LAZYFIRE_TRANSFORM_OF_AXES(rfft2, FromReal)
LAZYFIRE_TRANSFORM_OF_AXES(irfft2, ToReal)

Array fftfreq(std::int64_t n, double spacing, std::optional<Device> device) {
  const Array k = arange(n, int64, device);
  return frequencies("fftfreq", where(k <= (n - 1) / 2, k, k - n), n, spacing);
}

Array rfftfreq(std::int64_t n, double spacing, std::optional<Device> device) {
  return frequencies("rfftfreq", arange(n / 2 + 1, int64, device), n, spacing);
}

Array fftshift(Array x, const Axes& axes) {
  return rolled_by_half("fftshift", std::move(x), axes, 1);
}

Array ifftshift(Array x, const Axes& axes) {
  return rolled_by_half("ifftshift", std::move(x), axes, -1);
}

std::int64_t next_fast_len(std::int64_t target, bool real) {
  if (target < 0 || target > std::int64_t{1} << 58) {
    fail<ValueError>("next_fast_len: the target must be from 0 to 2**58, not {}", target);
  }
  constexpr std::array primes{3, 5, 7, 11};
  return target == 0 ? 0 : smooth_length(target, std::span(primes).first(real ? 2 : 4));
}

}  // namespace lazyfire::fft
