#include "jit/ir/guards.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lazyfire::detail::ir {

// A guard gives 1 if it holds.
[[gnu::always_inline]] inline std::int64_t Guards::compute(Action action, std::int64_t a,
                                                           std::int64_t b) {
  std::int64_t result = 0;
  const auto limit = [](bool is_negative) { return is_negative ? -INT64_MAX : INT64_MAX; };
  switch (action) {
    case Action::Add: return __builtin_add_overflow(a, b, &result) ? limit(a < 0) : result;
    case Action::Subtract: return __builtin_sub_overflow(a, b, &result) ? limit(a < 0) : result;
    case Action::Multiply:
      return __builtin_mul_overflow(a, b, &result) ? limit((a < 0) != (b < 0)) : result;
    case Action::Divide: return a / b;
    case Action::Remainder: return a % b;
    case Action::Larger: return std::max(a, b);
    case Action::Smaller: return std::min(a, b);
    case Action::ExpectEqual: return a == b ? 1 : 0;
    case Action::ExpectUnequal: return a != b ? 1 : 0;
    case Action::ExpectLess: return a < b ? 1 : 0;
    default: return a >= b ? 1 : 0;
  }
}

// Steps keep their order, so a division is reached only where the planner would have made it.
bool Guards::replay(std::span<const std::uint64_t> inputs,
                    std::vector<std::int64_t>& outputs) const {
  std::int64_t* const cells = cells_.data();
  for (const Step& step : steps_) {
    if (step.action == Action::ExpectInput) {
      if (static_cast<std::int64_t>(inputs[step.a]) != cells[step.b]) return false;
    } else if (step.action == Action::Read) {
      cells[step.result] = static_cast<std::int64_t>(inputs[step.a]);
    } else if (step.action == Action::Ask) {
      asked_.clear();
      for (const int cell : questions_[step.a].cells) asked_.push_back(cells[cell]);
      cells[step.result] = questions_[step.a].question(asked_);
    } else {
      cells[step.result] = compute(step.action, cells[step.a], cells[step.b]);
      if (step.action > Action::ExpectInput && cells[step.result] == 0) return false;
    }
  }
  outputs.resize(outputs_.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = cells[outputs_[i]];
  return true;
}

std::int64_t Size::pinned() const {
  Recorder::compare(Action::ExpectEqual, Action::ExpectUnequal, *this, value_);
  return value_;
}

std::size_t Recorder::Table::position_of(std::uint64_t word) const {
  const std::size_t mask = entries_.size() - 1;
  std::size_t position = word * 0x9E3779B97F4A7C15U >> (64 - std::countr_one(mask));
  while (entries_[position].cell >= 0 && entries_[position].word != word)
    position = (position + 1) & mask;
  return position;
}

int& Recorder::Table::operator[](std::uint64_t word) {
  if (2 * count_ >= entries_.size()) {
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(4 * entries_.size()))) {
      if (entry.cell >= 0) entries_[position_of(entry.word)] = entry;
    }
  }
  Entry& entry = entries_[position_of(word)];
  count_ += entry.cell < 0 ? 1 : 0;
  entry.word = word;
  return entry.cell;
}

Size Recorder::size_in(int cell) const {
  Size size(guards_.cells_[cell]);
  size.recorder_ = const_cast<Recorder*>(this);
  size.cell_ = cell;
  return size;
}

Size Recorder::add_cell(std::int64_t value) {
  guards_.cells_.push_back(value);
  return size_in(static_cast<int>(guards_.cells_.size()) - 1);
}

int Recorder::cell_of(const Size& size) {
  if (size.recorder_ != nullptr) return size.cell_;
  int& cell = constants_[size.value_];
  if (cell < 0) cell = add_cell(size.value_).cell_;
  return cell;
}

void Recorder::declare_input(int position, std::int64_t value) {
  if (value == 0 || value == 1 || inputs_.find(value) >= 0) {
    return guards_.steps_.push_back({Action::ExpectInput, position, cell_of(input(value)), 0});
  }
  const int cell = inputs_[value] = add_cell(value).cell_;
  guards_.steps_.push_back({Action::Read, position, 0, cell});
}

