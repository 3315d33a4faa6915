// A ufunc's reduce, accumulate, reduceat and at.

#include "core/fail.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/ufunc.h"
#include "lazyfire/views.h"
#include "ops/common/shaping.h"
#include "ops/indexing/subscript.h"
#include "ops/ufunc/fold.h"

namespace lazyfire {
namespace {

using detail::fail;
using detail::Op;
using detail::UfuncRow;

// Whether the operand may be converted to the target's type before the two meet in `common`.
bool may_convert_first(Op op, DType common, DType target) {
  if (common == target) return true;
  const bool wraps = op != Op::Minimum && op != Op::Maximum;
  if (is_integer(common)) return wraps && is_integer(target);
  return is_inexact(target) && is_complex(common) == is_complex(target);
}

// Each round updates, for every element that is still named, its first mention.
void update_in_rounds(const Ufunc& ufunc, const Array& target, std::span<const Index> indices,
                      std::optional<Array> operand) {
  const Device device = target.device();
  Array positions = getitem(detail::jit::iota(target.shape(), int64, device), indices);
  const bool varies = operand && operand->ndim() > 0;
  if (varies) operand = ravel(broadcast_to(std::move(*operand), positions.shape()));
  positions = ravel(std::move(positions));
  // A late round may still refuse its values, and the target must then be as it was.
  const Array updated = flatten(target);
  while (positions.size() > 0) {
    const Array order = detail::jit::iota(positions.shape(), int64, device);
    const Array earliest = detail::jit::fill(updated.shape(), positions.size(), device);
    combine_at(earliest, std::array{Index(positions)}, order, Op::Minimum);
    const Array now = take(earliest, positions) == order;
    const Array chosen = getitem(positions, {now});
    Array old = take(updated, chosen);
    setitem(updated, {chosen},
            operand ? ufunc(std::move(old), varies ? getitem(*operand, {now}) : Array(*operand))
                    : ufunc(std::move(old)));
    const Array later = ~now;
    positions = getitem(positions, {later});
    if (varies) operand = getitem(*operand, {later});
  }
  detail::jit::assign(target, reshape(updated, target.shape()));
}

// Beyond this length a reduction of its own is more accurate than a segment's share of a scatter.
constexpr std::int64_t longest_short_segment = 128;

// Each segment starts as its first element, and `at` folds in the others of all the short ones.
Array fold_short_segments(const Ufunc& ufunc, const Array& x, const Array& starts) {
  const Device device = x.device();
  const Array lengths =
      concatenate({getitem(starts, {slice(1, {})}), full({1}, x.shape()[0], int64, device)}) -
      starts;
  const Array others = where(lengths > longest_short_segment, 0, maximum(lengths - 1, 0));
  const Array segments = repeat(detail::jit::iota(starts.shape(), int64, device), others);
  const Array shifts = starts + 1 - (cumsum(others) - others);
  Array sources = detail::jit::iota(segments.shape(), int64, device) + take(shifts, segments);
  Array result = take(x, starts, 0);
  ufunc.at(result, std::array{Index(segments)}, take(x, std::move(sources), 0));
  return result;
}

}  // namespace

Array Ufunc::reduce(Array x, const Axes& axes, ReduceOptions options) const {
  const std::uint64_t folded = detail::folded_axes(name(), axes, x.ndim());
  return fold(*row_, std::move(x), folded, std::move(options));
}

Array Ufunc::accumulate(Array x, std::int64_t axis, std::optional<DType> dtype) const {
  if (x.ndim() == 0) fail<TypeError>("{}: cannot accumulate on a scalar", name());
  const int along = detail::normalize_axis(name(), axis, x.ndim());
  return running_fold(*row_, std::move(x), along, dtype);
}

Array Ufunc::reduceat(Array x, Array indices, std::int64_t axis, std::optional<DType> dtype) const {
  if (x.ndim() == 0) fail<TypeError>("{}: cannot reduceat on a scalar", name());
  const int along = detail::normalize_axis(name(), axis, x.ndim());
  if (indices.ndim() != 1) {
    fail<ValueError>("reduceat: the indices must be a vector, not of shape {}", indices.shape());
  }
  if (indices.size() > 0) indices = astype(std::move(indices), int64, false, Casting::SameKind);
  const DType result_dtype = fold_type(*row_, x, dtype);
  detail::Layout across = detail::Internals::layout(x);
  across.strides[along] = 0;
  const Dims order = agreed_order(across);
  x = moveaxis(astype(std::move(x), result_dtype, false), along, 0);
  const std::int64_t length = x.shape()[0];
  std::vector<std::int64_t> starts = indices.to_vector<std::int64_t>();
  for (const std::int64_t start : starts) {
    if (start < 0 || start >= length) {
      fail<IndexError>("index {} out-of-bounds in {}.reduceat [0, {})", start, name(), length);
    }
  }
  if (starts.empty()) return copy(moveaxis(getitem(x, {slice(0, 0)}), 0, along));
  const Array result = fold_short_segments(*this, x, to_device(std::move(indices), x.device()));
  starts.push_back(length);
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    if (starts[i + 1] - starts[i] <= longest_short_segment) continue;
    setitem(result, {i}, reduce(getitem(x, {slice(starts[i], starts[i + 1])}), 0, {result_dtype}));
  }
  return detail::in_order(astype(moveaxis(result, 0, along), result_dtype, false), order);
}

void Ufunc::at(const Array& target, std::span<const Index> indices,
               std::optional<Array> operand) const {
  if (nout() != 1) fail<ValueError>("{}.at: only ufuncs with one result have this method", name());
  if (operand.has_value() != (nin() == 2)) {
    fail<ValueError>("{}.at takes {} second operand", name(), nin() == 2 ? "a" : "no");
  }
  if (target.is_scalar()) fail<TypeError>("{}.at: the target must be an array", name());
  const DType common = choose_type(*row_, target, operand ? *operand : target);
  if (operand) {
    const DType dtype = target.dtype();
    const bool subtracts = row_->op == Op::Subtract;
    const auto op = native_combine(subtracts ? detail::folding::add : *row_, dtype);
    if (op && may_convert_first(*op, common, dtype)) {
      Array values = astype(std::move(*operand), common, false);
      if (subtracts) values = negative(std::move(values));
      combine_at(target, indices, astype(std::move(values), dtype, false), *op);
      return;
    }
  }
  update_in_rounds(*this, target, indices, std::move(operand));
}

}  // namespace lazyfire
