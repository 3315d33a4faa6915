#include "lazyfire/creation.h"
#include "bind/binding.h"
#include "bind/engine.h"
#include "host/arguments.h"
#include "host/order.h"
#include "lazyfire/promotion.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;
using Maker = Array (*)(const Dims&, MaybeDType, MaybeDevice);

template <Maker make>
Array make_ordered(const Dims& shape, MaybeDType dtype, MaybeOrder order, MaybeDevice device) {
  if (!is_column_major(order)) return make(shape, dtype, device);
  return transpose(make(reversed(shape), dtype, device));
}

// A subclass has gone to NumPy, so either value of `subok` is honoured.
template <Maker make>
Array make_like(const Array& model, MaybeDType dtype, MaybeOrder order, bool /*subok*/,
                const std::optional<Dims>& shape, MaybeDevice device) {
  const Dims extents = shape.value_or(model.shape());
  const DType type = dtype.value_or(result_type(model));
  const Device place = device.value_or(model.device());
  if (extents.size() != model.ndim()) {
    const bool by_columns =
        order == Order::Fortran ||
        (order == Order::Any && !has_order(model, Order::C) && has_order(model, Order::Fortran));
    return make_ordered<make>(extents, type, by_columns ? Order::Fortran : Order::C, place);
  }
  const Dims axes = axes_in_order(model, order.value_or(Order::Keep));
  Dims stored;
  for (const std::int64_t axis : axes) stored.push_back(extents[axis]);
  return transpose(make(stored, type, place), detail::inverse_permutation(axes));
}

Array python_arange(std::optional<Array> start, std::optional<Array> stop,
                    std::optional<Array> step, MaybeDType dtype, MaybeDevice device) {
  if (!stop) std::swap(start, stop);
  if (!stop) detail::fail<TypeError>("arange() requires stop to be specified");
  return arange(start.value_or(0), *stop, step.value_or(1), dtype, device);
}

Object python_indices(const Dims& dimensions, MaybeDType dtype, bool sparse) {
  if (!sparse) return to_python(indices(dimensions, dtype));
  std::vector<Array> vectors;
  for (const std::int64_t extent : dimensions) vectors.push_back(arange(extent, dtype));
  return to_python(meshgrid(std::move(vectors), GridIndexing::IJ, true, false));
}

}  // namespace

LAZYFIRE_PLAIN_BINDINGS(creation, m) {
  m.def("empty(shape, dtype=None, order='C', *, device=None, like=None)",
        "A new array whose values are unspecified.", make_ordered<empty>);
  m.def("zeros(shape, dtype=None, order='C', *, device=None, like=None)", "A new array of zeros.",
        make_ordered<zeros>);
  m.def("ones(shape, dtype=None, order='C', *, device=None, like=None)", "A new array of ones.",
        make_ordered<ones>);
  m.def("full(shape, fill_value, dtype=None, order='C', *, device=None, like=None)",
        "A new array that holds `fill_value` everywhere.",
        [](const Dims& shape, Array value, MaybeDType dtype, MaybeOrder order, MaybeDevice device) {
          if (!is_column_major(order)) return full(shape, std::move(value), dtype, device);
          const Array model = make_ordered<empty>(shape, dtype.value_or(result_type(value)), order,
                                                  device.value_or(value.device()));
          return full_like(model, std::move(value));
        });

  m.def("empty_like(prototype, /, dtype=None, order='K', subok=True, shape=None, *, device=None)",
        "A new array with the shape and type of another, and unspecified values.",
        make_like<empty>);
  m.def("zeros_like(a, dtype=None, order='K', subok=True, shape=None, *, device=None)",
        "Zeros with the shape and type of another array.", make_like<zeros>);
  m.def("ones_like(a, dtype=None, order='K', subok=True, shape=None, *, device=None)",
        "Ones with the shape and type of another array.", make_like<ones>);
  m.def("full_like(a, fill_value, dtype=None, order='K', subok=True, shape=None, *, device=None)",
        "`fill_value` with the shape and type of another array.",
        [](const Array& a, Array value, MaybeDType dtype, MaybeOrder order, bool subok,
           const std::optional<Dims>& shape, MaybeDevice device) {
          return full_like(make_like<empty>(a, dtype, order, subok, shape, device),
                           std::move(value));
        });

  m.def("arange(start=None, stop=None, step=None, dtype=None, *, device=None, like=None)",
        "Values from `start` up to, but without, `stop`. A single bound is the stop.",
        python_arange);
  m.def(
      "linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0, *, "
      "device=None)",
      "`num` evenly spaced values.",
      [](const Array& start, const Array& stop, std::int64_t num, bool endpoint, bool retstep,
         MaybeDType dtype, std::int64_t axis, MaybeDevice device) {
        Array samples = moveaxis(linspace(start, stop, num, endpoint, dtype, device), 0, axis);
        if (!retstep) return to_python(std::move(samples));
        return to_python(std::pair(std::move(samples), linspace_step(start, stop, num, endpoint)));
      });

  m.def("eye(N, M=None, k=0, dtype=None, order='C', *, device=None, like=None)",
        "A matrix with ones on diagonal `k` and zeros elsewhere.",
        [](std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, MaybeDType dtype,
           MaybeOrder order, MaybeDevice device) {
          Array matrix = eye(rows, columns, k, dtype, device);
          return is_column_major(order) ? asfortranarray(std::move(matrix)) : matrix;
        });
  m.def("identity(n, dtype=None, *, like=None)", "The identity matrix.",
        [](std::int64_t n, MaybeDType dtype) { return identity(n, dtype); });
  m.def("tri(N, M=None, k=0, dtype=None, *, like=None)",
        "A matrix with ones on and below diagonal `k`, and zeros above.",
        [](std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k,
           MaybeDType dtype) { return tri(rows, columns, k, dtype); });
  m.def("vander(x, N=None, increasing=False)", "A matrix whose columns are the powers of `x`.",
        vander);

  m.def("meshgrid(*xi, copy=True, sparse=False, indexing='xy')",
        "The coordinates of every point of a grid, from a vector for each axis.",
        [](std::vector<Array> vectors, bool copy, bool sparse, std::string_view indexing) {
          const auto kind = parse_choice<GridIndexing>("indexing", indexing, {"xy", "ij"});
          return meshgrid(std::move(vectors), kind, sparse, copy);
        });
  m.def("indices(dimensions, dtype=None, sparse=False)",
        "Every element's index along each axis of a grid.", python_indices);
}

}  // namespace lazyfire::python
