#include "backend/cpu/lib/blas.h"

#include <algorithm>
#include <array>
#include <memory>

#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/lib/plain_products.h"
#include "backend/cpu/lib/serial_blas.h"
#include "backend/cpu/lib/small_gemv.h"
#include "backend/cpu/lib/streamed_gemv.h"
#include "backend/cpu/lib/thin_gemm.h"
#include "backend/cpu/thread_pool.h"
#include "core/dispatch.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// What one thread gets through in two or three microseconds, which repays handing it over.
constexpr double streamed_bytes_per_part = 96 << 10;
constexpr double float32_products_per_part = 160 << 10;

// Shares are multiples of this, so that BLAS runs whole register tiles and whole cache lines.
constexpr std::int64_t share_multiple = 16;

int parts_for(double work, double work_per_part) {
  if (work < 2 * work_per_part) return 1;
  return static_cast<int>(std::min<double>(work / work_per_part, thread_count()));
}

double area(std::int64_t rows, std::int64_t columns) {
  return static_cast<double>(rows) * static_cast<double>(columns);
}

/// In units of one part: a product is bound by its arithmetic, or else by its memory traffic.
double work_of(const Gemm& call) {
  const int cost = itemsize(call.dtype) / (is_complex(call.dtype) ? 2 : 4);
  const double products = area(call.m, call.n) * static_cast<double>(call.k) * cost;
  const double elements = area(call.m, call.k) + area(call.k, call.n) + area(call.m, call.n);
  return std::max(products / float32_products_per_part,
                  elements * itemsize(call.dtype) / streamed_bytes_per_part);
}

/// One of `parts` nearly equal shares. None is empty if `parts <= extent`.
Interval share(std::int64_t extent, std::int64_t parts, std::int64_t part) {
  const std::int64_t unit = extent >= 4 * share_multiple * parts ? share_multiple : 1;
  const std::int64_t units = extent / unit;
  const auto start = [&](std::int64_t i) {
    return i == parts ? extent : (units / parts * i + std::min(i, units % parts)) * unit;
  };
  return {start(part), start(part + 1) - start(part)};
}

/// When threads share the terms of a sum, all but the first put their results here.
class PartialSums {
 public:
  PartialSums(DType dtype, std::int64_t elements, int parts)
      : dtype_(dtype),
        stride_(elements + 2 * share_multiple),  // keeps threads off each other's cache lines
        parts_(parts) {
    if (parts > 1) {
      const auto bytes = static_cast<std::size_t>(stride_ * (parts - 1) * itemsize(dtype));
      memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    }
  }

  void* of_part(std::int64_t part) const {
    return advanced<void>(memory_.get(), (part - 1) * stride_, dtype_);
  }

  void add_to(void* result, std::int64_t increment, Interval elements) const {
    for (int part = 1; part < parts_; ++part) {
      add_vector(dtype_, elements.count, advanced(of_part(part), elements.begin, dtype_), result,
                 increment);
    }
  }

  void add_to(const Gemm& call) const {
    for (std::int64_t row = 0; parts_ > 1 && row < call.m; ++row) {
      add_to(advanced(call.c, row * call.c_leading, dtype_), 1, {row * call.n, call.n});
    }
  }

  /// `call` with its result sent to this part's place.
  Gemm redirect(Gemm call, std::int64_t part) const {
    if (part > 0) {
      call.c = of_part(part);
      call.c_leading = call.n;
      call.accumulates = false;
    }
    return call;
  }

 private:
  DType dtype_;
  std::int64_t stride_;
  int parts_;
  std::unique_ptr<std::byte[]> memory_;
};

BlasVector first_row(const BlasMatrix& matrix) {
  return {matrix.data, matrix.transposed ? matrix.leading : 1};
}
BlasVector first_column(const BlasMatrix& matrix) {
  return {matrix.data, matrix.transposed ? 1 : matrix.leading};
}

/// For a product with one row or one column. OpenBLAS's gemm would pack the whole matrix for it.
Gemv as_gemv(const Gemm& call) {
  if (call.n == 1) {
    return {call.dtype, call.m, call.k, call.a, first_column(call.b), call.c, call.c_leading};
  }
  const BlasMatrix transposed{call.b.data, call.b.leading, !call.b.transposed};
  return {call.dtype, call.n, call.k, transposed, first_row(call.a), call.c, 1};
}

