// Putting arrays together, and adding or removing entries along an axis.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "jit/record/memory.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/sorting.h"
#include "lazyfire/views.h"
#include "ops/common/offsets.h"
#include "ops/common/shaping.h"

namespace lazyfire {

using namespace detail;

namespace {

Array join_as(Array (*shaped)(Array), std::vector<Array> arrays, std::int64_t axis) {
  for (Array& array : arrays) array = shaped(std::move(array));
  return concatenate(std::move(arrays), axis);
}

/// How deeply the lists are nested. Raises `rank` to the highest among the arrays.
int block_depth(const Block& blocks, int& rank) {
  if (blocks.array) {
    rank = std::max(rank, blocks.array->ndim());
    return 0;
  }
  if (blocks.parts.empty()) fail<ValueError>("block: a list cannot be empty");
  int depth = -1;
  for (const Block& part : blocks.parts) {
    const int inner = block_depth(part, rank);
    if (depth >= 0 && inner != depth) {
      fail<ValueError>("block: list depths are mismatched, {} and {}", depth + 1, inner + 1);
    }
    depth = inner;
  }
  return depth + 1;
}

Array join_blocks(Block& blocks, int depth, int rank) {
  if (blocks.array) return with_rank(std::move(*blocks.array), rank);
  std::vector<Array> pieces;
  pieces.reserve(blocks.parts.size());
  for (Block& part : blocks.parts) pieces.push_back(join_blocks(part, depth - 1, rank));
  return concatenate(std::move(pieces), -depth);
}

/// The subscript that applies `index` to one axis.
std::vector<Index> on_axis(int axis, Index index) {
  std::vector<Index> subscript(static_cast<std::size_t>(axis));
  subscript.push_back(std::move(index));
  return subscript;
}

/// The positions that `insert` and `erase` were given, as integers or as a mask.
Array positions_of(std::string_view operation, const Index& index, std::int64_t extent,
                   Device device) {
  switch (index.kind()) {
    case Index::Kind::Integer: return Scalar(index.integer());
    case Index::Kind::Slice: {
      const auto [first, count, step] = resolve(index.slice(), extent);
      return arange(first, first + (count * step), step, int64, device);
    }
    case Index::Kind::Array:
      if (!is_inexact(index.array().dtype())) return index.array();
      fail<IndexError>("{}: positions must be integers, not {}", operation, index.array().dtype());
    default: fail<TypeError>("{}: positions must be an integer, a slice or an array", operation);
  }
}

/// `x` with `count` entries from `position` replaced by `filling`, if there is one.
Array spliced(Array x, int axis, std::int64_t position, std::int64_t count,
              std::optional<Array> filling) {
  const std::int64_t rest = x.shape()[axis] - position - count;
  const Dims order = plain_order(Internals::layout(x));
  std::vector<Array> pieces;
  pieces.push_back(narrowed(x, axis, {0, position}));
  if (filling) pieces.push_back(std::move(*filling));
  pieces.push_back(narrowed(std::move(x), axis, {position + count, rest}));
  return jit::concatenate(std::move(pieces), axis, order);
}

/// True everywhere but at `positions`.
Array all_except(Array positions, std::int64_t extent, Device device) {
  Array kept = ones({extent}, bool_, device);
  setitem(kept, {std::move(positions)}, false);
  return kept;
}

}  // namespace

Array concatenate(std::vector<Array> arrays, std::optional<std::int64_t> axis) {
  if (arrays.empty()) fail<ValueError>("need at least one array to concatenate");
  const DType type = result_type(arrays);
  for (Array& array : arrays) {
    array = astype(std::move(array), type, false);
    if (!axis) array = flattened(std::move(array));
  }
  Dims shape = arrays.front().shape();
  if (shape.empty()) fail<ValueError>("zero-dimensional arrays cannot be concatenated");
  const int along = normalize_axis("concatenate", axis.value_or(0), shape.size());
  shape[along] = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Dims& piece = arrays[i].shape();
    bool fits = piece.size() == shape.size();
    for (int other = 0; fits && other < shape.size(); ++other) {
      fits = other == along || piece[other] == shape[other];
    }
    if (!fits) {
      fail<ValueError>(
          "concatenate: shapes must match except along axis {}, but array 0 has "
          "shape {} and array {} has shape {}",
          along, arrays.front().shape(), i, piece);
    }
    shape[along] = checked_sum(shape[along], piece[along]);
  }
  check_shape(shape, type);
  return jit::concatenate(std::move(arrays), along);
}

Array stack(std::vector<Array> arrays, std::int64_t axis) {
  if (arrays.empty()) fail<ValueError>("need at least one array to stack");
  const Dims shape = arrays.front().shape();
  const int along = normalize_axis("stack", axis, shape.size() + 1);
  for (Array& array : arrays) {
    if (array.shape() != shape) {
      fail<ValueError>("stack: all input arrays must have the same shape, not {} and {}", shape,
                       array.shape());
    }
    array = expand_dims(std::move(array), along);
  }
  return concatenate(std::move(arrays), along);
}

