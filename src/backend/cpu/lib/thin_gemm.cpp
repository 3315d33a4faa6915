#include "backend/cpu/lib/thin_gemm.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <memory>

#include "backend/cpu/lib/openblas.h"

#define LAZYFIRE_FMA gnu::target("avx2,fma")

namespace lazyfire::detail::cpu_backend {
namespace {

template <class T>
struct Fma256 {
  static constexpr int lanes = 32 / sizeof(T);
  using Vector [[gnu::vector_size(32), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  static constexpr bool is_single = sizeof(T) == 4;

  [[LAZYFIRE_FMA]] static Vector& at(T* first) { return *reinterpret_cast<Vector*>(first); }

  /// With `IsPartial`, it reads `live` elements and gives zeros for the rest.
  template <bool IsPartial>
  [[LAZYFIRE_FMA]] static Vector load(const T* first, std::int64_t live = lanes) {
    if constexpr (!IsPartial) return *reinterpret_cast<const Vector*>(first);
    const __m256i words = _mm256_set1_epi32(static_cast<int>(live * sizeof(T) / 4));
    const __m256i mask = _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return reinterpret_cast<Vector>(
        _mm256_maskload_ps(reinterpret_cast<const float*>(first), mask));
  }

  [[LAZYFIRE_FMA]] static Vector repeated(T value) { return value - Vector{}; }

  [[LAZYFIRE_FMA]] static Vector multiply_add(Vector a, Vector b, Vector c) {
    if constexpr (is_single) {
      return _mm256_fmadd_ps(a, b, c);
    } else {
      return _mm256_fmadd_pd(a, b, c);
    }
  }

  [[LAZYFIRE_FMA]] static T total(Vector v) {
    if constexpr (is_single) {
      const __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
      const __m128 quarter = half + _mm_movehl_ps(half, half);
      return quarter[0] + quarter[1];
    } else {
      const __m128d half = _mm256_castpd256_pd128(v) + _mm256_extractf128_pd(v, 1);
      return half[0] + half[1];
    }
  }
};

/// `c = few @ large`. A product with few columns is the transpose of one with few rows.
template <class T>
class ThinProduct {
 public:
  ThinProduct(const Gemm& call, bool turned)
      : few_(turned ? call.b : call.a),
        large_(static_cast<const T*>((turned ? call.a : call.b).data)),
        leading_((turned ? call.a : call.b).leading),
        rows_(turned ? call.n : call.m),
        columns_(turned ? call.m : call.n),
        c_row_step_(turned ? 1 : call.c_leading),
        c_column_step_(turned ? call.c_leading : 1),
        call_(call) {
    few_.transposed ^= turned;
  }

  /// For stored rows that run along the result's: each is scaled and added to it.
  [[LAZYFIRE_FMA, gnu::flatten]] void add_scaled_rows() const {
    constexpr std::int64_t group = most_vectors * lanes;
    constexpr std::int64_t widest = 128 * group;
    // Sums start afresh this often, which keeps their rounding errors as small as BLAS's.
    constexpr std::int64_t block = 512;
    // Fewer streams come from memory faster, but pass over the sums more often.
    const std::int64_t streams = rows_ <= 8 ? band / 2 : band;
    const std::int64_t pitch = std::min(columns_, widest) + lanes;
    const auto memory = std::make_unique_for_overwrite<T[]>(rows_ * (pitch + band));
    T* const weights = memory.get();
    T* const sums = weights + rows_ * band;
    for (std::int64_t left = 0; left < columns_; left += widest) {
      const std::int64_t width = std::min(widest, columns_ - left);
      for (std::int64_t start = 0; start < call_.k; start += block) {
        std::fill_n(sums, rows_ * pitch, T{0});
        const std::int64_t end = std::min(start + block, call_.k);
        for (std::int64_t term = start; term < end; term += streams) {
          const std::int64_t terms = std::min(streams, end - term);
          pack(weights, band, term, terms);
          const T* const first = large_ + term * leading_ + left;
          std::int64_t j = 0;
          for (; j + group <= width; j += group) {
            scale_band<most_vectors>({weights, first + j, terms, group}, sums + j, pitch);
          }
          for (; j < width; j += lanes) {
            const std::int64_t live = std::min<std::int64_t>(lanes, width - j);
            scale_band<1>({weights, first + j, terms, live}, sums + j, pitch);
          }
        }
        for (std::int64_t j = 0; j < width; ++j) {
          for (std::int64_t i = 0; i < rows_; ++i) put(i, left + j, sums[i * pitch + j], start);
        }
      }
    }
  }

  /// For stored rows that run along the terms: each gives a dot product with each of the few.
  [[LAZYFIRE_FMA, gnu::flatten]] void take_dot_products() const {
    constexpr std::int64_t block = 256 * lanes;
    const std::int64_t pitch = std::min(block, call_.k) + lanes;
    const auto weights = std::make_unique_for_overwrite<T[]>(rows_ * pitch);
    for (std::int64_t start = 0; start < call_.k; start += block) {
      const std::int64_t terms = std::min(block, call_.k - start);
      pack(weights.get(), pitch, start, terms);
      for (std::int64_t j = 0; j < columns_; j += most_vectors) {
        const Tile tile{weights.get(), large_ + j * leading_ + start, terms,
                        std::min<std::int64_t>(most_vectors, columns_ - j)};
        for (std::int64_t i = 0; i < rows_; i += most_rows) {
          switch (rows_ - i) {
            case 1: dot_tile<1>(tile, pitch, i, j, start); break;
            case 2: dot_tile<2>(tile, pitch, i, j, start); break;
            case 3: dot_tile<3>(tile, pitch, i, j, start); break;
            default: dot_tile<most_rows>(tile, pitch, i, j, start);
          }
        }
      }
    }
  }

 private:
  using Simd = Fma256<T>;
  using Vector = typename Simd::Vector;
  static constexpr int lanes = Simd::lanes;

  // Twelve sums and their operands fill the sixteen registers.
  static constexpr int most_rows = 4;
  static constexpr int most_vectors = 3;
  // The most stored rows that are read side by side.
  static constexpr std::int64_t band = 16;

  struct Tile {
    const T* weights;
    const T* first;  ///< in the large operand
    std::int64_t terms;
    std::int64_t columns;
  };

  void pack(T* weights, std::int64_t pitch, std::int64_t start, std::int64_t terms) const {
    const std::int64_t row_step = few_.transposed ? 1 : few_.leading;
    const std::int64_t step = few_.transposed ? few_.leading : 1;
    for (std::int64_t i = 0; i < rows_; ++i) {
      const T* const row = static_cast<const T*>(few_.data) + i * row_step + start * step;
      for (std::int64_t t = 0; t < terms; ++t) weights[i * pitch + t] = row[t * step];
    }
  }

  void put(std::int64_t i, std::int64_t j, T sum, std::int64_t first_term) const {
    T& result = static_cast<T*>(call_.c)[i * c_row_step_ + j * c_column_step_];
    sum *= static_cast<T>(call_.scale);
    result = call_.accumulates || first_term > 0 ? result + sum : sum;
  }

  template <int Vectors>
  [[LAZYFIRE_FMA]] void scale_band(const Tile& tile, T* sums, std::int64_t pitch) const {
    for (std::int64_t i = 0; i < rows_; i += most_rows) {
      switch (rows_ - i) {
        case 1: scale_tile<1, Vectors>(tile, i, sums, pitch); break;
        case 2: scale_tile<2, Vectors>(tile, i, sums, pitch); break;
        case 3: scale_tile<3, Vectors>(tile, i, sums, pitch); break;
        default: scale_tile<most_rows, Vectors>(tile, i, sums, pitch);
      }
    }
  }

  template <int Rows, int Vectors>
  [[LAZYFIRE_FMA]] void scale_tile(const Tile& tile, std::int64_t top, T* sums,
                                   std::int64_t pitch) const {
    Vector totals[Rows][Vectors] = {};
    const T* const weights = tile.weights + top * band;
    const T* row = tile.first;
    // Further along a long row, or else in the next band. Tiles take turns at the cache lines.
    const std::int64_t ahead =
        (columns_ > 128 * lanes ? 12 * lanes : tile.terms * leading_) + top % 8 * lanes / 2;
    for (std::int64_t t = 0; t < tile.terms; ++t, row += leading_) {
      __builtin_prefetch(row + ahead);
      Vector items[Vectors];
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) {
        items[v] = Simd::template load < Vectors == 1 > (row + v * lanes, tile.columns);
      }
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r) {
        const Vector weight = Simd::repeated(weights[r * band + t]);
#pragma GCC unroll 3
        for (int v = 0; v < Vectors; ++v) {
          totals[r][v] = Simd::multiply_add(weight, items[v], totals[r][v]);
        }
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) {
        Simd::at(sums + (top + r) * pitch + v * lanes) += totals[r][v];
      }
    }
  }

