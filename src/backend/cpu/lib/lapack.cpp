#include "backend/cpu/lib/lapack.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <memory>
#include <string_view>
#include <type_traits>

#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/lib/small_factor.h"
#include "backend/cpu/thread_pool.h"
#include "core/fail.h"

namespace lazyfire::detail::cpu_backend {
namespace {

using Batch = Lapack::Batch;

/// A LAPACK routine, called as Fortran expects: numbers by address, and after the last argument the
/// length of each string.
class FortranRoutine {
 public:
  explicit FortranRoutine(std::string_view name) : address_(openblas_symbol(name)) {}

  template <class... Args>
  void operator()(const Args&... args) const {
    constexpr int flags = (0 + ... + static_cast<int>(std::is_same_v<Args, char>));
    static_assert(flags <= 2);
    constexpr std::size_t length = 1;
    if constexpr (flags == 0) {
      invoke(address_of(args)...);
    } else if constexpr (flags == 1) {
      invoke(address_of(args)..., length);
    } else {
      invoke(address_of(args)..., length, length);
    }
  }

 private:
  template <class T>
  static const void* address_of(const T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      static_assert(std::is_same_v<T, int> || std::is_same_v<T, char>);
      return &argument;
    }
  }

  template <class... Words>
  void invoke(Words... words) const {
    reinterpret_cast<void (*)(Words...)>(address_)(words...);
  }

  void* address_;
};

/// The real and the complex form of each routine.
struct LapackRoutines {
  FortranRoutine getrf[2] = {FortranRoutine("dgetrf_"), FortranRoutine("zgetrf_")};
  FortranRoutine getrs[2] = {FortranRoutine("dgetrs_"), FortranRoutine("zgetrs_")};
  FortranRoutine potrf[2] = {FortranRoutine("dpotrf_"), FortranRoutine("zpotrf_")};
  FortranRoutine geqrf[2] = {FortranRoutine("dgeqrf_"), FortranRoutine("zgeqrf_")};
  FortranRoutine orgqr[2] = {FortranRoutine("dorgqr_"), FortranRoutine("zungqr_")};
  FortranRoutine gesdd[2] = {FortranRoutine("dgesdd_"), FortranRoutine("zgesdd_")};
  FortranRoutine syevd[2] = {FortranRoutine("dsyevd_"), FortranRoutine("zheevd_")};
  FortranRoutine geev[2] = {FortranRoutine("dgeev_"), FortranRoutine("zgeev_")};
};

const LapackRoutines& lapack_routines() {
  load_openblas();  // which may wait for the graph lock, so not inside the initialisation
  static const LapackRoutines routines;
  return routines;
}

/// Doubles per element.
int width_of(const Batch& batch) {
  return is_complex(batch.dtype) ? 2 : 1;
}

const FortranRoutine& form_for(const Batch& batch, const FortranRoutine (&forms)[2]) {
  return forms[width_of(batch) - 1];
}

/// Item `index` of a batch of items of `rows` by `columns` elements. Null stays null.
double* batch_item(const Batch& batch, const void* base, std::int64_t index, std::int64_t rows,
                   std::int64_t columns = 1) {
  if (base == nullptr) return nullptr;
  return static_cast<double*>(const_cast<void*>(base)) + index * rows * columns * width_of(batch);
}

template <class T>
std::unique_ptr<T[]> lapack_scratch(std::int64_t count) {
  return std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(count));
}

/// A workspace that starts out as LAPACK's query for its size.
template <class T>
class Workspace {
 public:
  T* data() { return memory_ ? memory_.get() : answer_; }
  int size() const { return size_; }

  /// After the query. Each element is `width` numbers.
  void allocate(int width = 1) {
    const auto wanted = static_cast<double>(answer_[0]);
    if (wanted < 0 || wanted > INT32_MAX) {
      fail<ValueError>("the matrix is too large for LAPACK's 32-bit workspace");
    }
    size_ = std::max(static_cast<int>(wanted), 1);
    memory_ = lapack_scratch<T>(std::int64_t{size_} * width);
  }

 private:
  T answer_[2] = {};
  std::unique_ptr<T[]> memory_;
  int size_ = -1;
};

/// Calls `body` on ranges of the batch. Many matrices share the pool; a few large ones take turns
/// on OpenBLAS's own threads. `passes` is the work per matrix, in multiples of an LU factorisation.
void over_batch(const Batch& batch, double passes,
                FunctionRef<void(std::int64_t first, std::int64_t last)> body) {
  constexpr double call_overhead = 2e3;  // in operations, of which a core does some 1e10 a second
  constexpr double worth_a_task = 1e5;   // 10 us
  constexpr double worth_own_threads = 4e6;  // a square matrix of 160
  const double operations = static_cast<double>(batch.rows) * batch.columns *
                            std::min(batch.rows, batch.columns) * width_of(batch) * width_of(batch);
  const std::int64_t threads = thread_count();
  if (batch.count < threads && operations >= worth_own_threads) {
    const OpenBlasRoom room(true);
    const OpenBlasThreads borrowed(room.threads());
    body(0, batch.count);
    return;
  }
  const double total = static_cast<double>(batch.count) * passes * (operations + call_overhead);
  const auto most = static_cast<double>(std::min(batch.count, 4 * threads));
  const auto tasks = static_cast<std::int64_t>(std::clamp(total / worth_a_task, 1.0, most));
  const OpenBlasRoom room(tasks > 1);
  parallel_for(tasks, [&](std::int64_t task) {
    body(batch.count * task / tasks, batch.count * (task + 1) / tasks);
  });
}

