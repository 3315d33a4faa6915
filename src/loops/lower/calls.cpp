// Calls of the program's functions, of Python's, and of those on single numbers.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "lazyfire/ufunc.h"
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

// What `math` leaves to the C library, apart from its errors.
std::uint64_t c_function(std::string_view name) {
  static const std::map<std::string_view, double (*)(double)> table = {
      {"exp", ::exp},     {"exp2", ::exp2},   {"expm1", ::expm1}, {"log", ::log},
      {"log2", ::log2},   {"log10", ::log10}, {"log1p", ::log1p}, {"sin", ::sin},
      {"cos", ::cos},     {"tan", ::tan},     {"asin", ::asin},   {"acos", ::acos},
      {"atan", ::atan},   {"sinh", ::sinh},   {"cosh", ::cosh},   {"tanh", ::tanh},
      {"asinh", ::asinh}, {"acosh", ::acosh}, {"atanh", ::atanh}, {"cbrt", ::cbrt},
      {"erf", ::erf},     {"erfc", ::erfc}};
  const auto found = table.find(name);
  return found != table.end() ? reinterpret_cast<std::uintptr_t>(found->second) : 0;
}

bool is_within(const Expression* part, const Item& whole) {
  const auto has_it = [&](const Item& operand) { return is_within(part, operand); };
  return whole.pending.get() == part ||
         (whole.pending != nullptr && std::ranges::any_of(whole.pending->operands, has_it));
}

bool is_immutable(const Item& item) {
  const auto is_so = [](const Value& part) {
    return std::ranges::all_of(part.cases, is_immutable);
  };
  return !item.is_array() && std::ranges::all_of(item.items, is_so);
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

}  // namespace

Value Lowering::call(const Syntax& syntax) {
  const bool is_method = syntax[0].kind == Form::Attribute;
  if (is_method && syntax[0].text == "append" && syntax.children.size() == 2) return append(syntax);
  const Value head = evaluate(is_method ? syntax[0][0] : syntax[0]);
  Arguments arguments{syntax, statement_.has_read};
  for (const Syntax& argument : std::span(syntax.children).subspan(1)) {
    if (argument.kind == Form::Keyword) {
      arguments.keywords[argument.text] = in_memory(evaluate(argument[0]));
    } else {
      arguments.positional.push_back(evaluate(argument));
    }
  }
  return each(head, [&](const Item& item) {
    if (!is_method) return call_object(item, arguments);
    if (!item.is(Kind::Object)) return method(item, syntax[0].text, arguments);
    return call_object(attribute(item, syntax[0].text).cases[0], arguments);
  });
}

// The list itself is no input, or each new length would need another translation.
Value Lowering::append(const Syntax& call) {
  const Syntax& list = call[0][0];
  std::optional<Path> path = list.kind == Form::Name ? path_of(list.text) : std::nullopt;
  if (list.kind == Form::Attribute) {
    const Value owner = evaluate(list[0]);
    if (owner.cases.size() == 1 && owner.cases[0].is(Kind::Object)) {
      path = {Path::Step::Attribute, owner.cases[0].type.input, list.text};
    }
  }
  if (!path) decline("it appends to what may be a new list");
  const Item method = read_input({Path::Step::Attribute, scene_.find(*path), "append"}).cases[0];
  if (!method.is(Kind::Object) || scene_.callee(method.type.input).meaning != "append") {
    decline("it calls {}", describe(method));
  }
  each(evaluate(call[1]), [&](const Item& item) {
    // The list gets a copy of an array, which will do only if nothing else can reach that.
    if (item.pending == nullptr && !is_immutable(item)) decline("it appends {}", describe(item));
    require_no_unchecked({item});
    guard(method.type.input).appends = true;
    note_effects({.calls_out = true});
    return foreign(method.type.input, {item}, {Kind::Nothing});
  });
  return logged(call, nothing());
}

