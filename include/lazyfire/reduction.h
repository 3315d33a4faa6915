// Sums, extremes, moments and running folds.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "lazyfire/array.h"

namespace lazyfire {

/// NumPy's `axis` argument: all axes (the default), one axis or a list of them.
class Axes {
 public:
  Axes() = default;
  Axes(std::nullopt_t /*all*/) {}
  template <std::integral T>
  Axes(T axis) : list_{static_cast<std::int64_t>(axis)}, kind_(Kind::One) {}
  template <std::integral T>
  Axes(std::optional<T> axis) : Axes(axis ? Axes(*axis) : Axes()) {}
  Axes(Dims axes) : list_(std::move(axes)), kind_(Kind::List) {}
  Axes(std::initializer_list<std::int64_t> axes) : Axes(Dims(axes)) {}

  bool is_all() const { return kind_ == Kind::All; }
  bool is_single() const { return kind_ == Kind::One; }

  /// The axes as they were written; none if `is_all`.
  const Dims& given() const { return list_; }

 private:
  enum class Kind : std::uint8_t { All, One, List };

  Dims list_;
  Kind kind_ = Kind::All;
};

/// `sum(x, 1, {.keepdims = true})`
struct ReduceOptions {
  std::optional<DType> dtype = std::nullopt;  ///< of the accumulator and the result
  bool keepdims = false;
  std::optional<Array> initial = std::nullopt;  ///< not for `mean`, `var` and `std`
  std::optional<Array> where = std::nullopt;    ///< which elements take part
};

Array sum(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array prod(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array min(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array max(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array any(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array all(Array x, const Axes& axes = {}, ReduceOptions options = {});
Array mean(Array x, const Axes& axes = {}, ReduceOptions options = {});

/// The divisor is the count less `ddof`. `mean`, if known, has the shape that `keepdims` gives.
Array var(Array x, const Axes& axes = {}, double ddof = 0, ReduceOptions options = {},
          std::optional<Array> mean = {});
/// NumPy's `std`, a name that would be ambiguous after `using namespace lazyfire`.
Array stddev(Array x, const Axes& axes = {}, double ddof = 0, ReduceOptions options = {},
             std::optional<Array> mean = {});

Array ptp(Array x, const Axes& axes = {}, bool keepdims = false);
Array count_nonzero(Array x, const Axes& axes = {}, bool keepdims = false);

/// The first position of the extreme, or of a NaN. Without an axis it counts in C order.
Array argmin(Array x, std::optional<std::int64_t> axis = {}, bool keepdims = false);
Array argmax(Array x, std::optional<std::int64_t> axis = {}, bool keepdims = false);

/// Without an axis these flatten `x`.
Array cumsum(Array x, std::optional<std::int64_t> axis = {}, std::optional<DType> dtype = {});
Array cumprod(Array x, std::optional<std::int64_t> axis = {}, std::optional<DType> dtype = {});

/// The axis may be left out only if `x` has at most one.
Array cumulative_sum(Array x, std::optional<std::int64_t> axis = {},
                     std::optional<DType> dtype = {}, bool include_initial = false);
Array cumulative_prod(Array x, std::optional<std::int64_t> axis = {},
                      std::optional<DType> dtype = {}, bool include_initial = false);

/// These evaluate.
bool allclose(Array a, Array b, Array rtol = 1e-5, Array atol = 1e-8, bool equal_nan = false);
bool array_equal(Array a, Array b, bool equal_nan = false);
bool array_equiv(Array a, Array b);

}  // namespace lazyfire
