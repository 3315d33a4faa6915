// Reshaping a draft's loop nest: merging, the choice of vector lanes, and split reductions.
#include <algorithm>
#include <array>

#include "jit/plan/draft.h"

namespace lazyfire::detail::jit {
namespace {

using ir::Instruction;
using ir::none;

int child_count(const Draft& draft, int loop) {
  return static_cast<int>(std::count_if(draft.loops.begin(), draft.loops.end(),
                                        [&](const Draft::Loop& l) { return l.parent == loop; }));
}

bool is_folded_by(const Draft& draft, int loop, const Instruction& reduction) {
  int folded = reduction.inner;
  while (folded != reduction.loop && folded != loop) folded = draft.loops[folded].parent;
  return folded != reduction.loop;
}

bool can_merge_with_parent(const Draft& draft, int loop) {
  const int parent = draft.loops[loop].parent;
  if (parent == 0 || child_count(draft, parent) != 1) return false;
  const auto needs_boundary = [&](const Instruction& instruction) {
    if (instruction.op == Op::Scan) return instruction.inner == loop;
    if (instruction.op != Op::Reduce) return false;
    if (ir::is_float_sum(instruction) && is_folded_by(draft, loop, instruction)) return true;
    return instruction.loop == parent || instruction.inner == parent;
  };
  const auto runs_through = [&](const Place& place) {
    return place.index.stride(parent) == place.index.stride(loop) * draft.loops[loop].extent;
  };
  return std::none_of(draft.code.begin(), draft.code.end(), needs_boundary) &&
         std::all_of(draft.places.begin(), draft.places.end(), runs_through);
}

template <class Mapping>
void renumber_loops(Draft& draft, Mapping renumbered) {
  for (Draft::Loop& loop : draft.loops) {
    if (loop.parent != none) loop.parent = renumbered(loop.parent);
  }
  for (Instruction& instruction : draft.code) {
    instruction.loop = renumbered(instruction.loop);
    if (instruction.inner != none) instruction.inner = renumbered(instruction.inner);
  }
  for (Place& place : draft.places) {
    for (Affine::Step& step : place.index.steps) step.loop = renumbered(step.loop);
  }
  draft.output_loops = renumbered(draft.output_loops);
}

void merge_with_parent(Draft& draft, int loop) {
  const int parent = draft.loops[loop].parent;
  draft.loops[parent].extent *= draft.loops[loop].extent;
  for (Place& place : draft.places) place.index.add(parent, 0 - place.index.stride(parent));
  draft.loops.erase(draft.loops.begin() + loop);
  renumber_loops(draft, [&](int l) { return l == loop ? parent : l - (l > loop ? 1 : 0); });
}

bool is_reduction_at(const Instruction& instruction, int loop) {
  return instruction.op == Op::Reduce && instruction.loop == loop;
}

// Turns a single pass into a stage that folds parts into scratch and a stage that folds the parts.
class Splitter {
 public:
  Splitter(const Draft& whole, int outer, const Size& chunk, Sizes& scratch)
      : whole_(whole),
        outer_(outer),
        parts_((whole.loops[outer + 1].extent + chunk - 1) / chunk),
        scratch_(scratch),
        first_(whole),
        copies_(whole.code.size(), none) {
    renumber_loops(first_, [](int loop) { return loop + 1; });
    first_.loops[0] = {0, parts_};
    first_.loops.insert(first_.loops.begin(), Draft::Loop{});
    first_.loops[outer + 2].chunk = chunk;

    second_.loops.assign(whole.loops.begin(), whole.loops.begin() + outer + 1);
    second_.loops.push_back({outer, parts_});
    second_.output_loops = outer;
    second_.lanes_outside = whole.lanes_outside;
  }

  std::vector<Draft> run() {
    const auto is_final = [&](const Instruction& instruction, int last_loop) {
      return instruction.op == Op::Store && instruction.loop <= last_loop;
    };
    // Stores come last and nothing refers to them, so erasing some disturbs no numbering.
    std::erase_if(first_.code, [&](const Instruction& i) { return is_final(i, outer_ + 1); });
    for (const Instruction& instruction : whole_.code) {
      if (!is_final(instruction, outer_)) continue;
      for (const int operand : instruction.operands) copy(operand);
    }
    for (int i = 0; i < std::ssize(whole_.code); ++i) {
      if (is_final(whole_.code[i], outer_)) copy(i);
    }
    return {std::move(first_), std::move(second_)};
  }

 private:
  int copy(int value) {
    if (value == none) return none;
    if (copies_[value] != none) return copies_[value];
    Instruction instruction = whole_.code[value];
    if (instruction.op == Op::Reduce) {
      instruction.inner = outer_ + 1;
      instruction.operands = partial_results(value);
    } else {
      for (int& operand : instruction.operands) operand = copy(operand);
      if (instruction.access != none) {
        instruction.access = second_.add_place(whole_.places[instruction.access]);
      }
    }
    return copies_[value] = second_.emit(instruction);
  }

  std::array<int, 3> partial_results(int reduction) {
    Instruction extreme = first_.code[reduction];
    if (extreme.operands[1] == none) return {hand_over(reduction), none, none};
    extreme.combine = extreme.combine == Op::ArgMin ? Op::Minimum : Op::Maximum;
    extreme.dtype = first_.code[extreme.operands[0]].dtype;
    extreme.operands[1] = none;
    return {hand_over(first_.emit(extreme)), hand_over(reduction), none};
  }

