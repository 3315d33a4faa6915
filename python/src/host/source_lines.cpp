#include "host/source_lines.h"

#include <Python.h>

#include <algorithm>
#include <utility>

#include "bind/engine.h"
#include "bind/object.h"

namespace lazyfire::python {
namespace {

// Never destroyed, since other threads may outlive the static objects.
std::vector<std::string>& passed_over_folders() {
  static auto* folders = new std::vector<std::string>();
  return *folders;
}

std::string_view utf8_or_unknown(PyObject* text) {
  Py_ssize_t length = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &length);
  return bytes != nullptr ? std::string_view(bytes, length) : "?";
}

// Asking for a frame may allocate one, and a collection that this set off could free arrays or run
// finalisers while the graph lock is held. A pending exception is set aside too.
class QuietInterpreter {
 public:
  QuietInterpreter() : collecting_(PyGC_Disable() != 0) { PyErr_Fetch(&type_, &value_, &trace_); }
  QuietInterpreter(const QuietInterpreter&) = delete;
  QuietInterpreter& operator=(const QuietInterpreter&) = delete;
  ~QuietInterpreter() {
    PyErr_Restore(type_, value_, trace_);
    if (collecting_) PyGC_Enable();
  }

 private:
  bool collecting_;
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* trace_ = nullptr;
};

struct UserFrame {
  detail::SourceLine source;
  int depth = 1;
};

// Running frames and their code are owned by the interpreter, so dropping a reference frees
// nothing.
UserFrame innermost_user_frame() {
  const QuietInterpreter quiet;
  UserFrame found;
  for (PyFrameObject* frame = PyEval_GetFrame(); frame != nullptr; ++found.depth) {
    PyCodeObject* code = PyFrame_GetCode(frame);
    Py_DECREF(code);
    const std::string_view file = utf8_or_unknown(code->co_filename);
    const auto holds_file = [file](const std::string& folder) { return file.starts_with(folder); };
    if (std::none_of(passed_over_folders().begin(), passed_over_folders().end(), holds_file)) {
      found.source = {file, utf8_or_unknown(code->co_name), PyFrame_GetLineNumber(frame)};
      break;
    }
    frame = PyFrame_GetBack(frame);
    Py_XDECREF(frame);
  }
  return found;
}

detail::SourceLine running_source_line() {
  return PyGILState_Check() != 0 ? innermost_user_frame().source : detail::SourceLine{};
}

void warn_at_user_line(const char* message) {
  const PyGILState_STATE gil = PyGILState_Ensure();
  const int status = PyErr_WarnEx(PyExc_RuntimeWarning, message, innermost_user_frame().depth);
  PyGILState_Release(gil);
  if (status < 0) throw PythonError();
}

}  // namespace

void track_source_lines(std::vector<std::string> library_folders) {
  passed_over_folders() = std::move(library_folders);
  detail::source_line_hook = running_source_line;
  detail::host_hooks.warn = warn_at_user_line;
}

}  // namespace lazyfire::python
