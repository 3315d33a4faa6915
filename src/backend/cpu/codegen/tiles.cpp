// Walking down a column touches one cache line per element, and when the stride is a power of two
// those lines compete for a few cache sets. So a tile of such an operand is copied, a whole run at
// a time, into a buffer with a harmless stride, and the kernel reads that instead.
#include "backend/cpu/codegen/tiles.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::int64_t cache_line = 64;
constexpr std::int64_t least_transposed_stride = 16;

constexpr std::int64_t packed_run_bytes = 512;
constexpr std::int64_t packed_pitch = packed_run_bytes + cache_line;
constexpr std::int64_t packed_columns = 256;
constexpr std::size_t most_packed = 4;

// Without packing, only a narrow tile stays in the cache.
constexpr std::int64_t unpacked_rows = 64;
constexpr std::int64_t unpacked_columns = 16;

}  // namespace

Tiling::Tiling(const ir::Stage& stage, std::span<const std::uint64_t> arguments)
    : arguments_(arguments), column_loop_(stage.parallel) {
  constexpr std::uint64_t fewest_columns = 128;
  if (stage.parallel < 2 || std::ssize(stage.blocks) > stage.parallel + 1 || stage.scatters ||
      arguments[stage.loops[column_loop_].extent] < fewest_columns) {
    return;
  }
  const auto stride = [&](const ir::Term& term) {
    return std::abs(term.factor *
                    static_cast<std::int64_t>(term.slot == ir::none ? 1 : arguments[term.slot]));
  };
  for (const ir::Instruction& instruction : stage.code) {
    if (instruction.op != Op::Load && instruction.op != Op::Store) continue;
    const std::vector<ir::Term>& terms = stage.accesses[instruction.access].terms;
    if (terms.empty() || terms.back().loop != column_loop_ ||
        stride(terms.back()) < least_transposed_stride) {
      continue;
    }
    for (const ir::Term& term : terms) {
      if (stride(term) <= 2) row_loop_ = term.loop;
    }
  }
  if (row_loop_ != 0) choose_packed(stage);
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
    const bool is_plain_load = instruction.op == Op::Load && instruction.operands[0] == ir::none &&
                               instruction.immediate >= 0 && instruction.immediate < row.factor;
    if (!is_plain_load || access.terms.size() != 2 || row.loop != row_loop_ ||
        row.slot != ir::none || row.factor != column.factor || packed_.size() == most_packed) {
      return packed_.clear();
    }
    if (std::none_of(packed_.begin(), packed_.end(),
                     [&](Packed p) { return p.base == access.base; })) {
      packed_.push_back({access.base, column.slot, itemsize(instruction.dtype) * row.factor});
    }
  }
}

void Tiling::run(StageFunction function, std::int64_t* ranges) const {
  std::int64_t height = packed_.empty() ? unpacked_rows : packed_run_bytes;
  for (const Packed& operand : packed_)
    height = std::min(height, packed_run_bytes / operand.element_bytes);
  const std::int64_t width = packed_.empty() ? unpacked_columns : packed_columns;
  std::vector<std::uint64_t> arguments(arguments_.begin(), arguments_.end());
  thread_local std::vector<char> buffers;
  buffers.resize(std::max(buffers.size(), packed_.size() * packed_columns * packed_pitch));

  std::int64_t* rows = &ranges[2 * row_loop_ - 2];
  std::int64_t* columns = &ranges[2 * column_loop_ - 2];
  const auto pack = [&](const Packed& operand, char* buffer) {
    const std::int64_t size = operand.element_bytes;
    const std::int64_t pitch = static_cast<std::int64_t>(arguments_[operand.stride]) * size;
    const char* source = reinterpret_cast<const char*>(arguments_[operand.base]) + rows[0] * size;
    for (std::int64_t column = columns[0]; column < columns[1]; ++column) {
      std::memcpy(buffer + (column - columns[0]) * packed_pitch, source + column * pitch,
                  (rows[1] - rows[0]) * size);
    }
    arguments[operand.base] =
        reinterpret_cast<std::uintptr_t>(buffer) - rows[0] * size - columns[0] * packed_pitch;
    arguments[operand.stride] = packed_pitch / size;
  };
  const std::int64_t last_row = rows[1];
  const std::int64_t first_column = columns[0];
  const std::int64_t last_column = columns[1];
  for (; rows[0] < last_row; rows[0] += height) {
    rows[1] = std::min(last_row, rows[0] + height);
    for (columns[0] = first_column; columns[0] < last_column; columns[0] += width) {
      columns[1] = std::min(last_column, columns[0] + width);
      for (std::size_t i = 0; i < packed_.size(); ++i)
        pack(packed_[i], &buffers[i * packed_columns * packed_pitch]);
      function(arguments.data(), ranges);
    }
  }
}

}  // namespace lazyfire::detail::cpu_backend
