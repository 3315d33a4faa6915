// The loop IR is interpreted once, for all iterations together. A loop that carries nothing is an
// axis, a branch is a mask, and any other loop is stepped through under a mask.
#include "loops/run/as_arrays.h"

#include <algorithm>
#include <set>

#include "core/backend.h"
#include "lazyfire/reduction.h"

namespace lazyfire::detail::loops {
namespace {

class LaneInterpreter {
 public:
  LaneInterpreter(Frame& frame, ArrayRun& run, int axes)
      : frame_(frame), translation_(frame.translation()), run_(run), axes_(axes) {
    for (const auto& [name, variable] : translation_.scopes[0].variables) note_slots(variable);
  }

  void run() {
    for (const auto& [input, array] : run_.arrays) {
      frame_.words[translation_.inputs.at(input).slot + 1 + Address] = memory_.address_of(array);
      grid_.device = array.device();
    }
    values_.resize(translation_.nest.value_count);
    execute(translation_.nest.steps);
    if (run_.size < run_.least_size) throw Obstacle{"it is short"};
    values_.clear();
    registers_.clear();
    require_no_exit();
    std::map<int, Latest> latest;
    for (Axis& axis : std::exchange(closed_, {})) find_latest(axis, latest);
    memory_.commit();
    for (const auto& [variable, last] : latest) {
      for (const auto& [slot, number] : last.words) {
        std::copy_n(words_of(number), number.dtype() == complex128 ? 2 : 1, &frame_.words[slot]);
      }
    }
  }

 private:
  using Kind = ir::Step::Kind;

  /// What the body of one loop assigns to a variable that the program can see.
  struct Assigned {
    Lanes mask = Array(Scalar(false));
    std::map<std::pair<int, DType>, Lanes> words;
  };

  struct Axis {
    Grid grid;
    std::vector<int> path;                  ///< when it and the loops around it were opened
    std::map<int, Assigned> assigned = {};  ///< by the variable's slot
    std::set<int> variables = {};
  };

  struct Latest {
    std::vector<std::int64_t> time;
    std::map<int, Scalar> words;
  };

  void note_slots(int variable) {
    const Translation::Variable& place = translation_.variables[variable];
    for (int i = 0; i < slots_per_object; ++i) variable_slots_[place.slot + i] = place.slot;
    for (const int item : place.items) note_slots(item);
  }

  Lanes both(const Lanes& a, const Lanes& b) const { return grid_.compute(Op::And, bool_, {a, b}); }
  Lanes either(const Lanes& a, const Lanes& b) const {
    return grid_.compute(Op::Or, bool_, {a, b});
  }
  Lanes opposite(const Lanes& x) const { return grid_.compute(Op::Not, bool_, {x}); }
  bool holds_anywhere(const Lanes& mask) const { return any(grid_.array(mask)).item<bool>(); }

  void require_no_exit() {
    if (!exits_.is(false) && holds_anywhere(exits_)) throw Obstacle{"an iteration needs Python"};
    exits_ = never_;
  }

  template <class Key>
  void overwrite(std::map<Key, Lanes>& places, const Key& key, const Lanes& value) {
    const auto [place, is_new] = places.try_emplace(key, value);
    if (!is_new)
      place->second = grid_.compute(Op::Where, value.dtype, {active_, value, place->second});
  }

  void execute(const std::vector<ir::Step>& steps) {
    for (const ir::Step& step : steps) {
      if (active_.is(false)) return;
      std::vector<Lanes> operands;
      operands.reserve(step.operands.size());
      for (const int operand : step.operands) operands.push_back(values_[operand]);
      if (auto result = execute(step, operands)) values_[step.value] = *std::move(result);
    }
  }

  std::optional<Lanes> execute(const ir::Step& step, const std::vector<Lanes>& operands) {
    switch (step.kind) {
      case Kind::Constant: return Array(step.constant);
      case Kind::Compute: return grid_.compute(step.op, step.dtype, operands);
      case Kind::Overflows: return grid_.overflows(step.op, operands[0], operands[1]);
      case Kind::Index: return index(step, operands[0], operands[1]);
      case Kind::Fetch: return Array(Scalar::load(step.dtype, &frame_.words[step.number]));
      case Kind::Load: return memory_.load(grid_, operands[0]);
      case Kind::Get: return get(step);
      case Kind::Native: return native(step, operands);
      case Kind::Store: memory_.store(grid_, operands[0], operands[1], active_); break;
      case Kind::Set: set(step, operands[0]); break;
      case Kind::Publish: publish(step, operands[0]); break;
      case Kind::If: branch(step, operands[0]); break;
      case Kind::Loop: loop(step, operands); break;
      case Kind::Scope: scope(step); break;
      case Kind::Spend: break;
      case Kind::Service: throw Obstacle{"it has array statements, draws or calls of Python"};
      case Kind::Exit:
        if (active_.is(true)) throw Obstacle{translation_.exits[step.number].reason};
        exits_ = either(exits_, active_);
        break;
      case Kind::Leave:
        left_[step.number].push_back(std::exchange(active_, never_));
        ++leaves_;
        break;
    }
    return std::nullopt;
  }

