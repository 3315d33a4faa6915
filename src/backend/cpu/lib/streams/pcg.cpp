// PCG64 can jump to any place in its stream, so threads draw different stretches of it.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "backend/cpu/lib/streams/streams.h"
#include "backend/cpu/shares.h"

namespace lazyfire::detail::cpu_backend {
namespace {

__extension__ using Wide = unsigned __int128;

// `position * factor + term`: one step of the generator, or several.
struct Jump {
  Wide factor;
  Wide term;

  Wide operator()(Wide position) const { return position * factor + term; }

  Jump repeated(std::uint64_t times) const {
    Jump total{1, 0};
    for (Jump power = *this; times != 0; times >>= 1U) {
      if ((times & 1U) != 0) total = {total.factor * power.factor, power(total.term)};
      power = {power.factor * power.factor, power(power.term)};
    }
    return total;
  }
};

struct Pcg {
  explicit Pcg(const std::uint64_t* state)
      : position(Wide{state[0]} << 64U | state[1]),
        step{Wide{0x2360ED051FC65DA4} << 64U | 0x4385DF649FCCF645,
             Wide{state[2]} << 64U | state[3]} {}

  void save(std::uint64_t* state) const {
    state[0] = static_cast<std::uint64_t>(position >> 64U);
    state[1] = static_cast<std::uint64_t>(position);
  }

  Pcg after(std::int64_t words) const {
    Pcg later = *this;
    later.position = step.repeated(words)(position);
    return later;
  }

  static std::uint64_t word_at(Wide position) {
    const auto high = static_cast<std::uint64_t>(position >> 64U);
    return std::rotr(high ^ static_cast<std::uint64_t>(position), static_cast<int>(high >> 58U));
  }

  std::uint64_t next() { return word_at(position = step(position)); }

  Wide position;
  Jump step;
};

double unit_interval(std::uint64_t word) {
  return static_cast<double>(static_cast<std::int64_t>(word >> 11U)) * 0x1p-53;
}

// What NumPy's samplers draw from: its `bitgen_t`.
struct BitSource {
  void* state;
  std::uint64_t (*next_word)(void*);
  std::uint32_t (*next_half)(void*);
  double (*next_double)(void*);
  std::uint64_t (*next_raw)(void*);
};
using Sampler = double (*)(BitSource*);

// One call of NumPy's sampler, whose first word is given.
struct Sample {
  Sample(Sampler sampler, std::uint64_t first_word, const Pcg& rest)
      : first(first_word), source(rest) {
    BitSource bits{this, &next, nullptr, [](void* self) { return unit_interval(next(self)); },
                   &next};
    value = sampler(&bits);
  }

  static std::uint64_t next(void* state) {
    auto& self = *static_cast<Sample*>(state);
    return self.words++ == 0 ? self.first : self.source.next();
  }

  std::uint64_t first;
  Pcg source;
  std::int64_t words = 0;
  double value = 0;
};

// A word is a layer in its low byte, a sign, and 52 bits of magnitude. Nearly always that lies
// below the layer's limit and is only scaled. The figures are found by asking NumPy's sampler,
// which also gets all the other words.
class Ziggurat {
 public:
  Ziggurat(Sampler sampler, const Pcg& any) : sampler_(sampler) {
    for (std::uint64_t layer = 0; layer < layers_.size(); ++layer) {
      const auto probe = [&](std::uint64_t magnitude) {
        return Sample(sampler, magnitude << 9U | layer, any);
      };
      std::uint64_t limit = 0;
      for (std::uint64_t bit = std::uint64_t{1} << 51U; bit != 0; bit >>= 1U) {
        if (probe((limit | bit) - 1).words == 1) limit |= bit;
      }
      layers_[layer] = {limit > 1 ? limit : 0, probe(1).value};
    }
  }

