// Complex transforms of lines in memory, of any length, on all threads.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/cpu/lib/fft/packs.h"

namespace lazyfire::detail::cpu_backend::fft {

/// A task is worth handing to another thread from so many elements on.
inline constexpr std::int64_t elements_in_a_share = 4096;

template <class T>
class Plan {
 public:
  virtual ~Plan() = default;

  /// Unscaled. The two sets of lines do not overlap, and `from` is only read.
  virtual void run(const Lines<T>& from, const Lines<T>& to, std::int64_t count,
                   bool inverse) const = 0;

  /// Roughly what its tables take.
  virtual std::size_t bytes() const = 0;
};

/// How the lines of a whole call lie. With the length it decides the algorithm, and so the bits.
enum class Batch : std::uint8_t { Few, Rows, Columns };

template <class T>
std::unique_ptr<Plan<T>> make_plan(std::int64_t length, Batch batch);

}  // namespace lazyfire::detail::cpu_backend::fft
