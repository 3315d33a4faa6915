#include "bind/array_object.h"

#include <chrono>
#include <list>

#include "nests/native_run.h"
#include "nests/objects.h"
#include "nests/visit.h"

namespace lazyfire::python {
namespace {

using loops::Translation;

using Clock = std::chrono::steady_clock;

// A slice is longer than Python's switch interval, or a waiting thread would never ask for its
// turn.
Clock::time_point end_of_time_slice() {
  static PyObject* const interval = import_from("sys", "getswitchinterval").release();
  const std::chrono::duration<double> slice(1.25 * call(interval, {}).as<double>());
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(slice);
}

void assign_boxed(const Version& version, Boxer& boxer, Namespace& names) {
  for (const auto& [route, variable] : version.outputs) {
    if (const Object value = boxer.variable(variable)) names.assign(route, value);
  }
  names.commit();
}

class PythonHost final : public loops::Host {
 public:
  PythonHost(const Version& version, Namespace& names, std::span<const Object> inputs)
      : version_(version), names_(names), inputs_(inputs) {}

  /// The address of a draw's bit generator. Zero if another thread is using it, or if it is ours.
  std::uint64_t generator_of(int input) const {
    static PyObject* const find = import_from("lazyfire._loops.known", "generator_of").release();
    return python::call(find, {inputs_[input]}).as<std::uint64_t>();
  }

  bool pause(loops::Frame& frame) noexcept override {
    if (must_stop_ || (deadline_ && Clock::now() < *deadline_)) return !must_stop_;
    contain([&] {
      if (!deadline_) {
        deadline_ = end_of_time_slice();
        return;
      }
      assign_boxed(version_, handed_over.emplace(frame, inputs_), names_);
      std::vector<Object> before = current_objects();
      for (std::size_t i = 0; i < before.size(); ++i) {
        if (!version_.routes[i].is_assigned) before[i] = inputs_[i];
      }
      detail::host_hooks.end_blocking(detail::host_hooks.begin_blocking());
      checked(PyErr_CheckSignals());
      must_stop_ = !std::ranges::equal(before, current_objects(), is_same) ||
                   has_lost_an_input(frame) || handed_over->has_been_written();
      if (!must_stop_) handed_over.reset();
      deadline_ = end_of_time_slice();
    });
    return !must_stop_;
  }

  bool call(loops::Frame& frame, const Translation::Foreign& work) noexcept override {
    constexpr int operations_lost = 4;  // beside Python's own call
    frame.work -= operations_lost;
    bool has_result = false;
    contain([&] {
      if (work.type.kind == loops::Type::Kind::Nothing) {  // only `append` gives that
        const Object item = Boxer(frame, inputs_).variable(work.arguments[0]);
        checked(PyList_Append(PyCFunction_GET_SELF(inputs_[work.callee].get()), item.get()));
        has_result = true;
        return;
      }
      PyObject* const result = invoke(frame, work);
      if (result == nullptr && will_be_raised_again()) return PyErr_Clear();
      std::uint64_t words[loops::slots_per_object];
      has_result = read_object(Object::steal(result).get(), 0, words) == work.type;
      if (has_result) std::copy_n(words, 2, &frame.words[work.result]);
    });
    return has_result;
  }

  void collect(loops::Frame& frame) noexcept override {
    contain([&] { assign_variables(version_, frame, names_, inputs_); });
  }

  /// What the program already has, and may have changed, if the nest stopped at a pause.
  std::optional<Boxer> handed_over;

  void raise_what_was_contained() {
    if (error_) raise_again(error_);
  }

 private:
  PyObject* invoke(loops::Frame& frame, const Translation::Foreign& work) const {
    PyObject* const callee = inputs_[work.callee].get();
    const std::size_t count = work.arguments.size();
    if (count == 0) return PyObject_Vectorcall(callee, nullptr, 0, nullptr);
    Boxer boxer(frame, inputs_);
    std::array<Object, Translation::Foreign::most_arguments> arguments;
    std::array<PyObject*, Translation::Foreign::most_arguments> borrowed{};
    for (std::size_t i = 0; i < count; ++i) {
      arguments[i] = boxer.variable(work.arguments[i]);
      borrowed[i] = arguments[i].get();
    }
    return PyObject_Vectorcall(callee, borrowed.data(), count, nullptr);
  }

  // By the statement itself, unlike the exception of a signal's handler.
  static bool will_be_raised_again() {
    const std::array kinds{PyExc_ArithmeticError, PyExc_ValueError, PyExc_TypeError, PyExc_Warning};
    return std::ranges::any_of(kinds, &PyErr_ExceptionMatches);
  }

  // A bound method is a new object at each lookup.
  static bool is_same(const Object& a, const Object& b) {
    if (!a || !b || a.get() == b.get()) return a.get() == b.get();
    const bool is_bound = PyMethod_Check(a.get()) || PyCFunction_Check(a.get());
    return is_bound && Py_TYPE(a.get()) == Py_TYPE(b.get()) &&
           PyObject_RichCompareBool(a.get(), b.get(), Py_EQ) > 0;
  }

  std::vector<Object> current_objects() {
    std::vector<Object> objects;
    objects.reserve(version_.routes.size());
    for (const Route& route : version_.routes) objects.push_back(names_.find(route, objects));
    names_.drop_snapshot();
    return objects;
  }

