// Whether two arrays have memory in common.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "core/internals.h"
#include "jit/record/sharing.h"
#include "lazyfire/views.h"

namespace lazyfire {

using namespace detail;

namespace {

/// The distances in bytes that can be made of some strides, each used up to a number of times.
class StrideSums {
 public:
  /// Adds the strides of `x`, and returns how far its lowest byte is from its first element's.
  std::int64_t include(const Array& x) {
    const int size = itemsize(x.dtype());
    uses_[1] += size - 1;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const std::int64_t stride = std::abs(x.strides()[axis]) * size;
      if (stride > 0) uses_[stride] += x.shape()[axis] - 1;
    }
    const Layout& layout = Internals::layout(x);
    return (bounds(layout).low - layout.offset) * size;
  }

  bool contains(std::int64_t distance) const { return search(uses_.rbegin(), distance); }

 private:
  using Uses = std::map<std::int64_t, std::int64_t>;

  // Tries each count of the largest stride that leaves a distance within the others' reach.
  bool search(const Uses::const_reverse_iterator& largest, std::int64_t distance) const {
    if (largest == uses_.rend()) return distance == 0;
    const auto [stride, most] = *largest;
    std::int64_t reach = 0;
    std::int64_t divisor = stride;
    for (auto other = std::next(largest); other != uses_.rend(); ++other) {
      reach += other->first * other->second;
      if (other->second > 0) divisor = std::gcd(divisor, other->first);
    }
    if (distance % divisor != 0) return false;
    for (std::int64_t count = std::min(most, distance / stride);
         count >= 0 && distance - (count * stride) <= reach; --count) {
      if (search(std::next(largest), distance - (count * stride))) return true;
    }
    return false;
  }

  Uses uses_;
};

std::int64_t bytes_spanned(const Array& x) {
  const Bounds range = bounds(Internals::layout(x));
  return (range.high - range.low + 1) * itemsize(x.dtype());
}

/// How many bytes the first element of `b` is beyond that of `a`, if they can overlap at all.
std::optional<std::int64_t> byte_gap(const Array& a, const Array& b) {
  if (a.is_scalar() || b.is_scalar() || a.size() == 0 || b.size() == 0) return std::nullopt;
  if (Internals::storage(a) == Internals::storage(b)) {
    return (Internals::layout(b).offset * itemsize(b.dtype())) -
           (Internals::layout(a).offset * itemsize(a.dtype()));
  }
  if (!jit::may_share_memory(a, b)) return std::nullopt;
  const auto address = [](const Array& x) {
    return static_cast<const char*>(jit::Export(x, jit::Export::Access::Read).data());
  };
  return address(b) - address(a);
}

bool have_common_bytes(const Array& a, const Array& b, bool exactly) {
  const std::optional<std::int64_t> gap = byte_gap(a, b);
  if (!gap) return false;
  // A shared byte is some way up from the lowest of `a`, and some way down from the highest of `b`.
  StrideSums sums;
  const std::int64_t lowest = sums.include(a);
  const std::int64_t distance = *gap + sums.include(b) + bytes_spanned(b) - 1 - lowest;
  if (distance < 0 || distance > bytes_spanned(a) + bytes_spanned(b) - 2) return false;
  return !exactly || sums.contains(distance);
}

}  // namespace

bool shares_memory(const Array& a, const Array& b) {
  return have_common_bytes(a, b, true);
}

bool may_share_memory(const Array& a, const Array& b) {
  return have_common_bytes(a, b, false);
}

}  // namespace lazyfire
