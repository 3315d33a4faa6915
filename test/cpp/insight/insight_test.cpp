// Options, the profiler and random numbers, from C++.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "core/settings.h"
#include "core/support/quota.h"
#include "core/trace/profile.h"
#include "core/variates.h"
#include "insight/profile_report.h"
#include "jit/record/primitives.h"
#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

class Profiling : public testing::Test {
  void SetUp() override {
    init({.kernel_profiler = true});
    profiler::clear();
  }
  void TearDown() override { init(); }
};

TEST_F(Profiling, BadOptionsChangeNothing) {
  EXPECT_THROW(init({.default_fp = float32, .cpu_max_num_threads = -1}), ValueError);
  EXPECT_EQ(ones({1}).dtype(), float64);
  const detail::Settings& before = detail::settings();
  init({.default_fp = float32});
  EXPECT_EQ(ones({1}).dtype(), float32);
  EXPECT_TRUE(detail::settings().kernel_profiler);
  EXPECT_EQ(before.default_fp, float64);
}

TEST_F(Profiling, AScopeKeepsItsLazyWork) {
  Array y;
  {
    const profiler::Scope scope("step");
    y = sqrt(arange(100.0));
  }
  EXPECT_EQ(profiler::query("step").counter, 0);
  eval(y);
  EXPECT_EQ(profiler::query("step").counter, 1);
  EXPECT_NE(profiler::report().find("step"), std::string::npos);
  EXPECT_THROW(profiler::query("stop"), ValueError);
}

// Each event is a number of milliseconds.
struct ScriptedTimer : detail::DeviceTimer {
  Event record() override { return nullptr; }
  double elapsed(Event first, Event last) override {
    ++waits;
    return (*static_cast<double*>(last) - *static_cast<double*>(first)) / 1e3;
  }
  void recycle(Event /*event*/) noexcept override { ++recycled; }

  int waits = 0;
  int recycled = 0;
};

TEST_F(Profiling, DeviceTimesComeFromEventsAndAreReadLate) {
  ScriptedTimer timer;
  double marks[] = {0, 2, 8};
  for (int i = 0; i < 2; ++i) {
    detail::Measurement measured;
    measured.timer = &timer;
    measured.first = &marks[i];
    measured.last = &marks[i + 1];
    detail::Activity activity;
    activity.name = "remote";
    activity.device = cuda();
    detail::record_activity(activity, std::move(measured));
  }
  EXPECT_EQ(timer.waits, 0);
  const auto [counter, least, most, average] = profiler::query("remote");
  EXPECT_EQ(std::tuple(counter, least, most, average), std::tuple(2, 2.0, 6.0, 4.0));
  EXPECT_EQ(timer.recycled, 4);
}

TEST_F(Profiling, TheTraceIsValidUtf8WhateverTheNames) {
  const profiler::Scope scope("a\xff\xc3(\xed\xa0\x80\xc3\xa9");
  eval(arange(10) + 1);
  EXPECT_NE(detail::chrome_trace(detail::read_profile(true))
                .find("a\\ufffd\\ufffd(\\ufffd\\ufffd\\ufffd\xc3\xa9"),
            std::string::npos);
}

// A temporary folder that stands for the root of the file system.
class Cgroups : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    made_.push_back(root_);
  }
  void TearDown() override {
    for (; !made_.empty(); made_.pop_back()) std::remove(made_.back().c_str());
  }

  void write(const std::string& path, const char* text) {
    for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
      const std::string folder = root_ + path.substr(0, end);
      if (mkdir(folder.c_str(), 0700) == 0) made_.push_back(folder);
    }
    made_.push_back(root_ + path);
    std::FILE* file = std::fopen(made_.back().c_str(), "w");
    ASSERT_NE(file, nullptr);
    std::fputs(text, file);
    std::fclose(file);
  }

  std::string root_ = testing::TempDir() + "cgroups_XXXXXX";
  std::vector<std::string> made_;
};

TEST_F(Cgroups, TheTightestAncestorCountsInVersion2) {
  write("/proc/self/cgroup", "0::/outer/inner\n");
  write("/sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cgroup_cores(root_), std::nullopt);
  write("/sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("/sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cgroup_cores(root_), 3);
}

TEST_F(Cgroups, AContainerSeesItsQuotaAtTheRootInVersion1) {
  write("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cgroup_cores(root_), std::nullopt);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(detail::cgroup_cores(root_), 1);
}

TEST_F(Cgroups, MemoryIsLimitedByTheTightestAncestorInEitherVersion) {
  write("/proc/self/cgroup", "0::/outer/inner\n");
  write("/sys/fs/cgroup/outer/inner/memory.max", "max\n");
  EXPECT_GT(detail::allowed_memory(root_), std::size_t{1} << 28);
  write("/sys/fs/cgroup/outer/memory.max", "1048576\n");
  EXPECT_EQ(detail::allowed_memory(root_), 1048576U);
  write("/proc/self/cgroup", "3:memory:/docker/abc\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(detail::allowed_memory(root_), 4096U);
}

TEST(Random, PhiloxGivesThePublishedVectors) {
  // The counter's two words and the key; then the result's two words.
  constexpr std::uint64_t vectors[][5] = {
      {0, 0, 0, 0xE169C58D6627E8D5, 0x9B00DBD8BC57AC4C},
      {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0x41C83B0E408F276D, 0x6D5451FDA20BC7C6},
      {0x85A308D3243F6A88, 0x0370734413198A2E, 0x299F31D0A4093822, 0x94FDCCEBD16CFE09,
       0x24126EA15001E420},
  };
  for (const auto& v : vectors) {
    EXPECT_EQ(detail::variates::philox(v[0], v[1], v[2]), (std::array{v[3], v[4]}));
    const auto in_kernel = [&](detail::Op op) {
      return detail::jit::elementwise(op, uint64, full({9}, Scalar(v[0])), Scalar(v[1]),
                                      Scalar(v[2]))
          .to_vector<std::uint64_t>();
    };
    EXPECT_EQ(in_kernel(detail::Op::Philox), std::vector(9, v[3]));
    EXPECT_EQ(in_kernel(detail::Op::PhiloxHigh), std::vector(9, v[4]));
  }
}

TEST(Random, TheExtremeWordsGiveFiniteNumbers) {
  namespace variates = detail::variates;
  EXPECT_DOUBLE_EQ(variates::exponential<std::uint64_t>(0), 53 * std::log(2.0));
  EXPECT_DOUBLE_EQ(variates::exponential<std::uint64_t>(UINT64_MAX), 0x1p-53);
  EXPECT_LT(variates::uniform<std::uint64_t>(UINT64_MAX), 1);
  EXPECT_DOUBLE_EQ(variates::sine<std::uint64_t>(0), -1);
  EXPECT_EQ(variates::bounded<std::uint64_t>(UINT64_MAX, UINT64_MAX, 9), 9U);
}

TEST(Random, ACopiedGeneratorRepeatsTheStream) {
  random::Generator rng = random::default_rng(4);
  random::Generator twin = rng;
  const Array first = rng.normal(1, 2, Dims{3, 5});
  EXPECT_EQ(first.shape(), (Dims{3, 5}));
  EXPECT_TRUE(array_equal(first, twin.normal(1, 2, Dims{3, 5})));
  EXPECT_FALSE(array_equal(first, rng.normal(1, 2, Dims{3, 5})));
  EXPECT_THROW(rng.normal(0, -1), ValueError);
}

}  // namespace
}  // namespace lazyfire
