// Factorisations on the CPU: LAPACK, with the matrices of a batch spread over the thread pool.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/lib/routines.h"
#include "backend/cpu/lib/small_factor.h"
#include "backend/cpu/thread_pool.h"

namespace lazyfire::detail::cpu_backend {
namespace {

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
int width_of(const Matrices& batch) {
  return is_complex(batch.dtype) ? 2 : 1;
}

const FortranRoutine& form_for(const Matrices& batch, const FortranRoutine (&forms)[2]) {
  return forms[width_of(batch) - 1];
}

/// A workspace that starts out as LAPACK's query for its size.
template <class T>
class Workspace {
 public:
  T* data() { return memory_ ? memory_.get() : answer_; }
  int size() const { return size_; }
  bool is_query() const { return size_ < 0; }

  /// For a workspace whose size LAPACK does not tell. Returns `data()`.
  T* with_room(std::int64_t count) {
    least_ = count;
    return data();
  }

  /// After the query. Each element is `width` numbers.
  void allocate(int width = 1) {
    const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(answer_[0]), least_);
    memory_ = std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(count * width));
    size_ = static_cast<int>(count);
  }

 private:
  T answer_[2] = {};
  std::unique_ptr<T[]> memory_;
  std::int64_t least_ = 1;
  int size_ = -1;
};

struct Workspaces {
  Workspace<double> work;
  Workspace<double> reals;
  Workspace<int> integers;
};

/// Calls `body` on each matrix. Many share the pool; a few large ones take turns on OpenBLAS's own
/// threads. `passes` is the work per matrix, in multiples of an LU factorisation. If it `queries`,
/// each task first calls `body` to learn the sizes of its workspaces.
void over_batch(const Matrices& batch, double passes, bool queries,
                FunctionRef<void(std::int64_t matrix, Workspaces&)> body) {
  constexpr double call_overhead = 2e3;  // in operations, of which a core does some 1e10 a second
  constexpr double worth_a_task = 1e5;   // 10 us
  constexpr double large_matrix = 4e6;   // a square one of 160
  const double operations = static_cast<double>(batch.rows) * batch.columns *
                            std::min(batch.rows, batch.columns) * width_of(batch) * width_of(batch);
  const bool is_large = operations >= large_matrix;
  const std::int64_t threads = thread_count();
  const bool takes_turns = is_large && batch.count < threads;
  const double total = static_cast<double>(batch.count) * passes * (operations + call_overhead);
  const std::int64_t most = takes_turns ? 1 : std::min(batch.count, (is_large ? 1 : 4) * threads);
  const auto tasks =
      static_cast<std::int64_t>(std::clamp(total / worth_a_task, 1.0, static_cast<double>(most)));

  std::vector<Workspaces> spaces(tasks);
  for (std::int64_t task = 0; queries && task < tasks; ++task) {
    body(0, spaces[task]);
    spaces[task].work.allocate(width_of(batch));
    spaces[task].reals.allocate();
    spaces[task].integers.allocate();
  }
  const OpenBlasRoom room(takes_turns || tasks > 1);
  const OpenBlasThreads borrowed(takes_turns ? room.threads() : 1);
  parallel_for(tasks, [&](std::int64_t task) {
    for (std::int64_t i = batch.count * task / tasks; i < batch.count * (task + 1) / tasks; ++i) {
      body(i, spaces[task]);
    }
  });
}

/// A single matrix always goes to LAPACK, so that it gets NumPy's very digits.
bool is_small_batch(const Matrices& batch) {
  return batch.count > 1 && batch.rows <= largest_small_matrix;
}

/// Calls `body` with `matrix` as a pointer to the batch's type.
template <class Body>
auto with_elements(const Matrices& batch, double* matrix, const Body& body) {
  return is_complex(batch.dtype) ? body(reinterpret_cast<std::complex<double>*>(matrix))
                                 : body(matrix);
}

