#include "bind/array_object.h"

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
    case TypeKind::Python: return to_number(Scalar::load(type.dtype, words));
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
  if (owner >= loops::Frame::first_temporary) {
    if (!is_whole) return view_of_temporary(type, words);
    if (!wholes_[owner]) wholes_[owner] = view_of_temporary(type, words);
    return wholes_[owner];
  }
  const Object& base = inputs_[owner];
  if (is_whole) return base;
  detail::Layout layout = loops::layout_in(words, type.rank);
  if (!type.is_numpy) {
    const int slot = frame_.translation().inputs.at(static_cast<int>(owner)).slot;
    const auto bytes =
        static_cast<std::int64_t>(words[loops::Address] - frame_.words[slot + 1 + loops::Address]);
    const Array& whole = unwrap(base.get());
    layout.offset = detail::Internals::layout(whole).offset + bytes / itemsize(type.dtype);
    return wrap(detail::jit::view(whole, std::move(layout)));
  }
  for (std::int64_t& stride : layout.strides) stride *= itemsize(type.dtype);
  PyArrayObject* const whole = as_ndarray(base.get());
  Py_INCREF(PyArray_DESCR(whole));
  Object view = Object::steal(
      PyArray_NewFromDescr(&PyArray_Type, PyArray_DESCR(whole), type.rank, layout.shape.begin(),
                           layout.strides.begin(), loops::pointer_in(words[loops::Address]),
                           PyArray_FLAGS(whole) & NPY_ARRAY_WRITEABLE, nullptr));
  checked(PyArray_SetBaseObject(as_ndarray(view.get()), Object(base).release()));
  return view;
}

Object Boxer::view_of_temporary(const loops::Type& type, const std::uint64_t* words) {
  const std::uint64_t owner = words[loops::Owner] / 2;
  loops::Frame::Temporary& temporary = frame_.temporary(static_cast<std::int64_t>(owner));
  if (!copies_.contains(owner)) {
    copies_[owner] = detail::jit::upload(temporary.data(), {temporary.size}, type.dtype, cpu);
  }
  detail::Layout layout = loops::layout_in(words, type.rank);
  const std::uint64_t bytes =
      words[loops::Address] - reinterpret_cast<std::uintptr_t>(temporary.data());
  layout.offset = layout.size() > 0 ? static_cast<std::int64_t>(bytes) / itemsize(type.dtype) : 0;
  Array view = detail::jit::view(copies_[owner], std::move(layout));
  return type.is_numpy ? share_with_numpy(view) : wrap(std::move(view));
}

}  // namespace lazyfire::python
