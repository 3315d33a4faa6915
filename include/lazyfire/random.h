// Random numbers: NumPy's `Generator`, on counter-based streams.
//
// A draw is a function of the generator's state at the call and of each element's position, so it
// is fixed at once, and is the same whenever, wherever and on however many threads it is computed.
// The streams are Philox4x32-10's and differ from NumPy's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lazyfire/array.h"

namespace lazyfire::random {

/// The shape of a draw. Without one it is that of the parameters, broadcast; a scalar for scalars.
using Size = std::optional<Dims>;

struct CovarianceOptions {
  enum class Check : std::uint8_t { Warn, Raise, Ignore };
  enum class Method : std::uint8_t { Svd, Eigh, Cholesky };

  Check check_valid = Check::Warn;  ///< for a matrix that is not symmetric positive semidefinite
  double tol = 1e-8;
  Method method = Method::Svd;
};

struct ChoiceOptions {
  bool replace = true;
  std::optional<Array> p = std::nullopt;  ///< the probability of each element; equal by default
  std::int64_t axis = 0;
  bool shuffle = true;  ///< if false, an unweighted sample without replacement is in source order
};

/// Parameters broadcast, and a bad one throws ValueError and leaves the state alone. Results have
/// the default float or integer type unless one is named. Threads may draw from one generator.
class Generator {
 public:
  struct State {
    std::uint64_t key = 0;
    std::uint64_t counter = 0;  ///< the high word of Philox's counter; the position is the low one
    std::uint64_t children = 0;
  };

  /// Draws go to the device of their parameters, or else to `device`, or else to the default one.
  explicit Generator(std::uint64_t seed, std::optional<Device> device = {});
  explicit Generator(std::span<const std::uint64_t> seed, std::optional<Device> device = {});
  explicit Generator(State state, std::optional<Device> device = {})
      : state_(state), device_(device) {}

  /// Seeded by the operating system.
  static Generator unpredictable(std::optional<Device> device = {});

  const State& state() const { return state_; }
  std::optional<Device> device() const { return device_; }

  /// Generators whose streams are independent of this one's and of those spawned before.
  std::vector<Generator> spawn(std::int64_t count);

  /// 64 random bits, made on the host.
  std::uint64_t random_raw();

  // These are lazy, and fuse into whatever reads them.

  /// In [0, 1). Where there is a `dtype`, it is float32 or float64.
  Array random(Size size = {}, std::optional<DType> dtype = {});
  Array standard_normal(Size size = {}, std::optional<DType> dtype = {});
  Array standard_exponential(Size size = {}, std::optional<DType> dtype = {});
  Array standard_cauchy(Size size = {});
  Array standard_t(Array df, Size size = {});
  Array uniform(Array low = 0.0, Array high = 1.0, Size size = {});
  Array normal(Array loc = 0.0, Array scale = 1.0, Size size = {});
  Array lognormal(Array mean = 0.0, Array sigma = 1.0, Size size = {});
  Array exponential(Array scale = 1.0, Size size = {});
  Array laplace(Array loc = 0.0, Array scale = 1.0, Size size = {});
  Array logistic(Array loc = 0.0, Array scale = 1.0, Size size = {});
  Array gumbel(Array loc = 0.0, Array scale = 1.0, Size size = {});
  Array rayleigh(Array scale = 1.0, Size size = {});
  Array weibull(Array a, Size size = {});
  Array pareto(Array a, Size size = {});
  Array power(Array a, Size size = {});
  Array triangular(Array left, Array mode, Array right, Size size = {});
  Array wald(Array mean, Array scale, Size size = {});
  Array geometric(Array p, Size size = {});
  Array logseries(Array p, Size size = {});

  /// From `low` to `high`, which is left out unless `endpoint` is set.
  Array integers(Array low, Array high, Size size = {}, std::optional<DType> dtype = {},
                 bool endpoint = false);

  // These reject some candidates and draw again, so they are computed at the call.

  Array poisson(Array lam = 1.0, Size size = {});
  Array binomial(Array n, Array p, Size size = {});
  Array negative_binomial(Array n, Array p, Size size = {});
  Array hypergeometric(Array ngood, Array nbad, Array nsample, Size size = {});
  Array zipf(Array a, Size size = {});
  Array standard_gamma(Array shape, Size size = {}, std::optional<DType> dtype = {});
  Array gamma(Array shape, Array scale = 1.0, Size size = {});
  Array beta(Array a, Array b, Size size = {});
  Array chisquare(Array df, Size size = {});
  Array noncentral_chisquare(Array df, Array nonc, Size size = {});
  Array f(Array dfnum, Array dfden, Size size = {});
  Array noncentral_f(Array dfnum, Array dfden, Array nonc, Size size = {});
  Array vonmises(Array mu, Array kappa, Size size = {});

  // Each of these draws is a vector, along a last axis that follows `size`.

  Array multivariate_normal(Array mean, Array cov, Size size = {}, CovarianceOptions options = {});
  Array multinomial(Array n, Array pvals, Size size = {});
  Array dirichlet(Array alpha, Size size = {});

  // For `choice` and `permutation`, a 0-d integer `n` stands for `arange(n)`.

  Array choice(Array a, Size size = {}, ChoiceOptions options = {});
  Array permutation(Array x, std::int64_t axis = 0);
  void shuffle(const Array& x, std::int64_t axis = 0);

  /// Shuffles each line along `axis` on its own; with no axis, all elements together.
  Array permuted(Array x, std::optional<std::int64_t> axis = {});

 private:
  friend class Draw;

  State state_;
  std::optional<Device> device_;
};

inline Generator default_rng(std::optional<std::uint64_t> seed = {},
                             std::optional<Device> device = {}) {
  return seed ? Generator(*seed, device) : Generator::unpredictable(device);
}

}  // namespace lazyfire::random