Value Lowering::call_object(const Item& function, Arguments arguments) {
  if (!function.is(Kind::Object)) decline("it calls {}", describe(function));
  const int input = function.type.input;
  const Callee& callee = scene_.callee(input);
  if (callee.function != nullptr) return call_function(input, callee, arguments);
  if (callee.meaning.empty()) decline("it calls {}", describe(function));
  const std::size_t dot = callee.meaning.find('.');
  const std::string group = callee.meaning.substr(0, dot);
  const std::string name = callee.meaning.substr(dot + 1);
  if (group == "array") return array_function(name, arguments, callee.is_numpy);
  if (!arguments.keywords.empty()) decline("it passes keywords to {}", describe(function));
  const Value result = each(arguments.positional, [&](const Items& operands) -> Value {
    if (group == "math") return math(input, name, operands);
    if (group == "draw") return draw(input, callee, operands);
    if (group == "ufunc") return call_ufunc(input, callee, operands);
    return builtin(input, callee.meaning, operands);
  });
  return group == "draw" ? logged(arguments.call, result) : result;
}

// An effect must not come before an error that the interpreter would have raised first.
void Lowering::require_no_unchecked(const Values& arguments) const {
  if (statement_.rehearses) decline("a target has a call with effects");
  for (const auto& entry : statement_.unchecked) {
    const auto expression = entry.lock();
    const auto is_part = [&](const Value& argument) {
      return is_within(expression.get(), argument.cases[0]);
    };
    if (expression != nullptr && std::ranges::none_of(arguments, is_part)) {
      decline("a call with effects comes in the middle of an array expression");
    }
  }
}

Value Lowering::logged(const Syntax& call, const Value& result) {
  const int variable = hidden_variable(call, 0);
  set(variable, result);
  forget(variable);
  statement_.progress.finished_calls[call.id] = variable;
  statement_.exits.clear();
  return result;
}

Value Lowering::call_function(int input, const Callee& callee, Arguments& arguments) {
  constexpr std::size_t deepest = 40;
  const Function& function = *callee.function;
  for (const Translation::Level& level : levels_) {
    if (levels_.size() > deepest ||
        (level.scope != ir::none && out_.scopes[level.scope].code == &function)) {
      decline("`{}` calls itself", function.name);
    }
  }
  Values values = std::move(arguments.positional);
  if (callee.has_receiver) values.insert(values.begin(), read_input({Path::Step::Receiver, input}));
  for (auto i = std::ssize(values); i < function.parameters; ++i) {
    auto given = arguments.keywords.extract(function.locals[i]);
    const auto from_last = static_cast<int>(function.parameters - i);
    values.push_back(given ? given.mapped()
                           : read_input({Path::Step::Default, input, {}, from_last}));
  }
  if (std::ssize(values) > function.parameters || !arguments.keywords.empty()) {
    decline("the arguments do not fit `{}`", function.name);
  }

  const auto [place, is_new] =
      scopes_.try_emplace({activation_.scope, &arguments.call, input}, out_.scopes.size());
  const int scope = place->second;
  if (is_new) {
    out_.scopes.push_back({input, &function, {}});
    effects_.emplace_back();
  }
  const Effects effects = effects_[scope];
  if (effects.writes && arguments.follows_read) {
    decline("`{}` writes to an array after its statement has read one", function.name);
  }
  Label on_return{++labels_};
  const Activation caller =
      std::exchange(activation_, {scope, &function, &on_return, new_variable(false)});
  for (int i = 0; i < std::ssize(function.locals); ++i) {
    set(variable_named(function.locals[i]), i < function.parameters ? values[i] : Item());
  }
  if (effects.writes || effects.calls_out) require_no_unchecked(values);
  const Statement statement = statement_;
  levels_.push_back({.syntax = &arguments.call, .scope = scope, .caller = statement.progress});
  within(on_return, [&] {
    block(function.body);
    if (flow_) set(activation_.result, nothing());
  });
  require_flow();
  levels_.pop_back();
  const Value result = get(activation_.result);
  forget(activation_.result);
  for (const auto& [name, variable] : out_.scopes[scope].variables) forget(variable);
  activation_ = caller;
  statement_ = statement;
  statement_.has_read = true;
  return effects.writes || effects.calls_out ? logged(arguments.call, result) : result;
}

Value Lowering::extreme(const std::string& comparison, const Values& candidates) {
  Value best = candidates[0];
  for (const Value& next : std::span(candidates).subspan(1)) {
    best = each({next, best}, [&](const Items& both) -> Value {
      const Word wins = truth(operate(comparison, {both[0], both[1]}));
      if (both[0].type == both[1].type) {
        return Item{both[0].type, {select(wins, both[0].word(), both[1].word())}};
      }
      return choose(wins, [&] { return both[0]; }, [&] { return both[1]; });
    });
  }
  return best;
}

