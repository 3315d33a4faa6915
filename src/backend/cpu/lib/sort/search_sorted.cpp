// Many binary searches at once.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>

#include "backend/cpu/lib/sort/rows.h"
#include "backend/cpu/shares.h"
#include "core/dispatch.h"

namespace lazyfire::detail::cpu_backend {
namespace {

/// Searches that advance together, so that their loads overlap and no branch depends on the data.
constexpr int search_lanes = 32;

/// Each block of needles first narrows the search to what its extremes span. For needles that
/// ascend, as on a grid, that is next to nothing.
constexpr std::int64_t search_block = 256;

/// For each needle, `first` plus how many of the `length` elements from there precede it.
template <int Lanes, class T, class Precedes>
void search_together(const T* sorted, std::int64_t first, std::int64_t length, const T* needles,
                     std::int64_t* positions) {
  std::int64_t low[Lanes];
  std::fill_n(low, Lanes, first);
  for (; length > 0; length /= 2) {
    const std::int64_t step = length - length / 2;
#pragma GCC unroll 8
    for (int lane = 0; lane < Lanes; ++lane) {
      std::int64_t advance = Precedes()(sorted[low[lane] + step - 1], needles[lane]) ? -1 : 0;
      asm("" : "+r"(advance));  // or the compiler makes a branch of it, mispredicted half the time
      low[lane] += step & advance;
    }
  }
  std::copy_n(low, Lanes, positions);
}

template <class T, class Precedes>
void search_one_block(std::span<const T> sorted, std::span<const T> needles,
                      std::int64_t* positions) {
  std::int64_t bounds[2] = {0, std::ssize(sorted)};
  if (needles.size() >= 2 * search_lanes) {
    T extremes[2] = {needles[0], needles[0]};
    for (const T needle : needles) {
      extremes[0] = std::min(extremes[0], needle);
      extremes[1] = std::max(extremes[1], needle);
    }
    // A NaN is skipped unless it comes first, and then nothing is known.
    if (extremes[0] <= extremes[1]) {
      search_together<2, T, Precedes>(sorted.data(), 0, std::ssize(sorted), extremes, bounds);
    }
  }
  const std::int64_t length = bounds[1] - bounds[0];
  std::size_t i = 0;
  for (; i + search_lanes <= needles.size(); i += search_lanes) {
    search_together<search_lanes, T, Precedes>(sorted.data(), bounds[0], length, &needles[i],
                                               positions + i);
  }
  for (; i < needles.size(); ++i) {
    search_together<1, T, Precedes>(sorted.data(), bounds[0], length, &needles[i], positions + i);
  }
}

template <class T>
void search_all(std::span<const T> sorted, std::span<const T> needles, bool is_left,
                std::int64_t* positions) {
  std::int64_t nan_position = std::ssize(sorted);
  if constexpr (std::is_floating_point_v<T>) {
    if (is_left && std::isnan(sorted.back())) {
      const auto is_number = [](T element) { return !std::isnan(element); };
      nan_position = std::partition_point(sorted.begin(), sorted.end(), is_number) - sorted.begin();
    }
  }
  const auto search =
      is_left ? search_one_block<T, std::less<>> : search_one_block<T, std::less_equal<>>;
  const auto grain = static_cast<std::int64_t>((1U << 14) / std::bit_width(sorted.size()));
  Shares(std::ssize(needles), grain).run([&](std::int64_t first, std::int64_t last, auto) {
    for (; first < last; first += search_block) {
      const std::int64_t end = std::min(last, first + search_block);
      search(sorted, needles.subspan(first, end - first), positions + first);
      if constexpr (std::is_floating_point_v<T>) {
        for (std::int64_t i = first; i < end; ++i) {
          if (std::isnan(needles[i])) positions[i] = nan_position;
        }
      }
    }
  });
}

}  // namespace

void search_sorted(DType dtype, const void* sorted, std::int64_t length, const void* needles,
                   std::int64_t count, bool is_left, std::int64_t* positions) {
  dispatch(dtype, [&]<class T>(T /*zero*/) {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      search_all(std::span(static_cast<const T*>(sorted), length),
                 std::span(static_cast<const T*>(needles), count), is_left, positions);
    }
  });
}

}  // namespace lazyfire::detail::cpu_backend
