#include "backend/cuda/codegen/emitter.h"

#include <algorithm>

#include "backend/cuda/codegen/cooperation.h"
#include "backend/cuda/codegen/expression.h"
#include "backend/cuda/codegen/statements.h"

namespace lazyfire::detail::cuda_backend {
namespace {

/// Writes the loops of one stage. In the team mappings, whatever lies outside a shared-out loop is
/// computed alike by all threads of the team, and stored by the first.
class LoopWriter {
 public:
  LoopWriter(Source& source, const StageMapper& mapper, Variant variant)
      : source_(source),
        mapper_(mapper),
        stage_(mapper.stage()),
        variant_(variant),
        statements_(source, mapper, variant),
        index_(statements_.index_type()),
        folded_in_shares_(stage_.code.size()) {}

  ParameterList write(const std::string& name) {
    switch (variant_.mapping) {
      case Mapping::Thread: write_threads(); break;
      case Mapping::Tile: write_tiles(); break;
      default: write_teams(); break;
    }
    const int most_threads =
        variant_.mapping == Mapping::Tile ? tile_side * tile_rows : largest_team;
    const std::string bounds = variant_.mapping == Mapping::Thread
                                   ? ""
                                   : fmt::format(" __launch_bounds__({})", most_threads);
    source_.end_function(fmt::format("extern \"C\" __global__ void{} {}({})", bounds, name,
                                     statements_.declarations()));
    return statements_.parameters();
  }

 private:
  bool has_teams() const {
    return variant_.mapping != Mapping::Thread && variant_.mapping != Mapping::Tile;
  }
  std::string extent(int loop) { return statements_.size(stage_.loops[loop].extent); }

  /// Declares `item`, this thread's or team's number, and `rest`, for `take_digit`.
  void write_item(char axis) {
    const std::string first =
        mapper_.contested_stores().empty() ? "" : statements_.extra(Extra::First) + " + ";
    source_.line("const {0} item = {1}({0})blockIdx.x * ({0})blockDim.{2} + ({0})threadIdx.{2};",
                 index_, first, axis);
    source_.line("if (item >= {}) return;", statements_.extra(Extra::End));
    write_rest("item");
  }

  void write_rest(std::string_view number) {
    if (stage_.parallel == 0 && variant_.mapping != Mapping::ScanTeam) return;
    source_.line("{} rest = {};", variant_.wide ? "u64" : "u32", number);
  }

  /// Splits the fastest remaining coordinate off `rest`.
  void take_digit(const std::string& variable, const std::string& radix, bool is_slowest) {
    if (is_slowest) {
      source_.line("const {} {} = rest;", index_, variable);
      return;
    }
    source_.line("const {} {} = rest % {};", index_, variable, radix);
    source_.line("rest /= {};", radix);
  }

  void take_loop_variables(int innermost, int skipped = ir::none) {
    for (int loop = innermost; loop >= 1; --loop) {
      if (loop == skipped) continue;
      take_digit(fmt::format("i{}", loop), loop == 1 ? "" : extent(loop), loop == 1);
    }
  }

  void write_outer_blocks() {
    for (int block = 0; block < stage_.parallel; ++block) write_items(block);
  }

  void write_threads() {
    const int last = stage_.parallel;
    write_item('x');
    if (variant_.lanes == 1) {
      take_loop_variables(last);
      write_outer_blocks();
      write_items(last);
      return;
    }
    const std::string columns = extent(last);
    source_.line("const {} groups = ({} + {}) / {};", index_, columns, variant_.lanes - 1,
                 variant_.lanes);
    take_digit("group", "groups", last == 1);
    take_loop_variables(last - 1);
    write_outer_blocks();

    const std::string_view spacing = variant_.packed ? "1" : "groups";
    source_.line("{} i{} = group * {};", index_, last, variant_.packed ? variant_.lanes : 1);
    source_.open("if (i{} + {} * {} < {})", last, variant_.lanes - 1, spacing, columns);
    write_lanes(last, {last, variant_.lanes, variant_.packed, variant_.packed ? "" : spacing});
    source_.otherwise();
    source_.line("#pragma unroll 1");
    source_.open("for (; i{0} < {1}; i{0} += {2})", last, columns, spacing);
    write_items(last);
    source_.close();
    source_.close();
  }

