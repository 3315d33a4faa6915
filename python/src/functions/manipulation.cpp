#include "lazyfire/manipulation.h"
#include "bind/binding.h"
#include "bind/engine.h"
#include "host/arguments.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using MaybeAxis = std::optional<std::int64_t>;

/// The operands of a join, converted as its keywords ask.
std::vector<Array> cast_for_join(std::vector<Array> arrays, std::optional<DType> dtype,
                                 std::string_view casting, const Out* out = nullptr) {
  if (out != nullptr && *out) {
    if (dtype) detail::fail<TypeError>("only one of `out` and `dtype` may be given");
    dtype = out->dtype();
  }
  const Casting rule = parse_casting(casting);
  if (arrays.empty() || (!dtype && rule >= Casting::Safe)) return arrays;
  const DType type = dtype.value_or(result_type(arrays));
  for (Array& array : arrays) array = astype(std::move(array), type, false, rule);
  return arrays;
}

template <Array (*join)(std::vector<Array>)>
Array join_with_keywords(std::vector<Array> arrays, std::optional<DType> dtype,
                         std::string_view casting) {
  return join(cast_for_join(std::move(arrays), dtype, casting));
}

Block to_block(Handle object, int depth = 0) {
  if (object.is_tuple()) object.reject("nested lists, which cannot be tuples");
  if (!object.is_sequence()) return object.as<Array>();
  if (depth == max_rank) detail::fail<ValueError>("block: lists nest more than {} deep", max_rank);
  std::vector<Block> parts;
  for (const Object& item : object.items()) parts.push_back(to_block(item, depth + 1));
  return parts;
}

/// The `obj` of `insert` and `delete`.
Index to_positions(Handle object) {
  if (object.type_name() != "slice") return to_indices(object);
  const auto part = [&](const char* name) { return object.attribute(name).as<MaybeAxis>(); };
  return slice(part("start"), part("stop"), part("step").value_or(1));
}

/// One of `pad`'s settings, which broadcast to a pair for each axis.
std::vector<Ends<Array>> pad_pairs(Handle object, int rank) {
  if (object.is_ellipsis()) return {};
  const auto given = object.as<Array>();
  if (given.ndim() == 0) return {{given, given}};
  const Array table = broadcast_to(given.size() == 1 ? ravel(given) : given, {rank, 2});
  std::vector<Ends<Array>> pairs;
  pairs.reserve(static_cast<std::size_t>(rank));
  for (int axis = 0; axis < rank; ++axis) {
    pairs.push_back({getitem(table, {axis, 0}), getitem(table, {axis, 1})});
  }
  return pairs;
}

std::vector<Ends<std::int64_t>> pad_lengths(Handle object, int rank) {
  std::vector<Ends<std::int64_t>> lengths;
  for (const auto& [before, after] : pad_pairs(object, rank)) {
    if (!is_integer(before.dtype())) object.reject("of integral type");
    lengths.push_back({before.item<std::int64_t>(), after.item<std::int64_t>()});
  }
  return lengths;
}

std::vector<Ends<std::int64_t>> pad_widths(Handle object, int rank) {
  if (object.is_ellipsis()) object.reject("of integral type");
  if (object.type_name() != "dict") return pad_lengths(object, rank);
  std::vector<Ends<std::int64_t>> widths(static_cast<std::size_t>(rank));
  for (const Object& item : call(object.attribute("items"), {}).items()) {
    const auto [axis, width] = item.as<std::pair<std::int64_t, Object>>();
    const auto position = static_cast<std::size_t>(detail::normalize_axis("pad", axis, rank));
    widths[position] = pad_widths(width, 1).front();
  }
  return widths;
}

PadMode to_pad_mode(Handle mode) {
  if (!mode.is_string()) mode.refuse();
  return parse_choice<PadMode>("pad: mode", mode.as<std::string_view>(),
                               {"constant", "edge", "linear_ramp", "maximum", "mean", "median",
                                "minimum", "reflect", "symmetric", "wrap", "empty"});
}

Array python_pad(Array array, Handle pad_width, Handle mode_name, Handle constant_values,
                 Handle end_values, Handle stat_length, Handle reflect_type) {
  const PadMode mode = to_pad_mode(mode_name);
  const auto only_if = [&](bool applies, Handle keyword, std::string_view name) {
    if (!applies && !keyword.is_ellipsis()) {
      detail::fail<ValueError>("pad: {} does not apply to mode {}", name, mode_name.repr());
    }
  };
  only_if(mode == PadMode::Constant, constant_values, "constant_values");
  only_if(mode == PadMode::LinearRamp, end_values, "end_values");
  only_if(mode >= PadMode::Maximum && mode <= PadMode::Minimum, stat_length, "stat_length");
  only_if(mode == PadMode::Reflect || mode == PadMode::Symmetric, reflect_type, "reflect_type");
  const int rank = array.ndim();
  const PadOptions options{
      .values = pad_pairs(mode == PadMode::Constant ? constant_values : end_values, rank),
      .stat_length = pad_lengths(stat_length, rank),
      .odd = !reflect_type.is_ellipsis() && reflect_type.as<std::string_view>() == "odd"};
  return pad(std::move(array), pad_widths(pad_width, rank), mode, options);
}

BitOrder to_bit_order(std::string_view name) {
  return parse_choice<BitOrder>("bitorder", name, {"big", "little"});
}

Array python_roll(Array a, Handle shift, const Axes& axis) {
  if (shift.is_number()) return roll(std::move(a), truncated(shift), axis);
  Dims shifts;
  for (const Object& item : shift.items()) {
    if (!item.is_number()) throw ValueError("roll: shift must be a number or a sequence of them");
    shifts.push_back(truncated(item));
  }
  return roll(std::move(a), shifts, axis);
}

