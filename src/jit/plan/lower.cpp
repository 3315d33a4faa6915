// From a region to loops. A view is index arithmetic: each node is lowered at a flat index into its
// own elements, which every edge maps to a flat index into its operand.
//
// A member has to be evaluated first when
//   - a view cuts across its axes in a way that no strides express;
//   - it would be computed so many times over that storing it is cheaper;
//   - it is a reduction that a loop on which it does not depend would repeat;
//   - it is a reduction of a few long rows that would leave the device idle while it passes over
//   them again;
//   - it is to be stored, but the kernel does not visit each of its elements exactly once;
//   - the kernel grows too long;
//   - it is a sum that would be added in another order than on its own (fold_order.cpp).
#include <algorithm>
#include <optional>

#include "jit/plan/draft.h"

namespace lazyfire::detail::jit {
namespace {

using ir::none;

constexpr std::size_t longest_code = 640;
constexpr int cost_of_storing = 4;      // per element
constexpr int cost_of_a_launch = 4000;  // in the same units
constexpr int cost_of_a_load = 2;       // what is no dearer than this is never stored

// The same elements in the same order with the fewest axes.
View with_fewest_axes(const View& view) {
  View result{{}, {}, view.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == view.strides[axis] * view.shape[axis]) {
      result.shape.back() *= view.shape[axis];
      result.strides.back() = view.strides[axis];
    } else {
      result.shape.push_back(view.shape[axis]);
      result.strides.push_back(view.strides[axis]);
    }
  }
  return result;
}

class Lowering {
 public:
  using Member = Outline::Member;
  using Operand = Outline::Operand;

  Lowering(const Outline& outline, bool unroll)
      : outline_(outline),
        unroll_(unroll),
        visits_(outline.members.size()),
        arguments_(outline.constant_count, none) {}

  std::variant<Draft, Demand> run() {
    const Member& first = outline_.first_root();
    draft_.scatters = first.op == Op::Write && first.operands.size() == 3;
    for (const Affine& index : open_output_loops(first)) {
      for (const int root : outline_.roots) lower_root(root, index);
    }
    for (int slot = 0; slot < std::ssize(outline_.members) && !demand_; ++slot) {
      const Member& member = outline_.members[slot];
      if (member.is_stored && !member.is_root) store_extra_output(slot);
    }
    if (demand_) return *demand_;
    for (const ir::Instruction& store : stores_) draft_.emit(store);
    return std::move(draft_);
  }

 private:
  struct Visit {
    Affine index;
    int value;
  };
  struct Visits {
    std::vector<Visit> list;
    Size evaluations;
  };

  // After the first demand everything returns `none` without emitting.
  int demand(int slot, Reason reason) {
    if (!demand_) demand_ = Demand{slot, reason};
    return none;
  }

  int emit(const ir::Instruction& instruction) { return demand_ ? none : draft_.emit(instruction); }

  int emit(Op op, DType dtype, int a, int b = none) {
    return emit({.op = op, .dtype = dtype, .operands = {a, b, none}});
  }

  // Loops of one extent under one parent are the same loop, so that their bodies share values.
  int child_loop(int parent, const Size& extent) {
    for (int loop = parent + 1; loop < std::ssize(draft_.loops); ++loop) {
      if (draft_.loops[loop].parent == parent && draft_.loops[loop].extent == extent) return loop;
    }
    draft_.loops.push_back({parent, extent});
    return static_cast<int>(draft_.loops.size()) - 1;
  }

  // `start` displaced by every position along the axes from `first` on, in C order.
  static std::vector<Affine> unrolled(const Affine& start, const View& layout, int first) {
    std::vector<Affine> indices{start};
    for (int axis = first; axis < layout.rank(); ++axis) {
      const std::int64_t extent = layout.shape[axis].pinned();
      std::vector<Affine> longer;
      for (const Affine& index : indices) {
        for (std::int64_t i = 0; i < extent; ++i) {
          longer.push_back(index);
          longer.back().offset += i * layout.strides[axis];
        }
      }
      indices = std::move(longer);
    }
    return indices;
  }

