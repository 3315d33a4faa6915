// Filters that pick one element of each window, and grey morphology.
#include <algorithm>
#include <cmath>
#include <utility>

#include "jit/record/calls.h"
#include "jit/record/cut.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/ndimage/borders.h"
#include "ops/sorting/keys.h"
#include "ops/sorting/rows.h"

namespace lazyfire::ndimage {
namespace {

using namespace detail;
using namespace detail::image;

/// A network's work grows faster than a selection's, but it is vectorised and fuses. Recording a
/// large one has to be repaid, and the largest still fits one kernel.
bool suits_network(std::int64_t wires, std::int64_t elements) {
  return wires <= 9 || (wires <= 32 && elements >= 1 << 10) || (wires <= 81 && elements >= 1 << 16);
}
constexpr std::int64_t longest_line_network = 24;

/// The most elements of windows that are laid out at once for a selection.
constexpr std::int64_t elements_in_a_band = 1 << 21;

/// A window with its axes settled.
struct Footprint {
  Footprint(std::string_view name, const Array& x, const Window& window,
            const std::optional<Array>& heights, const FilterOptions& options) {
    const std::optional<Array>& shaped = window.footprint ? window.footprint : heights;
    if (shaped) {
      reaches = reaches_of(name, x, options, shaped->shape());
    } else if (window.size) {
      reaches = reaches_of(name, x, options);
      const auto sizes =
          for_each_axis(name, "size", *window.size, static_cast<int>(reaches.size()));
      for (std::size_t i = 0; i < sizes.size(); ++i) reaches[i].size = sizes[i];
    } else {
      fail<Error>("{}: neither a size nor a footprint is given", name);
    }
    if (heights && heights->shape() != shaped->shape()) {
      fail<Error>("{}: the structure has shape {}, and the footprint {}", name, heights->shape(),
                  shaped->shape());
    }
    if (window.footprint) flags = window.footprint->to_vector<bool>();
    if (heights) levels = heights->to_vector<double>();
  }

  bool is_box() const { return levels.empty() && std::ranges::count(flags, false) == 0; }

  std::vector<std::int64_t> places() const {
    std::int64_t count = 1;
    for (const Reach& reach : reaches)
      count = checked_product(count, std::max<std::int64_t>(reach.size, 0));
    std::vector<std::int64_t> chosen;
    for (std::int64_t place = 0; place < count; ++place) {
      if (flags.empty() || flags[place]) chosen.push_back(place);
    }
    return chosen;
  }

  void turn_round() {
    for (Reach& reach : reaches) reach.turn_round();
    std::reverse(flags.begin(), flags.end());  // NOLINT(modernize-use-ranges): not for vector<bool>
    std::ranges::reverse(levels);
  }

