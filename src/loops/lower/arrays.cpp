// Expressions over arrays. They stay pending until their statement needs them, and then become one
// Recipe, which the ordinary planner fuses. The array functions themselves give their types.
#include <algorithm>

#include "jit/record/primitives.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/products.h"
#include "lazyfire/ufunc.h"
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

Array weak_number(const Scalar& number) {
  switch (number.dtype()) {
    case DType::Bool: return number.as<bool>();
    case DType::Int64: return number.as<std::int64_t>();
    case DType::Float64: return number.as<double>();
    default: return number.as<std::complex<double>>();
  }
}

Array example_of(const Item& item, int filled_rank) {
  alignas(16) static char zeros[16];
  if (const auto literal = item.literal()) return weak_number(*literal);
  const int rank = item.is_array() ? item.type.rank : filled_rank;
  const Dims shape = rank > 0 ? Dims::filled(rank, 2) : Dims{1};
  return stand_in(zeros, shape, Dims::filled(shape.size(), 0), item.type.dtype);
}

}  // namespace

bool Lowering::has_numpys_bits(const UfuncRow& row, DType dtype) {
  if (is_complex(dtype)) return row.op == Op::Add || row.op == Op::Subtract;
  const bool approximates = (row.op >= Op::Exp && row.op <= Op::Hypot) || row.op == Op::LogAddExp ||
                            row.op == Op::LogAddExp2;
  return !is_inexact(dtype) || !approximates;
}

bool Lowering::are_numpy(const Items& operands) {
  return std::ranges::none_of(operands, [](auto& x) { return x.is_array() && !x.type.is_numpy; });
}

Item Lowering::pending(Expression expression, bool is_numpy) {
  std::vector<Array> examples;
  for (const Item& operand : expression.operands) {
    if (!operand.is_array() && !operand.type.is_number()) {
      decline("it computes with {}", describe(operand));
    }
    examples.push_back(example_of(operand, static_cast<int>(expression.shape.size())));
  }
  Item item;
  try {
    const Array example = expression.function(examples);
    item.type = {Kind::Array, example.dtype(), example.ndim(), is_numpy};
  } catch (const Error& error) {
    decline("{}", error.what());
  }
  if (item.type.rank > highest_rank) decline("it makes an array with too many axes");
  item.pending = std::make_shared<const Expression>(std::move(expression));
  statement_.has_read = true;
  if (item.type.rank > 0) {
    statement_.unchecked.emplace_back(item.pending);
    return item;
  }
  const int result = new_slots(2);
  cook({.outcome = Recipe::Outcome::Number, .result = result}, item, nullptr);
  return numpy_number(code_.fetch(result, item.type.dtype));
}

Item Lowering::in_memory(const Item& item) {
  if (item.pending == nullptr) return item;
  const int words = Extents + 2 * item.type.rank;
  const int result = new_slots(words);
  cook({.outcome = Recipe::Outcome::Temporary, .result = result}, item, nullptr);
  Item array{item.type};
  for (int word = 0; word < words; ++word) array.words.push_back(code_.fetch(result + word));
  return array;
}

// A value with several cases has come through a variable, and so is not pending.
Value Lowering::in_memory(const Value& value) {
  return value.cases.size() == 1 ? in_memory(value.cases[0]) : value;
}

Item Lowering::filled(const Word& element, std::vector<Word> shape, bool is_numpy) {
  if (shape.empty()) decline("it makes a 0-d array");
  const auto dense = [](std::vector<Array>& x) { return jit::copy(std::move(x[0])); };
  return pending(
      {.function = dense, .operands = {numpy_number(element)}, .shape = std::move(shape)},
      is_numpy);
}

Item Lowering::array_ufunc(const UfuncRow& row, Items operands, bool is_numpy) {
  const DType dtype = common_type(row, operands);
  const bool is_power = row.op == Op::Pow;
  if (row.nout() > 1 || (row.binary != nullptr && !is_power) ||
      (is_power && operands[0].type.dtype == bool_)) {
    decline("it calls `{}` on arrays", row.name);
  }
  if (is_numpy && !has_numpys_bits(row, dtype)) {
    decline("NumPy rounds `{}` of its own arrays in its own way", row.name);
  }
  for (Item& operand : operands) {
    if (operand.is(Kind::Python) && !operand.literal()) {
      operand = numpy_number(as_operand(operand, dtype));
    }
  }
  // `power` looks at the numbers that it is given, which a recipe does not have.
  if (is_power && !operands[1].literal()) {
    if (!is_real_float(dtype)) decline("it raises an array of {} to a variable power", dtype);
    const auto real = [&](const Item& x) { return cast(cast(x.word(), dtype), float64); };
    if (!operands[1].is_array()) {
      const Word twice = real(operands[1]) * 2;
      check((twice != apply(Op::Floor, twice)) | (32 <= apply(Op::Abs, twice)),
            "a small power of an array is not written as a number");
    } else if (!operands[0].is_array() && !operands[0].literal()) {
      check(real(operands[0]) != 2, "a power of two is not written as a number");
    }
  }
  const auto function = [&row](std::vector<Array>& x) {
    return row.nin == 1 ? Ufunc(row)(std::move(x[0]))
                        : Ufunc(row)(std::move(x[0]), std::move(x[1]));
  };
  return pending({function, std::move(operands)}, is_numpy);
}

