// Stands in for cuSPARSE. Like the real one it trusts the indices, so a bad one is a fault.
#include "backend/cuda/lib/cusparse.h"

#include "algebra.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::device_vector;
using stand_in::Handle;
using stand_in::require;
using std::int64_t;

struct lazyfire::detail::cuda_backend::OpaqueSparseMatrix {
  int64_t rows, columns, entries;
  void *starts, *indices, *values;
  IndexType index;
  DataType type;
};

struct lazyfire::detail::cuda_backend::OpaqueDenseMatrix {
  int64_t rows, columns, leading;
  void* values;
  DataType type;
};

struct lazyfire::detail::cuda_backend::OpaqueDenseVector : OpaqueDenseMatrix {};

namespace {

constexpr std::size_t workspace_bytes = 64;

SparseStatus sparse_call(const char* name, const std::function<void()>& body) {
  return SparseStatus{stand_in::guarded_call(name, body, [](stand_in::Code code) {
    constexpr int invalid_value = 3;
    return code == stand_in::Code::OutOfMemory ? static_cast<int>(SparseStatus::AllocationFailed)
                                               : invalid_value;
  })};
}

struct Product {
  OpaqueSparseMatrix a;
  OpaqueDenseMatrix b;
  OpaqueDenseMatrix c;
  const void* workspace;

  template <class T>
  void run(const stand_in::Gpu& gpu, T alpha, T beta) const {
    resolve(gpu, workspace, workspace_bytes);
    const auto index = [&](void* list, int64_t at) -> int64_t {
      if (a.index == IndexType::Int64) {
        return *device_vector<int64_t>(gpu, static_cast<int64_t*>(list) + at, 1);
      }
      return *device_vector<int>(gpu, static_cast<int*>(list) + at, 1);
    };
    const auto row_of = [&](const OpaqueDenseMatrix& m, int64_t row) {
      return device_vector<T>(gpu, static_cast<T*>(m.values) + row * m.leading, m.columns);
    };
    require(index(a.starts, 0) == 0 && index(a.starts, a.rows) == a.entries,
            "the rows do not span the entries", stand_in::Code::IllegalAddress);
    const T* const values = device_vector<T>(gpu, a.values, a.entries);
    for (int64_t row = 0; row < a.rows; ++row) {
      T* const sums = row_of(c, row);
      for (int64_t k = 0; k < c.columns; ++k) sums[k] *= beta;
      for (int64_t i = index(a.starts, row); i < index(a.starts, row + 1); ++i) {
        const T* const factors = row_of(b, index(a.indices, i));
        for (int64_t k = 0; k < c.columns; ++k) sums[k] += alpha * values[i] * factors[k];
      }
    }
  }

  void enqueue(const Handle& handle, const void* alpha, const void* beta, DataType type) const {
    require(a.type == type && b.type == type && c.type == type, "the types differ");
    require(a.columns == b.rows && a.rows == c.rows && b.columns == c.columns, "the shapes differ");
    const auto in = [&]<class T>(T /*zero*/) {
      handle.enqueue([product = *this, first = *static_cast<const T*>(alpha),
                      second = *static_cast<const T*>(beta)](const stand_in::Gpu& gpu) {
        product.run(gpu, first, second);
      });
    };
    switch (type) {
      case DataType::Float32: return in(0.0F);
      case DataType::Float64: return in(0.0);
      case DataType::Complex64: return in(stand_in::Complex());
      case DataType::Complex128: return in(stand_in::DoubleComplex());
    }
  }
};

}  // namespace

