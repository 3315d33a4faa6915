// Filters, morphology and resampling in any number of dimensions, as in `scipy.ndimage`.
//
// Sums are in double precision, and each pass along an axis is converted to the type of the result.
// Where SciPy raises RuntimeError, these throw a plain `Error`.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "lazyfire/array.h"
#include "lazyfire/reduction.h"

namespace lazyfire::ndimage {

/// What lies beyond an edge. The last two differ from `Constant` and `Wrap` only in resampling.
enum class Mode : std::uint8_t {
  Reflect,       ///< c b a | a b c
  Constant,      ///< k k k | a b c
  Nearest,       ///< a a a | a b c
  Mirror,        ///< d c b | a b c
  Wrap,          ///< x y z | a b c
  GridConstant,  ///< interpolates towards the constant too
  GridWrap,      ///< interpolates between the last sample and the first, instead of joining them
};

/// One value for all the axes, or a list with one for each.
template <class T>
struct PerAxis {
  template <std::convertible_to<T> Value>
  PerAxis(Value value) : values{static_cast<T>(value)}, is_list(false) {}
  PerAxis(std::initializer_list<T> list) : values(list) {}
  PerAxis(std::vector<T> list) : values(std::move(list)) {}

  std::vector<T> values;
  bool is_list = true;
};

struct FilterOptions {
  std::optional<DType> dtype = std::nullopt;  ///< of the result; by default the input's
  PerAxis<Mode> mode = Mode::Reflect;
  std::complex<double> cval = 0;
  PerAxis<std::int64_t> origin = 0;  ///< moves the window towards the start
  Axes axes = {};                    ///< to filter along, which the lists follow
};

Array correlate(Array x, Array weights, const FilterOptions& options = {});
Array convolve(Array x, Array weights, const FilterOptions& options = {});

/// Along the one axis that the options name, or else the last.
Array correlate1d(Array x, Array weights, const FilterOptions& options = {});
Array convolve1d(Array x, Array weights, const FilterOptions& options = {});

struct Gaussian {
  PerAxis<double> sigma;
  PerAxis<std::int64_t> order = 0;  ///< of the derivative
  double truncate = 4;              ///< the radius in sigmas, where none is given
  PerAxis<std::optional<std::int64_t>> radius = std::nullopt;
};
Array gaussian_filter(Array x, const Gaussian& gaussian, const FilterOptions& options = {});

Array uniform_filter(Array x, const PerAxis<std::int64_t>& size = 3,
                     const FilterOptions& options = {});

/// The difference along `axis`, smoothed along the others.
Array sobel(Array x, std::int64_t axis = -1, const FilterOptions& options = {});
Array prewitt(Array x, std::int64_t axis = -1, const FilterOptions& options = {});
Array laplace(Array x, const FilterOptions& options = {});

/// A box of some `size`, or the places where `footprint` is true.
struct Window {
  std::optional<PerAxis<std::int64_t>> size = std::nullopt;
  std::optional<Array> footprint = std::nullopt;
};

Array minimum_filter(Array x, const Window& window, const FilterOptions& options = {});
Array maximum_filter(Array x, const Window& window, const FilterOptions& options = {});
Array median_filter(Array x, const Window& window, const FilterOptions& options = {});

/// A negative rank or percentile counts from the greatest.
Array rank_filter(Array x, std::int64_t rank, const Window& window,
                  const FilterOptions& options = {});
Array percentile_filter(Array x, double percentile, const Window& window,
                        const FilterOptions& options = {});

/// `heights` are those of a structuring element that is not flat. They can stand for the window.
Array grey_erosion(Array x, const Window& window, const std::optional<Array>& heights = {},
                   const FilterOptions& options = {});
Array grey_dilation(Array x, const Window& window, const std::optional<Array>& heights = {},
                    const FilterOptions& options = {});
Array grey_opening(Array x, const Window& window, const std::optional<Array>& heights = {},
                   const FilterOptions& options = {});
Array grey_closing(Array x, const Window& window, const std::optional<Array>& heights = {},
                   const FilterOptions& options = {});

/// Three elements along each axis, true up to `connectivity` steps from the middle.
Array generate_binary_structure(int rank, int connectivity);

struct BinaryOptions {
  std::optional<Array> structure = std::nullopt;  ///< by default a cross
  std::int64_t iterations = 1;                    ///< below 1, until nothing changes
  std::optional<Array> mask = std::nullopt;       ///< where changes may happen
  bool border_value = false;
  PerAxis<std::int64_t> origin = 0;
  Axes axes = {};
};

Array binary_erosion(Array x, const BinaryOptions& options = {});
Array binary_dilation(Array x, const BinaryOptions& options = {});
Array binary_opening(Array x, const BinaryOptions& options = {});
Array binary_closing(Array x, const BinaryOptions& options = {});

struct SplineOptions {
  std::optional<DType> dtype = std::nullopt;  ///< of the result; integers are rounded and clipped
  int order = 3;                              ///< 0, 1 or 3
  Mode mode = Mode::Constant;
  std::complex<double> cval = 0;
  bool prefilter = true;  ///< false if the input is a spline's coefficients already
};

/// `coordinates(k)` has each point's position along axis `k` of `x`.
Array map_coordinates(Array x, Array coordinates, const SplineOptions& options = {});

/// Element `i` of the result is taken from `matrix @ i + offset`. The matrix may also be a
/// diagonal, or have the offset as a last column.
Array affine_transform(Array x, Array matrix, const PerAxis<double>& offset = 0,
                       const std::optional<Dims>& shape = {}, const SplineOptions& options = {});

/// `reshape` makes the result large enough to hold all of the input.
Array rotate(Array x, double degrees, const Dims& axes = {1, 0}, bool reshape = true,
             const SplineOptions& options = {});

/// With `grid_mode` the outer edges of the end samples stay in place, rather than their centres.
Array zoom(Array x, const PerAxis<double>& factor, const SplineOptions& options = {},
           bool grid_mode = false);
Array shift(Array x, const PerAxis<double>& distance, const SplineOptions& options = {});

}  // namespace lazyfire::ndimage
