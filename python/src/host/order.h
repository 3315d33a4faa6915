// NumPy's `order` argument: how the axes of an array lie in memory.
#pragma once

#include <optional>

#include "bind/binding.h"

namespace lazyfire::python {

enum class Order : char { C = 'C', Fortran = 'F', Any = 'A', Keep = 'K' };

/// None stands for the function's default.
using MaybeOrder = std::optional<Order>;

template <>
struct Converter<Order> {
  static constexpr Annotation annotation{"str", "str"};
  static Order from(Handle object);
};

Order parse_order(Handle order, Order fallback);

/// For the functions that take only 'C', which is their default, and 'F'.
bool is_column_major(MaybeOrder order);

bool has_order(const Array& x, Order order);

/// The axes of `x` from the slowest to the fastest.
Dims axes_in_order(const Array& x, Order order);

/// A new array, even of a scalar, converted to `dtype` if one is given.
Array copy_in_order(Array x, Order order, std::optional<DType> dtype = {});

Dims reversed(Dims dims);

}  // namespace lazyfire::python
