#include "bind/cpython.h"

#include "bind/binding.h"
#include "bind/callers.h"

namespace lazyfire::python {
namespace {

// The GIL guards all of this. The objects are set once, as the package is imported.
PyObject* callers_by_file = nullptr;
PyObject* classify_caller = nullptr;
PyObject* error_state = nullptr;  // NumPy's context variable
PyObject* is_watchful_state = nullptr;

// Only compared, so that it keeps no namespace alive. The size tells a new one at its address.
const PyObject* last_program = nullptr;
Py_ssize_t last_program_size = 0;

PyObject* last_error_state = nullptr;
bool last_error_state_watches = false;

[[gnu::noinline]] Caller look_up_caller(PyObject* globals) noexcept {
  static PyObject* const key = PyUnicode_InternFromString("__file__");
  if (globals == nullptr || callers_by_file == nullptr) return Caller::Program;
  PyObject* file = PyDict_GetItem(globals, key);
  auto caller = Caller::Program;
  if (file != nullptr && PyUnicode_CheckExact(file)) {
    PyObject* known = Py_XNewRef(PyDict_GetItem(callers_by_file, file));
    if (known == nullptr) known = PyObject_CallOneArg(classify_caller, globals);
    if (known == nullptr) {
      PyErr_WriteUnraisable(classify_caller);
      return caller;
    }
    caller = static_cast<Caller>(PyLong_AsLong(known));
    Py_DECREF(known);
  }
  if (caller == Caller::Program) {
    last_program = globals;
    last_program_size = PyDict_GET_SIZE(globals);
  }
  return caller;
}

[[gnu::noinline]] void read_error_state(PyObject* state) noexcept {
  PyObject* answer = PyObject_CallNoArgs(is_watchful_state);
  if (answer == nullptr) return PyErr_WriteUnraisable(is_watchful_state);
  last_error_state_watches = answer == Py_True;
  Py_XSETREF(last_error_state, Py_NewRef(state));
  Py_DECREF(answer);
}

}  // namespace

Caller current_caller() noexcept {
  PyObject* globals = PyEval_GetGlobals();
  const bool is_known = globals != nullptr && globals == last_program &&
                        PyDict_GET_SIZE(globals) == last_program_size;
  return is_known ? Caller::Program : look_up_caller(globals);
}

bool caller_converts_arrays() noexcept {
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return false;
  PyCodeObject* code = PyFrame_GetCode(frame);
  bool found = false;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(code->co_consts) && !found; ++i) {
    PyObject* constant = PyTuple_GET_ITEM(code->co_consts, i);
    found =
        PyUnicode_Check(constant) && PyUnicode_CompareWithASCIIString(constant, "__array__") == 0;
  }
  Py_DECREF(code);
  return found;
}

bool watches_floating_point() noexcept {
  PyObject* state = nullptr;
  if (error_state == nullptr || PyContextVar_Get(error_state, nullptr, &state) < 0) return false;
  if (state != last_error_state) read_error_state(state);
  Py_XDECREF(state);
  return last_error_state_watches;
}

LAZYFIRE_BINDINGS(callers, m) {
  m.def("_follow_callers(by_file, classify)",
        "`classify(globals)` gives the kind of a caller whose file is not in `by_file`.",
        [](Object by_file, Object classify) {
          callers_by_file = by_file.release();
          classify_caller = classify.release();
        });
  m.def("_follow_error_state(variable, is_watchful)",
        "`is_watchful()` is asked whenever the context variable has another value.",
        [](Object variable, Object is_watchful) {
          error_state = variable.release();
          is_watchful_state = is_watchful.release();
        });
}

}  // namespace lazyfire::python
