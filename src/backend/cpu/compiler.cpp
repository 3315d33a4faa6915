#include "backend/cpu/compiler.h"

#include <algorithm>

#include "backend/cpu/codegen/emitter.h"
#include "backend/cpu/codegen/tuning.h"
#include "backend/cpu/program.h"

namespace lazyfire::detail::cpu_backend {
namespace {

class HostCompiler final : public Compiler {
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
    return emit_llvm(kernel, host_target());
  }

  std::unique_ptr<Program> load(std::shared_ptr<const ir::Kernel> kernel) override {
    return make_program(std::move(kernel));
  }

  std::unique_ptr<NestProgram> compile(const ir::Nest& nest) override { return make_program(nest); }
};

}  // namespace

Compiler& host_compiler() {
  static auto* const compiler = new HostCompiler;
  return *compiler;
}

}  // namespace lazyfire::detail::cpu_backend
