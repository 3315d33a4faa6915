// Expressions, as far as they do not depend on the types of their operands.
#include <algorithm>

#include "lazyfire/ufunc.h"
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {

Item Lowering::tuple_of(Values items) {
  if (std::ssize(items) > longest_tuple) decline("it makes a long tuple");
  return {{.kind = Kind::Tuple, .rank = static_cast<int>(items.size())}, {}, std::move(items)};
}

Value Lowering::evaluate(const Syntax& syntax) {
  switch (syntax.kind) {
    case Form::Name: return read_name(syntax.text);
    case Form::Number: return python_number(code_.constant(syntax.number));
    case Form::Nothing: return nothing();
    case Form::Unary: return operate(syntax.text, {evaluate(syntax[0])});
    case Form::Binary: return operate(syntax.text, {evaluate(syntax[0]), evaluate(syntax[1])});
    case Form::Compare: return compare(syntax, evaluate(syntax[0]), 1);
    case Form::And:
    case Form::Or: return logical(syntax, 0);
    case Form::Not: return python_number(test(syntax));
    case Form::Call: return call(syntax);
    case Form::Choice:
      return choose(
          test(syntax[0]), [&] { return evaluate(syntax[1]); },
          [&] { return evaluate(syntax[2]); });
    case Form::Attribute:
      return each(evaluate(syntax[0]),
                  [&](const Item& object) { return attribute(object, syntax.text); });
    case Form::Subscript: {
      const Value object = evaluate(syntax[0]);
      const Subscript indices = subscript(syntax[1]);
      return each(object, [&](const Item& item) { return read_part(item, indices); });
    }
    case Form::Tuple:
    case Form::List: {
      Values items;
      for (const Syntax& part : syntax.children) items.push_back(in_memory(evaluate(part)));
      Item tuple = tuple_of(std::move(items));
      tuple.type.is_list = syntax.kind == Form::List;
      return tuple;
    }
    default: decline("it uses a slice or `...` outside a subscript");
  }
}

Word Lowering::truth(const Value& value) {
  return word_of(value, [&](const Item& item) {
    if (item.type.is_number()) return cast(item.word(), bool_);
    if (item.is(Kind::Nothing)) return code_.constant(false);
    if (item.is(Kind::Tuple) || item.is(Kind::Range)) return length_of(item) != 0;
    decline("it tests {}", describe(item));
  });
}

// Only the truth matters here, so operands of different types need no tag.
Word Lowering::test(const Syntax& syntax) {
  if (syntax.kind == Form::Not) return ~test(syntax[0]);
  if (syntax.kind != Form::And && syntax.kind != Form::Or) return truth(evaluate(syntax));
  Word so_far = test(syntax[0]);
  for (const Syntax& operand : std::span(syntax.children).subspan(1)) {
    const auto next = [&] { return python_number(test(operand)); };
    const auto decided = [&] { return python_number(code_.constant(syntax.kind == Form::Or)); };
    so_far = choose(syntax.kind == Form::And ? so_far : ~so_far, next, decided).cases[0].word();
  }
  return so_far;
}

Value Lowering::logical(const Syntax& syntax, std::size_t first) {
  Value value = evaluate(syntax[first]);
  if (first + 1 == syntax.children.size()) return value;
  const Word is_true = truth(value);
  return choose(
      syntax.kind == Form::And ? is_true : ~is_true, [&] { return logical(syntax, first + 1); },
      [&] { return value; });
}

Value Lowering::compare(const Syntax& syntax, const Value& left, std::size_t next) {
  const Value right = evaluate(syntax[next][0]);
  Value result = operate(syntax[next].text, {left, right});
  if (next + 1 == syntax.children.size()) return result;
  return choose(
      truth(result), [&] { return compare(syntax, right, next + 1); }, [&] { return result; });
}

Value Lowering::operate(const std::string& name, const Values& operands) {
  return each(operands, [&](const Items& items) -> Value {
    if (name == "is" || name == "is_not") {
      const auto count = std::ranges::count_if(items, [](auto& x) { return x.is(Kind::Nothing); });
      if (count == 0) decline("it compares identities");
      for (const Item& item : items) in_memory(item);
      return python_number(code_.constant((count == 2) == (name == "is")));
    }
    for (const Item& item : items) {
      if (!item.is_array() && !item.type.is_number())
        decline("it computes with {}", describe(item));
    }
    if (name == "matmul") return product(items, are_numpy(items));
    const UfuncRow& row = row_of(*find_ufunc(name));
    if (std::ranges::none_of(items, &Item::is_array)) return number_operator(row, items);
    return array_ufunc(row, items, are_numpy(items));
  });
}

Value Lowering::attribute(const Item& object, const std::string& name) {
  if (object.is(Kind::Object)) {
    if (assigned_names_.contains(name) && scene_.is_shared_with_loop(object.type.input, name)) {
      decline("it reads `{}` through its module, and assigns it", name);
    }
    return read_input({Path::Step::Attribute, object.type.input, name});
  }
  if (name == "dtype" && (object.is_array() || object.is(Kind::NumPy))) {
    return Item{{Kind::DataType, in_memory(object).type.dtype}};
  }
  if (object.type.is_number() && object.type.dtype != bool_ && (name == "real" || name == "imag")) {
    const DType part = real_type(object.type.dtype);
    const Word word = code_.compute(name == "real" ? Op::Real : Op::Imag, part, {object.word()});
    return Item{{object.type.kind, part}, {word}};
  }
  if (object.is_array()) {
    Item array = in_memory(object);
    const int rank = array.type.rank;
    Values shape;
    Word size = code_.constant(std::int64_t{1});
    for (int axis = 0; axis < rank; ++axis) {
      shape.emplace_back(python_number(array.extent(axis)));
      size = size * array.extent(axis);
    }
    if (name == "shape") return tuple_of(std::move(shape));
    if (name == "size") return python_number(size);
    if (name == "ndim") return python_number(code_.constant(std::int64_t{rank}));
    if (name == "T") {
      array = view(array, {});
      const auto strides = array.words.end() - rank;
      std::reverse(strides - rank, strides);
      std::reverse(strides, array.words.end());
      return array;
    }
  }
  decline("it uses `.{}` of {}", name, describe(object));
}

// The index is within the tuple, and at least `first`.
Value Lowering::pick(const Item& tuple, const Word& index, int first) {
  if (tuple.items.empty()) decline("it reads an empty tuple");
  if (first + 1 == tuple.type.rank) return tuple.items[first];
  return choose(
      index == first, [&] { return tuple.items[first]; },
      [&] { return pick(tuple, index, first + 1); });
}

}  // namespace lazyfire::detail::loops
