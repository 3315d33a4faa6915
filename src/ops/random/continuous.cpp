// The distributions that are closed forms of a few random words, and so stay lazy.
#include <numbers>

#include "core/fail.h"
#include "lazyfire/elementwise.h"
#include "ops/random/draw.h"

namespace lazyfire::random {
namespace {

// Uniform in (0, 1), symmetric about a half.
Array open_uniform(Draw& draw) {
  return draw.uniform() + 0x1p-53;
}

template <class Standard>
Array shifted_and_scaled(Generator& generator, std::string_view operation, Array loc, Array scale,
                         const Size& size, Standard standard) {
  const Checks checks(operation);
  loc = checks.real(std::move(loc));
  scale = checks.non_negative("scale", std::move(scale));
  Draw draw(generator, operation, size, {&loc, &scale});
  return draw.reals(std::move(loc) + std::move(scale) * standard(draw));
}

}  // namespace

Array Generator::random(Size size, std::optional<DType> dtype) {
  const DType type = Checks("random").float_type(dtype);
  Draw draw(*this, "random", size);
  if (type == float64) return draw.reals(draw.uniform(), type);
  // Rounding could give 1, so only as many bits are kept as a float32 holds.
  return draw.reals(uniform_from(draw.bits().low & Scalar(~std::uint64_t{0} << 40)), type);
}

Array Generator::standard_normal(Size size, std::optional<DType> dtype) {
  const DType type = Checks("standard_normal").float_type(dtype);
  Draw draw(*this, "standard_normal", size);
  return draw.reals(draw.normal(), type);
}

Array Generator::standard_exponential(Size size, std::optional<DType> dtype) {
  const DType type = Checks("standard_exponential").float_type(dtype);
  Draw draw(*this, "standard_exponential", size);
  return draw.reals(draw.exponential(), type);
}

Array Generator::standard_cauchy(Size size) {
  Draw draw(*this, "standard_cauchy", size);
  return draw.reals(tan(std::numbers::pi * (open_uniform(draw) - 0.5)));
}

// Bailey's polar form, of which Box and Muller's is the limit.
Array Generator::standard_t(Array df, Size size) {
  df = Checks("standard_t").positive("df", std::move(df));
  Draw draw(*this, "standard_t", size, {&df});
  Bits bits = draw.bits();
  Array radius = sqrt(df * expm1(2.0 / df * exponential_from(std::move(bits.low))));
  return draw.reals(std::move(radius) * sine_from(std::move(bits.high)));
}

Array Generator::uniform(Array low, Array high, Size size) {
  const Checks checks("uniform");
  low = checks.real(std::move(low));
  Array width = checks.real(std::move(high)) - low;
  if (holds_anywhere(!isfinite(width))) {
    detail::fail<OverflowError>("uniform: high - low is not finite");
  }
  checks.refuse(width < 0.0, "high - low < 0", width);
  Draw draw(*this, "uniform", size, {&width});
  return draw.reals(std::move(low) + std::move(width) * draw.uniform());
}

Array Generator::normal(Array loc, Array scale, Size size) {
  return shifted_and_scaled(*this, "normal", std::move(loc), std::move(scale), size,
                            [](Draw& draw) { return draw.normal(); });
}

Array Generator::laplace(Array loc, Array scale, Size size) {
  return shifted_and_scaled(
      *this, "laplace", std::move(loc), std::move(scale), size, [](Draw& draw) {
        const Bits bits = draw.bits();
        return copysign(exponential_from(bits.low), uniform_from(bits.high) - 0.5);
      });
}

Array Generator::logistic(Array loc, Array scale, Size size) {
  return shifted_and_scaled(*this, "logistic", std::move(loc), std::move(scale), size,
                            [](Draw& draw) {
                              const Array u = open_uniform(draw);
                              return log(u / (1.0 - u));
                            });
}

Array Generator::gumbel(Array loc, Array scale, Size size) {
  return shifted_and_scaled(*this, "gumbel", std::move(loc), std::move(scale), size,
                            [](Draw& draw) { return -log(draw.exponential()); });
}

Array Generator::lognormal(Array mean, Array sigma, Size size) {
  const Checks checks("lognormal");
  mean = checks.real(std::move(mean));
  sigma = checks.non_negative("sigma", std::move(sigma));
  Draw draw(*this, "lognormal", size, {&mean, &sigma});
  return draw.reals(exp(std::move(mean) + std::move(sigma) * draw.normal()));
}

Array Generator::exponential(Array scale, Size size) {
  scale = Checks("exponential").non_negative("scale", std::move(scale));
  Draw draw(*this, "exponential", size, {&scale});
  return draw.reals(std::move(scale) * draw.exponential());
}

Array Generator::rayleigh(Array scale, Size size) {
  scale = Checks("rayleigh").non_negative("scale", std::move(scale));
  Draw draw(*this, "rayleigh", size, {&scale});
  return draw.reals(std::move(scale) * sqrt(2.0 * draw.exponential()));
}

Array Generator::weibull(Array a, Size size) {
  a = Checks("weibull").non_negative("a", std::move(a));
  Draw draw(*this, "weibull", size, {&a});
  return draw.reals(where(a == 0.0, 0.0, exp(log(draw.exponential()) / a)));
}

Array Generator::pareto(Array a, Size size) {
  a = Checks("pareto").positive("a", std::move(a));
  Draw draw(*this, "pareto", size, {&a});
  return draw.reals(expm1(draw.exponential() / std::move(a)));
}

Array Generator::power(Array a, Size size) {
  a = Checks("power").positive("a", std::move(a));
  Draw draw(*this, "power", size, {&a});
  return draw.reals(exp(-draw.exponential() / std::move(a)));
}

Array Generator::triangular(Array left, Array mode, Array right, Size size) {
  const Checks checks("triangular");
  left = checks.real(std::move(left));
  mode = checks.real(std::move(mode));
  right = checks.real(std::move(right));
  checks.refuse(left > mode, "left > mode", left);
  checks.refuse(mode > right, "mode > right", mode);
  checks.refuse(left == right, "left == right", left);
  Draw draw(*this, "triangular", size, {&left, &mode, &right});
  const Array u = draw.uniform();
  const Array width = right - left;
  const Array rising = u * width < mode - left;
  const Array distance = sqrt(width * where(rising, u * (mode - left), (1.0 - u) * (right - mode)));
  return draw.reals(where(rising, left + distance, right - distance));
}

// Michael, Schucany and Haas: one of the two roots of a quadratic in a squared normal variate.
Array Generator::wald(Array mean, Array scale, Size size) {
  const Checks checks("wald");
  mean = checks.positive("mean", std::move(mean));
  scale = checks.positive("scale", std::move(scale));
  Draw draw(*this, "wald", size, {&mean, &scale});
  const Array y = mean / (2.0 * scale) * square(draw.normal());
  const Array ratio = 1.0 + y + sqrt(y * (y + 2.0));
  return draw.reals(where(draw.uniform() * (1.0 + ratio) < ratio, mean / ratio, mean * ratio));
}

}  // namespace lazyfire::random
