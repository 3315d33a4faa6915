// The geometric transformations of `lazyfire.scipy.ndimage`.
#include "functions/ndimage_arguments.h"

namespace lazyfire::python {

#define SPLINE "output=None, order=3, mode='constant', cval=0.0, prefilter=True"

LAZYFIRE_BINDINGS(resampling, whole) {
  using ndimage::Mode;
  using Beyond = std::complex<double>;
  using Reals = const ndimage::PerAxis<double>&;
  const Scope m = whole.submodule("ndimage", false);
  m.def("map_coordinates(input, coordinates, " SPLINE ")",
        "The input, interpolated at these points.",
        [](Array input, Array coordinates, const Output& output, int order, Mode mode, Beyond cval,
           bool prefilter) {
          return output(ndimage::map_coordinates(std::move(input), std::move(coordinates),
                                                 {output.dtype, order, mode, cval, prefilter}));
        });
  m.def("affine_transform(input, matrix, offset=0.0, output_shape=None, " SPLINE ")",
        "The input, interpolated at `matrix @ index + offset` for each index of the result.",
        [](Array input, Array matrix, Reals offset, const std::optional<Dims>& shape,
           const Output& output, int order, Mode mode, Beyond cval, bool prefilter) {
          return output(ndimage::affine_transform(std::move(input), std::move(matrix), offset,
                                                  shape ? shape : output.shape,
                                                  {output.dtype, order, mode, cval, prefilter}));
        });
  m.def("rotate(input, angle, axes=(1, 0), reshape=True, " SPLINE ")",
        "Turns the input by so many degrees.",
        [](Array input, double angle, const Dims& axes, bool reshape, const Output& output,
           int order, Mode mode, Beyond cval, bool prefilter) {
          return output(ndimage::rotate(std::move(input), angle, axes, reshape,
                                        {output.dtype, order, mode, cval, prefilter}));
        });
  m.def("zoom(input, zoom, " SPLINE ", *, grid_mode=False)", "Scales the input along each axis.",
        [](Array input, Reals zoom, const Output& output, int order, Mode mode, Beyond cval,
           bool prefilter, bool grid_mode) {
          return output(ndimage::zoom(std::move(input), zoom,
                                      {output.dtype, order, mode, cval, prefilter}, grid_mode));
        });
  m.def("shift(input, shift, " SPLINE ")", "Moves the input along each axis.",
        [](Array input, Reals shift, const Output& output, int order, Mode mode, Beyond cval,
           bool prefilter) {
          return output(ndimage::shift(std::move(input), shift,
                                       {output.dtype, order, mode, cval, prefilter}));
        });
}

#undef SPLINE

}  // namespace lazyfire::python
