// From a region to loops. A view is index arithmetic: each node is lowered at a flat index into its
// own elements, which every edge maps to a flat index into its operand.
//
// A member has to be evaluated first when
//   - a view cuts across its axes in a way that no strides express;
//   - it would be computed so many times over that storing it is cheaper;
//   - it is a reduction that a loop on which it does not depend would repeat;
//   - it is a reduction of a few long rows that a GPU would pass over again;
//   - it is to be stored, but the kernel does not visit each of its elements exactly once;
//   - the kernel grows too long;
//   - it is a sum that would be added in another order than on its own (fold_order.cpp).
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "jit/plan/draft.h"

namespace lazyfire::detail::jit {
namespace {

using ir::none;

constexpr std::size_t longest_code = 640;
constexpr double cost_of_storing = 4;      // per element
constexpr double cost_of_a_launch = 4000;  // in the same units
constexpr double cost_of_a_load = 2;       // what is no dearer than this is never stored

class Lowering {
 public:
  Lowering(const Region& region, bool unroll)
      : region_(region), unroll_(unroll), visits_(region.members.size()) {}

  std::variant<Draft, Demand> run() {
    const Node& first = *region_.members[region_.roots[0]].node;
    draft_.scatters = first.op == Op::Write && first.arity == 3;
    for (const Affine& index : open_output_loops(first)) {
      for (const int root : region_.roots) lower_root(root, index);
    }
    for (int slot = 0; slot < std::ssize(region_.members) && !demand_; ++slot) {
      const Region::Member& member = region_.members[slot];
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
    double evaluations = 0;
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
  int child_loop(int parent, std::int64_t extent) {
    for (int loop = parent + 1; loop < std::ssize(draft_.loops); ++loop) {
      if (draft_.loops[loop].parent == parent && draft_.loops[loop].extent == extent) return loop;
    }
    draft_.loops.push_back({parent, extent});
    return static_cast<int>(draft_.loops.size()) - 1;
  }

  // `start` displaced by every position along the axes from `first` on, in C order.
  static std::vector<Affine> unrolled(const Affine& start, const Layout& layout, int first) {
    std::vector<Affine> indices{start};
    for (int axis = first; axis < layout.rank(); ++axis) {
      std::vector<Affine> longer;
      for (const Affine& index : indices) {
        for (std::int64_t i = 0; i < layout.shape[axis]; ++i) {
          longer.push_back(index);
          longer.back().offset += i * layout.strides[axis];
        }
      }
      indices = std::move(longer);
    }
    return indices;
  }

  std::vector<Affine> open_output_loops(const Node& root) {
    const Layout layout = dense_layout(root.shape);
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
  std::optional<Affine> take_remainder(Affine& index, std::int64_t divisor) const {
    Affine quotient{index.offset / divisor, {}};
    Affine remainder{index.offset % divisor, {}};
    Bounds range{remainder.offset, remainder.offset};
    for (const Affine::Step step : index.steps) {
      quotient.add(step.loop, step.stride / divisor);
      remainder.add(step.loop, step.stride % divisor);
      const std::int64_t reach = step.stride % divisor * (draft_.loops[step.loop].extent - 1);
      (reach < 0 ? range.low : range.high) += reach;
    }
    if (range.low < 0 || range.high >= divisor) return std::nullopt;
    index = std::move(quotient);
    return remainder;
  }

  // Where element `index` of the view lies in its value.
  Affine locate(const Node& user, const Layout& view, Affine index) {
    const Layout layout = collapsed(view);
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

  Place member_place(int slot, DType dtype, Affine index, const void* family) const {
    index.offset = index.offset * itemsize(dtype) - region_.members[slot].anchor;
    return {Place::Kind::Member, slot, dtype, std::move(index), family};
  }

  int load(const Edge& edge, Affine index, int displacement) {
    Place place = member_place(edge.value->slot, edge.dtype, std::move(index), &edge);
    for (const int earlier : loads_) {
      const ir::Instruction& instruction = draft_.code[earlier];
      const Place& other = draft_.places[instruction.access];
      if (other.id == place.id && other.dtype == place.dtype && other.index == place.index &&
          instruction.operands[0] == displacement) {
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

  int argument(const Edge& edge) {
    const auto& constants = region_.constants;
    const auto position = std::find(constants.begin(), constants.end(), &edge) - constants.begin();
    arguments_.resize(constants.size(), none);
    if (arguments_[position] == none) {
      arguments_[position] = emit({.op = Op::Argument, .dtype = edge.dtype, .immediate = position});
    }
    return arguments_[position];
  }

  // The operand at `index`, which counts elements of the edge's dtype in the edge's value.
  int read(const Edge& edge, Affine index) {
    if (demand_) return none;
    const Node& value = *edge.value;
    if (region_.members[value.slot].is_leaf) return load(edge, std::move(index), none);
    if (edge.dtype == value.dtype) return lower_node(value.slot, index);
    const auto part =
        edge.dtype == real_type(value.dtype) ? take_remainder(index, 2) : std::nullopt;
    if (!part || !part->steps.empty()) return demand(value.slot, Reason::Reshaped);
    return emit(part->offset == 0 ? Op::Real : Op::Imag, edge.dtype, lower_node(value.slot, index));
  }

  int operand(const Node& user, int position, const Affine& index) {
    const Edge& edge = *user.edges[position];
    return edge.value == nullptr ? argument(edge) : read(edge, locate(user, edge.layout, index));
  }

  static bool needs_loop(const Node& node) {
    if (node.op != Op::Reduce) return false;
    return node.combine == Op::ArgMin || node.combine == Op::ArgMax ||
           folded_count(node) > longest_unrolled_fold;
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

  // Several passes over a row stay within one block, so a few long rows would use only a few.
  bool would_idle_a_gpu(const Node& node, const Affine& index) const {
    constexpr std::int64_t enough_rows = 256;
    constexpr std::int64_t long_row = 1 << 16;
    return !node.device.is_cpu() && index.innermost() < draft_.output_loops &&
           node.size < enough_rows && node.edges[0]->layout.size() >= long_row * node.size;
  }

  bool is_recomputed_too_often(int slot, const Affine& index) {
    const Region::Member& member = region_.members[slot];
    Visits& visits = visits_[slot];
    visits.evaluations += draft_.iterations(index.innermost());
    const bool is_walked_anew = !visits.list.empty() && visits.list[0].index.steps != index.steps;
    if (is_walked_anew && is_order_sensitive(*member.node)) return true;
    const auto size = static_cast<double>(member.node->size);
    const double allowance = cost_of_storing * size + (visits.list.empty() ? cost_of_a_launch : 0);
    return member.cost > cost_of_a_load && (visits.evaluations - size) * member.cost > allowance;
  }

  // The middle one of the values computed so far, so that both halves become shorter.
  std::optional<int> place_to_cut() const {
    std::vector<int> candidates;
    for (int slot = 0; slot < std::ssize(visits_); ++slot) {
      const Region::Member& member = region_.members[slot];
      const bool is_only_root = member.is_root && region_.roots.size() == 1;
      if (!visits_[slot].list.empty() && !is_only_root && member.inputs > 0) {
        candidates.push_back(slot);
      }
    }
    if (candidates.empty()) return std::nullopt;
    return candidates[candidates.size() / 2];
  }

  int lower_node(int slot, const Affine& index) {
    if (demand_) return none;
    const Node& node = *region_.members[slot].node;
    if (needs_loop(node) && (!can_fold_here(index) || would_idle_a_gpu(node, index))) {
      return demand(slot, Reason::Reduction);
    }
    for (const Visit& visit : visits_[slot].list) {
      if (visit.index == index) return visit.value;
    }
    if (is_recomputed_too_often(slot, index)) return demand(slot, Reason::Reused);
    if (draft_.code.size() > longest_code) {
      if (const auto cut = place_to_cut()) return demand(*cut, Reason::TooLarge);
    }
    const int value = compute(node, index);
    visits_[slot].list.push_back({index, value});
    return value;
  }

  int compute(const Node& node, const Affine& index) {
    switch (node.op) {
      case Op::Iota: return iota(node.dtype, index, &node);
      case Op::Copy: return operand(node, 0, index);
      case Op::Reduce: return fold(node, index);
      case Op::Gather: {
        const int displacement = operand(node, 1, index);
        return load(*node.edges[0], locate(node, node.edges[0]->layout, index), displacement);
      }
      default: break;
    }
    ir::Instruction instruction{.op = node.op, .dtype = node.dtype, .combine = node.combine};
    for (int i = 0; i < node.arity; ++i) instruction.operands[i] = operand(node, i, index);
    if (node.op == Op::Scan) instruction.loop = instruction.inner = draft_.output_loops;
    return emit(instruction);
  }

  int fold_unrolled(const Node& node, const Affine& start, int first_axis) {
    int total = none;
    for (Affine& index : unrolled(start, node.edges[0]->layout, first_axis)) {
      const int value = read(*node.edges[0], std::move(index));
      total = total == none ? value : emit(node.combine, node.dtype, total, value);
    }
    return total;
  }

  int fold(const Node& node, const Affine& index) {
    const Layout& layout = node.edges[0]->layout;
    const int kept = node.shape.size();
    const Dims kept_strides(layout.strides.begin(), layout.strides.begin() + kept);
    Affine element = locate(node, {node.shape, kept_strides, layout.offset}, index);
    if (!needs_loop(node)) {
      const int total = fold_unrolled(node, element, kept);
      if (node.combine != Op::Add || !is_inexact(node.dtype)) return total;
      // NumPy's sums start from +0, so they never give -0.
      return emit(Op::Add, node.dtype, total, emit(Op::Constant, node.dtype, none));
    }

    const bool wants_position = node.combine == Op::ArgMin || node.combine == Op::ArgMax;
    const bool unrolls =
        is_order_sensitive(node) ? node.combine == Op::Add : unroll_ && !wants_position;
    const int end = unrolls ? looped_axes(layout.shape, kept + 1) : layout.rank();
    const Layout positions = dense_layout(layout.shape);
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
    const int total =
        emit({.op = Op::Reduce,
              .dtype = node.dtype,
              .combine = node.combine,
              .operands = {value, wants_position ? iota(int64, position, &node) : none, none},
              .loop = outer,
              .inner = loop});
    draft_.folds.push_back({total, node.slot});
    return total;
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
    const Node* node = region_.members[slot].node;
    store(member_place(slot, node->dtype, index, node), value);
  }

  void lower_root(int slot, const Affine& index) {
    const Node& node = *region_.members[slot].node;
    if (node.op != Op::Write && node.op != Op::Embed) {
      return store_member(slot, index, lower_node(slot, index));
    }
    const Edge& target = *node.edges[0];
    const int home = node.op == Op::Write ? target.value->slot : slot;
    const int value = operand(node, 1, index);
    const int displacement = draft_.scatters ? operand(node, 2, index) : none;
    store(member_place(home, target.dtype, locate(node, target.layout, index), &target), value,
          displacement, node.combine);
  }

  // If `index` steps over whole groups of neighbouring elements and reaches every group once, the
  // size of a group; otherwise 0.
  std::int64_t group_size(const Affine& index, std::int64_t size) const {
    if (index.steps.empty() ? draft_.output_loops > 0 : !spans_its_loops(index)) return 0;
    auto steps = index.steps;
    std::sort(steps.begin(), steps.end(),
              [](auto a, auto b) { return std::abs(a.stride) > std::abs(b.stride); });
    for (const Affine::Step step : steps) {
      if (std::abs(step.stride) * draft_.loops[step.loop].extent != size) return 0;
      size = std::abs(step.stride);
    }
    return size;
  }

  void store_extra_output(int slot) {
    const std::vector<Visit>& visits = visits_[slot].list;
    for (const Visit& first : visits) {
      const std::int64_t group = group_size(first.index, region_.members[slot].node->size);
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

  const Region& region_;
  const bool unroll_;
  Draft draft_;
  std::vector<Visits> visits_;
  std::vector<int> loads_;
  std::vector<int> arguments_;
  std::vector<ir::Instruction> stores_;  // emitted last, so that every load precedes them
  int fold_depth_ = 0;
  std::optional<Demand> demand_;
};

}  // namespace

std::variant<Draft, Demand> lower(const Region& region, bool unroll) {
  return Lowering(region, unroll).run();
}

}  // namespace lazyfire::detail::jit
