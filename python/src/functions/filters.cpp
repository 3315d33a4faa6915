// The filters and the morphology of `lazyfire.scipy.ndimage`.
#include "functions/ndimage_arguments.h"
#include "lazyfire/elementwise.h"

namespace lazyfire::python {
namespace {

using ndimage::FilterOptions;
using ndimage::Mode;
using Modes = const ndimage::PerAxis<Mode>&;
using Counts = ndimage::PerAxis<std::int64_t>;
using Fill = std::complex<double>;

ndimage::Window window_of(std::optional<Counts> size, std::optional<Array> footprint) {
  if (size && footprint) detail::host_hooks.warn("ignoring size because footprint is set");
  return {std::move(size), std::move(footprint)};
}

template <auto filter>
Result weighted(Array input, Array weights, const Output& output, Modes mode, Fill cval,
                const Counts& origin, const Axes& axes) {
  return output(
      filter(std::move(input), std::move(weights), {output.dtype, mode, cval, origin, axes}));
}

template <auto filter>
Result weighted_1d(Array input, Array weights, std::int64_t axis, const Output& output, Mode mode,
                   Fill cval, std::int64_t origin) {
  return weighted<filter>(std::move(input), std::move(weights), output, mode, cval, origin, axis);
}

template <auto filter>
Result sized_1d(Array input, std::int64_t size, std::int64_t axis, const Output& output, Mode mode,
                Fill cval, std::int64_t origin) {
  if (size < 1) detail::fail<Error>("incorrect filter size {}", size);
  if (size == 1 && origin != 0)
    detail::fail<ValueError>("invalid origin {} for a size of 1", origin);
  return output(filter(std::move(input), {size}, {output.dtype, mode, cval, origin, axis}));
}

template <auto filter>
Result edges(Array input, std::int64_t axis, const Output& output, Modes mode, Fill cval) {
  return output(filter(std::move(input), axis, {output.dtype, mode, cval}));
}

template <auto filter>
Result windowed(Array input, std::optional<Counts> size, std::optional<Array> footprint,
                const Output& output, Modes mode, Fill cval, const Counts& origin,
                const Axes& axes) {
  return output(filter(std::move(input), window_of(std::move(size), std::move(footprint)),
                       {output.dtype, mode, cval, origin, axes}));
}

template <auto filter, class Rank>
Result by_rank(Array input, Rank rank, std::optional<Counts> size, std::optional<Array> footprint,
               const Output& output, Modes mode, Fill cval, const Counts& origin,
               const Axes& axes) {
  return output(filter(std::move(input), rank, window_of(std::move(size), std::move(footprint)),
                       {output.dtype, mode, cval, origin, axes}));
}

template <auto filter>
Result grey(Array input, std::optional<Counts> size, std::optional<Array> footprint,
            const std::optional<Array>& structure, const Output& output, Modes mode, Fill cval,
            const Counts& origin, const Axes& axes) {
  return output(filter(std::move(input), window_of(std::move(size), std::move(footprint)),
                       structure, {output.dtype, mode, cval, origin, axes}));
}

// `brute_force` chooses between two algorithms of SciPy's that have the same result.
template <auto filter>
Result binary_step(Array input, std::optional<Array> structure, std::int64_t iterations,
                   std::optional<Array> mask, const Output& output, bool border_value,
                   const Counts& origin, bool /*brute_force*/, const Axes& axes) {
  const DType dtype = output.shape ? output.dtype.value_or(bool_) : bool_;
  if (is_complex(dtype)) detail::fail<TypeError>("an output of {} is not supported", dtype);
  Array result = filter(std::move(input), {std::move(structure), iterations, std::move(mask),
                                           border_value, origin, axes});
  return output(astype(std::move(result), dtype, false));
}

template <auto filter>
Result binary_pair(Array input, std::optional<Array> structure, std::int64_t iterations,
                   const Output& output, const Counts& origin, std::optional<Array> mask,
                   bool border_value, bool brute_force, const Axes& axes) {
  return binary_step<filter>(std::move(input), std::move(structure), iterations, std::move(mask),
                             output, border_value, origin, brute_force, axes);
}

// As the filters of a `Window`, for `sized_1d`.
Array uniform_window(Array x, const ndimage::Window& window, const FilterOptions& options) {
  return ndimage::uniform_filter(std::move(x), window.size.value_or(1), options);
}

}  // namespace

#define BORDER "output=None, mode='reflect', cval=0.0"
#define ALL_AXES BORDER ", origin=0, *, axes=None)"
#define ONE_AXIS "axis=-1, " BORDER ", origin=0)"
#define WINDOW "size=None, footprint=None, "
#define STEP                                                                                 \
  "(input, structure=None, iterations=1, mask=None, output=None, border_value=0, origin=0, " \
  "brute_force=False, *, axes=None)"
#define PAIR                                                                                 \
  "(input, structure=None, iterations=1, output=None, origin=0, mask=None, border_value=0, " \
  "brute_force=False, *, axes=None)"

LAZYFIRE_BINDINGS(linear_filters, whole) {
  const Scope m = whole.submodule("ndimage", false);
  m.def("correlate(input, weights, " ALL_AXES, "The weighted sum of each element's neighbours.",
        &weighted<ndimage::correlate>);
  m.def("convolve(input, weights, " ALL_AXES, "`correlate` with the weights reversed.",
        &weighted<ndimage::convolve>);
  m.def("correlate1d(input, weights, " ONE_AXIS, "`correlate` along one axis.",
        &weighted_1d<ndimage::correlate1d>);
  m.def("convolve1d(input, weights, " ONE_AXIS, "`convolve` along one axis.",
        &weighted_1d<ndimage::convolve1d>);
  m.def("gaussian_filter(input, sigma, order=0, " BORDER
        ", truncate=4.0, *, radius=None, axes=None)",
        "Smooths with a Gaussian, or one of its derivatives.",
        [](Array input, const ndimage::PerAxis<double>& sigma, const Counts& order,
           const Output& output, Modes mode, Fill cval, double truncate,
           const ndimage::PerAxis<std::optional<std::int64_t>>& radius, const Axes& axes) {
          return output(ndimage::gaussian_filter(std::move(input), {sigma, order, truncate, radius},
                                                 {output.dtype, mode, cval, 0, axes}));
        });
  m.def("gaussian_filter1d(input, sigma, axis=-1, order=0, " BORDER
        ", truncate=4.0, *, radius=None)",
        "`gaussian_filter` along one axis.",
        [](Array input, double sigma, std::int64_t axis, std::int64_t order, const Output& output,
           Mode mode, Fill cval, double truncate, std::optional<std::int64_t> radius) {
          if (sigma == 0) throw ZeroDivisionError("gaussian_filter1d: sigma cannot be 0");
          if (!(sigma > 0))
            detail::fail<ValueError>("gaussian_filter1d: sigma cannot be {}", sigma);
          return output(ndimage::gaussian_filter(std::move(input), {sigma, order, truncate, radius},
                                                 {output.dtype, mode, cval, 0, axis}));
        });
  m.def("uniform_filter(input, size=3, " ALL_AXES, "The mean of a box around each element.",
        [](Array input, const Counts& size, const Output& output, Modes mode, Fill cval,
           const Counts& origin, const Axes& axes) {
          return output(ndimage::uniform_filter(std::move(input), size,
                                                {output.dtype, mode, cval, origin, axes}));
        });
  m.def("uniform_filter1d(input, size, " ONE_AXIS, "`uniform_filter` along one axis.",
        &sized_1d<uniform_window>);
  m.def("sobel(input, axis=-1, " BORDER ")",
        "The difference along an axis, smoothed 1-2-1 along the others.", &edges<ndimage::sobel>);
  m.def("prewitt(input, axis=-1, " BORDER ")",
        "The difference along an axis, summed along the others.", &edges<ndimage::prewitt>);
  m.def("laplace(input, " BORDER ", *, axes=None)", "The sum of the second differences.",
        [](Array input, const Output& output, Modes mode, Fill cval, const Axes& axes) {
          return output(ndimage::laplace(std::move(input), {output.dtype, mode, cval, 0, axes}));
        });
}

LAZYFIRE_BINDINGS(rank_filters, whole) {
  const Scope m = whole.submodule("ndimage", false);
  m.def("minimum_filter(input, " WINDOW ALL_AXES, "The least of each window.",
        &windowed<ndimage::minimum_filter>);
  m.def("maximum_filter(input, " WINDOW ALL_AXES, "The greatest of each window.",
        &windowed<ndimage::maximum_filter>);
  m.def("minimum_filter1d(input, size, " ONE_AXIS, "`minimum_filter` along one axis.",
        &sized_1d<ndimage::minimum_filter>);
  m.def("maximum_filter1d(input, size, " ONE_AXIS, "`maximum_filter` along one axis.",
        &sized_1d<ndimage::maximum_filter>);
  m.def("median_filter(input, " WINDOW ALL_AXES, "The median of each window.",
        &windowed<ndimage::median_filter>);
  m.def("rank_filter(input, rank, " WINDOW ALL_AXES, "The element of this rank in each window.",
        &by_rank<ndimage::rank_filter, std::int64_t>);
  m.def("percentile_filter(input, percentile, " WINDOW ALL_AXES, "This percentile of each window.",
        &by_rank<ndimage::percentile_filter, double>);
}

LAZYFIRE_BINDINGS(morphology, whole) {
  const Scope m = whole.submodule("ndimage", false);
  m.def("grey_erosion(input, " WINDOW "structure=None, " ALL_AXES,
        "The least of each window, less the structure.", &grey<ndimage::grey_erosion>);
  m.def("grey_dilation(input, " WINDOW "structure=None, " ALL_AXES,
        "The greatest of each window, plus the structure.", &grey<ndimage::grey_dilation>);
  m.def("grey_opening(input, " WINDOW "structure=None, " ALL_AXES,
        "An erosion and then a dilation.", &grey<ndimage::grey_opening>);
  m.def("grey_closing(input, " WINDOW "structure=None, " ALL_AXES,
        "A dilation and then an erosion.", &grey<ndimage::grey_closing>);
  m.def("binary_erosion" STEP, "Where the structure fits inside the input.",
        &binary_step<ndimage::binary_erosion>);
  m.def("binary_dilation" STEP, "Where the structure touches the input.",
        &binary_step<ndimage::binary_dilation>);
  m.def("binary_opening" PAIR, "An erosion and then a dilation.",
        &binary_pair<ndimage::binary_opening>);
  m.def("binary_closing" PAIR, "A dilation and then an erosion.",
        &binary_pair<ndimage::binary_closing>);
  m.def("generate_binary_structure(rank, connectivity)", "The neighbours up to so many steps away.",
        ndimage::generate_binary_structure);
}

#undef BORDER
#undef ALL_AXES
#undef ONE_AXIS
#undef WINDOW
#undef STEP
#undef PAIR

}  // namespace lazyfire::python
