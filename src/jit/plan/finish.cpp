// What kernels and their operations are called, and the last steps before a backend gets a kernel.
#include <algorithm>

#include "jit/ir/expand.h"
#include "jit/ir/schedule.h"
#include "jit/plan/plan.h"

namespace lazyfire::detail::jit {
namespace {

using ir::Instruction;
using ir::none;

std::string kernel_name(const ir::Kernel& kernel) {
  constexpr std::size_t most_words = 6;
  std::vector<std::string_view> words;
  DType dtype = float64;
  bool loads = false;
  for (const ir::Stage& stage : kernel.stages) {
    for (const Instruction& instruction : stage.code) {
      Op op = instruction.op;
      loads |= op == Op::Load;
      if (op == Op::Store) dtype = instruction.dtype;
      if (op == Op::Load && instruction.operands[0] != none) op = Op::Gather;
      if (op == Op::Store && instruction.operands[1] != none) op = Op::Write;
      if (op == Op::Load || op == Op::Store || op == Op::Argument || op == Op::Constant) continue;
      const auto word = op == Op::Write ? "scatter" : operation_name(op, instruction.combine);
      if (std::find(words.begin(), words.end(), word) == words.end()) words.push_back(word);
    }
  }
  if (words.empty()) words.emplace_back(loads ? "copy" : "fill");
  // These say the least about a kernel, so they are the first to go from a long name.
  for (const Op op : {Op::PhiloxHigh, Op::Cast, Op::Iota, Op::Step}) {
    if (words.size() > most_words) std::erase(words, info(op).name);
  }
  if (words.size() > most_words) {
    words.erase(words.begin() + most_words / 2, words.end() - most_words / 2);
  }
  std::string text;
  for (const std::string_view word : words) text.append(word).append("_");
  return text.append(name(dtype));
}

}  // namespace

std::string_view operation_name(Op op, Op combine) {
  if (op != Op::Reduce && op != Op::Scan) return info(op).name;
  const bool scans = op == Op::Scan;
  switch (combine) {
    case Op::Add: return scans ? "cumsum" : "sum";
    case Op::Multiply: return scans ? "cumprod" : "prod";
    case Op::Minimum: return scans ? "cummin" : "min";
    case Op::Maximum: return scans ? "cummax" : "max";
    case Op::And: return scans ? "cumand" : "all";
    case Op::Or: return scans ? "cumor" : "any";
    case Op::Xor: return scans ? "cumxor" : "parity";
    default: return info(combine).name;
  }
}

ir::Kernel finish_kernel(ir::Kernel kernel) {
  kernel.name = kernel_name(kernel);
  for (ir::Stage& stage : kernel.stages) {
    ir::expand(stage);
    ir::schedule(stage);
  }
  return kernel;
}

}  // namespace lazyfire::detail::jit
