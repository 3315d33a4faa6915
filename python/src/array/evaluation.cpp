// Evaluation, counters and devices.
#include "bind/array_object.h"

#include "bind/engine.h"
#include "lazyfire/runtime.h"

namespace lazyfire::python {
namespace {

/// Anything else is a value already, so results can be passed on without sorting them first.
void collect_arrays(Handle object, std::vector<Object>& found) {
  if (object.is_array()) found.emplace_back(object);
  if (!object.is_sequence()) return;
  if (Py_EnterRecursiveCall(" in eval") != 0) throw PythonError();
  const struct Leave {
    ~Leave() { Py_LeaveRecursiveCall(); }
  } leave;
  for (const Object& item : object.items()) collect_arrays(item, found);
}

/// A loop may call this once per small product, so it does without a signature.
PyObject* eval_arrays(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count == 1 && is_array(arguments[0])) {
    const int status = guarded_status([&] {
      eval(unwrap(arguments[0]));
      return 0;
    });
    return status == 0 ? Py_NewRef(Py_None) : nullptr;
  }
  return guarded([&] {
    std::vector<Object> objects;
    for (Py_ssize_t i = 0; i < count; ++i) collect_arrays(arguments[i], objects);
    std::vector<const Array*> arrays;
    arrays.reserve(objects.size());
    for (const Object& object : objects) arrays.push_back(&unwrap(object.get()));
    detail::evaluate(arrays);
    return none();
  });
}

Object stats_dict() {
  const Stats totals = stats();
  return dict_of({{"kernel_launches", to_python(totals.kernel_launches)},
                  {"kernels_compiled", to_python(totals.kernels_compiled)},
                  {"compile_seconds", to_python(totals.compile_seconds)},
                  {"gemv_calls", to_python(totals.gemv_calls)},
                  {"gemm_calls", to_python(totals.gemm_calls)},
                  {"bytes_copied", to_python(totals.bytes_copied)},
                  {"bytes_allocated", to_python(totals.bytes_allocated)},
                  {"host_fallbacks", to_python(totals.host_fallbacks)}});
}

std::vector<Device> usable_devices() {
  std::vector<Device> devices{cpu};
  const int count = detail::device_count(Device::Kind::Cuda);
  for (int i = 0; i < count; ++i) devices.push_back(cuda(static_cast<std::uint8_t>(i)));
  return devices;
}

}  // namespace

LAZYFIRE_BINDINGS(runtime, m) {
  // `eval` stays out of `__all__`, where it would hide the builtin.
  static PyMethodDef unlisted[] = {
      {"eval", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&eval_arrays)),
       METH_FASTCALL,
       "eval(*arrays)\n--\n\n"
       "Computes these arrays together, sharing kernels, and leaves each in memory."},
      {}};
  checked(PyModule_AddFunctions(m.get(), unlisted));

  m.def("sync()", "Finishes all queued writes and all device work.", [] { lazyfire::sync(); });
  m.def("stats() -> dict[str, Any]", "Running totals of the work done since the process began.",
        &stats_dict);
  m.def("_take_peak_bytes()", "The most memory that arrays have held since the last call.",
        &detail::take_peak_bytes);
  m.def("_default_device()", "Where new arrays go.", [] { return default_device(); });
  m.def("_thread_limit()", "The most threads that one kernel uses.",
        [] { return detail::settings().cpu_max_num_threads; });
  m.def("_limit_host_cache(nbytes)", "Bounds the freed memory that is kept for reuse.",
        [](std::uint64_t bytes) { detail::host_cache_limit = bytes; });
  m.def("_devices()", "Every usable device.", &usable_devices);
}

}  // namespace lazyfire::python
