// Such a region has at most one loop. The planner then tells lengths apart only below and above the
// range allowed here, strides only if they are small, and views of one value only by whether they
// are equal or overlap the target of a write.
#include "jit/plan/plan_family.h"

#include <algorithm>

#include "jit/plan/draft.h"

namespace lazyfire::detail::jit {
namespace {

// Longer vectors repay their planning, and may be split or streamed.
constexpr std::int64_t longest_vector = 8192;
constexpr std::uint64_t any_number = std::uint64_t{1} << 63U;

bool is_same_view(const Edge& a, const Edge& b) {
  return a.dtype == b.dtype && a.layout == b.layout;
}

bool clashes_with_target(const Node& root, const Edge& edge) {
  if (root.op != Op::Write || edge.value != root.edges[0]->value) return false;
  const Edge& target = *root.edges[0];
  return !is_same_view(edge, target) &&
         may_overlap(edge.layout, edge.dtype, target.layout, target.dtype);
}

template <class Matches>
int first_view(const std::vector<VectorRegion::View>& views, int member, Matches matches) {
  const auto found = std::find_if(views.begin(), views.end(), [&](const auto& view) {
    return view.member == member && matches(view);
  });
  return found == views.end() ? ir::none : static_cast<int>(found - views.begin());
}

}  // namespace

bool VectorRegion::describe(const Region& region, const Compiler& compiler) {
  const Device device = region.members.back().node->device;
  key.assign({static_cast<std::uint64_t>(device.kind), device.index, region.roots.size()});
  key.insert(key.end(), region.roots.begin(), region.roots.end());
  views.clear();
  length = 0;
  for (const Region::Member& member : region.members) {
    const Node& node = *member.node;
    key.push_back(member.is_leaf ? 0
                                 : pack_bytes(1, member.is_stored, node.op, node.combine,
                                              node.dtype, node.arity, node.shape.size()));
    if (member.is_leaf) continue;
    if (node.op == Op::Embed || !add_extent(node.shape)) return false;
    if (node.op == Op::Reduce &&
        (!add_extent(node.edges[0]->layout.shape) || !node.shape.empty() ||
         compiler.reduction_parts(1, std::max<std::int64_t>(length, 1), false) > 1)) {
      return false;
    }
    for (const Edge* edge : node.operands()) {
      if (!add_operand(region, *edge)) return false;
    }
  }
  return length > 0;
}

bool VectorRegion::add_extent(const Dims& shape) {
  if (shape.size() > 1) return false;
  const std::int64_t extent = shape.product();
  key.push_back(extent == 1 ? 1 : any_number);
  if (extent == 1) return true;
  if (length == 0) length = extent;
  return extent == length && extent > longest_unrolled_fold && extent <= longest_vector;
}

bool VectorRegion::add_operand(const Region& region, const Edge& edge) {
  if (edge.value == nullptr) {
    key.push_back(pack_bytes(edge.dtype));
    return true;
  }
  const Node& value = *edge.value;
  const Layout& layout = edge.layout;
  const std::int64_t stride = layout.size() == 1 ? 0 : layout.strides[0];
  key.push_back(static_cast<std::uint64_t>(value.slot) << 32U | pack_bytes(1, edge.dtype));
  const Region::Member& member = region.members[value.slot];
  if (!member.is_leaf) {
    return edge.dtype == value.dtype && layout.offset == 0 && stride == (value.size == 1 ? 0 : 1);
  }
  add_view({value.slot, edge.byte_offset() - member.anchor, stride});
  return !clashes_with_target(*region.members[region.roots[0]].node, edge);
}

void VectorRegion::add_view(const View& view) {
  key.push_back(is_small_stride(view.stride) ? view.stride : any_number);
  key.push_back(first_view(views, view.member, [&](auto& v) { return v.start == view.start; }));
  key.push_back(first_view(views, view.member, [&](auto& v) { return v.stride == view.stride; }));
  views.push_back(view);
}

PlanFamily::PlanFamily(const Plan& plan, const VectorRegion& region) : length_(region.length) {
  if (plan.kernel.stages.empty()) return;
  const ir::Stage& stage = plan.kernel.stages[0];
  for (const ir::Loop& loop : stage.loops) {
    if (loop.extent != ir::none) extents_.push_back(loop.extent);
  }
  for (int place = 0; place < std::ssize(plan.members); ++place) {
    const Plan::Binding& binding = plan.members[place];
    const int view =
        first_view(region.views, binding.id, [&](auto& v) { return v.start == binding.offset; });
    if (view == ir::none) continue;  // a result
    starts_.push_back({place, view});
    for (const ir::Access& access : stage.accesses) {
      if (access.base != binding.argument || access.terms.empty()) continue;
      const int slot = access.terms[0].slot;
      if (slot == ir::none) continue;
      const auto stride = static_cast<std::int64_t>(plan.arguments[slot]);
      strides_.push_back({slot, first_view(region.views, binding.id,
                                           [&](auto& v) { return v.stride == stride; })});
    }
  }
}

void PlanFamily::adapt(Plan& plan, const VectorRegion& region) const {
  for (const int slot : extents_) plan.arguments[slot] = region.length;
  for (const auto [slot, view] : strides_) plan.arguments[slot] = region.views[view].stride;
  for (const auto [place, view] : starts_) plan.members[place].offset = region.views[view].start;
  if (extents_.empty()) return;
  const auto rescale = [&](auto& total, auto fixed) {
    using Number = decltype(fixed);
    total =
        fixed + (total - fixed) / static_cast<Number>(length_) * static_cast<Number>(region.length);
  };
  rescale(plan.work, plan.outside_loops.work);
  rescale(plan.bytes_read, plan.outside_loops.bytes_read);
  rescale(plan.bytes_written, plan.outside_loops.bytes_written);
  plan.loops = std::to_string(region.length);
}

}  // namespace lazyfire::detail::jit
