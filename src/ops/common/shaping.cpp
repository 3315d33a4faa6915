#include "ops/common/shaping.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"

namespace lazyfire::detail {

void fail_zero_step() {
  fail<ValueError>("slice step cannot be zero");
}

Array narrowed(Array x, int axis, Steps steps) {
  Layout layout = Internals::layout(x);
  if (steps.count > 0) layout.offset += steps.first * layout.strides[axis];
  layout.shape[axis] = steps.count;
  layout.strides[axis] *= steps.step;
  return jit::view(std::move(x), std::move(layout));
}

Array framed(Array x, int before, int after) {
  Layout layout = Internals::layout(x);
  for (int added = 0; added < before + after; ++added) {
    const int position = added < before ? 0 : layout.rank();
    layout.shape.insert(position, 1);
    layout.strides.insert(position, 0);
  }
  if (layout.rank() > max_rank) check_shape(layout.shape, x.dtype());
  return jit::view(std::move(x), std::move(layout));
}

Array with_rank(Array x, int rank) {
  const int missing = rank - x.ndim();
  return missing > 0 ? framed(typed(std::move(x)), missing, 0) : std::move(x);
}

Array stretched_to(std::string_view operation, Array x, const Dims& shape) {
  std::optional<Layout> layout = stretched(Internals::layout(x), shape);
  if (!layout) {
    fail<ValueError>("{}: could not broadcast an array of shape {} to shape {}", operation,
                     x.shape(), shape);
  }
  return jit::view(std::move(x), std::move(*layout));
}

Array flattened(Array x) {
  if (x.ndim() == 1) return x;
  const std::int64_t size = x.size();
  return reshape(std::move(x), {size});
}

int axis_or_flatten(std::string_view operation, Array& x, std::optional<std::int64_t> axis) {
  if (!axis || x.ndim() == 0) x = flattened(std::move(x));
  return normalize_axis(operation, axis.value_or(0), x.ndim());
}

Array cycled(Array values, std::int64_t count) {
  values = flattened(std::move(values));
  const std::int64_t size = values.size();
  if (size == 1) return stretched_to("resize", std::move(values), {count});
  if (size < count) values = tile(std::move(values), {((count - 1) / size) + 1});
  return narrowed(std::move(values), 0, {0, count});
}

Array typed(Array x) {
  if (!Internals::is_weak(x)) return x;
  const DType dtype = result_type(x);
  return Internals::constant(astype(std::move(x), dtype, false));
}

Array in_order(Array x, const Dims& order) {
  if (x.ndim() < 2 || is_dense(permuted(Internals::layout(x), order))) return x;
  return jit::copy(std::move(x), order);
}

Array in_c_order(Array x) {
  const Dims order = c_order(x.ndim());
  return in_order(std::move(x), order);
}

Array assignable(Array values, DType dtype) {
  if (Internals::is_weak(values) && dtype != bool_) {
    if (is_complex(values.dtype()) && !is_complex(dtype)) {
      fail<TypeError>("cannot assign a complex number to an array of type {}", dtype);
    }
    if (is_real_float(values.dtype()) && is_integer(dtype)) {
      const auto number = Internals::constant(values).as<double>();
      if (std::isnan(number)) fail<ValueError>("cannot convert float NaN to integer");
      const double span = std::ldexp(1.0, 8 * itemsize(dtype));
      const double lowest = is_signed_integer(dtype) ? -span / 2 : 0;
      if (std::trunc(number) < lowest || number >= lowest + span) {
        fail<OverflowError>("{} is out of bounds for {}", number, dtype);
      }
    }
  }
  if (values.dtype() == dtype) return values;
  return astype(std::move(values), dtype, false);
}

Array counter(std::int64_t count, std::int64_t limit, Device device) {
  return jit::iota({count}, limit <= INT32_MAX ? int32 : int64, device);
}

Array diagonal_distance(std::int64_t rows, std::int64_t columns, std::int64_t k, Device device) {
  check_shape({rows, columns}, bool_);
  const std::int64_t limit = checked_sum(rows, columns);
  Array crossing = framed(counter(rows, limit, device), 0, 1) + std::clamp(k, -rows, columns);
  return counter(columns, limit, device) - std::move(crossing);
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail<TooLarge>("array is too big: {} x {}", a, b);
  return result;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) fail<TooLarge>("array is too big: {} + {}", a, b);
  return result;
}

}  // namespace lazyfire::detail
