#include "jit/plan/draft.h"

#include <algorithm>

namespace lazyfire::detail::jit {

int looped_axes(const Sizes& shape, int first) {
  constexpr std::int64_t most_unrolled = 16;
  auto end = static_cast<int>(shape.size());
  Size copies = 1;
  while (end > first && shape[end - 1] <= short_extent &&
         copies * shape[end - 1] <= most_unrolled) {
    copies *= shape[--end];
  }
  return end;
}

void Affine::add(int loop, const Size& stride) {
  if (stride == 0) return;
  const auto at =
      std::find_if(steps.begin(), steps.end(), [&](const Step& s) { return s.loop >= loop; });
  if (at == steps.end() || at->loop != loop) {
    steps.insert(at, {loop, stride});
    return;
  }
  at->stride += stride;
  if (at->stride == 0) steps.erase(at);
}

void Affine::add(const Affine& other, const Size& factor) {
  offset += other.offset * factor;
  for (const Step& step : other.steps) add(step.loop, step.stride * factor);
}

Size Affine::stride(int loop) const {
  for (const Step& step : steps) {
    if (step.loop == loop) return step.stride;
  }
  return 0;
}

int Draft::emit(ir::Instruction instruction) {
  if (instruction.inner == ir::none) {
    const int access = instruction.access;
    instruction.loop = access == ir::none ? 0 : places[access].index.innermost();
    for (const int operand : instruction.operands) {
      if (operand != ir::none) instruction.loop = std::max(instruction.loop, code[operand].loop);
    }
  }
  code.push_back(instruction);
  return static_cast<int>(code.size()) - 1;
}

int Draft::add_place(Place place) {
  places.push_back(std::move(place));
  return static_cast<int>(places.size()) - 1;
}

Size Draft::iterations(int loop) const {
  Size count = 1;
  for (; loop > 0; loop = loops[loop].parent) {
    count *= loops[loop].chunk > 0 ? loops[loop].chunk : loops[loop].extent;
  }
  return count;
}

bool Draft::is_leaf(int loop) const {
  return std::none_of(loops.begin(), loops.end(), [&](const Loop& l) { return l.parent == loop; });
}

}  // namespace lazyfire::detail::jit
