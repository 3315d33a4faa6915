#include "host/order.h"

#include <algorithm>

#include "bind/engine.h"
#include "lazyfire/creation.h"
#include "lazyfire/views.h"

namespace lazyfire::python {

Order Converter<Order>::from(Handle object) {
  const auto text = object.as<std::string_view>();
  for (const char letter : {'C', 'F', 'A', 'K'}) {
    if (text.size() == 1 && (text[0] == letter || text[0] == letter + 'a' - 'A')) {
      return static_cast<Order>(letter);
    }
  }
  detail::fail<ValueError>("order must be 'C', 'F', 'A' or 'K', not '{}'", text);
}

Order parse_order(Handle order, Order fallback) {
  return order.as<MaybeOrder>().value_or(fallback);
}

bool is_column_major(MaybeOrder order) {
  if (!order || order == Order::C) return false;
  if (order == Order::Fortran) return true;
  detail::fail<ValueError>("order '{}' is not permitted here", static_cast<char>(*order));
}

Dims axes_in_order(const Array& x, Order order) {
  const detail::Layout& layout = detail::Internals::layout(x);
  if (order == Order::Keep) return kept_order(layout);
  if (order == Order::Any) return plain_order(layout);
  return order == Order::Fortran ? detail::fortran_order(x.ndim()) : detail::c_order(x.ndim());
}

bool has_order(const Array& x, Order order) {
  if (order == Order::C) return is_dense(detail::Internals::layout(x));
  return order != Order::Fortran || is_fortran_dense(detail::Internals::layout(x));
}

Array copy_in_order(Array x, Order order, std::optional<DType> dtype) {
  if (x.ndim() < 2 && dtype && *dtype != x.dtype()) return asarray(std::move(x), dtype);
  const Dims axes = axes_in_order(x, order);
  if (!dtype || *dtype == x.dtype()) return detail::jit::copy(std::move(x), axes);
  Array converted = asarray(detail::jit::turned(std::move(x), axes), dtype);
  return detail::jit::turned(ascontiguousarray(std::move(converted)),
                             detail::inverse_permutation(axes));
}

Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

}  // namespace lazyfire::python
