// Writes a stage's instructions, one at a time. The loops around them are the emitter's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backend/cuda/codegen/emitter.h"
#include "backend/cuda/codegen/fold.h"

namespace lazyfire::detail::cuda_backend {

/// The iterations of one loop that a thread executes side by side.
struct Lanes {
  int loop = ir::none;
  int count = 1;
  bool packed = false;
  std::string_view spacing;  ///< the variable that holds their distance; empty for neighbours
};

/// The variable of loop `n` is `in`, and instruction `n` gives `vn`, or `vn_0`, `vn_1` and so on if
/// it differs between lanes. Parameters are named after their slots.
class StatementWriter {
 public:
  StatementWriter(Source& source, const StageMapper& mapper, Variant variant);

  std::string_view index_type() const { return variant_.wide ? "i64" : "i32"; }

  /// These two declare a parameter on first use, and return its name.
  std::string size(int slot);
  std::string extra(Extra which);

  const std::string& declarations() const { return declarations_; }
  const ParameterList& parameters() const { return parameters_; }

  void set_lanes(Lanes lanes) { lanes_ = lanes; }

  /// Any instruction but a Store. A Reduce folds its operand, and a Scan advances.
  void compute(int id);

  /// `condition` may be empty.
  void store(int id, std::string_view condition);

  /// What a thread folds its own elements by.
  DeviceFold fold_of(int id) const;

  /// Declares the running value of a Reduce or a Scan, `foldn`.
  void begin_fold(int id);

  /// Gives a Reduce its value, which the threads of a team may each have a share of.
  void end_fold(int id, bool across_team);

  /// Declares registers for the mapper's kept values, which the variable `turn` indexes. The first
  /// `compute` of one then fills them, and any later one reads them.
  void keep(int turns, int lanes);

  /// A kept value, for this turn.
  static std::string kept_value(int id, int lane) {
    return fmt::format("kept{}[turn][{}]", id, lane);
  }

  /// From now on, tiled loads come from shared memory.
  void read_tiles() { reads_tiles_ = true; }

 private:
  enum class Keeping : std::uint8_t { No, Empty, Filled };

  std::string parameter(int position, std::string_view type, std::string name);
  std::string pointer(const ir::Instruction& instruction);
  std::string offset(const ir::Instruction& instruction, int lane);
  std::string index(const ir::Instruction& instruction, int lane);
  std::string vector_type(DType dtype);
  std::string named(std::string_view prefix, int id, int lane) const;
  std::string value(int id, int lane) const { return named("v", id, lane); }
  int width(int id) const { return varies_[id] ? lanes_.count : 1; }
  bool differs_between_lanes(const ir::Instruction& instruction) const;
  bool is_packed(const ir::Instruction& instruction) const;
  std::string expression(int id, int lane);
  void fold(int id);
  void scan_across_team(int id);
  void store_lane(int id, int lane);

  Source& source_;
  const StageMapper& mapper_;
  const ir::Stage& stage_;
  Variant variant_;
  Lanes lanes_;
  std::vector<bool> varies_;
  std::vector<Keeping> keeping_;
  bool reads_tiles_ = false;
  std::vector<std::string> parameter_names_;
  std::string declarations_;
  ParameterList parameters_;
};

}  // namespace lazyfire::detail::cuda_backend
