#include "bind/array_object.h"

#include <bit>
#include <cstring>

#include "host/host.h"
#include "host/plain_numbers.h"
#include "nests/objects.h"

namespace lazyfire::python {
namespace {

using TypeKind = loops::Type::Kind;

PyArrayObject* as_ndarray(PyObject* object) {
  return reinterpret_cast<PyArrayObject*>(object);
}

std::optional<loops::Type> read_number(PyObject* object, std::uint64_t* words) {
  const auto put = [&](TypeKind kind, const Scalar& number) {
    std::copy_n(detail::words_of(number), 2, words);
    return loops::Type{kind, number.dtype()};
  };
  if (const auto integer = python_integer(object)) return put(TypeKind::Python, *integer);
  if (PyFloat_CheckExact(object)) return put(TypeKind::Python, PyFloat_AS_DOUBLE(object));
  if (PyBool_Check(object)) return put(TypeKind::Python, object == Py_True);
  if (PyComplex_CheckExact(object)) {
    return put(TypeKind::Python,
               std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
  }
  for (int i = 0; i < detail::dtype_count; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (is_numpy_scalar(object, dtype))
      return put(TypeKind::NumPy, Scalar::load(dtype, value_in_scalar(object)));
  }
  return std::nullopt;
}

std::optional<loops::Type> read_array(PyObject* object, std::uint64_t* words) {
  const bool is_ours = is_array(object);
  if (!is_ours && !(PyArray_CheckExact(object) && can_read(object))) return std::nullopt;
  const int rank = is_ours ? unwrap(object).ndim() : PyArray_NDIM(as_ndarray(object));
  if (rank == 0 || rank > loops::highest_rank) return std::nullopt;
  std::uint64_t* const extents = words + loops::Extents;
  if (is_ours) {
    const Array& x = unwrap(object);
    std::ranges::copy(x.strides(), std::ranges::copy(x.shape(), extents).out);
    return loops::Type{TypeKind::Array, x.dtype(), rank};
  }
  PyArrayObject* const x = as_ndarray(object);
  const DType dtype = match_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(x))).value();
  // `longlong` is not `long`, although both are int64.
  if (PyArray_DESCR(x)->typeobj != numpy_scalar_types[static_cast<int>(dtype)]) return std::nullopt;
  words[loops::Address] = reinterpret_cast<std::uintptr_t>(PyArray_DATA(x));
  for (int axis = 0; axis < rank; ++axis) {
    extents[axis] = PyArray_DIM(x, axis);
    extents[rank + axis] = PyArray_STRIDE(x, axis) / itemsize(dtype);
  }
  return loops::Type{TypeKind::Array, dtype, rank, true};
}

bool read_range(PyObject* object, std::uint64_t* words) {
  static const std::array names{PyUnicode_InternFromString("start"),
                                PyUnicode_InternFromString("stop"),
                                PyUnicode_InternFromString("step")};
  return std::ranges::all_of(names, [&](PyObject* name) {
    const auto bound = python_integer(Object::steal(PyObject_GetAttr(object, name)).get());
    *words++ = bound.value_or(0);
    return bound.has_value();
  });
}

}  // namespace

loops::Type read_object(PyObject* object, int input, std::uint64_t* words) {
  if (object == nullptr) return {};
  if (object == Py_None) return {TypeKind::Nothing};
  if (const auto type = read_array(object, words)) {
    words[loops::Owner] = 2 * input + 1;
    return *type;
  }
  if (const auto type = read_number(object, words)) return *type;
  if (PyRange_Check(object) && read_range(object, words)) return {TypeKind::Range};
  const bool is_list = PyList_CheckExact(object);
  if ((is_list || PyTuple_CheckExact(object)) && Py_SIZE(object) <= loops::longest_tuple) {
    return {.kind = TypeKind::Tuple,
            .rank = static_cast<int>(Py_SIZE(object)),
            .is_list = is_list,
            .input = input};
  }
  if (PyArray_DescrCheck(object)) {
    const auto dtype = match_dtype(object);
    if (dtype && object == numpy_dtype(*dtype)) return {TypeKind::DataType, *dtype};
  }
  return {.kind = TypeKind::Object, .input = input};
}