  std::vector<Reach> reaches;
  std::vector<bool> flags;  // none for a box
  std::vector<double> levels;
};

void require_one_mode(std::string_view name, const FilterOptions& options) {
  if (options.mode.is_list) fail<Error>("{}: a sequence of modes needs a box as its window", name);
}

Array extreme(std::string_view name, Array x, Footprint footprint, const FilterOptions& options,
              bool is_maximum) {
  const DType dtype = real_result_type(name, x, options);
  const auto combine = is_maximum ? &maximum : &minimum;
  std::vector<Reach>& reaches = footprint.reaches;
  if (footprint.is_box()) {
    std::erase_if(reaches, [](const Reach& reach) { return reach.size <= 1; });
    return filter_axes(
        name, std::move(x), reaches, options.cval.real(), dtype, [&](std::size_t i, Array padded) {
          return fold_runs(std::move(padded), reaches[i].axis, reaches[i].size, combine);
        });
  }
  const std::vector<std::int64_t> places = footprint.places();
  if (places.empty()) fail<ValueError>("{}: a footprint of only zeros is not supported", name);
  require_one_mode(name, options);
  const DType own = x.dtype() == bool_ ? uint8 : x.dtype();
  const Stencil windows =
      windows_of(name, as(std::move(x), own), reaches, options.cval.real(), own);
  const auto term = [&](std::int64_t place) {
    if (footprint.levels.empty()) return windows[place];
    const Scalar level = is_maximum ? footprint.levels[place] : -footprint.levels[place];
    // SciPy adds the first level in double precision, and the others in the type of the input.
    if (place == places[0]) return as(windows[place], float64) + level;
    return as(windows[place] + stored_as(level, own), float64);
  };
  Array best = jit::copy(term(places[0]));
  for (std::size_t i = 1; i < places.size(); ++i) best = combine(std::move(best), term(places[i]));
  return stored_as(std::move(best), dtype);
}

/// Batcher's merge exchange. What does not lead to `rank` is dropped with its handles.
Array select_by_network(std::vector<Array> wires, std::size_t rank) {
  struct Exchange {
    std::size_t low;
    std::size_t high;
    bool keeps_low = false;
    bool keeps_high = false;
  };
  std::vector<Exchange> network;
  const std::size_t top = std::bit_ceil(wires.size()) / 2;
  for (std::size_t bit = top; bit > 0; bit /= 2) {
    for (std::size_t span = top, gap = bit, side = 0; gap > 0;
         gap = span - bit, span /= 2, side = bit) {
      for (std::size_t i = 0; i + gap < wires.size(); ++i) {
        if ((i & bit) == side) network.push_back({i, i + gap});
      }
      if (span < bit) break;
    }
  }
  std::vector<bool> is_needed(wires.size());
  is_needed[rank] = true;
  for (std::size_t i = network.size(); i-- > 0;) {
    Exchange& pair = network[i];
    pair.keeps_low = is_needed[pair.low];
    pair.keeps_high = is_needed[pair.high];
    is_needed[pair.low] = is_needed[pair.high] = pair.keeps_low || pair.keeps_high;
  }
  const jit::KeptWhole whole;
  for (const Exchange& pair : network) {
    const Array a = std::exchange(wires[pair.low], {});
    const Array b = std::exchange(wires[pair.high], {});
    if (pair.keeps_low) wires[pair.low] = minimum(a, b);
    if (pair.keeps_high) wires[pair.high] = maximum(a, b);
  }
  return std::move(wires[rank]);
}

/// Each window becomes a row, a band of them at a time. `corners` has each window's first element.
void select_in_rows(const Array& result, const Array& corners, const Array& offsets,
                    std::int64_t rank) {
  const Dims& shape = corners.shape();
  const auto longest = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  if (corners.size() > 1 && corners.size() > elements_in_a_band / offsets.size()) {
    const std::int64_t half = shape[longest] / 2;
    for (const Steps part : {Steps{0, half}, Steps{half, shape[longest] - half}}) {
      select_in_rows(narrowed(result, longest, part), narrowed(corners, longest, part), offsets,
                     rank);
    }
    return;
  }
  Array rows = sort_rows(jit::gather(framed(corners, 0, 1), Array(offsets)), {&rank, 1});
  jit::assign(framed(result, 0, 1), narrowed(std::move(rows), shape.size(), {rank, 1}));
  eval(result);
}

Array select_along_line(Array padded, int axis, std::int64_t size, std::int64_t rank) {
  const DType dtype = padded.dtype();
  Array keys = encode_keys(moveaxis(std::move(padded), axis, -1), false);
  Call::Operand result{keys.shape(), keys.dtype()};
  result.shape.back() -= size - 1;
  const Call call{Routine::RunningRank, {rank}, 50 * static_cast<double>(keys.size())};
  keys = std::move(jit::call_routine(call, {&keys, 1}, {result})[0]);
  return in_c_order(moveaxis(decode_keys(std::move(keys), dtype, false), -1, axis));
}

template <class Choose>
Array ranked(std::string_view name, Array x, const Window& window, const FilterOptions& options,
             const Choose& choose) {
  const DType dtype = real_result_type(name, x, options);
  Footprint footprint(name, x, window, {}, options);
  // SciPy makes an array of the sizes, whose axes it takes to ascend.
  if (!window.footprint) {
    Dims sizes;
    for (const Reach& reach : footprint.reaches) sizes.push_back(reach.size);
    check_shape(sizes, bool_);
    footprint.reaches = reaches_of(name, x, options, sizes);
  }
  const std::vector<std::int64_t> places = footprint.places();
  const std::int64_t count = std::ssize(places);
  const std::int64_t given = choose(count);
  const std::int64_t rank = given < 0 ? given + count : given;
  if (rank < 0 || rank >= count) {
    fail<Error>("{}: rank {} is not within a window of {} elements", name, given, count);
  }
  if (rank == 0 || rank == count - 1) {
    return extreme(name, std::move(x), std::move(footprint), options, rank > 0);
  }
  require_one_mode(name, options);

  // Integer keys compare in one instruction, and put NaN last instead of everywhere.
  const DType own = x.dtype();
  const bool has_keys = is_inexact(own);
  Array padded = with_border(name, std::move(x), footprint.reaches, options.cval.real());
  Dims sizes = Dims::filled(padded.ndim(), 1);
  for (const Reach& reach : footprint.reaches) sizes[reach.axis] = reach.size;
  const auto line = std::ranges::find(sizes, sizes.product());
  if (footprint.is_box() && line != sizes.end() && count > longest_line_network &&
      padded.size() >= count &&
      backend(padded.device()).routines().contains(Routine::RunningRank)) {
    return stored_as(
        select_along_line(std::move(padded), static_cast<int>(line - sizes.begin()), count, rank),
        dtype);
  }
  if (suits_network(count, padded.size())) {
    if (has_keys) eval(padded = encode_keys(std::move(padded), false));
    const Stencil windows(std::move(padded), sizes);
    std::vector<Array> wires;
    wires.reserve(places.size());
    for (const std::int64_t place : places) wires.push_back(windows[place]);
    Array chosen = select_by_network(std::move(wires), rank);
    return stored_as(has_keys ? decode_keys(std::move(chosen), own, false) : std::move(chosen),
                     dtype);
  }
  const Stencil windows(std::move(padded), sizes);
  std::vector<std::int64_t> offsets;
  offsets.reserve(places.size());
  for (const std::int64_t place : places) {
    offsets.push_back(Internals::layout(windows[place]).offset -
                      Internals::layout(windows[0]).offset);
  }
  Array result = empty(windows.shape(), own, windows.device());
  if (result.size() > 0)
    select_in_rows(result, windows[0], asarray(offsets, {}, result.device()), rank);
  return stored_as(std::move(result), dtype);
}

Array grey_step(std::string_view name, Array x, const Window& window,
                const std::optional<Array>& heights, const FilterOptions& options, bool dilates) {
  if (!window.size && !window.footprint && !heights) {
    fail<ValueError>("{}: a size, a footprint or a structure must be given", name);
  }
  Footprint footprint(name, x, window, heights, options);
  if (dilates) footprint.turn_round();
  return extreme(name, std::move(x), std::move(footprint), options, dilates);
}

Array grey_steps(std::string_view name, Array x, const Window& window,
                 const std::optional<Array>& heights, const FilterOptions& options, bool closes) {
  FilterOptions first = options;
  first.dtype.reset();
  x = grey_step(name, std::move(x), window, heights, first, closes);
  return grey_step(name, std::move(x), window, heights, options, !closes);
}

}  // namespace

Array minimum_filter(Array x, const Window& window, const FilterOptions& options) {
  Footprint footprint("minimum_filter", x, window, {}, options);
  return extreme("minimum_filter", std::move(x), std::move(footprint), options, false);
}

Array maximum_filter(Array x, const Window& window, const FilterOptions& options) {
  Footprint footprint("maximum_filter", x, window, {}, options);
  return extreme("maximum_filter", std::move(x), std::move(footprint), options, true);
}

Array median_filter(Array x, const Window& window, const FilterOptions& options) {
  return ranked("median_filter", std::move(x), window, options,
                [](std::int64_t n) { return n / 2; });
}

Array rank_filter(Array x, std::int64_t rank, const Window& window, const FilterOptions& options) {
  return ranked("rank_filter", std::move(x), window, options, [&](std::int64_t) { return rank; });
}

Array percentile_filter(Array x, double percentile, const Window& window,
                        const FilterOptions& options) {
  if (!(std::abs(percentile) <= 100))
    fail<Error>("percentile_filter: {} is no percentile", percentile);
  const double share = percentile < 0 ? percentile + 100 : percentile;
  return ranked("percentile_filter", std::move(x), window, options, [&](std::int64_t n) {
    return std::min(n - 1, static_cast<std::int64_t>(static_cast<double>(n) * share / 100));
  });
}

Array grey_erosion(Array x, const Window& window, const std::optional<Array>& heights,
                   const FilterOptions& options) {
  return grey_step("grey_erosion", std::move(x), window, heights, options, false);
}

Array grey_dilation(Array x, const Window& window, const std::optional<Array>& heights,
                    const FilterOptions& options) {
  return grey_step("grey_dilation", std::move(x), window, heights, options, true);
}

Array grey_opening(Array x, const Window& window, const std::optional<Array>& heights,
                   const FilterOptions& options) {
  return grey_steps("grey_opening", std::move(x), window, heights, options, false);
}

Array grey_closing(Array x, const Window& window, const std::optional<Array>& heights,
                   const FilterOptions& options) {
  return grey_steps("grey_closing", std::move(x), window, heights, options, true);
}

}  // namespace lazyfire::ndimage
