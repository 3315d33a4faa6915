#include "ops/common/axis_set.h"

#include "core/fail.h"
#include "core/order.h"

namespace lazyfire::detail {

Dims resolve_axes(const Axes& axes, std::string_view operation, int rank) {
  if (axes.is_all()) return c_order(rank);
  axis_set(axes, operation, rank);
  Dims wrapped = axes.given();
  for (std::int64_t& axis : wrapped) axis += axis < 0 ? rank : 0;
  return wrapped;
}

std::uint64_t axis_set(const Axes& axes, std::string_view operation, int rank) {
  if (axes.is_all()) return (std::uint64_t{1} << rank) - 1;
  std::uint64_t bits = 0;
  for (const std::int64_t axis : axes.given()) {
    const std::uint64_t bit = std::uint64_t{1} << normalize_axis(operation, axis, rank);
    if ((bits & bit) != 0) fail<ValueError>("{}: repeated axis in {}", operation, axes.given());
    bits |= bit;
  }
  return bits;
}

}  // namespace lazyfire::detail
