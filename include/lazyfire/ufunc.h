// Elementwise functions as objects, with NumPy's keywords and methods.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lazyfire/array.h"
#include "lazyfire/promotion.h"
#include "lazyfire/reduction.h"

namespace lazyfire {

class Index;
class Ufunc;

namespace detail {
struct UfuncRow;
inline const UfuncRow& row_of(const Ufunc& ufunc);

/// `target op= operand`: writes to `target`, or throws TypeError if it is a scalar.
void update(const Ufunc& ufunc, const Array& target, Array&& operand);
}  // namespace detail

struct UfuncOptions {
  /// Where to write each result. A result that has an entry is that very array.
  std::array<std::optional<Array>, 2> out = {};
  /// Which elements to write. The others keep their values, or are zero in a new array.
  std::optional<Array> where = std::nullopt;
  /// The type of the result, and so of the computation.
  std::optional<DType> dtype = std::nullopt;
  Casting casting = Casting::SameKind;
};

/// One row of the table of ufuncs. All of them live as long as the process.
class Ufunc {
 public:
  explicit constexpr Ufunc(const detail::UfuncRow& row) : row_(&row) {}

  /// NumPy's `__name__`. It and the aliases are followed by a zero byte.
  std::string_view name() const;
  std::vector<std::string_view> aliases() const;
  /// One line that says what it computes.
  std::string_view summary() const;
  int nin() const;
  int nout() const;
  /// A bool, an int64 or a float64.
  std::optional<Scalar> identity() const;

  /// The plain call, which is the fast one. Throws TypeError unless there is one result.
  Array operator()(Array&& x) const;
  Array operator()(Array&& a, Array&& b) const;
  Array operator()(const Array& x) const { return (*this)(Array(x)); }
  Array operator()(const Array& a, const Array& b) const { return (*this)(Array(a), Array(b)); }

  /// Takes `nin` inputs and gives `nout` results.
  std::vector<Array> call(std::vector<Array> inputs, UfuncOptions options = {}) const;

  Array reduce(Array x, const Axes& axes = 0, ReduceOptions options = {}) const;
  Array accumulate(Array x, std::int64_t axis = 0, std::optional<DType> dtype = {}) const;
  Array reduceat(Array x, Array indices, std::int64_t axis = 0,
                 std::optional<DType> dtype = {}) const;
  std::vector<Array> outer(Array a, Array b, UfuncOptions options = {}) const;

  /// `target[indices] op= operand`, once for each time that an element is named.
  void at(const Array& target, std::span<const Index> indices,
          std::optional<Array> operand = {}) const;

 private:
  friend const detail::UfuncRow& detail::row_of(const Ufunc& ufunc);
  friend void detail::update(const Ufunc& ufunc, const Array& target, Array&& operand);

  const detail::UfuncRow* row_;
};

inline const detail::UfuncRow& detail::row_of(const Ufunc& ufunc) {
  return *ufunc.row_;
}

std::span<const Ufunc> ufuncs();

/// By name or alias; null if there is none. This is a search, so keep the answer.
const Ufunc* find_ufunc(std::string_view name);

}  // namespace lazyfire
