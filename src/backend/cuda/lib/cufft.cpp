#include "backend/cuda/lib/cufft.h"

#include <memory>
#include <mutex>

#include "backend/cuda/lib/operands.h"
#include "core/fail.h"
#include "core/support/recent.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct Cufft {
  Library library{component::cufft, {component::linker}};
  LAZYFIRE_CUFFT_API(LAZYFIRE_CUDA_ENTRY)
};

const Cufft& cufft() {
  static const Cufft* const api = new Cufft;
  return *api;
}

/// Evenly spaced lines, which is all that one plan can take.
struct FourierBatch {
  FourierKind kind;
  FourierSize length;
  FourierSize count;
  FourierSize step;
  FourierSize inputs_apart;
  FourierSize outputs_apart;

  bool operator==(const FourierBatch&) const = default;
};

/// Its workspace comes from our pool for each run, so an idle plan holds only its tables.
class FourierPlan {
 public:
  FourierPlan(Gpu& gpu, FourierBatch batch) : gpu_(gpu) {
    cufft().create(&handle_);
    try {
      cufft().set_auto_allocation(handle_, 0);
      // In one dimension the extents of the storage are not used, but null would drop the strides.
      FourierSize extent = batch.length;
      cufft().make_plan(handle_, 1, &batch.length, &extent, batch.step, batch.inputs_apart, &extent,
                        batch.step, batch.outputs_apart, batch.kind, batch.count, &workspace_);
      cufft().set_stream(handle_, gpu.stream());
    } catch (const Error&) {
      cufft().destroy.unchecked(handle_);
      throw;
    }
  }
  FourierPlan(const FourierPlan&) = delete;
  FourierPlan& operator=(const FourierPlan&) = delete;

  /// Work that is still queued may be reading the tables.
  ~FourierPlan() {
    clean_up(
        gpu_.context(), [&] { return driver().wait_for_stream.unchecked(gpu_.stream()); },
        "cufftDestroy");
    cufft().destroy.unchecked(handle_);
  }

  FourierHandle handle() const { return handle_; }
  std::size_t workspace() const { return workspace_; }

 private:
  Gpu& gpu_;
  FourierHandle handle_ = 0;
  std::size_t workspace_ = 0;
};

FourierKind fourier_kind(DType from, DType to) {
  using enum FourierKind;
  const bool single = real_type(from) == float32;
  if (from == to) return single ? SingleComplex : DoubleComplex;
  if (is_complex(to)) return single ? SingleFromReal : DoubleFromReal;
  return single ? SingleToReal : DoubleToReal;
}

/// cuFFT's result is undefined unless the first term of each row is real, and for an even length
/// the last.
constexpr FixedKernel make_ends_real{"make_ends_real", R"(extern "C" __global__ void $(
    T* parts, i64 rows, i64 length) {
  const i64 row = (i64)blockIdx.x * blockDim.x + threadIdx.x, kept = length / 2 + 1;
  if (row >= rows) return;
  parts[2 * row * kept + 1] = 0;
  if (length % 2 == 0) parts[2 * (row + 1) * kept - 1] = 0;
})"};

class Transformer {
 public:
  Transformer(Gpu& gpu, FixedKernels& kernels) : gpu_(gpu), kernels_(kernels) {}

  void run(const Call& call) {
    const Gpu::Scope scope(gpu_);
    const std::scoped_lock lock(mutex_);
    const Call::Operand& from = call.operands[0];
    const Call::Operand& to = call.operands[1];
    const FourierLines lines(call);

    // Lines in the middle of three axes take a run for each position along the shorter other one.
    const bool along_inner = lines.inner >= lines.outer && lines.inner > 1;
    const std::int64_t runs = along_inner ? lines.outer : lines.inner;
    const std::int64_t from_block = from.shape.product() / lines.outer;
    const std::int64_t to_block = to.shape.product() / lines.outer;
    const auto plan = plan_for({fourier_kind(from.dtype, to.dtype), lines.length,
                                along_inner ? lines.inner : lines.outer, lines.inner,
                                along_inner ? 1 : from_block, along_inner ? 1 : to_block});

    const int pair = 2 * itemsize(real_type(from.dtype));
    const AlignedOperand input(gpu_, from.data, from.shape.product() * itemsize(from.dtype), pair,
                               !is_complex(to.dtype));
    if (!is_complex(to.dtype)) {
      kernels_.get(make_ends_real, to.dtype)(grid_for(lines.outer), input.data(), lines.outer,
                                             lines.length);
    }
    const Scratch workspace(gpu_, plan->workspace());
    if (plan->workspace() > 0) cufft().set_work_area(plan->handle(), workspace.data());
    for (std::int64_t run = 0; run < runs; ++run) {
      const std::int64_t offset = run * (along_inner ? from_block : 1) * pair;
      cufft().execute(plan->handle(), static_cast<char*>(input.data()) + offset,
                      static_cast<char*>(to.data) + offset,
                      lines.is_inverse ? FourierDirection::Inverse : FourierDirection::Forward);
    }
  }

 private:
  std::shared_ptr<FourierPlan> plan_for(const FourierBatch& batch) {
    if (auto known = plans_.find(batch)) return known;
    std::shared_ptr<FourierPlan> plan;
    try {
      plan = std::make_shared<FourierPlan>(gpu_, batch);
    } catch (const MemoryError&) {  // the tables do not come from our pool, which may hold it all
      plans_.clear();
      gpu_.trim();
      plan = std::make_shared<FourierPlan>(gpu_, batch);
    }
    plans_.add(batch, plan, 0);
    return plan;
  }

  Gpu& gpu_;
  FixedKernels& kernels_;
  std::mutex mutex_;
  Recent<FourierBatch, FourierPlan> plans_{32, 0};
};

}  // namespace

void throw_failure(FourierStatus status, const char* function) {
  if (status == FourierStatus::AllocationFailed)
    fail<MemoryError>("{} ran out of memory", function);
  fail<DeviceError>("{} failed with status {}", function, static_cast<int>(status));
}

RoutineTable fourier_routines(Gpu& gpu, FixedKernels& kernels) {
  const auto transformer = std::make_shared<Transformer>(gpu, kernels);
  return {{Routine::Fourier, [transformer](const Call& call) { transformer->run(call); }}};
}

}  // namespace lazyfire::detail::cuda_backend
