#include "ops/common/along.h"

#include <utility>

#include "core/fail.h"
#include "core/settings.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"
#include "ops/common/axis_set.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"
#include "ops/ufunc/compute.h"

namespace lazyfire::detail {

Array between(const Array& x, int axis, std::int64_t start, std::int64_t stop) {
  return narrowed(x, axis, resolve({start, stop}, x.shape()[axis]));
}

Array laid_along(Array values, int axis, int rank) {
  Dims shape = Dims::filled(rank, 1);
  shape[axis] = values.size();
  return reshape(std::move(values), std::move(shape));
}

Array pick(Array x, Array positions) {
  Layout window = Internals::layout(x);
  const std::int64_t stride = window.strides.back();
  if (x.ndim() == 1) {
    window.shape.pop_back();
    window.strides.pop_back();
  } else {
    window.shape.back() = 1;
    window.strides.back() = 0;
  }
  if (x.size() == 0 || positions.size() == 0) {
    return jit::uninitialized(broadcast_shapes({window.shape, positions.shape()}), x.dtype(),
                              x.device());
  }
  return jit::gather(jit::view(std::move(x), std::move(window)),
                     scaled(std::move(positions), stride));
}

Array axes_last(Array x, std::uint64_t axes) {
  Dims order;
  for (const bool folded : {false, true}) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (has_axis(axes, axis) == folded) order.push_back(axis);
    }
  }
  Dims shape = folded_shape(x.shape(), axes, false);
  shape.push_back(folded_count(x.shape(), axes));
  return reshape(transpose(std::move(x), order), std::move(shape));
}

Array scalar_if_0d(Array x) {
  if (x.ndim() > 0 || x.is_scalar()) return x;
  const DType dtype = x.dtype();
  return jit::elementwise(Op::Copy, dtype, std::move(x));
}

Array beside(std::string_view operation, Array x, const Array& companion) {
  if (x.ndim() > 0 && x.device() != companion.device()) {
    fail<ValueError>("{}: the operands are on different devices, {} and {}", operation,
                     companion.device(), x.device());
  }
  return asarray(std::move(x), {}, companion.device());
}

Array squared_magnitude(Array x) {
  if (!is_complex(x.dtype())) return square(std::move(x));
  const DType dtype = real_type(x.dtype());
  Array re = square(compute(Op::Real, dtype, Array(x)));
  return std::move(re) + square(compute(Op::Imag, dtype, std::move(x)));
}

DType inexact_type(DType dtype) {
  return is_inexact(dtype) ? dtype : settings().default_fp;
}

Array as(Array x, DType dtype) {
  return astype(std::move(x), dtype, false);
}

}  // namespace lazyfire::detail
