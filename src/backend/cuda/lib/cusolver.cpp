#include "backend/cuda/lib/cusolver.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct SolverRoutines {
  LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_MEMBER, , , )
};

struct Cusolver {
  Library library{"libcusolver.so.12", install_libraries};
  LAZYFIRE_CUSOLVER_API(LAZYFIRE_CUDA_ENTRY)
  SolverRoutines real{LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, D, orgqr, syevd)};
  SolverRoutines complex{LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, Z, ungqr, heevd)};
};

const Cusolver& cusolver() {
  static const Cusolver* const api = new Cusolver;
  return *api;
}

/// The batched routines suit many matrices up to this size. Larger ones fill the GPU one by one.
constexpr int largest_batched_matrix = 256;

/// Their batch becomes a grid dimension.
constexpr std::int64_t largest_batch = 65535;

constexpr Routine list_addresses{"list_addresses", R"(extern "C" __global__ void $(
    T* addresses, T first, T step, i64 count) {
  const i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) addresses[i] = first + i * step;
})"};

/// Column-major matrices whose elements are `parts` numbers each.
constexpr Routine transpose_matrices{"transpose_matrices", R"(extern "C" __global__ void $(
    T* to, const T* from, i64 rows, i64 columns, i32 parts, i64 elements) {
  const i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= elements) return;
  const i64 within = i % (rows * columns);
  const i64 source = i - within + within % columns * rows + within / columns;
  for (i32 part = 0; part < parts; ++part) to[i * parts + part] = from[source * parts + part];
})"};

/// Item `index` of a batch whose items have `rows` by `columns` elements.
template <class Void>
Void* batch_item(Void* first, DType dtype, std::int64_t index, std::int64_t rows,
                 std::int64_t columns = 1) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  if (first == nullptr) return nullptr;
  return static_cast<Byte*>(first) + index * rows * columns * itemsize(dtype);
}

Fill fill_of(Lapack::Triangle triangle) {
  return triangle == Lapack::Triangle::Lower ? Fill::Lower : Fill::Upper;
}

class CudaSolver final : public Lapack {
 public:
  CudaSolver(Gpu& gpu, CudaBlas& blas, Routines& routines)
      : gpu_(gpu), blas_(blas), routines_(routines) {}

