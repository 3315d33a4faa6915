#include "backend/cuda/lib/cusolver.h"

#include <algorithm>
#include <array>
#include <list>
#include <memory>
#include <vector>

#include "backend/cuda/lib/matrix_kernels.h"
#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct SolverRoutines {
  LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_MEMBER, , , )
};

struct Cusolver {
  Library library{
      component::cusolver,
      {component::cublas_lt, component::cublas, component::linker, component::cusparse}};
  LAZYFIRE_CUSOLVER_API(LAZYFIRE_CUDA_ENTRY)
  SolverRoutines real{LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, D, orgqr, syev)};
  SolverRoutines complex{LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CUDA_LOOK_UP, Z, ungqr, heev)};
};

const Cusolver& cusolver() {
  static const Cusolver* const api = new Cusolver;
  return *api;
}

/// The batched routines suit many matrices up to this size. Larger ones fill the GPU one by one.
constexpr int largest_batched_matrix = 256;

/// Their batch becomes a grid dimension.
constexpr std::int64_t largest_batch = 65535;

/// The limit of the batched forms of Jacobi's methods.
constexpr int largest_jacobi_matrix = 32;

Fill fill_of(const Call& call) {
  return call.attributes[0] != 0 ? Fill::Upper : Fill::Lower;
}

class CudaSolver {
 public:
  CudaSolver(Gpu& gpu, CudaBlas& blas, FixedKernels& kernels)
      : gpu_(gpu), blas_(blas), kernels_(kernels) {}

