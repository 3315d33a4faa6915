// Library routines: the work that does not fit the kernel IR. Each backend has a table of them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lazyfire/dims.h"
#include "lazyfire/dtype.h"

namespace lazyfire::detail {

// Each row is: enumerator, name in reports, inputs, and how many of the first it overwrites. The
// comments give the operands as `inputs -> outputs`, and the attributes in brackets.
//
// Sorts take int32 or int64 keys along the last axis, and go upwards (see ops/sorting/keys.h). With
// ranks, which ascend, only those places need get their sorted keys, with no greater key before
// them and no smaller one after.
//   Sort, Partition        keys [ranks]
//   Argsort, Argpartition  keys -> int64 positions, equal keys in their given order [ranks]
//   Search                 sorted, needles -> how many elements are less than each needle [whether
//                          equal ones count too]. Types have 32 or 64 bits, and NaN is the
//                          greatest.
//   RunningRank            keys -> the key of one rank in each run of neighbours, whose length
//                          follows from the shapes [the rank]
//   Nonzero                bools -> the flat positions of the true ones, which fill the output
//   ComplexProduct         factors -> the last partial product along axis 0, or all of them
//
// Draw is: the uint64 state of one of NumPy's generators -> float64 values [a `Stream`, and for
// PcgNormal the address of NumPy's `random_standard_normal`].
//
// Fourier is: an array -> its unscaled transform [the axis, whether it is the inverse]. A real
// array goes forwards to the first half of its spectrum, and that goes back; both along the last
// axis. The way back ignores the imaginary parts of the terms that have to be real.
//
// SparseProduct is: the row starts, columns and values of a CSR matrix, a dense matrix -> their
// product. Nothing is empty, and the two lists of indices are both int32 or int64. The CPU throws
// ValueError for one that is out of range; other devices trust them.
//
// Factorisations are LAPACK's, on `Matrices` of float64 or complex128. `info` has an int32 for each
// matrix, which is 0 on success. An output that is not wanted is empty.
//   Lu        a -> pivots, which count from 1; info
//   LuSolve   right sides, factors, pivots
//   Cholesky  a -> info [upper]. The other triangle is not read, and ends up unspecified.
//   Qr        a -> tau
//   FormQ     reflectors in the first columns of a matrix as large as Q, tau
//   Svd       a -> descending values, u, vh, info. The shapes of u and vh say if they are full.
//   Eigh      a -> ascending values, info [upper, whether a becomes the eigenvectors]
//   Eig       finite a -> complex values, vectors, info. In real vectors a conjugate pair shares
//             two columns: the parts of the one whose value has the positive imaginary part.
#define LAZYFIRE_ROUTINES(ROW)            \
  ROW(Sort, "sort", 1, 1)                 \
  ROW(Partition, "partition", 1, 1)       \
  ROW(Argsort, "argsort", 1, 1)           \
  ROW(Argpartition, "argpartition", 1, 1) \
  ROW(Search, "searchsorted", 2, 0)       \
  ROW(RunningRank, "running_rank", 1, 0)  \
  ROW(Nonzero, "nonzero", 1, 0)           \
  ROW(ComplexProduct, "prod", 1, 0)       \
  ROW(Draw, "draw", 1, 1)                 \
  ROW(Fourier, "fft", 1, 0)               \
  ROW(SparseProduct, "spmm", 4, 0)        \
  ROW(Lu, "getrf", 1, 1)                  \
  ROW(LuSolve, "getrs", 3, 1)             \
  ROW(Cholesky, "potrf", 1, 1)            \
  ROW(Qr, "geqrf", 1, 1)                  \
  ROW(FormQ, "orgqr", 2, 1)               \
  ROW(Svd, "gesdd", 1, 1)                 \
  ROW(Eigh, "syevd", 1, 1)                \
  ROW(Eig, "geev", 1, 1)

#define LAZYFIRE_ENUMERATOR(routine, name, inputs, overwrites) routine,
enum class Routine : std::uint8_t { LAZYFIRE_ROUTINES(LAZYFIRE_ENUMERATOR) };
#undef LAZYFIRE_ENUMERATOR

/// PCG64's state is the high and the low word of its position, and then of its increment. MT19937's
/// is its 624 words, how many are used up, whether there is a spare normal, and the bits of that.
enum class Stream : std::uint8_t { PcgUniform, PcgNormal, TwisterUniform, TwisterNormal };

struct RoutineInfo {
  std::string_view name;
  int inputs;
  int overwrites;
};

#define LAZYFIRE_INFO(routine, name, inputs, overwrites) {name, inputs, overwrites},
inline constexpr RoutineInfo routine_table[] = {LAZYFIRE_ROUTINES(LAZYFIRE_INFO)};
#undef LAZYFIRE_INFO

constexpr const RoutineInfo& info(Routine routine) {
  return routine_table[static_cast<int>(routine)];
}

struct Call {
  static constexpr std::size_t most_operands = 6;

