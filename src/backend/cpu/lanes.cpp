#include "backend/cpu/lanes.h"

#include <algorithm>

namespace lazyfire::detail::cpu_backend {
namespace {

using ir::Instruction;
using ir::none;

// Steps, their counters and their sums, which never take up vector lanes.
std::vector<bool> find_step_arithmetic(const ir::Stage& stage) {
  std::vector<bool> found(stage.code.size());
  for (std::size_t i = 0; i < stage.code.size(); ++i) {
    const auto& operands = stage.code[i].operands;
    if (stage.code[i].op == Op::Step) found[i] = found[operands[0]] = true;
    if (stage.code[i].op == Op::Add) found[i] = found[operands[0]] && found[operands[1]];
  }
  return found;
}

// Whether the work is mostly moving elements that all lie apart, which vectors would do one lane at
// a time in several times as much code.
bool only_moves_scattered_elements(const ir::Stage& stage) {
  const int innermost = static_cast<int>(stage.loops.size()) - 1;
  int moves = 0;
  int arithmetic = 0;
  for (const Instruction& instruction : stage.code) {
    if (instruction.inner != none) return false;
    if (instruction.loop != innermost) continue;
    if (instruction.op != Op::Load && instruction.op != Op::Store) {
      arithmetic += info(instruction.op).cost;
      continue;
    }
    const std::vector<ir::Term>& terms = stage.accesses[instruction.access].terms;
    if (terms.empty() || terms.back().loop != innermost || terms.back().slot == none) return false;
    ++moves;
  }
  return arithmetic <= moves;
}

}  // namespace

bool scatters_runs(const ir::Stage& stage) {
  const Instruction& store = stage.code.back();
  const auto is_store = [](const Instruction& instruction) { return instruction.op == Op::Store; };
  if (!stage.scatters || std::ranges::count_if(stage.code, is_store) != 1) return false;
  const std::vector<ir::Term>& terms = stage.accesses[store.access].terms;
  return store.combine == Op::Copy && stage.code[store.operands[1]].loop < stage.parallel &&
         !terms.empty() && terms.back() == ir::Term{.loop = stage.parallel};
}

int choose_width(const ir::Stage& stage, const Target& target) {
  int widest = 1;
  int cost = 0;
  int count = 0;
  int word_products = 0;
  bool reduces = false;
  bool sums = false;
  bool is_sequential = stage.scatters && !scatters_runs(stage);
  const std::vector<bool> is_step_arithmetic = find_step_arithmetic(stage);
  for (std::size_t i = 0; i < stage.code.size(); ++i) {
    const Instruction& instruction = stage.code[i];
    reduces |= instruction.op == Op::Reduce;
    sums |= ir::is_float_sum(instruction);
    is_sequential |= instruction.op == Op::Scan && !stage.lanes_outside;
    if (instruction.loop == 0 || is_step_arithmetic[i]) continue;
    widest = std::max(widest, itemsize(instruction.dtype));
    if (is_elementwise(instruction.op)) cost = std::max(cost, info(instruction.op).cost);
    word_products += instruction.op == Op::Multiply && instruction.dtype == uint64;
    ++count;
  }
  // Philox is costly although each step is cheap, and each step waits for the one before.
  const bool draws_random_bits = word_products >= 16;
  // The width affects the bits only where the lanes share a sum, so there nothing else affects it.
  if (sums && !stage.lanes_outside) return target.vector_bytes / 4;
  if (stage.lanes_outside && stage.parallel == 0) return 1;
  if (only_moves_scattered_elements(stage)) return 1;
  // Scatters and scans take their lanes one at a time, which only costly operands repay.
  constexpr int long_body = 16;
  if (is_sequential && !reduces && cost < info(Op::Exp).cost && count < long_body) return 1;
  // A short body takes several registers at once, to hide latency and loop overhead.
  const int registers = count > 24 && !draws_random_bits ? 1 : 2;
  return std::clamp(target.vector_bytes / widest * registers, 4, 32);
}

}  // namespace lazyfire::detail::cpu_backend