  void write_tiles() {
    const int across = stage_.parallel;
    const int down = mapper_.tile_loop();
    write_rest("blockIdx.x");
    take_digit("tile_x", fmt::format("(({} + {}) / {})", extent(across), tile_side - 1, tile_side),
               false);
    take_digit("tile_y", fmt::format("(({} + {}) / {})", extent(down), tile_side - 1, tile_side),
               across == 2);
    take_loop_variables(across - 1, down);
    const std::vector<int>& tiled = mapper_.tiled_loads();
    for (const int id : tiled) {
      // The spare column puts the elements of a column in different banks.
      source_.line("__shared__ {} tile{}[{}][{}];", type_name(stage_.code[id].dtype), id, tile_side,
                   tile_side + 1);
    }
    statements_.keep(tile_side / tile_rows, 1);
    for (const bool is_tiled : {true, false}) {
      open_tile_pass(is_tiled);
      for (const int id : mapper_.kept()) {
        if ((std::ranges::count(tiled, id) != 0) == is_tiled) statements_.compute(id);
      }
      source_.close();
    }
    open_tile_pass(true);
    for (const int id : tiled) {
      source_.line("tile{}[row][threadIdx.x] = {};", id, StatementWriter::kept_value(id, 0));
    }
    source_.close();
    statements_.read_tiles();
    source_.line("__syncthreads();");
    open_tile_pass(false);
    write_outer_blocks();
    write_items(across);
    source_.close();
  }

  void open_turns(int turns) {
    source_.line("#pragma unroll");
    source_.open("for (i32 turn = 0; turn < {}; ++turn)", turns);
  }

  void open_tile_pass(bool is_transposed) {
    const std::string_view x = is_transposed ? "row" : "threadIdx.x";
    const std::string_view y = is_transposed ? "threadIdx.x" : "row";
    const int across = stage_.parallel;
    const int down = mapper_.tile_loop();
    open_turns(tile_side / tile_rows);
    source_.line("const u32 row = turn * {} + threadIdx.y;", tile_rows);
    source_.line("const {0} i{1} = tile_x * {2} + ({0}){3};", index_, across, tile_side, x);
    source_.line("const {0} i{1} = tile_y * {2} + ({0}){3};", index_, down, tile_side, y);
    const std::string width = extent(across);
    source_.line("if (i{} >= {} || i{} >= {}) continue;", across, width, down, extent(down));
  }

  void write_teams() {
    write_item('y');
    source_.line("const {0} member = threadIdx.x, members = blockDim.x;", index_);
    if (variant_.mapping == Mapping::ScanTeam) {
      take_digit("segment", statements_.extra(Extra::Segments), stage_.parallel == 0);
    }
    take_loop_variables(stage_.parallel);
    write_outer_blocks();
    if (variant_.turns > 0) load_row();
    write_items(stage_.parallel);
  }

  void load_row() {
    statements_.keep(variant_.turns, team_lanes);
    write_turns(stage_.code[mapper_.kept()[0]].loop, [&] {
      for (const int id : mapper_.kept()) {
        if (stage_.code[id].op == Op::Load) statements_.compute(id);
      }
    });
  }

  /// Threads take the same elements as in `write_grouped_loop`, so that sums have the same bits.
  void write_turns(int loop, FunctionRef<void()> write_body) {
    open_turns(variant_.turns);
    source_.line("const {} i{} = {} * (turn * members + member);", index_, loop, team_lanes);
    source_.line("if (i{} >= {}) continue;", loop, extent(loop));
    statements_.set_lanes({loop, team_lanes, true, {}});
    write_body();
    statements_.set_lanes({});
    source_.close();
  }