  /// Device memory in C order. The first is never empty, and `data` is null for one that is.
  struct Operand {
    Dims shape;
    DType dtype = float64;
    void* data = nullptr;
  };

  Routine routine = Routine::Sort;
  std::vector<std::int64_t> attributes = {};
  double work = 0;                     ///< a rough count of operations
  std::vector<Operand> operands = {};  ///< the inputs, then the outputs

  template <class T = void>
  T* data(int operand) const {
    return static_cast<T*>(operands[operand].data);
  }
};

/// A call that throws may be made again, so a routine takes the memory that it needs before it
/// spoils an input. Where a backend has no row, the CPU's runs on copies.
using RoutineTable = std::unordered_map<Routine, std::function<void(const Call&)>>;

/// An operand as keys to sort.
struct Rows {
  explicit Rows(const Call::Operand& keys)
      : dtype(keys.dtype), length(keys.shape.back()), count(keys.shape.product() / length) {}

  DType dtype;
  std::int64_t length;
  std::int64_t count;
};

/// The operands of a Fourier call as three axes, of which the middle one is transformed.
struct FourierLines {
  explicit FourierLines(const Call& call) : is_inverse(call.attributes[1] != 0) {
    const Dims& shape = call.operands[is_inverse ? 1 : 0].shape;
    const std::int64_t* const axis = shape.begin() + call.attributes[0];
    outer = Dims(shape.begin(), axis).product();
    length = *axis;
    inner = Dims(axis + 1, shape.end()).product();
  }

  bool is_inverse;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// An operand as column-major matrices, so with its last two axes swapped.
struct Matrices {
  explicit Matrices(const Call::Operand& a)
      : dtype(a.dtype),
        rows(static_cast<int>(a.shape.back())),
        columns(static_cast<int>(a.shape.end()[-2])),
        count(Dims(a.shape.begin(), a.shape.end() - 2).product()) {}

  DType dtype;
  int rows;
  int columns;
  std::int64_t count;
};

/// The part of each operand that belongs to one matrix of the batch. Null stays null.
class Items {
 public:
  explicit Items(const Call& call) {
    const std::int64_t count = Matrices(call.operands[0]).count;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      const Call::Operand& operand = call.operands[i];
      parts_.at(i) = {static_cast<char*>(operand.data),
                      operand.shape.product() / count * itemsize(operand.dtype)};
    }
  }

  template <class T = double>
  T* of(int operand, std::int64_t matrix) const {
    return reinterpret_cast<T*>(parts_[operand].first + matrix * parts_[operand].second);
  }

 private:
  std::array<std::pair<char*, std::int64_t>, Call::most_operands> parts_{};
};

/// Which singular vectors an Svd call wants, as LAPACK's letter.
inline char svd_job(const Call& call) {
  if (call.data(2) == nullptr) return 'N';
  const Matrices u(call.operands[2]);
  const Matrices vh(call.operands[3]);
  return u.rows == u.columns && vh.rows == vh.columns ? 'A' : 'S';
}

}  // namespace lazyfire::detail