  void lu(const Batch& batch, void* a, std::int32_t* pivots, std::int32_t* info) override {
    const int n = batch.rows;
    if (suits_batching(batch)) {
      in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, batch, matrix(batch, a, first), n, count);
        blas_.lu_batched(batch.dtype, n, matrices.data(), pivots + first * n, info + first, count);
      });
      return;
    }
    const Session session(*this, batch);
    int space = 0;
    session->lu_space(handle_, n, n, a, n, &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->lu(handle_, n, n, matrix(batch, a, i), n, work.data(), pivots + i * n, info + i);
    }
  }

  void lu_solve(const Batch& batch, const void* factors, const std::int32_t* pivots, void* b,
                int right_sides) override {
    const int n = batch.rows;
    const auto sides = [&](std::int64_t i) {
      return batch_item(b, batch.dtype, i, n, right_sides);
    };
    if (suits_batching(batch) && right_sides <= largest_batched_matrix) {
      in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, batch, matrix(batch, factors, first), n, count);
        const Addresses solutions(*this, batch, sides(first), right_sides, count);
        blas_.lu_solve_batched(batch.dtype, n, right_sides, matrices.data(), pivots + first * n,
                               solutions.data(), count);
      });
      return;
    }
    const Session session(*this, batch);
    const Scratch info(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->lu_solve(handle_, Transpose::No, n, right_sides, matrix(batch, factors, i), n,
                        pivots + i * n, sides(i), n, info.data<int>());
    }
  }

  void cholesky(const Batch& batch, Triangle triangle, void* a, std::int32_t* info) override {
    const Session session(*this, batch);
    const int n = batch.rows;
    const Fill fill = fill_of(triangle);
    if (suits_batching(batch)) {
      in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, batch, matrix(batch, a, first), n, count);
        session->cholesky_batched(handle_, fill, n, matrices.data(), n, info + first, count);
      });
      return;
    }
    int space = 0;
    session->cholesky_space(handle_, fill, n, a, n, &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->cholesky(handle_, fill, n, matrix(batch, a, i), n, work.data(), space, info + i);
    }
  }

  void qr(const Batch& batch, void* a, void* tau) override {
    const Session session(*this, batch);
    const int m = batch.rows;
    const int n = batch.columns;
    int space = 0;
    session->qr_space(handle_, m, n, a, m, &space);
    const Scratch work = workspace(batch, space);
    const Scratch info(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->qr(handle_, m, n, matrix(batch, a, i), m,
                  batch_item(tau, batch.dtype, i, std::min(m, n)), work.data(), space,
                  info.data<int>());
    }
  }

  void form_q(const Batch& batch, int reflectors, void* a, const void* tau) override {
    const Session session(*this, batch);
    const int m = batch.rows;
    const int n = batch.columns;
    int space = 0;
    session->form_q_space(handle_, m, n, reflectors, a, m, tau, &space);
    const Scratch work = workspace(batch, space);
    const Scratch info(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->form_q(handle_, m, n, reflectors, matrix(batch, a, i), m,
                      batch_item(tau, batch.dtype, i, reflectors), work.data(), space,
                      info.data<int>());
    }
  }

  void svd(const Batch& batch, Vectors vectors, void* a, double* values, void* u, void* vh,
           std::int32_t* info) override {
    if (batch.rows < batch.columns) {
      svd_of_transpose(batch, vectors, a, values, u, vh, info);
      return;
    }
    const Session session(*this, batch);
    const int m = batch.rows;
    const int n = batch.columns;
    const signed char job = vectors == Vectors::Full      ? 'A'
                            : vectors == Vectors::Reduced ? 'S'
                                                          : 'N';
    const int u_columns = vectors == Vectors::Full ? m : n;
    int space = 0;
    session->svd_space(handle_, m, n, &space);
    const Scratch work = workspace(batch, space);
    const Scratch unconverged(gpu_, n * sizeof(double));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->svd(handle_, job, job, m, n, matrix(batch, a, i), m, values + i * n,
                   batch_item(u, batch.dtype, i, m, u_columns), m,
                   batch_item(vh, batch.dtype, i, n, n), n, work.data(), space,
                   unconverged.data<double>(), info + i);
    }
  }

  void eigh(const Batch& batch, Triangle triangle, bool with_vectors, void* a, double* values,
            std::int32_t* info) override {
    const Session session(*this, batch);
    const int n = batch.rows;
    const EigenMode mode = with_vectors ? EigenMode::Vectors : EigenMode::Values;
    int space = 0;
    session->eigh_space(handle_, mode, fill_of(triangle), n, a, n, values, &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->eigh(handle_, mode, fill_of(triangle), n, matrix(batch, a, i), n, values + i * n,
                    work.data(), space, info + i);
    }
  }

  void eig(const Batch& batch, void* a, void* values, void* vectors, std::int32_t* info) override {
    const Session session(*this, batch);
    if (options_ == nullptr) cusolver().create_options(&options_);
    const int n = batch.rows;
    const DataType type = batch.dtype == float64 ? DataType::Float64 : DataType::Complex128;
    const EigenMode mode = vectors != nullptr ? EigenMode::Vectors : EigenMode::Values;
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    cusolver().eig_space(handle_, options_, EigenMode::Values, mode, n, type, a, n,
                         DataType::Complex128, values, type, nullptr, n, type, vectors, n, type,
                         &device_bytes, &host_bytes);
    const Scratch work(gpu_, device_bytes);
    std::vector<std::byte> host_work(host_bytes);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      cusolver().eig(handle_, options_, EigenMode::Values, mode, n, type, matrix(batch, a, i), n,
                     DataType::Complex128, batch_item(values, complex128, i, n), type, nullptr, n,
                     type, matrix(batch, vectors, i), n, type, work.data(), device_bytes,
                     host_work.data(), host_bytes, info + i);
      gpu_.synchronize();  // until then, the host workspace may be in use
    }
  }

 private:
  /// Holds the handle for one call, and gives the routines for the batch's dtype.
  class Session {
   public:
    Session(CudaSolver& owner, const Batch& batch)
        : scope_(owner.gpu_),
          lock_(owner.mutex_),
          routines_(batch.dtype == float64 ? cusolver().real : cusolver().complex) {
      if (owner.handle_ != nullptr) return;
      owner.gpu_.trim();  // the handle's own memory does not come from our pool
      SolverHandle handle = nullptr;
      cusolver().create(&handle);
      cusolver().set_stream(handle, owner.gpu_.stream());
      owner.handle_ = handle;
    }

    const SolverRoutines* operator->() const { return &routines_; }

   private:
    Gpu::Scope scope_;
    std::scoped_lock<std::mutex> lock_;
    const SolverRoutines& routines_;
  };

  /// A device array of the addresses of `count` consecutive matrices with the batch's row count.
  class Addresses {
   public:
    Addresses(CudaSolver& owner, const Batch& batch, const void* first, int columns, int count)
        : list_(owner.gpu_, count * sizeof(void*)) {
      const std::int64_t step = std::int64_t{batch.rows} * columns * itemsize(batch.dtype);
      owner.routines_.get(list_addresses, uint64)(grid_for(count), data(), first, step, count);
    }

    void** data() const { return list_.data<void*>(); }

   private:
    Scratch list_;
  };

  template <class Void>
  static Void* matrix(const Batch& batch, Void* first, std::int64_t index) {
    return batch_item(first, batch.dtype, index, batch.rows, batch.columns);
  }

  static bool suits_batching(const Batch& batch) {
    return batch.count > 1 && batch.rows <= largest_batched_matrix;
  }

  static void in_slices(const Batch& batch, FunctionRef<void(std::int64_t, int)> run) {
    for (std::int64_t first = 0; first < batch.count; first += largest_batch) {
      run(first, static_cast<int>(std::min(largest_batch, batch.count - first)));
    }
  }

  Scratch workspace(const Batch& batch, std::int64_t elements) {
    return {gpu_,
            static_cast<std::size_t>(std::max<std::int64_t>(elements, 1) * itemsize(batch.dtype))};
  }

  void transpose(const Batch& batch, void* to, const void* from, std::int64_t rows,
                 std::int64_t columns) {
    const std::int64_t elements = batch.count * rows * columns;
    routines_.get(transpose_matrices, float64)(grid_for(elements), to, from, rows, columns,
                                               is_complex(batch.dtype) ? 2 : 1, elements);
  }

  /// cuSOLVER takes no wide matrices. If a' = u s vh, then a = vh' s u'.
  void svd_of_transpose(const Batch& batch, Vectors vectors, void* a, double* values, void* u,
                        void* vh, std::int32_t* info) {
    const std::int64_t m = batch.rows;
    const std::int64_t n = batch.columns;
    const Batch tall{batch.dtype, batch.count, batch.columns, batch.rows};
    const Scratch transposed = workspace(batch, batch.count * m * n);
    transpose(batch, transposed.data(), a, m, n);
    if (vectors == Vectors::None) {
      svd(tall, vectors, transposed.data(), values, nullptr, nullptr, info);
      return;
    }
    const std::int64_t kept = vectors == Vectors::Full ? n : m;
    const Scratch tall_u = workspace(batch, batch.count * n * kept);
    const Scratch tall_vh = workspace(batch, batch.count * m * m);
    svd(tall, vectors, transposed.data(), values, tall_u.data(), tall_vh.data(), info);
    transpose(batch, u, tall_vh.data(), m, m);
    transpose(batch, vh, tall_u.data(), n, kept);
  }

  Gpu& gpu_;
  CudaBlas& blas_;
  Routines& routines_;
  std::mutex mutex_;
  SolverHandle handle_ = nullptr;
  SolverOptions options_ = nullptr;
};

}  // namespace

void throw_failure(SolverStatus status, const char* function) {
  // cuSOLVER has no function that describes a status.
  static constexpr std::array<std::string_view, 10> names = {
      "success",          "not initialized",       "allocation failed",
      "invalid value",    "architecture mismatch", "mapping error",
      "execution failed", "internal error",        "matrix type not supported",
      "not supported"};
  const auto code = static_cast<std::size_t>(status);
  const std::string message = fmt::format("{} failed with status {} ({})", function, code,
                                          code < names.size() ? names[code] : "unknown");
  if (status == SolverStatus::AllocationFailed) throw MemoryError(message);
  throw DeviceError(message);
}

std::unique_ptr<Lapack> make_solver(Gpu& gpu, CudaBlas& blas, Routines& routines) {
  return std::make_unique<CudaSolver>(gpu, blas, routines);
}

}  // namespace lazyfire::detail::cuda_backend
