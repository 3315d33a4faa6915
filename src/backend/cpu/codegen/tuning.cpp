#include "backend/cpu/codegen/tuning.h"

#include <algorithm>

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr std::uint32_t streaming_bit = 1;
constexpr std::uint32_t columns_bit = 2;

ir::Size stride_along(const ir::Access& access, int loop, const Workload& workload) {
  const auto term = std::ranges::find(access.terms, loop, &ir::Term::loop);
  if (term == access.terms.end()) return 0;
  return term->slot == ir::none ? term->factor : workload.arguments[term->slot] * term->factor;
}

// An ordinary store first reads the line that it overwrites, which is a third of a copy's traffic.
bool is_worth_streaming(const ir::Stage& stage, const Workload& workload) {
  constexpr std::int64_t beyond_caches = std::int64_t{48} << 20;
  constexpr std::int64_t shortest_row_bytes = 2048;
  constexpr std::int64_t longest_step = 4;  // beyond which it runs in tiles
  const int row = stage.parallel;
  const ir::Instruction& last = stage.code.back();
  const ir::Access& model = stage.accesses[last.access];
  if (workload.writes_in_place || is_complex(last.dtype) || workload.bytes_moved < beyond_caches ||
      stride_along(model, row, workload) != 1 ||
      workload.arguments[stage.loops[row].extent] * itemsize(last.dtype) < shortest_row_bytes) {
    return false;
  }
  return std::ranges::all_of(stage.code, [&](const ir::Instruction& instruction) {
    if (instruction.access == ir::none) return instruction.inner == ir::none;
    const ir::Access& access = stage.accesses[instruction.access];
    if (instruction.op != Op::Store)
      return magnitude(stride_along(access, row, workload)) <= longest_step;
    bool is_alike = instruction.dtype == last.dtype && instruction.immediate == last.immediate &&
                    workload.arguments[access.base] == workload.arguments[model.base];
    for (int loop = 1; loop <= row && is_alike; ++loop) {
      is_alike = stride_along(access, loop, workload) == stride_along(model, loop, workload);
    }
    return is_alike;
  });
}

// Tiles pay sooner for elements of four bytes: wider ones gain less from vectors, and narrower ones
// do not fill them.
bool has_column_load(const ir::Stage& stage, const Workload& workload) {
  if (stage.parallel < 2 || std::ssize(stage.loops) > stage.parallel + 1) return false;
  return std::ranges::any_of(stage.code, [&](const ir::Instruction& load) {
    return load.op == Op::Load &&
           magnitude(stride_along(stage.accesses[load.access], stage.parallel, workload)) >=
               (itemsize(load.dtype) == 4 ? 8 : 16);
  });
}

}  // namespace

std::uint32_t choose_tuning(const ir::Stage& stage, const Workload& workload) {
  return (is_worth_streaming(stage, workload) ? streaming_bit : 0) |
         (has_column_load(stage, workload) ? columns_bit : 0);
}

bool streams_results(const ir::Stage& stage) {
  return (stage.tuning & streaming_bit) != 0;
}

bool reads_columns(const ir::Stage& stage) {
  return (stage.tuning & columns_bit) != 0;
}

}  // namespace lazyfire::detail::cpu_backend
