#include "backend/cuda/lib/cusparse.h"

#include <memory>
#include <mutex>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct Cusparse {
  Library library{component::cusparse, {component::linker}};
  LAZYFIRE_CUSPARSE_API(LAZYFIRE_CUDA_ENTRY)
};

const Cusparse& cusparse() {
  static const Cusparse* const api = new Cusparse;
  return *api;
}

/// Descriptors live on the host, and may go as soon as the work is queued.
template <class Handle, class Describe, class... Args>
auto described(const Describe& describe, const Entry<SparseStatus(Handle)>& forget, Args... args) {
  Handle handle = nullptr;
  describe(&handle, args...);
  const auto deleter = [&forget](Handle made) { forget.unchecked(made); };
  return std::unique_ptr<std::remove_pointer_t<Handle>, decltype(deleter)>(handle, deleter);
}

DataType sparse_type(DType dtype) {
  if (is_complex(dtype)) return dtype == complex64 ? DataType::Complex64 : DataType::Complex128;
  return dtype == float32 ? DataType::Float32 : DataType::Float64;
}

class SparseMultiplier {
 public:
  explicit SparseMultiplier(Gpu& gpu) : gpu_(gpu) {}

  void run(const Call& call) {
    const Gpu::Scope scope(gpu_);
    const std::scoped_lock lock(mutex_);
    const Cusparse& api = cusparse();
    if (handle_ == nullptr) open();

    const DType dtype = call.operands[2].dtype;
    const DataType type = sparse_type(dtype);
    const IndexType index = call.operands[0].dtype == int32 ? IndexType::Int32 : IndexType::Int64;
    const std::int64_t entries = call.operands[2].shape[0];
    const std::int64_t rows = call.operands[4].shape[0];
    const std::int64_t depth = call.operands[3].shape[0];
    const std::int64_t width = call.operands[3].shape[1];
    const AlignedOperand values(gpu_, dtype, call.data(2), entries);
    const AlignedOperand dense(gpu_, dtype, call.data(3), depth * width);
    const auto a =
        described(api.describe_sparse, api.forget_sparse, rows, depth, entries, call.data(0),
                  call.data(1), values.data(), index, index, IndexBase::Zero, type);
    // A factor of zero is not promised to clear a NaN that the memory happens to hold.
    driver().fill(call.data(4), 0, rows * width * itemsize(dtype), gpu_.stream());

    const auto multiply = [&](const auto& space, const auto& product, auto... args) {
      std::size_t bytes = 0;
      space(handle_, args..., &bytes);
      const Scratch workspace(gpu_, bytes);
      product(handle_, args..., workspace.data());
    };
    const void* const zero = any_zero.data();
    if (width == 1) {
      const auto x = described(api.describe_vector, api.forget_vector, depth, dense.data(), type);
      const auto y = described(api.describe_vector, api.forget_vector, rows, call.data(4), type);
      return multiply(api.times_vector_space, api.times_vector, Transpose::No, one_of(dtype),
                      a.get(), x.get(), zero, y.get(), type, VectorAlgorithm::Repeatable);
    }
    const auto b = described(api.describe_matrix, api.forget_matrix, depth, width, width,
                             dense.data(), type, DenseOrder::Rows);
    const auto c = described(api.describe_matrix, api.forget_matrix, rows, width, width,
                             call.data(4), type, DenseOrder::Rows);
    multiply(api.times_matrix_space, api.times_matrix, Transpose::No, Transpose::No, one_of(dtype),
             a.get(), b.get(), zero, c.get(), type, MatrixAlgorithm::Repeatable);
  }

 private:
  void open() {
    if (made_ == nullptr && cusparse().create.unchecked(&made_) != SparseStatus::Success) {
      made_ = nullptr;
      gpu_.trim();  // the handle's memory does not come from our pool, which may hold it all
      cusparse().create(&made_);
    }
    cusparse().set_stream(made_, gpu_.stream());
    handle_ = made_;
  }

  Gpu& gpu_;
  std::mutex mutex_;
  SparseHandle made_ = nullptr;
  SparseHandle handle_ = nullptr;  // the same, once it has our stream
};

}  // namespace

void throw_failure(SparseStatus status, const char* function) {
  if (status == SparseStatus::AllocationFailed) fail<MemoryError>("{} ran out of memory", function);
  fail<DeviceError>("{} failed with status {}", function, static_cast<int>(status));
}

RoutineTable sparse_routines(Gpu& gpu) {
  const auto multiplier = std::make_shared<SparseMultiplier>(gpu);
  return {{Routine::SparseProduct, [multiplier](const Call& call) { multiplier->run(call); }}};
}

}  // namespace lazyfire::detail::cuda_backend
