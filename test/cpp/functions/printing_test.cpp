#include <gtest/gtest.h>

#include <cmath>

#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

TEST(Printing, AlignsRowsAndSeparatesMatrices) {
  EXPECT_EQ(to_string(reshape(arange(4) * 5 - 1, {2, 2})), "[[-1  4]\n [ 9 14]]");
  EXPECT_EQ(to_string(zeros({2, 1, 2})), "[[[0 0]]\n\n [[0 0]]]");
  EXPECT_EQ(to_string(zeros({2, 0})), "[]");
}

TEST(Printing, ShowsEachKindOfNumber) {
  EXPECT_EQ(to_string(asarray({true, false})), "[ true false]");
  EXPECT_EQ(to_string(Array(UINT64_MAX)), "18446744073709551615");
  EXPECT_EQ(to_string(asarray({0.1F, INFINITY})), "[0.1 inf]");
  EXPECT_EQ(to_string(Array(1.0) / 3), "0.33333333");
  EXPECT_EQ(to_string(Array(std::complex(1.5, -2.0))), "1.5-2j");
}

TEST(Printing, AbbreviatesLargeArrays) {
  EXPECT_EQ(to_string(arange(1001)), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(to_string(ones({1001, 1})), "[[1]\n [1]\n [1]\n ...\n [1]\n [1]\n [1]]");
}

TEST(Printing, MasksConvertToVectors) {
  EXPECT_EQ((arange(3) > 1).to_vector<bool>(), (std::vector{false, false, true}));
}

}  // namespace
}  // namespace lazyfire
