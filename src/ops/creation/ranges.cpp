// Evenly spaced values, computed in the order that gives NumPy's bits.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/settings.h"
#include "jit/record/few.h"
#include "jit/record/memory.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

/// A bound of `arange` as a constant, so that arithmetic on it stays on the host.
Array range_bound(const Array& bound) {
  if (is_complex(bound.dtype())) fail<NotImplementedError>("arange: the bounds must be real");
  if (Internals::is_constant(bound)) return bound.dtype() == bool_ ? bound + 0 : bound;
  if (bound.ndim() > 0) {
    fail<ValueError>("arange: the bounds must be numbers, not of shape {}", bound.shape());
  }
  return bound.item();
}

/// Wide enough for the difference of any two 64-bit integers.
long double exact_integer(const Array& bound) {
  if (bound.dtype() == uint64) return static_cast<long double>(bound.item<std::uint64_t>());
  return static_cast<long double>(bound.item<std::int64_t>());
}

std::int64_t range_length(const Array& start, const Array& stop, const Array& step) {
  if (step.item<double>() == 0) fail<ZeroDivisionError>("arange: the step cannot be zero");
  double ratio = 0;
  if (is_integer(start.dtype()) && is_integer(stop.dtype()) && is_integer(step.dtype())) {
    ratio = static_cast<double>((exact_integer(stop) - exact_integer(start)) / exact_integer(step));
  } else if (Internals::is_weak(start) && Internals::is_weak(stop) && Internals::is_weak(step)) {
    ratio = (stop.item<double>() - start.item<double>()) / step.item<double>();
  } else {
    ratio = ((stop - start) / step).item<double>();
  }
  // The ratio underflows if the step dwarfs the range, which still holds its start.
  if (ratio == 0)
    return stop.item<double>() != start.item<double>() && !std::signbit(ratio) ? 1 : 0;
  if (!(std::abs(ratio) < 0x1p63)) {
    fail<ValueError>("arange: cannot count from {} to {} in steps of {}", start.item<double>(),
                     stop.item<double>(), step.item<double>());
  }
  return std::max<std::int64_t>(static_cast<std::int64_t>(std::ceil(ratio)), 0);
}

DType range_type(const Array& start, const Array& stop, const Array& step) {
  DType type = int64;
  bool plain = true;
  for (const Array* bound : {&start, &stop, &step}) {
    type = promote_types(type, bound->dtype());
    plain = plain && Internals::is_weak(*bound);
  }
  if (!plain) return type;
  return type == int64 ? settings().default_ip : settings().default_fp;
}

/// `start + step` as Python would add them, converted to `dtype`.
Array second_of_range(const Array& start, const Array& step, DType dtype) {
  if (is_integer(start.dtype()) && is_integer(step.dtype())) {
    const long double sum = exact_integer(start) + exact_integer(step);
    if (sum < 0) return assignable(static_cast<std::int64_t>(sum), dtype);
    if (sum < 0x1p64L) return assignable(static_cast<std::uint64_t>(sum), dtype);
  }
  if (!Internals::is_weak(start) || !Internals::is_weak(step)) {
    return assignable(start + step, dtype);
  }
  return assignable(start.item<double>() + step.item<double>(), dtype);
}

bool same_bits(const Array& a, const Array& b) {
  return detail::words_of(a.item())[0] == detail::words_of(b.item())[0];
}

/// `first, second, first + 2 * (second - first), ...` in the type of those two.
Array progression(const Array& first, const Array& second, std::int64_t count, Device device) {
  const DType type = first.dtype();
  const Array delta = second - first;
  const bool wide_integer = is_integer(type) && itemsize(type) == 8;
  Array values = astype(counter(count, wide_integer ? INT64_MAX : count, device), type, false);
  const bool unit_step = delta.item<double>() == 1;
  if (!unit_step) values = std::move(values) * delta;
  if (!unit_step || first.item<double>() != 0) values = std::move(values) + first;
  if (is_integer(type)) return values;

  // The formula can miss the two given values: by rounding, by an overflow or by a zero's sign.
  if (!same_bits((delta * 0) + first, first)) {
    values = where(counter(count, count, device) == 0, first, std::move(values));
  }
  if (!same_bits(delta + first, second)) {
    values = where(counter(count, count, device) == 1, second, std::move(values));
  }
  return values;
}

/// The same for a few elements, at once. Integers are unsigned here, so that they wrap.
template <class T>
Array short_progression(const Scalar& first, const Scalar& second, std::int64_t count) {
  std::array<T, jit::few_elements> values;  // NOLINT(*-member-init)
  values[0] = first.as<T>();
  values[1] = second.as<T>();
  const T delta = values[1] - values[0];
  for (std::int64_t i = 2; i < count; ++i) values[i] = values[0] + static_cast<T>(i) * delta;
  return jit::upload(values.data(), {count}, first.dtype(), cpu);
}

DType spacing_type(const Array& start, const Array& stop) {
  const DType type = result_type(start, stop);
  return is_inexact(type) ? type : settings().default_fp;
}

Device spacing_device(const Array& start, const Array& stop, std::optional<Device> device) {
  return device.value_or(Internals::is_constant(start) ? stop.device() : start.device());
}