  std::vector<Affine> open_output_loops(const Member& root) {
    const View layout = dense_view(root.shape);
    const bool scans = root.op == Op::Scan;
    const int end = scans || !unroll_ ? layout.rank() : looped_axes(layout.shape, 0);
    Affine index;
    int loop = 0;
    const auto open = [&](int axis) {
      loop = child_loop(loop, layout.shape[axis]);
      index.add(loop, layout.strides[axis]);
    };
    for (int axis = 0; axis < end; ++axis) {
      if (layout.shape[axis] > 1 && !(scans && axis == root.axis)) open(axis);
    }
    if (scans) open(root.axis);
    draft_.output_loops = loop;
    return unrolled(index, layout, end);
  }

  // Splits `index` into quotient and remainder, if no carry between the two can occur.
  std::optional<Affine> take_remainder(Affine& index, const Size& divisor) const {
    Affine quotient{index.offset / divisor, {}};
    Affine remainder{index.offset % divisor, {}};
    Size low = remainder.offset;
    Size high = low;
    for (const Affine::Step& step : index.steps) {
      quotient.add(step.loop, step.stride / divisor);
      remainder.add(step.loop, step.stride % divisor);
      const Size reach = step.stride % divisor * (draft_.loops[step.loop].extent - 1);
      low += smaller(reach, 0);
      high += larger(reach, 0);
    }
    if (low < 0 || high >= divisor) return std::nullopt;
    index = std::move(quotient);
    return remainder;
  }

  // Where element `index` of the view lies in its value.
  Affine locate(const Member& user, const View& view, Affine index) {
    const View layout = with_fewest_axes(view);
    Affine result{layout.offset, {}};
    for (int axis = layout.rank() - 1; axis > 0; --axis) {
      const auto coordinate = take_remainder(index, layout.shape[axis]);
      if (!coordinate) {
        demand(user.slot, Reason::Reshaped);
        return result;
      }
      result.add(*coordinate, layout.strides[axis]);
    }
    if (layout.rank() > 0) result.add(index, layout.strides[0]);
    return result;
  }

  static Place member_place(int slot, DType dtype, Affine index, const Size& start,
                            const void* family) {
    index.offset = index.offset * itemsize(dtype) + start;
    return {Place::Kind::Member, slot, dtype, std::move(index), family};
  }

  int load(const Operand& edge, Affine index, int displacement) {
    Place place = member_place(edge.member, edge.dtype, std::move(index), edge.start, &edge);
    for (const int earlier : loads_) {
      const ir::Instruction& instruction = draft_.code[earlier];
      const Place& other = draft_.places[instruction.access];
      if (other.id == place.id && other.dtype == place.dtype &&
          instruction.operands[0] == displacement && other.index == place.index) {
        return earlier;
      }
    }
    const int value = emit({.op = Op::Load,
                            .dtype = edge.dtype,
                            .operands = {displacement, none, none},
                            .access = draft_.add_place(std::move(place))});
    if (value != none) loads_.push_back(value);
    return value;
  }

  int iota(DType dtype, const Affine& index, const void* family) {
    const int place = draft_.add_place({Place::Kind::Number, 0, dtype, index, family});
    return emit({.op = Op::Iota, .dtype = dtype, .access = place});
  }

  int argument(const Operand& edge) {
    const int position = edge.constant;
    if (arguments_[position] == none) {
      arguments_[position] = emit({.op = Op::Argument, .dtype = edge.dtype, .immediate = position});
    }
    return arguments_[position];
  }

  // The operand at `index`, which counts elements of the edge's dtype in the edge's value.
  int read(const Operand& edge, Affine index) {
    if (demand_) return none;
    const Member& value = outline_.members[edge.member];
    if (value.is_leaf) return load(edge, std::move(index), none);
    if (edge.dtype == value.dtype) return lower_node(value.slot, index);
    const auto part =
        edge.dtype == real_type(value.dtype) ? take_remainder(index, 2) : std::nullopt;
    if (!part || !part->steps.empty()) return demand(value.slot, Reason::Reshaped);
    return emit(part->offset == 0 ? Op::Real : Op::Imag, edge.dtype, lower_node(value.slot, index));
  }

  int operand(const Member& user, int position, const Affine& index) {
    const Operand& edge = user.operands[position];
    return edge.member == none ? argument(edge) : read(edge, locate(user, edge.view, index));
  }

  static bool needs_loop(const Member& node) {
    if (node.op != Op::Reduce) return false;
    return !is_elementwise(node.combine) || node.folded > longest_unrolled_fold;
  }

  // Whether `index` depends on every loop around the innermost one on which it depends.
  bool spans_its_loops(const Affine& index) const {
    int depth = 0;
    for (int loop = index.innermost(); loop > 0; loop = draft_.loops[loop].parent) ++depth;
    return depth == std::ssize(index.steps);
  }

