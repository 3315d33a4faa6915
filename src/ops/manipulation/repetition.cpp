// Repeating and rotating elements.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/views.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

/// Copies `x` so that each element along an axis appears `counts[axis]` times: as a run if `runs`
/// is set, or else once in each copy of the whole axis. It is a broadcast, and so it fuses.
Array replicated(Array x, const Dims& counts, bool runs) {
  Dims shape = x.shape();
  Layout wide{{}, {}, Internals::layout(x).offset};
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
    wide.shape.push_back(extent);
    wide.strides.push_back(stride);
  };
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (counts[axis] < 0) fail<ValueError>("cannot repeat {} times", counts[axis]);
    if (!runs) add_axis(counts[axis], 0);
    add_axis(shape[axis], x.strides()[axis]);
    if (runs) add_axis(counts[axis], 0);
    shape[axis] = checked_product(shape[axis], counts[axis]);
  }
  check_shape(shape, x.dtype());
  if (shape.product() == 0) return empty(shape, x.dtype(), x.device());
  return jit::view(jit::copy(jit::view(std::move(x), std::move(wide))), dense_layout(shape));
}

Array repeated_run_by_run(const Array& x, int axis, const std::vector<std::int64_t>& ends) {
  eval(x);
  Dims shape = x.shape();
  shape[axis] = ends.back();
  Array result = empty(shape, x.dtype(), x.device());
  std::int64_t start = 0;
  for (std::int64_t run = 0; run < std::ssize(ends); start = ends[run++]) {
    jit::assign(narrowed(result, axis, {start, ends[run] - start}), narrowed(x, axis, {run, 1}));
  }
  return result;
}

/// For each of the `total` results of `repeat`, the position that it comes from.
Array run_sources(Array ends, std::int64_t total) {
  // A result's source is the number of runs that have ended by then.
  const Array endings = zeros({total + 1}, int64, ends.device());
  jit::scatter(getitem(endings, {0, ellipsis}), std::move(ends), Scalar(std::int64_t{1}), Op::Add);
  return jit::scan(Op::Add, narrowed(endings, 0, {0, total}), 0);
}

/// The same from the counts, if they are so few that one loop takes less time than the launches.
std::optional<Array> few_run_sources(const Array& repeats, Device device) {
  constexpr std::int64_t most_sources = 1 << 15;
  constexpr std::int64_t short_run = 4;
  if (!device.is_cpu() || repeats.size() > most_sources / 2) return std::nullopt;
  const std::vector<std::int64_t> counts = repeats.to_vector<std::int64_t>();
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0 || count > most_sources - total) return std::nullopt;
    total += count;
  }
  // Short runs overshoot, which spares a branch that no processor could predict.
  std::vector<std::int64_t> sources(total + short_run);
  std::int64_t* next = sources.data();
  for (std::int64_t run = 0; run < std::ssize(counts); next += counts[run++]) {
    std::fill_n(next, short_run, run);
    if (counts[run] > short_run) std::fill_n(next, counts[run], run);
  }
  return jit::upload(sources.data(), {total}, int64, device);
}

}  // namespace

Array tile(Array x, Dims repetitions) {
  x = with_rank(typed(std::move(x)), repetitions.size());
  while (repetitions.size() < x.ndim()) repetitions.insert(0, 1);
  if (std::ranges::all_of(repetitions, [](auto count) { return count == 1; }))
    return copy(std::move(x));
  return replicated(std::move(x), repetitions, false);
}

Array repeat(Array x, Array repeats, std::optional<std::int64_t> axis) {
  if (is_inexact(repeats.dtype()) && !Internals::is_weak(repeats)) {
    fail<TypeError>("repeat: the counts must be integers, not {}", repeats.dtype());
  }
  if (repeats.ndim() > 1) {
    fail<ValueError>("repeat: the counts cannot have shape {}", repeats.shape());
  }
  const int along = axis_or_flatten("repeat", x, axis);
  Dims counts = Dims::filled(x.ndim(), 1);
  if (repeats.size() == 1) {
    counts[along] = repeats.item<std::int64_t>();
    return replicated(std::move(x), counts, true);
  }
  if (repeats.size() != x.shape()[along]) {
    fail<ValueError>("repeat: {} counts do not match an axis of length {}", repeats.size(),
                     x.shape()[along]);
  }
  if (repeats.size() == 0) return jit::copy(std::move(x));

  if (const std::optional<Array> sources = few_run_sources(repeats, x.device())) {
    return take(std::move(x), *sources, along, IndexMode::Clip);
  }
  repeats = astype(jit::transfer(std::move(repeats), x.device()), int64, false);
  const Bounds range = index_range(repeats);
  if (range.low < 0) fail<ValueError>("cannot repeat {} times", range.low);
  if (range.low == range.high) return repeat(std::move(x), range.low, along);
  checked_product(range.high, repeats.size());
  Array ends = jit::scan(Op::Add, std::move(repeats), 0);
  const auto total = getitem(ends, {-1}).item<std::int64_t>();
  constexpr std::int64_t long_run = 1 << 12;
  if (total / ends.size() >= long_run / std::max<std::int64_t>(x.size() / ends.size(), 1)) {
    return repeated_run_by_run(x, along, ends.to_vector<std::int64_t>());
  }
  // The sources are valid, and clipping them costs less than checking.
  return take(std::move(x), run_sources(std::move(ends), total), along, IndexMode::Clip);
}

Array roll(Array x, const Dims& shifts, const Axes& axes) {
  if (axes.is_all()) {
    const Dims shape = x.shape();
    return reshape(roll(flattened(std::move(x)), shifts, 0), shape);
  }
  const Dims& given = axes.given();
  const std::optional<Dims> pairs = broadcast({shifts.size()}, {given.size()});
  if (!pairs) fail<ValueError>("roll: shifts {} do not match axes {}", shifts, given);
  Dims totals = Dims::filled(x.ndim(), 0);
  for (int i = 0; i < pairs->back(); ++i) {
    const int axis = normalize_axis("roll", given[i % given.size()], x.ndim());
    const std::int64_t extent = std::max<std::int64_t>(x.shape()[axis], 1);
    totals[axis] = (totals[axis] + (shifts[i % shifts.size()] % extent) + extent) % extent;
  }

  if (x.size() <= 1) return jit::copy(typed(std::move(x)));
  const Dims order = kept_order(Internals::layout(x));
  Dims turned_totals;
  for (const std::int64_t axis : order) turned_totals.push_back(totals[axis]);
  return jit::turned(jit::rotate(jit::turned(std::move(x), order), std::move(turned_totals)),
                     inverse_permutation(order));
}

Array roll(Array x, std::int64_t shift, const Axes& axes) {
  return roll(std::move(x), Dims{shift}, axes);
}

Array resize(Array x, const Dims& shape) {
  x = typed(std::move(x));
  check_shape(shape, x.dtype());
  if (x.size() == 0) return zeros(shape, x.dtype(), x.device());
  const bool is_tiled = x.size() > 1 && x.size() < shape.product();  // and so new already
  return reshape(cycled(std::move(x), shape.product()), shape, !is_tiled);
}

}  // namespace lazyfire
