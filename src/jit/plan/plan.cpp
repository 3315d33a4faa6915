#include "jit/plan/plan.h"

#include <algorithm>
#include <cstdlib>

#include "jit/ir/expand.h"
#include "jit/ir/schedule.h"
#include "jit/plan/draft.h"
#include "jit/plan/fold_order.h"

namespace lazyfire::detail::jit {
namespace {

using ir::Instruction;
using ir::none;

// Below this many iterations, unrolling saves less than the extra kernels cost to compile.
constexpr std::int64_t worth_unrolling = 64;
constexpr std::int64_t largest_immediate = 16;

std::variant<Draft, Demand> lower_and_merge(const Region& region, bool unroll) {
  auto result = lower(region, unroll);
  if (auto* draft = std::get_if<Draft>(&result)) merge_loops(*draft);
  return result;
}

// Short axes that merge into long ones need no unrolling, so that is tried first.
std::variant<Draft, Demand> best_draft(const Region& region) {
  auto plain = lower_and_merge(region, false);
  const auto* draft = std::get_if<Draft>(&plain);
  if (draft != nullptr &&
      std::all_of(draft->loops.begin() + 1, draft->loops.end(),
                  [](const auto& loop) { return loop.extent > short_extent; })) {
    return plain;
  }
  const bool is_long = std::any_of(region.members.begin(), region.members.end(), [](auto& member) {
    const Node& node = *member.node;
    if (member.is_leaf) return false;
    return (node.op == Op::Reduce ? node.edges[0]->layout.size() : node.size) >= worth_unrolling;
  });
  return is_long ? lower_and_merge(region, true) : plain;
}

// A reduction that has to come first takes its siblings along, to share one pass.
std::vector<Demand> with_siblings(const Region& region, Demand demand) {
  std::vector<Demand> demands{demand};
  const Node& first = *region.members[demand.member].node;
  if (first.op != Op::Reduce || region.members[demand.member].is_root) return demands;
  for (int slot = 0; slot < std::ssize(region.members); ++slot) {
    const Region::Member& member = region.members[slot];
    const Node& node = *member.node;
    if (slot != demand.member && !member.is_root && node.op == Op::Reduce &&
        node.shape == first.shape && node.edges[0]->layout.shape == first.edges[0]->layout.shape) {
      demands.push_back({slot, demand.reason});
    }
  }
  return demands;
}

Layout byte_layout(const Draft& draft, const Place& place) {
  Layout layout;
  for (const Affine::Step step : place.index.steps) {
    layout.shape.push_back(draft.loops[step.loop].extent);
    layout.strides.push_back(step.stride);
  }
  layout = in_bytes(layout, place.dtype);
  layout.offset = place.index.offset;
  return layout;
}

std::vector<const Instruction*> accesses_to(const Draft& draft, Op op, int member) {
  std::vector<const Instruction*> found;
  for (const Instruction& instruction : draft.code) {
    if (instruction.op == op && draft.places[instruction.access].id == member) {
      found.push_back(&instruction);
    }
  }
  return found;
}

// Whether these stores follow, in the same iteration, every load of the elements that they write.
bool come_last(const Draft& draft, const std::vector<const Instruction*>& stores) {
  int folds = 0;
  int all_stores = 0;
  for (const Instruction& instruction : draft.code) {
    folds += instruction.op == Op::Reduce ? 1 : 0;
    all_stores += instruction.op == Op::Store ? 1 : 0;
  }
  if (folds > 0 && all_stores > 1) return false;
  return !draft.scatters && stores[0]->loop == draft.output_loops;
}

// Whether `load`, moved by `shift` bytes, reads exactly what one of the stores writes.
bool is_rewritten_in_place(const Draft& draft, const Instruction& load,
                           const std::vector<const Instruction*>& stores, std::int64_t shift) {
  const Place& read = draft.places[load.access];
  return load.operands[0] == none && std::any_of(stores.begin(), stores.end(), [&](auto* store) {
           const Place& written = draft.places[store->access];
           return itemsize(written.dtype) == itemsize(read.dtype) &&
                  written.index.steps == read.index.steps &&
                  written.index.offset == read.index.offset + shift;
         });
}

// The overlap test for a Write: each load from the target is identical to a store or disjoint.
bool reads_what_it_overwrites(const Draft& draft, int target) {
  const auto stores = accesses_to(draft, Op::Store, target);
  for (const Instruction* load : accesses_to(draft, Op::Load, target)) {
    if (draft.scatters || load->operands[0] != none) return true;
    if (come_last(draft, stores) && is_rewritten_in_place(draft, *load, stores, 0)) continue;
    const Layout read = byte_layout(draft, draft.places[load->access]);
    for (const Instruction* store : stores) {
      if (may_overlap(read, byte_layout(draft, draft.places[store->access]))) return true;
    }
  }
  return false;
}

std::vector<Plan::Reuse> find_reuses(const Region& region, const Draft& draft) {
  std::vector<Plan::Reuse> reuses;
  for (int output = 0; output < std::ssize(region.members); ++output) {
    const auto stores = accesses_to(draft, Op::Store, output);
    if (region.members[output].is_leaf || stores.empty() || !come_last(draft, stores)) continue;
    for (int input = 0; input < std::ssize(region.members); ++input) {
      const auto loads = accesses_to(draft, Op::Load, input);
      if (loads.empty()) continue;
      const std::int64_t shift = draft.places[stores[0]->access].index.offset -
                                 draft.places[loads[0]->access].index.offset;
      if (std::all_of(loads.begin(), loads.end(), [&](auto* load) {
            return is_rewritten_in_place(draft, *load, stores, shift);
          })) {
        reuses.push_back({output, input, -shift});
      }
    }
  }
  return reuses;
}

void estimate(const Draft& draft, Plan& plan) {
  plan.only_copies = true;
  for (const Instruction& instruction : draft.code) {
    const bool folds = instruction.inner != none;
    const double count = draft.iterations(folds ? instruction.inner : instruction.loop);
    double cost = info(instruction.op).cost + (folds ? info(instruction.combine).cost : 0);
    Effort& effort = instruction.loop == 0 && !folds ? plan.outside_loops : plan;
    const bool loads = instruction.op == Op::Load;
    if (loads || instruction.op == Op::Store) {
      const Place& place = draft.places[instruction.access];
      const int offset = instruction.operands[loads ? 0 : 1];
      const bool is_indirect = offset != none && draft.code[offset].op != Op::Step;
      const bool is_strided = std::abs(place.index.stride(instruction.loop)) > 1;
      cost = is_indirect || (is_strided && !draft.lanes_outside) ? info(Op::Gather).cost : 2;
      const auto elements = is_indirect ? static_cast<std::int64_t>(count)
                                        : byte_layout(draft, place).size() / itemsize(place.dtype);
      (loads ? effort.bytes_read : effort.bytes_written) += elements * itemsize(place.dtype);
    } else {
      plan.only_copies = false;
    }
    effort.work += count * cost * std::max(itemsize(instruction.dtype), 2) / 4;
  }
  plan.work += plan.outside_loops.work;
  plan.bytes_read += plan.outside_loops.bytes_read;
  plan.bytes_written += plan.outside_loops.bytes_written;
}

// An ordinary store first reads the line that it overwrites, which is a third of a copy's traffic.
bool is_worth_streaming(const Draft& draft, const Plan& plan) {
  constexpr std::int64_t beyond_caches = std::int64_t{48} << 20;
  constexpr std::int64_t shortest_row_bytes = 2048;
  const int row = draft.output_loops;
  const Place& last = draft.places[draft.code.back().access];
  if (plan.bytes_read + plan.bytes_written < beyond_caches || is_complex(last.dtype) ||
      last.index.stride(row) != 1 ||
      draft.loops[row].extent * itemsize(last.dtype) < shortest_row_bytes) {
    return false;
  }
  return std::all_of(draft.code.begin(), draft.code.end(), [&](const Instruction& instruction) {
    if (instruction.access == none) return instruction.inner == none;
    const Place& place = draft.places[instruction.access];
    if (instruction.op == Op::Store) return place.dtype == last.dtype && place.index == last.index;
    return std::abs(place.index.stride(row)) <= short_extent;  // or else it runs in tiles
  });
}

bool reads_columns(const Draft& draft) {
  if (draft.output_loops < 2 || std::ssize(draft.loops) > draft.output_loops + 1) return false;
  return std::any_of(draft.code.begin(), draft.code.end(), [&](const Instruction& instruction) {
    if (instruction.op != Op::Load) return false;
    const Place& place = draft.places[instruction.access];
    return ir::is_column_stride(place.index.stride(draft.output_loops), itemsize(place.dtype));
  });
}

std::string describe_loops(const Draft& draft, int loop) {
  std::string children;
  int count = 0;
  for (int child = loop + 1; child < std::ssize(draft.loops); ++child) {
    if (draft.loops[child].parent != loop) continue;
    children += (count++ > 0 ? ", " : "") + describe_loops(draft, child);
  }
  if (count > 1) children = "(" + children + ")";
  if (loop == 0) return count == 0 ? "1" : children;
  return std::to_string(draft.loops[loop].extent) + (count == 0 ? "" : " x " + children);
}

// Moves a draft's numbers into arguments, leaving only its structure.
class Binder {
 public:
  Binder(const Draft& draft, Plan& plan) : draft_(draft), plan_(plan) {}

