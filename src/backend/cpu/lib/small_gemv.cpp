#include "backend/cpu/lib/small_gemv.h"

#include <cstdint>

namespace lazyfire::detail::cpu_backend {
namespace {

// Such a matrix fits in a first-level cache. For larger ones OpenBLAS is as fast.
constexpr std::int64_t small_gemv_bytes = 32 << 10;
constexpr std::int64_t small_gemv_terms = 256;

/// Everything is inlined into its caller, so that it is compiled for the caller's instruction set.
template <class T>
struct SmallGemv {
  static constexpr int lanes = 32 / sizeof(T);
  using Vector [[gnu::vector_size(32), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;

  explicit SmallGemv(const Gemv& call)
      : a(static_cast<const T*>(call.a.data)),
        x(static_cast<const T*>(call.x.data)),
        y(static_cast<T*>(call.y)),
        call(call) {}

  [[gnu::always_inline]] void run() const {
    std::int64_t i = 0;
    if (call.a.transposed) {
      for (; i + 8 * lanes <= call.m; i += 8 * lanes) add_columns<8>(i);
      for (; i + 2 * lanes <= call.m; i += 2 * lanes) add_columns<2>(i);
      for (; i + lanes <= call.m; i += lanes) add_columns<1>(i);
      if (i < call.m) add_columns<1>(call.m - lanes);  // overlaps, and gives the same values again
      return;
    }
    T packed[small_gemv_terms];
    const T* vector = x;
    if (call.x.increment != 1) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < call.n; ++j) packed[j] = x[j * call.x.increment];
      vector = packed;
    }
    for (; i + 4 <= call.m; i += 4) dot_four_rows(i, vector);
    if (i < call.m) dot_four_rows(call.m - 4, vector);
  }

  /// `count` vectors of `y`, from element `first` on, as a weighted sum of stored rows.
  template <int count>
  [[gnu::always_inline]] void add_columns(std::int64_t first) const {
    Vector sums[count] = {};
    for (std::int64_t j = 0; j < call.n; ++j) {
      const auto* const stored = reinterpret_cast<const Vector*>(a + j * call.a.leading + first);
      const T weight = x[j * call.x.increment];
#pragma GCC unroll 8
      for (int v = 0; v < count; ++v) sums[v] += stored[v] * weight;
    }
#pragma GCC unroll 8
    for (int v = 0; v < count; ++v) reinterpret_cast<Vector*>(y + first)[v] = sums[v];
  }

  [[gnu::always_inline]] void dot_four_rows(std::int64_t first, const T* vector) const {
    const std::int64_t leading = call.a.leading;
    const T* const rows = a + first * leading;
    Vector sums[4] = {};
    std::int64_t j = 0;
    for (; j + lanes <= call.n; j += lanes) {
#pragma GCC unroll 4
      for (int r = 0; r < 4; ++r) {
        sums[r] += *reinterpret_cast<const Vector*>(rows + r * leading + j) *
                   *reinterpret_cast<const Vector*>(vector + j);
      }
    }
    using Four [[gnu::vector_size(4 * sizeof(T))]] = T;
    Four totals;
    add_neighbours(sums[0], sums[1]);
    add_neighbours(sums[2], sums[3]);
    if constexpr (lanes == 8) {
      add_neighbours(sums[0], sums[2]);
      totals = __builtin_shufflevector(sums[0], sums[0], 0, 1, 2, 3) +
               __builtin_shufflevector(sums[0], sums[0], 4, 5, 6, 7);
    } else {
      totals = __builtin_shufflevector(sums[0], sums[2], 0, 1, 4, 5) +
               __builtin_shufflevector(sums[0], sums[2], 2, 3, 6, 7);
    }
    for (; j < call.n; ++j) {
      const T* const column = rows + j;
      totals +=
          Four{column[0], column[leading], column[2 * leading], column[3 * leading]} * vector[j];
    }
    __builtin_memcpy(y + first, &totals, sizeof totals);
  }

  /// Within each half of a vector: the sums of pairs in `left`, then those in `right`.
  [[gnu::always_inline]] static void add_neighbours(Vector& left, const Vector& right) {
    if constexpr (lanes == 8) {
      left = __builtin_shufflevector(left, right, 0, 2, 8, 10, 4, 6, 12, 14) +
             __builtin_shufflevector(left, right, 1, 3, 9, 11, 5, 7, 13, 15);
    } else {
      left = __builtin_shufflevector(left, right, 0, 4, 2, 6) +
             __builtin_shufflevector(left, right, 1, 5, 3, 7);
    }
  }

  const T* a;
  const T* x;
  T* y;
  const Gemv call;  // a copy, which stores to `y` cannot change
};

#if defined(__x86_64__)
#define LAZYFIRE_WIDE_VECTORS [[gnu::target("avx2")]]
bool has_wide_vectors() {
  return __builtin_cpu_supports("avx2");
}
#else
#define LAZYFIRE_WIDE_VECTORS
bool has_wide_vectors() {
  return true;
}
#endif

LAZYFIRE_WIDE_VECTORS void run_small_gemv(const Gemv& call) {
  if (call.dtype == float32) {
    SmallGemv<float>(call).run();
  } else {
    SmallGemv<double>(call).run();
  }
}

}  // namespace

bool try_small_gemv(const Gemv& call) {
  const std::int64_t size = itemsize(call.dtype);
  const bool suits = !is_complex(call.dtype) && call.y_increment == 1 &&
                     call.m >= (call.a.transposed ? 32 / size : 4) && call.n <= small_gemv_terms &&
                     call.m <= small_gemv_bytes && call.m * call.n * size <= small_gemv_bytes;
  if (!suits || !has_wide_vectors()) return false;
  run_small_gemv(call);
  return true;
}

}  // namespace lazyfire::detail::cpu_backend
