// Generated code escapes the sanitizers. So each kind of kernel runs here on matrices that begin,
// and then end, where touching memory is fatal, and whose gaps must stay as they were.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "core/internals.h"
#include "core/lock.h"
#include "jit/record/memory.h"
#include "jit/record/sharing.h"
#include "lazyfire/lazyfire.h"

namespace lazyfire {
namespace {

using Cell = std::function<double(std::int64_t row, std::int64_t column)>;

enum class Edge : std::uint8_t { Beginning, End };

struct Grid {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  std::vector<double> tabulate(const Cell& cell) const {
    std::vector<double> values(rows * columns);
    for (std::int64_t i = 0; i < rows * columns; ++i) values[i] = cell(i / columns, i % columns);
    return values;
  }
};

/// Rows that are apart cannot merge into one loop, so each has a tail.
Grid stepped(std::int64_t rows, std::int64_t columns, std::int64_t step) {
  return {rows, columns, (columns + 1) * step, step};
}

Grid by_columns(std::int64_t rows, std::int64_t columns) {
  return {rows, columns, 1, rows};
}

/// A matrix in pages of its own, between two that may not be touched.
class Guarded {
 public:
  Guarded(const Grid& grid, DType dtype, Edge edge, const Cell& cell) : grid_(grid) {
    const std::int64_t item = itemsize(dtype);
    const std::int64_t down = (grid.rows - 1) * grid.row_stride * item;
    const std::int64_t across = (grid.columns - 1) * grid.column_stride * item;
    const std::int64_t extent = std::abs(down) + std::abs(across) + item;
    bytes_ = (extent + page_ - 1) / page_ * page_;
    void* mapped = mmap(nullptr, bytes_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory_ = static_cast<char*>(mapped) + page_;
    EXPECT_EQ(mprotect(memory_, bytes_, PROT_READ | PROT_WRITE), 0);
    std::memset(memory_, filler, bytes_);

    first_ = memory_ + (edge == Edge::End ? bytes_ - extent : 0) +
             std::max<std::int64_t>(-down, 0) + std::max<std::int64_t>(-across, 0);
    array_ = detail::jit::borrow(first_, {grid.rows, grid.columns},
                                 {grid.row_stride, grid.column_stride}, dtype, cpu,
                                 {{}, [] { return true; }});
    keep_in_place();
    std::vector<char> dense(array_.nbytes());
    asarray(grid.tabulate(cell), dtype).copy_to(dense.data(), dtype);
    for (std::int64_t i = 0; i < array_.size(); ++i) std::memcpy(place(i), &dense[i * item], item);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() {
    for (std::int64_t i = 0; i < array_.size(); ++i) {
      std::memset(place(i), filler, itemsize(array_.dtype()));
    }
    EXPECT_TRUE(std::string(bytes_, filler) == std::string_view(memory_, bytes_))
        << "a kernel wrote beside the elements";
    array_ = {};
    munmap(memory_ - page_, bytes_ + 2 * page_);
  }

  const Array& operator*() const { return array_; }

 private:
  static constexpr char filler = 0x5A;

  // The loan counts as abandoned so that kernels fuse over it, which would also let it move.
  void keep_in_place() const {
    const detail::GraphLock lock;
    detail::Node& value = *detail::Internals::storage(array_)->value;
    detail::review_loan(value);
    value.is_misaligned = false;
  }

  char* place(std::int64_t i) const {
    return first_ + itemsize(array_.dtype()) * (i / grid_.columns * grid_.row_stride +
                                                i % grid_.columns * grid_.column_stride);
  }

  const std::int64_t page_ = sysconf(_SC_PAGESIZE);
  Grid grid_;
  std::int64_t bytes_ = 0;
  char* memory_ = nullptr;
  char* first_ = nullptr;
  Array array_;
};

/// Once it is shared, a write cannot just give the array other memory.
Array in_place(Array x) {
  detail::jit::export_for_good(x);
  return x;
}

// Small whole numbers, so that every type computes exactly.
double pattern(std::int64_t row, std::int64_t column) {
  return static_cast<double>((row * 5 + column * 7 + column / 3) % 4);
}

double blank(std::int64_t /*row*/, std::int64_t /*column*/) {
  return 9;
}

/// The sum of `pattern` over the first `rows` by `columns` cells from a corner.
double pattern_sum(std::int64_t top, std::int64_t left, std::int64_t rows, std::int64_t columns) {
  double total = 0;
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    total += pattern(top + i / columns, left + i % columns);
  }
  return total;
}

void expect_cells(const Array& x, const Cell& cell) {
  ASSERT_EQ(x.ndim(), 2);
  const Grid grid{x.shape()[0], x.shape()[1], 0, 0};
  EXPECT_EQ(real(x).to_vector<double>(), grid.tabulate(cell));
}

class GuardPages : public testing::TestWithParam<std::tuple<const char*, DType>> {
 protected:
  void SetUp() override { lazyfire::init({.compile = std::get<0>(GetParam())}); }
  void TearDown() override { lazyfire::init({.compile = "auto"}); }