char triangle_of(const Call& call) {
  return call.attributes[0] != 0 ? 'U' : 'L';
}

void factor_lu(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& getrf = form_for(batch, lapack_routines().getrf);
  const int n = batch.rows;
  over_batch(batch, 1, false, [&](std::int64_t i, Workspaces& /*spaces*/) {
    const auto factor = [&](auto* typed) { return small_lu(typed, n, item.of<int>(1, i)); };
    *item.of<int>(2, i) = 0;
    if (is_small_batch(batch) && with_elements(batch, item.of(0, i), factor)) return;
    getrf(n, n, item.of(0, i), n, item.of<int>(1, i), item.of<int>(2, i));
  });
}

void solve_lu(const Call& call) {
  const Matrices sides(call.operands[0]);
  const Items item(call);
  const FortranRoutine& getrs = form_for(sides, lapack_routines().getrs);
  const int n = sides.rows;
  // Right sides are independent, so our own threads can share those of one large system.
  constexpr int block = 96;
  constexpr int most_rows_in_cache = 512;
  if (sides.count == 1 && n >= block && n <= most_rows_in_cache && sides.columns >= 2 * block) {
    const OpenBlasRoom room(true);
    return parallel_for((sides.columns + block - 1) / block, [&](std::int64_t task) {
      const auto first = static_cast<int>(task) * block;
      int ignored = 0;
      getrs('N', n, std::min(block, sides.columns - first), item.of(1, 0), n, item.of<int>(2, 0),
            item.of(0, 0) + std::int64_t{first} * n * width_of(sides), n, &ignored);
    });
  }
  const double passes = std::max(1.0, static_cast<double>(n) / sides.columns);
  over_batch(sides, passes, false, [&](std::int64_t i, Workspaces& /*spaces*/) {
    const int* pivots = item.of<int>(2, i);
    if (is_small_batch(sides) && sides.columns <= largest_small_matrix) {
      return with_elements(sides, item.of(0, i), [&]<class T>(T* typed) {
        small_lu_solve(item.of<T>(1, i), n, pivots, typed, sides.columns);
      });
    }
    int ignored = 0;
    getrs('N', n, sides.columns, item.of(1, i), n, pivots, item.of(0, i), n, &ignored);
  });
}

void factor_cholesky(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& potrf = form_for(batch, lapack_routines().potrf);
  const int n = batch.rows;
  const char triangle = triangle_of(call);
  over_batch(batch, 1, false, [&](std::int64_t i, Workspaces& /*spaces*/) {
    const auto factor = [&](auto* typed) { return small_cholesky(typed, n, triangle == 'U'); };
    *item.of<int>(1, i) = 0;
    if (is_small_batch(batch) && with_elements(batch, item.of(0, i), factor)) return;
    potrf(triangle, n, item.of(0, i), n, item.of<int>(1, i));
  });
}

void factor_qr(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& geqrf = form_for(batch, lapack_routines().geqrf);
  over_batch(batch, 2, true, [&](std::int64_t i, Workspaces& spaces) {
    int ignored = 0;
    geqrf(batch.rows, batch.columns, item.of(0, i), batch.rows, item.of(1, i), spaces.work.data(),
          spaces.work.size(), &ignored);
  });
}

void form_q(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& orgqr = form_for(batch, lapack_routines().orgqr);
  const auto reflectors = static_cast<int>(call.operands[1].shape.back());
  over_batch(batch, 2, true, [&](std::int64_t i, Workspaces& spaces) {
    int ignored = 0;
    orgqr(batch.rows, batch.columns, reflectors, item.of(0, i), batch.rows, item.of(1, i),
          spaces.work.data(), spaces.work.size(), &ignored);
  });
}