Item Lowering::product(const Items& operands, bool is_numpy) {
  for (const Item& x : operands) {
    if (!x.is_array() || x.type.rank > 2) decline("it takes a matrix product of {}", describe(x));
  }
  const DType dtype = promote_types(operands[0].type.dtype, operands[1].type.dtype);
  if (is_numpy && is_inexact(dtype))
    decline("NumPy rounds products of its own arrays in its own way");
  const bool is_dot = operands[0].type.rank + operands[1].type.rank == 2 && dtype >= float32;
  Items factors = operands;
  for (Item& x : factors) {
    const auto convert = [dtype](std::vector<Array>& y) { return astype(std::move(y[0]), dtype); };
    if (is_dot) x = in_memory(x.type.dtype == dtype ? x : pending({convert, {x}}, is_numpy));
  }
  const auto multiply = [](std::vector<Array>& x) {
    return matmul(std::move(x[0]), std::move(x[1]));
  };
  return pending({multiply, std::move(factors), false, is_dot}, is_numpy);
}

void Lowering::write_array(const Item& target, const Item& value) {
  if (is_complex(value.type.dtype) && !is_complex(target.type.dtype)) {
    decline("it converts {} to {}", describe(value), target.type.dtype);
  }
  cook({.outcome = statement_.rehearses ? Recipe::Outcome::Rehearse : Recipe::Outcome::Store},
       value, &target);
}

void Lowering::update_array(const Item& target, const std::string& name, const Item& operand) {
  const Value result = operate(name, {target, operand});
  const Type& type = result.cases[0].type;
  if (name == "matmul" || type.rank != target.type.rank ||
      !can_cast(type.dtype, target.type.dtype, Casting::SameKind)) {
    decline("it updates {} with {}", describe(target), describe(operand));
  }
  write_array(target, result.cases[0]);
}

int Lowering::add_part(Recipe& recipe, std::vector<Word>& layouts, const Item& item) {
  const auto add_leaf = [&](const Item& leaf, int rank) {
    const int slot = new_slots(2);
    code_.publish(slot, leaf.word());
    recipe.leaves.push_back({leaf.type.dtype, rank, !leaf.is_array(), slot});
    recipe.parts.push_back({.leaf = static_cast<int>(recipe.leaves.size()) - 1});
    return static_cast<int>(recipe.parts.size()) - 1;
  };
  if (const Expression* expression = item.pending.get()) {
    Recipe::Part part{.function = expression->function};
    const std::vector<Word>& shape = expression->shape;
    for (const Item& operand : expression->operands) {
      part.operands.push_back(shape.empty() ? add_part(recipe, layouts, operand)
                                            : add_leaf(operand, static_cast<int>(shape.size())));
    }
    layouts.insert(layouts.end(), shape.begin(), shape.end());
    layouts.insert(layouts.end(), shape.size(), code_.constant(std::int64_t{0}));
    recipe.is_elementwise &= expression->is_elementwise;
    recipe.is_dot = expression->is_dot;
    recipe.parts.push_back(std::move(part));
  } else if (const auto literal = item.literal()) {
    recipe.parts.push_back({.literal = weak_number(*literal)});
  } else {
    if (item.is_array()) {
      touch(item, false);
      layouts.insert(layouts.end(), item.words.begin() + Extents, item.words.end());
    }
    add_leaf(item, item.type.rank);
  }
  return static_cast<int>(recipe.parts.size()) - 1;
}

void Lowering::cook(Recipe recipe, const Item& value, const Item* target) {
  constexpr std::size_t most_parts = 150;  // or the graph would be cut, and so evaluated
  std::vector<Word> layouts;
  add_part(recipe, layouts, value);
  if (recipe.parts.size() > most_parts) decline("an array expression is too long");
  if (target != nullptr) {
    add_part(recipe, layouts, *target);
    recipe.parts.pop_back();
    touch(*target, true);
  }
  recipe.layout_words = static_cast<int>(layouts.size());
  recipe.layouts = new_slots(recipe.layout_words);
  for (int i = 0; i < recipe.layout_words; ++i) code_.publish(recipe.layouts + i, layouts[i]);
  out_.has_array_statements = true;
  serve(std::move(recipe), "its arrays are large, so Python costs next to nothing; or do not fit");
}

}  // namespace lazyfire::detail::loops
