// MT19937 cannot jump cheaply, so one thread makes its words, a vector at a time.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "backend/cpu/lib/streams/streams.h"
#include "backend/cpu/shares.h"
#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend {
namespace {

class Twister {
 public:
  static constexpr int length = 624;
  static constexpr int most_drawn = 1024;

  explicit Twister(const std::uint64_t* state) : used_(static_cast<int>(state[length])) {
    std::copy_n(state, length, key_.begin());
  }

  void save(std::uint64_t* state) const {
    std::copy_n(key_.begin(), length, state);
    state[length] = used_;
  }

  /// Up to `most_drawn` numbers from 0 to 1, each from two words.
  void draw(double* values, int count) {
    using Pairs [[gnu::vector_size(32)]] = std::uint64_t;
    using Doubles [[gnu::vector_size(32)]] = double;
    for (int made = 0; made < 2 * count;) {
      if (used_ == length) twist();
      const int more = std::min(length - used_, 2 * count - made);
      for (int i = 0; i < more; i += 8) {
        Words y;
        std::memcpy(&y, &key_[used_ + i], sizeof y);
        y ^= y >> 11;
        y ^= y << 7 & 0x9D2C5680U;
        y ^= y << 15 & 0xEFC60000U;
        y ^= y >> 18;
        std::memcpy(&words_[made + i], &y, sizeof y);
      }
      made += more;
      used_ += more;
    }
    for (std::ptrdiff_t i = 0; i < count; i += 4) {
      Pairs pairs;
      std::memcpy(&pairs, &words_[2 * i], sizeof pairs);
      // With these bits on top, a small integer reads as 2^52 more than itself.
      constexpr std::uint64_t exponent = 0x4330000000000000;
      const Doubles high = (Doubles)((pairs & 0xFFFFFFFFU) >> 5 | exponent) - 0x1p52;
      const Doubles low = (Doubles)(pairs >> 38 | exponent) - 0x1p52;
      const Doubles four = (high * 0x1p26 + low) * 0x1p-53;
      if (i + 4 <= count) {
        std::memcpy(values + i, &four, sizeof four);
      } else {
        for (int lane = 0; i + lane < count; ++lane) values[i + lane] = four[lane];
      }
    }
  }

 private:
  using Words [[gnu::vector_size(32)]] = std::uint32_t;

  void twist() {
    for (int i = 0; i < length; i += 8) {
      Words here;
      Words next;
      Words far;
      std::memcpy(&here, &key_[i], sizeof here);
      std::memcpy(&next, &key_[i + 1], sizeof next);
      std::memcpy(&far, &key_[i + 397], sizeof far);
      const Words y = (here & 0x80000000U) | (next & 0x7FFFFFFFU);
      far ^= y >> 1 ^ (-(y & 1U) & 0x9908B0DFU);
      std::memcpy(&key_[length + i], &far, sizeof far);
    }
    std::copy_n(&key_[length], length, key_.begin());
    used_ = 0;
  }

  std::array<std::uint32_t, std::size_t{2} * length> key_{};
  std::array<std::uint32_t, 2 * most_drawn + 8> words_{};
  int used_;
};

// Points in the unit disc, each with its second coordinate first. No more are tried than are still
// needed, so that the stream stops where NumPy's does.
void draw_points(Twister& source, std::span<double> points) {
  std::array<double, Twister::most_drawn> tried{};
  for (std::size_t found = 0; found < points.size();) {
    const auto count = static_cast<int>(std::min(tried.size(), points.size() - found));
    source.draw(tried.data(), count);
    for (int i = 0; i < count; i += 2) {
      const double x = points[found + 1] = 2 * tried[i] - 1;
      const double y = points[found] = 2 * tried[i + 1] - 1;
      const double square = x * x + y * y;
      found += 2 * (static_cast<std::size_t>(square < 1) & static_cast<std::size_t>(square > 0));
    }
  }
}

// Marsaglia's polar method, with the C library's logarithm as in NumPy.
void to_normals(std::span<double> points) {
  for (std::size_t i = 0; i < points.size(); i += 2) {
    const double square = points[i + 1] * points[i + 1] + points[i] * points[i];
    const double factor = std::sqrt(-2 * std::log(square) / square);
    points[i] *= factor;
    points[i + 1] *= factor;
  }
}

}  // namespace

void twister_uniform(std::uint64_t* state, std::span<double> values) {
  Twister source(state);
  with_wide_vectors([&] {
    for (std::size_t i = 0; i < values.size(); i += Twister::most_drawn) {
      source.draw(&values[i],
                  static_cast<int>(std::min<std::size_t>(Twister::most_drawn, values.size() - i)));
    }
  });
  source.save(state);
}

void twister_normal(std::uint64_t* state, std::span<double> values) {
  std::uint64_t& has_spare = state[Twister::length + 1];
  std::uint64_t& spare = state[Twister::length + 2];
  if (std::exchange(has_spare, 0) != 0) {
    values[0] = std::bit_cast<double>(std::exchange(spare, 0));
    values = values.subspan(1);
  }
  Twister source(state);
  const std::span<double> pairs = values.first(values.size() / 2 * 2);
  with_wide_vectors([&] { draw_points(source, pairs); });
  Shares(std::ssize(pairs) / 2, 1 << 11).run([&](std::int64_t first, std::int64_t last, auto) {
    to_normals(pairs.subspan(2 * first, 2 * (last - first)));
  });
  if (values.size() % 2 != 0) {
    std::array<double, 2> last{};
    draw_points(source, last);
    to_normals(last);
    values.back() = last[0];
    spare = std::bit_cast<std::uint64_t>(last[1]);
    has_spare = 1;
  }
  source.save(state);
}

}  // namespace lazyfire::detail::cpu_backend
