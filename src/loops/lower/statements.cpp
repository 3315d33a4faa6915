// The passes over a nest, and its statements other than loops.
#include <algorithm>

#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

using Names = std::set<std::string>;

void collect_targets(const Syntax& target, Names& names) {
  if (target.kind == Syntax::Kind::Name) names.insert(target.text);
  if (target.kind != Syntax::Kind::Tuple) return;
  for (const Syntax& part : target.children) collect_targets(part, names);
}

void collect_assigned(const Syntax& syntax, Names& names) {
  for (std::size_t i = 0; i < syntax.children.size(); ++i) {
    const bool leads = syntax.kind == Syntax::Kind::For || syntax.kind == Syntax::Kind::Update;
    if (i == 0 ? leads : syntax.kind == Syntax::Kind::Assign) collect_targets(syntax[i], names);
    collect_assigned(syntax[i], names);
  }
}

bool contains(const Syntax& syntax, FunctionRef<bool(const Syntax&)> matches) {
  return matches(syntax) || std::ranges::any_of(syntax.children, [&](const Syntax& s) {
           return contains(s, matches);
         });
}

// Whether finding a later target could depend on an earlier one's assignment.
bool targets_interfere(const Syntax& target, Names& assigned, bool& has_stored) {
  if (target.kind == Syntax::Kind::Subscript) {
    const auto is_stale = [&](const Syntax& s) {
      return s.kind == Syntax::Kind::Name && assigned.contains(s.text);
    };
    const auto may_read = [](const Syntax& s) {
      return s.kind == Syntax::Kind::Subscript || s.kind == Syntax::Kind::Call;
    };
    const bool follows_store = std::exchange(has_stored, true);
    return contains(target, is_stale) ||
           (follows_store && (contains(target[1], may_read) || contains(target[0], [&](auto& s) {
                                return s.kind == Syntax::Kind::Call ||
                                       (s.kind == Syntax::Kind::Subscript &&
                                        contains(s[1], may_read));
                              })));
  }
  if (target.kind == Syntax::Kind::Name) assigned.insert(target.text);
  return std::ranges::any_of(target.children, [&](const Syntax& part) {
    return targets_interfere(part, assigned, has_stored);
  });
}

}  // namespace

Translation translate(const Syntax& loop, Scene& scene) {
  return Lowering(loop, scene).run();
}

Translation Lowering::run() {
  constexpr int most_passes = 24;
  out_.types.emplace_back();
  out_.scopes.emplace_back();
  effects_.emplace_back();
  collect_assigned(root_, assigned_names_);
  for (int pass = 0; pass < most_passes; ++pass) {
    const std::size_t entering = entering_names_.size();
    has_learnt_ = false;
    out_.refusal.clear();
    try {
      run_pass();
    } catch (const Refusal& refusal) {
      out_.refusal = refusal.reason;
      out_.refused_line = refusal.line != 0 ? refusal.line : statement_.line;
    }
    if (entering_names_.size() > entering) {
      heads_.clear();
    } else if (!has_learnt_) {
      return std::move(out_);
    }
  }
  out_.refusal = "the types of its variables do not settle";
  out_.refused_line = root_.line;
  return std::move(out_);
}

void Lowering::run_pass() {
  Translation earlier = std::exchange(out_, {});
  out_.types = std::move(earlier.types);
  out_.variables = std::move(earlier.variables);
  out_.scopes = std::move(earlier.scopes);
  out_.slot_count = FreeSlots;
  for (std::size_t i = 0; i < lore_.size(); ++i) {
    lore_[i].was_read = false;
    out_.variables[i].slot = lore_[i].is_published ? new_slots(slots_per_object) : ir::none;
  }
  code_ = {};
  prologue_.clear();
  flow_.emplace();
  statement_ = {{root_.id}, root_.line};
  activation_ = {};
  levels_.clear();
  registers_.clear();
  fetched_.clear();
  labels_ = 0;
  last_refusal_ = {"it never repeats", root_.line};

  Builder::Steps steps = code_.capture([&] {
    for (const std::string& name : assigned_names_) enter_variable(name);
    loop(root_);
  });
  std::ranges::move(steps, std::back_inserter(prologue_));
  out_.nest.steps = std::move(prologue_);
  out_.nest.value_count = code_.value_count();
  out_.carries_nothing = root_.loop->carries_nothing;
}

void Lowering::block(const Syntax& statements) {
  for (const Syntax& syntax : statements.children) {
    if (!flow_) return;
    statement_ = {{syntax.id}, syntax.line};
    attempt([&] { statement(syntax); });
  }
}

