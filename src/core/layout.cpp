#include "core/layout.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "core/fail.h"

namespace lazyfire::detail {
namespace {

// Decides whether sum(stride * x) == target has a solution with 0 <= x <= limit, and says yes
// when that takes too long to find out.
class OverlapSearch {
 public:
  void add(const Layout& layout) {
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const std::int64_t stride = std::abs(layout.strides[axis]);
      if (stride == 0 || layout.shape[axis] == 1) continue;
      auto* const end = terms_.begin() + count_;
      auto* term = std::find_if(terms_.begin(), end, [&](auto& t) { return t.stride == stride; });
      if (term == end) terms_[count_++] = {stride, 0, 0, 0};
      term->limit += layout.shape[axis] - 1;
    }
  }

  bool reaches(std::int64_t target) {
    std::sort(terms_.begin(), terms_.begin() + count_,
              [](const Term& a, const Term& b) { return a.stride < b.stride; });
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (int i = 0; i < count_; ++i) {
      Term& term = terms_[i];
      term.reach_below = reach;
      reach += term.stride * term.limit;
      term.divisor = divisor = std::gcd(divisor, term.stride);
    }
    return search(count_ - 1, target);
  }

 private:
  struct Term {
    std::int64_t stride;
    std::int64_t limit;
    std::int64_t reach_below;  // the most that the smaller strides can add
    std::int64_t divisor;      // of this stride and the smaller ones
  };

  bool search(int position, std::int64_t target) {
    if (position < 0) return target == 0;
    const Term& term = terms_[position];
    if (target % term.divisor != 0) return false;
    for (std::int64_t x = std::min(term.limit, target / term.stride);
         x >= 0 && target - x * term.stride <= term.reach_below; --x) {
      if (--budget_ < 0 || search(position - 1, target - x * term.stride)) return true;
    }
    return false;
  }

  std::array<Term, std::size_t{4} * max_rank> terms_;
  int count_ = 0;
  int budget_ = 256;
};

}  // namespace

void check_shape(const Dims& shape, DType dtype) {
  if (shape.size() > max_rank) {
    fail<ValueError>("an array can have at most {} dimensions, found {}", max_rank, shape.size());
  }
  std::int64_t bytes = itemsize(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("negative dimensions are not allowed, got shape {}", shape);
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail<TooLarge>("array is too big: shape {} of {} exceeds the maximum size", shape, dtype);
    }
  }
}

int normalize_axis(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<AxisError>("{}: axis {} is out of bounds for array of dimension {}", operation, axis,
                    rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::optional<Dims> broadcast(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  const int lead = result.size() - shorter.size();
  for (int axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[lead + axis];
    if (extent == 1) {
      extent = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != extent) {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<Layout> stretched(const Layout& layout, const Dims& shape) {
  const int lead = shape.size() - layout.rank();
  if (lead < 0) return std::nullopt;
  Layout result{shape, Dims::filled(shape.size(), 0), layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == shape[lead + axis]) {
      result.strides[lead + axis] = layout.strides[axis];
    } else if (layout.shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return result;
}

Layout permuted(const Layout& layout, const Dims& order) {
  Layout result{{}, {}, layout.offset};
  for (const std::int64_t axis : order) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

std::int64_t distinct_elements(const Layout& layout) {
  std::int64_t count = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] != 0) count *= layout.shape[axis];
  }
  return count;
}

bool has_distinct_elements(const Layout& layout) {
  const Layout sorted = permuted(layout, memory_order(layout));
  std::int64_t reach = 0;
  for (int axis = sorted.rank() - 1; axis >= 0; --axis) {
    const std::int64_t stride = std::abs(sorted.strides[axis]);
    if (sorted.shape[axis] > 1 && stride <= reach) return false;
    reach += stride * (sorted.shape[axis] - 1);
  }
  return true;
}

Dims memory_order(const Layout& layout) {
  Dims order;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t stride = std::abs(layout.strides[axis]);
    int position = axis;
    order.push_back(axis);
    for (; position > 0 && std::abs(layout.strides[order[position - 1]]) < stride; --position) {
      std::swap(order[position - 1], order[position]);
    }
  }
  return order;
}

std::optional<Layout> reshaped(const Layout& layout, const Dims& shape) {
  Layout result = dense_layout(shape);
  result.offset = layout.offset;
  if (is_dense(layout)) return result;

  // Each run of the old elements that has one stride must be split exactly by the new axes.
  const Layout runs = collapsed(layout);
  int run = runs.rank() - 1;
  std::int64_t taken = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (taken == runs.shape[run] && shape[axis] != 1) {
      --run;
      taken = 1;
    }
    result.strides[axis] = runs.strides[run] * taken;
    taken *= shape[axis];
    if (runs.shape[run] % taken != 0) return std::nullopt;
  }
  return result;
}

Layout collapsed(const Layout& layout) {
  Layout result{{}, {}, layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t extent = layout.shape[axis];
    const std::int64_t stride = layout.strides[axis];
    if (extent == 1) continue;
    if (result.rank() > 0 && result.strides.back() == stride * extent) {
      result.shape.back() *= extent;
      result.strides.back() = stride;
    } else {
      result.shape.push_back(extent);
      result.strides.push_back(stride);
    }
  }
  return result;
}

Bounds bounds(const Layout& layout) {
  Bounds result{layout.offset, layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? result.low : result.high) += reach;
  }
  return result;
}

bool may_overlap(const Layout& a, const Layout& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Bounds first = bounds(a);
  const Bounds second = bounds(b);
  if (first.high < second.low || second.high < first.low) return false;
  // Counting up from the bottom of `a` and down from the top of `b` makes every stride positive.
  OverlapSearch search;
  search.add(a);
  search.add(b);
  return search.reaches(second.high - first.low);
}

}  // namespace lazyfire::detail