Value Lowering::builtin(int input, const std::string& name, const Items& operands) {
  const std::size_t count = operands.size();
  const Values values(operands.begin(), operands.end());
  if (count == 0) decline("it calls `{}` with no argument", name);
  const Item& x = operands[0];
  if (name == "min" || name == "max") {
    const Values& candidates = count == 1 ? x.items : values;
    if (!candidates.empty()) return extreme(name == "min" ? "less" : "greater", candidates);
  }
  if (name == "range" && count <= 3) {
    const auto bound = [&](std::size_t i, std::int64_t otherwise) {
      return i < count ? as_integer(operands[i]) : code_.constant(otherwise);
    };
    Item range{{Kind::Range},
               {bound(count == 1 ? 1 : 0, 0), bound(count == 1 ? 0 : 1, 0), bound(2, 1)}};
    check(range.words[2] != 0, "a range's step is zero");
    return range;
  }
  if (count == 2 && name == "pow") return operate("power", values);
  if (count == 2 && name == "divmod" && !x.is_array() && !operands[1].is_array()) {
    return tuple_of({operate("floor_divide", values), operate("remainder", values)});
  }
  if (count == 2 && name == "complex") {
    const std::vector parts{as_element(x, float64), as_element(operands[1], float64)};
    return python_number(code_.compute(Op::Complex, complex128, parts));
  }
  const bool is_float = x.type.is_number() && is_real_float(x.type.dtype);
  if (count == 2 && name == "round" && is_float && operands[1].type.is_number()) {
    return foreign(input, operands, x.type);
  }
  if (count == 1) {
    if (name == "len") return python_number(length_of(x));
    if (name == "abs") return operate("absolute", values);
    if (name == "bool") return python_number(truth(x));
    if (name == "int") return python_number(as_element(x, int64));
    if (name == "float") return python_number(as_element(x, float64));
    if (name == "complex") return python_number(as_element(x, complex128));
    if (name == "round" && is_float) return python_number(fitted(apply(Op::Rint, x.word()), int64));
    if (name.starts_with("dtype.")) {
      const DType dtype = dtype_named(name);
      const bool wraps = x.is(Kind::NumPy) && is_integer(x.type.dtype) && is_integer(dtype);
      return numpy_number(wraps ? cast(x.word(), dtype) : as_element(x, dtype));
    }
  }
  decline("it calls `{}` on {}", name, describe(x));
}

Item Lowering::math(int input, const std::string& name, const Items& operands) {
  std::vector<Word> reals;
  for (const Item& operand : operands) reals.push_back(as_element(operand, float64));
  if (name == "gcd" && operands.size() == 2) {
    const std::vector both{as_integer(operands[0]), as_integer(operands[1])};
    check((both[0] != INT64_MIN) & (both[1] != INT64_MIN), "an integer needs over 64 bits");
    const auto function = +[](std::int64_t a, std::int64_t b) { return std::gcd(a, b); };
    return python_number(native(reinterpret_cast<std::uintptr_t>(function), int64, both));
  }
  if (is_one_of(name, {"gcd", "lcm", "isqrt", "comb", "perm", "factorial"})) {
    return foreign(input, operands, {Kind::Python, int64});
  }
  if (reals.size() == 1) {
    const Word& x = reals[0];
    const Type& type = operands[0].type;
    if (const auto function = c_function(name))
      return python_number(finite(native(function, float64, reals)));
    if (name == "sqrt") {
      check(~(x < 0), "it takes the root of a negative number");
      return python_number(apply(Op::Sqrt, x));
    }
    if (is_one_of(name, {"floor", "ceil", "trunc"})) {
      if (type.kind == Kind::Python && type.dtype == int64) return operands[0];
      if (type.dtype != float64) return foreign(input, operands, {Kind::Python, int64});
      return python_number(fitted(apply(row_of(*find_ufunc(name)).op, x), int64));
    }
    if (is_one_of(name, {"fabs", "isnan", "isinf", "isfinite"})) {
      return python_number(number_ufunc(row_of(*find_ufunc(name)), {numpy_number(x)}).word());
    }
    if (name == "degrees") return python_number(x * (180 / std::numbers::pi));
    if (name == "radians") return python_number(x * (std::numbers::pi / 180));
  } else if (reals.size() == 2) {
    if (name == "log") {
      const auto log = [&](const Word& x) {
        return finite(native(c_function("log"), float64, {x}));
      };
      return python_number(finite(apply(Op::Divide, log(reals[0]), log(reals[1]))));
    }
    if (name == "copysign") return python_number(apply(Op::CopySign, reals[0], reals[1]));
    if (name == "fmod") return python_number(finite(apply(Op::Fmod, reals[0], reals[1])));
    if (name == "pow") return python_number(finite(float_power(reals[0], reals[1])));
    if (name == "atan2") {
      double (*const function)(double, double) = &::atan2;
      return python_number(
          finite(native(reinterpret_cast<std::uintptr_t>(function), float64, reals)));
    }
  }
  return foreign(input, operands, {Kind::Python, name == "isclose" ? bool_ : float64});
}

