// Einstein sums, as a sequence of pairwise contractions.

#include <algorithm>
#include <array>
#include <string>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/products.h"
#include "lazyfire/views.h"
#include "ops/common/shaping.h"
#include "ops/products/contraction.h"
#include "ops/products/einsum_subscripts.h"

namespace lazyfire {
namespace {

using detail::fail;
using detail::Internals;
using detail::Layout;

bool has_label(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

/// An operand with one distinct label for each axis.
struct LabelledArray {
  Array array;
  std::string labels;

  std::int64_t axis_of(char label) const { return static_cast<std::int64_t>(labels.find(label)); }

  Dims axes_of(const std::string& wanted) const {
    Dims axes;
    for (const char label : wanted) {
      if (has_label(labels, label)) axes.push_back(axis_of(label));
    }
    return axes;
  }
};

/// Axes that share a label become their diagonal. With `squeeze`, axes of length one go, so that
/// nothing is left to broadcast.
LabelledArray with_distinct_labels(Array&& x, const std::string& labels, bool squeeze) {
  const Layout& old = Internals::layout(x);
  Layout layout{{}, {}, old.offset};
  std::string kept;
  for (int axis = 0; axis < old.rank(); ++axis) {
    const char label = labels[static_cast<std::size_t>(axis)];
    const auto first = static_cast<int>(labels.find(label));
    if (old.shape[first] != old.shape[axis]) {
      fail<ValueError>("einsum: subscript '{}' repeats on unequal axes of shape {}", label,
                       old.shape);
    }
    if (squeeze && old.shape[axis] == 1) continue;
    if (first == axis) {
      kept += label;
      layout.shape.push_back(old.shape[axis]);
      layout.strides.push_back(0);
    }
    layout.strides[static_cast<int>(kept.find(label))] += old.strides[axis];
  }
  if (kept == labels) return {std::move(x), kept};
  return {detail::jit::view(std::move(x), std::move(layout)), kept};
}

class EinsteinSum {
 public:
  EinsteinSum(const detail::EinsumLabels& labels, std::vector<Array> operands)
      : result_(labels.result) {
    extents_.fill(1);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      note_extents(labels.operands[i], operands[i].shape());
      terms_.push_back(with_distinct_labels(std::move(operands[i]), labels.operands[i], true));
    }
  }

  Array evaluate() && {
    Dims shape;
    for (const char label : result_) shape.push_back(extent(label));
    detail::check_shape(shape, terms_[0].array.dtype());

    const Dims layout = result_order();
    for (std::size_t i = 0; i < terms_.size(); ++i) sum_private_axes(i);
    while (terms_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      contract(i, j);
    }
    Array sums = std::move(terms_[0].array);
    const Dims order = terms_[0].axes_of(result_);
    if (!std::ranges::is_sorted(order)) sums = transpose(std::move(sums), order);
    return detail::in_order(
        sums.shape() == shape ? std::move(sums) : reshape(std::move(sums), shape), layout);
  }

 private:
  std::int64_t extent(char label) const { return extents_[static_cast<unsigned char>(label)]; }

  /// As for one loop over the result's labels and then the summed ones, which NumPy runs.
  Dims result_order() const {
    std::string summed;
    for (const LabelledArray& term : terms_) {
      for (const char label : term.labels) {
        if (!has_label(result_, label) && !has_label(summed, label)) summed += label;
      }
    }
    std::ranges::sort(summed);
    const std::string all = result_ + summed;
    const auto rank = static_cast<int>(all.size());
    if (result_.size() < 2 || rank > max_rank)
      return detail::c_order(static_cast<int>(result_.size()));
    std::vector<detail::Layout> layouts(terms_.size());
    std::vector<const detail::Layout*> operands;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      for (const char label : all) {
        const bool has = has_label(terms_[i].labels, label);
        layouts[i].shape.push_back(has ? terms_[i].array.shape()[terms_[i].axis_of(label)] : 1);
        layouts[i].strides.push_back(has ? terms_[i].array.strides()[terms_[i].axis_of(label)] : 0);
      }
      operands.push_back(&layouts[i]);
    }
    return detail::order_without(detail::agreed_order(operands, rank),
                                 ~std::uint64_t{0} << result_.size());
  }