  // The same object may have changed in what the nest has assumed of it.
  bool has_lost_an_input(const loops::Frame& frame) const {
    return std::ranges::any_of(version_.translation.inputs, [&](const auto& entry) {
      const auto& [number, input] = entry;
      const loops::Type& type = input.accepted[0];
      if (type.is_list) return Py_SIZE(inputs_[number].get()) != type.rank;
      return input.draws && generator_of(number) != frame.words[input.slot + 1];
    });
  }

  // An exception waits until the nest has exited and its variables are assigned.
  void contain(detail::FunctionRef<void()> body) noexcept {
    if (guarded_status([&] { return body(), 0; }) == 0) return;
    Object error = take_exception();
    if (!error_) error_ = std::move(error);
    must_stop_ = true;
  }

  const Version& version_;
  Namespace& names_;
  std::span<const Object> inputs_;
  std::optional<Clock::time_point> deadline_;
  bool must_stop_ = false;
  Object error_;
};

// Builds the turn from the inside out: each loop and call wraps what is under way in it.
void describe_exit(const Translation::Exit& exit, loops::Frame& frame, Boxer& boxer,
                   std::span<const Object> inputs, Outcome& outcome) {
  static PyObject* const repeat = import_from("itertools", "repeat").release();
  static PyObject* const resume = import_from("lazyfire._loops.known", "resume").release();
  int statement = 0;
  Object details;
  const auto put = [&](Handle key, Handle value) {
    checked(PyDict_SetItem(details.get(), key.get(), value.get()));
  };
  const auto begin = [&](const Translation::Progress& progress) {
    statement = progress.statement;
    details = Object::steal(PyDict_New());
    for (const auto& [id, variable] : progress.finished_calls) {
      if (const Object result = boxer.variable(variable))
        put(to_python(id), call(repeat, {result}).attribute("__next__"));
    }
  };
  begin(exit.progress);
  for (auto level = exit.levels.rbegin();; ++level) {
    if (level->scope >= 0) {
      const Translation::Scope& scope = frame.translation().scopes[level->scope];
      for (const auto& [name, variable] : scope.variables) {
        if (const Object value = boxer.variable(variable)) put(to_python(name), value);
      }
      const Object rest =
          call(resume, {function_of(inputs[scope.function].get()), to_python(statement), details});
      begin(level->caller);
      put(to_python(level->syntax->id), rest);
      continue;
    }
    const bool counts = level->position >= 0;
    outcome.position =
        counts ? static_cast<std::int64_t>(frame.words[level->position]) + (level->has_item ? 1 : 0)
               : 0;
    outcome.resumption = level->has_item ? tuple_of({to_python(statement), details}) : Object();
    if (level + 1 == exit.levels.rend()) return;
    std::vector<Object> operands;
    operands.reserve(level->operands.size());
    for (const int operand : level->operands) operands.push_back(boxer.variable(operand));
    begin({statement});
    put(to_python(level->syntax->id),
        resume_visit(static_cast<Site&>(*level->syntax->loop), std::move(operands),
                     outcome.position, outcome.resumption));
  }
}

}  // namespace

void assign_variables(const Version& version, loops::Frame& frame, Namespace& names,
                      std::span<const Object> inputs) {
  Boxer boxer(frame, inputs);
  assign_boxed(version, boxer, names);
}

Outcome run_natively(Site& site, const Version& version, Version::Workspace& workspace,
                     Namespace& names, std::span<const Object> inputs, std::int64_t position,
                     std::int64_t count) {
  using detail::jit::Export;
  const Translation& translation = version.translation;
  loops::Frame& frame = workspace.frame;
  PythonHost host(version, names, inputs);
  std::list<Export> exports;
  for (const auto& [number, input] : translation.inputs) {
    if (input.accepted[0].kind != loops::Type::Kind::Array || !is_array(inputs[number].get()))
      continue;
    exports.emplace_back(unwrap(inputs[number].get()),
                         input.is_written ? Export::Access::Write : Export::Access::Read);
    frame.words[input.slot + 1 + loops::Address] =
        reinterpret_cast<std::uintptr_t>(exports.back().data());
  }
  for (const auto& [number, input] : translation.inputs) {
    if (!input.draws) continue;
    frame.words[input.slot + 1] = host.generator_of(number);
    if (frame.words[input.slot + 1] != 0) continue;
    site.give_up("its random generator is not one of NumPy's or Python's own, or is in use", 0);
    return {};
  }

  std::optional<detail::TimedActivity> timer;
  if (detail::settings().kernel_profiler) {
    timer.emplace(detail::Activity{
        .name = "loop", .device = cpu, .origin = detail::current_origin(), .shapes = {}});
  }
  const bool may_share = !site.is_while() && loops::Crew::may_share(frame, position, count);
  Outcome outcome{true, count};
  const int number =
      may_share ? workspace.crew.run(*version.program, frame, host, position, outcome.position)
                : frame.run(*version.program, host, position, count);
  timer.reset();
  exports.clear();

  ++site.record.compiled;
  if (may_share && workspace.crew.has_shared()) {
    ++site.record.threaded;
  } else if (count - position >= site.handover) {
    site.handover =
        may_share && count - position < INT64_MAX / 2 ? 2 * (count - position) : INT64_MAX;
  }
  const Translation::Exit* exit = number >= 0 ? &translation.exits[number] : nullptr;
  site.review(frame.work, exit);
  if (!host.handed_over) assign_boxed(version, host.handed_over.emplace(frame, inputs), names);
  host.raise_what_was_contained();
  if (exit != nullptr) describe_exit(*exit, frame, *host.handed_over, inputs, outcome);
  return outcome;
}

}  // namespace lazyfire::python
