#include "bind/cpython.h"

#include <unistd.h>

#include <csignal>
#include <mutex>

#include "bind/binding.h"
#include "bind/engine.h"
#include "host/interpreter.h"
#include "host/numpy_arrays.h"

namespace lazyfire::python {
namespace {

/// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
/// stack, which would abort in the first destructor. Such a thread sleeps instead.
template <class Acquire>
auto acquire_or_sleep(const Acquire& acquire) noexcept {
  try {
    return acquire();
  } catch (...) {
    for (;;) pause();
  }
}

// From 3.13, Python forks with locks that other threads wait for without dropping the GIL. So a
// thread keeps the GIL through its fork, and work that it may wait for there must not ask for it.
// That is only ever to poll for Ctrl-C, which this mutex stops.
std::mutex polling;
constinit thread_local bool is_forking = false;

void* drop_gil() {
  const bool has_gil = Py_IsInitialized() != 0 && PyGILState_Check() != 0;
  return has_gil && !is_forking ? PyEval_SaveThread() : nullptr;
}

void retake_gil(void* state) {
  if (state == nullptr) return;
  acquire_or_sleep([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
}

bool has_default_interrupt_handler() {
  try {
    const Object handler = call(import_from("_signal", "getsignal"), {to_python(SIGINT)});
    return handler.get() == import_from("_signal", "default_int_handler").get();
  } catch (const PythonError&) {
    PyErr_Clear();
    return false;
  }
}

/// A program's own handler waits for the kernel to end: it might read the arrays being computed.
void poll_interrupt(void* answer) {
  *static_cast<bool*>(answer) = has_default_interrupt_handler() && PyOS_InterruptOccurred() != 0;
}

/// Only the main thread sees signals. Another's kernel is abandoned when the interpreter exits.
bool interrupt_requested() {
  if (gettid() != getpid()) return Py_IsInitialized() == 0;
  bool answer = false;
  if (is_forking || PyGILState_GetThisThreadState() == nullptr) return false;
  if (const std::unique_lock lock(polling, std::try_to_lock); lock)
    with_gil(&poll_interrupt, &answer);
  return answer;
}

void before_fork() {
  if (is_forking) return;        // a package that is imported again registers its hooks again
  detail::drain_running_work();  // most of the wait, while other threads can still run
  void* const state = drop_gil();
  polling.lock();
  retake_gil(state);
  is_forking = true;
}

void after_fork() {
  if (std::exchange(is_forking, false)) polling.unlock();
}

}  // namespace

void with_gil(void (*release)(void*), void* argument) noexcept {
  if (Py_IsInitialized() == 0) return;
  const PyGILState_STATE state = acquire_or_sleep(&PyGILState_Ensure);
  release(argument);
  PyGILState_Release(state);
}

void install_host_hooks() {
  detail::host_hooks.begin_blocking = &drop_gil;
  detail::host_hooks.end_blocking = &retake_gil;
  detail::host_hooks.interrupt_requested = &interrupt_requested;
  detail::host_sorts[0] = numpy_sort(int32);
  detail::host_sorts[1] = numpy_sort(int64);
  for (const Object& entry : import_from("sys", "path").items()) {
    if (!entry.is_string()) continue;
    const Object name = Object::steal(PyUnicode_EncodeFSDefault(entry.get()));
    const char* const folder = PyBytes_AS_STRING(name.get());
    if (folder[0] == '/') detail::package_folders().emplace_back(folder);
  }
  Py_AtExit(&detail::drain_before_exit);
}

LAZYFIRE_BINDINGS(interpreter, m) {
  m.def("_before_fork()", "For `os.register_at_fork`.", &before_fork);
  m.def("_after_fork()", "For `os.register_at_fork`, in both processes.", &after_fork);
}

}  // namespace lazyfire::python
