// The kernel IR's compiler for CUDA.
#pragma once

#include "backend/cuda/gpu.h"
#include "jit/ir/compiler.h"

namespace lazyfire::detail::cuda_backend {

class CudaCompiler final : public Compiler {
 public:
  /// Without a GPU it plans for a typical one, and cannot `load`.
  explicit CudaCompiler(Gpu* gpu) : gpu_(gpu) {}

  std::int64_t reduction_parts(std::int64_t results, std::int64_t folded,
                               bool lanes_outside) const override;

  /// Shows the variant for large, aligned arrays.
  std::string source(const ir::Kernel& kernel) const override;

  std::unique_ptr<Program> load(std::shared_ptr<const ir::Kernel> kernel) override;

 private:
  Gpu* gpu_;
};

}  // namespace lazyfire::detail::cuda_backend
