#include "nests/site.h"

#include "bind/binding.h"
#include "nests/visit.h"
#include "nests/walks.h"

namespace lazyfire::python {
namespace {

// In nanoseconds.
constexpr double time_to_translate = 3e5;
constexpr double time_to_compile_a_nest = 4e6;
constexpr double time_to_compile_a_value = 4e4;
constexpr double time_to_enter = 2500;
constexpr double time_of_a_guarded_step = 250;
constexpr double least_time_of_an_operation = 15;
constexpr double time_of_an_array_operation = 120;
constexpr double most_time_lost = 1e5;

// The loop around an inner one is at least as hot, and its code will contain this one's.
constexpr double patience_of_inner_loops = 3;

struct SiteObject {
  PyObject header;
  Site site;
};

PyTypeObject* site_type = nullptr;

void destroy_site(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  Site::of(self).~Site();
  type->tp_free(self);
  Py_DECREF(type);
}

template <bool is_stepwise>
PyObject* begin_site(PyObject* self, PyObject* const* operands, Py_ssize_t count) {
  return guarded(
      [&] { return begin_visit(Site::of(self), {operands, operands + count}, is_stepwise); });
}

int wants_visit(PyObject* self, PyObject* iterable) {
  return Site::of(self).is_skipped(iterable) ? 0 : 1;
}

// A function that is sent to another process runs its loops in Python.
PyObject* reduce_site(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] {
    const Object tree = Object::steal(PySequence_GetItem(Site::of(self).tree.get(), 5));
    const Object iterable = Site::of(self).is_while() ? none() : tree.items().at(1);
    return tuple_of({import_from("lazyfire._loops.syntax", "PlainSite"), tuple_of({iterable})});
  });
}

Object new_site(Handle tree, int weight, bool carries_nothing,
                std::optional<std::int64_t> handover) {
  Object object = Object::steal(site_type->tp_alloc(site_type, 0));
  Site& site = *new (&Site::of(object.get())) Site();
  const std::vector<Object> fields = tree.items();
  static_cast<loops::LoopFacts&>(site) = {weight, carries_nothing, handover.value_or(INT64_MAX)};
  site.self = object.get();
  site.tree = Object(Handle(tree.get()));
  site.id = fields.at(1).as<int>();
  if (fields[0].as<std::string_view>() == "For")
    site.iterable = read_syntax(fields.at(5).items().at(1));
  return object;
}

Site& checked_site(Handle object) {
  if (!Site::is_site(object.get())) object.reject("a loop's site");
  return Site::of(object.get());
}

}  // namespace

bool Site::is_site(PyObject* object) {
  return Py_IS_TYPE(object, site_type);
}

Site& Site::of(PyObject* object) {
  return reinterpret_cast<SiteObject*>(object)->site;
}

const loops::Syntax& Site::syntax() {
  if (!syntax_) syntax_.emplace(read_syntax(tree)).loop = this;
  return *syntax_;
}

bool Site::repays_translation(const Effort& ahead) const {
  return detail::settings().compile == detail::Compile::Always ||
         spent.nanoseconds + ahead.nanoseconds >=
             time_to_translate * static_cast<double>(1 + versions.size());
}

// The time of array statements may be that of their kernels, which would stay.
bool Site::repays_compilation(const Effort& ahead, const loops::Translation& translation) const {
  double gain = spent.nanoseconds + ahead.nanoseconds;
  if (translation.has_array_statements) {
    gain = std::min(gain, (spent.operations + ahead.operations) * time_of_an_array_operation);
  }
  const double price =
      time_to_compile_a_nest + time_to_compile_a_value * translation.nest.value_count;
  return detail::settings().compile == detail::Compile::Always ||
         gain >= price * (is_inner ? patience_of_inner_loops : 1);
}

bool Site::is_skipped(PyObject* iterable) {
  if (iterable == Py_None)
    return std::exchange(entries_to_skip, std::max(entries_to_skip - 1, 0)) > 0;
  const std::int64_t count = sequence_length(iterable);
  if (count < 0) return !record.reason.empty();
  if (count > rest) return false;
  rest -= count;
  operations_in_python += static_cast<double>(count) * weight;
  return true;
}

void Site::give_up(std::string reason, int line) {
  constexpr std::int64_t longest_rest = 1 << 18;
  record.reason = std::move(reason);
  record.line = line;
  rest = std::exchange(next_rest_, std::min(4 * next_rest_, longest_rest));
  balance_ = 0;
}

void Site::charge_steps(std::int64_t steps) {
  balance_ -= time_of_a_guarded_step * static_cast<double>(steps);
}

void Site::review(std::int64_t operations, const loops::Translation::Exit* exit) {
  const double gain = static_cast<double>(operations) * least_time_of_an_operation;
  balance_ = std::min(balance_ + gain - time_to_enter * (exit != nullptr ? 2 : 1), most_time_lost);
  if (balance_ > -most_time_lost || detail::settings().compile == detail::Compile::Always) return;
  if (exit == nullptr) return give_up("it has too few iterations at a time", 0);
  give_up(exit->reason, exit->line);
}

LAZYFIRE_BINDINGS(loop_sites, module) {
  const auto fast = [](auto* function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  };
  static PyMethodDef methods[] = {{"turns", fast(&begin_site<false>), METH_FASTCALL, nullptr},
                                  {"steps", fast(&begin_site<true>), METH_FASTCALL, nullptr},
                                  {"__reduce__", &reduce_site, METH_NOARGS, nullptr},
                                  {}};
  site_type =
      make_type("lazyfire._core.LoopSite", sizeof(SiteObject), Py_TPFLAGS_DISALLOW_INSTANTIATION,
                {slot(Py_tp_dealloc, &destroy_site), slot(Py_tp_methods, methods),
                 slot(Py_sq_contains, &wants_visit)});
  seal(site_type);
  const Scope m = module.without_fallback();
  m.def("_loop_site(tree, weight, carries_nothing, handover)", "What a rewritten loop calls.",
        &new_site);
  m.def("_mark_inner_loop(site)", "Says that the loop around it has a site too.",
        [](Handle site) { checked_site(site).is_inner = true; });
  m.def(
      "_loop_record(site)",
      "Whether it has run; its runs in all, on threads and as arrays; and why not, with the line.",
      [](Handle site) {
        const Site::Record& record = checked_site(site).record;
        return tuple_of({to_python(record.has_run), to_python(record.compiled),
                         to_python(record.threaded), to_python(record.as_arrays),
                         to_python(record.reason), to_python(record.line)});
      });
}

}  // namespace lazyfire::python
