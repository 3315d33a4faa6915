// Functions and methods of arrays, other than ufuncs.
#include <algorithm>

#include "jit/record/primitives.h"
#include "lazyfire/creation.h"
#include "lazyfire/elementwise.h"
#include "lazyfire/linalg.h"
#include "lazyfire/products.h"
#include "lazyfire/reduction.h"
#include "loops/lower/lowering.h"

namespace lazyfire::detail::loops {
namespace {

using Axis = std::optional<std::int64_t>;

struct Folding {
  Array (*function)(Array, Axis);
  bool is_exact;           ///< in any order
  bool takes_complex;      ///< without evaluating anything
  bool takes_no_elements;  ///< without a warning
};

const std::map<std::string, Folding>& foldings() {
  static const auto* const table = new std::map<std::string, Folding>{
      {"sum", {[](Array x, Axis a) { return sum(std::move(x), a); }, false, true, true}},
      {"prod", {[](Array x, Axis a) { return prod(std::move(x), a); }, false, false, true}},
      {"mean", {[](Array x, Axis a) { return mean(std::move(x), a); }, false, true, false}},
      {"var", {[](Array x, Axis a) { return var(std::move(x), a); }, false, true, false}},
      {"std", {[](Array x, Axis a) { return stddev(std::move(x), a); }, false, true, false}},
      {"norm",
       {[](Array x, Axis a) { return linalg::norm(std::move(x), {}, a); }, false, true, false}},
      {"cumsum", {[](Array x, Axis a) { return cumsum(std::move(x), a); }, false, false, true}},
      {"min", {[](Array x, Axis a) { return min(std::move(x), a); }, true, false, false}},
      {"max", {[](Array x, Axis a) { return max(std::move(x), a); }, true, false, false}},
      {"argmin", {[](Array x, Axis a) { return argmin(std::move(x), a); }, true, false, false}},
      {"argmax", {[](Array x, Axis a) { return argmax(std::move(x), a); }, true, false, false}},
      {"any", {[](Array x, Axis a) { return any(std::move(x), a); }, true, true, true}},
      {"all", {[](Array x, Axis a) { return all(std::move(x), a); }, true, true, true}},
  };
  return *table;
}

}  // namespace

DType Lowering::dtype_named(std::string_view meaning) {
  if (meaning == "int") return int64;
  if (meaning == "float") return float64;
  if (meaning == "complex") return complex128;
  for (int i = 0; i <= static_cast<int>(complex128); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (meaning.substr(meaning.find('.') + 1) == name(dtype)) return dtype;
  }
  decline("its dtype is not one of NumPy's types");
}

DType Lowering::dtype_in(const Value& value) {
  const Item& item = value.cases[0];
  if (value.cases.size() > 1) decline("its dtype varies");
  if (item.is(Kind::DataType)) return item.type.dtype;
  return dtype_named(item.is(Kind::Object) ? scene_.callee(item.type.input).meaning : "");
}

Value Lowering::method(const Item& object, const std::string& name, Arguments arguments) {
  const bool is_bare = arguments.positional.empty() && arguments.keywords.empty();
  if (object.type.is_number() && is_bare) {
    const DType dtype = object.type.dtype;
    if (name == "conjugate" && is_inexact(dtype))
      return Item{object.type, {apply(Op::Conjugate, object.word())}};
    if (name == "item" && object.is(Kind::NumPy)) {
      const DType widest = is_complex(dtype) ? complex128 : is_inexact(dtype) ? float64 : int64;
      return python_number(as_element(object, dtype == bool_ ? bool_ : widest));
    }
  }
  if (object.is_array()) {
    if (name == "copy" && is_bare) {
      const auto in_c_order = [](std::vector<Array>& x) { return jit::copy(std::move(x[0])); };
      return pending({in_c_order, {object}}, object.type.is_numpy);
    }
    if (name == "astype" && arguments.positional.size() == 1 && arguments.keywords.empty()) {
      const DType dtype = dtype_in(arguments.positional[0]);
      const auto convert = [dtype](std::vector<Array>& x) {
        return astype(std::move(x[0]), dtype);
      };
      if (is_complex(dtype) || !is_complex(object.type.dtype)) {
        return pending({convert, {object}}, object.type.is_numpy);
      }
    } else if (name == "dot" || name == "clip" || (foldings().contains(name) && name != "norm")) {
      arguments.positional.insert(arguments.positional.begin(), object);
      return array_function(name, arguments, true);
    }
  }
  decline("it calls `.{}` of {}", name, describe(object));
}

Value Lowering::array_function(const std::string& name, Arguments& arguments, bool is_numpys) {
  Values& positional = arguments.positional;
  const auto option = [&](const char* keyword, std::size_t position) -> std::optional<Value> {
    if (auto given = arguments.keywords.extract(keyword)) return given.mapped();
    if (positional.size() != position + 1) return std::nullopt;
    Value last = std::move(positional.back());
    positional.pop_back();
    return last;
  };
  const bool folds = foldings().contains(name);
  const bool creates = name.starts_with("zeros") || name.starts_with("ones") ||
                       name.starts_with("empty") || name.starts_with("full") || name == "array";
  Axis axis;
  std::optional<DType> dtype;
  if (const auto given = folds ? option("axis", name == "norm" ? 2 : 1) : std::nullopt) {
    const auto number = given->cases.size() == 1 ? given->cases[0].literal() : std::nullopt;
    if (!number || number->dtype() != int64) decline("its axis is not written as a number");
    axis = number->as<std::int64_t>();
  }
  if (const auto given =
          creates ? option("dtype", name.starts_with("full") ? 2 : 1) : std::nullopt) {
    dtype = dtype_in(*given);
  }
  if (!arguments.keywords.empty())
    decline("it passes `{}` to `{}`", arguments.keywords.begin()->first, name);

  return each(positional, [&](const Items& operands) -> Value {
    const std::size_t count = operands.size();
    const bool is_numpy = is_numpys && are_numpy(operands);
    if (creates && count == (name.starts_with("full") ? 2 : 1))
      return create(name, operands, dtype, is_numpy);
    if ((name == "where" || name == "clip") && count == 3)
      return selection(name, operands, is_numpy);
    if ((name == "dot" || name == "matmul") && count == 2) return product(operands, is_numpy);
    if (count > 0 && std::ranges::all_of(operands, &Item::is_array)) {
      if (folds && count == 1) return fold(name, operands[0], axis, is_numpy);
      if (name == "flip" && count == 1 && is_numpy == operands[0].type.is_numpy) {
        const Index backwards{.kind = Index::Kind::Slice, .step = code_.constant(std::int64_t{-1})};
        return view(in_memory(operands[0]), Subscript(operands[0].type.rank, backwards));
      }
      if (name == "outer" && count == 2 && !is_numpy) {
        const auto both = [](std::vector<Array>& x) {
          return outer(std::move(x[0]), std::move(x[1]));
        };
        return pending({both, operands, false}, false);
      }
    }
    decline("it calls `{}` with these arguments", name);
  });
}

Item Lowering::fold(const std::string& name, const Item& array, Axis axis, bool is_numpy) {
  const Folding& folding = foldings().at(name);
  if (is_complex(array.type.dtype) && !folding.takes_complex) {
    decline("it takes the `{}` of complex numbers", name);
  }
  const auto function = [&folding, axis](std::vector<Array>& x) {
    if (x[0].size() == 0 && !folding.takes_no_elements) throw ValueError("there are no elements");
    return folding.function(std::move(x[0]), axis);
  };
  Item result = pending({function, {array}, false}, is_numpy);
  if (is_numpy && !folding.is_exact && is_inexact(result.type.dtype)) {
    decline("NumPy rounds the `{}` of its own arrays in its own way", name);
  }
  return result;
}

// `where` and `clip`.
Item Lowering::selection(const std::string& name, Items operands, bool is_numpy) {
  const bool clips = name == "clip";
  if (!operands[0].is_array()) decline("it calls `{}` on {}", name, describe(operands[0]));
  const auto function = [clips](std::vector<Array>& x) {
    return clips ? clip(std::move(x[0]), std::move(x[1]), std::move(x[2]))
                 : where(std::move(x[0]), std::move(x[1]), std::move(x[2]));
  };
  Items examples = operands;
  for (Item& x : examples) {
    if (x.is(Kind::Python)) x.words[0].known = Scalar(1).cast(x.type.dtype);
  }
  const DType dtype = pending({function, std::move(examples)}, is_numpy).type.dtype;
  for (Item& x : operands) {
    if (x.is(Kind::Python)) x = numpy_number(as_operand(x, dtype));
  }
  return pending({function, std::move(operands)}, is_numpy);
}

Item Lowering::create(const std::string& name, const Items& operands, std::optional<DType> dtype,
                      bool is_numpy) {
  const Item first = in_memory(operands[0]);
  out_.uses_default_device |= !is_numpy && !name.ends_with("_like");
  if (name == "array") return array_of(first, dtype, is_numpy);
  std::vector<Word> shape;
  if (name.ends_with("_like")) {
    if (!first.is_array() || first.type.rank > 1)
      decline("it calls `{}` on {}", name, describe(first));
    shape = {first.extent(0)};
    dtype = dtype.value_or(first.type.dtype);
  } else {
    for (const Value& extent : first.is(Kind::Tuple) ? first.items : Values{first}) {
      shape.push_back(word_of(extent, [&](const Item& number) { return as_integer(number); }));
    }
  }
  const double plain = name.starts_with("ones") ? 1 : 0;
  const Item number = name.starts_with("full") ? operands[1] : python_number(code_.constant(plain));
  return filled(as_element(number, dtype.value_or(number.type.dtype)), std::move(shape), is_numpy);
}

Item Lowering::array_of(const Item& items, std::optional<DType> dtype, bool is_numpy) {
  if (items.items.empty()) decline("it makes an array of {}", describe(items));
  // Whichever types the items have at run time, they must promote to one.
  std::set<DType> joint{bool_};
  for (const Value& item : items.items) {
    std::set<DType> next;
    for (const Item& x : item.cases) {
      for (const DType so_far : joint) next.insert(promote_types(so_far, x.type.dtype));
    }
    joint = std::move(next);
  }
  if (!dtype && joint.size() > 1) {
    decline("the dtype of a new array depends on its items");
  }
  const DType chosen = dtype.value_or(*joint.begin());
  Item array = allocate(chosen, {length_of(items)}, is_numpy);
  for (std::int64_t i = 0; i < items.type.rank; ++i) {
    const Word element =
        word_of(items.items[i], [&](const Item& x) { return as_element(x, chosen); });
    code_.add({.kind = Step::Store, .dtype = chosen},
              {array.words[Address] + i * itemsize(chosen), element});
  }
  return array;
}

}  // namespace lazyfire::detail::loops
