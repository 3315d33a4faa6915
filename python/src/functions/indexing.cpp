#include "lazyfire/indexing.h"
#include "bind/binding.h"
#include "host/arguments.h"
#include "host/order.h"
#include "lazyfire/elementwise.h"

namespace lazyfire::python {
namespace {

using OptionalAxis = std::optional<std::int64_t>;

IndexMode to_index_mode(std::string_view mode) {
  return parse_choice<IndexMode>("mode", mode, {"raise", "wrap", "clip"});
}

/// `putmask` and `place` convert an array only if no value can change.
Array safe_values_for(const Array& target, Handle values) {
  if (!values.is_array() || values.as<Array>().is_scalar()) return values_for(target, values);
  return astype(values.as<Array>(), target.dtype(), false, Casting::Safe);
}

std::vector<Array> each_to_indices(Handle sequence) {
  std::vector<Array> arrays;
  for (const Object& item : sequence.items()) arrays.push_back(to_indices(item));
  return arrays;
}

template <class T>
std::vector<T> reversed_if(bool condition, std::vector<T> items) {
  return condition ? std::vector<T>(items.rbegin(), items.rend()) : items;
}

}  // namespace

LAZYFIRE_PLAIN_BINDINGS(indexing, m) {
  m.def("take(a, indices, axis=None, out=None, mode='raise')",
        "The entries at some positions along an axis.",
        [](Array a, Handle indices, OptionalAxis axis, Out out, std::string_view mode) {
          return out(take(std::move(a), to_indices(indices), axis, to_index_mode(mode)));
        });
  m.def("take_along_axis(arr, indices, axis=-1)",
        "Elements chosen from each line along an axis by the matching line of indices.",
        take_along_axis);
  m.def("put(a, ind, v, mode='raise')", "Writes values at positions of the flattened array.",
        [](Target a, Handle ind, Handle v, std::string_view mode) {
          put(a.array, to_indices(ind), values_for(a.array, v), to_index_mode(mode));
        });
  m.def("put_along_axis(arr, indices, values, axis)",
        "Writes to the elements that `take_along_axis` reads.",
        [](Target arr, Array indices, Handle values, OptionalAxis axis) {
          put_along_axis(arr.array, std::move(indices), values_for(arr.array, values), axis);
        });
  m.def("putmask(a, /, mask, values)", "Writes the matching values where a mask is true.",
        [](Target a, Array mask, Handle values) {
          putmask(a.array, std::move(mask), safe_values_for(a.array, values));
        });
  m.def("place(arr, mask, vals)", "Writes successive values where a mask is true.",
        [](Target arr, Array mask, Handle vals) {
          place(arr.array, std::move(mask), safe_values_for(arr.array, vals));
        });
  m.def("compress(condition, a, axis=None, out=None)",
        "The entries along an axis for which a condition holds.",
        [](Array condition, Array a, OptionalAxis axis, Out out) {
          return out(compress(std::move(condition), std::move(a), axis));
        });
  m.def("extract(condition, arr)", "The elements for which a condition holds.", extract);
  m.def("choose(a, choices, out=None, mode='raise')",
        "Each element from the choice that `a` names there.",
        [](Array a, std::vector<Array> choices, Out out, std::string_view mode) {
          return out(choose(std::move(a), std::move(choices), to_index_mode(mode)));
        });
  m.def("select(condlist, choicelist, default=0)",
        "Each element from the first choice whose condition holds there.",
        [](std::vector<Array> conditions, std::vector<Array> choices, Array otherwise) {
          return lazyfire::select(std::move(conditions), std::move(choices), std::move(otherwise));
        });

  m.def("nonzero(a)", "The positions of the non-zero elements, as an array for each axis.",
        nonzero);
  m.def("argwhere(a)", "The positions of the non-zero elements, as a row for each.", argwhere);
  m.def("flatnonzero(a)", "The positions of the non-zero elements of the flattened array.",
        flatnonzero);
  m.def("ix_(*args)", "Index arrays that together select the cross product of some vectors.",
        [](Handle vectors) { return ix_(each_to_indices(vectors)); });
  m.def("unravel_index(indices, shape, order='C')", "The coordinates of flat positions.",
        [](Array indices, const Dims& shape, MaybeOrder order) {
          const bool by_columns = is_column_major(order);
          return reversed_if(
              by_columns, unravel_index(std::move(indices), by_columns ? reversed(shape) : shape));
        });
  m.def("ravel_multi_index(multi_index, dims, mode='raise', order='C')",
        "The flat positions of coordinates.",
        [](std::vector<Array> coordinates, const Dims& dims, Handle mode, MaybeOrder order) {
          std::vector<IndexMode> modes;
          for (const Object& name : mode.is_string() ? std::vector{Object(mode)} : mode.items()) {
            modes.push_back(to_index_mode(name.as<std::string_view>()));
          }
          const bool by_columns = is_column_major(order);
          return ravel_multi_index(reversed_if(by_columns, std::move(coordinates)),
                                   by_columns ? reversed(dims) : dims,
                                   reversed_if(by_columns, modes));
        });
}

}  // namespace lazyfire::python
