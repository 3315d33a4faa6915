#include "nests/visit.h"

#include <chrono>

#include "bind/binding.h"
#include "nests/entry.h"
#include "nests/walks.h"

namespace lazyfire::python {
namespace {

// A visit that finds nothing to do spares so many entries theirs, even before their lengths are
// known.
constexpr int entries_spared = 64;

// Iterations that Python has run in a guarded copy.
std::int64_t guarded_steps = 0;

double nanoseconds_now() {
  return std::chrono::duration<double, std::nano>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

Object turn(int statement, Object what) {
  return tuple_of({to_python(statement), std::move(what)});
}

class Visit {
 public:
  Visit(Site& site, std::vector<Object> operands, std::int64_t position, bool is_stepwise,
        Object first)
      : site_(site),
        site_object_(Handle(site.self)),
        operands_(std::move(operands)),
        position_(position),
        is_stepwise_(is_stepwise),
        pending_(std::move(first)) {
    if (!site.is_while()) count_ = walk_length(*site.iterable, borrowed_operands());
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { account(); }

  /// Null at the end.
  Object next() {
    if (pending_) return std::exchange(pending_, {});
    if (count_ < 0) return step();
    if (steps_at_exit_) site_.charge_steps(guarded_steps - *std::exchange(steps_at_exit_, {}));
    if (left_ == 0) {
      account();
      if (std::exchange(is_resting_, false)) site_.rest = site_.entries_to_skip = 0;
      if (position_ >= count_) return {};
      if (site_.rest == 0 && !std::exchange(must_run_python_, false)) {
        const Outcome outcome = enter(site_, operands_, position_, count_, ahead());
        if (outcome.has_run) return after(outcome);
      }
      begin_stretch();
    }
    return is_stepwise_ ? step() : whole_stretch();
  }

 private:
  std::vector<PyObject*> borrowed_operands() const {
    std::vector<PyObject*> borrowed;
    borrowed.reserve(operands_.size());
    for (const Object& operand : operands_) borrowed.push_back(operand.get());
    return borrowed;
  }

  PyObject* iterator() {
    if (!iterator_) {
      const Object iterable = walk_from(site_.iterable.value(), borrowed_operands(), position_);
      iterator_ = Object::steal(PyObject_GetIter(iterable.get()));
    }
    return iterator_.get();
  }

  Object after(const Outcome& outcome) {
    iterator_ = {};
    position_ = outcome.position;
    stretch_ = 0;
    if (outcome.resumption) {
      steps_at_exit_ = guarded_steps;
      return outcome.resumption;
    }
    if (position_ == count_) return site_.is_while() ? turn(-1, none()) : Object();
    must_run_python_ = true;
    return next();
  }

  // One stretch may have been held up, so the quicker of two counts.
  Effort ahead() const {
    const auto left = static_cast<double>(site_.is_while() ? 0 : count_ - position_);
    return {left * std::min(pace_.nanoseconds, earlier_pace_), left * pace_.operations};
  }

  void begin_stretch() {
    constexpr double longest_stretch = 2.5e5;  // in nanoseconds
    constexpr std::int64_t guess_for_while = std::int64_t{4} * entries_spared;
    is_resting_ = site_.rest > 0;
    const auto affordable = static_cast<std::int64_t>(longest_stretch / (pace_.nanoseconds + 1));
    stretch_ = std::max<std::int64_t>(1, std::min(4 * stretch_, affordable));
    left_ = std::min(is_resting_ ? site_.rest : stretch_, count_ - position_);
    if (is_resting_) {
      site_.rest -= std::min(left_, site_.is_while() ? guess_for_while : left_);
      is_resting_ = site_.is_while();
      if (is_resting_) site_.entries_to_skip = entries_spared;
      return;
    }
    measured_ = left_;
    start_ = {nanoseconds_now(), operations_in_python};
    operations_in_python += static_cast<double>(left_) * site_.weight;
  }

  void account() {
    if (measured_ == 0) return;
    constexpr double slowest_operation = 2000;  // in nanoseconds
    Effort effort{nanoseconds_now() - start_.nanoseconds, operations_in_python - start_.operations};
    // A site's first iteration may pay for work that was pending.
    if (site_.spent.operations == 0)
      effort.nanoseconds = std::min(effort.nanoseconds, effort.operations * slowest_operation);
    const auto count = static_cast<double>(std::exchange(measured_, 0));
    site_.spent = {site_.spent.nanoseconds + effort.nanoseconds,
                   site_.spent.operations + effort.operations};
    earlier_pace_ = pace_.nanoseconds;
    pace_ = {effort.nanoseconds / count, effort.operations / count};
  }

  Object whole_stretch() {
    static PyObject* const islice = import_from("itertools", "islice").release();
    static PyObject* const repeat = import_from("itertools", "repeat").release();
    const Object length = to_python(left_);
    if (site_.is_while()) {
      left_ = 0;
      return turn(0, call(repeat, {Py_None, length}));
    }
    const Handle items = iterator();
    position_ += std::exchange(left_, 0);
    return turn(0, position_ == count_ ? Object(items) : call(islice, {items, length}));
  }

  Object step() {
    const Object details = Object::steal(PyDict_New());
    const int header = site_.id + 1;
    if (!site_.is_while()) {
      PyObject* const item = PyIter_Next(iterator());
      if (item == nullptr && PyErr_Occurred() == nullptr) return {};
      checked(PyDict_SetItem(details.get(), to_python(header).get(), Object::steal(item).get()));
      ++position_;
    }
    --left_;
    ++guarded_steps;
    return turn(header, details);
  }

  Site& site_;
  Object site_object_;
  std::vector<Object> operands_;
  std::int64_t position_;
  std::int64_t count_ = INT64_MAX;  ///< negative if only Python can iterate
  bool is_stepwise_;
  Object pending_;
  std::optional<std::int64_t> steps_at_exit_;
  Object iterator_;  ///< at `position_`, or null

  // Python runs the iterations in stretches that grow, with an attempt to enter between them.
  std::int64_t stretch_ = 0;
  std::int64_t left_ = 0;
  std::int64_t measured_ = 0;
  bool is_resting_ = false;
  bool must_run_python_ = false;
  Effort start_;
  Effort pace_;
  double earlier_pace_ = 0;
};

struct VisitObject {
  PyObject header;
  Visit visit;
};

PyTypeObject* visit_type = nullptr;

void destroy_visit(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  reinterpret_cast<VisitObject*>(self)->visit.~Visit();
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* next_turn(PyObject* self) {
  return guarded([&] { return reinterpret_cast<VisitObject*>(self)->visit.next(); });
}

Object new_visit(Site& site, std::vector<Object> operands, std::int64_t position, bool is_stepwise,
                 Object first) {
  PyObject* const object = visit_type->tp_alloc(visit_type, 0);
  if (object == nullptr) throw PythonError();
  new (&reinterpret_cast<VisitObject*>(object)->visit)
      Visit(site, std::move(operands), position, is_stepwise, std::move(first));
  return Object::steal(object);
}

}  // namespace

Object begin_visit(Site& site, std::span<PyObject* const> operands, bool is_stepwise) {
  site.record.has_run = true;
  if (!site.is_while()) {
    const loops::Syntax& iterable = site.iterable.value();
    const std::int64_t count = walk_length(iterable, operands);
    if (count < 0 && site.record.reason.empty()) {
      site.record.reason =
          iterable.kind == loops::Syntax::Kind::Walk
              ? "it does not iterate over ranges or arrays alone"
              : fmt::format("it iterates over a {}", Handle(operands[0]).type_name());
    }
    if (count <= site.rest && !is_stepwise) {
      const std::int64_t spared =
          std::min<std::int64_t>(entries_spared, site.rest / std::max<std::int64_t>(count, 1));
      site.entries_to_skip = static_cast<int>(count < 0 ? entries_spared : spared);
      site.rest -= std::max<std::int64_t>(count, 0) * std::max<std::int64_t>(spared, 1);
      operations_in_python += static_cast<double>(std::max<std::int64_t>(count, 0)) * site.weight;
      return tuple_of({turn(0, walk_from(iterable, operands, 0))});
    }
  }
  std::vector<Object> owned;
  owned.reserve(operands.size());
  for (PyObject* operand : operands) owned.emplace_back(Handle(operand));
  return new_visit(site, std::move(owned), 0, is_stepwise, {});
}

Object resume_visit(Site& site, std::vector<Object> operands, std::int64_t position, Object first) {
  return new_visit(site, std::move(operands), position, true, std::move(first));
}

LAZYFIRE_BINDINGS(loop_visits, /*module*/) {
  visit_type =
      make_type("lazyfire._core.LoopVisit", sizeof(VisitObject), Py_TPFLAGS_DISALLOW_INSTANTIATION,
                {slot(Py_tp_dealloc, &destroy_visit), slot(Py_tp_iter, &PyObject_SelfIter),
                 slot(Py_tp_iternext, &next_turn)});
}

}  // namespace lazyfire::python
