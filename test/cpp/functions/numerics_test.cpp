// Linear algebra, sorting and statistics through the C++ API.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using Reals = std::vector<double>;
using Positions = std::vector<std::int64_t>;

TEST(Linalg, SolvesAndReportsSingularMatrices) {
  const Array a = asarray({{0.0, 2.0}, {4.0, 0.0}});
  EXPECT_EQ(linalg::solve(a, asarray({6.0, 4.0})).to_vector<double>(), (Reals{1, 3}));
  EXPECT_DOUBLE_EQ(linalg::det(a).item<double>(), -8);
  EXPECT_THROW(linalg::inv(ones({2, 2})), LinAlgError);
}

TEST(Linalg, FactorsRebuildTheMatrix) {
  const Array a = asarray({{1.0, 2.0}, {3.0, 4.0}, {5.0, 7.0}});
  const auto [u, s, vh] = linalg::svd(a, false);
  EXPECT_TRUE(allclose(matmul(u * s, vh), a, 1e-13, 0));
  EXPECT_TRUE(allclose(linalg::norm(a, linalg::nuclear), sum(s), 1e-13, 0));
}

TEST(Linalg, RefusesMatricesWhoseWorkspaceWouldOverflow) {
  EXPECT_THROW(linalg::svd(ones({26'800, 26'800})), ValueError);
  EXPECT_THROW(linalg::svd(ones({50'000, 23'200}), false), ValueError);
  EXPECT_THROW(linalg::eigh(ones({32'800, 32'800})), ValueError);
}

TEST(Sorting, OrdersAndCounts) {
  const Array x = asarray({3.0, 1.0, 3.0, -2.0});
  EXPECT_EQ(sort(x, -1, {.descending = true}).to_vector<double>(), (Reals{3, 3, 1, -2}));
  EXPECT_EQ(argsort(x).to_vector<std::int64_t>(), (Positions{3, 1, 0, 2}));
  EXPECT_EQ(unique_counts(x).counts.to_vector<std::int64_t>(), (Positions{1, 1, 2}));
  EXPECT_EQ(searchsorted(sort(x), 3, Side::Right).item<int>(), 4);
}

TEST(Statistics, QuantilesAndHistograms) {
  const Array x = asarray({4.0, 0.0, 1.0, 3.0});
  EXPECT_EQ(median(x).item<double>(), 2);
  EXPECT_EQ(percentile(x, 50, {}, {.method = QuantileMethod::Higher}).item<double>(), 3);
  const Histogram result = histogram(x, {.layout = Array(2)});
  EXPECT_EQ(result.counts.to_vector<std::int64_t>(), (Positions{2, 2}));
  EXPECT_EQ(result.edges[0].to_vector<double>(), (Reals{0, 2, 4}));
}

}  // namespace
}  // namespace lazyfire
