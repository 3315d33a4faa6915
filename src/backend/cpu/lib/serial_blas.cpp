#include "backend/cpu/lib/serial_blas.h"

#include <algorithm>
#include <climits>
#include <complex>
#include <cstdlib>
#include <string>

#include "backend/cpu/lib/openblas.h"
#include "backend/cpu/lib/small_gemv.h"

namespace lazyfire::detail::cpu_backend {
namespace {

constexpr int cblas_row_major = 101;
constexpr int cblas_upper = 121;

int cblas_transpose(bool transposed) {
  return transposed ? 112 : 111;
}

template <class Visitor>
void dispatch_blas(DType dtype, const Visitor& visit) {
  switch (dtype) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case complex64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

/// The CBLAS functions for one type. They take real factors by value and complex ones by address.
template <class T>
struct Cblas {
  static constexpr bool real = std::is_floating_point_v<T>;
  using Factor = std::conditional_t<real, T, const T*>;
  using In = const void*;

  static const Cblas& get() {
    static const Cblas functions;
    return functions;
  }

  static Factor factor(bool one) {
    static constexpr T values[] = {T(0), T(1)};
    if constexpr (real) {
      return values[one ? 1 : 0];
    } else {
      return &values[one ? 1 : 0];
    }
  }

  template <class Function>
  static Function* find(const char* name) {
    const char letter = "sdcz"[static_cast<int>(dtype_of<T>()) - static_cast<int>(float32)];
    return openblas_function<Function>(std::string("cblas_") + letter + name);
  }

  using DotCall =
      std::conditional_t<real, T(int, In, int, In, int), void(int, In, int, In, int, T*)>;
  using GemvCall = void(int, int, int, int, Factor, In, int, In, int, Factor, void*, int);
  using GemmCall = void(int, int, int, int, int, int, Factor, In, int, In, int, Factor, void*, int);
  using SyrkCall = void(int, int, int, int, int, Factor, In, int, Factor, void*, int);

  DotCall* dot = find<DotCall>(real ? "dot" : "dotu_sub");
  GemvCall* gemv = find<GemvCall>("gemv");
  GemmCall* gemm = find<GemmCall>("gemm");
  SyrkCall* syrk = find<SyrkCall>("syrk");
};

/// An axis is too long for BLAS if its extent is, or if it has to step by a stride that is.
bool too_long(std::int64_t extent, std::int64_t stride) {
  return extent > INT_MAX || (extent > 1 && std::abs(stride) > INT_MAX);
}

/// Only the stride of an axis of length one is ever clamped.
int blas_int(std::int64_t value) {
  return static_cast<int>(std::clamp<std::int64_t>(value, -INT_MAX, INT_MAX));
}

std::int64_t row_stride(const BlasMatrix& matrix) {
  return matrix.transposed ? 1 : matrix.leading;
}
std::int64_t column_stride(const BlasMatrix& matrix) {
  return matrix.transposed ? matrix.leading : 1;
}

Interval first_half(std::int64_t extent) {
  return {0, extent / 2};
}
Interval second_half(std::int64_t extent) {
  return {extent / 2, extent - extent / 2};
}

/// BLAS wants the lowest address of a vector, even if that holds its last element.
template <class Void>
Void* lowest_address(Void* first, std::int64_t n, std::int64_t increment, DType dtype) {
  return increment < 0 ? advanced(first, (n - 1) * increment, dtype) : first;
}

void move_to(BlasMatrix& matrix, std::int64_t row, std::int64_t column, DType dtype) {
  const std::int64_t offset = row * row_stride(matrix) + column * column_stride(matrix);
  matrix.data = advanced(matrix.data, offset, dtype);
}

bool too_many_rows(const Gemm& call) {
  return too_long(call.m, std::max(row_stride(call.a), call.c_leading));
}
bool too_many_columns(const Gemm& call) {
  return too_long(call.n, column_stride(call.b));
}
bool too_many_terms(const Gemm& call) {
  return too_long(call.k, std::max(column_stride(call.a), row_stride(call.b)));
}

}  // namespace

Dot part_of(Dot call, Interval terms) {
  call.n = terms.count;
  call.x.data = advanced(call.x.data, terms.begin * call.x.increment, call.dtype);
  call.y.data = advanced(call.y.data, terms.begin * call.y.increment, call.dtype);
  return call;
}

Gemv part_of(Gemv call, Interval rows, Interval terms) {
  call.m = rows.count;
  call.n = terms.count;
  move_to(call.a, rows.begin, terms.begin, call.dtype);
  call.x.data = advanced(call.x.data, terms.begin * call.x.increment, call.dtype);
  call.y = advanced(call.y, rows.begin * call.y_increment, call.dtype);
  return call;
}

Gemm part_of(Gemm call, Interval rows, Interval columns, Interval terms) {
  call.m = rows.count;
  call.n = columns.count;
  call.k = terms.count;
  move_to(call.a, rows.begin, terms.begin, call.dtype);
  move_to(call.b, terms.begin, columns.begin, call.dtype);
  call.c = advanced(call.c, rows.begin * call.c_leading + columns.begin, call.dtype);
  call.symmetric = call.symmetric && rows.begin == columns.begin && rows.count == columns.count;
  return call;
}

void serial_dot(const Dot& call, bool accumulate) {
  if (too_long(call.n, call.x.increment) || too_long(call.n, call.y.increment)) {
    serial_dot(part_of(call, first_half(call.n)), accumulate);
    serial_dot(part_of(call, second_half(call.n)), true);
    return;
  }
  const void* const x = lowest_address(call.x.data, call.n, call.x.increment, call.dtype);
  const void* const y = lowest_address(call.y.data, call.n, call.y.increment, call.dtype);
  const int n = blas_int(call.n);
  dispatch_blas(call.dtype, [&]<class T>(T sum) {
    const auto dot = Cblas<T>::get().dot;
    if constexpr (Cblas<T>::real) {
      sum = dot(n, x, blas_int(call.x.increment), y, blas_int(call.y.increment));
    } else {
      dot(n, x, blas_int(call.x.increment), y, blas_int(call.y.increment), &sum);
    }
    T& result = *static_cast<T*>(call.result);
    result = accumulate ? result + sum : sum;
  });
}

void serial_gemv(const Gemv& call, bool accumulate) {
  if (!accumulate && try_small_gemv(call)) return;
  if (too_long(call.m, row_stride(call.a)) || too_long(call.m, call.y_increment)) {
    serial_gemv(part_of(call, first_half(call.m), {0, call.n}), accumulate);
    serial_gemv(part_of(call, second_half(call.m), {0, call.n}), accumulate);
    return;
  }
  if (too_long(call.n, column_stride(call.a)) || too_long(call.n, call.x.increment)) {
    serial_gemv(part_of(call, {0, call.m}, first_half(call.n)), accumulate);
    serial_gemv(part_of(call, {0, call.m}, second_half(call.n)), true);
    return;
  }
  dispatch_blas(call.dtype, [&]<class T>(T /*zero*/) {
    const bool transposed = call.a.transposed;
    Cblas<T>::get().gemv(
        cblas_row_major, cblas_transpose(transposed), blas_int(transposed ? call.n : call.m),
        blas_int(transposed ? call.m : call.n), Cblas<T>::factor(true), call.a.data,
        blas_int(call.a.leading), lowest_address(call.x.data, call.n, call.x.increment, call.dtype),
        blas_int(call.x.increment), Cblas<T>::factor(accumulate),
        lowest_address(call.y, call.m, call.y_increment, call.dtype), blas_int(call.y_increment));
  });
}

bool fits_blas(const Gemm& call) {
  return !too_many_rows(call) && !too_many_columns(call) && !too_many_terms(call);
}

void serial_gemm(const Gemm& call, bool accumulate) {
  const Interval rows{0, call.m};
  const Interval columns{0, call.n};
  const Interval terms{0, call.k};
  if (too_many_rows(call)) {
    serial_gemm(part_of(call, first_half(call.m), columns, terms), accumulate);
    serial_gemm(part_of(call, second_half(call.m), columns, terms), accumulate);
  } else if (too_many_columns(call)) {
    serial_gemm(part_of(call, rows, first_half(call.n), terms), accumulate);
    serial_gemm(part_of(call, rows, second_half(call.n), terms), accumulate);
  } else if (too_many_terms(call)) {
    serial_gemm(part_of(call, rows, columns, first_half(call.k)), accumulate);
    serial_gemm(part_of(call, rows, columns, second_half(call.k)), true);
  } else {
    dispatch_blas(call.dtype, [&]<class T>(T /*zero*/) {
      auto scale = Cblas<T>::factor(true);
      if constexpr (Cblas<T>::real) scale = static_cast<T>(call.scale);
      Cblas<T>::get().gemm(
          cblas_row_major, cblas_transpose(call.a.transposed), cblas_transpose(call.b.transposed),
          blas_int(call.m), blas_int(call.n), blas_int(call.k), scale, call.a.data,
          blas_int(call.a.leading), call.b.data, blas_int(call.b.leading),
          Cblas<T>::factor(accumulate || call.accumulates), call.c, blas_int(call.c_leading));
    });
  }
}

void serial_syrk(const Gemm& call) {
  dispatch_blas(call.dtype, [&]<class T>(T /*zero*/) {
    Cblas<T>::get().syrk(cblas_row_major, cblas_upper, cblas_transpose(call.a.transposed),
                         blas_int(call.n), blas_int(call.k), Cblas<T>::factor(true), call.a.data,
                         blas_int(call.a.leading), Cblas<T>::factor(false), call.c,
                         blas_int(call.c_leading));
  });
}

// Not axpy, whose complex factor of one would turn an infinity into NaN.
void add_vector(DType dtype, std::int64_t n, const void* x, void* y, std::int64_t y_increment) {
  dispatch_blas(dtype, [&]<class T>(T /*zero*/) {
    for (std::int64_t i = 0; i < n; ++i) {
      static_cast<T*>(y)[i * y_increment] += static_cast<const T*>(x)[i];
    }
  });
}

}  // namespace lazyfire::detail::cpu_backend