  void note_extents(const std::string& labels, const Dims& shape) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      std::int64_t& known =
          extents_[static_cast<unsigned char>(labels[static_cast<std::size_t>(axis)])];
      if (known != 1 && known != shape[axis]) {
        fail<ValueError>(
            "einsum: axis {} of shape {} does not match the length {} that its "
            "subscript has elsewhere",
            axis, shape, known);
      }
      known = shape[axis];
    }
  }

  double size_of(const std::string& labels) const {
    double size = 1;
    for (const char label : labels) size *= static_cast<double>(extent(label));
    return size;
  }

  /// Whether the result, or a term other than these two, has the label.
  bool is_needed(char label, std::size_t i, std::size_t j) const {
    for (std::size_t other = 0; other < terms_.size(); ++other) {
      if (other != i && other != j && has_label(terms_[other].labels, label)) return true;
    }
    return has_label(result_, label);
  }

  /// A lone term is summed even over no axes, so that the result is never a view of it.
  void sum_private_axes(std::size_t i) {
    LabelledArray& term = terms_[i];
    std::string kept;
    Dims summed;
    for (const char label : term.labels) {
      if (is_needed(label, i, i)) {
        kept += label;
      } else {
        summed.push_back(term.axis_of(label));
      }
    }
    if (summed.empty() && terms_.size() > 1) return;
    const DType dtype = term.array.dtype();
    term = {sum(std::move(term.array), summed, {.dtype = dtype}), kept};
  }

  struct Pairing {
    std::string batch;
    std::string summed;
    std::string left;
    std::string right;

    std::string result() const { return batch + left + right; }
  };

  Pairing pair_up(std::size_t i, std::size_t j) const {
    Pairing pairing;
    for (const char label : terms_[i].labels) {
      if (!has_label(terms_[j].labels, label)) {
        pairing.left += label;
      } else {
        (is_needed(label, i, j) ? pairing.batch : pairing.summed) += label;
      }
    }
    for (const char label : terms_[j].labels) {
      if (!has_label(terms_[i].labels, label)) pairing.right += label;
    }
    return pairing;
  }

  /// Greedy: the pair whose contraction frees the most memory, and then the least arithmetic.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::optional<std::tuple<double, double, std::size_t, std::size_t>> best;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      for (std::size_t j = i + 1; j < terms_.size(); ++j) {
        const Pairing pairing = pair_up(i, j);
        const double size = size_of(pairing.result());
        const std::tuple cost(size - size_of(terms_[i].labels) - size_of(terms_[j].labels),
                              size * size_of(pairing.summed), i, j);
        if (!best || cost < *best) best = cost;
      }
    }
    const auto [growth, work, i, j] = best.value_or(std::tuple(0, 0, 0, 1));
    // The term whose axes come first in the result goes on the left, to spare a transposition.
    const Pairing pairing = pair_up(i, j);
    const bool swap = result_.find_first_of(pairing.right) < result_.find_first_of(pairing.left);
    return swap ? std::pair(j, i) : std::pair(i, j);
  }

  void contract(std::size_t i, std::size_t j) {
    const Pairing pairing = pair_up(i, j);
    const std::string shared = pairing.batch + pairing.summed;
    terms_[i] = {detail::contract_axes(std::move(terms_[i].array), std::move(terms_[j].array),
                                       terms_[i].axes_of(shared), terms_[j].axes_of(shared),
                                       static_cast<int>(pairing.batch.size())),
                 pairing.result()};
    terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(j));
  }

  std::vector<LabelledArray> terms_;
  std::string result_;
  std::array<std::int64_t, 128> extents_{};
};

}  // namespace

Array einsum(std::string_view subscripts, std::vector<Array> operands, std::optional<DType> dtype,
             Casting casting) {
  const detail::EinsumLabels labels = detail::parse_subscripts(subscripts, operands);
  DType common = operands[0].dtype();
  for (const Array& operand : operands) common = promote_types(common, operand.dtype());
  const DType result = dtype.value_or(common);
  for (Array& operand : operands) operand = astype(std::move(operand), result, false, casting);

  const auto is_kept = [&labels](char label) { return has_label(labels.result, label); };
  if (operands.size() == 1 && !labels.result.empty() &&
      std::ranges::all_of(labels.operands[0], is_kept)) {
    LabelledArray only = with_distinct_labels(std::move(operands[0]), labels.operands[0], false);
    const Dims order = only.axes_of(labels.result);
    return transpose(std::move(only.array), order);
  }

  if (result == float16) {
    for (Array& operand : operands) operand = astype(std::move(operand), float32);
  }
  return astype(EinsteinSum(labels, std::move(operands)).evaluate(), result, false);
}

}  // namespace lazyfire