  static DType dtype() { return std::get<DType>(GetParam()); }

  /// Each step, with rows that end at many places in a vector, and in several vectors.
  static std::vector<Grid> with_steps(std::initializer_list<std::int64_t> steps) {
    std::vector<Grid> grids;
    for (const std::int64_t step : steps) {
      for (const int columns : {9, 15, 16, 17, 30, 33, 64, 67, 131}) {
        grids.push_back(stepped(9, columns, step));
      }
    }
    return grids;
  }

  /// Calls `check` with a guarded matrix that holds `pattern`, for each grid and both edges.
  static void on_each(const std::vector<Grid>& grids,
                      const std::function<void(const Array&, const Grid&, Edge)>& check) {
    for (const Grid& grid : grids) {
      for (const Edge edge : {Edge::Beginning, Edge::End}) {
        SCOPED_TRACE(testing::Message() << grid.rows << " x " << grid.columns << ", strides "
                                        << grid.row_stride << " and " << grid.column_stride);
        check(*Guarded(grid, dtype(), edge, pattern), grid, edge);
        if (HasFailure()) return;
      }
    }
  }
};

TEST_P(GuardPages, LoadsAndStoresOfEachStep) {
  on_each(with_steps({1, -1, 2, 3, 4, 7}), [](const Array& x, const Grid& grid, Edge edge) {
    const Guarded out(grid, dtype(), edge, blank);
    in_place (*out)(ellipsis) += x * 2;
    expect_cells(*out, [](auto i, auto j) { return 9 + pattern(i, j) * 2; });
  });
}

TEST_P(GuardPages, ShortRowsAndFewElements) {
  std::vector<Grid> grids{{1, 1, 1, 1}, {1, 3, 3, 1}, {1, 7, 7, 1}};
  for (const int rows : {9, 16, 33, 70}) grids.push_back({rows, 3, 3, 1});
  on_each(grids, [](const Array& x, const Grid& grid, Edge edge) {
    const Guarded out(grid, dtype(), edge, blank);
    in_place (*out)(ellipsis) = x + sum(x, 1, {.dtype = dtype(), .keepdims = true});
    expect_cells(
        *out, [&](auto i, auto j) { return pattern(i, j) + pattern_sum(i, 0, 1, grid.columns); });
  });
}

TEST_P(GuardPages, TiledTransposes) {
  on_each({by_columns(17, 129), by_columns(67, 259)},
          [](const Array& x, const Grid& grid, Edge edge) {
            const Guarded out(stepped(grid.rows, grid.columns, 1), dtype(), edge, blank);
            in_place (*out)(ellipsis) += x;
            expect_cells(*out, [](auto i, auto j) { return 9 + pattern(i, j); });
            in_place(x)(ellipsis) = *out * 2;
            expect_cells(x, [](auto i, auto j) { return 18 + 2 * pattern(i, j); });
          });
}

TEST_P(GuardPages, Reductions) {
  on_each(with_steps({1, -1, 3}), [](const Array& x, const Grid& grid, Edge /*edge*/) {
    expect_cells(sum(x, 1, {.keepdims = true}),
                 [&](auto i, auto) { return pattern_sum(i, 0, 1, grid.columns); });
    expect_cells(sum(x, 0, {.keepdims = true}),
                 [&](auto, auto j) { return pattern_sum(0, j, grid.rows, 1); });
    expect_cells(argmax(x, 1, true), [](auto i, auto) {
      std::int64_t j = 0;
      while (pattern(i, j) != 3) ++j;
      return static_cast<double>(j);
    });
  });
}

TEST_P(GuardPages, ReductionsInTwoStages) {
  on_each({stepped(131, 515, 1)}, [](const Array& x, const Grid& grid, Edge /*edge*/) {
    const DType wide = promote_types(dtype(), float32);
    EXPECT_EQ(real(sum(x, {}, {.dtype = wide})).item<double>(),
              pattern_sum(0, 0, grid.rows, grid.columns));
    expect_cells(sum(x, 0, {.keepdims = true}),
                 [&](auto, auto j) { return pattern_sum(0, j, grid.rows, 1); });
  });
}

TEST_P(GuardPages, RowsThatAreReadInSeveralPasses) {
  on_each(with_steps({1}), [](const Array& x, const Grid& /*grid*/, Edge /*edge*/) {
    const Array e = exp2(astype(real(x), float32));
    expect_cells(rint(8 * e / max(e, 1, {.keepdims = true})),
                 [](auto i, auto j) { return 1 << static_cast<int>(pattern(i, j)); });
  });
}

TEST_P(GuardPages, Scans) {
  on_each(with_steps({1, -1}), [](const Array& x, const Grid& /*grid*/, Edge /*edge*/) {
    expect_cells(cumsum(x, 1), [](auto i, auto j) { return pattern_sum(i, 0, 1, j + 1); });
    expect_cells(cumsum(x, 0), [](auto i, auto j) { return pattern_sum(0, j, i + 1, 1); });
  });
}

TEST_P(GuardPages, GathersAndScatters) {
  on_each(with_steps({1, -1}), [](const Array& x, const Grid& grid, Edge edge) {
    const auto mirror = [&](auto, auto j) { return static_cast<double>(grid.columns - 1 - j); };
    const auto mirrored = [&](auto i, auto j) { return pattern(i, grid.columns - 1 - j); };
    const Guarded positions(stepped(1, grid.columns, 1), int64, edge, mirror);
    const Array picks = (*positions)(0);
    expect_cells(x(span, picks), mirrored);

    const Guarded out(grid, dtype(), edge, blank);
    (*out)(span, picks) = x;
    expect_cells(*out, mirrored);
    const Index where[] = {span, picks};
    find_ufunc("add")->at(*out, where, x);
    expect_cells(*out, [&](auto i, auto j) { return 2 * mirrored(i, j); });
  });
}

TEST_P(GuardPages, Masks) {
  on_each(with_steps({1}), [](const Array& x, const Grid& grid, Edge edge) {
    const Guarded mask(grid, bool_, edge, [](auto i, auto j) { return pattern(i, j) != 1; });
    std::vector<double> kept = grid.tabulate(pattern);
    std::erase(kept, 1.0);
    EXPECT_EQ(real(x(*mask)).to_vector<double>(), kept);
    setitem(in_place(x), {*mask}, 5);
    expect_cells(x, [](auto i, auto j) { return pattern(i, j) != 1 ? 5 : 1; });
  });
}

// For floats this is OpenBLAS or our own small routines, which escape the sanitizers or use SIMD.
TEST_P(GuardPages, Products) {
  on_each(with_steps({1}), [](const Array& x, const Grid& grid, Edge edge) {
    const auto every_other = [](auto, auto j) { return static_cast<double>(j % 2); };
    const Guarded vector(stepped(1, grid.columns, 1), dtype(), edge, every_other);
    expect_cells(matmul(x, (*vector)(0))(span, newaxis), [&](auto i, auto) {
      double total = 0;
      for (std::int64_t j = 1; j < grid.columns; j += 2) total += pattern(i, j);
      return total;
    });
    const Guarded all_ones(stepped(1, grid.rows, 1), dtype(), edge, [](auto, auto) { return 1; });
    expect_cells(matmul((*all_ones)(0), x)(newaxis),
                 [&](auto, auto j) { return pattern_sum(0, j, grid.rows, 1); });
  });
}

INSTANTIATE_TEST_SUITE_P(
    Interpreted, GuardPages,
    testing::Combine(testing::Values("never"),
                     testing::Values(uint8, float16, float32, int64, complex128)),
    [](const auto& test) { return std::string(name(std::get<1>(test.param))); });
INSTANTIATE_TEST_SUITE_P(
    Compiled, GuardPages,
    testing::Combine(testing::Values("always"),
                     testing::Values(uint8, float16, float32, int64, complex128)),
    [](const auto& test) { return std::string(name(std::get<1>(test.param))); });

}  // namespace
}  // namespace lazyfire