  ir::Stage run() {
    stage_.parallel = draft_.output_loops;
    stage_.lanes_outside = draft_.lanes_outside;
    stage_.scatters = draft_.scatters;
    stage_.may_park = draft_.may_park;
    stage_.streams = draft_.streams;
    stage_.reads_columns = draft_.reads_columns;
    for (const Draft::Loop& loop : draft_.loops) {
      stage_.loops.push_back({loop.parent, loop.parent == none ? none : argument(loop.extent),
                              loop.chunk > 0 ? argument(loop.chunk) : none});
    }
    for (Instruction instruction : draft_.code) {
      if (instruction.access != none) bind_place(instruction);
      if (instruction.op == Op::Argument) {
        plan_.constants.push_back({argument(0), static_cast<int>(instruction.immediate)});
        instruction.immediate = plan_.constants.back().argument;
        if (is_complex(instruction.dtype)) argument(0);
      }
      stage_.code.push_back(instruction);
    }
    return std::move(stage_);
  }

 private:
  int argument(std::int64_t value) {
    plan_.arguments.push_back(static_cast<std::uint64_t>(value));
    return static_cast<int>(plan_.arguments.size()) - 1;
  }

  void bind_place(Instruction& instruction) {
    const Place& place = draft_.places[instruction.access];
    const int unit = place.kind == Place::Kind::Number ? 1 : itemsize(place.dtype);
    const ir::Access* same_strides = nullptr;
    for (int access = 0; access < std::ssize(bound_); ++access) {
      const Place& other = *bound_[access];
      if (other.kind != place.kind || other.id != place.id ||
          itemsize(other.dtype) != itemsize(place.dtype) ||
          other.index.steps != place.index.steps) {
        continue;
      }
      same_strides = &stage_.accesses[access];
      const std::int64_t distance = (place.index.offset - other.index.offset) / unit;
      if (other.family == place.family && std::abs(distance) <= largest_immediate) {
        instruction.access = access;
        instruction.immediate = distance;
        return;
      }
    }
    ir::Access access{argument(place.index.offset), {}};
    access.terms = same_strides != nullptr ? same_strides->terms : bind_strides(place.index);
    if (place.kind != Place::Kind::Number) {
      (place.kind == Place::Kind::Member ? plan_.members : plan_.scratch)
          .push_back({access.base, place.id, place.index.offset});
    }
    instruction.access = static_cast<int>(bound_.size());
    bound_.push_back(&place);
    stage_.accesses.push_back(std::move(access));
  }

