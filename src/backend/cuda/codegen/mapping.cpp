#include "backend/cuda/codegen/mapping.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/cuda/source.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int vector_bytes = 16;

/// With this many threads per multiprocessor, memory latency is mostly hidden.
constexpr std::int64_t busy_threads = 1024;

/// Beyond this cost, in the op table's units, arithmetic hides the loads and copies of the body
/// would only lengthen the compilation.
constexpr int most_unrolled_cost = 640;

/// A loop up to this long is not worth a team.
constexpr std::int64_t short_loop = 32;

/// Four tiles of float64 stay within the 48 KiB of shared memory that every block may have.
constexpr std::size_t most_tiles = 4;

/// With this many registers for kept values, a multiprocessor still holds several blocks.
constexpr int most_kept_words = 64;
constexpr int most_turns = 8;

/// A row in registers is unrolled, which this bounds.
constexpr int most_cost_in_turns = 6000;

/// 32-bit indices stay this far below their limit, so that no step past an end overflows.
constexpr double narrow_limit = 0x1p31 - 0x1p20;

bool is_unit(const ir::Term* term) {
  return term != nullptr && term->slot == ir::none && term->factor == 1;
}

std::int64_t stride_of(const ir::Term& term, std::span<const std::uint64_t> arguments) {
  return term.factor *
         (term.slot == ir::none ? 1 : static_cast<std::int64_t>(arguments[term.slot]));
}

int team_for(std::int64_t threads, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(threads, 1, most))));
}

}  // namespace

const ir::Term* term_along(const ir::Access& access, int loop) {
  for (const ir::Term& term : access.terms) {
    if (term.loop == loop) return &term;
  }
  return nullptr;
}

bool is_indexed(const ir::Instruction& instruction) {
  return instruction.operands[instruction.op == Op::Store ? 1 : 0] != ir::none;
}

StageMapper::StageMapper(const ir::Stage& stage) : stage_(stage) {
  survey(0);
  // Writes of one value agree, whichever comes last.
  if (contested_stores_.size() == 1) {
    const ir::Instruction& value = stage.code[stage.code[contested_stores_[0]].operands[0]];
    if (value.op == Op::Constant || value.op == Op::Argument) contested_stores_.clear();
  }
  if (stage.scatters || stage.parallel == 0) return;
  thread_lanes_ = count_thread_lanes();
  if (top_loops_.empty()) {
    find_tiles();
    find_kept_in_tiles();
  } else {
    find_kept_in_rows();
  }
}

bool StageMapper::is_leaf(int block) const {
  const auto& items = stage_.blocks[block].items;
  return std::none_of(items.begin(), items.end(),
                      [](const ir::Block::Item& item) { return item.block != ir::none; });
}

void StageMapper::survey(int block) {
  if (block > stage_.parallel && is_leaf(block)) leaf_loops_.push_back(stage_.blocks[block].loop);
  for (const ir::Block::Item& item : stage_.blocks[block].items) {
    if (item.block != ir::none) {
      if (block == stage_.parallel) top_loops_.push_back(stage_.blocks[item.block].loop);
      survey(item.block);
      continue;
    }
    const ir::Instruction& instruction = stage_.code[item.instruction];
    if (block >= stage_.parallel) cost_ += info(instruction.op).cost;
    if (instruction.op == Op::Scan) scans_.push_back(item.instruction);
    if (instruction.op == Op::Load || instruction.op == Op::Store) {
      memory_instructions_.push_back(item.instruction);
    }
    if (instruction.op == Op::Store && instruction.combine == Op::Copy && is_indexed(instruction)) {
      contested_stores_.push_back(item.instruction);
    }
  }
}

void StageMapper::find_tiles() {
  for (const int id : memory_instructions_) {
    const ir::Instruction& load = stage_.code[id];
    if (load.op == Op::Store || tiled_loads_.size() == most_tiles) return;
    const ir::Access& access = stage_.accesses[load.access];
    const ir::Term* across = term_along(access, stage_.parallel);
    if (is_indexed(load) || across == nullptr || across->slot == ir::none) continue;
    for (const ir::Term& term : access.terms) {
      if (term.slot != ir::none || (tile_loop_ != ir::none && tile_loop_ != term.loop)) continue;
      tile_loop_ = term.loop;
      tiled_loads_.push_back(id);
      break;
    }
  }
}