  bool can_fold_here(const Affine& index) const {
    if (draft_.scatters) return false;
    if (!index.steps.empty()) return spans_its_loops(index);
    return draft_.output_loops == 0 && fold_depth_ == 0;
  }

  bool would_idle_the_device(const Member& node, const Affine& index) const {
    constexpr std::int64_t long_row = 1 << 16;
    const std::int64_t enough_rows = outline_.traits.rows_to_occupy;
    return enough_rows > 0 && index.innermost() < draft_.output_loops && node.size < enough_rows &&
           node.folded >= long_row;
  }

  bool is_recomputed_too_often(const Member& member, const Affine& index) {
    Visits& visits = visits_[member.slot];
    visits.evaluations += draft_.iterations(index.innermost());
    if (!visits.list.empty() && member.is_order_sensitive() &&
        visits.list[0].index.steps != index.steps)
      return true;
    const Size allowance =
        cost_of_storing * member.size + (visits.list.empty() ? cost_of_a_launch : 0);
    return member.cost > cost_of_a_load &&
           (visits.evaluations - member.size) * member.cost > allowance;
  }

  bool is_too_long() const {
    if (draft_.code.size() <= longest_code) return false;
    const Member& root = outline_.first_root();
    return draft_.code.size() > 4 * longest_code || root.size < elements_worth_a_long_kernel;
  }

  // The middle one of the values computed so far, so that both halves become shorter.
  std::optional<int> place_to_cut() const {
    std::vector<int> candidates;
    for (int slot = 0; slot < std::ssize(visits_); ++slot) {
      const Member& member = outline_.members[slot];
      const bool is_only_root = member.is_root && outline_.roots.size() == 1;
      if (!visits_[slot].list.empty() && !is_only_root && member.reads_memory) {
        candidates.push_back(slot);
      }
    }
    if (candidates.empty()) return std::nullopt;
    return candidates[candidates.size() / 2];
  }

  int lower_node(int slot, const Affine& index) {
    if (demand_) return none;
    const Member& node = outline_.members[slot];
    if (needs_loop(node) && (!can_fold_here(index) || would_idle_the_device(node, index))) {
      return demand(slot, Reason::Reduction);
    }
    for (const Visit& visit : visits_[slot].list) {
      if (visit.index == index) return visit.value;
    }
    if (is_recomputed_too_often(node, index)) return demand(slot, Reason::Reused);
    if (is_too_long()) {
      if (const auto cut = place_to_cut()) return demand(*cut, Reason::TooLarge);
    }
    const int value = compute(node, index);
    visits_[slot].list.push_back({index, value});
    return value;
  }

  int compute(const Member& node, const Affine& index) {
    switch (node.op) {
      case Op::Iota: return iota(node.dtype, index, &node);
      case Op::Copy: return operand(node, 0, index);
      case Op::Reduce: return fold(node, index);
      case Op::Gather: {
        const int displacement = operand(node, 1, index);
        return load(node.operands[0], locate(node, node.operands[0].view, index), displacement);
      }
      default: break;
    }
    ir::Instruction instruction{.op = node.op, .dtype = node.dtype, .combine = node.combine};
    for (int i = 0; i < std::ssize(node.operands); ++i)
      instruction.operands[i] = operand(node, i, index);
    if (node.op == Op::Scan) instruction.loop = instruction.inner = draft_.output_loops;
    return emit(instruction);
  }

  int fold_unrolled(const Member& node, const Affine& start, int first_axis) {
    int total = none;
    for (Affine& index : unrolled(start, node.operands[0].view, first_axis)) {
      const int value = read(node.operands[0], std::move(index));
      total = total == none ? value : emit(node.combine, node.dtype, total, value);
    }
    return total;
  }

