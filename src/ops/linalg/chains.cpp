// Products of many matrices.
#include <limits>
#include <utility>

#include "core/fail.h"
#include "lazyfire/linalg.h"
#include "lazyfire/products.h"
#include "lazyfire/views.h"
#include "ops/common/along.h"
#include "ops/common/shaping.h"
#include "ops/linalg/matrices.h"

namespace lazyfire::linalg {

using namespace detail;

namespace {

/// The cheapest bracketing of a chain, by dynamic programming over its sub-chains.
class Chain {
 public:
  explicit Chain(std::vector<Array> factors)
      : factors_(std::move(factors)), plans_(factors_.size() * factors_.size()) {
    for (std::size_t length = 1; length < factors_.size(); ++length) {
      for (std::size_t first = 0; first + length < factors_.size(); ++first) {
        choose_cut(first, first + length);
      }
    }
  }

  Array product(std::size_t first, std::size_t last) {
    if (first == last) return std::move(factors_[first]);
    const std::size_t cut = plan(first, last).cut;
    return matmul(product(first, cut), product(cut + 1, last));
  }

 private:
  struct Plan {
    double cost = 0;
    std::size_t cut = 0;  ///< the last factor of the left part
  };

  Plan& plan(std::size_t first, std::size_t last) { return plans_[first * factors_.size() + last]; }

  void choose_cut(std::size_t first, std::size_t last) {
    const double outer = static_cast<double>(rows_in(factors_[first])) *
                         static_cast<double>(columns_in(factors_[last]));
    Plan best{std::numeric_limits<double>::infinity(), first};
    for (std::size_t cut = first; cut < last; ++cut) {
      const double cost = plan(first, cut).cost + plan(cut + 1, last).cost +
                          outer * static_cast<double>(columns_in(factors_[cut]));
      if (cost < best.cost) best = {cost, cut};
    }
    plan(first, last) = best;
  }

  std::vector<Array> factors_;
  std::vector<Plan> plans_;
};

}  // namespace

Array matrix_power(Array a, std::int64_t n) {
  require_square("matrix_power", a);
  if (n == 0) {
    return detail::in_order(identities(a, rows_in(a), rows_in(a), a.dtype()),
                            kept_order(detail::Internals::layout(a)));
  }
  if (n < 0) a = inv(std::move(a));
  std::uint64_t bits = n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);
  for (; bits % 2 == 0; bits /= 2) a = matmul(a, a);
  Array result = a;
  while ((bits /= 2) != 0) {
    a = matmul(a, a);
    if (bits % 2 == 1) result = matmul(std::move(result), a);
  }
  return result;
}

Array multi_dot(std::vector<Array> arrays) {
  const std::size_t count = arrays.size();
  if (count < 2) fail<ValueError>("multi_dot: expected at least two arrays, got {}", count);
  if (count == 2) return dot(std::move(arrays[0]), std::move(arrays[1]));

  Dims added;
  if (arrays.front().ndim() == 1) {
    arrays.front() = expand_dims(std::move(arrays.front()), 0);
    added.push_back(0);
  }
  if (arrays.back().ndim() == 1) {
    arrays.back() = expand_dims(std::move(arrays.back()), 1);
    added.push_back(1);
  }
  for (const Array& factor : arrays) {
    if (factor.ndim() != 2) {
      fail<LinAlgError>("multi_dot: expected a matrix, got shape {}", factor.shape());
    }
  }
  return scalar_if_0d(squeeze(Chain(std::move(arrays)).product(0, count - 1), added));
}

}  // namespace lazyfire::linalg