Size Recorder::input(std::int64_t value) const {
  const int cell = inputs_.find(value);
  return cell < 0 ? Size(value) : size_in(cell);
}

Size Recorder::record(Action action, const Size& a, const Size& b, std::int64_t value) {
  const int first = cell_of(a);
  const int second = cell_of(b);
  int& cell =
      known_steps_[static_cast<std::uint64_t>(action) << 56U |
                   static_cast<std::uint64_t>(first) << 28U | static_cast<std::uint64_t>(second)];
  if (cell < 0) {
    cell = add_cell(value).cell_;
    guards_.steps_.push_back({action, first, second, cell});
  }
  return size_in(cell);
}

Size Recorder::combine(Action action, const Size& a, const Size& b) {
  const std::int64_t value = Guards::compute(action, a.value_, b.value_);
  Recorder* const recorder = a.recorder_ != nullptr ? a.recorder_ : b.recorder_;
  if (recorder == nullptr) return value;
  const auto is = [](const Size& size, int literal) {
    return size.recorder_ == nullptr && size.value_ == literal;
  };
  const bool are_same = a.recorder_ == b.recorder_ && a.cell_ == b.cell_;
  switch (action) {
    case Action::Add:
      if (is(a, 0) || is(b, 0)) return is(a, 0) ? b : a;
      break;
    case Action::Multiply:
      if (is(a, 0) || is(b, 0)) return 0;
      if (is(a, 1) || is(b, 1)) return is(a, 1) ? b : a;
      break;
    case Action::Subtract:
      if (are_same || is(b, 0)) return are_same ? 0 : a;
      break;
    case Action::Divide:
    case Action::Remainder:
      if (are_same || is(a, 0)) return value;
      if (is(b, 1)) return action == Action::Divide ? a : 0;
      break;
    default:
      if (are_same) return a;
  }
  return recorder->record(action, a, b, value);
}

bool Recorder::compare(Action if_true, Action if_false, const Size& a, const Size& b) {
  const bool holds = Guards::compute(if_true, a.value_, b.value_) != 0;
  if (a.recorder_ != b.recorder_ || a.cell_ != b.cell_) {
    (a.recorder_ != nullptr ? a : b).recorder_->record(holds ? if_true : if_false, a, b, 1);
  }
  return holds;
}

Size Recorder::ask(Guards::Question question, std::span<const Size> arguments) {
  std::vector<std::int64_t> values;
  Recorder* recorder = nullptr;
  for (const Size& argument : arguments) {
    values.push_back(argument.value_);
    if (argument.recorder_ != nullptr) recorder = argument.recorder_;
  }
  const std::int64_t value = question(values);
  if (recorder == nullptr) return value;
  Guards& guards = recorder->guards_;
  Guards::Asked asked{std::move(question), {}};
  for (const Size& argument : arguments) asked.cells.push_back(recorder->cell_of(argument));
  const Size answer = recorder->add_cell(value);
  guards.steps_.push_back(
      {Action::Ask, static_cast<int>(guards.questions_.size()), 0, answer.cell_});
  guards.questions_.push_back(std::move(asked));
  return answer;
}

Guards Recorder::finish(std::span<const Size> outputs, std::vector<std::int64_t>& values) {
  for (const Size& output : outputs) {
    guards_.outputs_.push_back(cell_of(output));
    values.push_back(output.value_);
  }
  std::vector<bool> is_needed(guards_.cells_.size());
  for (const int cell : guards_.outputs_) is_needed[cell] = true;
  std::vector<Guards::Step> kept;
  for (auto step = guards_.steps_.rbegin(); step != guards_.steps_.rend(); ++step) {
    if (step->action < Action::ExpectInput && !is_needed[step->result]) continue;
    kept.push_back(*step);
    if (step->action == Action::Ask) {
      for (const int cell : guards_.questions_[step->a].cells) is_needed[cell] = true;
    } else if (step->action != Action::Read) {
      is_needed[step->b] = true;
      if (step->action != Action::ExpectInput) is_needed[step->a] = true;
    }
  }
  guards_.steps_.assign(kept.rbegin(), kept.rend());
  return std::move(guards_);
}

}  // namespace lazyfire::detail::ir
