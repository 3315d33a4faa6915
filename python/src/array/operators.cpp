// Arithmetic, comparison and conversion to Python's numbers.
#include "bind/array_object.h"

#include <array>

#include "array/ufunc_type.h"
#include "bind/callers.h"
#include "bind/engine.h"
#include "bind/fallback.h"
#include "host/host.h"
#include "host/plain_numbers.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/products.h"
#include "lazyfire/ufunc.h"

namespace lazyfire::python {
namespace {

using detail::fail;
using detail::Op;

/// Python's own form of an operator, to which NumPy's arrays can be given in place of ours.
PyObject* python_operator(const char* name, const char* module = "_operator") {
  return import_from(module, name).release();
}

/// Whether `other` is to have its turn with our array itself.
bool yields_to(PyObject* other) {
  return call(import_from("lazyfire._protocols", "takes_precedence"), {other}).as<bool>();
}

/// Runs `ours`, unless the operands or the caller call for NumPy.
template <class Ours>
PyObject* operate(PyObject* theirs, PyObject* a, PyObject* b, const Ours& ours,
                  bool may_yield = true) {
  const std::array operands{a, b};
  const Invocation invocation{operands.data(), 2};
  PyObject* other = is_array(a) ? b : a;
  if (is_array(other) || is_plain(other)) {
    return numpy_must_compute() ? leave_to_numpy(theirs, invocation)
                                : or_numpy(ours(invocation), theirs, invocation);
  }
  return guarded([&] {
    if (may_yield && other == b && yields_to(other)) return Object(Handle(Py_NotImplemented));
    return Object::steal(leave_to_numpy(theirs, invocation));
  });
}

template <class Ours>
PyObject* operate(PyObject* theirs, PyObject* x, const Ours& ours) {
  return numpy_must_compute() ? leave_to_numpy(theirs, {&x, 1}) : or_numpy(ours(), theirs, {&x, 1});
}

PyObject* apply_binary(const Ufunc& ufunc, PyObject* a, PyObject* b) {
  return guarded_array(
      [&] { return ufunc(ufunc_operand(ufunc, a, b), ufunc_operand(ufunc, b, a)); });
}

/// Loops over small arrays spend their time here, so floats that need no promotion go straight to
/// the operation in which the ufunc would end. Nothing means that it has to decide.
[[gnu::always_inline]] inline std::optional<PyObject*> apply_to_floats(Op op, PyObject* a,
                                                                       PyObject* b) {
  const bool x_is_first = is_array(a);
  const Array& x = unwrap(x_is_first ? a : b);
  PyObject* other = x_is_first ? b : a;
  if ((x.dtype() != float64 && x.dtype() != float32) || x.ndim() == 0) return std::nullopt;
  const auto apply = [&](const Array& y) {
    const DType result = op >= Op::Equal && op <= Op::LessEqual ? bool_ : x.dtype();
    return guarded_array([&] {
      return detail::jit::elementwise(op, result, x_is_first ? x : y, x_is_first ? y : x);
    });
  };
  if (is_array(other)) {
    return unwrap(other).dtype() == x.dtype() ? std::optional(apply(unwrap(other))) : std::nullopt;
  }
  const std::optional<Scalar> number = plain_value(other, x.dtype());
  return number ? std::optional(apply(*number)) : std::nullopt;
}

/// The slots of one operator. They are plain functions, so each has its own copy of the data.
template <int SlotId>
struct Operator {
  static inline const Ufunc* ufunc = nullptr;
  static inline PyObject* theirs = nullptr;
  static inline PyObject* theirs_in_place = nullptr;

  static PyObject* unary(PyObject* x) {
    return operate(theirs, x, [&] { return guarded_array([&] { return (*ufunc)(unwrap(x)); }); });
  }
  static PyObject* binary(PyObject* a, PyObject* b) {
    return operate(theirs, a, b, [&](auto&) { return apply_binary(*ufunc, a, b); });
  }
  template <Op op, bool swapped = false>
  static PyObject* arithmetic(PyObject* a, PyObject* b) {
    return operate(theirs, a, b, [&](auto&) {
      const std::optional<PyObject*> result = apply_to_floats(op, swapped ? b : a, swapped ? a : b);
      return result ? *result : apply_binary(*ufunc, a, b);
    });
  }
  static PyObject* in_place(PyObject* self, PyObject* other) {
    const auto update = [&] {
      mark_if_written_at_once(self, other);
      detail::update(*ufunc, unwrap(self), ufunc_operand(*ufunc, other, self));
      return Object(Handle(self));
    };
    return operate(theirs_in_place, self, other, [&](auto&) { return guarded(update); }, false);
  }