  /// Draws until it has `most` values or has used `words`, which it may overrun. Counts both down.
  double* draw(Pcg& generator, double* next, std::int64_t most, std::int64_t& words) const {
    Pcg source = generator;
    std::int64_t left = words;
    for (const double* const end = next + most; next != end && left > 0; ++next, --left) {
      const std::uint64_t word = source.next();
      const Layer& layer = layers_[word & 0xFFU];
      const std::uint64_t magnitude = word >> 9U & ((std::uint64_t{1} << 52U) - 1);
      if (magnitude < layer.limit) [[likely]] {
        const double size = static_cast<double>(static_cast<std::int64_t>(magnitude)) * layer.scale;
        *next = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) ^ (word >> 8U << 63U));
        continue;
      }
      const Sample sample(sampler_, word, source);
      *next = sample.value;
      source.position = sample.source.position;
      left -= sample.words - 1;
    }
    generator = source;
    words = left;
    return next;
  }

 private:
  struct Layer {
    std::uint64_t limit;
    double scale;
  };
  Sampler sampler_;
  std::array<Layer, 256> layers_{};
};

}  // namespace

void pcg_uniform(std::uint64_t* state, std::span<double> values) {
  const Pcg start(state);
  Shares(std::ssize(values), 1 << 13).run([&](std::int64_t first, std::int64_t last, auto) {
    // Each multiplication waits for the one before, so two places advance side by side.
    const Jump twice = start.step.repeated(2);
    Wide even = start.after(first + 1).position;
    Wide odd = start.step(even);
    double* next = &values[first];
    for (const double* end = next + (last - first) / 2 * 2; next != end; next += 2) {
      next[0] = unit_interval(Pcg::word_at(std::exchange(even, twice(even))));
      next[1] = unit_interval(Pcg::word_at(std::exchange(odd, twice(odd))));
    }
    if ((last - first) % 2 != 0) *next = unit_interval(Pcg::word_at(even));
  });
  start.after(std::ssize(values)).save(state);
}

// A value takes one word or a few, so a thread can only guess that one starts where its stretch
// does. About one guess in fifty is wrong, and that stretch is drawn again.
void pcg_normal(std::uint64_t* state, std::span<double> values, void* numpy_normal) {
  constexpr std::int64_t stretch = 1 << 14;
  Pcg source(state);
  static const Ziggurat ziggurat(reinterpret_cast<Sampler>(numpy_normal), source);
  struct Part {
    std::int64_t count;
    std::int64_t words_left;
    double* destination;
  };
  const std::int64_t threads = std::min<std::int64_t>(thread_count(), std::ssize(values) / stretch);
  std::vector<Part> parts(threads);
  const auto drawn = std::make_unique_for_overwrite<double[]>(threads * stretch);
  double* next = values.data();
  const double* const end = next + values.size();
  for (std::int64_t count = threads; count > 1; count = std::min(threads, (end - next) / stretch)) {
    const auto draw_part = [&](std::int64_t i, std::int64_t skipped) {
      Pcg own = source.after(i * stretch + skipped);
      std::int64_t words = stretch - skipped;
      double* const first = i == 0 ? next : &drawn[i * stretch];
      parts[i].count = ziggurat.draw(own, first, stretch, words) - first;
      parts[i].words_left = words;
    };
    parallel_for(count, [&](std::int64_t i) { draw_part(i, 0); });
    for (std::int64_t i = 0; i < count; next += parts[i++].count) {
      if (i > 0 && parts[i - 1].words_left < 0) draw_part(i, -parts[i - 1].words_left);
      parts[i].destination = next;
    }
    parallel_for(count, [&](std::int64_t i) {
      if (i > 0) std::copy_n(&drawn[i * stretch], parts[i].count, parts[i].destination);
    });
    source = source.after(count * stretch - parts[count - 1].words_left);
  }
  std::int64_t any_number = INT64_MAX;
  ziggurat.draw(source, next, end - next, any_number);
  source.save(state);
}

}  // namespace lazyfire::detail::cpu_backend
