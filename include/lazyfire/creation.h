// New arrays. Except for `asarray` they are lazy, and fuse into whatever reads them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire {

/// Copies dense, C-ordered host memory.
Array asarray(const void* data, const Dims& shape, DType dtype, std::optional<Device> device = {});

/// `x` itself if it has that type and device already. A scalar becomes a 0-d array.
Array asarray(Array x, std::optional<DType> dtype = {}, std::optional<Device> device = {});

template <Element T>
Array asarray(const std::vector<T>& values, std::optional<DType> dtype = {},
              std::optional<Device> device = {}) {
  const Dims shape{static_cast<std::int64_t>(values.size())};
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    return asarray(asarray(bytes.data(), shape, bool_, device), dtype);
  } else {
    return asarray(asarray(values.data(), shape, dtype_of<T>(), device), dtype);
  }
}

/// `asarray({1.0, 2.0})`. The type is that of the C++ elements unless one is given.
template <Element T>
Array asarray(std::initializer_list<T> values, std::optional<DType> dtype = {},
              std::optional<Device> device = {}) {
  const Dims shape{static_cast<std::int64_t>(values.size())};
  return asarray(asarray(values.begin(), shape, dtype_of<T>(), device), dtype);
}

namespace detail {
/// `elements` as a matrix; throws ValueError unless the rows have one length.
Array fold_rows(Array elements, const std::vector<std::int64_t>& row_lengths);
}  // namespace detail

/// `asarray({{1.0, 2.0}, {3.0, 4.0}})`
template <Element T>
Array asarray(std::initializer_list<std::initializer_list<T>> rows, std::optional<DType> dtype = {},
              std::optional<Device> device = {}) {
  std::vector<T> elements;
  std::vector<std::int64_t> row_lengths;
  for (const auto& row : rows) {
    elements.insert(elements.end(), row);
    row_lengths.push_back(static_cast<std::int64_t>(row.size()));
  }
  return detail::fold_rows(asarray(elements, dtype, device), row_lengths);
}

/// `x` itself if it is there already, else a copy.
Array to_device(Array x, Device device);

Array empty(const Dims& shape, std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array zeros(const Dims& shape, std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array ones(const Dims& shape, std::optional<DType> dtype = {}, std::optional<Device> device = {});

/// `value` broadcasts to `shape`, and gives the type unless one is named.
Array full(const Dims& shape, Array value, std::optional<DType> dtype = {},
           std::optional<Device> device = {});

/// These take the shape and memory order of `x`, and by default its type and device.
Array empty_like(const Array& x, std::optional<DType> dtype = {},
                 std::optional<Device> device = {});
Array zeros_like(const Array& x, std::optional<DType> dtype = {},
                 std::optional<Device> device = {});
Array ones_like(const Array& x, std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array full_like(const Array& x, Array value, std::optional<DType> dtype = {},
                std::optional<Device> device = {});

/// The bounds and the step are numbers or 0-d arrays.
Array arange(const Array& stop, std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array arange(const Array& start, const Array& stop, const Array& step = 1,
             std::optional<DType> dtype = {}, std::optional<Device> device = {});

/// The bounds may be arrays; the samples then run along a new first axis.
Array linspace(Array start, Array stop, std::int64_t num = 50, bool endpoint = true,
               std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array logspace(Array start, Array stop, std::int64_t num = 50, bool endpoint = true,
               Array base = 10.0, std::optional<DType> dtype = {},
               std::optional<Device> device = {});
Array geomspace(Array start, Array stop, std::int64_t num = 50, bool endpoint = true,
                std::optional<DType> dtype = {}, std::optional<Device> device = {});

/// The distance between the samples of `linspace`: NaN if there are too few to have one.
Array linspace_step(Array start, Array stop, std::int64_t num = 50, bool endpoint = true);

/// Ones on diagonal `k`, which is above the main one if positive.
Array eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
          std::optional<DType> dtype = {}, std::optional<Device> device = {});
Array identity(std::int64_t n, std::optional<DType> dtype = {}, std::optional<Device> device = {});

/// Ones on and below diagonal `k`.
Array tri(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
          std::optional<DType> dtype = {}, std::optional<Device> device = {});

/// `XY` swaps the first two axes of a grid, as for plotting; `IJ` keeps them in order.
enum class GridIndexing : std::uint8_t { XY, IJ };

/// `sparse` leaves the other axes at length one. Without `copy` the results are views.
std::vector<Array> meshgrid(std::vector<Array> coordinates,
                            GridIndexing indexing = GridIndexing::XY, bool sparse = false,
                            bool copy = true);

/// `indices(shape)(k)` holds every element's index along axis `k`.
Array indices(const Dims& shape, std::optional<DType> dtype = {},
              std::optional<Device> device = {});

/// Each column is a power of the vector `x`.
Array vander(Array x, std::optional<std::int64_t> columns = {}, bool increasing = false);

}  // namespace lazyfire
