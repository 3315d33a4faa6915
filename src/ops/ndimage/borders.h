// What all filters share: their arguments, the border around the input, and the result's type.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/support/function_ref.h"
#include "lazyfire/ndimage.h"
#include "ops/common/stencil.h"

namespace lazyfire::detail::image {

using ndimage::FilterOptions;
using ndimage::Mode;
using ndimage::PerAxis;

template <class T>
std::vector<T> for_each_axis(std::string_view name, std::string_view what, const PerAxis<T>& given,
                             int axes) {
  if (!given.is_list) return std::vector<T>(axes, given.values.at(0));
  if (std::ssize(given.values) != axes) {
    fail<Error>("{}: {} has {} entries for {} axes", name, what, given.values.size(), axes);
  }
  return given.values;
}

/// How far a window reaches along one axis.
struct Reach {
  int axis = 0;
  Mode mode = Mode::Reflect;
  std::int64_t origin = 0;
  std::int64_t size = 1;

  /// For a window that has been flipped.
  void turn_round() { origin = -origin - (size % 2 == 0 ? 1 : 0); }
};

/// One for each axis of the options, with a size of 1.
std::vector<Reach> reaches_of(std::string_view name, const Array& x, const FilterOptions& options);

/// The same with the sizes of `window`, which has an axis for each. They ascend, as its axes do.
std::vector<Reach> reaches_of(std::string_view name, const Array& x, const FilterOptions& options,
                              const Dims& window);

/// The type of the result. Throws for float16, as SciPy does.
DType result_type_of(std::string_view name, DType input, std::optional<DType> wanted);

/// `values` converted as C converts a double: towards zero, and then wrapping round.
Array stored_as(Array values, DType dtype);

/// `x`, or if its type does not hold `cval`, `x` in float64.
Array able_to_hold(Array x, double cval);

/// The windows around the elements of `x`, in `dtype`. Throws ValueError for a bad origin.
Stencil windows_of(std::string_view name, Array x, std::span<const Reach> reaches, double cval,
                   DType dtype);

/// `x` with its border, in C order. It holds `cval`.
Array with_border(std::string_view name, Array x, std::span<const Reach> reaches, double cval);

/// One axis after another, each stored as `dtype`. `pass(i, padded)` is for reach `i`.
Array filter_axes(std::string_view name, Array x, std::span<const Reach> reaches, double cval,
                  DType dtype, FunctionRef<Array(std::size_t, Array)> pass);

/// Applies a linear filter `(x, cval, dtype)` of real numbers to `x`, or to each of its parts.
Array by_parts(std::string_view name, Array x, std::complex<double> cval,
               std::optional<DType> wanted, FunctionRef<Array(Array, double, DType)> filter);

/// Throws TypeError unless the input and the options are real, and gives the result's type.
DType real_result_type(std::string_view name, const Array& x, const FilterOptions& options);

}  // namespace lazyfire::detail::image