  template <int Rows, bool IsPartial>
  [[LAZYFIRE_FMA]] static void dot_step(Vector (&totals)[Rows][most_vectors], const T* weights,
                                        std::int64_t pitch, const T* const (&lines)[most_vectors],
                                        std::int64_t term, std::int64_t live) {
    Vector items[most_vectors];
#pragma GCC unroll 3
    for (int v = 0; v < most_vectors; ++v) {
      items[v] = Simd::template load<IsPartial>(lines[v] + term, live);
    }
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      const Vector weight = Simd::template load<IsPartial>(weights + r * pitch + term, live);
#pragma GCC unroll 3
      for (int v = 0; v < most_vectors; ++v) {
        totals[r][v] = Simd::multiply_add(weight, items[v], totals[r][v]);
      }
    }
  }

  template <int Rows>
  [[LAZYFIRE_FMA]] void dot_tile(const Tile& tile, std::int64_t pitch, std::int64_t top,
                                 std::int64_t left, std::int64_t start) const {
    // A tile at the edge reads its last line again, and drops those sums.
    const T* const lines[] = {tile.first, tile.first + (tile.columns > 1 ? leading_ : 0),
                              tile.first + (tile.columns - 1) * leading_};
    const T* const weights = tile.weights + top * pitch;
    const T* const upcoming =
        tile.first + (most_vectors + top / most_rows % most_vectors) * leading_;
    Vector totals[Rows][most_vectors] = {};
    std::int64_t t = 0;
    for (; t + lanes <= tile.terms; t += lanes) {
      __builtin_prefetch(upcoming + t);
      dot_step<Rows, false>(totals, weights, pitch, lines, t, lanes);
    }
    if (t < tile.terms) dot_step<Rows, true>(totals, weights, pitch, lines, t, tile.terms - t);
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 3
      for (int v = 0; v < most_vectors; ++v) {
        if (v < tile.columns) put(top + r, left + v, Simd::total(totals[r][v]), start);
      }
    }
  }

