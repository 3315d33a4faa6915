#include "jit/launch.h"

#include <utility>

#include "core/counters.h"
#include "jit/step.h"

namespace lazyfire::detail::jit {
namespace {

// A kernel that overwrites its input cannot be interrupted, so very long ones get fresh outputs.
constexpr double most_work_in_place = 4e9;

constinit Launcher* idle_launcher = nullptr;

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

void Launcher::list_reads_and_writes() {
  reads_.clear();
  writes_.clear();
  homes_.clear();
  for (const Region::Member& member : region.members) {
    homes_.push_back(member.node);
    if (member.is_leaf) reads_.push_back(member.node);
    if (member.is_stored) writes_.push_back(member.node);
  }
  const Node& root = *region.members.back().node;
  overwrites_input_ = root.op == Op::Write;
  if (overwrites_input_) writes_.push_back(root.edges[0]->value);
}

void Launcher::choose_reuses(const Plan& plan) {
  if (plan.work > most_work_in_place) return;
  for (const Plan::Reuse& reuse : plan.reuses) {
    Region::Member& input = region.members[reuse.input];
    const Node* output = region.members[reuse.output].node;
    if (input.survives || homes_[reuse.output] != output || input.node->sharers > 0 ||
        input.node->bytes() != output->bytes() || input.anchor + reuse.offset != 0) {
      continue;
    }
    homes_[reuse.output] = input.node;
    input.survives = true;
    overwrites_input_ = true;
  }
}

void Launcher::fill_arguments(const Plan& plan, Device device) {
  const auto word = [](const char* address) { return reinterpret_cast<std::uintptr_t>(address); };
  arguments_ = plan.arguments;
  for (const Plan::Binding& binding : plan.members) {
    Node& home = *homes_[binding.id];
    if (home.is_pending()) allocate(home);
    const std::int64_t offset = region.members[binding.id].anchor + binding.offset;
    arguments_[binding.argument] = word(home.buffer.data()) + offset;
  }
  for (const Plan::Binding& binding : plan.constants) {
    const Scalar& constant = region.constants[binding.id]->constant;
    const std::uint64_t* words = constant.words();
    const bool is_packed_pair = constant.dtype() == complex64;
    arguments_[binding.argument] = is_packed_pair ? words[0] & 0xFFFFFFFFU : words[0];
    if (is_complex(constant.dtype())) {
      arguments_[binding.argument + 1] = is_packed_pair ? words[0] >> 32U : words[1];
    }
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
  for (std::size_t slot = 0; overwrites_input_ && slot < homes_.size(); ++slot) {
    Node* node = region.members[slot].node;
    if (homes_[slot] != node) node->buffer = std::move(homes_[slot]->buffer);
  }
  if (region.members.back().node->op == Op::Write) mark_written(*writes_.back());
  mark_region_evaluated(region);
}

void Launcher::launch(const std::shared_ptr<const CachedPlan>& cached) {
  const Plan& plan = cached->plan;
  CachedKernel& kernel = *cached->kernel;
  const Device device = region.members.back().node->device;
  list_reads_and_writes();
  Step step{reads_, writes_};
  if (step.waited()) return;
  choose_reuses(plan);
  fill_arguments(plan, device);

  Launch launch{.arguments = arguments_, .work = plan.work};
  const bool is_prepared = kernel.program->is_prepared(launch);
  step.is_long = !is_prepared || (device.is_cpu() && plan.work >= long_work);
  std::shared_ptr<const CachedPlan> kept_plan;
  if (step.is_long) {
    // Other threads may evict the plan, or evaluate and so free the nodes in between.
    kept_plan = cached;
    launch.interruptible = !overwrites_input_;
    for (const Region::Member& member : region.members) {
      if (!member.is_leaf && !member.is_stored) reads_.push_back(member.node);
    }
    step.reads = reads_;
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
