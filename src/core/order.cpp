#include "core/order.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace lazyfire::detail {
namespace {

// The distance between neighbours along an axis of the result, if the operand has that axis.
std::optional<std::int64_t> spacing_along(const Layout& layout, std::int64_t axis, int rank) {
  axis -= rank - layout.rank();
  if (axis < 0 || layout.shape[axis] == 1) return std::nullopt;
  return std::abs(layout.strides[axis]);
}

// An insertion sort of the axes in `sequence`. Each moves towards the front past those that
// `prefers` it to, skips those on which no operand has an opinion, and stops at any objection.
template <class Prefers>
Dims sorted_by_vote(const Dims& sequence, std::span<const Layout* const> operands,
                    const Prefers& prefers) {
  Dims order;
  for (const std::int64_t axis : sequence) {
    int place = order.size();
    for (int other = order.size() - 1; other >= 0; --other) {
      bool is_wanted = false;
      bool is_refused = false;
      for (const Layout* layout : operands) {
        const auto mine = spacing_along(*layout, axis, sequence.size());
        const auto theirs = spacing_along(*layout, order[other], sequence.size());
        if (!mine || !theirs) continue;
        if (const std::optional<bool> vote = prefers(*mine, *theirs)) {
          (*vote ? is_wanted : is_refused) = true;
        }
      }
      if (is_refused) break;
      if (is_wanted) place = other;
    }
    order.insert(place, axis);
  }
  return order;
}

}  // namespace

Dims c_order(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Dims fortran_order(int rank) {
  Dims order = c_order(rank);
  std::reverse(order.begin(), order.end());
  return order;
}

Dims inverse_permutation(const Dims& order) {
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  return inverse;
}

bool is_fortran_dense(const Layout& layout) {
  return is_dense(permuted(layout, fortran_order(layout.rank())));
}

Dims kept_order(const Layout& layout) {
  if (is_dense(layout)) return c_order(layout.rank());
  return is_fortran_dense(layout) ? fortran_order(layout.rank()) : memory_order(layout);
}

Dims plain_order(const Layout& layout) {
  const bool by_columns = !is_dense(layout) && is_fortran_dense(layout);
  return by_columns ? fortran_order(layout.rank()) : c_order(layout.rank());
}

Dims order_without(const Dims& order, std::uint64_t axes) {
  Dims kept;
  for (const std::int64_t axis : order) {
    const std::uint64_t bit = std::uint64_t{1} << axis;
    if ((axes & bit) == 0) kept.push_back(std::popcount(~axes & (bit - 1)));
  }
  return kept;
}

Dims agreed_order(std::span<const Layout* const> operands, int rank) {
  Dims order = sorted_by_vote(fortran_order(rank), operands, [](auto mine, auto theirs) {
    return mine == 0 || theirs == 0 ? std::nullopt : std::optional(mine < theirs);
  });
  std::reverse(order.begin(), order.end());
  return order;
}

Dims joined_order(std::span<const Layout* const> pieces) {
  return sorted_by_vote(c_order(pieces[0]->rank()), pieces,
                        [](auto mine, auto theirs) { return std::optional(mine > theirs); });
}

}  // namespace lazyfire::detail
