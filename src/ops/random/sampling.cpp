// Choosing and reordering elements.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "core/layout.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/reduction.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/random/draw.h"

namespace lazyfire::random {
namespace {

// Sorting plain words is much faster than sorting pairs, so each key carries its own position in
// its low bits. Beyond this many elements too few random bits would be left to keep keys apart.
constexpr std::int64_t most_packed_keys = 1 << 21;

// Each line of the draw's shape along `axis` becomes an order of its own.
Array random_orders(Draw& draw, int axis) {
  const std::int64_t count = draw.shape()[axis];
  Array keys = draw.bits().low;
  if (count > most_packed_keys) return argsort(std::move(keys), axis);
  Dims line = Dims::filled(draw.shape().size(), 1);
  line[axis] = count;
  const std::uint64_t position_mask = std::bit_ceil(static_cast<std::uint64_t>(count)) - 1;
  keys = (std::move(keys) & Scalar(~position_mask)) |
         reshape(arange(count, uint64, draw.device()), line);
  keys = sort(std::move(keys), axis);
  return astype(std::move(keys) & Scalar(position_mask), int64);
}

Array first_of(const Array& x, std::int64_t count) {
  return copy(getitem(x, {slice(0, count)}));
}

// The cost follows `count`, however large the population is.
Array distinct_positions(Draw& draw, std::int64_t population, std::int64_t count) {
  if (count > population / 8) {
    draw.resize({population});
    return first_of(random_orders(draw, 0), count);
  }
  // Independent picks, less their repeats.
  for (std::int64_t picks = count + count / 8 + 16;; picks *= 2) {
    draw.resize({picks});
    const Array picked = astype(
        bounded_from(draw.bits(), Scalar(static_cast<std::uint64_t>(population - 1))), int64);
    const Array firsts = unique(picked, {.return_index = true}).indices;
    if (firsts.size() >= count) return take(picked, first_of(sort(firsts), count), 0);
  }
}

Array checked_weights(Array p, std::int64_t population) {
  if (p.shape() != Dims{population}) {
    detail::fail<ValueError>("choice: p has shape {}, but there are {} elements to choose from",
                             p.shape(), population);
  }
  // The square root of the type's precision, as in NumPy.
  double tolerance = 0x1p-26;
  if (p.dtype() == float32) tolerance = std::sqrt(0x1p-23);
  if (p.dtype() == float16) tolerance = 0x1p-5;
  const Checks checks("choice");
  p = checks.real(std::move(p));
  checks.refuse(!(p >= 0.0), "probabilities are not non-negative", p);
  const Array total = sum(p);
  checks.refuse(abs(total - 1.0) > tolerance, "probabilities do not sum to 1", total);
  return p;
}

Array chosen_positions(Draw& draw, std::int64_t population, const ChoiceOptions& options) {
  const Dims shape = draw.shape();
  if (options.replace && !options.p) {
    return astype(bounded_from(draw.bits(), Scalar(static_cast<std::uint64_t>(population - 1))),
                  int64);
  }
  if (options.replace) {
    const Array cumulative = cumsum(*options.p);
    return searchsorted(cumulative / getitem(cumulative, {-1}), draw.uniform(), Side::Right);
  }
  Array positions;
  if (options.p) {
    // The order in which exponential clocks with these rates ring is that of drawing one by one.
    draw.resize({population});
    positions = first_of(argsort(log(draw.exponential()) - log(*options.p)), shape.product());
  } else {
    positions = distinct_positions(draw, population, shape.product());
    if (!options.shuffle) positions = sort(std::move(positions));
  }
  return shape.empty() ? getitem(positions, {0}) : reshape(std::move(positions), shape);
}

std::int64_t range_length(std::string_view operation, const Array& n) {
  if (!is_integer(n.dtype())) {
    detail::fail<ValueError>("{}: needs an integer or an array with an axis, not a {} scalar",
                             operation, n.dtype());
  }
  return n.item<std::int64_t>();
}

}  // namespace

Array Generator::choice(Array a, Size size, ChoiceOptions options) {
  const bool is_range = a.ndim() == 0;
  const int axis = is_range ? 0 : detail::normalize_axis("choice", options.axis, a.ndim());
  const std::int64_t population = is_range ? range_length("choice", a) : a.shape()[axis];
  const Dims shape = size.value_or(Dims());
  detail::check_shape(shape, int64);
  const std::int64_t count = shape.product();
  if (population <= 0 && count > 0) {
    detail::fail<ValueError>("choice: cannot take a sample from {} elements", population);
  }
  if (options.p) options.p = checked_weights(std::move(*options.p), population);
  if (!options.replace && count > 0) {
    const std::int64_t possible =
        options.p ? count_nonzero(*options.p).item<std::int64_t>() : population;
    if (count > possible) {
      detail::fail<ValueError>(
          "choice: cannot take {} without replacement from {} possible elements", count, possible);
    }
  }

  Draw draw(*this, "choice", size);
  if (!is_range) draw.move_to(a.device());
  if (options.p) draw.move_to(options.p->device());
  Array positions =
      count == 0 ? zeros(shape, int64, draw.device()) : chosen_positions(draw, population, options);
  if (is_range)
    return draw.integers(std::move(positions),
                         population > INT32_MAX ? std::optional(int64) : std::nullopt);
  // Clipping changes nothing, and spares `take` from evaluating the positions to check them.
  return draw.reals(take(a, std::move(positions), axis, IndexMode::Clip), a.dtype());
}

Array Generator::permutation(Array x, std::int64_t axis) {
  if (x.ndim() == 0 && is_integer(x.dtype())) {
    Draw draw(*this, "permutation", Dims{std::max<std::int64_t>(x.item<std::int64_t>(), 0)});
    return draw.integers(random_orders(draw, 0));
  }
  const int along = detail::normalize_axis("permutation", axis, x.ndim());
  Draw draw(*this, "permutation", Dims{x.shape()[along]});
  draw.move_to(x.device());
  return take(std::move(x), random_orders(draw, 0), along, IndexMode::Clip);
}

void Generator::shuffle(const Array& x, std::int64_t axis) {
  if (x.ndim() == 0) detail::fail<TypeError>("shuffle: the array has no axis");
  if (!x.is_writeable()) detail::fail<ValueError>("shuffle: the array is read-only");
  copyto(x, permutation(x, axis));
}

Array Generator::permuted(Array x, std::optional<std::int64_t> axis) {
  const Dims shape = x.shape();
  if (!axis) return reshape(permutation(ravel(std::move(x))), shape);
  const int along = detail::normalize_axis("permuted", *axis, x.ndim());
  Draw draw(*this, "permuted", shape);
  draw.move_to(x.device());
  return take_along_axis(std::move(x), random_orders(draw, along), along);
}

}  // namespace lazyfire::random
