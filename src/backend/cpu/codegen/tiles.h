// Running an elementwise stage with transposed operands in tiles that fit the cache.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/cpu/codegen/stage_function.h"
#include "jit/ir/ir.h"

namespace lazyfire::detail::cpu_backend {

/// Whether `instruction` is a load that `Tiling` may point at a dense copy of its operand.
bool is_packable(const ir::Stage& stage, const ir::Instruction& instruction);

class Tiling {
 public:
  Tiling() = default;
  Tiling(const ir::Stage& stage, std::span<const std::uint64_t> arguments);

  /// The outer loop along which a transposed operand is dense, or 0 if there is no such operand.
  int row_loop() const { return row_loop_; }

  /// Calls `function` on each tile of `ranges`, which it changes.
  void run(StageFunction function, std::int64_t* ranges) const;

 private:
  /// An operand whose tiles are first transposed into a buffer.
  struct Packed {
    int base;
    int stride;
    std::int64_t element_bytes;
  };

  void choose_packed(const ir::Stage& stage);
  std::int64_t widest_packed() const;
  void run_packed(StageFunction function, std::int64_t* ranges) const;

  std::span<const std::uint64_t> arguments_;
  int row_loop_ = 0;
  int column_loop_ = 0;
  std::vector<Packed> packed_;
};

}  // namespace lazyfire::detail::cpu_backend
