#include "lazyfire/creation.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/order.h"
#include "core/settings.h"
#include "jit/record/memory.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/views.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

DType or_default_float(std::optional<DType> dtype) {
  return dtype.value_or(settings().default_fp);
}

Device or_default_device(std::optional<Device> device) {
  return device ? *device : default_device();
}

/// A new array of the shape of `model`, with its axes in the same order in memory.
Array ordered_like(const Array& model, FunctionRef<Array(const Dims&)> make) {
  const Layout& layout = Internals::layout(model);
  if (is_dense(layout)) return make(layout.shape);
  const Dims order = kept_order(layout);
  return transpose(make(permuted(layout, order).shape), detail::inverse_permutation(order));
}

}  // namespace

Array detail::fold_rows(Array elements, const std::vector<std::int64_t>& row_lengths) {
  const std::int64_t columns = row_lengths.empty() ? 0 : row_lengths.front();
  for (const std::int64_t length : row_lengths) {
    if (length != columns) {
      fail<ValueError>("asarray: rows have different lengths, {} and {}", columns, length);
    }
  }
  return reshape(std::move(elements), {static_cast<std::int64_t>(row_lengths.size()), columns});
}

Array asarray(const void* data, const Dims& shape, DType dtype, std::optional<Device> device) {
  check_shape(shape, dtype);
  if (data == nullptr && shape.product() > 0) {
    fail<ValueError>("asarray: the data for shape {} is a null pointer", shape);
  }
  return jit::upload(data, shape, dtype, or_default_device(device));
}

Array asarray(Array x, std::optional<DType> dtype, std::optional<Device> device) {
  const Device place = device.value_or(x.device());
  x = dtype ? assignable(std::move(x), *dtype) : typed(std::move(x));
  if (Internals::is_constant(x)) return jit::fill({}, Internals::constant(x), place);
  if (x.is_scalar()) x = jit::copy(std::move(x));
  return jit::transfer(std::move(x), place);
}

Array to_device(Array x, Device device) {
  return jit::transfer(typed(std::move(x)), device);
}

Array empty(const Dims& shape, std::optional<DType> dtype, std::optional<Device> device) {
  return jit::uninitialized(shape, or_default_float(dtype), or_default_device(device));
}

[[gnu::flatten]] Array zeros(const Dims& shape, std::optional<DType> dtype,
                             std::optional<Device> device) {
  return jit::fill(shape, Scalar(0.0).cast(or_default_float(dtype)), or_default_device(device));
}

Array ones(const Dims& shape, std::optional<DType> dtype, std::optional<Device> device) {
  return jit::fill(shape, Scalar(1).cast(or_default_float(dtype)), or_default_device(device));
}

Array full(const Dims& shape, Array value, std::optional<DType> dtype,
           std::optional<Device> device) {
  const Device place = device.value_or(value.device());
  value = dtype ? astype(std::move(value), *dtype, false) : typed(std::move(value));
  if (Internals::is_constant(value)) return jit::fill(shape, Internals::constant(value), place);
  check_shape(shape, value.dtype());
  while (value.ndim() > shape.size() && value.shape()[0] == 1) value = squeeze(std::move(value), 0);
  return jit::copy(stretched_to("full", jit::transfer(std::move(value), place), shape));
}

Array empty_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return ordered_like(x, [&](const Dims& shape) {
    return empty(shape, dtype.value_or(result_type(x)), device.value_or(x.device()));
  });
}

Array zeros_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return full_like(x, false, dtype, device);
}

Array ones_like(const Array& x, std::optional<DType> dtype, std::optional<Device> device) {
  return full_like(x, true, dtype, device);
}

Array full_like(const Array& x, Array value, std::optional<DType> dtype,
                std::optional<Device> device) {
  const DType type = dtype.value_or(result_type(x));
  const Device place = device.value_or(x.device());
  if (value.ndim() == 0) {
    return ordered_like(x, [&](const Dims& shape) { return full(shape, value, type, place); });
  }
  Array result = empty_like(x, type, place);
  setitem(result, {ellipsis}, jit::transfer(std::move(value), place));
  return result;
}

Array eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k,
          std::optional<DType> dtype, std::optional<Device> device) {
  check_shape({rows, columns.value_or(rows)}, or_default_float(dtype));
  Array distance = diagonal_distance(rows, columns.value_or(rows), k, or_default_device(device));
  return astype(std::move(distance) == 0, or_default_float(dtype), false);
}

Array identity(std::int64_t n, std::optional<DType> dtype, std::optional<Device> device) {
  return eye(n, n, 0, dtype, device);
}

Array tri(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k,
          std::optional<DType> dtype, std::optional<Device> device) {
  const Dims shape{std::max<std::int64_t>(rows, 0),
                   std::max<std::int64_t>(columns.value_or(rows), 0)};
  check_shape(shape, or_default_float(dtype));
  Array distance = diagonal_distance(shape[0], shape[1], k, or_default_device(device));
  return astype(std::move(distance) <= 0, or_default_float(dtype), false);
}

std::vector<Array> meshgrid(std::vector<Array> coordinates, GridIndexing indexing, bool sparse,
                            bool copy) {
  const int rank = static_cast<int>(coordinates.size());
  const bool swapped = indexing == GridIndexing::XY && rank > 1;
  int position = 0;
  for (Array& vector : coordinates) {
    const int axis = swapped && position < 2 ? 1 - position : position;
    vector = framed(flattened(std::move(vector)), axis, rank - 1 - axis);
    ++position;
  }
  if (!sparse) coordinates = broadcast_arrays(std::move(coordinates));
  if (copy) {
    for (Array& grid : coordinates) grid = jit::copy(std::move(grid));
  }
  return coordinates;
}

Array indices(const Dims& shape, std::optional<DType> dtype, std::optional<Device> device) {
  const DType type = dtype.value_or(settings().default_ip);
  check_shape(shape, type);
  if (shape.empty()) return empty({0}, type, device);
  std::vector<Array> vectors;
  for (const std::int64_t extent : shape) {
    vectors.push_back(astype(counter(extent, extent, or_default_device(device)), type, false));
  }
  return stack(meshgrid(std::move(vectors), GridIndexing::IJ, false, false));
}

Array vander(Array x, std::optional<std::int64_t> columns, bool increasing) {
  if (x.ndim() != 1) fail<ValueError>("vander: x must be a vector, not of shape {}", x.shape());
  const DType type = promote_types(x.dtype(), settings().default_ip);
  const std::int64_t count = columns.value_or(x.size());
  check_shape({x.size(), count}, type);
  Array is_first = counter(count, count, x.device()) == 0;
  Array factors = where(std::move(is_first), 1, framed(astype(std::move(x), type, false), 0, 1));
  Array powers = cumprod(std::move(factors), 1, type);
  return increasing ? std::move(powers) : jit::copy(flip(std::move(powers), 1));
}

}  // namespace lazyfire
