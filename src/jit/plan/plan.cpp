#include "jit/plan/plan.h"

#include <algorithm>

#include "jit/plan/draft.h"
#include "jit/plan/fold_order.h"

namespace lazyfire::detail::jit {
namespace {

using ir::Instruction;
using ir::none;

// Below this many iterations, unrolling saves less than the extra kernels cost to compile.
constexpr std::int64_t worth_unrolling = 64;
constexpr std::int64_t largest_immediate = 16;

// A column of a wide matrix misses the caches of addresses and of data at every element.
constexpr std::int64_t page_bytes = 4096;
constexpr int cost_of_a_page = 32;

std::variant<Draft, Demand> lower_and_merge(const Outline& outline, bool unroll) {
  auto result = lower(outline, unroll);
  if (auto* draft = std::get_if<Draft>(&result)) merge_loops(*draft);
  return result;
}

// Short axes that merge into long ones need no unrolling, so that is tried first.
std::variant<Draft, Demand> best_draft(const Outline& outline) {
  auto plain = lower_and_merge(outline, false);
  const auto* draft = std::get_if<Draft>(&plain);
  if (draft != nullptr &&
      std::all_of(draft->loops.begin() + 1, draft->loops.end(),
                  [](const auto& loop) { return loop.extent > short_extent; })) {
    return plain;
  }
  const bool is_long = std::ranges::any_of(outline.members, [](const Outline::Member& member) {
    return !member.is_leaf && member.size * member.folded >= worth_unrolling;
  });
  return is_long ? lower_and_merge(outline, true) : plain;
}

// A reduction that has to come first takes its siblings along, to share one pass.
std::vector<Demand> with_siblings(const Outline& outline, Demand demand) {
  std::vector<Demand> demands{demand};
  const Outline::Member& first = outline.members[demand.member];
  if (first.op != Op::Reduce || first.is_root) return demands;
  for (const Outline::Member& other : outline.members) {
    if (&other != &first && !other.is_root && other.op == Op::Reduce &&
        other.shape == first.shape &&
        other.operands[0].view.shape == first.operands[0].view.shape) {
      demands.push_back({other.slot, demand.reason});
    }
  }
  return demands;
}

bool may_overlap(const Draft& draft, const Place& a, const Place& b) {
  Sizes numbers;  // of each place: its element's size, its offset, its rank, and then its axes
  for (const Place* place : {&a, &b}) {
    const Affine& index = place->index;
    numbers.insert(numbers.end(), {itemsize(place->dtype), index.offset, std::ssize(index.steps)});
    for (const Affine::Step& step : index.steps) {
      numbers.insert(numbers.end(), {draft.loops[step.loop].extent, step.stride});
    }
  }
  const auto overlap = [](std::span<const std::int64_t> plain) -> std::int64_t {
    const std::int64_t* next = plain.data();
    const auto take_bytes = [&] {
      const std::int64_t item = *next++;
      Layout bytes{{item}, {1}, *next++};
      for (std::int64_t axes = *next++; axes > 0; --axes) {
        bytes.shape.push_back(*next++);
        bytes.strides.push_back(*next++ * item);
      }
      return bytes;
    };
    const Layout first = take_bytes();
    return detail::may_overlap(first, take_bytes()) ? 1 : 0;
  };
  return ir::Recorder::ask(overlap, numbers) != 0;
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
                           const std::vector<const Instruction*>& stores, const Size& shift) {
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
    for (const Instruction* store : stores) {
      if (may_overlap(draft, draft.places[load->access], draft.places[store->access])) return true;
    }
  }
  return false;
}

int add_number(Sizes& numbers, const Size& number) {
  numbers.push_back(number);
  return static_cast<int>(numbers.size()) - 1;
}

std::vector<Plan::Reuse> find_reuses(const Outline& outline, const Draft& draft, Sizes& numbers) {
  std::vector<Plan::Reuse> reuses;
  for (int output = 0; output < std::ssize(outline.members); ++output) {
    const auto stores = accesses_to(draft, Op::Store, output);
    if (outline.members[output].is_leaf || stores.empty() || !come_last(draft, stores)) continue;
    for (int input = 0; input < std::ssize(outline.members); ++input) {
      const auto loads = accesses_to(draft, Op::Load, input);
      if (loads.empty()) continue;
      const Size shift = draft.places[stores[0]->access].index.offset -
                         draft.places[loads[0]->access].index.offset;
      if (std::all_of(loads.begin(), loads.end(), [&](auto* load) {
            return is_rewritten_in_place(draft, *load, stores, shift);
          })) {
        reuses.push_back({output, input, add_number(numbers, 0 - shift)});
      }
    }
  }
  return reuses;
}

struct Effort {
  Size quarters_of_work;
  Size bytes_read;
  Size bytes_written;
  bool only_copies = true;
};

Effort estimate(const Draft& draft) {
  Effort effort;
  std::vector<std::int64_t> quarters_per_turn(draft.loops.size());
  for (const Instruction& instruction : draft.code) {
    const bool folds = instruction.inner != none;
    int cost = info(instruction.op).cost + (folds ? info(instruction.combine).cost : 0);
    const bool loads = instruction.op == Op::Load;
    if (loads || instruction.op == Op::Store) {
      const Place& place = draft.places[instruction.access];
      const int offset = instruction.operands[loads ? 0 : 1];
      const bool is_indirect = offset != none && draft.code[offset].op != Op::Step;
      const bool is_gathered = is_indirect || (!draft.lanes_outside &&
                                               magnitude(place.index.stride(instruction.loop)) > 1);
      cost = is_gathered ? info(Op::Gather).cost : 2;
      if (is_gathered && place.index.steps.size() == 1 &&
          magnitude(place.index.steps[0].stride) * itemsize(place.dtype) >= page_bytes) {
        cost = cost_of_a_page;
      }
      Size elements = 1;
      for (const Affine::Step& step : place.index.steps) elements *= draft.loops[step.loop].extent;
      if (is_indirect) elements = draft.iterations(instruction.loop);
      (loads ? effort.bytes_read : effort.bytes_written) += elements * itemsize(place.dtype);
    } else {
      effort.only_copies = false;
    }
    quarters_per_turn[folds ? instruction.inner : instruction.loop] +=
        std::int64_t{cost} * std::max(itemsize(instruction.dtype), 2);
  }
  for (int loop = 0; loop < std::ssize(draft.loops); ++loop) {
    effort.quarters_of_work += draft.iterations(loop) * quarters_per_turn[loop];
  }
  return effort;
}

// Moves a draft's numbers into arguments, leaving only its structure.
class Binder {
 public:
  Binder(const Draft& draft, Plan& plan, Sizes& arguments)
      : draft_(draft), plan_(plan), arguments_(arguments) {}

