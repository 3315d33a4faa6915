#include "jit/record/debug.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "core/fail.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/hazards.h"

namespace lazyfire::detail::jit {
namespace {

thread_local std::string finding;

// Whether `test` holds for every element of a view. Plain host code, independent of the kernels.
bool holds_for_all(Node& value, const Layout& layout, DType dtype,
                   FunctionRef<bool(const Scalar&)> test) {
  if (layout.size() == 0) return true;
  Evaluator().evaluate(value);
  const std::array reads{&value};
  Hazards{reads, {}}.wait();
  const Bounds span = bounds(layout);
  const int size = itemsize(dtype);
  std::vector<char> host((span.high - span.low + 1) * size);
  backend(value.device).download(host.data(), value.buffer.data() + span.low * size, host.size());
  for (std::int64_t flat = 0; flat < layout.size(); ++flat) {
    std::int64_t offset = layout.offset - span.low;
    for (std::int64_t axis = layout.rank() - 1, rest = flat; axis >= 0; --axis) {
      offset += rest % layout.shape[axis] * layout.strides[axis];
      rest /= layout.shape[axis];
    }
    if (!test(Scalar::load(dtype, &host[offset * size]))) return false;
  }
  return true;
}

bool holds_for_all(const Edge& edge, FunctionRef<bool(const Scalar&)> test) {
  if (edge.value == nullptr) return test(edge.constant);
  const NodeRef value(*edge.value);
  return holds_for_all(*value, Layout(edge.layout), edge.dtype, test);
}

bool is_finite_number(const Scalar& number) {
  const auto value = number.as<std::complex<double>>();
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

void check_offsets(const Edge& window, const Edge& offsets) {
  const Bounds span = bounds(window.layout);
  const std::int64_t size = window.value->bytes() / itemsize(window.dtype);
  holds_for_all(offsets, [&](const Scalar& number) {
    const auto offset = number.as<std::int64_t>();
    // Whichever element of the window it displaces, this offset leaves the array.
    if (span.high + offset < 0 || span.low + offset >= size) {
      fail<IndexError>("offset {} is out of bounds for {} elements", offset, size);
    }
    return true;
  });
}

}  // namespace

void evaluate_and_check(Node& node) {
  if (node.size == 0) return;
  const bool is_write = node.op == Op::Write;
  // A rotation's offsets are right by construction, and its window alone is out of bounds.
  if ((node.op == Op::Gather && !node.is_rotation()) || (is_write && node.arity == 3)) {
    check_offsets(*node.edges[0], *node.operands().back());
  }
  const std::string_view name = operation_name(node.op, node.combine);
  const bool computes = !is_write && node.op != Op::Gather && is_inexact(node.dtype);
  const bool starts_finite =
      computes && std::all_of(node.operands().begin(), node.operands().end(), [](const Edge* edge) {
        return !is_inexact(edge->dtype) || holds_for_all(*edge, &is_finite_number);
      });
  Evaluator().evaluate(node);
  if (!starts_finite) return;
  holds_for_all(node, dense_layout(node.shape), node.dtype, [&](const Scalar& number) {
    if (is_finite_number(number)) return true;
    const auto value = number.as<std::complex<double>>();
    const bool is_nan = std::isnan(value.real()) || std::isnan(value.imag());
    finding = fmt::format("{} made {} from finite operands, in a {} result of shape {}", name,
                          is_nan ? "a NaN" : "an infinity", node.dtype, node.shape);
    return false;
  });
}

void report_debug_findings() {
  if (!finding.empty()) warn(std::exchange(finding, {}));
}

}  // namespace lazyfire::detail::jit
