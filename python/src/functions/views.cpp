#include "lazyfire/views.h"
#include "bind/binding.h"
#include "host/arguments.h"
#include "host/order.h"

namespace lazyfire::python {
namespace {

Array reshape_in_order(Array a, Dims shape, MaybeOrder order, std::optional<bool> copy) {
  const bool by_columns = order == Order::Any
                              ? has_order(a, Order::Fortran) && !has_order(a, Order::C)
                              : is_column_major(order);
  if (!by_columns) return reshape(std::move(a), std::move(shape), copy);
  return transpose(reshape(transpose(std::move(a)), reversed(std::move(shape)), copy));
}

template <Array (*flat)(Array)>
Array flat_in_order(Array a, MaybeOrder order) {
  if (!order || order == Order::C) return flat(std::move(a));
  const Dims axes = axes_in_order(a, *order);
  return flat(transpose(std::move(a), axes));
}

/// One result for one argument, or else a tuple.
template <Array (*widen)(Array)>
Object each_at_least(std::vector<Array> arrays) {
  for (Array& array : arrays) array = widen(std::move(array));
  return arrays.size() == 1 ? to_python(std::move(arrays.front())) : to_python(std::move(arrays));
}

Cuts to_cuts(Handle object) {
  if (object.is_number()) return truncated(object);
  return object.as<std::vector<std::int64_t>>();
}

template <std::vector<Array> (*cut)(const Array&, const Cuts&)>
Object split_fixed_axis(const Array& a, Handle cuts) {
  return to_list(cut(a, to_cuts(cuts)));
}

template <std::vector<Array> (*cut)(const Array&, const Cuts&, std::int64_t)>
Object split_any_axis(const Array& a, Handle cuts, std::int64_t axis) {
  return to_list(cut(a, to_cuts(cuts), axis));
}

}  // namespace

LAZYFIRE_PLAIN_BINDINGS(views, m) {
  m.def("reshape(a, /, shape, order='C', *, copy=None)",
        "The same elements under another shape: a view if strides can express it.",
        reshape_in_order);
  m.def("ravel(a, order='C')", "The elements along one contiguous axis: a view if possible.",
        flat_in_order<ravel>);
  m.def("_flatten(a, order='C')", "A copy with one axis.", flat_in_order<flatten>);
  m.def("transpose(a, axes=None)", "A view with the axes permuted, by default reversed.",
        [](Array a, const std::optional<Dims>& axes) {
          return axes ? transpose(std::move(a), *axes) : transpose(std::move(a));
        })
      .alias("permute_dims");
  m.def("matrix_transpose(x, /)", "A view with the last two axes swapped.", matrix_transpose);
  m.def("swapaxes(a, axis1, axis2)", "A view with two axes swapped.", swapaxes);
  m.def("moveaxis(a, source, destination)", "A view with some axes in new positions.",
        [](Array a, const Dims& source, const Dims& destination) {
          return moveaxis(std::move(a), source, destination);
        });
  m.def("squeeze(a, axis=None)", "A view without axes of length one.", squeeze);
  m.def("expand_dims(a, axis=0)", "A view with new axes of length one.", expand_dims);
  m.def("flip(m, axis=None)", "A view that reverses some axes, by default all.", flip);
  m.def("fliplr(m)", "A view that reverses the second axis.", fliplr);
  m.def("flipud(m)", "A view that reverses the first axis.", flipud);
  m.def("rot90(m, k=1, axes=(0, 1))", "A view turned by `k` right angles.", rot90);
  m.def("diagonal(a, offset=0, axis1=0, axis2=1)", "A read-only view of a diagonal.", diagonal);

  m.def("broadcast_shapes(*args)", "The shape to which all these shapes broadcast.",
        broadcast_shapes);
  m.def("broadcast_to(array, shape, subok=False)", "A read-only view stretched to a shape.",
        [](Array array, const Dims& shape, bool /*subok*/) {
          return broadcast_to(std::move(array), shape);
        });
  m.def("broadcast_arrays(*args, subok=False)", "Views stretched to their common shape.",
        [](std::vector<Array> arrays, bool /*subok*/) {
          return broadcast_arrays(std::move(arrays));
        });
  m.def("_sliding_window_view(x, window_shape, axis=None)",
        "A read-only view of every position of a window.", sliding_window_view);
  m.def("_as_strided(x, shape, strides)", "A view with any strides, in elements.", as_strided);

  m.def("atleast_1d(*arys)", "Views with at least one axis.", each_at_least<atleast_1d>);
  m.def("atleast_2d(*arys)", "Views with at least two axes.", each_at_least<atleast_2d>);
  m.def("atleast_3d(*arys)", "Views with at least three axes.", each_at_least<atleast_3d>);

  m.def("unstack(x, /, *, axis=0)", "Views of the sub-arrays along an axis.", unstack);
  m.def("split(ary, indices_or_sections, axis=0) -> list[Array]",
        "Views of equal sections, or of the parts between some positions.", split_any_axis<split>);
  m.def("array_split(ary, indices_or_sections, axis=0) -> list[Array]",
        "As `split`, but the sections may differ in length by one.", split_any_axis<array_split>);
  m.def("hsplit(ary, indices_or_sections) -> list[Array]", "Splits the columns.",
        split_fixed_axis<hsplit>);
  m.def("vsplit(ary, indices_or_sections) -> list[Array]", "Splits the rows.",
        split_fixed_axis<vsplit>);
  m.def("dsplit(ary, indices_or_sections) -> list[Array]", "Splits the third axis.",
        split_fixed_axis<dsplit>);

  m.def("shares_memory(a, b, /, max_work=-1)", "Whether some byte belongs to both arrays.",
        shares_memory);
  m.def("may_share_memory(a, b, /, max_work=0)", "Whether the arrays' ranges of memory overlap.",
        may_share_memory);
}

}  // namespace lazyfire::python
