// Loops, and what they iterate over.
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {

void Lowering::loop(const Syntax& syntax) {
  if (syntax.kind == Form::For) return iterate(syntax);
  repeat({.syntax = &syntax, .has_item = true}, {}, [&](const Word& /*position*/) {
    branch(~test(syntax[0]), [&] { leave(*activation_.on_break); }, [] {});
  });
}

void Lowering::iterate(const Syntax& syntax) {
  const bool is_outermost = levels_.empty();
  Values operands;
  collect_operands(syntax[1], operands, is_outermost);
  Translation::Level level{.syntax = &syntax, .position = new_slots(1)};
  std::vector<Word> bounds;
  if (is_outermost) {
    bounds = {code_.fetch(First), code_.fetch(End)};
  } else {
    const Value* next = operands.data();
    bounds = {code_.constant(std::int64_t{0}), walk_length(syntax[1], next)};
    if (syntax.loop->handover != INT64_MAX && activation_.function == nullptr) {
      const int slot = new_slots(1);
      out_.handovers[slot] = syntax.loop;
      check(bounds[1] < code_.fetch(slot), "an inner loop is long enough to run by itself");
    }
    for (const Value& operand : operands) {
      level.operands.push_back(hidden_variable(syntax, static_cast<int>(level.operands.size())));
      set(level.operands.back(), operand);
    }
  }
  const bool counts_range = is_outermost && operands[0].cases[0].is(Kind::Range);
  if (counts_range) out_.counter_range = scene_.find({Path::Step::Operand});
  repeat(level, bounds, [&](const Word& position) {
    Item index = python_number(position);
    index.from.is_counter = is_outermost;
    const Value* next = operands.data();
    Value item = walk_item(syntax[1], next, index);
    if (counts_range) item.cases[0].from.is_counter = true;
    for (const bool rehearses : {true, false}) {
      statement_.rehearses = rehearses;
      if (!rehearses || syntax[0].kind == Form::Tuple) assign(syntax[0], item);
    }
  });
  for (const int operand : level.operands) forget(operand);
}

void Lowering::repeat(Translation::Level level, const std::vector<Word>& bounds,
                      FunctionRef<void(const Word& position)> header) {
  const Syntax& syntax = *level.syntax;
  const bool is_counted = syntax.kind == Form::For;
  const Activation outer = activation_;
  Label on_break{++labels_};
  Label on_continue{++labels_};
  Flow& head = heads_[{outer.scope, &syntax}];
  merge(head, flow_);
  flow_ = head;
  const Word position = code_.new_value(int64);
  const auto iteration = [&] {
    statement_ = {{syntax.id + 1}, syntax.line};
    if (is_counted) code_.publish(level.position, position);
    code_.add({.kind = Step::Spend, .number = syntax.loop->weight, .body = code_.capture([&] {
                 serve(Translation::Pause(), "");
               })});
    header(position);
    levels_.back().has_item = true;
    within(on_continue, [&] { block(syntax[is_counted ? 2 : 1]); });
  };
  within(on_break, [&] {
    levels_.push_back(level);
    activation_.on_break = &on_break;
    activation_.on_continue = &on_continue;
    code_.add({.kind = Step::Loop,
               .value = position.id,
               .body = code_.capture(iteration),
               .carries_nothing = syntax.loop->carries_nothing},
              bounds);
    require_flow();
    levels_.pop_back();
    activation_ = outer;
    merge(flow_, head);
    has_learnt_ |= std::exchange(head, flow_) != flow_;
    if (!is_counted) {
      flow_.reset();
    } else if (!levels_.empty()) {
      block(syntax[3]);
    }
  });
}

void Lowering::collect_operands(const Syntax& iterable, Values& operands, bool are_inputs) {
  if (iterable.kind == Form::Walk) {
    const std::size_t callee = operands.size();
    for (const Syntax& part : iterable.children) collect_operands(part, operands, are_inputs);
    for (const Item& item : operands[callee].cases) {
      if (!item.is(Kind::Object) || scene_.callee(item.type.input).meaning != iterable.text) {
        decline("`{}` is not Python's own", iterable.text);
      }
    }
  } else if (are_inputs) {
    const auto index = static_cast<int>(operands.size());
    operands.push_back(read_input({Path::Step::Operand, ir::none, {}, index}));
  } else {
    operands.push_back(in_memory(evaluate(iterable)));
    if (iterable.kind == Form::List) operands.back().cases[0].type.is_list = false;
  }
}

Word Lowering::walk_length(const Syntax& iterable, const Value*& operand) {
  if (iterable.kind != Form::Walk) {
    return word_of(*operand++, [&](const Item& sequence) { return length_of(sequence); });
  }
  ++operand;
  Word length = walk_length(iterable[1], operand);
  for (std::size_t i = 2; i < iterable.children.size(); ++i) {
    if (iterable.text == "zip") {
      const Word other = walk_length(iterable[i], operand);
      if (iterable.is_strict()) check(length == other, "a strict `zip` has unequal lengths");
      length = apply(Op::Minimum, length, other);
    } else {
      word_of(*operand++, [&](const Item& start) { return as_integer(start); });
    }
  }
  return length;
}

Value Lowering::walk_item(const Syntax& iterable, const Value*& operand, const Item& position) {
  if (iterable.kind != Form::Walk) {
    return each(*operand++, [&](const Item& sequence) { return item_of(sequence, position); });
  }
  ++operand;
  if (iterable.text == "reversed") {
    return each(*operand++, [&](const Item& sequence) {
      return item_of(sequence, python_number(length_of(sequence) - 1 - position.word()));
    });
  }
  Values items{walk_item(iterable[1], operand, position)};
  if (iterable.text == "zip") {
    for (std::size_t i = 2; i < iterable.children.size(); ++i) {
      items.push_back(walk_item(iterable[i], operand, position));
    }
    return tuple_of(std::move(items));
  }
  if (iterable.children.size() == 2) return tuple_of({position, items[0]});
  const Word start = word_of(*operand++, [&](const Item& number) { return as_integer(number); });
  return tuple_of({operate("add", {python_number(start), position}), items[0]});
}

Word Lowering::length_of(const Item& sequence) {
  if (sequence.is_array()) return in_memory(sequence).extent(0);
  if (sequence.is(Kind::Tuple)) return code_.constant(std::int64_t{sequence.type.rank});
  if (!sequence.is(Kind::Range)) decline("it iterates over {}", describe(sequence));
  const Word& step = sequence.words[2];
  const Word is_forward = 0 < step;
  const Word low = select(is_forward, sequence.words[0], sequence.words[1]);
  const Word high = select(is_forward, sequence.words[1], sequence.words[0]);
  check(~overflows(Op::Subtract, high, low) & (step != INT64_MIN), "an integer needs over 64 bits");
  const Word size = apply(Op::Abs, step);
  const Word distance = apply(Op::Maximum, high - low, 0);
  if (size.known && size.known->as<std::int64_t>() == 1) return distance;
  return apply(Op::FloorDivide, distance - 1, size) + 1;
}

// The position is within the sequence.
Value Lowering::item_of(const Item& sequence, const Item& position) {
  if (sequence.is(Kind::Tuple)) return pick(sequence, position.word());
  if (sequence.is(Kind::Range)) {
    return python_number(sequence.words[0] + position.word() * sequence.words[2]);
  }
  if (!sequence.is_array()) decline("it iterates over {}", describe(sequence));
  Subscript index;
  add_index(position, index);
  return read_part(sequence, index);
}

}  // namespace lazyfire::detail::loops