  int fold(const Member& node, const Affine& index) {
    const View& layout = node.operands[0].view;
    const int kept = node.rank();
    const Sizes kept_strides(layout.strides.begin(), layout.strides.begin() + kept);
    Affine element = locate(node, {node.shape, kept_strides, layout.offset}, index);
    if (!needs_loop(node)) {
      const int total = fold_unrolled(node, element, kept);
      if (node.combine != Op::Add || !is_inexact(node.dtype)) return total;
      // NumPy's sums start from +0, so they never give -0.
      return emit(Op::Add, node.dtype, total, emit(Op::Constant, node.dtype, none));
    }

    const bool wants_position = ir::finds_position(node.combine);
    const bool unrolls =
        node.is_order_sensitive() ? node.combine == Op::Add : unroll_ && !wants_position;
    const int end = unrolls ? looped_axes(layout.shape, kept + 1) : layout.rank();
    const View positions = dense_view(layout.shape);
    const int outer = index.innermost();
    // Reductions over the whole kernel run side by side in one loop, which may then be split.
    if (outer == 0 && draft_.loops.size() > 1 && draft_.loops[1].extent != layout.shape[kept]) {
      return demand(node.slot, Reason::Reduction);
    }
    Affine position;
    int loop = outer;
    for (int axis = kept; axis < end; ++axis) {
      loop = child_loop(loop, layout.shape[axis]);
      element.add(loop, layout.strides[axis]);
      position.add(loop, positions.strides[axis]);
    }
    ++fold_depth_;
    const int value = fold_unrolled(node, element, end);
    --fold_depth_;
    // Positions take lanes no wider than the values', if they fit.
    const bool is_narrow =
        wants_position && itemsize(node.operands[0].dtype) <= 4 && node.folded <= INT32_MAX;
    const DType dtype = is_narrow ? int32 : node.dtype;
    const int total =
        emit({.op = Op::Reduce,
              .dtype = dtype,
              .combine = node.combine,
              .operands = {value, wants_position ? iota(dtype, position, &node) : none, none},
              .loop = outer,
              .inner = loop});
    draft_.folds.push_back({total, node.slot});
    return is_narrow ? emit(Op::Cast, node.dtype, total) : total;
  }

  void store(Place place, int value, int displacement = none, Op combine = Op::Copy) {
    const DType dtype = place.dtype;
    stores_.push_back({.op = Op::Store,
                       .dtype = dtype,
                       .combine = combine,
                       .operands = {value, displacement, none},
                       .access = draft_.add_place(std::move(place))});
  }

  void store_member(int slot, const Affine& index, int value) {
    const Member& node = outline_.members[slot];
    store(member_place(slot, node.dtype, index, 0, &node), value);
  }

  void lower_root(int slot, const Affine& index) {
    const Member& node = outline_.members[slot];
    if (node.op != Op::Write && node.op != Op::Embed) {
      return store_member(slot, index, lower_node(slot, index));
    }
    const Operand& target = node.operands[0];
    const int value = operand(node, 1, index);
    const int displacement = draft_.scatters ? operand(node, 2, index) : none;
    store(member_place(target.member, target.dtype, locate(node, target.view, index), target.start,
                       &target),
          value, displacement, node.combine);
  }

  // If `index` steps over whole groups of neighbouring elements and reaches every group once, the
  // size of a group; otherwise 0.
  Size group_size(const Affine& index, Size size) const {
    if (index.steps.empty() ? draft_.output_loops > 0 : !spans_its_loops(index)) return 0;
    auto steps = index.steps;
    std::sort(steps.begin(), steps.end(), [](const auto& a, const auto& b) {
      return magnitude(a.stride) > magnitude(b.stride);
    });
    for (const Affine::Step& step : steps) {
      if (magnitude(step.stride) * draft_.loops[step.loop].extent != size) return 0;
      size = magnitude(step.stride);
    }
    return size;
  }

  void store_extra_output(int slot) {
    const std::vector<Visit>& visits = visits_[slot].list;
    for (const Visit& first : visits) {
      const Size group = group_size(first.index, outline_.members[slot].size);
      if (group == 0) continue;
      const auto is_in_group = [&](const Visit& visit) {
        return visit.index.steps == first.index.steps;
      };
      if (std::count_if(visits.begin(), visits.end(), is_in_group) != group) continue;
      for (const Visit& visit : visits) {
        if (is_in_group(visit)) store_member(slot, visit.index, visit.value);
      }
      return;
    }
    demand(slot, Reason::Held);
  }

  const Outline& outline_;
  const bool unroll_;
  Draft draft_;
  std::vector<Visits> visits_;
  std::vector<int> arguments_;
  std::vector<int> loads_;
  std::vector<ir::Instruction> stores_;  // emitted last, so that every load precedes them
  int fold_depth_ = 0;
  std::optional<Demand> demand_;
};

}  // namespace

std::variant<Draft, Demand> lower(const Outline& outline, bool unroll) {
  return Lowering(outline, unroll).run();
}

}  // namespace lazyfire::detail::jit