  static void define(std::string_view ufunc_name, const char* name, bool has_in_place = false) {
    ufunc = find_ufunc(ufunc_name);
    theirs = python_operator(name);
    if (!has_in_place) return;
    const std::string_view stem(name, std::string_view(name).find_last_not_of('_') + 1);
    theirs_in_place = python_operator(fmt::format("i{}", stem).c_str());
  }
};

template <int SlotId>
void add_unary(std::vector<PyType_Slot>& slots, std::string_view ufunc, const char* name) {
  Operator<SlotId>::define(ufunc, name);
  slots.push_back(slot(SlotId, &Operator<SlotId>::unary));
}

template <int SlotId>
void add_binary(std::vector<PyType_Slot>& slots, int in_place_id, std::string_view ufunc,
                const char* name, binaryfunc function = &Operator<SlotId>::binary) {
  Operator<SlotId>::define(ufunc, name, true);
  slots.push_back(slot(SlotId, function));
  slots.push_back(slot(in_place_id, &Operator<SlotId>::in_place));
}

template <int SlotId, Op op>
void add_arithmetic(std::vector<PyType_Slot>& slots, int in_place_id, std::string_view ufunc,
                    const char* name) {
  add_binary<SlotId>(slots, in_place_id, ufunc, name, &Operator<SlotId>::template arithmetic<op>);
}

PyObject* power_slot(PyObject* a, PyObject* b, PyObject* modulus) {
  if (modulus != Py_None) return Py_NewRef(Py_NotImplemented);
  // NumPy's operator squares an array instead, which gives booleans another type.
  if (python_integer(b) == 2 && unwrap(a).dtype() == bool_) {
    return operate(Operator<Py_nb_power>::theirs, a, b,
                   [&](auto&) { return guarded_array([&] { return square(unwrap(a)); }); });
  }
  return Operator<Py_nb_power>::binary(a, b);
}

PyObject* in_place_power_slot(PyObject* a, PyObject* b, PyObject* /*modulus*/) {
  return Operator<Py_nb_power>::in_place(a, b);
}

template <class Function>
Object apply_function(PyObject* a, PyObject* b, Function function) {
  const Array* peer = &unwrap(is_array(a) ? a : b);
  return function(to_operand(a, peer), to_operand(b, peer));
}

PyObject* divmod_slot(PyObject* a, PyObject* b) {
  static PyObject* const theirs = python_operator("divmod", "builtins");
  const auto both = [](Array&& x, Array&& y) {
    return to_python(divmod(std::move(x), std::move(y)));
  };
  return operate(theirs, a, b,
                 [&](auto&) { return guarded([&] { return apply_function(a, b, both); }); });
}

PyObject* matmul_slot(PyObject* a, PyObject* b) {
  static PyObject* const theirs = python_operator("matmul");
  return operate(theirs, a, b, [&](const Invocation& invocation) {
    const RunningCall running(invocation);
    const Array* peer = &unwrap(is_array(a) ? a : b);
    return guarded_array([&] { return matmul(to_operand(a, peer), to_operand(b, peer)); });
  });
}

PyObject* in_place_matmul_slot(PyObject* self, PyObject* other) {
  static PyObject* const theirs = python_operator("imatmul");
  const auto update = [&](Array&& x, Array&& y) {
    return Out(self)(matmul(std::move(x), std::move(y))).object;
  };
  const auto ours = [&](auto&) {
    return guarded([&] { return apply_function(self, other, update); });
  };
  return operate(theirs, self, other, ours, false);
}

// The numbers of the comparisons are those of slots too, so these stay clear of them.
template <int operation>
using Comparison = Operator<-1 - operation>;

PyObject* compare_slot(PyObject* a, PyObject* b, int operation) {
  switch (operation) {
    case Py_EQ: return Comparison<Py_EQ>::arithmetic<Op::Equal>(a, b);
    case Py_NE: return Comparison<Py_NE>::arithmetic<Op::NotEqual>(a, b);
    case Py_LT: return Comparison<Py_LT>::arithmetic<Op::Less>(a, b);
    case Py_LE: return Comparison<Py_LE>::arithmetic<Op::LessEqual>(a, b);
    case Py_GT: return Comparison<Py_GT>::arithmetic<Op::Less, true>(a, b);
    default: return Comparison<Py_GE>::arithmetic<Op::LessEqual, true>(a, b);
  }
}

PyObject* concatenate_slot(PyObject* /*a*/, PyObject* /*b*/) {
  PyErr_SetString(PyExc_TypeError,
                  "Concatenation operation is not implemented for arrays, use np.concatenate()");
  return nullptr;
}

int bool_slot(PyObject* self) {
  static PyObject* const theirs = python_operator("truth");
  return guarded_status([&] {
    const Array& x = unwrap(self);
    if (x.size() == 1) return static_cast<int>(x.item<bool>());
    if (x.size() == 0) return Object::steal(leave_to_numpy(theirs, {&self, 1})).as<int>();
    fail<ValueError>(
        "The truth value of an array with more than one element is ambiguous. Use a.any() or "
        "a.all(); its shape is {}",
        x.shape());
  });
}

/// Whether other arrays convert depends on NumPy's version, so it is asked about those.
PyObject* convert_to_real(PyObject* type, PyObject* self) {
  const Array& x = unwrap(self);
  if (x.size() > 1) {
    return PyErr_Format(
        PyExc_TypeError,
        "only 0-dimensional arrays can be converted to Python scalars, not shape %s",
        to_string(x.shape()).c_str());
  }
  if (x.ndim() > 0 || is_complex(x.dtype())) return leave_to_numpy(type, {&self, 1});
  return guarded([&] { return call(type, {to_number(x.item())}); });
}

PyObject* float_slot(PyObject* self) {
  return convert_to_real(as_object(&PyFloat_Type), self);
}

PyObject* int_slot(PyObject* self) {
  return convert_to_real(as_object(&PyLong_Type), self);
}

PyObject* index_slot(PyObject* self) {
  const Array& x = unwrap(self);
  if (x.ndim() != 0 || !is_integer(x.dtype())) {
    return PyErr_Format(PyExc_TypeError,
                        "only integer scalar arrays can be converted to a scalar index, not %s%s",
                        std::string(name(x.dtype())).c_str(), to_string(x.shape()).c_str());
  }
  return guarded([&] { return to_number(x.item()); });
}

}  // namespace

void add_operator_slots(std::vector<PyType_Slot>& slots) {
  add_unary<Py_nb_negative>(slots, "negative", "neg");
  add_unary<Py_nb_positive>(slots, "positive", "pos");
  add_unary<Py_nb_absolute>(slots, "absolute", "abs");
  add_unary<Py_nb_invert>(slots, "invert", "invert");
  add_arithmetic<Py_nb_add, Op::Add>(slots, Py_nb_inplace_add, "add", "add");
  add_arithmetic<Py_nb_subtract, Op::Subtract>(slots, Py_nb_inplace_subtract, "subtract", "sub");
  add_arithmetic<Py_nb_multiply, Op::Multiply>(slots, Py_nb_inplace_multiply, "multiply", "mul");
  add_arithmetic<Py_nb_true_divide, Op::Divide>(slots, Py_nb_inplace_true_divide, "divide",
                                                "truediv");
  add_arithmetic<Py_nb_floor_divide, Op::FloorDivide>(slots, Py_nb_inplace_floor_divide,
                                                      "floor_divide", "floordiv");
  add_arithmetic<Py_nb_remainder, Op::Remainder>(slots, Py_nb_inplace_remainder, "remainder",
                                                 "mod");
  add_binary<Py_nb_lshift>(slots, Py_nb_inplace_lshift, "left_shift", "lshift");
  add_binary<Py_nb_rshift>(slots, Py_nb_inplace_rshift, "right_shift", "rshift");
  add_binary<Py_nb_and>(slots, Py_nb_inplace_and, "bitwise_and", "and_");
  add_binary<Py_nb_or>(slots, Py_nb_inplace_or, "bitwise_or", "or_");
  add_binary<Py_nb_xor>(slots, Py_nb_inplace_xor, "bitwise_xor", "xor");
  Operator<Py_nb_power>::define("power", "pow", true);
  Comparison<Py_LT>::define("less", "lt");
  Comparison<Py_LE>::define("less_equal", "le");
  Comparison<Py_EQ>::define("equal", "eq");
  Comparison<Py_NE>::define("not_equal", "ne");
  Comparison<Py_GT>::define("greater", "gt");
  Comparison<Py_GE>::define("greater_equal", "ge");

  slots.insert(slots.end(),
               {slot(Py_nb_power, &power_slot), slot(Py_nb_inplace_power, &in_place_power_slot),
                slot(Py_nb_divmod, &divmod_slot), slot(Py_nb_matrix_multiply, &matmul_slot),
                slot(Py_nb_inplace_matrix_multiply, &in_place_matmul_slot),
                slot(Py_sq_concat, &concatenate_slot), slot(Py_tp_richcompare, &compare_slot),
                slot(Py_nb_bool, &bool_slot), slot(Py_nb_float, &float_slot),
                slot(Py_nb_int, &int_slot), slot(Py_nb_index, &index_slot)});
}

}  // namespace lazyfire::python
