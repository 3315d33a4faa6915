// Integers that remember how they were computed, so that a plan knows which other shapes it serves.
//
// The planner gets every extent, stride and offset as a `Size`. Arithmetic on sizes is recorded,
// and so is the outcome of each comparison, as a guard. For any other inputs that pass the guards
// the planner would decide the same, and replaying the arithmetic gives its numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace lazyfire::detail::ir {

class Recorder;

/// What a recording is made of. Those from ExpectInput on are guards.
enum class Action : std::uint8_t {
  Read,
  Ask,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Larger,
  Smaller,
  ExpectInput,
  ExpectEqual,
  ExpectUnequal,
  ExpectLess,
  ExpectNotLess,
};

/// Arithmetic saturates, which only estimates of work ever need.
class Size {
 public:
  Size(std::int64_t literal = 0) : value_(literal) {}

  /// The plain number. The plan then serves only inputs that give this very one.
  std::int64_t pinned() const;

 private:
  friend class Recorder;

  Recorder* recorder_ = nullptr;  // null for a literal
  int cell_ = 0;
  std::int64_t value_;
};

/// A recording, which can be run on other inputs.
class Guards {
 public:
  using Question = std::function<std::int64_t(std::span<const std::int64_t>)>;

  /// Fills `outputs`, unless a guard fails. Calls must not overlap.
  bool replay(std::span<const std::uint64_t> inputs, std::vector<std::int64_t>& outputs) const;

 private:
  friend class Recorder;

  /// `a` and `b` are cells, except that `a` is an input for Read and ExpectInput, and for Ask a
  /// question.
  struct Step {
    Action action;
    int a;
    int b;
    int result;
  };

  struct Asked {
    Question question;
    std::vector<int> cells;
  };

  static std::int64_t compute(Action action, std::int64_t a, std::int64_t b);

  std::vector<Step> steps_;
  std::vector<Asked> questions_;
  std::vector<int> outputs_;
  mutable std::vector<std::int64_t> cells_;  // constants keep their values between replays
  mutable std::vector<std::int64_t> asked_;
};

class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// Inputs of equal value become one size, under a guard that they stay equal; 0 and 1 become
  /// literals. That keeps recordings short.
  void declare_input(int position, std::int64_t value);

  /// The input with this value; a literal if there is none.
  Size input(std::int64_t value) const;

  /// The answer of a pure function that cannot be written in sizes.
  static Size ask(Guards::Question question, std::span<const Size> arguments);

  /// The guards, and the steps that lead to them and to `outputs`, whose values it also gives.
  Guards finish(std::span<const Size> outputs, std::vector<std::int64_t>& values);

  /// These two are behind the operators.
  static Size combine(Action action, const Size& a, const Size& b);
  static bool compare(Action if_true, Action if_false, const Size& a, const Size& b);

 private:
  // From words to cells, by open addressing.
  class Table {
   public:
    /// Negative if the word is new.
    int& operator[](std::uint64_t word);
    int find(std::uint64_t word) const { return entries_[position_of(word)].cell; }

   private:
    struct Entry {
      std::uint64_t word = 0;
      int cell = -1;
    };
    std::size_t position_of(std::uint64_t word) const;
    std::vector<Entry> entries_ = std::vector<Entry>(32);
    std::size_t count_ = 0;
  };

  Size size_in(int cell) const;
  int cell_of(const Size& size);
  Size add_cell(std::int64_t value);
  Size record(Action action, const Size& a, const Size& b, std::int64_t value);

  Guards guards_;
  Table inputs_;
  Table constants_;
  Table known_steps_;
};

inline Size operator+(const Size& a, const Size& b) {
  return Recorder::combine(Action::Add, a, b);
}
inline Size operator-(const Size& a, const Size& b) {
  return Recorder::combine(Action::Subtract, a, b);
}
inline Size operator*(const Size& a, const Size& b) {
  return Recorder::combine(Action::Multiply, a, b);
}
inline Size operator/(const Size& a, const Size& b) {
  return Recorder::combine(Action::Divide, a, b);
}
inline Size operator%(const Size& a, const Size& b) {
  return Recorder::combine(Action::Remainder, a, b);
}
inline Size larger(const Size& a, const Size& b) {
  return Recorder::combine(Action::Larger, a, b);
}
inline Size smaller(const Size& a, const Size& b) {
  return Recorder::combine(Action::Smaller, a, b);
}
inline bool operator==(const Size& a, const Size& b) {
  return Recorder::compare(Action::ExpectEqual, Action::ExpectUnequal, a, b);
}
inline bool operator<(const Size& a, const Size& b) {
  return Recorder::compare(Action::ExpectLess, Action::ExpectNotLess, a, b);
}
inline bool operator>(const Size& a, const Size& b) {
  return b < a;
}
inline bool operator<=(const Size& a, const Size& b) {
  return !(b < a);
}
inline bool operator>=(const Size& a, const Size& b) {
  return !(a < b);
}
inline Size& operator+=(Size& a, const Size& b) {
  return a = a + b;
}
inline Size& operator*=(Size& a, const Size& b) {
  return a = a * b;
}
inline Size magnitude(const Size& a) {
  return larger(a, 0 - a);
}

}  // namespace lazyfire::detail::ir
