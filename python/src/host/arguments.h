// Arguments that the bindings of several groups have in common.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "bind/binding.h"

namespace lazyfire::python {

/// Where `word` is among `words`. Throws ValueError, which lists them, if it is not.
int position_among(std::string_view parameter, std::string_view word,
                   std::initializer_list<std::string_view> words);

/// The enumerator that `word` names. `words` is in the order of the enumerators.
template <class Enum>
Enum parse_choice(std::string_view parameter, std::string_view word,
                  std::initializer_list<std::string_view> words) {
  return static_cast<Enum>(position_among(parameter, word, words));
}

/// Issues NumPy's `ComplexWarning` if this conversion calls for it.
void warn_if_discarding_imaginary(DType from, DType to);

/// Where NumPy promises no order, programs still get the one that it gives, and their results can
/// depend on it. So on the CPU this hands the call to NumPy.
void leave_open_order_to_numpy(const Array& x);

/// NumPy's `initial`. Our sums start from +0, so one that starts from -0 is handed to NumPy.
std::optional<Array> fold_start(Omissible<Array> initial);

/// As Python's `int`, for the counts that NumPy also takes as floats, such as `n / 2`.
std::int64_t truncated(Handle number);

/// An array of indices. An empty list counts as integers, although `asarray` makes it float.
Array to_indices(Handle object);

/// Python values convert straight to the type of the array that they go into.
Array values_for(const Array& target, Handle values);

}  // namespace lazyfire::python
