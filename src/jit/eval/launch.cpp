#include "jit/eval/launch.h"

#include <utility>

#include "core/trace/counters.h"

namespace lazyfire::detail::jit {
namespace {

// A kernel that overwrites its input cannot be interrupted, so very long ones get fresh outputs.
constexpr double most_work_in_place = 4e9;

constinit Launcher* idle_launcher = nullptr;

// Nobody sees the target of a queued write until that has run to its end. Unless it reads the
// target too, it can be abandoned and begun again.
bool is_repeatable_write(const Region& region) {
  const Node& write = *region.members.back().node;
  if (write.op != Op::Write || write.combine != Op::Copy) return false;
  const Node* target = write.edges[0]->value;
  bool fuses = false;
  for (const Region::Member& member : region.members) {
    if (member.is_leaf) continue;
    const bool is_root = member.node == &write;
    fuses |= !is_root;
    for (const Edge* edge : member.node->operands().subspan(is_root ? 1 : 0)) {
      if (edge->value == target) return false;
    }
  }
  return fuses && !write.meets_sharers;
}

}  // namespace

LauncherLease::LauncherLease()
    : launcher_(idle_launcher != nullptr ? std::exchange(idle_launcher, nullptr) : new Launcher) {}

LauncherLease::~LauncherLease() {
  delete std::exchange(idle_launcher, launcher_);
}

void mark_region_evaluated(Region& region) noexcept {
  // Operands come first, so each node is still alive when its turn comes.
  for (const Region::Member& member : region.members) {
    if (member.is_stored) {
      mark_evaluated(*member.node);
    } else if (!member.is_leaf) {
      member.node->was_fused = true;
    }
  }
}

Step Launcher::step_over_region(bool is_long) {
  reads_.clear();
  writes_.clear();
  for (const Region::Member& member : region.members) {
    // During long work, other threads could evaluate and so free the nodes in between.
    if (member.is_stored || member.is_leaf || is_long) {
      (member.is_stored ? writes_ : reads_).push_back(member.node);
    }
  }
  const Node& root = *region.members.back().node;
  if (root.op == Op::Write) writes_.push_back(root.edges[0]->value);
  return {reads_, writes_, is_long};
}

void Launcher::choose_reuses(const Plan& plan) {
  if (plan.work > most_work_in_place) return;
  for (const Plan::Reuse& reuse : plan.reuses) {
    Region::Member& input = region.members[reuse.input];
    Region::Member& output = region.members[reuse.output];
    // The outputs of a kernel that streams have to be aligned alike, which borrowed memory is not.
    if (input.survives || input.node->buffer.loan() != nullptr || output.home != output.node ||
        input.node->sharers > 0 || input.node->bytes() != output.node->bytes() ||
        input.anchor + reuse.offset != 0) {
      continue;
    }
    output.home = input.node;
    input.survives = true;
    overwrites_input_ = true;
  }
}

void Launcher::fill_arguments(const Plan& plan, Device device) {
  const auto word = [](const char* address) { return reinterpret_cast<std::uintptr_t>(address); };
  arguments_ = plan.arguments;
  for (const Plan::Binding& binding : plan.members) {
    const Region::Member& member = region.members[binding.id];
    Node& home = *member.home;
    if (home.is_pending()) allocate(home);
    arguments_[binding.argument] = word(home.buffer.data()) + member.anchor + binding.offset;
  }
  for (const Plan::Binding& binding : plan.constants) {
    put_constant(&arguments_[binding.argument], region.constants[binding.id]->constant);
  }
  scratch_.clear();
  for (const std::int64_t bytes : plan.scratch_bytes) scratch_.emplace_back(device, bytes);
  for (const Plan::Binding& binding : plan.scratch) {
    arguments_[binding.argument] = word(scratch_[binding.id].data()) + binding.offset;
  }
}

void Launcher::commit(const Plan& plan) noexcept {
  counters.kernel_launches += 1;
  if (plan.only_copies) counters.bytes_copied += plan.bytes_written;
  scratch_.clear();
  if (overwrites_input_) {
    for (const Region::Member& member : region.members) {
      if (member.home != member.node) member.node->buffer = std::move(member.home->buffer);
    }
    const Node& root = *region.members.back().node;
    if (root.op == Op::Write) mark_written(*root.edges[0]->value);
  }
  mark_region_evaluated(region);
}

void Launcher::launch(const std::shared_ptr<const CachedPlan>& cached) {
  const Plan& plan = cached->plan;
  CachedKernel& kernel = *cached->kernel;
  const Device device = region.members.back().node->device;
  if (may_have_to_wait() && step_over_region(false).waited()) return;
  overwrites_input_ = region.members.back().node->op == Op::Write;
  choose_reuses(plan);
  fill_arguments(plan, device);

  Launch launch{.arguments = arguments_, .work = plan.work};
  launch.interruptible =
      !overwrites_input_ || (plan.work > most_work_in_place && is_repeatable_write(region));
  const bool is_prepared = kernel.program->is_prepared(launch);
  Step step;
  std::shared_ptr<const CachedPlan> kept_plan;
  if (!is_prepared || (device.is_cpu() && plan.work >= long_work)) {
    step = step_over_region(true);
    kept_plan = cached;  // other threads may evict it meanwhile
  }
  const bool is_timed = settings().kernel_profiler;
  Origin origin = 0;
  for (auto member = region.members.rbegin(); is_timed && member != region.members.rend();
       ++member) {
    if (!member->is_leaf) origin = merge_origins(origin, member->node->origin);
  }
  step.run(
      [&] {
        if (!is_prepared) kernel.program->prepare(launch);
        if (!is_timed) return kernel.program->run(launch);
        TimedActivity timer({Activity::Kind::Kernel, kernel.name, device, origin, plan.loops,
                             plan.bytes_read, plan.bytes_written});
        launch.geometry = timer.geometry();
        kernel.program->run(launch);
      },
      [&] { commit(plan); });
}

}  // namespace lazyfire::detail::jit
