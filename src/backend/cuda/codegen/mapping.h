// How a stage's loops are dealt out to threads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jit/ir/ir.h"

namespace lazyfire::detail::cuda_backend {

inline constexpr int tile_side = 32;
inline constexpr int tile_rows = 8;  ///< a tile's block has `tile_side` by `tile_rows` threads
inline constexpr int largest_team = 512;

/// How many neighbouring iterations each thread of a team takes at a time. It is the same for every
/// dtype and alignment, so that these do not change the order of a sum.
inline constexpr int team_lanes = 4;

enum class Mapping : std::uint8_t {
  Thread,     ///< a thread per parallel iteration, or per few, with inner loops in order
  Tile,       ///< a block per square of two parallel loops, transposing through shared memory
  InnerTeam,  ///< a team per parallel iteration shares out each innermost loop
  OuterTeam,  ///< the same, but shares out the loops just below the parallel ones
  ScanTeam,   ///< a team per segment of a scanned row
};

/// Everything besides the stage that its source text depends on.
struct Variant {
  Mapping mapping = Mapping::Thread;
  int lanes = 1;        ///< Thread: iterations per thread
  bool packed = false;  ///< a thread's iterations are loaded and stored as aligned vectors
  bool wide = false;    ///< 64-bit indices
  int turns =
      0;  ///< InnerTeam: if set, a thread's part of the row is so many vectors, kept in registers

  friend bool operator==(const Variant&, const Variant&) = default;
};

/// A variant with the sizes of one launch.
struct Placement {
  Variant variant;
  std::int64_t items = 1;  ///< threads, tiles or teams
  int team = 1;
  std::int64_t segments = 1;  ///< ScanTeam: per row
  std::int64_t segment_length = 0;
};

/// The choices that a stage leaves open, and how a launch settles them.
class StageMapper {
 public:
  explicit StageMapper(const ir::Stage& stage);

  /// Depends on no setting, since it decides the order of sums.
  Placement place(std::span<const std::uint64_t> arguments, int multiprocessors) const;

  /// The variant for large, aligned arrays.
  Variant typical() const;

  const ir::Stage& stage() const { return stage_; }
  bool is_leaf(int block) const;

  /// The Scan instructions; a complex scan has two.
  const std::vector<int>& scans() const { return scans_; }

  /// The parallel loop along which `tiled_loads` are contiguous, as the stores are along the last.
  int tile_loop() const { return tile_loop_; }
  const std::vector<int>& tiled_loads() const { return tiled_loads_; }

  /// The values that a thread keeps in registers, if its variant is a Tile or has turns. It reads
  /// the loads among them before anything else, so that they are all under way at once.
  const std::vector<int>& kept() const { return kept_; }

  /// The scattering stores whose outcome depends on which write comes last, in order.
  const std::vector<int>& contested_stores() const { return contested_stores_; }

  /// Whether `lanes` neighbouring iterations of `loop` can be one vector in this instruction.
  bool is_packable(const ir::Instruction& instruction, int loop, int lanes) const;

 private:
  using Arguments = std::span<const std::uint64_t>;

  void survey(int block);
  void find_tiles();
  void find_kept_in_tiles();
  void find_kept_in_rows();
  int count_turns(Arguments arguments, int team) const;
  int count_thread_lanes() const;
  bool all_packable(int loop, int lanes) const;
  bool is_aligned(Arguments arguments, int loop, int lanes) const;
  bool leaves_pack(Arguments arguments) const;
  bool needs_wide_indices(Arguments arguments) const;
  std::int64_t length(Arguments arguments, int loop) const;
  std::int64_t longest(Arguments arguments, const std::vector<int>& loops) const;
  Placement place_threads(Arguments arguments, std::int64_t rows, int multiprocessors) const;
  Placement place_teams(Arguments arguments, std::int64_t rows, int multiprocessors) const;
  Placement place_scan(Arguments arguments, std::int64_t rows, int multiprocessors) const;

  const ir::Stage& stage_;
  std::vector<int> top_loops_;   // just below the parallel ones
  std::vector<int> leaf_loops_;  // below the parallel ones, with nothing inside
  std::vector<int> memory_instructions_;
  std::vector<int> scans_;
  std::vector<int> tiled_loads_;
  std::vector<int> kept_;
  std::vector<int> contested_stores_;
  int tile_loop_ = ir::none;
  int cost_ = 0;
  int thread_lanes_ = 1;
};

/// See `Compiler::reduction_parts`.
std::int64_t split_reduction(std::int64_t results, std::int64_t folded, bool lanes_outside,
                             int multiprocessors);

constexpr std::int64_t ceiling_ratio(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

/// The term of `access` for `loop`, or null.
const ir::Term* term_along(const ir::Access& access, int loop);

/// Whether a Load or Store has an index operand.
bool is_indexed(const ir::Instruction& instruction);

}  // namespace lazyfire::detail::cuda_backend