// gesdd may never return from an infinity. When it does, it gives NaN; a NaN is an error.
bool answer_nonfinite_svd(const Items& item, std::int64_t i) {
  const std::span<const double> matrix(item.of(0, i), item.of(0, i + 1));
  if (std::ranges::all_of(matrix, [](double x) { return std::isfinite(x); })) return false;
  *item.of<int>(4, i) = std::ranges::any_of(matrix, [](double x) { return std::isnan(x); }) ? 1 : 0;
  for (const int output : {1, 2, 3}) {
    std::fill(item.of(output, i), item.of(output, i + 1), std::numeric_limits<double>::quiet_NaN());
  }
  return true;
}

void factor_svd(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& gesdd = form_for(batch, lapack_routines().gesdd);
  const int m = batch.rows;
  const int n = batch.columns;
  const std::int64_t k = std::min(m, n);
  const char job = svd_job(call);
  const int right = job == 'A' ? n : std::min(m, n);
  over_batch(batch, 20, true, [&](std::int64_t i, Workspaces& spaces) {
    Workspace<double>& work = spaces.work;
    if (!work.is_query() && answer_nonfinite_svd(item, i)) return;
    const auto decompose = [&](auto*... more_spaces) {
      gesdd(job, m, n, item.of(0, i), m, item.of(1, i), item.of(2, i), m, item.of(3, i), right,
            work.data(), work.size(), more_spaces..., item.of<int>(4, i));
    };
    int* const integers = spaces.integers.with_room(8 * k);
    if (!is_complex(batch.dtype)) return decompose(integers);
    const std::int64_t reals = k * (job == 'N' ? 7 : 5 * std::int64_t{std::max(m, n)} + 5);
    decompose(spaces.reals.with_room(reals), integers);
  });
}

void factor_eigh(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& syevd = form_for(batch, lapack_routines().syevd);
  const int n = batch.rows;
  over_batch(batch, 10, true, [&](std::int64_t i, Workspaces& spaces) {
    const auto decompose = [&](auto... reals) {
      syevd(call.attributes[1] != 0 ? 'V' : 'N', triangle_of(call), n, item.of(0, i), n,
            item.of(1, i), spaces.work.data(), spaces.work.size(), reals..., spaces.integers.data(),
            spaces.integers.size(), item.of<int>(2, i));
    };
    if (!is_complex(batch.dtype)) return decompose();
    decompose(spaces.reals.data(), spaces.reals.size());
  });
}

void factor_eig(const Call& call) {
  const Matrices batch(call.operands[0]);
  const Items item(call);
  const FortranRoutine& geev = form_for(batch, lapack_routines().geev);
  const int n = batch.rows;
  const char job = call.data(2) != nullptr ? 'V' : 'N';
  over_batch(batch, 30, true, [&](std::int64_t i, Workspaces& spaces) {
    Workspace<double>& work = spaces.work;
    double* const no_left = nullptr;
    double* const re = spaces.reals.with_room(2 * std::int64_t{n});
    auto* const roots = item.of<std::complex<double>>(1, i);
    if (is_complex(batch.dtype)) {
      return geev('N', job, n, item.of(0, i), n, roots, no_left, 1, item.of(2, i), n, work.data(),
                  work.size(), re, item.of<int>(3, i));
    }
    double* const im = work.is_query() ? re : re + n;
    geev('N', job, n, item.of(0, i), n, re, im, no_left, 1, item.of(2, i), n, work.data(),
         work.size(), item.of<int>(3, i));
    for (int j = 0; j < n && !work.is_query(); ++j) roots[j] = {re[j], im[j]};
  });
}

}  // namespace

RoutineTable factorisation_routines() {
  return {{Routine::Lu, factor_lu},
          {Routine::LuSolve, solve_lu},
          {Routine::Cholesky, factor_cholesky},
          {Routine::Qr, factor_qr},
          {Routine::FormQ, form_q},
          {Routine::Svd, factor_svd},
          {Routine::Eigh, factor_eigh},
          {Routine::Eig, factor_eig}};
}

}  // namespace lazyfire::detail::cpu_backend