void Lowering::statement(const Syntax& syntax) {
  switch (syntax.kind) {
    case Form::Assign: return assign_all(syntax);
    case Form::Update: return update(syntax);
    case Form::For:
    case Form::While: return loop(syntax);
    case Form::Continue: return leave(*activation_.on_continue);
    case Form::Assert: return check(test(syntax[0]), "an assertion fails");
    case Form::If:
      return branch(test(syntax[0]), [&] { block(syntax[1]); }, [&] { block(syntax[2]); });
    case Form::Evaluate: in_memory(evaluate(syntax[0])); return;
    case Form::Break:
      // Only the interpreter can end its own loop.
      if (levels_.size() == 1) decline("it breaks");
      return leave(*activation_.on_break);
    case Form::Return:
      if (activation_.function == nullptr) decline("it returns");
      set(activation_.result, evaluate(syntax[0]));
      return leave(*activation_.on_return);
    default: decline("{}", syntax.text);
  }
}

Lowering::Values Lowering::unpack(const Value& value, std::size_t count) {
  const Value tuple = each(value, [&](const Item& sequence) -> Value {
    if (sequence.is(Kind::Tuple)) {
      if (sequence.items.size() != count) decline("it unpacks the wrong number of values");
      return tuple_of(sequence.items);
    }
    const Item whole = in_memory(sequence);
    check(length_of(whole) == count, "it unpacks the wrong number of values");
    Values items;
    for (std::int64_t i = 0; std::cmp_less(i, count); ++i) {
      items.push_back(item_of(whole, python_number(code_.constant(i))));
    }
    return tuple_of(std::move(items));
  });
  return tuple.cases[0].items;
}

void Lowering::assign(const Syntax& target, const Value& value) {
  if (target.kind == Form::Name) {
    const Function* function = activation_.function;
    if (function != nullptr && std::ranges::count(function->locals, target.text) == 0) {
      decline("`{}` assigns `{}`, which is not its own", function->name, target.text);
    }
    set(statement_.rehearses ? hidden_variable(target, 0) : variable_named(target.text), value,
        !statement_.rehearses);
  } else if (target.kind == Form::Tuple) {
    const Values items = unpack(value, target.children.size());
    for (std::size_t i = 0; i < items.size(); ++i) assign(target[i], items[i]);
  } else {
    const Value object = evaluate(target[0]);
    const Subscript indices = subscript(target[1]);
    each({object, value}, [&](const Items& both) {
      write_part(both[0], indices, both[1]);
      return nothing();
    });
  }
}

// With several targets, all their checks come before the first assignment.
void Lowering::assign_all(const Syntax& syntax) {
  const std::span targets = std::span(syntax.children).subspan(1);
  if (targets.size() == 1 && targets[0].kind != Form::Tuple) {
    return assign(targets[0], evaluate(syntax[0]));
  }
  Names assigned;
  bool has_stored = false;
  for (const Syntax& target : targets) {
    if (targets_interfere(target, assigned, has_stored)) decline("one target depends on another");
  }
  const Value value = in_memory(evaluate(syntax[0]));
  for (const bool rehearses : {true, false}) {
    statement_.rehearses = rehearses;
    for (const Syntax& target : targets) assign(target, value);
  }
}

void Lowering::update(const Syntax& syntax) {
  const Syntax& target = syntax[0];
  const bool is_name = target.kind == Form::Name;
  const Value object = in_memory(evaluate(is_name ? target : target[0]));
  const Subscript indices = is_name ? Subscript() : subscript(target[1]);
  const Value old =
      is_name ? object : each(object, [&](const Item& item) { return read_part(item, indices); });
  const bool gathers =
      std::ranges::any_of(indices, [](const Index& i) { return i.positions.has_value(); });
  const Value operand = evaluate(syntax[1]);
  const auto store_back = [&](const Value& result) {
    if (is_name) return assign(target, result);
    each({object, result}, [&](const Items& both) {
      write_part(both[0], indices, both[1]);
      return nothing();
    });
  };
  each({old, operand}, [&](const Items& both) {
    if (!both[0].is_array()) {
      store_back(operate(syntax.text, {both[0], both[1]}));
      return nothing();
    }
    for (const Item& whole : object.cases) {
      if (!whole.is_array() && !is_name) decline("it assigns to an item of {}", describe(whole));
    }
    if (is_name && activation_.function != nullptr) assign(target, both[0]);
    update_array(both[0], syntax.text, both[1]);
    if (gathers) store_back(both[0]);
    return nothing();
  });
}

}  // namespace lazyfire::detail::loops
