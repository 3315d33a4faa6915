#include "lazyfire/products.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <vector>

#include "backend/cpu/lib/blas.h"
#include "lazyfire/creation.h"
#include "lazyfire/indexing.h"
#include "lazyfire/runtime.h"
#include "support/with_threads.h"

namespace lazyfire {
namespace {

TEST(Products, SlicedProductIsOneGemvWithoutACopy) {
  const Array a = asarray({{1.0F, 2.0F}, {3.0F, 4.0F}});
  const Stats before = stats();
  EXPECT_EQ(matmul(a, a(span, 1)).to_vector<float>(), (std::vector<float>{10, 22}));
  const Array row = matmul(a(1, span), a);
  const std::int64_t copied = stats().bytes_copied;
  eval(row);
  EXPECT_EQ(stats().bytes_copied, copied);
  EXPECT_EQ(stats().gemv_calls, before.gemv_calls + 2);
  EXPECT_EQ(stats().kernel_launches, before.kernel_launches);
  EXPECT_EQ(row.to_vector<float>(), (std::vector<float>{15, 22}));
}

TEST(Products, EinsumAndErrors) {
  const Array a = asarray({{1, 2}, {3, 4}});
  EXPECT_EQ(einsum("ij,ji", {a, a}).item<int>(), 29);
  EXPECT_THROW(matmul(a, ones({3})), ValueError);
}

std::vector<double> whole_numbers(std::int64_t count) {
  std::vector<double> values(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * i % 11) - 5;
  return values;
}

/// Each way of splitting a product gives the same whole numbers as no splitting.
TEST(HostBlas, AnyThreadCountGivesTheSameProduct) {
  const std::vector<double> data = whole_numbers(400'000);
  const auto products = [&data](int threads) {
    const WithThreads limit(threads);
    detail::Blas& blas = detail::cpu_backend::host_blas();
    std::vector<std::vector<double>> results;
    const auto output = [&](std::int64_t count) {
      return results.emplace_back(count, -1.0).data();
    };
    for (const Dims& size : {Dims{200, 190, 180}, Dims{3, 5, 60'000}, Dims{2, 900, 300},
                             Dims{600, 1, 600}, Dims{1, 600, 600}, Dims{1, 3, 90'000}}) {
      const std::int64_t m = size[0];
      const std::int64_t n = size[1];
      const std::int64_t k = size[2];
      const detail::BlasMatrix a{data.data(), k, false};
      const detail::BlasMatrix b{data.data() + 1, n, false};
      blas.gemm({float64, m, n, k, a, b, output(m * (n + 1)), n + 1});
      blas.gemm({float64, m, m, k, a, {a.data, k, true}, output(m * m), m, true});
      blas.gemm_batched({float64, m, n, k, a, b, output(4 * m * n), n}, {4, 3, 5, m * n});
    }
    blas.dot({float64, 130'001, {data.data(), 3}, {&data.back(), -2}, output(1)});
    return results;
  };
  const auto serial = products(1);
  for (const int threads : {2, 3, 12}) EXPECT_TRUE(products(threads) == serial) << threads;
}

TEST(HostBlas, TakesStridesBeyond32Bits) {
  constexpr std::int64_t leading = (std::int64_t{1} << 31) + 16;
  constexpr std::size_t bytes = (leading + 2) * sizeof(float);
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  auto* const a = static_cast<float*>(mapped);
  a[0] = 1;
  a[1] = 2;
  a[leading] = 3;
  a[leading + 1] = 4;

  detail::Blas& blas = detail::cpu_backend::host_blas();
  std::vector<float> c(4);
  blas.gemm({float32, 2, 2, 2, {a, leading, false}, {a, leading, false}, c.data(), 2});
  EXPECT_EQ(c, (std::vector<float>{7, 10, 15, 22}));
  blas.gemm({float32, 2, 2, 2, {a, leading, false}, {a, leading, true}, c.data(), 2, true});
  EXPECT_EQ(c, (std::vector<float>{5, 11, 11, 25}));
  blas.gemv({float32, 2, 2, {a, leading, false}, {a, leading}, c.data(), 1});
  blas.dot({float32, 2, {a, leading}, {a + 1, leading}, &c[2]});
  EXPECT_EQ(c, (std::vector<float>{7, 15, 14, 25}));
  munmap(mapped, bytes);
}

}  // namespace
}  // namespace lazyfire
