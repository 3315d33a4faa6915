#include "backend/cpu/program.h"

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "backend/cpu/address_space.h"
#include "backend/cpu/codegen/emitter.h"
#include "backend/cpu/codegen/nest_emitter.h"
#include "backend/cpu/codegen/orc.h"
#include "backend/cpu/interpreter/interpreter.h"
#include "backend/cpu/lanes.h"
#include "backend/cpu/tasks.h"
#include "backend/cpu/thread_pool.h"
#include "core/settings.h"
#include "core/support/background.h"
#include "core/support/disk_cache.h"
#include "core/support/hash.h"

namespace lazyfire::detail::cpu_backend {
namespace {

// In nanoseconds.
constexpr double time_to_compile = 4e6;
constexpr double time_to_compile_a_step = 1e5;
constexpr double time_to_start_interpreting = 100;

// Once interpreting has taken this share of that time, another thread compiles the kernel. If it
// has not got round to it by the second share, the caller does.
constexpr double share_before_asking = 1.0 / 64;
constexpr double share_before_waiting = 4;

std::unique_ptr<LinkedCode> link_source(std::string_view name, const std::string& source,
                                        const char* passes, const std::vector<std::string>& symbols,
                                        bool reserves_room) {
  // Several times what LLVM was seen to take for this much text.
  const std::int64_t bytes = (16 << 20) + 32 * std::ssize(source);
  std::optional<Reservation> room;
  if (reserves_room)
    room.emplace(bytes + (thread_lacks_heap() ? thread_heap_bytes : 0), "compiling a kernel");
  const std::string tag = digest(toolchain_identity() + passes + source);
  const std::string object = jit::find_or_compile(
      name, cpu, source, tag, [&] { return compile_object(source, passes, tag); });
  return std::make_unique<LinkedCode>(object, tag, symbols);
}

// The machine code of a kernel, in its two forms.
class MachineCode final : public Chore {
 public:
  explicit MachineCode(std::shared_ptr<const ir::Kernel> kernel) : kernel_(std::move(kernel)) {}

  const LinkedCode* find(bool is_stoppable) const {
    return ready_[is_stoppable ? 1 : 0].load(std::memory_order_acquire);
  }

  void compile(bool is_stoppable, bool reserves_room) {
    const std::lock_guard lock(mutex_);
    if (find(is_stoppable) != nullptr) return;
    const std::string source = emit_llvm(*kernel_, host_target(), is_stoppable);
    std::vector<std::string> symbols;
    symbols.reserve(kernel_->stages.size());
    for (int stage = 0; stage < std::ssize(kernel_->stages); ++stage) {
      symbols.push_back(stage_symbol(kernel_->name, stage));
    }
    const int form = is_stoppable ? 1 : 0;
    code_[form] = link_source(kernel_->name, source, kernel_passes, symbols, reserves_room);
    ready_[form].store(code_[form].get(), std::memory_order_release);
  }

  // Whatever goes wrong here goes wrong again when the caller compiles, and is reported then.
  void perform() noexcept override {
    try {
      if (!spare_address_space()) compile(false, false);
    } catch (const std::exception& error) {
      log(LogLevel::Debug, error.what());
    }
  }

 private:
  std::shared_ptr<const ir::Kernel> kernel_;
  std::mutex mutex_;
  std::array<std::unique_ptr<LinkedCode>, 2> code_;
  std::array<std::atomic<const LinkedCode*>, 2> ready_{};
};

class HostProgram final : public Program {
 public:
  explicit HostProgram(std::shared_ptr<const ir::Kernel> kernel)
      : kernel_(kernel), code_(std::make_shared<MachineCode>(std::move(kernel))) {
    for (const ir::Stage& stage : kernel_->stages) {
      interpreters_.emplace_back(stage, run_length_of(static_cast<int>(interpreters_.size())));
      price_ += time_to_compile_a_step * interpreters_.back().step_count();
    }
  }

  bool is_prepared(const Launch& launch) const override {
    if (is_stoppable(launch)) return code_->find(true) != nullptr;
    if (settings().compile == Compile::Never || code_->find(false) != nullptr) return true;
    if (settings().compile == Compile::Always || settings().print_ir) return false;
    const double time = time_to_interpret(launch);
    const double patience = has_help() ? share_before_waiting : 1;
    return time < price_ && time + spent_.load(std::memory_order_relaxed) < patience * price_;
  }

  void prepare(const Launch& launch) override { code_->compile(is_stoppable(launch), true); }

  void run(const Launch& launch) override {
    const bool stops = is_stoppable(launch);
    const LinkedCode* code =
        stops || settings().compile != Compile::Never ? code_->find(stops) : nullptr;
    const auto stage_code = [&](int stage) -> StageCode {
      if (code != nullptr) return {code->function(stage), nullptr, stops};
      return {nullptr, &interpreters_[stage], false};
    };
    const std::vector<ir::Stage>& stages = kernel_->stages;
    run_stage(stages[0], stage_code(0), launch, launch.work);
    if (stages.size() > 1) {
      double partial_results = 1;
      for (const ir::Loop& loop : stages[1].loops) {
        if (loop.extent != ir::none) {
          partial_results *= static_cast<double>(launch.arguments[loop.extent]);
        }
      }
      run_stage(stages[1], stage_code(1), launch,
                partial_results * static_cast<double>(stages[1].code.size()));
    }
    if (code == nullptr && settings().compile == Compile::Auto) count_interpretation(launch);
  }

 private:
  static bool has_help() { return thread_count() > 1 && !address_space_seems_limited(); }

  bool is_stoppable(const Launch& launch) const {
    return launch.interruptible && needs_stoppable_code(kernel_->stages[0], launch);
  }

  double time_to_interpret(const Launch& launch) const {
    return time_to_start_interpreting + interpreters_[0].nanoseconds(launch.arguments.data());
  }

  // Threads that race here lose a little of the count, which only delays the compilation.
  void count_interpretation(const Launch& launch) {
    const double before = spent_.load(std::memory_order_relaxed);
    const double after = before + time_to_interpret(launch);
    spent_.store(after, std::memory_order_relaxed);
    const auto requests = [&](double time) {
      return static_cast<std::int64_t>(time / (share_before_asking * price_));
    };
    if (requests(after) > requests(before) && has_help()) offer_chore(code_);
  }

  std::shared_ptr<const ir::Kernel> kernel_;
  std::shared_ptr<MachineCode> code_;
  std::vector<Interpreter> interpreters_;
  double price_ = time_to_compile;
  std::atomic<double> spent_ = 0;
};

class HostNest final : public NestProgram {
 public:
  explicit HostNest(const ir::Nest& nest)
      : code_(link_source(nest_symbol, emit_llvm(nest, host_target()), nest_passes, {nest_symbol},
                          true)) {}

  int run(std::uint64_t* frame) const override {
    std::int64_t result = 0;
    code_->function(0)(frame, &result);
    return static_cast<int>(result);
  }

  void share(std::int64_t tasks, FunctionRef<void(std::int64_t)> body) const override {
    parallel_for(tasks, body);
  }

 private:
  std::unique_ptr<LinkedCode> code_;
};

}  // namespace

std::unique_ptr<NestProgram> make_program(const ir::Nest& nest) {
  return std::make_unique<HostNest>(nest);
}

std::unique_ptr<Program> make_program(std::shared_ptr<const ir::Kernel> kernel) {
  return std::make_unique<HostProgram>(std::move(kernel));
}

}  // namespace lazyfire::detail::cpu_backend
