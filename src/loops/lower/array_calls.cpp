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

struct Folding {
  Array (*function)(Array, const Axes&, bool keepdims);
  bool is_exact;           ///< in any order
  bool takes_complex;      ///< without evaluating anything
  bool takes_no_elements;  ///< without a warning
};

template <Array (*function)(Array, const Axes&, ReduceOptions)>
Array plain_fold(Array x, const Axes& axes, bool keepdims) {
  return function(std::move(x), axes, {.keepdims = keepdims});
}

template <Array (*function)(Array, const Axes&, double, ReduceOptions, std::optional<Array>)>
Array spread(Array x, const Axes& axes, bool keepdims) {
  return function(std::move(x), axes, 0, {.keepdims = keepdims}, {});
}

std::optional<std::int64_t> one_axis(const Axes& axes) {
  if (!axes.is_all() && !axes.is_single()) throw TypeError("the axis must be one integer");
  return axes.is_all() ? std::nullopt : std::optional(axes.given()[0]);
}

template <Array (*function)(Array, std::optional<std::int64_t>, bool)>
Array position(Array x, const Axes& axes, bool keepdims) {
  return function(std::move(x), one_axis(axes), keepdims);
}

Array plain_norm(Array x, const Axes& axes, bool keepdims) {
  return linalg::norm(std::move(x), {}, axes, keepdims);
}

Array running_sum(Array x, const Axes& axes, bool /*keepdims*/) {
  return cumsum(std::move(x), one_axis(axes));
}

const std::map<std::string, Folding>& foldings() {
  static const auto* const table = new std::map<std::string, Folding>{
      {"sum", {plain_fold<sum>, false, true, true}},
      {"prod", {plain_fold<prod>, false, false, true}},
      {"mean", {plain_fold<mean>, false, true, false}},
      {"var", {spread<var>, false, true, false}},
      {"std", {spread<stddev>, false, true, false}},
      {"norm", {plain_norm, false, true, false}},
      {"cumsum", {running_sum, false, false, true}},
      {"min", {plain_fold<min>, true, false, false}},
      {"max", {plain_fold<max>, true, false, false}},
      {"argmin", {position<argmin>, true, false, false}},
      {"argmax", {position<argmax>, true, false, false}},
      {"any", {plain_fold<any>, true, true, true}},
      {"all", {plain_fold<all>, true, true, true}},
  };
  return *table;
}

Scalar written_out(const Value& option, DType dtype) {
  const auto number = option.cases.size() == 1 ? option.cases[0].literal() : std::nullopt;
  if (!number || number->dtype() != dtype) decline("an `axis` or a `keepdims` is not written out");
  return *number;
}

Axes axes_in(const Value& option) {
  const Item& item = option.cases[0];
  if (option.cases.size() > 1 || !item.is(Type::Kind::Tuple) || item.type.is_list) {
    return written_out(option, int64).as<std::int64_t>();
  }
  Dims axes;
  for (const Value& axis : item.items) axes.push_back(written_out(axis, int64).as<std::int64_t>());
  return axes;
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
  // At position 0 it can only be a keyword.
  const auto option = [&](const char* keyword, std::size_t position) -> std::optional<Value> {
    if (auto given = arguments.keywords.extract(keyword)) return given.mapped();
    if (position == 0 || positional.size() != position + 1) return std::nullopt;
    Value last = std::move(positional.back());
    positional.pop_back();
    return last;
  };
  const bool folds = foldings().contains(name);
  const bool creates = name.starts_with("zeros") || name.starts_with("ones") ||
                       name.starts_with("empty") || name.starts_with("full") || name == "array";
  Axes axes;
  bool keepdims = false;
  std::optional<DType> dtype;
  if (const auto given = folds ? option("axis", name == "norm" ? 0 : 1) : std::nullopt) {
    axes = axes_in(*given);
  }
  if (const auto given = folds && name != "cumsum" ? option("keepdims", 0) : std::nullopt) {
    keepdims = written_out(*given, bool_).as<bool>();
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
      if (folds && count == 1) return fold(name, operands[0], axes, keepdims, is_numpy);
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

Item Lowering::fold(const std::string& name, const Item& array, const Axes& axes, bool keepdims,
                    bool is_numpy) {
  const Folding& folding = foldings().at(name);
  if (is_complex(array.type.dtype) && !folding.takes_complex) {
    decline("it takes the `{}` of complex numbers", name);
  }
  const auto function = [&folding, axes, keepdims](std::vector<Array>& x) {
    if (x[0].size() == 0 && !folding.takes_no_elements) throw ValueError("there are no elements");
    return folding.function(std::move(x[0]), axes, keepdims);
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
  if (clips && is_numpy && is_inexact(dtype))
    decline("NumPy clips the zeros in its own arrays in its own way");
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
