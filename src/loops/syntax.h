// A loop nest as a front end hands it over: Python's statements and expressions, without types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lazyfire/scalar.h"

namespace lazyfire::detail::loops {

/// What the front end knows of a loop. It outlives every translation that contains the loop.
struct LoopFacts {
  /// The interpreter's operations in one iteration, without those of inner loops.
  int weight = 1;

  /// No iteration reads a variable that an earlier one has assigned, or breaks.
  bool carries_nothing = false;

  /// From this many iterations on, a nest leaves the loop to its own entry, which may share it out.
  std::int64_t handover = INT64_MAX;
};

/// A statement's `id` is where the interpreter resumes it. A loop's header, which takes the next
/// item or tests the condition, has the one after.
///
///   Assign     value, targets...          Binary      left, right; `text` names the ufunc
///   Update     target, value; `text`      Unary       operand; `text` likewise
///   If         test, Block, Block         Compare     first, Unary with each further operand...
///   For        target, iterable, Block,   And, Or     operands...
///              Block for `else`           Choice      test, if true, if false
///   While      test, Block                Call        function, arguments..., Keywords...
///   Return     value                      Walk        a For's call of `text`: enumerate, zip or
///   Evaluate   value                                  reversed
///   Assert     test                       Attribute   object; `text`
///   Foreign    `text` says what it is     Slice       start, stop, step
// clang-format off
#define LAZYFIRE_SYNTAX_KINDS(ROW)                                                               \
  ROW(Block) ROW(Assign) ROW(Update) ROW(If) ROW(For) ROW(While) ROW(Break) ROW(Continue)        \
  ROW(Return) ROW(Evaluate) ROW(Assert) ROW(Foreign) ROW(Name) ROW(Number) ROW(Nothing)          \
  ROW(Ellipsis) ROW(Binary) ROW(Unary) ROW(Compare) ROW(And) ROW(Or) ROW(Not) ROW(Choice)        \
  ROW(Call) ROW(Keyword) ROW(Walk) ROW(Attribute) ROW(Subscript) ROW(Slice) ROW(Tuple) ROW(List)
// clang-format on

struct Syntax {
#define LAZYFIRE_ENUMERATOR(name) name,
  enum class Kind : std::uint8_t { LAZYFIRE_SYNTAX_KINDS(LAZYFIRE_ENUMERATOR) };
#undef LAZYFIRE_ENUMERATOR

  Kind kind = Kind::Block;
  int id = 0;
  int line = 0;
  std::string text;
  Scalar number;
  LoopFacts* loop = nullptr;
  std::vector<Syntax> children;

  /// A Walk's number is 1 if its last argument was `start=` or `strict=False`, and 2 for
  /// `strict=True`.
  bool has_keyword() const { return number.as<int>() > 0; }
  bool is_strict() const { return number.as<int>() == 2; }

  const Syntax& operator[](std::size_t position) const { return children[position]; }
};

/// One of the program's own functions.
struct Function {
  std::string name;
  std::vector<std::string> locals;  ///< the parameters first
  int parameters = 0;
  Syntax body;
};

}  // namespace lazyfire::detail::loops
