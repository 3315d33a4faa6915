// Sorting, searching and sets.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <string_view>
#include <utility>

#include "bind/array_object.h"
#include "bind/binding.h"
#include "bind/engine.h"
#include "bind/invocation.h"
#include "host/arguments.h"
#include "host/numpy_arrays.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/sampled.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"

namespace lazyfire::python {
namespace {

using detail::fail;
using OptionalAxis = std::optional<std::int64_t>;
using OptionalText = std::optional<std::string_view>;

constexpr std::int64_t worth_sorting_for_ties = 1 << 15;

void require_no_fields(Handle order) {
  if (!order.is_none()) fail<ValueError>("cannot specify order when the array has no fields");
}

/// Any algorithm that keeps the promise of `kind` will do, so only its stability matters.
SortOptions sort_options(OptionalText kind, Handle order, std::optional<bool> stable,
                         bool descending) {
  require_no_fields(order);
  if (!kind) return {descending, stable.value_or(false)};
  if (stable) fail<ValueError>("kind and stable cannot both be given");
  if (*kind == "stable" || *kind == "mergesort") return {descending, true};
  if (*kind == "quicksort" || *kind == "heapsort") return {descending, false};
  fail<ValueError>("kind must be 'quicksort', 'heapsort', 'mergesort' or 'stable', not '{}'",
                   *kind);
}

std::vector<std::int64_t> partition_ranks(const Array& kth, std::string_view kind, Handle order) {
  require_no_fields(order);
  if (kind != "introselect") fail<ValueError>("kind must be 'introselect', not '{}'", kind);
  if (is_inexact(kth.dtype())) fail<TypeError>("kth must be an integer, not {}", kth.dtype());
  if (kth.ndim() > 1 || kth.dtype() == bool_) {
    fail<ValueError>("kth must be an integer or a sequence of them, not {} of shape {}",
                     kth.dtype(), kth.shape());
  }
  return kth.to_vector<std::int64_t>();
}

/// NumPy's vectorised sorts can change the signs of zeros and NaNs.
template <class Float>
bool has_fragile_sign(const void* elements, std::int64_t count) {
  using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  constexpr auto zero = std::bit_cast<Bits>(Float{-0.0});
  constexpr auto infinity = std::bit_cast<Bits>(-std::numeric_limits<Float>::infinity());
  return std::ranges::any_of(std::span(static_cast<const Bits*>(elements), count),
                             [](Bits bits) { return bits == zero || bits > infinity; });
}

/// Whether a sorted row has a zero or a NaN.
template <class Float>
bool has_fragile_value(const void* row, std::int64_t length) {
  const std::span values(static_cast<const Float*>(row), length);
  return std::isnan(values.back()) || std::ranges::binary_search(values, Float{0});
}

/// The one thread that a short sort gets would gain nothing on NumPy's loop, and lose by making
/// keys.
std::optional<Array> sorted_by_numpy(const Array& a, OptionalAxis axis, SortOptions options) {
  constexpr std::int64_t worth_threads = 1 << 15;
  if (!a.device().is_cpu() || a.size() == 0 || a.size() >= worth_threads || a.ndim() == 0 ||
      !axis || *axis < -a.ndim() || *axis >= a.ndim() || options.descending || options.stable ||
      detail::settings().compile != detail::Compile::Auto ||
      detail::is_transposed(detail::Internals::layout(a))) {
    return std::nullopt;
  }
  PyArray_SortFunc* const sort_row = numpy_sort(a.dtype());
  if (sort_row == nullptr) return std::nullopt;
  const bool is_last = *axis == -1 || *axis == a.ndim() - 1;
  const Array rows = is_last ? a : swapaxes(a, *axis, -1);
  char* values = nullptr;
  Array sorted = detail::jit::new_in_memory(rows.shape(), a.dtype(), values);
  rows.copy_to(values, a.dtype());
  const std::int64_t length = rows.shape().back();
  const bool is_single = a.dtype() == float32;
  bool is_doubtful = false;
  for (std::int64_t start = 0; start < a.size(); start += length) {
    char* const row = &values[start * itemsize(a.dtype())];
    sort_row(row, length, nullptr);
    is_doubtful |= is_inexact(a.dtype()) &&
                   (is_single ? has_fragile_value<float> : has_fragile_value<double>)(row, length);
  }
  if (is_doubtful) {
    const auto given = std::make_unique_for_overwrite<char[]>(a.nbytes());
    a.copy_to(given.get(), a.dtype());
    const auto has_sign = is_single ? has_fragile_sign<float> : has_fragile_sign<double>;
    if (has_sign(given.get(), a.size())) return std::nullopt;
  }
  return is_last ? sorted : detail::jit::copy(swapaxes(sorted, *axis, -1));
}

bool is_on_the_cpu(const Invocation& invocation) {
  return invocation.count > 0 && is_array(invocation.given[0]) &&
         unwrap(invocation.given[0]).device().is_cpu();
}

/// Only the order of equal elements is open, so a large array of doubles is sorted in the hope that
/// it has none. So many floats nearly always have some.
Array argsort_as_numpy(Array a, OptionalAxis axis) {
  if (a.size() < worth_sorting_for_ties || a.dtype() != float64) leave_open_order_to_numpy(a);
  if (!axis) a = ravel(std::move(a));
  Array positions = argsort(a, axis.value_or(0));
  if (!a.device().is_cpu()) return positions;
  const Array sorted = take_along_axis(a, positions, axis.value_or(0));
  if (!all(diff(sorted, 1, axis.value_or(0)) > 0).item<bool>()) leave_open_order_to_numpy(a);
  return positions;
}

bool is_axis_alone(const Invocation& invocation) {
  return invocation.count == 2 ||
         PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(invocation.names, 0), "axis") == 0;
}

/// The usual calls for which `argsort_as_numpy` would refuse.
bool has_open_order(const Invocation& invocation) {
  if (!is_on_the_cpu(invocation)) return false;
  const Array& a = unwrap(invocation.given[0]);
  const auto rest = invocation.all().subspan(1);
  return (a.size() < worth_sorting_for_ties || a.dtype() != float64) &&
         (rest.empty() ||
          (rest.size() == 1 && PyLong_CheckExact(rest[0]) && is_axis_alone(invocation)));
}

void bind_orderings(Scope m) {
  m.def("sort(a, axis=-1, kind=None, order=None, *, stable=None, descending=False)",
        "A sorted copy. NaN comes last in either direction.",
        [](Array a, OptionalAxis axis, OptionalText kind, Handle order, std::optional<bool> stable,
           bool descending) {
          const SortOptions options = sort_options(kind, order, stable, descending);
          std::optional<Array> sorted = sorted_by_numpy(a, axis, options);
          return sorted ? *std::move(sorted) : sort(std::move(a), axis, options);
        });
  m.def("argsort(a, axis=-1, kind=None, order=None, *, stable=None, descending=False)",
        "The indices that would sort the array.",
        [](Array a, OptionalAxis axis, OptionalText kind, Handle order, std::optional<bool> stable,
           bool descending) {
          const SortOptions options = sort_options(kind, order, stable, descending);
          if (options.stable || descending) return argsort(std::move(a), axis, options);
          return argsort_as_numpy(std::move(a), axis);
        })
      .unless(has_open_order);
  m.def("partition(a, kth, axis=-1, kind='introselect', order=None)",
        "A copy with the `kth` elements in their sorted places, and the rest on the right sides.",
        [](Array a, const Array& kth, OptionalAxis axis, std::string_view kind, Handle order) {
          leave_open_order_to_numpy(a);
          return partition(std::move(a), partition_ranks(kth, kind, order), axis);
        })
      .unless(is_on_the_cpu);
  m.def("argpartition(a, kth, axis=-1, kind='introselect', order=None)",
        "The indices that would partition the array.",
        [](Array a, const Array& kth, OptionalAxis axis, std::string_view kind, Handle order) {
          leave_open_order_to_numpy(a);
          return argpartition(std::move(a), partition_ranks(kth, kind, order), axis);
        })
      .unless(is_on_the_cpu);
  m.def("lexsort(keys, axis=-1)", "The stable order by the last key, then by the ones before it.",
        lexsort);
  m.def("searchsorted(a, v, side='left', sorter=None)",
        "Where to insert the values to keep the vector sorted.",
        [](Array a, Array v, std::string_view side, std::optional<Array> sorter) {
          return searchsorted(std::move(a), std::move(v),
                              parse_choice<Side>("side", side, {"left", "right"}),
                              std::move(sorter));
        });
  m.def("digitize(x, bins, right=False)", "The bin to which each element belongs.", digitize);
}

void bind_sets(Scope m) {
  m.def(
      "unique(ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
      "equal_nan=True, sorted=True)",
      "The distinct elements, in ascending order unless `sorted` is false.",
      [](Array ar, bool index, bool inverse, bool counts, OptionalAxis axis, bool equal_nan,
         bool sorted) {
        if (!sorted) leave_open_order_to_numpy(ar);
        UniqueResult found = unique(std::move(ar), {index, inverse, counts, axis, equal_nan});
        if (!index && !inverse && !counts) return to_python(std::move(found.values));
        std::vector<Array> parts{std::move(found.values)};
        if (index) parts.push_back(std::move(found.indices));
        if (inverse) parts.push_back(std::move(found.inverse_indices));
        if (counts) parts.push_back(std::move(found.counts));
        return to_python(std::move(parts));
      });
  m.def("unique_values(x, /)", "The distinct elements; every NaN is one.", [](Array x) {
    leave_open_order_to_numpy(x);
    return unique_values(std::move(x));
  });
  m.def("unique_counts(x, /)", "The distinct elements, and how often each occurs.", [](Array x) {
    const UniqueResult found = unique_counts(std::move(x));
    return named_tuple("UniqueCountsResult", "values counts",
                       {to_python(found.values), to_python(found.counts)});
  });
  m.def("unique_inverse(x, /)",
        "The distinct elements, and the indices that rebuild `x` from them.", [](Array x) {
          const UniqueResult found = unique_inverse(std::move(x));
          return named_tuple("UniqueInverseResult", "values inverse_indices",
                             {to_python(found.values), to_python(found.inverse_indices)});
        });
  m.def("unique_all(x, /)", "The distinct elements, with first positions, inverse and counts.",
        [](Array x) {
          const UniqueResult found = unique_all(std::move(x));
          return named_tuple("UniqueAllResult", "values indices inverse_indices counts",
                             {to_python(found.values), to_python(found.indices),
                              to_python(found.inverse_indices), to_python(found.counts)});
        });
  m.def("isin(element, test_elements, assume_unique=False, invert=False, *, kind=None)",
        "Whether each element is among the test elements. `assume_unique` is only a hint.",
        [](Array element, Array tests, bool /*assume_unique*/, bool invert) {
          return isin(std::move(element), std::move(tests), {.invert = invert});
        });
  m.def("union1d(ar1, ar2)", "The sorted values that are in either array.", union1d);
  m.def("intersect1d(ar1, ar2, assume_unique=False, return_indices=False)",
        "The sorted values that are in both arrays.",
        [](Array a, Array b, bool assume_unique, bool return_indices) {
          if (!return_indices) {
            return to_python(intersect1d(std::move(a), std::move(b), assume_unique));
          }
          const Intersection found = intersect1d_indices(std::move(a), std::move(b), assume_unique);
          return to_python(std::vector{found.values, found.a_indices, found.b_indices});
        });
  m.def("setdiff1d(ar1, ar2, assume_unique=False)",
        "The values of the first array that are not in the second.", setdiff1d);
  m.def("setxor1d(ar1, ar2, assume_unique=False)",
        "The sorted values that are in exactly one of the arrays.", setxor1d);
}

}  // namespace

LAZYFIRE_PLAIN_BINDINGS(sorting, m) {
  bind_orderings(m);
  bind_sets(m);
}

}  // namespace lazyfire::python
