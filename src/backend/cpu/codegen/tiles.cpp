// Walking down a column touches one cache line per element, and when the stride is a power of two
// those lines compete for a few cache sets. So a tile of such an operand is transposed into a
// buffer, and the kernel reads whole vectors from that instead.
#include "backend/cpu/codegen/tiles.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend/cpu/codegen/transpose.h"
#include "backend/cpu/codegen/tuning.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::int64_t least_transposed_stride = 16;

// A megabyte in all. Narrower tiles would fit a nearer cache, but they cut the rows of the other
// operands into runs too short for the hardware to fetch ahead, which costs more.
constexpr std::int64_t packed_run_bytes = 512;
constexpr std::int64_t packed_columns = 2048;
constexpr std::size_t most_packed = 4;

// Without packing, only a narrow tile stays in the cache.
constexpr std::int64_t unpacked_rows = 64;
constexpr std::int64_t unpacked_columns = 16;

bool is_elementwise_grid(const ir::Stage& stage) {
  return stage.parallel >= 2 && std::ssize(stage.blocks) <= stage.parallel + 1 && !stage.scatters;
}

}  // namespace

bool is_packable(const ir::Stage& stage, const ir::Instruction& instruction) {
  if (!is_elementwise_grid(stage) || instruction.op != Op::Load ||
      instruction.operands[0] != ir::none) {
    return false;
  }
  const std::vector<ir::Term>& terms = stage.accesses[instruction.access].terms;
  if (terms.size() != 2) return false;
  const ir::Term& row = terms.front();
  const ir::Term& column = terms.back();
  return row.slot == ir::none && column.slot != ir::none && column.loop == stage.parallel &&
         row.factor == column.factor && instruction.immediate >= 0 &&
         instruction.immediate < row.factor;
}

Tiling::Tiling(const ir::Stage& stage, std::span<const std::uint64_t> arguments)
    : arguments_(arguments), column_loop_(stage.parallel) {
  constexpr std::uint64_t fewest_columns = 128;
  if (!is_elementwise_grid(stage) || arguments[stage.loops[column_loop_].extent] < fewest_columns) {
    return;
  }
  const auto stride = [&](const ir::Term& term) {
    return std::abs(term.factor *
                    static_cast<std::int64_t>(term.slot == ir::none ? 1 : arguments[term.slot]));
  };
  bool walks_far = false;
  for (const ir::Instruction& instruction : stage.code) {
    if (instruction.op != Op::Load && instruction.op != Op::Store) continue;
    const std::vector<ir::Term>& terms = stage.accesses[instruction.access].terms;
    if (terms.empty() || terms.back().loop != column_loop_) continue;
    const bool is_far = stride(terms.back()) >= least_transposed_stride;
    const bool repays_packing = reads_columns(stage) && is_packable(stage, instruction);
    if (!is_far && (walks_far || !repays_packing)) continue;
    for (const ir::Term& term : terms) {
      if (stride(term) > 2) continue;
      row_loop_ = term.loop;
      walks_far |= is_far;
    }
  }
  if (row_loop_ != 0) choose_packed(stage);
  if (packed_.empty() && !walks_far) row_loop_ = 0;
}

// All or nothing, because accesses may share the argument that holds their stride.
void Tiling::choose_packed(const ir::Stage& stage) {
  for (const ir::Instruction& instruction : stage.code) {
    if (instruction.access == ir::none || instruction.op == Op::Iota) continue;
    const ir::Access& access = stage.accesses[instruction.access];
    if (access.terms.empty()) continue;
    const ir::Term& row = access.terms.front();
    const ir::Term& column = access.terms.back();
    if (access.terms.size() == 1 || column.loop != column_loop_ || column.slot == ir::none)
      continue;
    if (!is_packable(stage, instruction) || row.loop != row_loop_ ||
        packed_.size() == most_packed) {
      return packed_.clear();
    }
    if (std::none_of(packed_.begin(), packed_.end(),
                     [&](Packed p) { return p.base == access.base; })) {
      packed_.push_back({access.base, column.slot, itemsize(instruction.dtype) * row.factor});
    }
  }
}

void Tiling::run(StageFunction function, std::int64_t* ranges) const {
  std::int64_t height = unpacked_rows;
  std::int64_t width = unpacked_columns;
  if (!packed_.empty()) {
    height = packed_run_bytes / widest_packed();
    width = packed_columns / static_cast<std::int64_t>(std::bit_ceil(packed_.size()));
  }
  std::int64_t* rows = &ranges[2 * row_loop_ - 2];
  std::int64_t* columns = &ranges[2 * column_loop_ - 2];
  const std::int64_t first_row = rows[0];
  const std::int64_t last_row = rows[1];
  const std::int64_t first_column = columns[0];
  const std::int64_t last_column = columns[1];
  for (std::int64_t row = first_row; row < last_row; row += height) {
    for (std::int64_t column = first_column; column < last_column; column += width) {
      rows[0] = row;
      rows[1] = std::min(last_row, row + height);
      columns[0] = column;
      columns[1] = std::min(last_column, column + width);
      if (packed_.empty()) {
        function(arguments_.data(), ranges);
      } else {
        run_packed(function, ranges);
      }
    }
  }
}

std::int64_t Tiling::widest_packed() const {
  std::int64_t bytes = 1;
  for (const Packed& operand : packed_) bytes = std::max(bytes, operand.element_bytes);
  return bytes;
}

// A row at a time, since the step from one row of an operand to the next is compiled in.
void Tiling::run_packed(StageFunction function, std::int64_t* ranges) const {
  std::int64_t* rows = &ranges[2 * row_loop_ - 2];
  const std::int64_t first_row = rows[0];
  const std::int64_t height = rows[1] - first_row;
  const std::int64_t first_column = ranges[2 * column_loop_ - 2];
  const std::int64_t width = ranges[2 * column_loop_ - 1] - first_column;
  // An odd number of cache lines spreads a column over all the cache sets.
  const std::int64_t pitch =
      ((width * widest_packed() + cache_line - 1) / cache_line | 1) * cache_line;

  thread_local std::vector<char> buffer;
  thread_local std::vector<std::uint64_t> arguments;
  buffer.resize(std::max(buffer.size(), packed_.size() * height * pitch + cache_line));
  arguments.assign(arguments_.begin(), arguments_.end());
  char* tile = buffer.data() + -reinterpret_cast<std::uintptr_t>(buffer.data()) % cache_line;
  for (const Packed& operand : packed_) {
    const std::int64_t size = operand.element_bytes;
    const std::int64_t stride = static_cast<std::int64_t>(arguments_[operand.stride]) * size;
    const char* source = reinterpret_cast<const char*>(arguments_[operand.base]);
    transpose_into({source + first_row * size + first_column * stride, width, height, stride, size},
                   tile, pitch);
    arguments[operand.base] =
        reinterpret_cast<std::uintptr_t>(tile) - (first_row + first_column) * size;
    arguments[operand.stride] = 1;
    tile += height * pitch;
  }
  for (; rows[0] < first_row + height; ++rows[0]) {
    rows[1] = rows[0] + 1;
    function(arguments.data(), ranges);
    for (const Packed& operand : packed_) arguments[operand.base] += pitch - operand.element_bytes;
  }
}

}  // namespace lazyfire::detail::cpu_backend
