#include "lazyfire/ufunc.h"

#include <gtest/gtest.h>

#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"

namespace lazyfire {
namespace {

TEST(Ufunc, PlainNumbersAdoptTheTypeOfTheArray) {
  const Array x = asarray({1, 2, 200}, uint8);
  EXPECT_EQ((x + 100).to_vector<int>(), (std::vector{101, 102, 44}));
  EXPECT_EQ((x < 300).to_vector<int>(), (std::vector{1, 1, 1}));
  EXPECT_EQ((x + Scalar(100)).dtype(), int32);
  EXPECT_THROW(x + 300, OverflowError);
}

TEST(Ufunc, CompoundAssignmentWritesToArraysAndRebindsScalars) {
  Array x = asarray({1.0, 2.0});
  const Array alias = x;
  Array total = sum(x);
  const Array snapshot = total;
  x *= 3;
  total += 1;
  EXPECT_EQ(alias.to_vector<double>(), (std::vector{3.0, 6.0}));
  EXPECT_EQ(total.item<double>(), 4);
  EXPECT_EQ(snapshot.item<double>(), 3);
}

TEST(Ufunc, IsFoundByAlias) {
  const Ufunc* pow = find_ufunc("pow");
  ASSERT_NE(pow, nullptr);
  EXPECT_EQ(pow->name(), "power");
  EXPECT_EQ(pow->reduce(asarray({2, 3, 2})).item<int>(), 64);
  EXPECT_THROW((*pow)(Array(1)), TypeError);
  EXPECT_EQ(find_ufunc("sum"), nullptr);
}

// The known answers that come with Random123, for all zeros, all ones and the digits of pi.
TEST(Ufunc, PhiloxGivesThePublishedVectors) {
  using Words = std::vector<std::uint64_t>;
  const auto words = [](detail::Op op) {
    return detail::jit::elementwise(op, uint64, asarray(Words{0, UINT64_MAX, 0x85a308d3243f6a88}),
                                    asarray(Words{0, UINT64_MAX, 0x0370734413198a2e}),
                                    asarray(Words{0, UINT64_MAX, 0x299f31d0a4093822}))
        .to_vector<std::uint64_t>();
  };
  EXPECT_EQ(words(detail::Op::Philox),
            (Words{0xe169c58d6627e8d5, 0x41c83b0e408f276d, 0x94fdccebd16cfe09}));
  EXPECT_EQ(words(detail::Op::PhiloxHigh),
            (Words{0x9b00dbd8bc57ac4c, 0x6d5451fda20bc7c6, 0x24126ea15001e420}));
}

}  // namespace
}  // namespace lazyfire
