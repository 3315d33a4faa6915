// What every distribution is made of: one call's share of a stream, and checks of parameters.
//
// All arithmetic is in float64, and results are converted last.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lazyfire/random.h"

namespace lazyfire::random {

/// Two words of random bits for each element: uint64 arrays, or constants for a single element.
struct Bits {
  Array low;
  Array high;
};

Array uniform_from(Array bits);      ///< in [0, 1)
Array exponential_from(Array bits);  ///< positive
Array sine_from(Array bits);         ///< of a uniform angle
Array normal_from(Bits bits);
Array bounded_from(Bits bits, Array last);  ///< a uint64 from 0 to `last`

class Draw {
 public:
  /// Checks that the parameters broadcast to `size`, and only then advances the generator.
  Draw(Generator& generator, std::string_view operation, const Size& size,
       std::initializer_list<const Array*> parameters = {});

  const Dims& shape() const { return shape_; }
  Device device() const { return device_; }

  /// Each call gives other bits.
  Bits bits();
  Array uniform() { return uniform_from(bits().low); }
  Array exponential() { return exponential_from(bits().low); }
  Array normal() { return normal_from(bits()); }

  /// Makes the bits that follow have another shape, or be on another device.
  void resize(Dims shape) { shape_ = std::move(shape); }
  void move_to(Device device) { device_ = device; }

  /// The result in its final type: by default, the default float or the default integer.
  Array reals(Array values, std::optional<DType> dtype = {}) const;
  Array integers(Array values, std::optional<DType> dtype = {}) const;

 private:
  Dims shape_;
  Device device_;
  bool sized_;
  std::uint64_t key_ = 0;
  std::uint64_t counter_ = 0;
};

/// Gives a candidate for each element of the draw, or -1 where it is rejected.
using Proposal = Array (*)(Draw& draw, std::span<const Array> parameters);

/// Proposes again for the rejected elements until there are none. Values cannot be negative.
Array first_accepted(Draw& draw, std::vector<Array> parameters, Proposal propose);

/// A gamma variate of unit scale is `base * exp(log_factor)`. With a small shape the product often
/// underflows, so ratios of such variates need the parts.
struct GammaParts {
  Array base;
  std::optional<Array> log_factor;

  Array product() &&;
};
GammaParts gamma_parts(Draw& draw, const Array& shape);

/// Counts, as float64.
Array poisson_counts(Draw& draw, const Array& lam);
Array binomial_counts(Draw& draw, const Array& n, const Array& p);

/// Evaluates `condition`.
bool holds_anywhere(Array condition);

/// The checks that one function makes of its arguments. Each gives the argument as float64.
class Checks {
 public:
  explicit Checks(std::string_view operation) : operation_(operation) {}

  /// Throws ValueError, with `rule` and the first offending element of `values`, if `bad` holds.
  void refuse(Array bad, std::string_view rule, const Array& values) const;

  Array real(Array x) const;
  DType float_type(std::optional<DType> dtype) const;

  /// As in NumPy, these two let NaN through.
  Array non_negative(std::string_view name, Array x) const;
  Array positive(std::string_view name, Array x) const;

  Array probability(std::string_view name, Array x) const;
  Array count(std::string_view name, Array x) const;

 private:
  std::string_view operation_;
};

}  // namespace lazyfire::random
