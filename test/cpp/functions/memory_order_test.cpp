#include <gtest/gtest.h>

#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

TEST(MemoryOrder, ResultsLieAsTheirOperandsDo) {
  const Array by_rows = reshape(arange(24.0), {2, 3, 4});
  const Array by_columns = transpose(by_rows);
  EXPECT_EQ((by_columns * 2).strides(), (Dims{1, 4, 12}));
  EXPECT_EQ(copy(by_columns).strides(), (Dims{1, 4, 12}));
  EXPECT_EQ(astype(by_columns, int32).strides(), (Dims{1, 4, 12}));
  EXPECT_EQ(sum(by_columns, 1).strides(), (Dims{1, 4}));
  EXPECT_EQ(cumsum(by_columns, 0).strides(), (Dims{1, 4, 12}));
  EXPECT_EQ(sum(by_columns, 1).to_vector<int>(), (std::vector{12, 48, 15, 51, 18, 54, 21, 57}));
}

TEST(MemoryOrder, OperandsThatDisagreeGiveCOrder) {
  const Array square = reshape(arange(9.0), {3, 3});
  EXPECT_EQ((transpose(square) + square).strides(), (Dims{3, 1}));
}

TEST(MemoryOrder, ElementsComeOutInCOrder) {
  const Array by_columns = transpose(reshape(arange(6.0), {2, 3}));
  EXPECT_EQ(by_columns.to_vector<double>(), (std::vector<double>{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(by_columns.to_vector<int>(), (std::vector{0, 3, 1, 4, 2, 5}));
}

TEST(FoldOrder, ProductsInsideALongFold) {
  const Array factors = reshape(arange(900'000.0) % 899'991 == 0, {-1, 300, 10}) + 1.0;
  EXPECT_EQ(min(prod(factors * 1, -1)).item<double>(), 1);
  EXPECT_EQ(max(prod(factors * arange(1.0, 301.0)(span, newaxis) / 150, -1)).item<double>(), 2048);
}

TEST(FoldOrder, AZeroFactorComesBeforeTheOverflow) {
  EXPECT_EQ(prod(arange(500.0)).item<double>(), 0);
}

}  // namespace
}  // namespace lazyfire
