// Memory that other code owns or works on.
#include <gtest/gtest.h>

#include <vector>

#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using Doubles = std::vector<double>;

TEST(Borrow, SharesWritesButNotWithEarlierResults) {
  Doubles memory(100'000, 1.0);
  int releases = 0;
  {
    const Array x = borrow(memory.data(), {100'000}, float64, {.release = [&] { ++releases; }});
    const Array doubled = x * 2;
    memory[0] = 5;
    x(1) = 7;
    EXPECT_EQ(sum(doubled).item<double>(), 200'000);
    EXPECT_EQ(x(0).item<double>(), 5);
    EXPECT_EQ(memory[1], 7);
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
}

TEST(Borrow, TakesStridesAndRefusesWhatIsWrong) {
  const Doubles columns{1, 2, 3, 4, 5, 6};
  const Array x = borrow(&columns[1], {2, 3}, float64, {.strides = Dims{-1, 2}});
  EXPECT_EQ(x.to_vector<double>(), (Doubles{2, 4, 6, 1, 3, 5}));
  EXPECT_THROW(x(0, 0) = 0, ValueError);
  EXPECT_THROW(borrow(columns.data(), {6}, float64, {.strides = Dims{1, 1}}), ValueError);
  EXPECT_THROW(borrow(static_cast<void*>(nullptr), {1}, float64), ValueError);
  EXPECT_THROW(borrow(reinterpret_cast<const char*>(columns.data()) + 1, {1}, float64), ValueError);
}

TEST(Pinned, EvaluatesReadersAndHoldsTheAddress) {
  const Array x = arange(4.0, {}, cpu);
  const Array before = x + 1;
  const Pinned pinned(x);
  pinned.data<double>()[2] = 9;
  x(ellipsis) = x * 2;
  EXPECT_EQ(pinned.data<const double>()[2], 18);
  EXPECT_EQ(before.to_vector<double>(), (Doubles{1, 2, 3, 4}));
  EXPECT_THROW(pinned.data<float>(), TypeError);
  EXPECT_THROW(Pinned(broadcast_to(x, {2, 4})).data(), ValueError);
}

// With the stand-in on the library path, this covers a GPU too.
TEST(Devices, EachLendsMemoryAndDescribesItself) {
  ASSERT_EQ(devices().front(), cpu);
  for (const Device device : devices()) {
    const DeviceInfo info = device_info(device);
    EXPECT_FALSE(info.name.empty());
    EXPECT_GE(info.total_bytes, info.free_bytes);
    EXPECT_GT(info.free_bytes, 0);

    const Pinned pinned(arange(6.0, {}, device));
    borrow(pinned.data(), {3}, float64, {.strides = Dims{2}, .device = device})(ellipsis) = -1;
    EXPECT_EQ(pinned.array().to_vector<double>(), (Doubles{-1, 1, -1, 3, -1, 5}));
    if (!device.is_cpu()) {
      EXPECT_NE(cuda_stream(device), nullptr);
    }
  }
  EXPECT_THROW(cuda_stream(cpu), ValueError);
}

}  // namespace
}  // namespace lazyfire
