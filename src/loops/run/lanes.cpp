#include "loops/run/lanes.h"

#include <algorithm>

#include "core/internals.h"
#include "jit/ir/interpret.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/reduction.h"
#include "lazyfire/views.h"

namespace lazyfire::detail::loops {
namespace {

__extension__ using Wide = __int128;

struct Interval {
  Wide low;
  Wide high;

  bool fits() const { return low >= INT64_MIN && high <= INT64_MAX; }
};

bool is_linear(DType dtype) {
  return dtype == int64 || dtype == uint64;
}

std::optional<Interval> interval_of(const Lanes& x, const Dims& shape) {
  if (x.rest) return std::nullopt;
  const auto start = static_cast<std::int64_t>(x.offset);
  Interval range{start, start};
  for (int axis = 0; axis < most_axes && range.fits(); ++axis) {
    (x.steps[axis] < 0 ? range.low : range.high) += Wide{x.steps[axis]} * (shape[axis] - 1);
  }
  const bool is_known = range.fits() && (x.dtype == int64 || range.low >= 0);
  return is_known ? std::optional(range) : std::nullopt;
}

// `a + factor * b`, which wraps.
Lanes plus_multiple(Lanes a, const Lanes& b, std::uint64_t factor) {
  a.offset += factor * b.offset;
  for (int axis = 0; axis < most_axes; ++axis) {
    a.steps[axis] = static_cast<std::int64_t>(a.steps[axis] + factor * b.steps[axis]);
  }
  if (!b.rest || factor == 0) return a;
  Array term = factor == 1 ? *b.rest : *b.rest * Scalar(factor).cast(b.dtype);
  a.rest = a.rest ? *std::move(a.rest) + std::move(term) : std::move(term);
  return a;
}

std::optional<Lanes> linear_result(Op op, DType result, const Lanes& a, const Lanes& b,
                                   const Dims& shape) {
  Lanes zero;
  zero.dtype = result;
  if (op == Op::Add || op == Op::Subtract)
    return plus_multiple(a, b, op == Op::Add ? 1 : UINT64_MAX);
  if (op == Op::Negative) return plus_multiple(zero, a, UINT64_MAX);
  if (op == Op::Multiply && b.constant()) return plus_multiple(zero, a, b.offset);
  if (op == Op::Multiply && a.constant()) return plus_multiple(zero, b, a.offset);
  if (op == Op::Cast && is_linear(result) && !a.rest) return plus_multiple(zero, a, 1);
  const auto x = interval_of(a, shape);
  const auto y = interval_of(b, shape);
  if (!x || !y || op < Op::Equal || op > Op::LessEqual) return std::nullopt;
  const auto truth = [](bool value) { return Lanes(Scalar(value)); };
  if (x->high < y->low) return truth(op != Op::Equal);
  if (x->low > y->high) return truth(op == Op::NotEqual);
  if (op == Op::Less && x->low >= y->high) return truth(false);
  if (op == Op::LessEqual && x->high <= y->low) return truth(true);
  return std::nullopt;
}

}  // namespace

Lanes::Lanes(Array values) : dtype(values.dtype()) {
  if (is_linear(dtype) && Internals::is_constant(values)) {
    offset = words_of(Internals::constant(values))[0];
  } else {
    rest = std::move(values);
  }
}

std::optional<Scalar> Lanes::constant() const {
  if (steps != Position() || (rest && !Internals::is_constant(*rest))) return std::nullopt;
  return rest ? Internals::constant(*rest) : Scalar(offset).cast(dtype);
}

bool Lanes::is(bool truth) const {
  const auto value = constant();
  return value && value->as<bool>() == truth;
}

Array Grid::array(const Lanes& x) const {
  std::optional<Array> total = x.rest;
  const auto add = [&](Array term) {
    total = total ? *std::move(total) + std::move(term) : std::move(term);
  };
  for (int axis = 0; axis < most_axes; ++axis) {
    if (x.steps[axis] == 0) continue;
    Dims along = Dims::filled(most_axes, 1);
    along[axis] = shape[axis];
    Array counter = astype(jit::iota(along, int64, device), x.dtype, false);
    add(x.steps[axis] == 1 ? std::move(counter)
                           : std::move(counter) * Scalar(x.steps[axis]).cast(x.dtype));
  }
  if (x.offset != 0 || !total) add(Scalar(x.offset).cast(x.dtype));
  return *std::move(total);
}

Scalar Grid::at(const Lanes& x, const Position& position) const {
  Scalar rest = Scalar().cast(x.dtype);
  if (x.rest && Internals::is_constant(*x.rest)) {
    rest = Internals::constant(*x.rest);
  } else if (x.rest) {
    const Layout layout = stretched(Internals::layout(*x.rest), shape).value();
    std::int64_t offset = layout.offset;
    for (int axis = 0; axis < most_axes; ++axis) offset += position[axis] * layout.strides[axis];
    rest = jit::element(*x.rest, offset).item();
  }
  if (!is_linear(x.dtype)) return rest;
  std::uint64_t sum = x.offset + words_of(rest)[0];
  for (int axis = 0; axis < most_axes; ++axis)
    sum += static_cast<std::uint64_t>(x.steps[axis]) * position[axis];
  return Scalar(sum).cast(x.dtype);
}

Lanes Grid::compute(Op op, DType result, const std::vector<Lanes>& operands) const {
  const Lanes& a = operands.front();
  const Lanes& b = operands.back();
  if (op == Op::Where) {
    const Lanes& chosen = operands[1];
    const bool are_equal =
        !chosen.rest && !b.rest && chosen.offset == b.offset && chosen.steps == b.steps;
    if (a.constant() || are_equal) return a.is(false) ? b : chosen;
    return jit::elementwise(op, result, array(a), array(chosen), array(b));
  }
  if (a.dtype == bool_ && (op == Op::And || op == Op::Or)) {
    if (a.constant()) return a.is(op == Op::And) ? b : a;
    if (b.constant()) return b.is(op == Op::And) ? a : b;
  }
  if (operands.size() < 3 && a.constant() && b.constant()) {
    if (const auto known = ir::interpret(op, result, *a.constant(), *b.constant()))
      return Array(*known);
  }
  if (is_linear(a.dtype)) {
    if (auto known = linear_result(op, result, a, b, shape)) return *std::move(known);
  }
  if (operands.size() == 1) return jit::elementwise(op, result, array(a));
  if (operands.size() == 2) return jit::elementwise(op, result, array(a), array(b));
  return jit::elementwise(op, result, array(a), array(operands[1]), array(b));
}

Lanes Grid::overflows(Op op, const Lanes& a, const Lanes& b) const {
  const auto x = interval_of(a, shape);
  const auto y = interval_of(b, shape);
  if (x && y) {
    const auto fits = [&](Wide p, Wide q) {
      const Wide exact = op == Op::Multiply ? p * q : p + (op == Op::Add ? q : -q);
      return Interval{exact, exact}.fits();
    };
    if (fits(x->low, y->low) && fits(x->low, y->high) && fits(x->high, y->low) &&
        fits(x->high, y->high)) {
      return Array(Scalar(false));
    }
  }
  const auto real = [&](const Lanes& integer) { return astype(array(integer), float64); };
  return absolute(jit::elementwise(op, float64, real(a), real(b))) > 0x1.fp62;
}

std::optional<Position> Grid::last(const Lanes& mask) const {
  std::int64_t flat = mask.is(false) ? -1 : shape.product() - 1;
  if (!mask.constant()) {
    flat = max(where(array(mask), jit::iota(shape, int64, device), -1)).item<std::int64_t>();
  }
  if (flat < 0) return std::nullopt;
  Position position{};
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    position[axis] = std::exchange(flat, flat / shape[axis]) % shape[axis];
  }
  return position;
}

}  // namespace lazyfire::detail::loops
