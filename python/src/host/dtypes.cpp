// Our element types as NumPy's, and the functions that ask about them.
#include "bind/array_object.h"

#include "bind/engine.h"
#include "host/host.h"
#include "host/plain_numbers.h"
#include "lazyfire/promotion.h"

namespace lazyfire::python {
namespace {

constexpr int type_numbers[detail::dtype_count] = {
    NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,   NPY_UINT8,     NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

PyObject* descriptors[detail::dtype_count] = {};

/// An operand for promotion: arrays and numbers as they are, and a bare dtype as a typed scalar.
Array promotion_operand(Handle object) {
  PyObject* pointer = object.get();
  if (PyArray_Check(pointer)) return Scalar().cast(object.attribute("dtype").as<DType>());
  if (PyLong_CheckExact(pointer)) return 0;
  const bool is_value = object.is_array() || PyArray_IsScalar(pointer, Generic) ||
                        PyLong_Check(pointer) || PyFloat_Check(pointer) || PyComplex_Check(pointer);
  return is_value ? object.as<Array>() : Array(Scalar().cast(object.as<DType>()));
}

}  // namespace

void import_numpy() {
  checked(_import_array());
  for (int i = 0; i < detail::dtype_count; ++i) {
    descriptors[i] = reinterpret_cast<PyObject*>(PyArray_DescrFromType(type_numbers[i]));
    numpy_scalar_types[i] = reinterpret_cast<PyArray_Descr*>(descriptors[i])->typeobj;
  }
}

PyObject* numpy_dtype(DType dtype) {
  return descriptors[static_cast<int>(dtype)];
}

std::optional<DType> match_dtype(Handle numpy_dtype) {
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(numpy_dtype.get());
  if (!PyArray_ISNBO(descriptor->byteorder) || PyDataType_METADATA(descriptor) != nullptr ||
      PyDataType_HASFIELDS(descriptor)) {
    return std::nullopt;
  }
  int number = descriptor->type_num;
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  for (int i = detail::dtype_count - 1; i >= 0; --i) {
    if (type_numbers[i] == number) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType Converter<DType>::from(Handle object) {
  if (object.is_none()) return detail::settings().default_fp;
  if (object.is_array()) object.reject("a data type");
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(object.get(), &descriptor) == 0) throw PythonError();
  const Object owner = Object::steal(reinterpret_cast<PyObject*>(descriptor));
  const std::optional<DType> dtype = match_dtype(owner);
  if (!dtype) refuse(owner.repr());
  return *dtype;
}

Object Converter<DType>::to(DType value) {
  return Object(Handle(numpy_dtype(value)));
}

Object to_number(const Scalar& value) {
  const DType dtype = value.dtype();
  if (is_real_float(dtype)) return to_python(value.as<double>());
  if (is_signed_integer(dtype)) return to_python(value.as<std::int64_t>());
  if (is_unsigned_integer(dtype)) return to_python(value.as<std::uint64_t>());
  if (dtype == bool_) return to_python(value.as<bool>());
  const auto number = value.as<std::complex<double>>();
  return Object::steal(PyComplex_FromDoubles(number.real(), number.imag()));
}

Object to_numpy_scalar(const Scalar& value) {
  const DType dtype = value.dtype();
  if (dtype == bool_)
    return Object(Handle(value.as<bool>() ? PyArrayScalar_True : PyArrayScalar_False));
  PyTypeObject* type = numpy_scalar_types[static_cast<int>(dtype)];
  Object scalar = Object::steal(type->tp_alloc(type, 0));
  detail::dispatch(dtype, [&](auto zero) {
    std::memcpy(value_in_scalar(scalar.get()), detail::words_of(value), sizeof zero);
  });
  return scalar;
}

std::optional<Scalar> numpy_scalar_value(PyObject* object) {
  for (int i = detail::dtype_count - 1; i >= 0; --i) {
    const auto dtype = static_cast<DType>(i);
    if (is_numpy_scalar(object, dtype)) return Scalar::load(dtype, value_in_scalar(object));
  }
  if (Py_IS_TYPE(object, &PyLongLongArrType_Type))
    return Scalar::load(int64, value_in_scalar(object));
  if (Py_IS_TYPE(object, &PyULongLongArrType_Type))
    return Scalar::load(uint64, value_in_scalar(object));
  return std::nullopt;
}

LAZYFIRE_PLAIN_BINDINGS(dtypes, m) {
  m.def("result_type(*arrays_and_dtypes)", "The type to which these promote together.",
        [](Handle arguments) {
          std::vector<Array> operands;
          for (const Object& item : arguments.items()) operands.push_back(promotion_operand(item));
          if (operands.empty()) throw ValueError("result_type: needs at least one array or dtype");
          return result_type(operands);
        });
  m.def("can_cast(from_, to, casting='safe')", "Whether the rule allows this conversion.",
        [](Handle from, Handle to, std::string_view casting) {
          if (from.is_none() || to.is_none()) refuse("None");
          PyObject* object = from.get();
          if (PyLong_Check(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object)) {
            from.reject("an array or a data type");
          }
          return can_cast(promotion_operand(from).dtype(), to.as<DType>(), parse_casting(casting));
        });
  m.def("_default_dtypes()", "The default floating-point and integer types.",
        [] { return std::pair(detail::settings().default_fp, detail::settings().default_ip); });
}

}  // namespace lazyfire::python