  Lanes index(const ir::Step& step, const Lanes& given, const Lanes& extent) {
    const auto is_less = [&](const Lanes& a, const Lanes& b) {
      return grid_.compute(Op::Less, bool_, {a, b});
    };
    const Lanes wrapped = grid_.compute(Op::Add, int64, {given, extent});
    const Lanes is_inside = both(opposite(is_less(wrapped, {})), is_less(given, extent));
    const Lanes before = std::exchange(active_, both(active_, opposite(is_inside)));
    execute(step.body);
    active_ = before;
    return grid_.compute(Op::Where, int64, {is_less(given, {}), wrapped, given});
  }

  Lanes get(const ir::Step& step) const {
    if (expired_.contains(translation_.variable_of_register[step.number])) {
      throw Obstacle{"it uses a value from the last iteration of an inner loop", true};
    }
    const auto found = registers_.find(step.number);
    return found != registers_.end() ? found->second : Array(Scalar().cast(step.dtype));
  }

  void set(const ir::Step& step, const Lanes& value) {
    const int variable = translation_.variable_of_register[step.number];
    if (!active_.is(true) && expired_.contains(variable)) get(step);
    expired_.erase(variable);
    if (!open_.empty()) open_.back().variables.insert(variable);
    overwrite(registers_, step.number, value);
  }

  void publish(const ir::Step& step, const Lanes& value) {
    const auto found = variable_slots_.find(step.number);
    if (found == variable_slots_.end()) return;
    Assigned& assigned = open_.back().assigned[found->second];
    if (found->first == found->second) assigned.mask = either(assigned.mask, active_);
    overwrite(assigned.words, {step.number, step.dtype}, value);
  }

  // No kernel has the C library's bits.
  Lanes native(const ir::Step& step, const std::vector<Lanes>& operands) const {
    const auto a = operands.front().constant();
    const auto b = operands.back().constant();
    if (!a || !b || step.dtype != float64)
      throw Obstacle{"it uses `math` or `**`, which round as the C library does"};
    char* const function = pointer_in(frame_.words[step.number]);
    if (operands.size() == 1)
      return Array(Scalar(reinterpret_cast<double (*)(double)>(function)(a->as<double>())));
    return Array(Scalar(
        reinterpret_cast<double (*)(double, double)>(function)(a->as<double>(), b->as<double>())));
  }

  void branch(const ir::Step& step, const Lanes& condition) {
    const Lanes before = active_;
    const int leaves = leaves_;
    active_ = both(before, condition);
    execute(step.body);
    const Lanes after_body = std::exchange(active_, both(before, opposite(condition)));
    execute(step.otherwise);
    active_ = leaves_ == leaves ? before : either(after_body, active_);
  }

  void scope(const ir::Step& step) {
    const Lanes before = active_;
    const int leaves = leaves_;
    execute(step.body);
    const std::vector<Lanes> arrivals = std::exchange(left_[step.number], {});
    leaves_ -= static_cast<int>(arrivals.size());
    if (leaves_ == leaves) {
      active_ = before;
      return;
    }
    for (const Lanes& mask : arrivals) active_ = either(active_, mask);
  }

  void loop(const ir::Step& step, const std::vector<Lanes>& bounds) {
    const bool is_axis = step.carries_nothing && !bounds.empty() && bounds[1].constant() &&
                         std::ssize(open_) < axes_ && sequential_loops_ == 0;
    if (!is_axis) return step_through(step, bounds);
    const auto count = static_cast<std::int64_t>(bounds[1].offset - bounds[0].offset);
    if (count <= 0) return;
    if (count > (std::int64_t{1} << 48) / grid_.shape.product()) throw Obstacle{"it is too long"};
    const auto axis = std::ssize(open_);
    grid_.shape[axis] = count;
    run_.size = std::max(run_.size, grid_.shape.product());
    open_.push_back({grid_, axis > 0 ? open_.back().path : std::vector<int>()});
    open_.back().path.push_back(++opened_);
    values_[step.value] = bounds[0];
    values_[step.value].steps[axis] = 1;
    const int leaves = leaves_;
    execute(step.body);
    if (leaves_ != leaves) throw Obstacle{"it returns from an inner loop", true};
    exits_ = axis > 0 && !exits_.constant() ? any(grid_.array(exits_), axis, {.keepdims = true})
                                            : exits_;
    expired_.insert(open_.back().variables.begin(), open_.back().variables.end());
    std::erase_if(registers_, [&](const auto& entry) {
      return expired_.contains(translation_.variable_of_register[entry.first]);
    });
    closed_.push_back(std::move(open_.back()));
    open_.pop_back();
    grid_.shape[axis] = 1;
  }