extern "C" {

SparseStatus cusparseCreate(SparseHandle* handle) {
  return sparse_call(__func__, [&] { *handle = reinterpret_cast<SparseHandle>(Handle::create()); });
}

SparseStatus cusparseSetStream(SparseHandle handle, Stream stream) {
  return sparse_call(__func__, [&] { Handle::of(handle).set_stream(stream); });
}

SparseStatus cusparseCreateCsr(SparseMatrix* matrix, int64_t rows, int64_t columns, int64_t entries,
                               void* starts, void* indices, void* values, IndexType of_starts,
                               IndexType of_indices, IndexBase /*base*/, DataType type) {
  return sparse_call(__func__, [&] {
    require(of_starts == of_indices, "the two types of indices differ");
    require(rows > 0 && columns > 0 && entries > 0, "sizes must be positive");
    require(entries <= rows * columns, "there are more entries than places");
    *matrix =
        new OpaqueSparseMatrix{rows, columns, entries, starts, indices, values, of_starts, type};
  });
}

SparseStatus cusparseCreateDnVec(DenseVector* vector, int64_t size, void* values, DataType type) {
  return sparse_call(__func__,
                     [&] { *vector = new OpaqueDenseVector{{size, 1, 1, values, type}}; });
}

SparseStatus cusparseCreateDnMat(DenseMatrix* matrix, int64_t rows, int64_t columns,
                                 int64_t leading, void* values, DataType type,
                                 DenseOrder /*order*/) {
  return sparse_call(__func__, [&] {
    stand_in::require_leading(leading, columns);
    *matrix = new OpaqueDenseMatrix{rows, columns, leading, values, type};
  });
}

SparseStatus cusparseDestroySpMat(SparseMatrix matrix) {
  return sparse_call(__func__, [&] { delete matrix; });
}

SparseStatus cusparseDestroyDnVec(DenseVector vector) {
  return sparse_call(__func__, [&] { delete vector; });
}

SparseStatus cusparseDestroyDnMat(DenseMatrix matrix) {
  return sparse_call(__func__, [&] { delete matrix; });
}

SparseStatus cusparseSpMV_bufferSize(SparseHandle /*handle*/, Transpose /*of_a*/,
                                     const void* /*alpha*/, SparseMatrix /*a*/, DenseVector /*x*/,
                                     const void* /*beta*/, DenseVector /*y*/, DataType /*type*/,
                                     VectorAlgorithm /*algorithm*/, std::size_t* bytes) {
  return sparse_call(__func__, [&] { *bytes = workspace_bytes; });
}

SparseStatus cusparseSpMV(SparseHandle handle, Transpose of_a, const void* alpha, SparseMatrix a,
                          DenseVector x, const void* beta, DenseVector y, DataType type,
                          VectorAlgorithm /*algorithm*/, void* workspace) {
  return sparse_call(__func__, [&] {
    require(of_a == Transpose::No, "a transposed product is not repeatable");
    const OpaqueDenseMatrix& b = *x;
    const OpaqueDenseMatrix& c = *y;
    Product{*a, b, c, workspace}.enqueue(Handle::of(handle), alpha, beta, type);
  });
}

SparseStatus cusparseSpMM_bufferSize(SparseHandle /*handle*/, Transpose /*of_a*/,
                                     Transpose /*of_b*/, const void* /*alpha*/, SparseMatrix /*a*/,
                                     DenseMatrix /*b*/, const void* /*beta*/, DenseMatrix /*c*/,
                                     DataType /*type*/, MatrixAlgorithm /*algorithm*/,
                                     std::size_t* bytes) {
  return sparse_call(__func__, [&] { *bytes = workspace_bytes; });
}

SparseStatus cusparseSpMM(SparseHandle handle, Transpose of_a, Transpose of_b, const void* alpha,
                          SparseMatrix a, DenseMatrix b, const void* beta, DenseMatrix c,
                          DataType type, MatrixAlgorithm /*algorithm*/, void* workspace) {
  return sparse_call(__func__, [&] {
    require(of_a == Transpose::No && of_b == Transpose::No, "transposes are not simulated");
    Product{*a, *b, *c, workspace}.enqueue(Handle::of(handle), alpha, beta, type);
  });
}

}  // extern "C"

LAZYFIRE_CUSPARSE_API(STAND_IN_MATCHES)
