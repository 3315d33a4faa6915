// A plan that passes its guards must be the very plan that the planner would make afresh.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "core/internals.h"
#include "core/lock.h"
#include "jit/ir/compiler.h"
#include "jit/plan/plan.h"
#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using detail::ir::Recorder;
using detail::ir::Size;
using Numbers = std::vector<std::int64_t>;

TEST(Guards, ReplayTheArithmeticWhileComparisonsHold) {
  Recorder recorder;
  recorder.declare_input(0, 20);
  recorder.declare_input(1, 6);
  const Size length = recorder.input(20);
  const Size step = recorder.input(6);
  ASSERT_TRUE(step > 4);
  Numbers numbers;
  const auto guards = recorder.finish(std::array{(length + step - 1) / step, Size(7)}, numbers);
  EXPECT_EQ(numbers, (Numbers{4, 7}));
  ASSERT_TRUE(guards.replay(std::array<std::uint64_t, 2>{100, 5}, numbers));
  EXPECT_EQ(numbers, (Numbers{20, 7}));
  EXPECT_FALSE(guards.replay(std::array<std::uint64_t, 2>{100, 0}, numbers));
}

struct Planned {
  std::vector<std::uint64_t> key;
  std::vector<std::uint64_t> structure;
  detail::jit::TracedPlan traced;
  std::string decisions;
};

/// The plan for the last queued write of `x`, or else for its value.
Planned plan_of(const Array& x, Device device) {
  namespace jit = detail::jit;
  const detail::GraphLock lock;
  const detail::Storage& storage = *detail::Internals::storage(x);
  jit::Region region;
  region.collect(std::array{(storage.queue.empty() ? storage.value : storage.queue.back()).get()});
  const detail::Compiler& compiler = detail::offline_compiler(device.kind);
  const auto words = region.key.words();
  Planned planned{{words.begin(), words.end()}, {}, jit::make_plan(region, compiler), {}};
  for (const std::uint64_t word : words) {
    planned.structure.push_back(jit::RegionKey::is_structure(word) ? word : 0);
  }
  const jit::Plan& plan = planned.traced.plan;
  planned.decisions = plan.overlaps ? "overlaps" : "";
  for (const jit::Demand& demand : plan.demands) planned.decisions += std::to_string(demand.member);
  if (!plan.kernel.stages.empty())
    planned.decisions += compiler.source(jit::finish_kernel(plan.kernel));
  return planned;
}

TEST(Guards, AReplayedPlanIsThePlannersOwn) {
  using Window = std::function<Array()>;
  const Array memory = zeros({700, 700});
  const std::vector<std::function<Array(const Window&)>> statements = {
      [](const Window& w) { return w() * w() + 1; },
      [](const Window& w) { return sum(w() - w(), 0); },
      [](const Window& w) { return argmax(w() * 2, 1); },
      [](const Window& w) { return w() / sum(exp(w()), 1, {.keepdims = true}); },
      [](const Window& w) { return flip(w() + w(), 1)(slice(1, {}), span) * 2; },
      [](const Window& w) {
        Array target = w();
        target(ellipsis) = w() * 2;
        return target;
      }};
  std::mt19937 random(1);  // NOLINT(cert-msc*): the test is seeded
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  int replays = 0;
  for (const auto& statement : statements) {
    for (const Device device : {cpu, cuda()}) {
      std::vector<Planned> earlier;
      for (int turn = 0; turn < 40; ++turn) {
        const int rows = pick({3, 9, 17, 18, 70, 300});
        const int columns = pick({2, 9, 30, 31, 90, 99});
        eval(memory);
        const Window window = [&]() -> Array {
          const int top = pick({0, 5, 350});
          const int left = pick({0, 1, 100});
          const int step = pick({1, 1, 1, 6});
          return memory(slice(top, top + rows), slice(left, left + columns * step, step));
        };
        Planned fresh = plan_of(statement(window), device);
        for (const Planned& old : earlier) {
          Numbers numbers;
          if (old.structure != fresh.structure || !old.traced.guards.replay(fresh.key, numbers))
            continue;
          ASSERT_EQ(numbers, fresh.traced.numbers);
          ASSERT_EQ(old.decisions, fresh.decisions);
          replays += old.key != fresh.key ? 1 : 0;
        }
        earlier.push_back(std::move(fresh));
      }
    }
  }
  EXPECT_GT(replays, 100);
}

}  // namespace
}  // namespace lazyfire