  void write_lanes(int block, Lanes lanes) {
    statements_.set_lanes(lanes);
    write_items(block);
    statements_.set_lanes({});
  }

  void write_items(int block) {
    for (const ir::Block::Item& item : stage_.blocks[block].items) {
      if (item.block != ir::none) {
        if (item.block > stage_.parallel) write_inner_block(item.block, block);
      } else if (stage_.code[item.instruction].op == Op::Store) {
        write_store(item.instruction);
      } else {
        folded_in_shares_[item.instruction] = in_share_;
        statements_.compute(item.instruction);
      }
    }
  }

  void write_store(int id) {
    const auto& contested = mapper_.contested_stores();
    const bool rehearsed =
        variant_.mapping == Mapping::ScanTeam ||
        (!contested.empty() && std::count(contested.begin(), contested.end(), id) == 0);
    std::string condition = rehearsed ? "!" + statements_.extra(Extra::Rehearsal) : "";
    if (in_scan_tail_) condition += " && live";
    if (!has_teams() || in_share_) {
      stored_in_share_ = in_share_;
      statements_.store(id, condition);
      return;
    }
    // The element may be one that the rest of the team has yet to read, or will read next.
    source_.line("{}();", team_barrier(source_));
    statements_.store(id, condition + (rehearsed ? " && " : "") + "member == 0");
    source_.line("{}();", team_barrier(source_));
  }

  struct Range {
    std::string begin;
    std::string end;
  };

  Range write_range(int block) {
    const int loop = stage_.blocks[block].loop;
    if (stage_.loops[loop].chunk == ir::none) return {"0", extent(loop)};
    return write_part(block, "i1", statements_.size(stage_.loops[loop].chunk));
  }

  Range write_part(int block, std::string_view part, const std::string& length) {
    const Range range{fmt::format("begin{}", block), fmt::format("end{}", block)};
    source_.line("const {} {} = {} * {};", index_, range.begin, part, length);
    source_.line("const {0} {1} = {2} - {3} < {4} ? {2} : {3} + {4};", index_, range.end,
                 extent(stage_.blocks[block].loop), range.begin, length);
    return range;
  }

  void write_inner_block(int block, int parent) {
    std::vector<int> folds = stage_.blocks[block].reductions;
    std::erase_if(folds, [&](int id) { return stage_.code[id].op != Op::Reduce; });
    for (const int id : folds) statements_.begin_fold(id);
    for (const ir::Block::Item& item : stage_.blocks[block].items) {
      if (item.block == ir::none && stage_.code[item.instruction].op == Op::Scan) {
        statements_.begin_fold(item.instruction);
      }
    }

    const bool shared = variant_.mapping == Mapping::InnerTeam
                            ? mapper_.is_leaf(block)
                            : has_teams() && parent == stage_.parallel;
    if (shared) {
      write_shared_loop(block, parent);
    } else {
      const Range range = write_range(block);
      const int loop = stage_.blocks[block].loop;
      source_.open("for ({0} i{1} = {2}; i{1} < {3}; ++i{1})", index_, loop, range.begin,
                   range.end);
      write_items(block);
      source_.close();
    }
    for (const int id : folds) statements_.end_fold(id, folded_in_shares_[id] && !in_share_);
  }

  void write_shared_loop(int block, int parent) {
    in_share_ = true;
    stored_in_share_ = false;
    if (variant_.mapping == Mapping::ScanTeam) {
      write_scan(block);
    } else if (variant_.turns > 0) {
      write_turns(stage_.blocks[block].loop, [&] { write_items(block); });
    } else if (mapper_.is_leaf(block)) {
      write_grouped_loop(block);
    } else {
      const Range range = write_range(block);
      source_.open("for ({0} i{1} = {2} + member; i{1} < {3}; i{1} += members)", index_,
                   stage_.blocks[block].loop, range.begin, range.end);
      write_items(block);
      source_.close();
    }
    in_share_ = false;
    const bool ends_kernel =
        parent == stage_.parallel && stage_.blocks[parent].items.back().block == block;
    if (stored_in_share_ && !ends_kernel) source_.line("{}();", team_barrier(source_));
  }