/// Copies the elements above the diagonal, in these rows and columns of `c`, to below it.
void mirror_upper(const Gemm& call, Interval rows, Interval columns) {
  constexpr std::int64_t tile = 8;
  dispatch(call.dtype, [&]<class T>(T /*zero*/) {
    if constexpr (!std::is_integral_v<T> && sizeof(T) >= 4) {
      T* const c = static_cast<T*>(call.c);
      const std::int64_t row_end = rows.begin + rows.count;
      for (std::int64_t top = rows.begin; top < row_end; top += tile) {
        for (std::int64_t j = std::max(columns.begin, top); j < columns.begin + columns.count;
             ++j) {
          const std::int64_t bottom = std::min({top + tile, row_end, j});
          for (std::int64_t i = top; i < bottom; ++i) {
            c[j * call.c_leading + i] = c[i * call.c_leading + j];
          }
        }
      }
    }
  });
}

/// Computes one triangle, which halves the work and makes the result exactly symmetric.
void symmetric_product(const Gemm& call, int parts) {
  const Interval all{0, call.n};
  if (parts == 1 || call.k >= 4 * call.n) {
    parts =
        static_cast<int>(std::min<std::int64_t>(parts, std::max<std::int64_t>(call.k / call.n, 1)));
    const PartialSums sums(call.dtype, call.n * call.n, parts);
    parallel_for(parts, [&](std::int64_t part) {
      const Gemm piece = sums.redirect(part_of(call, all, all, share(call.k, parts, part)), part);
      serial_syrk(piece);
      mirror_upper(piece, all, all);
    });
    sums.add_to(call);
    return;
  }
  // The tiles of the triangle, with the diagonal ones last because they are half the work.
  const std::int64_t bands = std::min<std::int64_t>(parts, call.n / 64 + 1);
  parallel_for(bands * (bands + 1) / 2, [&](std::int64_t task) {
    std::int64_t distance = bands - 1;
    for (; task >= bands - distance; --distance) task -= bands - distance;
    const Interval rows = share(call.n, bands, task);
    const Interval columns = share(call.n, bands, task + distance);
    const Gemm tile = part_of(call, rows, columns, {0, call.k});
    if (distance == 0) {
      serial_syrk(tile);
    } else {
      serial_gemm(tile);
    }
    mirror_upper(call, rows, columns);
  });
}

/// How many shares of the rows, the columns and the terms make `parts` pieces that are as near to
/// cubes as can be, since each thread packs the faces of its own piece.
std::array<int, 3> choose_grid(const Gemm& call, int parts) {
  // Sharing terms costs a second pass over the result, so they have to be clearly the longest.
  std::array<std::int64_t, 3> extents = {call.m, call.n, call.k / 8};
  std::array<int, 3> grid = {1, 1, 1};
  for (int factor = parts; parts > 1; --factor) {
    const auto is_prime = [factor] {
      for (int divisor = 2; divisor * divisor <= factor; ++divisor) {
        if (factor % divisor == 0) return false;
      }
      return true;
    };
    for (; parts % factor == 0 && is_prime(); parts /= factor) {
      const auto axis =
          static_cast<std::size_t>(std::ranges::max_element(extents) - extents.begin());
      if (extents[axis] < factor) continue;
      extents[axis] /= factor;
      grid[axis] *= factor;
    }
  }
  return grid;
}

void gemm_on_this_thread(const Gemm& call) {
  if (!try_thin_gemm(call)) serial_gemm(call);
}

void general_product(const Gemm& call, int parts) {
  const std::array<int, 3> grid = choose_grid(call, parts);
  const std::int64_t tiles = std::int64_t{grid[0]} * grid[1];
  const PartialSums sums(call.dtype, call.m * call.n, grid[2]);
  parallel_for(tiles * grid[2], [&](std::int64_t task) {
    const std::int64_t layer = task / tiles;
    gemm_on_this_thread(
        part_of(sums.redirect(call, layer), share(call.m, grid[0], task % tiles / grid[1]),
                share(call.n, grid[1], task % grid[1]), share(call.k, grid[2], layer)));
  });
  sums.add_to(call);
}

void product_in_parts(const Gemm& call, int parts) {
  if (call.symmetric && fits_blas(call)) {
    symmetric_product(call, parts);
  } else if (parts == 1) {
    gemm_on_this_thread(call);
  } else {
    general_product(call, parts);
  }
}

int parts_of(const Gemv& call) {
  return parts_for(area(call.m, call.n) * itemsize(call.dtype), streamed_bytes_per_part);
}

void gemv_in_parts(const Gemv& call, int parts) {
  if (parts == 1) return serial_gemv(call);

  // Each thread takes whole stored rows if there are enough. Then it reads one stretch of memory,
  // and the same stretch for `a @ x` as for `x @ a`, which stays in its cache.
  const bool by_terms = call.a.transposed ? call.n >= 8 * share_multiple * parts || call.n > call.m
                                          : call.m < 4 * std::int64_t{parts};
  parts = static_cast<int>(std::min<std::int64_t>(parts, by_terms ? call.n : call.m));
  if (!by_terms) {
    parallel_for(parts, [&](std::int64_t part) {
      serial_gemv(part_of(call, share(call.m, parts, part), {0, call.n}));
    });
    return;
  }
  const PartialSums sums(call.dtype, call.m, parts);
  parallel_for(parts, [&](std::int64_t part) {
    Gemv piece = part_of(call, {0, call.m}, share(call.n, parts, part));
    if (part > 0) {
      piece.y = sums.of_part(part);
      piece.y_increment = 1;
    }
    serial_gemv(piece);
  });
  sums.add_to(call.y, call.y_increment, {0, call.m});
}