Array spacing_bound(Array bound, DType type, Device device) {
  bound = astype(std::move(bound), type, false);
  return Internals::is_constant(bound) ? std::move(bound) : jit::transfer(std::move(bound), device);
}

/// `samples` with entry `position` of the first axis replaced.
Array with_sample(Array samples, std::int64_t position, Array value) {
  const std::int64_t count = samples.shape()[0];
  Array here = framed(counter(count, count, samples.device()), 0, samples.ndim() - 1) == position;
  return where(std::move(here), std::move(value), std::move(samples));
}

}  // namespace

Array arange(const Array& stop, std::optional<DType> dtype, std::optional<Device> device) {
  return arange(0, stop, 1, dtype, device);
}

Array arange(const Array& start, const Array& stop, const Array& step, std::optional<DType> dtype,
             std::optional<Device> device) {
  const Array from = range_bound(start);
  const Array by = range_bound(step);
  const std::int64_t count = range_length(from, range_bound(stop), by);
  const DType type = dtype.value_or(range_type(start, stop, step));
  const Device place = device ? *device : default_device();
  check_shape({count}, type);
  if (count == 0) return jit::uninitialized({0}, type, place);

  const Scalar first = assignable(from, real_type(type)).item();
  if (count == 1) return jit::fill({1}, first.cast(type), place);
  if (type == bool_ && count > 2) {
    fail<TypeError>("arange: a range of booleans has at most 2 elements, not {}", count);
  }
  const Scalar second = second_of_range(from, by, real_type(type)).item();
  if (jit::are_few(count, place) && (type == float64 || type == int64)) {
    return (type == int64 ? short_progression<std::uint64_t>
                          : short_progression<double>)(first, second, count);
  }
  DType working = real_type(type);
  if (type == float16 || type == bool_) working = float32;
  return astype(progression(first.cast(working), second.cast(working), count, place), type, false);
}

Array linspace_step(Array start, Array stop, std::int64_t num, bool endpoint) {
  const DType type = spacing_type(start, stop);
  if (num <= (endpoint ? 1 : 0)) return Scalar(std::numeric_limits<double>::quiet_NaN());
  Array length = astype(std::move(stop), type, false) - astype(std::move(start), type, false);
  return std::move(length) / (endpoint ? num - 1 : num);
}

Array linspace(Array start, Array stop, std::int64_t num, bool endpoint, std::optional<DType> dtype,
               std::optional<Device> device) {
  if (num < 0) fail<ValueError>("linspace: the number of samples, {}, must be non-negative", num);
  const DType type = spacing_type(start, stop);
  const Device place = spacing_device(start, stop, device);
  start = spacing_bound(std::move(start), type, place);
  stop = spacing_bound(std::move(stop), type, place);
  const Array length = stop - start;
  const std::int64_t intervals = endpoint ? num - 1 : num;

  Array samples = framed(astype(counter(num, num, place), type, false), 0, length.ndim());
  if (intervals <= 0) {
    samples = std::move(samples) * length;
  } else if (const Array step = length / intervals; any(step == 0).item<bool>()) {
    samples = std::move(samples) / intervals * length;  // the step may have underflowed
  } else {
    samples = std::move(samples) * step;
  }
  samples = std::move(samples) + std::move(start);
  if (endpoint && num > 1) samples = with_sample(std::move(samples), num - 1, std::move(stop));
  if (dtype && is_integer(*dtype)) samples = floor(std::move(samples));
  return astype(std::move(samples), dtype.value_or(type), false);
}

Array logspace(Array start, Array stop, std::int64_t num, bool endpoint, Array base,
               std::optional<DType> dtype, std::optional<Device> device) {
  if (base.ndim() > 0) {
    start = with_rank(std::move(start), base.ndim());
    stop = with_rank(std::move(stop), base.ndim());
  }
  Array exponents = linspace(std::move(start), std::move(stop), num, endpoint, {}, device);
  Array samples = power(std::move(base), std::move(exponents));
  return dtype ? astype(std::move(samples), *dtype, false) : std::move(samples);
}

Array geomspace(Array start, Array stop, std::int64_t num, bool endpoint,
                std::optional<DType> dtype, std::optional<Device> device) {
  if (any(start == 0).item<bool>() || any(stop == 0).item<bool>()) {
    fail<ValueError>("geomspace: a geometric sequence cannot include zero");
  }
  const DType bounds_type = promote_types(spacing_type(start, start), spacing_type(stop, stop));
  const DType type = promote_types(bounds_type, dtype.value_or(settings().default_fp));
  const Device place = spacing_device(start, stop, device);
  start = spacing_bound(std::move(start), type, place);
  stop = spacing_bound(std::move(stop), type, place);

  // Turn the start onto the positive real axis, where its logarithm is real.
  Array direction = sign(start);
  start = std::move(start) / direction;
  stop = std::move(stop) / direction;
  Array samples = logspace(log10(start), log10(stop), num, endpoint, 10.0, type, place);
  if (num > 0) samples = with_sample(std::move(samples), 0, std::move(start));
  if (endpoint && num > 1) samples = with_sample(std::move(samples), num - 1, std::move(stop));
  return astype(std::move(samples) * std::move(direction), dtype.value_or(type), false);
}

}  // namespace lazyfire
