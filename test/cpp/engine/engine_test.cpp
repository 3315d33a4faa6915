#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

#include "core/layout.h"
#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using detail::Layout;

Array in_memory(Array x) {
  eval(x);
  return x;
}

TEST(Engine, SlicingAllocatesNothing) {
  const Array x = in_memory(ones({40, 50}));
  const Stats before = stats();
  const Array view = transpose(x(slice(3, 30, 2), span))(4, span);
  eval(view);
  EXPECT_EQ(view.shape(), Dims{14});
  EXPECT_EQ(stats().bytes_allocated, before.bytes_allocated);
  EXPECT_EQ(stats().kernel_launches, before.kernel_launches);
}

TEST(Engine, TemporariesOfOneStatementAreNeverStored) {
  constexpr std::int64_t n = 200'000;
  const Array a = in_memory(full({n}, 3.0));
  const Array b = in_memory(full({n}, 2.0));
  const Stats before = stats();
  EXPECT_EQ(sum(abs((a * b + a) * (a - 2) - maximum(a, b) * 3 + b * b)).item<double>(), 4.0 * n);
  EXPECT_EQ(stats().kernel_launches, before.kernel_launches + 1);
  EXPECT_LT(stats().bytes_allocated - before.bytes_allocated, n);
}

std::vector<std::int64_t> elements_of(const Layout& layout) {
  std::vector<std::int64_t> elements{layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t start : elements) {
      for (int i = 0; i < layout.shape[axis]; ++i)
        longer.push_back(start + i * layout.strides[axis]);
    }
    elements = std::move(longer);
  }
  return elements;
}

Layout random_layout(std::mt19937& random) {
  Layout layout{{}, {}, static_cast<std::int64_t>(random() % 40)};
  for (auto axes = random() % 4; axes > 0; --axes) {
    layout.shape.push_back(1 + static_cast<std::int64_t>(random() % 4));
    layout.strides.push_back(static_cast<std::int64_t>(random() % 25) - 12);
  }
  return layout;
}

TEST(Layout, OverlapAgreesWithEnumeration) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 20'000; ++trial) {
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    const auto first = elements_of(a);
    const std::set<std::int64_t> touched(first.begin(), first.end());
    bool overlap = false;
    for (const std::int64_t element : elements_of(b)) overlap |= touched.contains(element);
    ASSERT_EQ(detail::may_overlap(a, b), overlap) << "trial " << trial;
  }
}

TEST(Layout, AReshapedViewKeepsTheElementsInOrder) {
  std::mt19937 random(1);
  int views = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Layout layout = random_layout(random);
    const Dims shape = random_layout(random).shape;
    if (shape.product() != layout.size()) continue;
    if (const auto view = detail::reshaped(layout, shape)) {
      ASSERT_EQ(elements_of(*view), elements_of(layout)) << "trial " << trial;
      ++views;
    }
  }
  EXPECT_GT(views, 1000);
}

}  // namespace
}  // namespace lazyfire
