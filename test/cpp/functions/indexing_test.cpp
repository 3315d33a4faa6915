#include <gtest/gtest.h>

#include <vector>

#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/manipulation.h"
#include "lazyfire/runtime.h"
#include "lazyfire/ufunc.h"
#include "lazyfire/views.h"

namespace lazyfire {
namespace {

using Ints = std::vector<int>;

Array two_by_three() {
  return asarray({{0, 1, 2}, {3, 4, 5}});
}

TEST(Indexing, ReadsLikeNumPy) {
  const Array x = two_by_three();
  EXPECT_EQ(x(1, -1).item<int>(), 5);
  EXPECT_EQ(x(span, slice({}, {}, -2)).to_vector<int>(), (Ints{2, 0, 5, 3}));
  EXPECT_EQ(x(newaxis, ellipsis, 1).shape(), (Dims{1, 2}));
  EXPECT_EQ(x(1, asarray({2, 0})).to_vector<int>(), (Ints{5, 3}));
  EXPECT_EQ(x(x > 3).to_vector<int>(), (Ints{4, 5}));
  EXPECT_THROW(x(2), IndexError);
  EXPECT_THROW(x(UINT64_MAX), IndexError);
  EXPECT_THROW(x(slice(0, 1, 0)), ValueError);
}

TEST(Indexing, AssignmentWritesThrough) {
  const Array x = two_by_three();
  x(0, span) = x(1, span);
  x(1, 1) = 9;
  x(1, 2) += 10;
  x(span, 0) *= 2;
  x(0, asarray({1, 1})) -= 1;
  x(x == 5) = -1;
  EXPECT_EQ(x.to_vector<int>(), (Ints{6, 3, -1, 6, 9, 15}));
}

TEST(Indexing, ANamedResultIsAnOrdinaryArray) {
  const Array x = two_by_three();
  auto element = x(0, 1);
  auto row = x(0);
  row += 10;
  element += 1;
  row = x(1);
  EXPECT_EQ(element.item<int>(), 2);
  EXPECT_EQ(row.to_vector<int>(), (Ints{3, 4, 5}));
  EXPECT_EQ(x.to_vector<int>(), (Ints{10, 11, 12, 3, 4, 5}));
}

TEST(Indexing, SlicingDoesNoWork) {
  const Array x = ones({512, 512}) * 2;
  const Stats before = stats();
  EXPECT_EQ(transpose(x(slice(1, {}), span))(3).size(), 511);
  EXPECT_EQ(stats().bytes_allocated, before.bytes_allocated);
  EXPECT_EQ(stats().kernel_launches, before.kernel_launches);
}

TEST(Indexing, AtAccumulatesRepeats) {
  const Array x = zeros({3}, int32);
  const Index picks[] = {asarray({0, 2, 0})};
  find_ufunc("add")->at(x, picks, asarray({1, 2, 3}));
  EXPECT_EQ(x.to_vector<int>(), (Ints{4, 0, 2}));
  EXPECT_THROW(find_ufunc("bitwise_xor")->at(zeros({3}), picks, 1), TypeError);
}

TEST(Creation, TakesHostData) {
  EXPECT_EQ(asarray({1.5F}).dtype(), float32);
  EXPECT_EQ(asarray({1, 2}, float64).dtype(), float64);
  EXPECT_EQ(asarray(std::vector<bool>{true, false}).to_vector<int>(), (Ints{1, 0}));
  EXPECT_THROW(asarray({{1, 2}, {3}}), ValueError);
  EXPECT_THROW(asarray(nullptr, {2}, int8), ValueError);
}

TEST(Manipulation, JoinsAndPads) {
  const Array x = arange(1, 3);
  EXPECT_EQ(block({{x, x}, {x * 2, x * 3}}).to_vector<int>(), (Ints{1, 2, 1, 2, 2, 4, 3, 6}));
  EXPECT_EQ(pad(x, {{1, 2}}, PadMode::Wrap).to_vector<int>(), (Ints{2, 1, 2, 1, 2}));
  EXPECT_EQ(split(x, 2).size(), 2U);
  EXPECT_EQ(erase(x, 0).to_vector<int>(), (Ints{2}));
}

}  // namespace
}  // namespace lazyfire
