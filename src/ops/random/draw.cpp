#include "ops/random/draw.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/settings.h"
#include "core/variates.h"
#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/indexing.h"
#include "lazyfire/reduction.h"
#include "lazyfire/runtime.h"
#include "lazyfire/views.h"

namespace lazyfire::random {
namespace {

using detail::fail;
using detail::Internals;
using detail::Op;
namespace jit = detail::jit;
namespace variates = detail::variates;

// Each call owns this many values of the counter's high word, one for each use of `bits`.
constexpr std::uint64_t counters_per_draw = 1 << 16;

// Short axes get kernels of their own, which the last few retries would not repay.
constexpr std::int64_t fewest_retries = 16;

std::uint64_t constant_word(const Array& x) {
  return detail::words_of(Internals::constant(x))[0];
}

Array real_from(Op op, double (*on_host)(const std::uint64_t&), Array bits) {
  if (Internals::is_constant(bits)) return Scalar(on_host(constant_word(bits)));
  return jit::elementwise(op, float64, std::move(bits));
}

// One value for each of `count` retries; those beyond the pending ones repeat the last.
Array for_retries(const Array& flat_parameter, const Array& pending, std::int64_t count) {
  if (flat_parameter.ndim() == 0) return flat_parameter;
  Array positions = take(pending, arange(count, int64, pending.device()), 0, IndexMode::Clip);
  return take(flat_parameter, std::move(positions), 0, IndexMode::Clip);
}

}  // namespace

Array uniform_from(Array bits) {
  return real_from(Op::Uniform, variates::uniform, std::move(bits));
}

Array exponential_from(Array bits) {
  return real_from(Op::Exponential, variates::exponential, std::move(bits));
}

Array sine_from(Array bits) {
  return real_from(Op::Sine, variates::sine, std::move(bits));
}

// Box and Muller's transform.
Array normal_from(Bits bits) {
  return sqrt(2.0 * exponential_from(std::move(bits.low))) * sine_from(std::move(bits.high));
}

Array bounded_from(Bits bits, Array last) {
  if (Internals::is_constant(bits.low)) {
    return Scalar(variates::bounded(constant_word(bits.low), constant_word(bits.high),
                                    last.item<std::uint64_t>()));
  }
  return jit::elementwise(Op::Bounded, uint64, std::move(bits.low), std::move(bits.high),
                          std::move(last));
}

Draw::Draw(Generator& generator, std::string_view operation, const Size& size,
           std::initializer_list<const Array*> parameters)
    : shape_(size.value_or(Dims())),
      device_(generator.device_ ? *generator.device_ : default_device()),
      sized_(size.has_value()),
      key_(generator.state_.key) {
  detail::check_shape(shape_, float64);
  bool placed = false;
  for (const Array* parameter : parameters) {
    std::optional<Dims> joint = detail::broadcast(shape_, parameter->shape());
    if (!joint || (size && *joint != *size)) {
      fail<ValueError>("{}: shape mismatch: a parameter of shape {} does not broadcast to {}",
                       operation, parameter->shape(), shape_);
    }
    shape_ = std::move(*joint);
    if (parameter->ndim() == 0 &&
        (!Internals::is_placed(*parameter) || parameter->device() == cpu)) {
      continue;
    }
    if (placed && parameter->device() != device_) {
      fail<ValueError>("{}: the parameters are on both {} and {}", operation, device_,
                       parameter->device());
    }
    device_ = parameter->device();
    placed = true;
  }
  counter_ = std::atomic_ref(generator.state_.counter).fetch_add(counters_per_draw);
}

std::uint64_t Generator::random_raw() {
  const std::uint64_t counter = std::atomic_ref(state_.counter).fetch_add(counters_per_draw);
  return variates::philox<std::uint64_t>(0, counter, state_.key)[0];
}

Bits Draw::bits() {
  const std::uint64_t counter = counter_++;
  if (shape_.empty()) {
    const auto [low, high] = variates::philox<std::uint64_t>(0, counter, key_);
    return {Scalar(low), Scalar(high)};
  }
  // The two halves share their rounds only if they share their operands, which constants do not.
  const Array position = astype(jit::iota(shape_, int64, device_), uint64);
  const Array stream = jit::fill({}, counter, device_);
  const Array key = jit::fill({}, key_, device_);
  const auto half = [&](Op op) {
    return jit::elementwise(op, uint64, Array(position), Array(stream), Array(key));
  };
  return {half(Op::Philox), half(Op::PhiloxHigh)};
}

Array Draw::reals(Array values, std::optional<DType> dtype) const {
  values = astype(std::move(values), dtype.value_or(detail::settings().default_fp), false);
  if (values.ndim() > 0 || !sized_) return values;
  return asarray(std::move(values), {}, device_);
}

Array Draw::integers(Array values, std::optional<DType> dtype) const {
  const DType type = dtype.value_or(detail::settings().default_ip);
  if (is_inexact(values.dtype())) {
    values = minimum(std::move(values), type == int32 ? 0x1p31 - 1 : 0x1p63 - 1024);
  }
  return reals(std::move(values), type);
}

Array first_accepted(Draw& draw, std::vector<Array> parameters, Proposal propose) {
  const Dims shape = draw.shape();
  Array values = propose(draw, parameters);
  if (shape.empty()) {
    while (values.item<double>() < 0) values = propose(draw, parameters);
    return values;
  }

  eval(values);
  const Array flat = reshape(values, {values.size()}, false);
  Array pending = flatnonzero(flat < 0.0);
  for (Array& parameter : parameters) {
    if (parameter.ndim() > 0) parameter = ravel(broadcast_to(std::move(parameter), shape));
  }
  while (pending.size() > 0) {
    const std::int64_t count = std::max(pending.size(), fewest_retries);
    std::vector<Array> picked;
    picked.reserve(parameters.size());
    for (const Array& parameter : parameters) {
      picked.push_back(for_retries(parameter, pending, count));
    }
    draw.resize({count});
    Array candidates = propose(draw, picked);
    picked.clear();
    eval(candidates);
    candidates = getitem(candidates, {slice(0, pending.size())});
    setitem(flat, {pending}, candidates);
    pending = getitem(pending, {std::move(candidates) < 0.0});
  }
  draw.resize(shape);
  return values;
}

bool holds_anywhere(Array condition) {
  return (condition.ndim() == 0 ? condition : any(std::move(condition))).item<bool>();
}

void Checks::refuse(Array bad, std::string_view rule, const Array& values) const {
  if (!holds_anywhere(bad)) return;
  const Array all = ravel(broadcast_to(values, bad.shape()));
  const Scalar found = getitem(all, {argmax(std::move(bad)).item<std::int64_t>()}).item();
  std::string text = fmt::format("{}", found.as<double>());
  if (is_signed_integer(found.dtype())) text = std::to_string(found.as<std::int64_t>());
  if (is_unsigned_integer(found.dtype())) text = std::to_string(found.as<std::uint64_t>());
  fail<ValueError>("{}: {} (got {})", operation_, rule, text);
}

Array Checks::real(Array x) const {
  if (is_complex(x.dtype())) {
    fail<TypeError>("{}: the parameters must be real, not {}", operation_, x.dtype());
  }
  if (Internals::is_constant(x)) return Internals::constant(x).cast(float64);
  return astype(std::move(x), float64, false);
}

DType Checks::float_type(std::optional<DType> dtype) const {
  const DType type = dtype.value_or(detail::settings().default_fp);
  if (type != float32 && type != float64) {
    fail<TypeError>("{}: dtype must be float32 or float64, not {}", operation_, type);
  }
  return type;
}

Array Checks::non_negative(std::string_view name, Array x) const {
  x = real(std::move(x));
  refuse(signbit(x) & (x == x), std::string(name) + " < 0", x);
  return x;
}

Array Checks::positive(std::string_view name, Array x) const {
  x = real(std::move(x));
  refuse(x <= 0.0, std::string(name) + " <= 0", x);
  return x;
}

Array Checks::probability(std::string_view name, Array x) const {
  x = real(std::move(x));
  refuse(!((x >= 0.0) & (x <= 1.0)), fmt::format("{0} < 0, {0} > 1 or {0} is NaN", name), x);
  return x;
}

Array Checks::count(std::string_view name, Array x) const {
  if (x.ndim() > 0 && is_real_float(x.dtype()) && holds_anywhere(x != floor(x))) {
    fail<TypeError>("{}: {} must hold whole numbers", operation_, name);
  }
  x = real(std::move(x));
  refuse(!((x >= 0.0) & (x <= 0x1p63)), fmt::format("{0} < 0 or {0} is too large", name), x);
  return floor(std::move(x));
}

}  // namespace lazyfire::random
