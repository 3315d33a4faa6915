// Threads that share arrays, caches and settings. The sizes are large enough for work to leave the
// graph lock, so that ThreadSanitizer sees the engine's own hand-overs.
#include <gtest/gtest.h>

#include <atomic>
#include <set>
#include <vector>

#include "core/internals.h"
#include "core/lock.h"
#include "jit/plan/cache.h"
#include "jit/record/memory.h"
#include "jit/record/sharing.h"
#include "lazyfire/lazyfire.h"
#include "support/on_threads.h"
#include "support/with_threads.h"

namespace lazyfire {
namespace {

constexpr int crowd = 8;
constexpr std::int64_t long_length = 700'000;
constexpr std::int64_t sum_of_sevenths = 21 * (long_length / 7);

Array sevenths() {
  Array x = arange(long_length) % 7;
  eval(x);
  return x;
}

std::int64_t total_of(Array x) {
  return sum(std::move(x)).item<std::int64_t>();
}

TEST(Threads, ShareOnePendingArrayAndWriteTheirOwnRows) {
  const Array shared = arange(long_length) % 7;
  const Array rows = zeros({crowd, long_length}, int64);
  on_threads(crowd, [&](int thread) {
    for (int turn = 0; turn < 5; ++turn) rows(thread, span) += shared * thread;
  });
  const auto sums = sum(rows, 1).to_vector<std::int64_t>();
  for (int thread = 0; thread < crowd; ++thread) {
    EXPECT_EQ(sums[thread], sum_of_sevenths * 5 * thread);
  }
}

TEST(Threads, ReadAPendingGraphInEveryWayWhileItsSourceIsOverwritten) {
  const WithThreads limit(3);
  for (int round = 1; round <= 6; ++round) {
    const Array source = sevenths();
    const Array scaled = source * round;
    const Array running = cumsum(scaled);
    const std::int64_t total = sum_of_sevenths * round;
    on_threads(crowd, [&](int thread) {
      switch ((thread + round) % crowd) {
        case 0: return source(slice(1, {}, 2)) = -1;
        case 1: return source(slice(0, {}, 2)) *= 100;
        case 2: return eval(scaled, running);
        case 3: EXPECT_EQ(running(-1).item<std::int64_t>(), total); return;
        case 4: EXPECT_EQ(total_of(flip(scaled)), total); return;
        case 5: EXPECT_EQ(total_of(scaled(scaled > 0)), total); return;
        case 6:
          EXPECT_EQ(static_cast<std::int64_t*>(
                        detail::jit::Export(scaled, detail::jit::Export::Access::Read).data())[6],
                    6 * round);
          return;
        default: EXPECT_FALSE(explain(running + 1).steps.empty());
      }
    });
    EXPECT_EQ(total_of(source), sum_of_sevenths / 2 * 100 - long_length / 2);
  }
}

TEST(Threads, QueueProductsIntoOneMatrix) {
  constexpr int n = 128;
  const Array a = reshape(arange(n * n, float64) % 5, {n, n});
  const Array b = transpose(a) + 1;
  const Array c = zeros({n, n});
  on_threads(crowd, [&](int thread) {
    for (int i = thread; i < n; i += crowd) {
      c(span, i) = matmul(a, b(span, i));
      if (i % 50 == 0) sync();
    }
  });
  EXPECT_TRUE(array_equal(c, matmul(a, b)));
}

TEST(Threads, CallLibrariesOnSharedOperands) {
  const WithThreads limit(3);
  const Array values = flip(sevenths());
  const Array matrix = eye(160) * 2 + 1;
  on_threads(crowd, [&](int thread) {
    if (thread % 2 == 0) {
      EXPECT_EQ(searchsorted(sort(values), thread).item<std::int64_t>(), long_length / 7 * thread);
    } else {
      EXPECT_TRUE(allclose(matmul(matrix, linalg::inv(matrix)), eye(160)));
    }
  });
}

TEST(Threads, DrawDistinctNumbersFromOneGenerator) {
  auto rng = random::default_rng(0);
  std::vector<double> draws(crowd * 50);
  on_threads(crowd, [&](int thread) {
    for (int i = 0; i < 50; ++i) draws[thread * 50 + i] = rng.random().item<double>();
  });
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), draws.size());
}

TEST(Threads, GiveBorrowedMemoryBackOnceAndAfterItsLastReader) {
  for (int round = 0; round < 10; ++round) {
    auto* const memory = new std::vector<std::int64_t>(long_length, 1);
    std::atomic<int> releases = 0;
    std::vector<Array> handles(
        crowd, detail::jit::borrow(memory->data(), {long_length}, {1}, int64, cpu, {[&] {
                                     ++releases;
                                     delete memory;
                                   }}));
    on_threads(crowd, [&](int thread) {
      Array scaled = std::move(handles[thread]) * thread;
      if (thread % 2 == 0) {
        EXPECT_EQ(total_of(std::move(scaled)), long_length * thread);
      }
    });
    EXPECT_EQ(releases, 1);
  }
}

TEST(Threads, ComputeWhileOptionsChangeAndTheProfileIsRead) {
  const Array x = sevenths();
  init({.kernel_profiler = true});
  on_threads(4, [&](int thread) {
    for (int turn = 1; turn <= 20; ++turn) {
      const profiler::Scope scope("thread " + std::to_string(thread));
      EXPECT_EQ(total_of(x * turn), sum_of_sevenths * turn);
      if (thread == 0) init({.cpu_max_num_threads = 1 + turn % 4});
      if (thread == 1 && turn % 5 == 0) profiler::clear();
      if (thread == 2) {
        EXPECT_FALSE(profiler::report(turn % 2 == 0 ? "count" : "trace").empty());
        EXPECT_GT(stats().kernel_launches, 0);
      }
    }
  });
  init();
}

/// Enters a kernel that differs for each `number` into the caches, without compiling it.
void plan_distinct_kernel(Array x, int number) {
  for (; number > 0; number /= 4) {
    constexpr Array (*operations[])(Array, Array) = {add, multiply, bitwise_xor, maximum};
    x = operations[number % 4](std::move(x), 3);
  }
  const detail::GraphLock lock;
  detail::Node* const roots[] = {&*detail::Internals::storage(x)->value};
  detail::jit::Region region;
  region.collect(roots);
  detail::jit::find_plan(region, cpu);
}

TEST(Threads, RunKernelsWhileTheCachesEvictThem) {
  constexpr int more_than_fit = 2100;
  init({.cache_dir = "off", .compile = "always"});
  const Array x = sevenths();
  const auto compiles_rare_kernel = [&] {
    const std::int64_t before = stats().kernels_compiled;
    EXPECT_EQ(total_of(~(x(slice(0, 14)) << 1)), -2 * 42 - 14);
    return stats().kernels_compiled > before;
  };
  EXPECT_TRUE(compiles_rare_kernel());
  EXPECT_FALSE(compiles_rare_kernel());

  std::atomic<bool> flooded = false;
  on_threads(2, [&](int thread) {
    if (thread == 0) {
      for (int i = 1; i <= more_than_fit; ++i) plan_distinct_kernel(x(slice(0, 20)), i);
      flooded = true;
    }
    while (!flooded) EXPECT_EQ(total_of(x * x), 91 * (long_length / 7));
  });
  EXPECT_TRUE(compiles_rare_kernel());
  init();
}

}  // namespace
}  // namespace lazyfire
