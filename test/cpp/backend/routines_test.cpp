// The routines that are written in C++ rather than generated, at the sizes where they change
// method, beside the standard library. The sanitizers see every access that these make.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "lazyfire/lazyfire.h"
#include "support/with_threads.h"

namespace lazyfire {
namespace {

using Positions = std::vector<std::int64_t>;

TEST(Routines, SortAndSearchRowsOfAnyLength) {
  const WithThreads limit(3);
  auto rng = random::default_rng(0);
  for (const DType dtype : {int8, int16, float32, int64}) {
    for (const int n : {1, 2, 7, 16, 17, 33, 100, 257, 5'001, 70'001}) {
      SCOPED_TRACE(testing::Message() << n << " of " << name(dtype));
      const Array x = astype(rng.integers(-100, 100, {{n}}), dtype);
      const auto values = x.to_vector<std::int64_t>();
      Positions order(n);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(values[i], i); });
      Positions sorted;
      for (const std::int64_t i : order) sorted.push_back(values[i]);

      EXPECT_EQ(sort(x).to_vector<std::int64_t>(), sorted);
      EXPECT_EQ(argsort(x).to_vector<std::int64_t>(), order);
      EXPECT_EQ(partition(x, {n / 3})(n / 3).item<std::int64_t>(), sorted[n / 3]);
      EXPECT_TRUE(array_equal(sort(x)(searchsorted(sort(x), x)), x));
      EXPECT_EQ(x(x > 0).size(), sorted.end() - std::ranges::upper_bound(sorted, 0));
      sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
      EXPECT_EQ(unique(x).to_vector<std::int64_t>(), sorted);
    }
  }
}

TEST(Routines, SortManyShortRows) {
  auto rng = random::default_rng(1);
  for (const int n : {2, 3, 5, 8, 13, 16, 31}) {
    const Array x = rng.random({{37, n}}, float32);
    auto rows = x.to_vector<float>();
    for (auto row = rows.begin(); row != rows.end(); row += n) std::sort(row, row + n);
    EXPECT_EQ(sort(x).to_vector<float>(), rows);
    EXPECT_EQ(transpose(sort(transpose(x), 0)).to_vector<float>(), rows);
    EXPECT_EQ(take_along_axis(x, argsort(x)).to_vector<float>(), rows);
  }
}

TEST(Routines, MultiplyViewsOfAnySize) {
  const WithThreads limit(3);
  for (const DType dtype : {float32, float64, complex128}) {
    for (const int n : {1, 3, 8, 13, 32, 67, 200}) {
      SCOPED_TRACE(testing::Message() << n << " of " << name(dtype));
      const Array exact = reshape(arange(n * (n + 2)) % 5, {n, n + 2});
      const Array a = astype(exact, dtype);
      eval(exact, a);
      const auto products = [&](const Array& m) {
        return std::vector{matmul(m, m(-1)), matmul(m(span, -1), m), matmul(m, transpose(m)),
                           matmul(flip(m), flip(m(0))), dot(m(span, 0), m(span, -1))};
      };
      const std::vector<Array> got = products(a);
      const std::vector<Array> wanted = products(exact);
      for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(array_equal(got[i], wanted[i])) << i;
    }
  }
}

TEST(Routines, FactorBatchesOfAnySize) {
  auto rng = random::default_rng(2);
  for (const int n : {2, 5, 9, 17, 40}) {
    SCOPED_TRACE(n);
    const Array a = rng.random({{3, n, n}}) + n * eye(n);
    const Array gram = matmul(a, matrix_transpose(a));
    EXPECT_TRUE(allclose(matmul(a, linalg::solve(a, gram)), gram));
    const Array lower = linalg::cholesky(gram);
    EXPECT_TRUE(allclose(matmul(lower, matrix_transpose(lower)), gram));
    const auto [q, r] = linalg::qr(a(ellipsis, slice(1, {})));
    EXPECT_TRUE(allclose(matmul(q, r), a(ellipsis, slice(1, {}))));
    EXPECT_TRUE(allclose(flip(square(linalg::svdvals(a)), -1), linalg::eigvalsh(gram)));
    EXPECT_TRUE(allclose(prod(linalg::eigvals(a), -1), linalg::det(a)));
  }
}

// Arithmetic on these overflows unless it is checked, which UndefinedBehaviorSanitizer reports.
TEST(Routines, RefuseExtremeArguments) {
  constexpr std::int64_t most = INT64_MAX;
  constexpr std::int64_t least = INT64_MIN;
  const Array x = reshape(arange(12), {3, 4});
  EXPECT_EQ(x(slice(least, most, most)).shape(), (Dims{1, 4}));
  EXPECT_EQ(x(slice(most, least, least)).shape(), (Dims{1, 4}));
  EXPECT_THROW(x(least), IndexError);
  EXPECT_THROW(x(asarray({least})), IndexError);
  EXPECT_THROW(zeros({most, most}), ValueError);
  EXPECT_THROW(reshape(x, {most, most, -1}), ValueError);
  EXPECT_THROW(broadcast_to(x, {most, 3, 4}), ValueError);
  EXPECT_THROW(tile(x, {most, most}), ValueError);
  EXPECT_THROW(repeat(x, most), ValueError);
  EXPECT_THROW(pad(x, {{most, most}}), ValueError);
  EXPECT_THROW(arange(least, most), ValueError);
  EXPECT_THROW(diag(x(0), most), ValueError);
  EXPECT_THROW(sum(x, least), AxisError);
  EXPECT_THROW(sliding_window_view(x, {most, most}), ValueError);
  EXPECT_THROW(partition(x, {least}), ValueError);
  EXPECT_EQ(diagonal(x, least).size(), 0);
  EXPECT_EQ(diagonal(x, most).size(), 0);
  EXPECT_EQ(sum(eye(3, 4, least)).item<int>(), 0);
  EXPECT_EQ(sum(tri(3, 4, most)).item<int>(), 12);
  EXPECT_TRUE(array_equal(triu(x, least), x));
  EXPECT_TRUE(array_equal(roll(x, least, 1), x));
  EXPECT_TRUE(array_equal(roll(x, {most, most}, {1, 1}), roll(x, 2, 1)));
  EXPECT_TRUE(array_equal(rot90(x, least), x));
  EXPECT_EQ(take(x, least, 1, IndexMode::Wrap).to_vector<int>(), (std::vector{0, 4, 8}));
  EXPECT_EQ(floor_divide(Scalar(least), -1).item<std::int64_t>(), least);
  EXPECT_EQ((Array(Scalar(most)) + 1).item<std::int64_t>(), least);
  EXPECT_EQ((Array(Scalar(most)) << 64).item<std::int64_t>(), 0);
}

}  // namespace
}  // namespace lazyfire
