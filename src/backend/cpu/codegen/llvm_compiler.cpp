#include "backend/cpu/codegen/llvm_compiler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "backend/cpu/address_space.h"
#include "backend/cpu/codegen/orc.h"
#include "backend/cpu/codegen/tasks.h"
#include "backend/cpu/codegen/tuning.h"
#include "core/support/disk_cache.h"
#include "core/support/hash.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// Quick code loses about half a nanosecond per unit of work. A kernel is optimised once it has
// lost as much as that takes: some milliseconds, growing with its length.
constexpr double work_lost_per_launch = 200;
constexpr double work_to_optimize = 6e6;
constexpr double work_to_optimize_per_instruction = 3e5;

constinit std::optional<Level> forced_level;

// Several times what LLVM was seen to take for a kernel with this much text.
std::int64_t bytes_to_compile(const std::string& source) {
  return (16 << 20) + 32 * std::ssize(source) + (thread_lacks_heap() ? thread_heap_bytes : 0);
}

struct Code : LinkedCode {
  Code(Level its_level, const std::string& object, const std::string& tag,
       const std::vector<std::string>& symbols)
      : LinkedCode(object, tag, symbols), level(its_level) {}

  Level level;
};

class HostProgram final : public Program {
 public:
  explicit HostProgram(std::shared_ptr<const ir::Kernel> kernel) : kernel_(std::move(kernel)) {
    double budget = work_to_optimize;
    for (const ir::Stage& stage : kernel_->stages) {
      budget += work_to_optimize_per_instruction * static_cast<double>(stage.code.size());
    }
    quick_budget_ = budget;
  }

  bool is_prepared(const Launch& launch) const override {
    if (is_stoppable(launch)) return stoppable_.load(std::memory_order_acquire) != nullptr;
    const Code* code = best_.load(std::memory_order_acquire);
    return code != nullptr &&
           (code->level == Level::Optimized || level_for(launch) == Level::Quick);
  }

  void prepare(const Launch& launch) override {
    const std::lock_guard lock(mutex_);
    if (is_prepared(launch)) return;
    const Level level = is_stoppable(launch) ? Level::Stoppable : level_for(launch);
    const std::string source = emit_llvm(*kernel_, host_target(), level);
    const Reservation room(bytes_to_compile(source), "compiling a kernel");
    const std::string tag = digest(toolchain_identity() +
                                   (level == Level::Quick ? " quick\n" : " optimized\n") + source);
    const std::string object = jit::find_or_compile(
        kernel_->name, cpu, source, tag, [&] { return compile_object(source, level, tag); });
    std::vector<std::string> symbols;
    symbols.reserve(kernel_->stages.size());
    for (int stage = 0; stage < std::ssize(kernel_->stages); ++stage) {
      symbols.push_back(stage_symbol(kernel_->name, stage));
    }
    // The quick code stays, since another thread may be running it.
    std::optional<Code>& code = code_[static_cast<int>(level)];
    (level == Level::Stoppable ? stoppable_ : best_)
        .store(&code.emplace(level, object, tag, symbols), std::memory_order_release);
  }

  void run(const Launch& launch) override {
    const Code* code = (is_stoppable(launch) ? stoppable_ : best_).load(std::memory_order_acquire);
    if (code->level == Level::Quick) {
      const double budget = quick_budget_.load(std::memory_order_relaxed);
      quick_budget_.store(budget - launch.work - work_lost_per_launch, std::memory_order_relaxed);
    }
    const std::vector<ir::Stage>& stages = kernel_->stages;
    run_stage(stages[0], code->function(0), code->level, launch, launch.work);
    if (stages.size() == 1) return;
    double partial_results = 1;
    for (const ir::Loop& loop : stages[1].loops) {
      if (loop.extent != ir::none)
        partial_results *= static_cast<double>(launch.arguments[loop.extent]);
    }
    run_stage(stages[1], code->function(1), code->level, launch,
              partial_results * static_cast<double>(stages[1].code.size()));
  }

 private:
  bool is_stoppable(const Launch& launch) const {
    return launch.interruptible && needs_stoppable_code(kernel_->stages[0], launch);
  }

  Level level_for(const Launch& launch) const {
    if (forced_level) return *forced_level;
    const bool is_repaid = launch.work >= quick_budget_.load(std::memory_order_relaxed);
    return is_repaid ? Level::Optimized : Level::Quick;
  }

  std::shared_ptr<const ir::Kernel> kernel_;
  std::mutex mutex_;
  std::array<std::optional<Code>, 3> code_;  // by level
  std::atomic<const Code*> best_ = nullptr;
  std::atomic<const Code*> stoppable_ = nullptr;
  std::atomic<double> quick_budget_ = 0;
};

class LlvmCompiler final : public Compiler {
 public:
  std::int64_t reduction_parts(std::int64_t results, std::int64_t folded,
                               bool lanes_outside) const override {
    constexpr std::int64_t least_elements_per_part = 1 << 14;
    constexpr double most_partial_results = 1 << 24;
    const double elements = static_cast<double>(results) * static_cast<double>(folded);
    const double affordable = elements / least_elements_per_part;
    if (affordable < 4) return 1;
    // Column sums walk a few dozen rows at a time, which the caches and prefetchers can follow.
    // Other reductions need parts only to occupy the threads, and to be interruptible.
    const double wanted = lanes_outside
                              ? std::min(static_cast<double>(folded) / 32, 64.0)
                              : std::max(64.0, elements / (1 << 22)) / static_cast<double>(results);
    // A broadcast operand takes no memory, so nothing else bounds that of the partial results.
    const double storable = std::max(most_partial_results / static_cast<double>(results), 1.0);
    return static_cast<std::int64_t>(
        std::clamp(wanted, 1.0, std::min({affordable, storable, 65536.0})));
  }

  std::uint32_t tune(const ir::Stage& stage, const Workload& workload) const override {
    return choose_tuning(stage, workload);
  }

  std::string source(const ir::Kernel& kernel) const override {
    return emit_llvm(kernel, host_target(), Level::Optimized);
  }

  std::unique_ptr<Program> load(std::shared_ptr<const ir::Kernel> kernel) override {
    return std::make_unique<HostProgram>(std::move(kernel));
  }
};

}  // namespace

Compiler& llvm_compiler() {
  static auto* const compiler = new LlvmCompiler;
  return *compiler;
}

void force_level(std::optional<Level> level) {
  forced_level = level;
}

}  // namespace lazyfire::detail::cpu_backend
