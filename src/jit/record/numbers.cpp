#include "jit/record/numbers.h"

#include <array>
#include <optional>
#include <unordered_map>

#include "core/lock.h"
#include "core/trace/counters.h"
#include "jit/eval/launch.h"
#include "jit/record/operands.h"

namespace lazyfire::detail::jit {
namespace {

// An address, and three complex operands.
constexpr std::size_t most_number_arguments = 8;

std::shared_ptr<const FittedPlan>& plan_for_numbers(Op op, DType dtype,
                                                    std::span<Array* const> operands) {
  static auto* const plans =
      new std::unordered_map<std::uint64_t, std::shared_ptr<const FittedPlan>>;
  auto key = static_cast<std::uint64_t>(op) << 8U | static_cast<std::uint64_t>(dtype);
  for (const Array* x : operands) key = key << 8U | static_cast<std::uint64_t>(x->dtype());
  return (*plans)[key << 8U | operands.size()];
}

std::optional<Scalar> run_on_numbers(const FittedPlan& fitted, DType dtype,
                                     std::span<Array* const> operands) {
  const Plan& plan = fitted.plan();
  std::array<std::uint64_t, most_number_arguments> arguments{};
  const Launch launch{.arguments = arguments, .work = fitted.work()};
  if (!fitted.kernel().program->is_prepared(launch)) return std::nullopt;
  alignas(16) std::uint64_t result[2] = {};
  arguments[plan.members[0].argument] = reinterpret_cast<std::uintptr_t>(result);
  for (const Plan::Binding& binding : plan.constants) {
    put_constant(&arguments[binding.argument], Internals::constant(*operands[binding.id]));
  }
  fitted.kernel().program->run(launch);
  counters.kernel_launches += 1;
  return Scalar::load(dtype, result);
}

}  // namespace

Scalar compute_number(Op op, DType dtype, std::span<Array* const> operands) {
  Array pending;
  {
    const GraphLock lock;
    std::shared_ptr<const FittedPlan>& known = plan_for_numbers(op, dtype, operands);
    if (known != nullptr && !settings().debug && !settings().kernel_profiler) {
      if (const auto answer = run_on_numbers(*known, dtype, operands)) return *answer;
    }
    NodeRef node = NodeRef::make(op, dtype, {}, cpu);
    for (const Array* x : operands) add_operand(*node, Internals::constant(*x));
    {
      const LauncherLease launcher;
      launcher->region.collect(std::array{node.get()});
      known = find_plan(launcher->region, cpu);
    }
    pending = publish(std::move(node));
  }
  if (settings().debug) report_debug_findings();
  return pending.item();
}

}  // namespace lazyfire::detail::jit