void StageMapper::find_kept_in_tiles() {
  constexpr std::size_t most_kept = 8;
  kept_ = tiled_loads_;
  for (const int id : memory_instructions_) {
    const ir::Instruction& load = stage_.code[id];
    if (load.op == Op::Store || kept_.size() == most_kept) return;
    if (load.loop == stage_.parallel && !is_indexed(load) && std::ranges::count(kept_, id) == 0)
      kept_.push_back(id);
  }
}

// These are what the passes over one row load, and the costly values that they would repeat.
void StageMapper::find_kept_in_rows() {
  const int row = top_loops_[0];
  if (top_loops_ != leaf_loops_ || std::ranges::count(top_loops_, row) != std::ssize(top_loops_) ||
      stage_.loops[row].chunk != ir::none || !scans_.empty() || stage_.may_park) {
    return;
  }
  std::vector<int> passes(stage_.code.size());
  for (const ir::Block& block : stage_.blocks) {
    for (const ir::Block::Item& item : block.items) {
      if (block.loop == row) ++passes[item.instruction];
    }
  }
  for (int id = 0; id < std::ssize(passes); ++id) {
    const ir::Instruction& value = stage_.code[id];
    if (value.op == Op::Load ? passes[id] > 0 && !is_indexed(value)
                             : passes[id] > 1 && info(value.op).cost >= info(Op::Exp).cost) {
      kept_.push_back(id);
    }
  }
}

int StageMapper::count_turns(Arguments arguments, int team) const {
  if (kept_.empty() || top_loops_.empty()) return 0;
  const std::int64_t columns = length(arguments, top_loops_[0]);
  const int turns =
      team_for(ceiling_ratio(columns, std::int64_t{team} * team_lanes), 2 * most_turns);
  int words = 0;
  for (const int id : kept_) words += std::max(1, itemsize(stage_.code[id].dtype) / 4);
  const bool fits = columns % team_lanes == 0 && turns <= most_turns &&
                    turns * team_lanes * words <= most_kept_words &&
                    turns * team_lanes * cost_ <= most_cost_in_turns;
  // One pass gains only more loads at a time than its loop would have.
  return fits && (top_loops_.size() > 1 || turns > 2) ? turns : 0;
}

int StageMapper::count_thread_lanes() const {
  // The lanes of a thread share their inner loops, whose bounds differ from part to part.
  const bool chunked = std::any_of(stage_.loops.begin(), stage_.loops.end(),
                                   [](const ir::Loop& loop) { return loop.chunk != ir::none; });
  if (chunked && stage_.parallel == 1) return 1;
  int widest = 1;
  for (const int id : memory_instructions_) {
    const ir::Instruction& instruction = stage_.code[id];
    if (term_along(stage_.accesses[instruction.access], stage_.parallel) != nullptr) {
      widest = std::max(widest, itemsize(instruction.dtype));
    }
  }
  int lanes = vector_bytes / widest;
  while (lanes > 1 && lanes * cost_ > most_unrolled_cost) lanes /= 2;
  return lanes;
}

bool StageMapper::is_packable(const ir::Instruction& instruction, int loop, int lanes) const {
  return !is_indexed(instruction) && instruction.combine == Op::Copy &&
         is_unit(term_along(stage_.accesses[instruction.access], loop)) &&
         instruction.immediate % std::min(lanes, vector_bytes / itemsize(instruction.dtype)) == 0;
}

bool StageMapper::all_packable(int loop, int lanes) const {
  return std::all_of(memory_instructions_.begin(), memory_instructions_.end(), [&](int id) {
    const ir::Instruction& instruction = stage_.code[id];
    return term_along(stage_.accesses[instruction.access], loop) == nullptr ||
           is_packable(instruction, loop, lanes);
  });
}

