// What the class `csr_array` is built on. It holds its matrix in a capsule.
#include "bind/cpython.h"

#include "bind/binding.h"
#include "lazyfire/sparse.h"

namespace lazyfire::python {

using sparse::CsrArray;

template <>
struct Converter<CsrArray> {
  static constexpr Annotation annotation{"Any", "Any"};
  static constexpr const char* name = "lazyfire.CsrArray";

  static const CsrArray& from(Handle object) {
    if (PyCapsule_IsValid(object.get(), name) == 0) object.reject("a sparse matrix");
    return *static_cast<const CsrArray*>(PyCapsule_GetPointer(object.get(), name));
  }

  static Object to(CsrArray matrix) {
    auto held = std::make_unique<CsrArray>(std::move(matrix));
    Object capsule = Object::steal(PyCapsule_New(held.get(), name, [](PyObject* self) {
      delete static_cast<CsrArray*>(PyCapsule_GetPointer(self, name));
    }));
    std::ignore = held.release();
    return capsule;
  }
};

LAZYFIRE_BINDINGS(sparse, whole) {
  const Scope m = whole.submodule("sparse", false);
  m.def("_from_rows(data, indices, indptr, shape)", "",
        [](Array data, Array indices, Array indptr, const std::optional<Dims>& shape) {
          return CsrArray(std::move(data), std::move(indices), std::move(indptr), shape);
        });
  m.def("_from_triplets(data, rows, columns, shape)", "", CsrArray::from_triplets);
  m.def("_from_dense(matrix)", "", CsrArray::from_dense);
  m.def("_parts(a)", "The data, indices and indptr.",
        [](const CsrArray& a) { return std::vector{a.data(), a.indices(), a.indptr()}; });
  m.def("_shape(a)", "", [](const CsrArray& a) { return a.shape(); });
  m.def("_with_data(a, data)", "",
        [](const CsrArray& a, Array data) { return a.with_data(std::move(data)); });
  m.def("_transpose(a)", "", [](const CsrArray& a) { return a.transpose(); });
  m.def("_to_dense(a)", "", [](const CsrArray& a) { return a.to_dense(); });
  m.def("_multiply(a, factors)", "", sparse::multiply);
  m.def("_times_dense(a, b)", "",
        [](const CsrArray& a, Array b) { return matmul(a, std::move(b)); });
  m.def("_dense_times(a, b)", "",
        [](Array a, const CsrArray& b) { return matmul(std::move(a), b); });
  m.def("_rows_times_dense(data, indices, indptr, shape, b)", "",
        [](Array data, Array indices, Array indptr, const Dims& shape, Array b) {
          return sparse::matmul(std::move(data), std::move(indices), std::move(indptr), shape,
                                std::move(b));
        });
}

}  // namespace lazyfire::python
