#include "bind/array_object.h"

#include "host/plain_numbers.h"
#include "nests/walks.h"

namespace lazyfire::python {
namespace {

using loops::Syntax;

class Walker {
 public:
  explicit Walker(std::span<PyObject* const> operands) : operands_(operands) {}

  std::int64_t length(const Syntax& node) {
    PyObject* const first = next();
    if (node.kind != Syntax::Kind::Walk) return sequence_length(first);
    const bool zips = node.text == "zip";
    PyTypeObject* const builtin = zips                       ? &PyZip_Type
                                  : node.text == "enumerate" ? &PyEnum_Type
                                                             : &PyReversed_Type;
    std::int64_t shortest = first == as_object(builtin) ? length(node[1]) : -1;
    for (std::size_t i = 2; i < node.children.size() && shortest >= 0; ++i) {
      if (!zips) return plain_integer(next()) ? shortest : -1;
      const std::int64_t other = length(node[i]);
      shortest = node.is_strict() && other != shortest ? -1 : std::min(shortest, other);
    }
    return shortest;
  }

  Object from(const Syntax& node, std::int64_t position) {
    const Handle first = next();
    if (node.kind != Syntax::Kind::Walk) return sequence_from(first, position);
    const bool enumerates = node.text == "enumerate";
    if (node.text == "reversed" && position > 0) {
      return sequence_from(sliced(next(), none(), to_python(-1)), position);
    }
    std::vector<Object> arguments;
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      arguments.push_back(from(node[i], enumerates && i == 2 ? 0 : position));
    }
    if (enumerates && position > 0) {
      const Object start =
          arguments.size() == 2 ? Object::steal(PyNumber_Index(arguments[1].get())) : to_python(0);
      return call(first, {arguments[0],
                          Object::steal(PyNumber_Add(start.get(), to_python(position).get()))});
    }
    Object keywords;
    if (node.has_keyword() && enumerates) {
      keywords = dict_of({{"start", arguments.back()}});
      arguments.pop_back();
    } else if (node.has_keyword()) {
      keywords = dict_of({{"strict", to_python(node.is_strict())}});
    }
    return Object::steal(PyObject_Call(first.get(), tuple_of(arguments).get(), keywords.get()));
  }

 private:
  PyObject* next() {
    if (used_ == operands_.size()) raise(PyExc_TypeError, "a loop's site got too few operands");
    return operands_[used_++];
  }

  static Object sliced(Handle sequence, Handle start, Handle step) {
    const Object slice = Object::steal(PySlice_New(start.get(), nullptr, step.get()));
    return Object::steal(PyObject_GetItem(sequence.get(), slice.get()));
  }

  static Object sequence_from(Handle sequence, std::int64_t position) {
    if (position == 0) return Object(sequence);
    if (PyRange_Check(sequence.get())) return sliced(sequence, to_python(position), none());
    Object iterator = Object::steal(PyObject_GetIter(sequence.get()));
    call(iterator.attribute("__setstate__"), {to_python(position)});
    return iterator;
  }

  std::span<PyObject* const> operands_;
  std::size_t used_ = 0;
};

}  // namespace

std::int64_t sequence_length(PyObject* sequence) {
  if (!PyRange_Check(sequence) && !is_array(sequence) && !PyArray_CheckExact(sequence)) return -1;
  const Py_ssize_t size = PyObject_Size(sequence);
  if (size < 0) PyErr_Clear();
  return size;
}

std::int64_t walk_length(const Syntax& iterable, std::span<PyObject* const> operands) {
  return Walker(operands).length(iterable);
}

Object walk_from(const Syntax& iterable, std::span<PyObject* const> operands,
                 std::int64_t position) {
  return Walker(operands).from(iterable, position);
}

}  // namespace lazyfire::python
