#include "jit/eval/command.h"

#include <cstring>

#include "core/fail.h"
#include "core/trace/counters.h"

namespace lazyfire::detail::jit {
namespace {

// Work of this much, some tens of microseconds, is worth leaving the lock and the GIL for.
constexpr double long_work = 1e6;

// Each action has the same three functions. A GPU's libraries and transfers may wait for it, but a
// launch or a copy within it is only queued.

bool is_long(const KernelLaunch& kernel, bool on_host) {
  return !kernel.is_prepared || (on_host && kernel.launch.work >= long_work);
}

void perform(const KernelLaunch& kernel, Device /*device*/, std::string* geometry) {
  Launch launch = kernel.launch;
  launch.geometry = geometry;
  kernel.plan->kernel().program->run(launch);
  counters.kernel_launches += 1;
  if (kernel.plan->plan().only_copies) counters.bytes_copied += kernel.plan->bytes_written();
}

Description description_of(const KernelLaunch& kernel) {
  const FittedPlan& fitted = *kernel.plan;
  return {Activity::Kind::Kernel, fitted.kernel().name,
          describe_loops(fitted.plan(), fitted.numbers), fitted.bytes_read(),
          fitted.bytes_written()};
}

bool is_long(const BlasProduct& product, bool on_host) {
  return !on_host || product.work >= long_work;
}

void perform(const BlasProduct& product, Device device, std::string* /*geometry*/) {
  product.run(backend(device).blas());
}

Description description_of(const BlasProduct& product) {
  return {Activity::Kind::Library, product.name(), product.detail(), product.bytes_read,
          product.bytes_written};
}

bool is_long(const Call& call, bool on_host) {
  return !on_host || call.work >= long_work / 10;  // its operations are not vector instructions
}

void perform(const Call& call, Device device, std::string* /*geometry*/) {
  backend(device).routines().at(call.routine)(call);
}

Description description_of(const Call& call) {
  const int inputs = info(call.routine).inputs;
  Description text{Activity::Kind::Library, std::string(info(call.routine).name), {}, 0, 0};
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    const Call::Operand& operand = call.operands[i];
    const std::int64_t bytes = operand.shape.product() * itemsize(operand.dtype);
    if (i < info(call.routine).overwrites || i >= inputs) text.bytes_written += bytes;
    if (i >= inputs) continue;
    text.bytes_read += bytes;
    text.detail += fmt::format("{}{}{}", i > 0 ? " " : "", operand.dtype, operand.shape);
  }
  return text;
}

bool is_long(const MemoryCopy& copy, bool on_host) {
  return copy.way != MemoryCopy::Way::Within &&
         (!on_host || static_cast<double>(copy.bytes) >= long_work);
}

void perform(const MemoryCopy& copy, Device device, std::string* /*geometry*/) {
  constexpr std::array ways{&Backend::copy, &Backend::upload, &Backend::download};
  if (copy.way == MemoryCopy::Way::Between) {
    backend(device).copy_from(backend(copy.source), copy.to, copy.from, copy.bytes);
  } else {
    (backend(device).*ways[static_cast<int>(copy.way)])(copy.to, copy.from, copy.bytes);
  }
  counters.bytes_copied += copy.bytes;
}

Description description_of(const MemoryCopy& copy) {
  constexpr std::array names{"memcpy", "upload", "download", "peer copy"};
  return {Activity::Kind::Copy, names[static_cast<int>(copy.way)],
          fmt::format("{} bytes", copy.bytes), copy.bytes, copy.bytes};
}

bool is_long(const BorderCopy& /*border*/, bool /*on_host*/) {
  return false;
}

// Copies from `done` up to each run below `axis`, and returns where the last of them ends.
std::int64_t copy_gaps(const BorderCopy& border, int axis, std::int64_t start, std::int64_t done) {
  const Layout& runs = border.skipped;
  if (axis == runs.rank() - 1) {
    std::memcpy(border.to + done, border.from + done, start - done);
    return start + runs.shape[axis];
  }
  for (std::int64_t i = 0; i < runs.shape[axis]; ++i) {
    done = copy_gaps(border, axis + 1, start + i * runs.strides[axis], done);
  }
  return done;
}

void perform(const BorderCopy& border, Device /*device*/, std::string* /*geometry*/) {
  const std::int64_t done = copy_gaps(border, 0, border.skipped.offset, 0);
  std::memcpy(border.to + done, border.from + done, border.bytes - done);
  counters.bytes_copied += border.bytes - border.skipped.size();
}

Description description_of(const BorderCopy& border) {
  const std::int64_t bytes = border.bytes - border.skipped.size();
  return {Activity::Kind::Copy, "border", fmt::format("{} bytes", bytes), bytes, bytes};
}

template <class Action>
[[gnu::noinline]] void perform_timed(const Action& action, const Command& command) {
  const Description text = description_of(action);
  TimedActivity timer({text.kind, text.name, command.device, command.origin, text.detail,
                       text.bytes_read, text.bytes_written});
  perform(action, command.device, timer.geometry());
}

}  // namespace

Description describe(const Command& command) {
  return std::visit([](const auto& action) { return description_of(action); }, command.action);
}

void run(const Command& command, FunctionRef<void()> commit) {
  const auto run_action = [&]<class Action>(const Action& action) {
    const auto work = [&] {
      if constexpr (std::is_same_v<Action, KernelLaunch>) {
        if (!action.is_prepared) action.plan->kernel().program->prepare(action.launch);
      }
      if (settings().kernel_profiler) return perform_timed(action, command);
      perform(action, command.device, nullptr);
    };
    if (is_long(action, traits_of(command.device).is_host)) {
      return command.hazards.run_marked(work, commit);
    }
    work();
    commit();
  };
  std::visit(run_action, command.action);
}

bool leaves_lock(const KernelLaunch& kernel, Device device) {
  return is_long(kernel, traits_of(device).is_host);
}

}  // namespace lazyfire::detail::jit
