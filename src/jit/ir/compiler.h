// How the evaluator asks a backend to compile and run kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/support/function_ref.h"
#include "jit/ir/guards.h"
#include "jit/ir/ir.h"
#include "jit/ir/nest.h"

namespace lazyfire::detail {

struct Launch {
  std::span<const std::uint64_t> arguments;

  /// Estimated cost of the whole kernel, as elements times the op table's costs. One CPU core does
  /// some 10 to 20 units per nanosecond.
  double work = 0;

  /// False if the kernel overwrites an input, and so has to run to its end.
  bool interruptible = false;

  /// Of a scatter: all of the memory in which it lands, and whether it may fold floats in any
  /// order.
  std::span<char> target = {};
  bool may_reorder = false;

  /// If not null, the backend describes the launch here: threads and grain, or grid and block.
  std::string* geometry = nullptr;
};

/// A kernel on one device. Several threads may use it at once.
class Program {
 public:
  virtual ~Program() = default;

  /// Whether `prepare` has nothing to do for this launch.
  virtual bool is_prepared(const Launch& launch) const = 0;

  /// Compiles what the launch needs, each compilation inside a `Compilation`. Runs without the
  /// graph lock.
  virtual void prepare(const Launch& launch) = 0;

  /// Runs or enqueues every stage. If it throws, it has not overwritten any input.
  virtual void run(const Launch& launch) = 0;
};

/// A nest as machine code. Several threads may use it at once.
class NestProgram {
 public:
  virtual ~NestProgram() = default;

  /// Returns the nest's result.
  virtual int run(std::uint64_t* frame) const = 0;

  /// Calls `body` once for each task, on the threads that kernels use.
  virtual void share(std::int64_t tasks, FunctionRef<void(std::int64_t task)> body) const = 0;
};

/// What a stage will run on.
struct Workload {
  std::span<const ir::Size> arguments;  ///< with the bytes from an array's start for each address
  ir::Size bytes_moved;
  bool writes_in_place;
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Into how many parts to split the outermost of the loops that fold `folded` elements into each
  /// of `results` values; 1 leaves it whole. The answer decides the order of a sum, so it may
  /// depend on the arguments and the device, but not on any setting.
  virtual std::int64_t reduction_parts(std::int64_t results, std::int64_t folded,
                                       bool lanes_outside) const = 0;

  /// Choices of code that depend on the sizes, for a stage that is not yet expanded or scheduled.
  virtual std::uint32_t tune(const ir::Stage& /*stage*/, const Workload& /*workload*/) const {
    return 0;
  }

  /// Self-contained source text.
  virtual std::string source(const ir::Kernel& kernel) const = 0;

  /// Cheap: compilation waits for `Program::prepare`.
  virtual std::unique_ptr<Program> load(std::shared_ptr<const ir::Kernel> kernel) = 0;

  /// Null unless the device is the host.
  virtual std::unique_ptr<NestProgram> compile(const ir::Nest& /*nest*/) { return nullptr; }
};

}  // namespace lazyfire::detail