bool StageMapper::is_aligned(Arguments arguments, int loop, int lanes) const {
  const int chunk = stage_.loops[loop].chunk;
  if (chunk != ir::none && arguments[chunk] % lanes != 0) return false;
  for (const int id : memory_instructions_) {
    const ir::Instruction& instruction = stage_.code[id];
    if (!is_packable(instruction, loop, lanes)) continue;
    const ir::Access& access = stage_.accesses[instruction.access];
    const int size = itemsize(instruction.dtype);
    const int alignment = std::min(vector_bytes, lanes * size);
    if (arguments[access.base] % alignment != 0) return false;
    for (const ir::Term& term : access.terms) {
      if (term.loop != loop && stride_of(term, arguments) * size % alignment != 0) return false;
    }
  }
  return true;
}

bool StageMapper::leaves_pack(Arguments arguments) const {
  return team_lanes * cost_ <= most_unrolled_cost &&
         std::all_of(leaf_loops_.begin(), leaf_loops_.end(), [&](int loop) {
           return arguments.empty() || is_aligned(arguments, loop, team_lanes);
         });
}

bool StageMapper::needs_wide_indices(Arguments arguments) const {
  const auto extent = [&](int loop) {
    return static_cast<double>(arguments[stage_.loops[loop].extent]);
  };
  for (int loop = 1; loop < std::ssize(stage_.loops); ++loop) {
    const int chunk = stage_.loops[loop].chunk;
    const double overshoot = chunk == ir::none ? 0 : static_cast<double>(arguments[chunk]);
    if (extent(loop) + overshoot >= narrow_limit) return true;
  }
  for (const ir::Instruction& instruction : stage_.code) {
    if (instruction.access == ir::none) continue;
    double reach = std::abs(static_cast<double>(instruction.immediate));
    for (const ir::Term& term : stage_.accesses[instruction.access].terms) {
      reach += std::abs(static_cast<double>(stride_of(term, arguments))) * extent(term.loop);
    }
    if (reach >= narrow_limit) return true;
  }
  return false;
}

std::int64_t StageMapper::length(Arguments arguments, int loop) const {
  const ir::Loop& bounds = stage_.loops[loop];
  return static_cast<std::int64_t>(
      arguments[bounds.chunk == ir::none ? bounds.extent : bounds.chunk]);
}

std::int64_t StageMapper::longest(Arguments arguments, const std::vector<int>& loops) const {
  std::int64_t result = 0;
  for (const int loop : loops) result = std::max(result, length(arguments, loop));
  return result;
}

Placement StageMapper::place_threads(Arguments arguments, std::int64_t rows,
                                     int multiprocessors) const {
  Placement placement{.variant = {}, .items = rows};
  // Small work keeps to the plainest variant, which is also the quickest to compile.
  if (stage_.parallel == 0 || rows < multiprocessors * busy_threads) return placement;
  const std::int64_t columns = length(arguments, stage_.parallel);
  if (tile_loop_ != ir::none) {
    const std::int64_t height = length(arguments, tile_loop_);
    if (std::min(height, columns) >= tile_side / 2) {
      placement.variant.mapping = Mapping::Tile;
      placement.items = rows / columns / height * ceiling_ratio(columns, tile_side) *
                        ceiling_ratio(height, tile_side);
      return placement;
    }
  }
  if (thread_lanes_ == 1) return placement;
  const bool packed = all_packable(stage_.parallel, thread_lanes_) &&
                      is_aligned(arguments, stage_.parallel, thread_lanes_);
  const int lanes = packed ? thread_lanes_ : std::min(thread_lanes_, team_lanes);
  // Unpacked lanes lie far apart, and a warp's accesses coalesce only if the row is long.
  if (packed ? columns >= lanes
             : top_loops_.empty() && columns >= std::int64_t{lanes} * warp_size) {
    placement.variant.lanes = lanes;
    placement.variant.packed = packed;
    placement.items = rows / columns * ceiling_ratio(columns, lanes);
  }
  return placement;
}

