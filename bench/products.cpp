// Sliced float32 products through the C++ API, beside a bare single-threaded CBLAS call.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/thread_pool.h"
#include "jit/record/memory.h"
#include "jit/record/sharing.h"
#include "lazyfire/lazyfire.h"

namespace {

namespace lf = lazyfire;

enum class Sliced : std::uint8_t { Column, Row };

lf::Array square_matrix(std::int64_t n) {
  const std::vector<float> values(static_cast<std::size_t>(n * n), 0.5F);
  return lf::asarray(values.data(), {n, n}, lf::float32, lf::cpu);
}

/// `A @ B[:, i]` or `B[i, :] @ A`
void sliced_matmul(benchmark::State& state, Sliced sliced) {
  const std::int64_t n = state.range(0);
  const lf::Array a = square_matrix(n);
  const lf::Array b = square_matrix(n);
  std::int64_t i = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    lf::eval(sliced == Sliced::Column ? lf::matmul(a, b(lf::span, i))
                                      : lf::matmul(b(i, lf::span), a));
    i = i + 1 == n ? 0 : i + 1;
  }
}

void bare_cblas(benchmark::State& state, Sliced sliced) {
  using Sgemv =
      void(int, int, int, int, float, const void*, int, const float*, int, float, float*, int);
  constexpr int row_major = 101;
  constexpr int plain = 111;
  constexpr int transposed = 112;
  auto* const sgemv = lf::detail::cpu_backend::openblas_function<Sgemv>("cblas_sgemv");

  const auto n = static_cast<int>(state.range(0));
  const lf::detail::jit::Export a(square_matrix(n), lf::detail::jit::Export::Access::Read);
  const lf::detail::jit::Export b(square_matrix(n), lf::detail::jit::Export::Access::Read);
  const auto* const slices = static_cast<const float*>(b.data());
  std::vector<float> y(static_cast<std::size_t>(n));
  std::int64_t i = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    if (sliced == Sliced::Column) {
      sgemv(row_major, plain, n, n, 1, a.data(), n, slices + i, n, 0, y.data(), 1);
    } else {
      sgemv(row_major, transposed, n, n, 1, a.data(), n, slices + i * n, 1, 0, y.data(), 1);
    }
    i = i + 1 == n ? 0 : i + 1;
  }
}

/// What it costs to hand each thread an empty task.
void pool_round_trip(benchmark::State& state) {
  const int threads = lf::detail::cpu_backend::thread_count();
  for ([[maybe_unused]] const auto iteration : state) {
    lf::detail::cpu_backend::parallel_for(
        threads, [](std::int64_t task) { benchmark::DoNotOptimize(task); });
  }
}

void matrix_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(16)->Arg(64)->Arg(256)->Arg(512)->Arg(2048)->UseRealTime();
}

BENCHMARK_CAPTURE(sliced_matmul, column, Sliced::Column)->Apply(matrix_sizes);
BENCHMARK_CAPTURE(bare_cblas, column, Sliced::Column)->Apply(matrix_sizes);
BENCHMARK_CAPTURE(sliced_matmul, row, Sliced::Row)->Apply(matrix_sizes);
BENCHMARK_CAPTURE(bare_cblas, row, Sliced::Row)->Apply(matrix_sizes);
BENCHMARK(pool_round_trip)->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