  /// Each thread takes `team_lanes` neighbours at a time: as vectors while it can, then one by one.
  void write_grouped_loop(int block) {
    const int loop = stage_.blocks[block].loop;
    const Range range = write_range(block);
    const std::string next = fmt::format("next{}", block);
    const std::string advance = fmt::format("{} += {} * members", next, team_lanes);
    source_.line("{} {} = {} + {} * member;", index_, next, range.begin, team_lanes);
    if (variant_.packed) {
      source_.line("#pragma unroll 2");
      source_.open("for (; {} + {} <= {}; {})", next, team_lanes, range.end, advance);
      source_.line("const {} i{} = {};", index_, loop, next);
      write_lanes(block, {loop, team_lanes, true, {}});
      source_.close();
    }
    source_.line("#pragma unroll 1");
    source_.open("for (; {} < {}; {})", next, range.end, advance);
    if (variant_.packed) source_.line("#pragma unroll 1");
    source_.open("for ({0} i{1} = {2}; i{1} < {2} + {3} && i{1} < {4}; ++i{1})", index_, loop, next,
                 team_lanes, range.end);
    write_items(block);
    source_.close();
    source_.close();
  }

  /// A row of several segments takes two launches. The rehearsal finds each segment's total; then
  /// each team starts from the fold of the totals before its own, always in the same order.
  void write_scan(int block) {
    const int loop = stage_.blocks[block].loop;
    const std::string rehearsal = statements_.extra(Extra::Rehearsal);
    const std::string scratch = statements_.extra(Extra::Scratch);
    const Range range = write_part(block, "segment", statements_.extra(Extra::SegmentLength));
    int position = 0;
    for (const int id : mapper_.scans()) {
      const ir::Instruction& scan = stage_.code[id];
      const DeviceFold fold = statements_.fold_of(id);
      const std::string carry = fmt::format("fold{}", id);
      source_.line("{0}* totals{1} = ({0}*)({2} + (i64){3} * end_item);", type_name(scan.dtype), id,
                   scratch, position++);
      source_.open("if (segment > 0 && !{})", rehearsal);
      source_.open("for ({} earlier = member; earlier < segment; earlier += members)", index_);
      source_.line("const {} total = totals{}[item - segment + earlier];", type_name(scan.dtype),
                   id);
      source_.line("{} = {};", carry, fold.merge(carry, "total"));
      source_.close();
      source_.line("{0} = {1}({0});", carry, team_fold(fold));
      source_.close();
    }

    source_.line("{} next = {};", index_, range.begin);
    source_.open("for (; next + {0} * members <= {1}; next += {0} * members)", team_lanes,
                 range.end);
    source_.line("const {} i{} = next + {} * member;", index_, loop, team_lanes);
    write_lanes(block, {loop, team_lanes, variant_.packed, {}});
    source_.close();

    source_.open("for (; next < {}; next += members)", range.end);
    source_.line("const bool live = next + member < {};", range.end);
    source_.line("const {} i{} = live ? next + member : next;", index_, loop);
    in_scan_tail_ = true;
    write_items(block);
    in_scan_tail_ = false;
    source_.close();
    for (const int id : mapper_.scans()) {
      source_.line("if ({0} && member == 0) totals{1}[item] = fold{1};", rehearsal, id);
    }
  }

  Source& source_;
  const StageMapper& mapper_;
  const ir::Stage& stage_;
  Variant variant_;
  StatementWriter statements_;
  std::string_view index_;
  std::vector<bool> folded_in_shares_;  // by instruction
  bool in_share_ = false;               // inside a loop that the team shares out
  bool stored_in_share_ = false;
  bool in_scan_tail_ = false;
};

}  // namespace

ParameterList emit_stage(Source& source, const std::string& name, const StageMapper& mapper,
                         Variant variant) {
  return LoopWriter(source, mapper, variant).write(name);
}

}  // namespace lazyfire::detail::cuda_backend