  BlasMatrix few_;
  const T* large_;
  std::int64_t leading_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t c_row_step_;
  std::int64_t c_column_step_;
  const Gemm& call_;
};

template <class T>
void multiply_thin(const Gemm& call, bool turned) {
  const ThinProduct<T> product(call, turned);
  const bool runs_along_terms = turned ? !call.a.transposed : call.b.transposed;
  runs_along_terms ? product.take_dot_products() : product.add_scaled_rows();
}

}  // namespace

bool try_thin_gemm(const Gemm& call) {
  constexpr std::int64_t most_few = 16;
  constexpr std::int64_t shortest_side = 16;
  // Up to this many multiplications, OpenBLAS's AVX-512 kernels do not pack either.
  constexpr double most_direct = 1e6;
  const auto [few, many] = std::minmax(call.m, call.n);
  if (is_complex(call.dtype) || few > most_few || few == many ||
      std::min(many, call.k) < shortest_side || !__builtin_cpu_supports("avx2") ||
      !__builtin_cpu_supports("fma")) {
    return false;
  }
  if (openblas_has_direct_kernels() &&
      static_cast<double>(few * many) * static_cast<double>(call.k) <= most_direct) {
    return false;
  }
  (call.dtype == float32 ? multiply_thin<float> : multiply_thin<double>)(call, call.n < call.m);
  return true;
}

}  // namespace lazyfire::detail::cpu_backend

#undef LAZYFIRE_FMA
#else

bool lazyfire::detail::cpu_backend::try_thin_gemm(const Gemm& /*call*/) {
  return false;
}

#endif
