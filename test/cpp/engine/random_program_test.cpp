// Seeded programs of views, operations and writes through aliases, beside an eager model. The
// Python suite goes much further; these bring the same paths under the sanitizers.
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "lazyfire/lazyfire.h"
#include "support/on_threads.h"

namespace lazyfire {
namespace {

using Word = std::uint64_t;  // wraps, so any program is exact

/// A matrix of ours, and the same view of the model's memory.
struct Twin {
  Array array;
  std::shared_ptr<std::vector<Word>> memory;
  std::int64_t offset;
  std::int64_t steps[2];

  std::int64_t extent(int axis) const { return array.shape()[axis]; }
  Word& at(std::int64_t i, std::int64_t j) const {
    return (*memory)[offset + i * steps[0] + j * steps[1]];
  }
};

using Formula = std::function<Word(std::int64_t i, std::int64_t j)>;

std::vector<Word> words_of(const Dims& shape, const Formula& formula) {
  std::vector<Word> words(shape.product());
  const std::int64_t columns = shape[1];
  for (std::int64_t i = 0; i < std::ssize(words); ++i) words[i] = formula(i / columns, i % columns);
  return words;
}

Twin twin_of(Array array, const Formula& formula) {
  auto memory = std::make_shared<std::vector<Word>>(words_of(array.shape(), formula));
  const std::int64_t columns = array.shape()[1];
  return {std::move(array), std::move(memory), 0, {columns, 1}};
}

class RandomProgram {
 public:
  RandomProgram(int seed, std::int64_t side) : random_(seed), side_(side) {
    for (int i = 0; i < 3; ++i) {
      const Word factor = below(1000);
      twins_.push_back(
          twin_of(reshape(arange(side * side, uint64) * factor, {side, side}),
                  [&](auto row, auto column) { return (row * side + column) * factor; }));
    }
  }

  void run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      const std::int64_t choice = below(10);
      if (choice < 4) {
        keep(compute());
      } else if (choice < 8) {
        write();
      } else if (choice < 9) {
        keep(window(some_shape()));
      } else {
        check(twins_[below(std::ssize(twins_))]);
      }
    }
    for (const Twin& twin : twins_) check(twin);
  }

 private:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  Dims some_shape() {
    const auto extent = [&] { return below(2) == 0 ? side_ : 1 + below(side_); };
    return {extent(), extent()};
  }

  /// The first three stay, so that a window of any shape can be found.
  void keep(Twin twin) {
    if (twins_.size() < 8) return twins_.push_back(std::move(twin));
    twins_[3 + below(5)] = std::move(twin);
  }

  /// A view, perhaps transposed, stepped or reversed, of any array that is large enough.
  Twin window(const Dims& shape) {
    Twin twin;
    do {
      twin = twins_[below(std::ssize(twins_))];
      if (below(4) == 0) {
        twin.array = transpose(twin.array);
        std::swap(twin.steps[0], twin.steps[1]);
      }
    } while (twin.extent(0) < shape[0] || twin.extent(1) < shape[1]);

    for (const int axis : {0, 1}) {
      const std::int64_t step = 2 * shape[axis] <= twin.extent(axis) ? 1 + below(2) : 1;
      const std::int64_t length = (shape[axis] - 1) * step + 1;
      const std::int64_t start = below(twin.extent(axis) - length + 1);
      const Slice range = slice(start, start + length, step);
      twin.array = axis == 0 ? twin.array(range) : twin.array(span, range);
      twin.offset += start * twin.steps[axis];
      twin.steps[axis] *= step;
      if (below(5) == 0) {
        twin.array = flip(twin.array, axis);
        twin.offset += (shape[axis] - 1) * twin.steps[axis];
        twin.steps[axis] *= -1;
      }
    }
    return twin;
  }

  Twin compute() { return compute(some_shape()); }

  Twin compute(const Dims& shape) {
    const Twin a = window(shape);
    switch (below(6)) {
      case 0: {
        const Twin row = window({1, shape[1]});
        return twin_of(a.array ^ row.array,
                       [&](auto i, auto j) { return a.at(i, j) ^ row.at(0, j); });
      }
      case 1: {
        std::vector<Word> sums(shape[0]);
        words_of(shape, [&](auto i, auto j) { return sums[i] += a.at(i, j); });
        return twin_of(a.array - sum(a.array, 1, {.keepdims = true}),
                       [&](auto i, auto j) { return a.at(i, j) - sums[i]; });
      }
      case 2: {
        std::vector<Word> sums(shape[1]);
        return twin_of(cumsum(a.array, 0), [&](auto i, auto j) { return sums[j] += a.at(i, j); });
      }
      case 3: {
        const Twin keys = window({1, shape[0]});
        return twin_of(a.array(astype(keys.array(0) % shape[0], int64)),
                       [&](auto i, auto j) { return a.at(keys.at(0, i) % shape[0], j); });
      }
      default: {
        const Twin b = window(shape);
        return twin_of(a.array * 3 + b.array,
                       [&](auto i, auto j) { return a.at(i, j) * 3 + b.at(i, j); });
      }
    }
  }

  void write() {
    const Dims shape = some_shape();
    const Twin target = window(shape);
    Twin source = below(2) == 0 ? window(shape) : compute(shape);
    const std::int64_t kind = below(3);
    const std::vector<Word> values = words_of(shape, [&](auto i, auto j) {
      const Word old = target.at(i, j);
      if (kind == 2) return old % 2 == 1 ? source.at(i, j) : old;
      return source.at(i, j) + (kind == 1 ? old : 0);
    });
    words_of(shape, [&](auto i, auto j) { return target.at(i, j) = values[i * shape[1] + j]; });

    if (kind == 0) {
      target.array(ellipsis) = std::move(source.array);
    } else if (kind == 1) {
      target.array(ellipsis) += std::move(source.array);
    } else {
      const Array odd = target.array % 2 == 1;
      target.array(odd) = source.array(odd);
    }
  }

  static void check(const Twin& twin) {
    EXPECT_EQ(twin.array.to_vector<Word>(),
              words_of(twin.array.shape(), [&](auto i, auto j) { return twin.at(i, j); }));
  }

  std::mt19937 random_;
  std::int64_t side_;
  std::vector<Twin> twins_;
};

void run_random_program(int seed, std::int64_t side, int steps) {
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  RandomProgram(seed, side).run(steps);
}

TEST(RandomPrograms, AgreeWithAnEagerModel) {
  for (int seed = 0; seed < 12; ++seed) run_random_program(seed, 3 + seed * 2, 50);
}

TEST(RandomPrograms, AgreeOnSeveralThreadsAtOnce) {
  on_threads(4, [](int thread) { run_random_program(100 + thread, thread == 0 ? 200 : 20, 40); });
}

}  // namespace
}  // namespace lazyfire