Array hstack(std::vector<Array> arrays) {
  const int axis = arrays.empty() || arrays.front().ndim() < 2 ? 0 : 1;
  return join_as(atleast_1d, std::move(arrays), axis);
}

Array vstack(std::vector<Array> arrays) {
  return join_as(atleast_2d, std::move(arrays), 0);
}

Array dstack(std::vector<Array> arrays) {
  return join_as(atleast_3d, std::move(arrays), 2);
}

Array column_stack(std::vector<Array> arrays) {
  const auto as_columns = [](Array x) {
    return x.ndim() < 2 ? transpose(atleast_2d(std::move(x))) : std::move(x);
  };
  return join_as(as_columns, std::move(arrays), 1);
}

Array block(Block blocks) {
  if (blocks.array) return jit::copy(typed(std::move(*blocks.array)));
  int rank = 0;
  const int depth = block_depth(blocks, rank);
  return join_blocks(blocks, depth, std::max(rank, depth));
}

Array append(Array x, Array values, std::optional<std::int64_t> axis) {
  std::vector<Array> pieces;
  pieces.push_back(typed(std::move(x)));
  pieces.push_back(typed(std::move(values)));
  return concatenate(std::move(pieces), axis);
}

Array insert(Array x, const Index& before, Array values, std::optional<std::int64_t> axis) {
  if (!axis) x = flattened(std::move(x));
  const int along = normalize_axis("insert", axis.value_or(0), x.ndim());
  const std::int64_t extent = x.shape()[along];
  Array positions = positions_of("insert", before, extent, x.device());
  if (positions.ndim() > 1 || (positions.dtype() == bool_ && positions.ndim() == 0)) {
    fail<ValueError>("insert: {} positions cannot have shape {}", positions.dtype(),
                     positions.shape());
  }
  if (positions.dtype() == bool_) positions = flatnonzero(std::move(positions));
  if (positions.size() > 0) {
    const Bounds range = index_range(positions);
    if (range.low < -extent || range.high > extent) {
      fail_out_of_bounds(range.high > extent ? range.high : range.low, along, extent);
    }
  }
  values = assignable(std::move(values), x.dtype());
  Dims shape = x.shape();

  if (positions.size() == 1) {
    values = with_rank(std::move(values), x.ndim());
    if (positions.ndim() == 0) values = moveaxis(std::move(values), 0, along);
    shape[along] = values.shape()[along];
    Array filling = full(shape, std::move(values), {}, x.device());
    const auto position = positions.item<std::int64_t>();
    return spliced(std::move(x), along, position < 0 ? position + extent : position, 0,
                   std::move(filling));
  }

  // Each new entry is pushed along by those that land before it.
  positions = astype(jit::transfer(std::move(positions), x.device()), int64, false);
  positions = where(positions < 0, positions + extent, positions);
  const Array earlier = empty_like(positions);
  setitem(earlier, {argsort(positions)}, jit::iota(positions.shape(), int64, x.device()));
  positions = std::move(positions) + earlier;
  shape[along] += positions.size();
  const Dims order = plain_order(Internals::layout(x));
  // Spread the old entries out, which leaves a copy of a neighbour in each gap, then fill the gaps.
  Array sources = cumsum(all_except(positions, shape[along], x.device()), 0, int64) - 1;
  Array result = extent == 0 ? empty(shape, x.dtype(), x.device())
                             : take(std::move(x), std::move(sources), along, IndexMode::Clip);
  setitem(result, on_axis(along, std::move(positions)), std::move(values));
  return in_order(std::move(result), order);
}

Array erase(Array x, const Index& which, std::optional<std::int64_t> axis) {
  if (!axis) x = flattened(std::move(x));
  const int along = normalize_axis("delete", axis.value_or(0), x.ndim());
  const std::int64_t extent = x.shape()[along];
  if (which.kind() == Index::Kind::Slice) {
    const Steps steps = resolve(which.slice(), extent);
    if (steps.step == 1) return spliced(std::move(x), along, steps.first, steps.count, {});
  }
  Array positions = positions_of("delete", which, extent, x.device());
  if (positions.dtype() == bool_) {
    if (positions.shape() != Dims{extent}) {
      fail<ValueError>("delete: a mask of shape {} does not match an axis of length {}",
                       positions.shape(), extent);
    }
    return getitem(x, on_axis(along, !std::move(positions)));
  }
  if (positions.size() == 1) {
    const std::int64_t position = checked_position(positions.item<std::int64_t>(), along, extent);
    return spliced(std::move(x), along, position, 1, {});
  }
  return getitem(x, on_axis(along, all_except(std::move(positions), extent, x.device())));
}

}  // namespace lazyfire
