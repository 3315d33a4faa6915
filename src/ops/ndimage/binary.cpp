// Binary morphology.
#include <algorithm>
#include <utility>

#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/runtime.h"
#include "ops/common/along.h"
#include "ops/common/axis_set.h"
#include "ops/ndimage/borders.h"

namespace lazyfire::ndimage {
namespace {

using namespace detail;
using namespace detail::image;

Array binary_steps(std::string_view name, Array x, const BinaryOptions& options, bool dilates) {
  if (is_complex(x.dtype())) fail<TypeError>("{}: {} is not supported", name, x.dtype());
  const Array structure =
      options.structure
          ? *options.structure
          : generate_binary_structure(resolve_axes(options.axes, name, x.ndim()).size(), 1);
  std::vector<Reach> reaches =
      reaches_of(name, x, {.mode = Mode::Constant, .origin = options.origin, .axes = options.axes},
                 structure.shape());
  if (options.mask && options.mask->shape() != x.shape()) {
    fail<Error>("{}: the mask has shape {}, and the input {}", name, options.mask->shape(),
                x.shape());
  }
  const std::vector<bool> flags = structure.to_vector<bool>();
  std::int64_t centre = 0;
  for (Reach& reach : reaches) {
    centre = centre * reach.size +
             std::clamp<std::int64_t>(reach.size / 2 + reach.origin, 0, reach.size - 1);
    if (dilates) reach.turn_round();
  }
  if (options.iterations < 1 && !flags[centre]) {
    fail<NotImplementedError>("{}: without its centre, a structure may never settle", name);
  }

  const auto step = [&](const Array& before) {
    const Stencil windows = windows_of(name, before, reaches, options.border_value ? 1 : 0, bool_);
    Array after = full(windows.shape(), !dilates, bool_, windows.device());
    for (std::int64_t place = 0; place < windows.size(); ++place) {
      if (!flags[dilates ? windows.size() - 1 - place : place]) continue;
      after = dilates ? std::move(after) | windows[place] : std::move(after) & windows[place];
    }
    return options.mask ? where(*options.mask, std::move(after), before) : std::move(after);
  };
  x = as(std::move(x), bool_);
  // Looking for a change costs a pass and a wait, and a step too many does no harm.
  constexpr std::int64_t steps_between_looks = 8;
  for (std::int64_t done = 1;; ++done) {
    Array after = step(x);
    if (done == options.iterations || (done % steps_between_looks == 0 && array_equal(after, x))) {
      return after;
    }
    x = std::move(after);
  }
}

}  // namespace

Array generate_binary_structure(int rank, int connectivity) {
  if (rank < 1) return asarray(Array(true));
  const Array steps = sum(abs(indices(Dims::filled(rank, 3), int32) - 1), 0);
  return steps <= std::max(connectivity, 1);
}

Array binary_erosion(Array x, const BinaryOptions& options) {
  return binary_steps("binary_erosion", std::move(x), options, false);
}

Array binary_dilation(Array x, const BinaryOptions& options) {
  return binary_steps("binary_dilation", std::move(x), options, true);
}

Array binary_opening(Array x, const BinaryOptions& options) {
  x = binary_steps("binary_opening", std::move(x), options, false);
  return binary_steps("binary_opening", std::move(x), options, true);
}

Array binary_closing(Array x, const BinaryOptions& options) {
  x = binary_steps("binary_closing", std::move(x), options, true);
  return binary_steps("binary_closing", std::move(x), options, false);
}

}  // namespace lazyfire::ndimage