// NumPy's own C functions make the commonest draws, from the generator's state.
Item Lowering::draw(int input, const Callee& callee, const Items& operands) {
  const std::string& kind = callee.meaning;
  const std::size_t most = is_one_of(kind, {"draw.unit", "draw.one_float"})        ? 0
                           : is_one_of(kind, {"draw.exponential", "draw.poisson"}) ? 1
                                                                                   : 2;
  for (const Item& operand : operands) {
    const bool fits =
        kind.starts_with("draw.python") ? operand.is(Kind::Python) : operand.type.is_number();
    if (!fits || is_complex(operand.type.dtype) || operands.size() > most)
      decline("it draws an array");
  }
  require_no_unchecked({});
  guard(input).draws = out_.needs_interpreter = true;
  note_effects({.calls_out = true});
  if (callee.address == 0) {
    const bool is_whole = is_one_of(kind, {"draw.poisson", "draw.binomial", "draw.python_int"});
    return foreign(input, operands, {Kind::Python, is_whole ? int64 : float64});
  }
  const char* const invalid = "a draw's parameters are not valid";
  const Word generator = code_.fetch(guard(input).slot + 1);
  if (kind == "draw.integers" || kind == "draw.randint") {
    if (operands.empty()) decline("{}", invalid);
    const Word low =
        operands.size() == 2 ? as_integer(operands[0]) : code_.constant(std::int64_t{0});
    const Word high = as_integer(operands.back());
    check(low < high, invalid);
    const Word span = cast(high - low - 1, uint64);
    Word mask = span;
    for (int shift = 1; shift < 64; shift *= 2) mask = mask | apply(Op::ShiftRight, mask, shift);
    const bool is_legacy = kind == "draw.randint";
    const Word number = native(callee.address, int64,
                               {generator, low, span, mask, code_.constant(is_legacy ? 1 : 0)});
    return is_legacy ? python_number(number) : numpy_number(number);
  }
  const auto parameter = [&](std::size_t i, double otherwise) {
    return i < operands.size() ? as_element(operands[i], float64) : code_.constant(otherwise);
  };
  const bool is_shifted = kind != "draw.exponential";
  const Word shift = parameter(0, 0);
  const Word given = parameter(is_shifted ? 1 : 0, 1);
  const Word scale = kind == "draw.uniform" ? given - shift : given;
  check((0 < scale) & is_finite(scale), invalid);
  const Word unit = native(callee.address, float64, {generator});
  if (kind == "draw.unit") return python_number(unit);
  return python_number(is_shifted ? shift + scale * unit : scale * unit);
}

Value Lowering::call_ufunc(int input, const Callee& callee, const Items& operands) {
  const Ufunc* ufunc = find_ufunc(callee.meaning.substr(callee.meaning.find('.') + 1));
  if (ufunc == nullptr || ufunc->nout() > 1 || std::cmp_not_equal(operands.size(), ufunc->nin())) {
    decline("it calls {} in this way", scene_.describe(input));
  }
  const UfuncRow& row = row_of(*ufunc);
  for (const Item& x : operands) {
    if (!x.is_array() && !x.type.is_number()) decline("it computes with {}", describe(x));
  }
  if (std::ranges::any_of(operands, &Item::is_array)) {
    return array_ufunc(row, operands, callee.is_numpy && are_numpy(operands));
  }
  const DType dtype = common_type(row, operands);
  if (row.unary != nullptr || row.binary != nullptr ||
      (callee.is_numpy && !has_numpys_bits(row, dtype))) {
    return foreign(input, operands, {Kind::NumPy, result_of(row.result, dtype)});
  }
  return number_ufunc(row, operands);
}

}  // namespace lazyfire::detail::loops