  ir::Stage run() {
    stage_.parallel = draft_.output_loops;
    stage_.lanes_outside = draft_.lanes_outside;
    stage_.scatters = draft_.scatters;
    stage_.may_park = draft_.may_park;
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
  int argument(const Size& value) { return add_number(arguments_, value); }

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
      const Size distance = (place.index.offset - other.index.offset) / unit;
      if (other.family == place.family && magnitude(distance) <= largest_immediate) {
        instruction.access = access;
        instruction.immediate = distance.pinned();
        return;
      }
    }
    ir::Access access{argument(place.index.offset), {}};
    access.terms = same_strides != nullptr ? same_strides->terms : bind_strides(place.index);
    if (place.kind != Place::Kind::Number) {
      (place.kind == Place::Kind::Member ? plan_.members : plan_.scratch)
          .push_back({access.base, place.id});
    }
    instruction.access = static_cast<int>(bound_.size());
    bound_.push_back(&place);
    stage_.accesses.push_back(std::move(access));
  }

  std::vector<ir::Term> bind_strides(const Affine& index) {
    std::vector<ir::Term> terms;
    for (const auto& [loop, stride] : index.steps) {
      const bool is_small = stride >= -1 && stride <= short_extent;  // and so part of the code
      terms.push_back({loop, is_small ? none : argument(stride), is_small ? stride.pinned() : 1});
    }
    return terms;
  }

  const Draft& draft_;
  Plan& plan_;
  Sizes& arguments_;
  ir::Stage stage_;
  std::vector<const Place*> bound_;
};

Plan plan_outline(const Outline& outline, const Compiler& compiler, Sizes& numbers) {
  Plan plan;
  auto lowered = best_draft(outline);
  if (const auto* demand = std::get_if<Demand>(&lowered)) {
    plan.demands = with_siblings(outline, *demand);
    return plan;
  }
  auto& draft = std::get<Draft>(lowered);
  if (const auto demand = order_folds(outline, draft, compiler)) {
    plan.demands = {*demand};
    return plan;
  }
  const Outline::Member& root = outline.first_root();
  const bool writes_in_place = root.op == Op::Write;
  if (writes_in_place && reads_what_it_overwrites(draft, root.operands[0].member)) {
    plan.overlaps = true;
    return plan;
  }
  draft.may_park =
      !writes_in_place && outline.traits.rereads_cheaply && has_costly_row_passes(draft);
  const Effort effort = estimate(draft);
  Sizes scratch_bytes;
  for (const Draft& part : split_reductions(draft, scratch_bytes)) {
    ir::Stage& stage = plan.kernel.stages.emplace_back(Binder(part, plan, numbers).run());
    stage.tuning =
        compiler.tune(stage, {numbers, effort.bytes_read + effort.bytes_written, writes_in_place});
  }
  plan.kernel.argument_count = plan.argument_count = static_cast<int>(numbers.size());

  if (!draft.may_park) plan.reuses = find_reuses(outline, draft, numbers);
  for (const Size& bytes : scratch_bytes) plan.scratch_bytes.push_back(add_number(numbers, bytes));
  for (const Draft::Loop& loop : draft.loops) {
    plan.loops.push_back({loop.parent, add_number(numbers, loop.extent)});
  }
  plan.only_copies = effort.only_copies;
  plan.quarters_of_work = add_number(numbers, effort.quarters_of_work);
  plan.bytes_read = add_number(numbers, effort.bytes_read);
  plan.bytes_written = add_number(numbers, effort.bytes_written);
  return plan;
}

}  // namespace

TracedPlan make_plan(const Region& region, const Compiler& compiler) {
  ir::Recorder recorder;
  Sizes numbers;
  TracedPlan traced;
  traced.plan = plan_outline(Outline(region, recorder), compiler, numbers);
  traced.guards = recorder.finish(numbers, traced.numbers);
  return traced;
}

std::string describe_loops(const Plan& plan, std::span<const std::int64_t> numbers, int loop) {
  std::string children;
  int count = 0;
  for (int child = loop + 1; child < std::ssize(plan.loops); ++child) {
    if (plan.loops[child].parent != loop) continue;
    children += (count++ > 0 ? ", " : "") + describe_loops(plan, numbers, child);
  }
  if (count > 1) children = "(" + children + ")";
  if (loop == 0) return count == 0 ? "1" : children;
  return std::to_string(numbers[plan.loops[loop].extent]) + (count == 0 ? "" : " x " + children);
}

}  // namespace lazyfire::detail::jit
