// Transforms, filters and sparse products through the C++ API. Sanitizers see their routines here.
#include <gtest/gtest.h>

#include <complex>
#include <numbers>
#include <vector>

#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using Samples = std::vector<double>;

TEST(Fourier, FindsAToneAtEveryKindOfLength) {
  for (const std::int64_t n : {2, 15, 77, 127, 130, 1001, 9000, 10'007}) {
    for (const std::int64_t rows : {1, 9}) {
      const Array angles = arange(n) * (2 * std::numbers::pi / static_cast<double>(n));
      const Array tone = broadcast_to(exp(angles * std::complex(0.0, 1.0)), {rows, n});
      EXPECT_TRUE(allclose(fft::fft(tone, {}, -1, fft::Norm::Forward), arange(n) == 1, 0, 1e-13));
      EXPECT_TRUE(allclose(fft::ifft(fft::fft(transpose(tone), {}, 0), {}, 0), transpose(tone)));
      const Array wave = astype(real(tone), float32);
      EXPECT_TRUE(allclose(fft::irfft(fft::rfft(wave), n), wave, 0, 1e-5)) << n;
    }
  }
}

TEST(Filters, TakeOptionsForEachAxis) {
  const Array x = asarray({{1.0, 5.0, 2.0}, {4.0, 0.0, 3.0}});
  using ndimage::Mode;
  EXPECT_EQ(
      ndimage::maximum_filter(x, {{{1, 2}}}, {.mode = {Mode::Wrap, Mode::Constant}, .cval = 3})
          .to_vector<double>(),
      (Samples{3, 5, 5, 4, 4, 3}));
  EXPECT_EQ(ndimage::median_filter(x, {3}, {.axes = 1}).to_vector<double>(),
            (Samples{1, 2, 2, 4, 3, 3}));
  EXPECT_TRUE(array_equal(ndimage::rotate(x, 90, {1, 0}, true, {.order = 1}), rot90(x)));
  EXPECT_TRUE(allclose(signal::fftconvolve(x, x), signal::convolve2d(x, x), 0, 1e-13));
  const Array ramp = arange(3000);
  EXPECT_TRUE(array_equal(ndimage::median_filter(ramp, {101}, {.mode = Mode::Nearest}), ramp));
  EXPECT_THROW(ndimage::correlate(x, ones({3})), Error);
}

TEST(Special, WorksOnNumbersAndArrays) {
  EXPECT_EQ(special::gamma(5).item<double>(), 24);
  const Array x = linspace(-2, 2, 9);
  EXPECT_TRUE(allclose(special::erfinv(special::erf(x)), x, 1e-13, 0));
}

TEST(Sparse, MultipliesOnEitherSide) {
  const Array dense = reshape(arange(35.0), {5, 7}) * (reshape(arange(35), {5, 7}) % 3 == 0);
  const auto a = sparse::CsrArray::from_dense(dense);
  const Array b = reshape(arange(7.0 * 21), {7, 21});
  EXPECT_TRUE(array_equal(matmul(a, b), matmul(dense, b)));
  EXPECT_TRUE(array_equal(matmul(arange(5.0), a), matmul(arange(5.0), dense)));
  EXPECT_THROW(sparse::matmul(ones({1}), asarray({7}), asarray({0, 1}), {1, 7}, b), ValueError);
}

}  // namespace
}  // namespace lazyfire
