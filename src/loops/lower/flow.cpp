// Branches, joins and exits.
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {

void Lowering::merge(Flow& into, const Flow& other) {
  if (!other) return;
  if (!into) {
    into = other;
    return;
  }
  constexpr TypeSet is_unbound = 1;
  for (auto& [variable, types] : *into) types |= other->contains(variable) ? 0 : is_unbound;
  for (const auto& [variable, types] : *other) {
    into->try_emplace(variable, is_unbound).first->second |= types;
  }
}

// A call that has no effects is simply made again, with the statement that it is in.
void Lowering::exit(const std::string& reason) {
  const auto [place, is_new] = statement_.exits.try_emplace(reason, out_.exits.size());
  if (is_new) {
    Translation::Exit way{{}, statement_.progress, statement_.line, reason};
    for (const Translation::Level& level : levels_) {
      if (level.scope != ir::none && !effects_[level.scope].writes &&
          !effects_[level.scope].calls_out) {
        way.progress = level.caller;
        break;
      }
      way.levels.push_back(level);
    }
    out_.exits.push_back(std::move(way));
  }
  code_.add({.kind = Step::Exit, .number = place->second});
}

void Lowering::check(const Word& holds, const std::string& reason) {
  if (holds.known && holds.known->as<bool>()) return;
  const Word fails = ~holds;
  code_.add({.kind = Step::If, .body = code_.capture([&] { exit(reason); })}, {fails});
}

void Lowering::attempt(FunctionRef<void()> write) {
  const Statement statement = statement_;
  const Activation activation = activation_;
  const auto depth = std::ssize(levels_);
  try {
    code_.append(code_.capture(write));
  } catch (const Refusal& refusal) {
    last_refusal_ = {refusal.reason, refusal.line != 0 ? refusal.line : statement_.line};
    statement_ = statement;
    activation_ = activation;
    levels_.erase(levels_.begin() + depth, levels_.end());
    exit(refusal.reason);
    flow_.reset();
  }
}

void Lowering::require_flow() const {
  if (!flow_) throw Refusal(last_refusal_);
}

void Lowering::branch(const Word& condition, FunctionRef<void()> then,
                      FunctionRef<void()> otherwise) {
  if (condition.known) return condition.known->as<bool>() ? then() : otherwise();
  Flow other = flow_;
  ir::Step step{.kind = Step::If, .body = code_.capture([&] { attempt(then); })};
  std::swap(flow_, other);
  step.otherwise = code_.capture([&] { attempt(otherwise); });
  merge(flow_, other);
  code_.add(std::move(step), {condition});
}

Value Lowering::choose(const Word& condition, FunctionRef<Value()> then,
                       FunctionRef<Value()> otherwise) {
  if (condition.known) return condition.known->as<bool>() ? then() : otherwise();
  const int result = new_variable(false);
  branch(condition, [&] { set(result, then()); }, [&] { set(result, otherwise()); });
  require_flow();
  Value value = get(result);
  forget(result);
  return value;
}

Value Lowering::each(const Value& value, FunctionRef<Value(const Item&)> use, std::size_t first) {
  constexpr int most_values = 20'000;
  if (code_.value_count() > most_values) decline("it is too long");
  const Item& item = value.cases[first];
  if (first + 1 == value.cases.size()) return use(item);
  return choose(
      value.tag == tag_of(item.type), [&] { return use(item); },
      [&] { return each(value, use, first + 1); });
}

Value Lowering::each(const Values& values, FunctionRef<Value(const Items&)> use,
                     const Items& chosen) {
  if (chosen.size() == values.size()) return use(chosen);
  return each(values[chosen.size()], [&](const Item& item) {
    Items more = chosen;
    more.push_back(item);
    return each(values, use, more);
  });
}

Word Lowering::word_of(const Value& value, FunctionRef<Word(const Item&)> convert) {
  return each(value, [&](const Item& item) { return numpy_number(convert(item)); }).cases[0].word();
}

void Lowering::within(Label& label, FunctionRef<void()> write) {
  code_.add({.kind = Step::Scope, .number = label.number, .body = code_.capture(write)});
  merge(flow_, label.arrivals);
}

void Lowering::leave(Label& label) {
  code_.add({.kind = Step::Leave, .number = label.number});
  merge(label.arrivals, flow_);
  flow_.reset();
}

Word Lowering::service(Translation::Service work) {
  out_.services.push_back(std::move(work));
  const int number = static_cast<int>(out_.services.size()) - 1;
  return code_.define({.kind = Step::Service, .dtype = bool_, .number = number});
}

void Lowering::serve(Translation::Service work, const std::string& failure) {
  check(service(std::move(work)), failure);
}

void Lowering::count(const Word& end, FunctionRef<void(const Word&)> body) {
  const Word first = code_.constant(std::int64_t{0});
  const Word position = code_.new_value(int64);
  code_.add(
      {.kind = Step::Loop, .value = position.id, .body = code_.capture([&] { body(position); })},
      {first, end});
}

}  // namespace lazyfire::detail::loops
