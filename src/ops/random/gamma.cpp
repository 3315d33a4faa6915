// The continuous distributions that need rejection: the gamma family, and von Mises's.
#include <numbers>

#include "lazyfire/elementwise.h"
#include "ops/random/draw.h"

namespace lazyfire::random {
namespace {

// Marsaglia and Tsang's method, for shapes of at least one. It accepts over 95% of candidates.
Array propose_gamma(Draw& draw, std::span<const Array> parameters) {
  const Array d = parameters[0] - 1.0 / 3;
  const Array x = draw.normal();
  const Array w = x * (1.0 / (3.0 * sqrt(d)));
  // 1 - v + log(v), for v = (1 + w)^3, in a form that stays accurate when d is huge.
  const Array v_less_one = w * (3.0 + w * (3.0 + w));
  const Array log_ratio = 0.5 * x * x + d * (3.0 * log1p(maximum(w, -1 + 0x1p-53)) - v_less_one);
  const Array root = 1.0 + w;
  return where((root <= 0.0) | (log_ratio < -draw.exponential()), -1.0, d * root * root * root);
}

Array chisquare_values(Draw& draw, const Array& df) {
  return 2.0 * gamma_parts(draw, 0.5 * df).product();
}

// A Poisson mixture of central ones. The noncentrality may be NaN, which counts cannot.
Array noncentral_chisquare_values(Draw& draw, const Array& df, const Array& nonc) {
  const Array known = isfinite(nonc);
  const Array extra = poisson_counts(draw, where(known, 0.5 * nonc, 0.0));
  return where(known, chisquare_values(draw, df + 2.0 * extra), nonc);
}

// Best and Fisher's method gives the distance from the centre.
Array propose_von_mises(Draw& draw, std::span<const Array> parameters) {
  const Array& kappa = parameters[0];
  const Array s = 0.5 / kappa + sqrt(1.0 + 0.25 / (kappa * kappa));
  const Bits bits = draw.bits();
  const Array z = sine_from(bits.low);
  const Array cosine = (1.0 + s * z) / (s + z);
  const Array y = kappa * (s - cosine);
  return where(log(y) + 1.0 - y < -exponential_from(bits.high), -1.0,
               arccos(clip(cosine, -1.0, 1.0)));
}

}  // namespace

Array GammaParts::product() && {
  return log_factor ? std::move(base) * exp(std::move(*log_factor)) : std::move(base);
}

// Below one, a variate is one of the shape plus one, times a uniform to the power 1 / shape.
GammaParts gamma_parts(Draw& draw, const Array& shape) {
  if (!holds_anywhere(shape < 1.0)) return {first_accepted(draw, {shape}, &propose_gamma), {}};
  Array base = first_accepted(draw, {where(shape < 1.0, shape + 1.0, shape)}, &propose_gamma);
  return {std::move(base), where(shape < 1.0, -draw.exponential() / shape, 0.0)};
}

Array Generator::standard_gamma(Array shape, Size size, std::optional<DType> dtype) {
  const Checks checks("standard_gamma");
  const DType type = checks.float_type(dtype);
  shape = checks.non_negative("shape", std::move(shape));
  Draw draw(*this, "standard_gamma", size, {&shape});
  return draw.reals(gamma_parts(draw, shape).product(), type);
}

Array Generator::gamma(Array shape, Array scale, Size size) {
  const Checks checks("gamma");
  shape = checks.non_negative("shape", std::move(shape));
  scale = checks.non_negative("scale", std::move(scale));
  Draw draw(*this, "gamma", size, {&shape, &scale});
  return draw.reals(std::move(scale) * gamma_parts(draw, shape).product());
}

Array Generator::beta(Array a, Array b, Size size) {
  const Checks checks("beta");
  a = checks.positive("a", std::move(a));
  b = checks.positive("b", std::move(b));
  Draw draw(*this, "beta", size, {&a, &b});
  GammaParts first = gamma_parts(draw, a);
  GammaParts second = gamma_parts(draw, b);
  if (first.log_factor || second.log_factor) {
    // Only the smaller of the two is scaled, so they cannot both underflow.
    const Array lead = first.log_factor.value_or(0.0) - second.log_factor.value_or(0.0);
    const Array factor = exp(-abs(lead));
    first.base = where(lead < 0.0, first.base * factor, first.base);
    second.base = where(lead < 0.0, second.base, second.base * factor);
  }
  return draw.reals(first.base / (first.base + second.base));
}

Array Generator::chisquare(Array df, Size size) {
  df = Checks("chisquare").positive("df", std::move(df));
  Draw draw(*this, "chisquare", size, {&df});
  return draw.reals(chisquare_values(draw, df));
}

Array Generator::noncentral_chisquare(Array df, Array nonc, Size size) {
  const Checks checks("noncentral_chisquare");
  df = checks.positive("df", std::move(df));
  nonc = checks.non_negative("nonc", std::move(nonc));
  Draw draw(*this, "noncentral_chisquare", size, {&df, &nonc});
  return draw.reals(noncentral_chisquare_values(draw, df, nonc));
}

Array Generator::f(Array dfnum, Array dfden, Size size) {
  const Checks checks("f");
  dfnum = checks.positive("dfnum", std::move(dfnum));
  dfden = checks.positive("dfden", std::move(dfden));
  Draw draw(*this, "f", size, {&dfnum, &dfden});
  Array numerator = chisquare_values(draw, dfnum) * dfden;
  return draw.reals(std::move(numerator) / (chisquare_values(draw, dfden) * dfnum));
}

Array Generator::noncentral_f(Array dfnum, Array dfden, Array nonc, Size size) {
  const Checks checks("noncentral_f");
  dfnum = checks.positive("dfnum", std::move(dfnum));
  dfden = checks.positive("dfden", std::move(dfden));
  nonc = checks.non_negative("nonc", std::move(nonc));
  Draw draw(*this, "noncentral_f", size, {&dfnum, &dfden, &nonc});
  Array numerator = noncentral_chisquare_values(draw, dfnum, nonc) * dfden;
  return draw.reals(std::move(numerator) / (chisquare_values(draw, dfden) * dfnum));
}

Array Generator::vonmises(Array mu, Array kappa, Size size) {
  // Outside these the method loses precision, and the distribution is uniform or normal instead.
  constexpr double flattest = 1e-8;
  constexpr double sharpest = 1e6;
  constexpr double pi = std::numbers::pi;
  const Checks checks("vonmises");
  mu = checks.real(std::move(mu));
  kappa = checks.non_negative("kappa", std::move(kappa));
  Draw draw(*this, "vonmises", size, {&mu, &kappa});
  Array offset = first_accepted(draw, {clip(kappa, flattest, sharpest)}, &propose_von_mises);
  offset = copysign(std::move(offset), draw.uniform() - 0.5);
  if (holds_anywhere(kappa > sharpest)) {
    offset = where(kappa > sharpest, draw.normal() / sqrt(kappa), std::move(offset));
  }
  const Array angle = std::move(mu) + std::move(offset);
  return draw.reals(clip(angle - 2 * pi * rint(angle / (2 * pi)), -pi, pi));
}

}  // namespace lazyfire::random
