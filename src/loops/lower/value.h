// What an expression stands for while a nest is being translated.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/fail.h"
#include "loops/lower/builder.h"
#include "loops/recipe.h"
#include "loops/scene.h"

namespace lazyfire::detail::loops {

/// What is known of where a value came from, which decides whether threads may share the nest.
struct Provenance {
  struct Reach {
    bool is_whole = true;
    unsigned owned_axes = 0;  ///< it lies at the counter along these axes of the input
    friend bool operator==(Reach, Reach) = default;
  };

  std::map<int, Reach> inputs;  ///< the arrays of which it may be a view
  bool is_counter = false;

  friend bool operator==(const Provenance&, const Provenance&) = default;
};

struct Item;
struct Expression;

/// A value that has one of several types, as `tag` says when the nest runs.
struct Value {
  Value();
  Value(Item item);

  std::vector<Item> cases;
  Word tag;
};

/// A value of one type.
struct Item {
  Type type;
  std::vector<Word> words = {};
  std::vector<Value> items = {};                   ///< of a Tuple
  std::shared_ptr<const Expression> pending = {};  ///< of an Array that has no words yet
  Provenance from = {};

  const Word& word() const { return words[0]; }
  const Word& extent(int axis) const { return words[Extents + axis]; }
  const Word& stride(int axis) const { return words[Extents + type.rank + axis]; }
  bool is(Type::Kind kind) const { return type.kind == kind; }
  bool is_array() const { return is(Type::Kind::Array); }

  /// The value of one of Python's numbers that is known now.
  std::optional<Scalar> literal() const {
    return is(Type::Kind::Python) ? word().known : std::nullopt;
  }
};

inline Value::Value() = default;
inline Value::Value(Item item) : cases{std::move(item)} {}

/// A function of arrays and numbers. With no function, its first operand fills `shape`.
struct Expression {
  ArrayFunction function;
  std::vector<Item> operands;
  bool is_elementwise = true;
  bool is_dot = false;
  std::vector<Word> shape = {};
};

inline Item python_number(const Word& word) {
  return {{Type::Kind::Python, word.dtype}, {word}};
}
inline Item numpy_number(const Word& word) {
  return {{Type::Kind::NumPy, word.dtype}, {word}};
}
inline Item nothing() {
  return {{Type::Kind::Nothing}};
}

/// The translation cannot go on here, so the nest will leave this statement to the interpreter.
struct Refusal {
  std::string reason;
  int line = 0;
};

template <class... Args>
[[noreturn]] void decline(fmt::format_string<const Args&...> format, const Args&... args) {
  throw Refusal{fmt::vformat(format, fmt::make_format_args(args...))};
}

}  // namespace lazyfire::detail::loops