void stream_in_parts(const Gemv* along, const Gemv* across) {
  const std::int64_t rows = along != nullptr ? along->m : across->n;
  const std::int64_t length = along != nullptr ? along->n : across->m;
  const int parts = static_cast<int>(std::min<std::int64_t>(thread_count(), rows / share_multiple));
  const PartialSums sums(across != nullptr ? across->dtype : float32, length,
                         across != nullptr ? parts : 1);
  parallel_for(parts, [&](std::int64_t part) {
    const Interval band = share(rows, parts, part);
    Gemv dots;
    Gemv terms;
    if (along != nullptr) dots = part_of(*along, band, {0, length});
    if (across != nullptr) terms = part_of(*across, {0, length}, band);
    if (across != nullptr && part > 0) terms.y = sums.of_part(part);
    streamed_gemv(along != nullptr ? &dots : nullptr, across != nullptr ? &terms : nullptr);
  });
  if (across != nullptr) sums.add_to(across->y, 1, {0, length});
}

class HostBlas final : public Blas {
 public:
  void dot(const Dot& call) override {
    const int parts = parts_for(area(2, call.n) * itemsize(call.dtype), streamed_bytes_per_part);
    if (parts == 1 && try_strided_dot(call)) return;
    load_openblas();  // its dot takes no buffer
    if (parts == 1) return serial_dot(call);
    const PartialSums sums(call.dtype, 1, parts);
    parallel_for(parts, [&](std::int64_t part) {
      Dot piece = part_of(call, share(call.n, parts, part));
      if (part > 0) piece.result = sums.of_part(part);
      serial_dot(piece);
    });
    sums.add_to(call.result, 1, {0, 1});
  }

  void gemv_pair(const Gemv& along, const Gemv& across) override {
    stream_in_parts(&along, &across);
  }

  void gemv(const Gemv& call) override {
    if (is_streamed(call)) {
      return call.a.transposed ? stream_in_parts(nullptr, &call) : stream_in_parts(&call, nullptr);
    }
    const int parts = parts_of(call);
    if (parts == 1 && try_small_gemv(call)) return;
    const OpenBlasRoom room(parts > 1);
    gemv_in_parts(call, parts);
  }

  void gemm(const Gemm& call) override {
    if (try_tiny_gemm(call)) return;
    const int parts = parts_for(work_of(call), 1);
    const OpenBlasRoom room(parts > 1);
    product_in_parts(call, parts);
  }

  void gemm_batched(const Gemm& first, const BlasBatch& batch) override {
    const auto item = [&](std::int64_t i) {
      Gemm call = first;
      call.a.data = advanced(call.a.data, i * batch.a_stride, call.dtype);
      call.b.data = advanced(call.b.data, i * batch.b_stride, call.dtype);
      call.c = advanced(call.c, i * batch.c_stride, call.dtype);
      return call;
    };
    // Threads take whole products while these go round evenly, and share each of the rest.
    const double work = work_of(first);
    const std::int64_t threads = thread_count();
    const std::int64_t whole = batch.count - (work >= 2 ? batch.count % threads : 0);
    const auto tasks = static_cast<std::int64_t>(
        std::clamp(work * static_cast<double>(whole), 1.0, 8.0 * static_cast<double>(threads)));
    const std::int64_t parts = std::min(tasks, whole);
    const OpenBlasRoom room(parts > 1 || whole < batch.count);
    parallel_for(parts, [&](std::int64_t part) {
      const Interval items = share(whole, parts, part);
      for (std::int64_t i = items.begin; i < items.begin + items.count; ++i) {
        if (first.m == 1 || first.n == 1) {
          serial_gemv(as_gemv(item(i)));
        } else {
          product_in_parts(item(i), 1);
        }
      }
    });
    for (std::int64_t i = whole; i < batch.count; ++i) {
      if (first.m == 1 || first.n == 1) {
        gemv_in_parts(as_gemv(item(i)), parts_of(as_gemv(first)));
      } else {
        product_in_parts(item(i), parts_for(work, 1));
      }
    }
  }
};

}  // namespace

Blas& host_blas() {
  static auto* const blas = new HostBlas;  // threads may still multiply while the process exits
  return *blas;
}

}  // namespace lazyfire::detail::cpu_backend