/// A single matrix always goes to LAPACK, so that it gets NumPy's very digits.
bool is_small_batch(const Batch& batch) {
  return batch.count > 1 && batch.rows <= largest_small_matrix;
}

/// Calls `body` with `matrix` as a pointer to the batch's type.
template <class Body>
auto with_elements(const Batch& batch, double* matrix, const Body& body) {
  return is_complex(batch.dtype) ? body(reinterpret_cast<std::complex<double>*>(matrix))
                                 : body(matrix);
}

char triangle_flag(Lapack::Triangle triangle) {
  return triangle == Lapack::Triangle::Lower ? 'L' : 'U';
}

class HostLapack final : public Lapack {
 public:
  void lu(const Batch& batch, void* a, std::int32_t* pivots, std::int32_t* info) override {
    const FortranRoutine& getrf = form_for(batch, lapack_routines().getrf);
    const int n = batch.rows;
    over_batch(batch, 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        double* matrix = batch_item(batch, a, i, n, n);
        const auto factor = [&](auto* typed) { return small_lu(typed, n, pivots + i * n); };
        info[i] = 0;
        if (is_small_batch(batch) && with_elements(batch, matrix, factor)) continue;
        getrf(n, n, matrix, n, pivots + i * n, info + i);
      }
    });
  }

  void lu_solve(const Batch& batch, const void* factors, const std::int32_t* pivots, void* b,
                int right_sides) override {
    const FortranRoutine& getrs = form_for(batch, lapack_routines().getrs);
    const int n = batch.rows;
    const Batch sides{batch.dtype, batch.count, n, right_sides};
    const double passes = std::max(1.0, static_cast<double>(n) / right_sides);
    over_batch(sides, passes, [&](std::int64_t first, std::int64_t last) {
      int ignored = 0;
      for (std::int64_t i = first; i < last; ++i) {
        double* matrix = batch_item(batch, factors, i, n, n);
        double* columns = batch_item(batch, b, i, n, right_sides);
        if (is_small_batch(batch) && right_sides <= largest_small_matrix) {
          with_elements(batch, columns, [&]<class T>(T* typed) {
            small_lu_solve(reinterpret_cast<T*>(matrix), n, pivots + i * n, typed, right_sides);
          });
        } else {
          getrs('N', n, right_sides, matrix, n, pivots + i * n, columns, n, &ignored);
        }
      }
    });
  }

  void cholesky(const Batch& batch, Triangle triangle, void* a, std::int32_t* info) override {
    const FortranRoutine& potrf = form_for(batch, lapack_routines().potrf);
    const int n = batch.rows;
    over_batch(batch, 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        double* matrix = batch_item(batch, a, i, n, n);
        const auto factor = [&](auto* typed) {
          return small_cholesky(typed, n, triangle == Triangle::Upper);
        };
        info[i] = 0;
        if (is_small_batch(batch) && with_elements(batch, matrix, factor)) continue;
        potrf(triangle_flag(triangle), n, matrix, n, info + i);
      }
    });
  }

  void qr(const Batch& batch, void* a, void* tau) override {
    const FortranRoutine& geqrf = form_for(batch, lapack_routines().geqrf);
    const int m = batch.rows;
    const int n = batch.columns;
    over_batch(batch, 2, [&](std::int64_t first, std::int64_t last) {
      Workspace<double> work;
      int ignored = 0;
      const auto factorize = [&](std::int64_t i) {
        geqrf(m, n, batch_item(batch, a, i, m, n), m, batch_item(batch, tau, i, std::min(m, n)),
              work.data(), work.size(), &ignored);
      };
      factorize(first);
      work.allocate(width_of(batch));
      for (std::int64_t i = first; i < last; ++i) factorize(i);
    });
  }

  void form_q(const Batch& batch, int reflectors, void* a, const void* tau) override {
    const FortranRoutine& orgqr = form_for(batch, lapack_routines().orgqr);
    const int m = batch.rows;
    const int n = batch.columns;
    over_batch(batch, 2, [&](std::int64_t first, std::int64_t last) {
      Workspace<double> work;
      int ignored = 0;
      const auto form = [&](std::int64_t i) {
        orgqr(m, n, reflectors, batch_item(batch, a, i, m, n), m,
              batch_item(batch, tau, i, reflectors), work.data(), work.size(), &ignored);
      };
      form(first);
      work.allocate(width_of(batch));
      for (std::int64_t i = first; i < last; ++i) form(i);
    });
  }

  void svd(const Batch& batch, Vectors vectors, void* a, double* values, void* u, void* vh,
           std::int32_t* info) override {
    const FortranRoutine& gesdd = form_for(batch, lapack_routines().gesdd);
    const int m = batch.rows;
    const int n = batch.columns;
    const int k = std::min(m, n);
    const int width = width_of(batch);
    const char job = "NSA"[static_cast<int>(vectors)];
    const int left = vectors == Vectors::Full ? m : k;
    const int right = vectors == Vectors::Full ? n : k;
    const std::int64_t real_size =
        k * (vectors == Vectors::None ? 7 : 5 * std::int64_t{std::max(m, n)} + 5);
    over_batch(batch, 20, [&](std::int64_t first, std::int64_t last) {
      Workspace<double> work;
      const auto integers = lapack_scratch<int>(8 * std::int64_t{k});
      const auto reals = lapack_scratch<double>(width == 2 ? real_size : 0);
      const auto decompose = [&](std::int64_t i) {
        double* matrix = batch_item(batch, a, i, m, n);
        double* ui = batch_item(batch, u, i, m, left);
        double* vhi = batch_item(batch, vh, i, right, n);
        if (width == 2) {
          gesdd(job, m, n, matrix, m, values + i * k, ui, m, vhi, right, work.data(), work.size(),
                reals.get(), integers.get(), info + i);
        } else {
          gesdd(job, m, n, matrix, m, values + i * k, ui, m, vhi, right, work.data(), work.size(),
                integers.get(), info + i);
        }
      };
      decompose(first);
      work.allocate(width);
      for (std::int64_t i = first; i < last; ++i) {
        const double* matrix = batch_item(batch, a, i, m, n);
        const double* end = batch_item(batch, a, i + 1, m, n);
        if (std::all_of(matrix, end, [](double x) { return std::isfinite(x); })) {
          decompose(i);
          continue;
        }
        // gesdd may never return from an infinity. When it does, it gives NaN; a NaN is an error.
        info[i] = std::any_of(matrix, end, [](double x) { return std::isnan(x); }) ? 1 : 0;
        constexpr double nan = std::numeric_limits<double>::quiet_NaN();
        std::fill_n(values + i * k, k, nan);
        std::fill(batch_item(batch, u, i, m, left), batch_item(batch, u, i + 1, m, left), nan);
        std::fill(batch_item(batch, vh, i, right, n), batch_item(batch, vh, i + 1, right, n), nan);
      }
    });
  }

  void eigh(const Batch& batch, Triangle triangle, bool with_vectors, void* a, double* values,
            std::int32_t* info) override {
    const FortranRoutine& syevd = form_for(batch, lapack_routines().syevd);
    const int n = batch.rows;
    const char job = with_vectors ? 'V' : 'N';
    over_batch(batch, 10, [&](std::int64_t first, std::int64_t last) {
      Workspace<double> work;
      Workspace<double> reals;
      Workspace<int> integers;
      const auto decompose = [&](std::int64_t i) {
        double* matrix = batch_item(batch, a, i, n, n);
        if (is_complex(batch.dtype)) {
          syevd(job, triangle_flag(triangle), n, matrix, n, values + i * n, work.data(),
                work.size(), reals.data(), reals.size(), integers.data(), integers.size(),
                info + i);
        } else {
          syevd(job, triangle_flag(triangle), n, matrix, n, values + i * n, work.data(),
                work.size(), integers.data(), integers.size(), info + i);
        }
      };
      decompose(first);
      work.allocate(width_of(batch));
      reals.allocate();
      integers.allocate();
      for (std::int64_t i = first; i < last; ++i) decompose(i);
    });
  }

  void eig(const Batch& batch, void* a, void* values, void* vectors, std::int32_t* info) override {
    const FortranRoutine& geev = form_for(batch, lapack_routines().geev);
    const int n = batch.rows;
    const char job = vectors != nullptr ? 'V' : 'N';
    over_batch(batch, 30, [&](std::int64_t first, std::int64_t last) {
      Workspace<double> work;
      const auto reals = lapack_scratch<double>(2 * std::int64_t{n});
      const auto decompose = [&](std::int64_t i) {
        double* matrix = batch_item(batch, a, i, n, n);
        double* right = batch_item(batch, vectors, i, n, n);
        double* const no_left = nullptr;
        std::complex<double>* roots = static_cast<std::complex<double>*>(values) + i * n;
        if (is_complex(batch.dtype)) {
          geev('N', job, n, matrix, n, roots, no_left, 1, right, n, work.data(), work.size(),
               reals.get(), info + i);
          return;
        }
        double* re = reals.get();
        double* im = re + n;
        geev('N', job, n, matrix, n, re, im, no_left, 1, right, n, work.data(), work.size(),
             info + i);
        if (work.size() < 0) return;
        for (int j = 0; j < n; ++j) roots[j] = {re[j], im[j]};
      };
      decompose(first);
      work.allocate(width_of(batch));
      for (std::int64_t i = first; i < last; ++i) decompose(i);
    });
  }
};

}  // namespace

Lapack& host_lapack() {
  static HostLapack lapack;
  return lapack;
}

}  // namespace lazyfire::detail::cpu_backend