Placement StageMapper::place_teams(Arguments arguments, std::int64_t rows,
                                   int multiprocessors) const {
  const std::int64_t inner = longest(arguments, leaf_loops_);
  const std::int64_t outer = longest(arguments, top_loops_);
  const bool is_busy = rows >= multiprocessors * busy_threads;
  const bool outside = outer > inner && (inner <= short_loop || stage_.lanes_outside);
  Placement placement{.variant = {}, .items = rows};
  placement.variant.mapping = outside ? Mapping::OuterTeam : Mapping::InnerTeam;
  placement.variant.packed = !outside && leaves_pack(arguments);

  // A thread takes four turns, to repay the fold across the team, unless the device would idle.
  // Eight threads with four float32 each fill a cache line.
  const std::int64_t turns = outside ? outer : ceiling_ratio(inner, team_lanes);
  const std::int64_t thrifty = std::max(turns / 4, std::min<std::int64_t>(turns, 8));
  const std::int64_t to_fill = is_busy ? 1 : multiprocessors * busy_threads / rows;
  placement.team = std::max(team_for(thrifty, largest_team / 2),
                            team_for(std::min(turns, to_fill), largest_team));
  if (placement.variant.packed && rows * placement.team >= multiprocessors * busy_threads) {
    placement.variant.turns = count_turns(arguments, placement.team);
  }
  return placement;
}

Placement StageMapper::place_scan(Arguments arguments, std::int64_t rows,
                                  int multiprocessors) const {
  constexpr std::int64_t stride = std::int64_t{warp_size} * team_lanes;
  constexpr std::int64_t shortest_segment = 8 * stride;
  const std::int64_t extent = longest(arguments, top_loops_);
  const std::int64_t wanted = ceiling_ratio(multiprocessors * busy_threads / warp_size, rows);
  Placement placement{.variant = {.mapping = Mapping::ScanTeam}, .team = warp_size};
  placement.variant.packed = leaves_pack(arguments);
  placement.segment_length =
      std::max(shortest_segment, ceiling_ratio(ceiling_ratio(extent, wanted), stride) * stride);
  placement.segments = ceiling_ratio(extent, placement.segment_length);
  placement.items = rows * placement.segments;
  return placement;
}

Placement StageMapper::place(Arguments arguments, int multiprocessors) const {
  std::int64_t rows = 1;
  for (int loop = 1; loop <= stage_.parallel; ++loop) rows *= length(arguments, loop);
  const std::int64_t depth =
      std::max(longest(arguments, top_loops_), longest(arguments, leaf_loops_));

  // Columns get a thread each, unless there are too few of them to occupy the device.
  const bool columns =
      stage_.lanes_outside && rows >= std::int64_t{multiprocessors} * 2 * warp_size;
  const bool serial = stage_.lanes_outside || !scans_.empty() ? columns || depth <= short_loop
                                                              : depth <= team_lanes;
  const bool in_order = stage_.scatters || std::ranges::any_of(stage_.code, ir::is_float_product);
  Placement placement = serial || in_order ? place_threads(arguments, rows, multiprocessors)
                        : scans_.empty()   ? place_teams(arguments, rows, multiprocessors)
                                           : place_scan(arguments, rows, multiprocessors);
  placement.variant.wide = needs_wide_indices(arguments) ||
                           static_cast<double>(std::max(rows, placement.items)) >= narrow_limit;
  return placement;
}

Variant StageMapper::typical() const {
  if (!top_loops_.empty() && !stage_.lanes_outside && !stage_.scatters) {
    return {.mapping = scans_.empty() ? Mapping::InnerTeam : Mapping::ScanTeam,
            .packed = leaves_pack({})};
  }
  if (tile_loop_ != ir::none) return {.mapping = Mapping::Tile};
  if (thread_lanes_ > 1 && all_packable(stage_.parallel, thread_lanes_)) {
    return {.lanes = thread_lanes_, .packed = true};
  }
  return {.lanes = top_loops_.empty() ? std::min(thread_lanes_, team_lanes) : 1};
}

std::int64_t split_reduction(std::int64_t results, std::int64_t folded, bool lanes_outside,
                             int multiprocessors) {
  // A column's part goes to a thread, and a row's to a block. Either way there are several times
  // as many as run at once, so that the last wave is a small share of the whole.
  const std::int64_t wanted = multiprocessors * (lanes_outside ? 8 * busy_threads : 32);
  const std::int64_t shortest_part = lanes_outside ? 64 : 8192;
  if (results * 4 >= wanted) return 1;
  return std::max<std::int64_t>(1, std::min(wanted / results, folded / shortest_part));
}

}  // namespace lazyfire::detail::cuda_backend