  std::vector<ir::Term> bind_strides(const Affine& index) {
    std::vector<ir::Term> terms;
    for (const auto [loop, stride] : index.steps) {
      const bool is_small = is_small_stride(stride);
      terms.push_back({loop, is_small ? none : argument(stride), is_small ? stride : 1});
    }
    return terms;
  }

  const Draft& draft_;
  Plan& plan_;
  ir::Stage stage_;
  std::vector<const Place*> bound_;
};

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

Plan make_plan(Region& region, const Compiler& compiler) {
  region.measure();
  Plan plan;
  auto lowered = best_draft(region);
  if (const auto* demand = std::get_if<Demand>(&lowered)) {
    plan.demands = with_siblings(region, *demand);
    return plan;
  }
  auto& draft = std::get<Draft>(lowered);
  if (const auto demand = order_folds(region, draft, compiler)) {
    plan.demands = {*demand};
    return plan;
  }
  const Node& root = *region.members[region.roots[0]].node;
  if (root.op == Op::Write && reads_what_it_overwrites(draft, root.edges[0]->value->slot)) {
    plan.overlaps = true;
    return plan;
  }
  // A GPU recomputes faster than it writes and reads again.
  draft.may_park = root.op != Op::Write && root.device.is_cpu() && has_costly_row_passes(draft);
  estimate(draft, plan);
  draft.streams = root.op != Op::Write && root.device.is_cpu() && is_worth_streaming(draft, plan);
  draft.reads_columns = root.device.is_cpu() && reads_columns(draft);
  if (!draft.may_park) plan.reuses = find_reuses(region, draft);
  plan.loops = describe_loops(draft, 0);
  for (const Draft& stage : split_reductions(std::move(draft), plan.scratch_bytes)) {
    plan.kernel.stages.push_back(Binder(stage, plan).run());
  }
  plan.kernel.argument_count = static_cast<int>(plan.arguments.size());
  return plan;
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