  // On the CPU, threads that each run their own iterations do this better.
  void step_through(const ir::Step& step, const std::vector<Lanes>& bounds) {
    constexpr int most_steps_on_host = 16;
    const bool is_host = traits_of(grid_.device).is_host;
    const Lanes before = active_;
    const int leaves = leaves_;
    Lanes finished = never_;
    ++sequential_loops_;
    for (std::int64_t position = 0;; ++position) {
      if (!bounds.empty()) {
        values_[step.value] = Array(Scalar(position));
        const Lanes goes_on = grid_.compute(Op::Less, bool_, {values_[step.value], bounds[1]});
        finished = either(finished, both(active_, opposite(goes_on)));
        active_ = both(active_, goes_on);
      }
      if (active_.is(false)) break;
      const bool is_even = !bounds.empty() && bounds[1].constant() && leaves_ == leaves;
      if (is_host && (!is_even || ++steps_taken_ > most_steps_on_host)) {
        throw Obstacle{"an inner loop in it is sequential"};
      }
      run_.poll();
      if (!is_even) {
        require_no_exit();
        if (!holds_anywhere(active_)) break;
      }
      execute(step.body);
    }
    --sequential_loops_;
    active_ = leaves_ == leaves ? before : finished;
  }

  // Of the assignments in this loop's own body, finds the last for each variable.
  void find_latest(const Axis& axis, std::map<int, Latest>& latest) const {
    for (const auto& [slot, assigned] : axis.assigned) {
      const std::optional<Position> position = axis.grid.last(assigned.mask);
      if (!position) continue;
      Latest found;
      for (std::size_t i = 0; i < axis.path.size(); ++i) {
        found.time.insert(found.time.end(), {axis.path[i], (*position)[i]});
      }
      Latest& known = latest[slot];
      if (!known.time.empty() && known.time.size() != found.time.size()) {
        throw Obstacle{"it assigns one variable at two depths", true};
      }
      if (found.time < known.time) continue;
      const Scalar tag = axis.grid.at(assigned.words.at({slot, int64}), *position);
      const Type& type = translation_.types[tag.as<std::int64_t>()];
      for (const auto& [key, value] : assigned.words) {
        const DType wanted = type.is_number() && key.first == slot + 1 ? type.dtype : int64;
        const bool is_used = !type.is_number() || key.first <= slot + 1;
        if (is_used && key.second == wanted)
          found.words[key.first] = axis.grid.at(value, *position);
      }
      known = std::move(found);
    }
  }

  Frame& frame_;
  const Translation& translation_;
  ArrayRun& run_;
  const int axes_;
  const Lanes never_ = Array(Scalar(false));
  std::map<int, int> variable_slots_;  ///< from each slot of a visible variable to its first

  Grid grid_;
  LaneMemory memory_;
  std::vector<Lanes> values_;
  std::map<int, Lanes> registers_;
  std::set<int> expired_;  ///< variables whose value is that of a closed axis

  Lanes active_ = Array(Scalar(true));
  Lanes exits_ = never_;
  std::map<int, std::vector<Lanes>> left_;  ///< by Scope
  int leaves_ = 0;                          ///< how many those are

  std::vector<Axis> open_;
  std::vector<Axis> closed_;
  int opened_ = 0;
  int sequential_loops_ = 0;
  int steps_taken_ = 0;
};

}  // namespace

std::optional<Obstacle> run_as_arrays(Frame& frame, ArrayRun& run) {
  frame.words[First] = run.first;
  frame.words[End] = run.end;
  for (const auto& [slot, facts] : frame.translation().handovers) frame.words[slot] = INT64_MAX;
  for (int axes = most_axes;; --axes) {
    try {
      run.size = 0;
      LaneInterpreter(frame, run, axes).run();
      return std::nullopt;
    } catch (const Obstacle& obstacle) {
      if (axes == 1 || !obstacle.may_pass_with_fewer_axes) return obstacle;
    }
  }
}

}  // namespace lazyfire::detail::loops