Object Boxer::variable(int number) {
  const loops::Translation& translation = frame_.translation();
  const loops::Translation::Variable& place = translation.variables[number];
  const loops::Type& type = translation.types[frame_.words[place.slot]];
  const std::uint64_t* words = &frame_.words[place.slot + 1];
  if (type.input >= 0) return inputs_[type.input];
  const auto integer = [&](int i) { return to_python(static_cast<std::int64_t>(words[i])); };
  switch (type.kind) {
    case TypeKind::Nothing: return none();
    case TypeKind::Python:
      if (type.dtype == int64) return integer(0);
      if (type.dtype == float64) return to_python(std::bit_cast<double>(words[0]));
      return to_number(Scalar::load(type.dtype, words));
    case TypeKind::NumPy: return to_numpy_scalar(Scalar::load(type.dtype, words));
    case TypeKind::DataType: return Object(Handle(numpy_dtype(type.dtype)));
    case TypeKind::Range:
      return call(as_object(&PyRange_Type), {integer(0), integer(1), integer(2)});
    case TypeKind::Array: return array(type, words);
    case TypeKind::Tuple: {
      std::vector<Object> items;
      items.reserve(type.rank);
      for (int i = 0; i < type.rank; ++i) items.push_back(variable(place.items[i]));
      return tuple_of(items);
    }
    default: return {};
  }
}

Object Boxer::array(const loops::Type& type, const std::uint64_t* words) {
  const std::uint64_t owner = words[loops::Owner] / 2;
  const bool is_whole = words[loops::Owner] % 2 == 1;
  const bool is_temporary = owner >= loops::Frame::first_temporary;
  const Object& base = is_temporary ? copy_of_temporary(owner, type) : inputs_[owner];
  if (is_whole) return base;
  const std::uint64_t start =
      is_temporary ? reinterpret_cast<std::uintptr_t>(frame_.temporary(owner).data())
                   : frame_.words[frame_.translation().inputs.at(static_cast<int>(owner)).slot + 1 +
                                  loops::Address];
  detail::Layout layout = loops::layout_in(words, type.rank);
  const auto bytes =
      layout.size() > 0 ? static_cast<std::int64_t>(words[loops::Address] - start) : 0;
  if (!type.is_numpy) {
    const Array& whole = unwrap(base.get());
    layout.offset = detail::Internals::layout(whole).offset + bytes / itemsize(type.dtype);
    return wrap(detail::jit::view(whole, std::move(layout)));
  }
  for (std::int64_t& stride : layout.strides) stride *= itemsize(type.dtype);
  PyArrayObject* const whole = as_ndarray(base.get());
  Py_INCREF(PyArray_DESCR(whole));
  Object view = Object::steal(PyArray_NewFromDescr(
      &PyArray_Type, PyArray_DESCR(whole), type.rank, layout.shape.begin(), layout.strides.begin(),
      PyArray_BYTES(whole) + bytes, PyArray_FLAGS(whole) & NPY_ARRAY_WRITEABLE, nullptr));
  checked(PyArray_SetBaseObject(as_ndarray(view.get()), Object(base).release()));
  return view;
}

// It has the shape of the array that was made, if a variable still holds that.
const Object& Boxer::copy_of_temporary(std::uint64_t owner, const loops::Type& type) {
  Object& copy = copies_[owner];
  if (copy) return copy;
  loops::Frame::Temporary& temporary = frame_.temporary(owner);
  detail::Layout layout{{temporary.size}, {1}, 0};
  for (const loops::Translation::Variable& variable : frame_.translation().variables) {
    if (variable.slot < 0) continue;
    const std::uint64_t* const words = &frame_.words[variable.slot];
    const loops::Type& held = frame_.translation().types[*words];
    if (held.kind == TypeKind::Array && words[1 + loops::Owner] == 2 * owner + 1)
      layout = loops::layout_in(words + 1, held.rank);
  }
  if (!type.is_numpy) {
    Array flat = detail::jit::upload(temporary.data(), {temporary.size}, type.dtype, cpu);
    return copy = wrap(detail::jit::view(std::move(flat), std::move(layout)));
  }
  for (std::int64_t& stride : layout.strides) stride *= itemsize(type.dtype);
  auto* const dtype = reinterpret_cast<PyArray_Descr*>(Py_NewRef(numpy_dtype(type.dtype)));
  copy =
      Object::steal(PyArray_NewFromDescr(&PyArray_Type, dtype, layout.rank(), layout.shape.begin(),
                                         layout.strides.begin(), nullptr, 0, nullptr));
  std::memcpy(PyArray_DATA(as_ndarray(copy.get())), temporary.data(),
              temporary.size * itemsize(type.dtype));
  return copy;
}

bool Boxer::has_been_written() const {
  return std::ranges::any_of(copies_, [&](const auto& entry) {
    loops::Frame::Temporary& temporary = frame_.temporary(entry.first);
    const Object host =
        entry.second.is_array() ? to_numpy(unwrap(entry.second.get())) : entry.second;
    PyArrayObject* const array = as_ndarray(host.get());
    const std::int64_t bytes = temporary.size * itemsize(temporary.dtype);
    return PyArray_NBYTES(array) != bytes ||
           std::memcmp(PyArray_DATA(array), temporary.data(), bytes) != 0;
  });
}

}  // namespace lazyfire::python