void require_matrix(std::string_view operation, const Array& a) {
  if (a.ndim() != 2) {
    detail::fail<ValueError>("{}: needs a matrix, not shape {}", operation, a.shape());
  }
}

}  // namespace

LAZYFIRE_BINDINGS(manipulation, m) {
  m.def("concatenate(arrays, /, axis=0, out=None, *, dtype=None, casting='same_kind')",
        "Joins arrays along an existing axis.",
        [](std::vector<Array> arrays, MaybeAxis axis, Out out, std::optional<DType> dtype,
           std::string_view casting) {
          return out(concatenate(cast_for_join(std::move(arrays), dtype, casting, &out), axis));
        })
      .alias("concat");
  m.def("stack(arrays, axis=0, out=None, *, dtype=None, casting='same_kind')",
        "Joins arrays along a new axis.",
        [](std::vector<Array> arrays, std::int64_t axis, Out out, std::optional<DType> dtype,
           std::string_view casting) {
          return out(stack(cast_for_join(std::move(arrays), dtype, casting, &out), axis));
        });
  m.def("hstack(tup, *, dtype=None, casting='same_kind')", "Joins arrays side by side.",
        join_with_keywords<hstack>);
  m.def("vstack(tup, *, dtype=None, casting='same_kind')", "Joins arrays one below another.",
        join_with_keywords<vstack>);
  m.def("dstack(tup)", "Joins arrays along the third axis.", dstack);
  m.def("column_stack(tup)", "Joins vectors and matrices as columns.", column_stack);
  m.def("block(arrays)", "Assembles an array from nested lists of blocks.",
        [](Handle arrays) { return block(to_block(arrays)); });
  m.def("append(arr, values, axis=None)", "A copy with values added at the end.", append);
  m.def("insert(arr, obj, values, axis=None)", "A copy with values added before some positions.",
        [](Array arr, Handle obj, Handle values, MaybeAxis axis) {
          Array added = values_for(arr, values);
          return insert(std::move(arr), to_positions(obj), std::move(added), axis);
        });
  m.def("delete(arr, obj, axis=None)", "A copy without the entries at some positions.",
        [](Array arr, Handle obj, MaybeAxis axis) {
          return erase(std::move(arr), to_positions(obj), axis);
        });

  m.def("tile(A, reps)", "Repeats the whole array along each axis.", tile);
  m.def("repeat(a, repeats, axis=None)", "Repeats each entry along an axis.",
        [](Array a, Handle repeats, MaybeAxis axis) {
          Array counts = to_indices(repeats);
          if (counts.dtype() == uint64) repeats.refuse();  // NumPy takes only a scalar of these
          return repeat(std::move(a), std::move(counts), axis);
        });
  m.def("roll(a, shift, axis=None)", "Shifts entries; those that leave one end enter at the other.",
        python_roll);
  m.def("resize(a, new_shape)", "Repeats or cuts the flattened array to fill a shape.", resize);
  m.def(
      "pad(array, pad_width, mode='constant', *, constant_values=..., end_values=..., "
      "stat_length=..., reflect_type=...)",
      "A copy with a border around it.", python_pad);
  m.def("packbits(a, /, axis=None, bitorder='big')", "Each eight flags as the bits of a byte.",
        [](Array a, MaybeAxis axis, std::string_view order) {
          return packbits(std::move(a), axis, to_bit_order(order));
        });
  m.def("unpackbits(a, /, axis=None, count=None, bitorder='big')",
        "The bits of each byte as eight flags.",
        [](Array a, MaybeAxis axis, std::optional<std::int64_t> count, std::string_view order) {
          return unpackbits(std::move(a), axis, count, to_bit_order(order));
        });

  m.def("diag(v, k=0)", "A matrix with a vector on a diagonal, or a matrix's diagonal.", diag);
  m.def("diagflat(v, k=0)", "A matrix with the flattened array on a diagonal.", diagflat);
  m.def("tril(m, k=0)", "A copy with zeros above diagonal `k`.", tril);
  m.def("triu(m, k=0)", "A copy with zeros below diagonal `k`.", triu);
  m.def("tril_indices(n, k=0, m=None)", "The rows and columns of a lower triangle.",
        [](std::int64_t n, std::int64_t k, MaybeAxis columns) {
          return tril_indices(n, k, columns);
        });
  m.def("triu_indices(n, k=0, m=None)", "The rows and columns of an upper triangle.",
        [](std::int64_t n, std::int64_t k, MaybeAxis columns) {
          return triu_indices(n, k, columns);
        });
  m.def("tril_indices_from(arr, k=0)", "The rows and columns of a matrix's lower triangle.",
        [](const Array& arr, std::int64_t k) {
          require_matrix("tril_indices_from", arr);
          return tril_indices(arr.shape()[0], k, arr.shape()[1], arr.device());
        });
  m.def("triu_indices_from(arr, k=0)", "The rows and columns of a matrix's upper triangle.",
        [](const Array& arr, std::int64_t k) {
          require_matrix("triu_indices_from", arr);
          return triu_indices(arr.shape()[0], k, arr.shape()[1], arr.device());
        });
  m.def("trace(a, offset=0, axis1=0, axis2=1, dtype=None, out=None)", "The sum of a diagonal.",
        [](Array a, std::int64_t offset, std::int64_t axis1, std::int64_t axis2,
           std::optional<DType> dtype,
           Out out) { return out(trace(std::move(a), offset, axis1, axis2, dtype)); });
  m.def("fill_diagonal(a, val, wrap=False)", "Writes to the main diagonal.",
        [](Target a, Handle val, bool wrap) {
          fill_diagonal(a.array, values_for(a.array, val), wrap);
        });
}

}  // namespace lazyfire::python
