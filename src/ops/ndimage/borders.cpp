#include "ops/ndimage/borders.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/common/shaping.h"

namespace lazyfire::detail::image {
namespace {

PadMode pad_mode(Mode mode) {
  switch (mode) {
    case Mode::Reflect: return PadMode::Symmetric;
    case Mode::Nearest: return PadMode::Edge;
    case Mode::Mirror: return PadMode::Reflect;
    case Mode::Wrap:
    case Mode::GridWrap: return PadMode::Wrap;
    default: return PadMode::Constant;
  }
}

bool is_constant(const Reach& reach) {
  return pad_mode(reach.mode) == PadMode::Constant;
}

}  // namespace

std::vector<Reach> reaches_of(std::string_view name, const Array& x, const FilterOptions& options) {
  const Dims axes = resolve_axes(options.axes, name, x.ndim());
  const auto modes = for_each_axis(name, "mode", options.mode, axes.size());
  const auto origins = for_each_axis(name, "origin", options.origin, axes.size());
  std::vector<Reach> reaches;
  reaches.reserve(axes.size());
  for (int i = 0; i < axes.size(); ++i) {
    reaches.push_back({static_cast<int>(axes[i]), modes[i], origins[i]});
  }
  return reaches;
}

std::vector<Reach> reaches_of(std::string_view name, const Array& x, const FilterOptions& options,
                              const Dims& window) {
  std::vector<Reach> reaches = reaches_of(name, x, options);
  if (window.size() != std::ssize(reaches) || window.product() == 0) {
    fail<Error>("{}: a filter for {} axes cannot have the shape {}", name, reaches.size(), window);
  }
  std::ranges::sort(reaches, {}, &Reach::axis);
  for (int i = 0; i < window.size(); ++i) {
    // SciPy pairs the origins with the axes only if some are left out.
    if (window.size() == x.ndim() && options.origin.is_list) {
      reaches[i].origin = options.origin.values[i];
    }
    reaches[i].size = window[i];
  }
  return reaches;
}

DType result_type_of(std::string_view name, DType input, std::optional<DType> wanted) {
  if (input == float16 || wanted == float16) fail<Error>("{}: float16 is not supported", name);
  return wanted.value_or(input);
}

Array stored_as(Array values, DType dtype) {
  if (values.dtype() == dtype || is_inexact(dtype)) return as(std::move(values), dtype);
  if (is_inexact(values.dtype())) {
    Array whole = as(values, itemsize(dtype) < 4 || dtype == int32 ? int32 : int64);
    values = dtype == uint64 ? where(values < 0, as(std::move(whole), dtype), as(values, dtype))
                             : std::move(whole);
  }
  return as(dtype == bool_ ? as(std::move(values), uint8) : std::move(values), dtype);
}

Array able_to_hold(Array x, double cval) {
  const bool holds =
      std::isnan(cval) ? is_inexact(x.dtype()) : Scalar(cval).cast(x.dtype()).as<double>() == cval;
  return holds ? std::move(x) : as(std::move(x), float64);
}

Array with_border(std::string_view name, Array x, std::span<const Reach> reaches, double cval) {
  for (const Reach& reach : reaches) {
    if (reach.origin < -(reach.size / 2) || reach.origin > (reach.size - 1) / 2) {
      fail<ValueError>("{}: invalid origin {}; for a size of {} it is from {} to {}", name,
                       reach.origin, reach.size, -(reach.size / 2), (reach.size - 1) / 2);
    }
  }
  const Array value = stored_as(Scalar(cval), x.dtype());
  x = in_c_order(std::move(x));
  // Neighbouring axes with one mode are padded together.
  for (auto next = reaches.begin(); next != reaches.end();) {
    const PadMode mode = pad_mode(next->mode);
    std::vector<Ends<std::int64_t>> widths(x.ndim(), {0, 0});
    for (; next != reaches.end() && pad_mode(next->mode) == mode; ++next) {
      const std::int64_t before = next->size / 2 + next->origin;
      widths[next->axis] = {before, next->size - 1 - before};
    }
    const PadMode possible = x.size() == 0 ? PadMode::Empty : mode;
    x = pad(std::move(x), widths, possible, {{{value, value}}, {}});
  }
  return x;
}

Stencil windows_of(std::string_view name, Array x, std::span<const Reach> reaches, double cval,
                   DType dtype) {
  Dims window = Dims::filled(x.ndim(), 1);
  for (const Reach& reach : reaches) window[reach.axis] = reach.size;
  return {as(with_border(name, std::move(x), reaches, cval), dtype), std::move(window)};
}

Array filter_axes(std::string_view name, Array x, std::span<const Reach> reaches, double cval,
                  DType dtype, FunctionRef<Array(std::size_t, Array)> pass) {
  if (reaches.empty()) return jit::copy(as(std::move(x), dtype));
  // One border for all axes lets the passes fuse. A constant one has to be laid anew for each, and
  // a wide one would be filtered too.
  double growth = 1;
  for (const Reach& reach : reaches.subspan(1)) {
    growth *= 1 + static_cast<double>(reach.size - 1) / static_cast<double>(x.shape()[reach.axis]);
  }
  const bool pads_once = growth < 1.3 && std::ranges::none_of(reaches, is_constant);
  if (pads_once) x = with_border(name, std::move(x), reaches, 0);
  for (std::size_t i = 0; i < reaches.size(); ++i) {
    if (is_constant(reaches[i])) x = able_to_hold(std::move(x), cval);
    if (!pads_once) x = with_border(name, std::move(x), reaches.subspan(i, 1), cval);
    // SciPy's booleans are bytes, which keep their values from one pass to the next.
    x = stored_as(pass(i, std::move(x)), dtype == bool_ && i + 1 < reaches.size() ? uint8 : dtype);
  }
  return x;
}

Array by_parts(std::string_view name, Array x, std::complex<double> cval,
               std::optional<DType> wanted, FunctionRef<Array(Array, double, DType)> filter) {
  const DType dtype = result_type_of(name, x.dtype(), wanted);
  if (is_complex(dtype) != is_complex(x.dtype())) {
    fail<Error>("{}: the result for {} cannot be {}", name, x.dtype(), dtype);
  }
  if (!is_complex(dtype)) {
    if (cval.imag() != 0) fail<TypeError>("{}: cval must be real for {}", name, x.dtype());
    return filter(std::move(x), cval.real(), dtype);
  }
  Array re = filter(real(x), cval.real(), real_type(dtype));
  Array im = filter(imag(std::move(x)), cval.imag(), real_type(dtype));
  return jit::elementwise(Op::Complex, dtype, std::move(re), std::move(im));
}

DType real_result_type(std::string_view name, const Array& x, const FilterOptions& options) {
  const DType dtype = result_type_of(name, x.dtype(), options.dtype);
  if (is_complex(x.dtype()) || is_complex(dtype) || options.cval.imag() != 0) {
    fail<TypeError>("{}: complex numbers have no order", name);
  }
  return dtype;
}

}  // namespace lazyfire::detail::image