  // Stores a value of the first stage in new scratch memory, and loads it in the second.
  int hand_over(int value) {
    const DType dtype = first_.code[value].dtype;
    Place written{Place::Kind::Scratch, static_cast<int>(scratch_.size()), dtype, {}};
    Place read = written;
    Size stride = 1;
    const auto add_axis = [&](int first_loop, int second_loop) {
      written.index.add(first_loop, stride);
      read.index.add(second_loop, stride);
      stride *= second_.loops[second_loop].extent;
    };
    if (!whole_.lanes_outside) add_axis(1, outer_ + 1);
    for (int loop = outer_; loop > 0; --loop) add_axis(loop + 1, loop);
    if (whole_.lanes_outside) add_axis(1, outer_ + 1);
    scratch_.push_back(stride * itemsize(dtype));
    first_.emit({.op = Op::Store,
                 .dtype = dtype,
                 .operands = {value, none, none},
                 .access = first_.add_place(std::move(written))});
    return second_.emit({.op = Op::Load, .dtype = dtype, .access = second_.add_place(read)});
  }

  const Draft& whole_;
  const int outer_;
  const Size parts_;
  Sizes& scratch_;
  Draft first_;
  Draft second_;
  std::vector<int> copies_;
};

}  // namespace

int last_parallel_loop(const Draft& draft) {
  int last = none;
  for (const Instruction& instruction : draft.code) {
    if (instruction.inner == none) continue;
    const bool scans = instruction.op == Op::Scan;
    const int loop = scans ? draft.loops[instruction.loop].parent : instruction.loop;
    last = last == none ? loop : std::min(last, loop);
  }
  return last;
}

bool is_single_pass(const Draft& draft, int outer) {
  if (child_count(draft, outer) != 1) return false;
  std::vector<bool> waits(draft.code.size());
  for (std::size_t i = 0; i < draft.code.size(); ++i) {
    const Instruction& instruction = draft.code[i];
    if (instruction.op == Op::Scan) return false;
    const bool follows =
        std::any_of(instruction.operands.begin(), instruction.operands.end(),
                    [&](int operand) { return operand != none && waits[operand]; });
    if (follows && (instruction.loop > outer || instruction.op == Op::Reduce)) return false;
    waits[i] = follows || is_reduction_at(instruction, outer);
  }
  return true;
}

void merge_loops(Draft& draft) {
  for (auto loop = static_cast<int>(draft.loops.size()) - 1; loop > 1; --loop) {
    if (can_merge_with_parent(draft, loop)) merge_with_parent(draft, loop);
  }
}

bool has_costly_row_passes(const Draft& draft) {
  const int outer = last_parallel_loop(draft);
  return outer != none && draft.output_loops > outer &&
         std::any_of(draft.code.begin(), draft.code.end(), [&](const Instruction& instruction) {
           return instruction.loop > outer && info(instruction.op).cost >= info(Op::Exp).cost;
         });
}

bool suits_lanes_outside(int advantage, const Size& outer_extent, const Size& inner_extent) {
  if (advantage > 0) return outer_extent >= smaller(inner_extent, short_extent);
  // Merging the lanes after each row costs more than gathering a row shorter than a vector.
  return outer_extent > inner_extent && inner_extent < (advantage == 0 ? 64 : 16);
}

bool prefers_lanes_outside(const Draft& draft) {
  const int outer = last_parallel_loop(draft);
  if (outer <= 0) return false;
  Size inner_extent = 1;
  for (int loop = outer + 1; loop < std::ssize(draft.loops); ++loop) {
    if (draft.is_leaf(loop)) inner_extent = larger(inner_extent, draft.loops[loop].extent);
  }
  int advantage = 0;  // of the outer loop
  for (const Place& place : draft.places) {
    const int loop = place.index.innermost();
    if (place.kind == Place::Kind::Number || loop <= outer) continue;
    if (draft.is_leaf(loop) && magnitude(place.index.stride(loop)) > 1) ++advantage;
    if (magnitude(place.index.stride(outer)) > 1) --advantage;
  }
  return suits_lanes_outside(advantage, draft.loops[outer].extent, inner_extent);
}

Size chunk_length(const Compiler& compiler, const Size& results, const Size& folded,
                  bool lanes_outside, const Size& extent) {
  constexpr std::int64_t whole_vectors = 64;
  const Size parts = ir::Recorder::ask(
      [&compiler, lanes_outside](std::span<const std::int64_t> counts) {
        return compiler.reduction_parts(counts[0], counts[1], lanes_outside);
      },
      std::array{results, folded});
  if (parts == 1) return 0;
  Size chunk = (extent + parts - 1) / parts;
  if (chunk > whole_vectors) chunk = (chunk + whole_vectors - 1) / whole_vectors * whole_vectors;
  return chunk < extent ? chunk : 0;
}

Size preferred_chunk(const Draft& draft, const Compiler& compiler) {
  const int outer = last_parallel_loop(draft);
  if (outer == none || !is_single_pass(draft, outer)) return 0;
  const Size results = draft.iterations(outer);
  Size most = results;
  for (int loop = outer + 1; loop < std::ssize(draft.loops); ++loop) {
    most = larger(most, draft.iterations(loop));
  }
  return chunk_length(compiler, results, larger(most / results, 1), draft.lanes_outside,
                      draft.loops[outer + 1].extent);
}

std::vector<Draft> split_reductions(Draft draft, Sizes& scratch_bytes) {
  if (draft.chunk == 0) return {std::move(draft)};
  return Splitter(draft, last_parallel_loop(draft), draft.chunk, scratch_bytes).run();
}

}  // namespace lazyfire::detail::jit
