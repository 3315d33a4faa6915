#include "jit/eval/launch.h"

#include <utility>

#include "core/lock.h"
#include "jit/eval/command.h"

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

Hazards Launcher::hazards_of_region(bool is_long) {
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
  return {reads_, writes_};
}

void Launcher::choose_reuses(const FittedPlan& fitted) {
  for (const Plan::Reuse& reuse : fitted.plan().reuses) {
    Region::Member& input = region.members[reuse.input];
    Region::Member& output = region.members[reuse.output];
    // The outputs of a kernel that streams have to be aligned alike, which borrowed memory is not.
    if (input.survives || input.node->buffer.loan() != nullptr || output.home != output.node ||
        input.node->sharers > 0 || input.node->bytes() != output.node->bytes() ||
        input.anchor + fitted.numbers[reuse.offset] != 0) {
      continue;
    }
    output.home = input.node;
    input.survives = true;
    overwrites_input_ = true;
  }
}

void Launcher::fill_arguments(const FittedPlan& fitted, Device device) {
  const Plan& plan = fitted.plan();
  const auto word = [](const char* address) { return reinterpret_cast<std::uintptr_t>(address); };
  arguments_.assign(fitted.numbers.begin(), fitted.numbers.begin() + plan.argument_count);
  for (const Plan::Binding& binding : plan.members) {
    const Region::Member& member = region.members[binding.id];
    Node& home = *member.home;
    if (home.is_pending()) allocate(home);
    arguments_[binding.argument] += word(home.buffer.data()) + member.anchor;
  }
  for (const Plan::Binding& binding : plan.constants) {
    put_constant(&arguments_[binding.argument], region.constants[binding.id]->constant);
  }
  scratch_.clear();
  for (const int bytes : plan.scratch_bytes) scratch_.emplace_back(device, fitted.numbers[bytes]);
  for (const Plan::Binding& binding : plan.scratch) {
    arguments_[binding.argument] += word(scratch_[binding.id].data());
  }
}

Origin Launcher::origin() const {
  Origin origin = 0;
  for (auto member = region.members.rbegin(); member != region.members.rend(); ++member) {
    if (!member->is_leaf) origin = merge_origins(origin, member->node->origin);
  }
  return origin;
}

void Launcher::commit() noexcept {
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

void Launcher::launch(const std::shared_ptr<const FittedPlan>& fitted) {
  const Node& root = *region.members.back().node;
  if (may_have_to_wait() && hazards_of_region(false).waited()) return;
  const double work = fitted->work();
  const bool is_very_long = work > most_work_in_place;
  overwrites_input_ = root.op == Op::Write;
  if (!is_very_long) choose_reuses(*fitted);
  fill_arguments(*fitted, root.device);

  Launch launch{
      .arguments = arguments_,
      .work = work,
      .interruptible = !overwrites_input_ || (is_very_long && is_repeatable_write(region))};
  if (root.op == Op::Write && root.arity == 3) {
    const Node& target = *root.edges[0]->value;
    launch.target = {target.buffer.data(), static_cast<std::size_t>(target.bytes())};
    launch.may_reorder = root.axis == 1 && root.shape.size() == 1;
  }
  const KernelLaunch kernel{fitted.get(), launch, fitted->kernel().program->is_prepared(launch)};
  Command command{kernel, root.device, settings().kernel_profiler ? origin() : 0, {}};
  std::shared_ptr<const FittedPlan> kept;
  if (leaves_lock(kernel, root.device)) {
    command.hazards = hazards_of_region(true);
    kept = fitted;  // other threads may evict it meanwhile
  }
  run(command, [&] { commit(); });
}

}  // namespace lazyfire::detail::jit