  void lu(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const int n = batch.rows;
    if (suits_batching(batch)) {
      return in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, call, 0, first, count);
        blas_.lu_batched(batch.dtype, n, matrices.data(), item.of<int>(1, first),
                         item.of<int>(2, first), count);
      });
    }
    const Session session(*this, batch);
    int space = 0;
    session->lu_space(handle_, n, n, call.data(0), n, &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->lu(handle_, n, n, item.of(0, i), n, work.data(), item.of<int>(1, i),
                  item.of<int>(2, i));
    }
  }

  void lu_solve(const Call& call) {
    const Matrices sides(call.operands[0]);
    const Items item(call);
    const int n = sides.rows;
    if (suits_batching(sides) && sides.columns <= largest_batched_matrix) {
      return in_slices(sides, [&](std::int64_t first, int count) {
        const Addresses factors(*this, call, 1, first, count);
        const Addresses solutions(*this, call, 0, first, count);
        blas_.lu_solve_batched(sides.dtype, n, sides.columns, factors.data(),
                               item.of<int>(2, first), solutions.data(), count);
      });
    }
    const Session session(*this, sides);
    const Scratch status(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < sides.count; ++i) {
      session->lu_solve(handle_, Transpose::No, n, sides.columns, item.of(1, i), n,
                        item.of<int>(2, i), item.of(0, i), n, status.data<int>());
    }
  }

  void cholesky(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const Session session(*this, batch);
    const int n = batch.rows;
    const Fill fill = fill_of(call);
    if (suits_batching(batch)) {
      return in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, call, 0, first, count);
        session->cholesky_batched(handle_, fill, n, matrices.data(), n, item.of<int>(1, first),
                                  count);
      });
    }
    int space = 0;
    session->cholesky_space(handle_, fill, n, call.data(0), n, &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->cholesky(handle_, fill, n, item.of(0, i), n, work.data(), space, item.of<int>(1, i));
    }
  }

  void qr(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const int m = batch.rows;
    const int n = batch.columns;
    if (suits_batched_qr(batch)) {
      return in_slices(batch, [&](std::int64_t first, int count) {
        const Addresses matrices(*this, call, 0, first, count);
        const Addresses tau(*this, call, 1, first, count);
        blas_.qr_batched(batch.dtype, m, n, matrices.data(), tau.data(), count);
      });
    }
    const Session session(*this, batch);
    int space = 0;
    session->qr_space(handle_, m, n, call.data(0), m, &space);
    const Scratch work = workspace(batch, space);
    const Scratch status(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->qr(handle_, m, n, item.of(0, i), m, item.of(1, i), work.data(), space,
                  status.data<int>());
    }
  }

  void form_q(const Call& call) {
    const Matrices batch(call.operands[0]);
    if (suits_batched_qr(batch)) return form_small_q(gpu_, kernels_, call);
    const Items item(call);
    const Session session(*this, batch);
    const int m = batch.rows;
    const int n = batch.columns;
    const auto reflectors = static_cast<int>(call.operands[1].shape.back());
    int space = 0;
    session->form_q_space(handle_, m, n, reflectors, call.data(0), m, call.data(1), &space);
    const Scratch work = workspace(batch, space);
    const Scratch status(gpu_, sizeof(int));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->form_q(handle_, m, n, reflectors, item.of(0, i), m, item.of(1, i), work.data(),
                      space, status.data<int>());
    }
  }

  void svd(const Call& call) {
    const Matrices batch(call.operands[0]);
    if (suits_jacobi(batch)) return svd_batched(call);
    if (batch.rows < batch.columns) return svd_of_transpose(call);
    const Items item(call);
    const Session session(*this, batch);
    const int m = batch.rows;
    const int n = batch.columns;
    const auto job = static_cast<signed char>(svd_job(call));
    int space = 0;
    session->svd_space(handle_, m, n, &space);
    const Scratch work = workspace(batch, space);
    const Scratch unconverged(gpu_, n * sizeof(double));
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->svd(handle_, job, job, m, n, item.of(0, i), m, item.of(1, i), item.of(2, i), m,
                   item.of(3, i), n, work.data(), space, unconverged.data<double>(),
                   item.of<int>(4, i));
    }
  }

  void eigh(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const Session session(*this, batch);
    const int n = batch.rows;
    const EigenMode mode = call.attributes[1] != 0 ? EigenMode::Vectors : EigenMode::Values;
    int space = 0;
    if (suits_jacobi(batch)) {
      if (eigen_sweeps_ == nullptr) cusolver().create_eigen_sweeps(&eigen_sweeps_);
      session->eigh_batched_space(handle_, mode, fill_of(call), n, call.data(0), n, item.of(1, 0),
                                  &space, eigen_sweeps_, slice_of(batch));
      const Scratch work = workspace(batch, space);
      return in_slices(batch, [&](std::int64_t first, int count) {
        session->eigh_batched(handle_, mode, fill_of(call), n, item.of(0, first), n,
                              item.of(1, first), work.data(), space, item.of<int>(2, first),
                              eigen_sweeps_, count);
      });
    }
    session->eigh_space(handle_, mode, fill_of(call), n, call.data(0), n, item.of(1, 0), &space);
    const Scratch work = workspace(batch, space);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      session->eigh(handle_, mode, fill_of(call), n, item.of(0, i), n, item.of(1, i), work.data(),
                    space, item.of<int>(2, i));
    }
  }

  void eig(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const Session session(*this, batch);
    if (options_ == nullptr) cusolver().create_options(&options_);
    const int n = batch.rows;
    const DataType type = batch.dtype == float64 ? DataType::Float64 : DataType::Complex128;
    const EigenMode mode = call.data(2) != nullptr ? EigenMode::Vectors : EigenMode::Values;
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    cusolver().eig_space(handle_, options_, EigenMode::Values, mode, n, type, call.data(0), n,
                         DataType::Complex128, call.data(1), type, nullptr, n, type, call.data(2),
                         n, type, &device_bytes, &host_bytes);
    const Scratch work(gpu_, device_bytes);
    std::vector<std::byte> host_work(host_bytes);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      cusolver().eig(handle_, options_, EigenMode::Values, mode, n, type, item.of(0, i), n,
                     DataType::Complex128, item.of(1, i), type, nullptr, n, type, item.of(2, i), n,
                     type, work.data(), device_bytes, host_work.data(), host_bytes,
                     item.of<int>(3, i));
      gpu_.synchronize();  // until then, the host workspace may be in use
    }
  }

 private:
  /// Holds the handle for one call, and gives the routines for the batch's dtype.
  class Session {
   public:
    Session(CudaSolver& owner, const Matrices& batch)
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

  /// A device array with the address of one operand's part for each of `count` matrices.
  class Addresses {
   public:
    Addresses(CudaSolver& owner, const Call& call, int operand, std::int64_t first, int count)
        : list_(owner.gpu_, count * sizeof(void*)) {
      const Items item(call);
      list_addresses(owner.kernels_, data(), item.of(operand, first),
                     item.of<char>(operand, 1) - item.of<char>(operand, 0), count);
    }

    void** data() const { return list_.data<void*>(); }

   private:
    Scratch list_;
  };

  static bool suits_batching(const Matrices& batch) {
    return batch.count > 1 && batch.rows <= largest_batched_matrix;
  }

  /// The batched QR gives a matrix few threads, so larger matrices need a larger batch.
  static bool suits_batched_qr(const Matrices& batch) {
    const int side = std::max(batch.rows, batch.columns);
    return side <= largest_batched_matrix && batch.count >= std::max(2, side / 16);
  }

  static bool suits_jacobi(const Matrices& batch) {
    return batch.count > 1 && std::max(batch.rows, batch.columns) <= largest_jacobi_matrix;
  }

  static int slice_of(const Matrices& batch) {
    return static_cast<int>(std::min(largest_batch, batch.count));
  }

  static void in_slices(const Matrices& batch, FunctionRef<void(std::int64_t, int)> run) {
    for (std::int64_t first = 0; first < batch.count; first += largest_batch) {
      run(first, static_cast<int>(std::min(largest_batch, batch.count - first)));
    }
  }

  Scratch workspace(const Matrices& batch, std::int64_t elements) {
    if (elements < 0) {
      fail<ValueError>("a matrix of {} by {} is too large for cuSOLVER's 32-bit sizes", batch.rows,
                       batch.columns);
    }
    return {gpu_,
            static_cast<std::size_t>(std::max<std::int64_t>(elements, 1) * itemsize(batch.dtype))};
  }

  void transpose(const Call::Operand& to, const Call::Operand& from) {
    copy_corners(kernels_, to, from, Turn::Transpose);
  }

  /// It gives all of u, and v in place of vh, and wants room for them even if they are not asked
  /// for.
  void svd_batched(const Call& call) {
    const Matrices batch(call.operands[0]);
    const Items item(call);
    const Session session(*this, batch);
    if (svd_sweeps_ == nullptr) cusolver().create_svd_sweeps(&svd_sweeps_);
    const int m = batch.rows;
    const int n = batch.columns;
    const EigenMode mode = call.data(2) != nullptr ? EigenMode::Vectors : EigenMode::Values;
    const Scratch u = workspace(batch, std::int64_t{m} * m * slice_of(batch));
    const Scratch v = workspace(batch, std::int64_t{n} * n * slice_of(batch));
    int space = 0;
    session->svd_batched_space(handle_, mode, m, n, call.data(0), m, item.of(1, 0), u.data(), m,
                               v.data(), n, &space, svd_sweeps_, slice_of(batch));
    const Scratch work = workspace(batch, space);
    in_slices(batch, [&](std::int64_t first, int count) {
      session->svd_batched(handle_, mode, m, n, item.of(0, first), m, item.of(1, first), u.data(),
                           m, v.data(), n, work.data(), space, item.of<int>(4, first), svd_sweeps_,
                           count);
      const auto slice = [&](int operand) -> Call::Operand {
        const Matrices whole(call.operands[operand]);
        return {{count, whole.columns, whole.rows}, batch.dtype, item.of(operand, first)};
      };
      copy_corners(kernels_, slice(2), {{count, m, m}, batch.dtype, u.data()}, Turn::None);
      copy_corners(kernels_, slice(3), {{count, n, n}, batch.dtype, v.data()}, Turn::Adjoint);
    });
  }

  /// cuSOLVER takes no wide matrices. If a' = u s vh, then a = vh' s u'.
  void svd_of_transpose(const Call& call) {
    Call tall = call;
    std::swap(tall.operands[2], tall.operands[3]);
    std::list<Scratch> copies;
    for (const int position : {0, 2, 3}) {
      Call::Operand& operand = tall.operands[position];
      std::swap(operand.shape.end()[-2], operand.shape.back());
      const std::size_t bytes = operand.shape.product() * itemsize(operand.dtype);
      operand.data = copies.emplace_back(gpu_, bytes).data();
    }
    transpose(tall.operands[0], call.operands[0]);
    svd(tall);
    transpose(call.operands[2], tall.operands[3]);
    transpose(call.operands[3], tall.operands[2]);
  }

  Gpu& gpu_;
  CudaBlas& blas_;
  FixedKernels& kernels_;
  std::mutex mutex_;
  SolverHandle handle_ = nullptr;
  SolverOptions options_ = nullptr;
  EigenSweeps eigen_sweeps_ = nullptr;
  SvdSweeps svd_sweeps_ = nullptr;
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

RoutineTable factorisation_routines(Gpu& gpu, CudaBlas& blas, FixedKernels& kernels) {
  const auto solver = std::make_shared<CudaSolver>(gpu, blas, kernels);
  const auto here = [&](auto routine) { return std::bind_front(routine, solver); };
  RoutineTable table{{Routine::Lu, here(&CudaSolver::lu)},
                     {Routine::LuSolve, here(&CudaSolver::lu_solve)},
                     {Routine::Cholesky, here(&CudaSolver::cholesky)},
                     {Routine::Qr, here(&CudaSolver::qr)},
                     {Routine::FormQ, here(&CudaSolver::form_q)},
                     {Routine::Svd, here(&CudaSolver::svd)},
                     {Routine::Eigh, here(&CudaSolver::eigh)}};
  // Most releases of CUDA 12 have no general eigensolver.
  if (toolkit_release() > 12) table.emplace(Routine::Eig, here(&CudaSolver::eig));
  return table;
}

}  // namespace lazyfire::detail::cuda_backend
