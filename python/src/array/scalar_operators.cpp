// NumPy's scalars beside our arrays, as in `alpha * x`.
//
// A scalar never yields its turn to an object that has `__array_ufunc__`. It makes an array of
// itself and calls the ufunc, which then finds that method: five times the cost of our own
// operator. So the scalars' slots are wrapped to yield to our arrays, and do as before with
// anything else.
#include "bind/array_object.h"
#include "host/plain_numbers.h"

namespace lazyfire::python {
namespace {

template <DType dtype, binaryfunc PyNumberMethods::* slot>
struct ScalarOperator {
  static inline binaryfunc theirs = nullptr;

  static PyObject* apply(PyObject* a, PyObject* b) {
    return is_array(b) && is_numpy_scalar(a, dtype) ? Py_NewRef(Py_NotImplemented) : theirs(a, b);
  }

  static void install() {
    PyNumberMethods& methods = *numpy_scalar_types[static_cast<int>(dtype)]->tp_as_number;
    if (theirs == nullptr) theirs = std::exchange(methods.*slot, &apply);
  }
};

template <DType dtype>
void yield_to_arrays() {
  ScalarOperator<dtype, &PyNumberMethods::nb_add>::install();
  ScalarOperator<dtype, &PyNumberMethods::nb_subtract>::install();
  ScalarOperator<dtype, &PyNumberMethods::nb_multiply>::install();
  ScalarOperator<dtype, &PyNumberMethods::nb_true_divide>::install();
}

LAZYFIRE_BINDINGS(scalar_operators, /*module*/) {
  yield_to_arrays<int64>();
  yield_to_arrays<float32>();
  yield_to_arrays<float64>();
  yield_to_arrays<complex128>();
}

}  // namespace
}  // namespace lazyfire::python
