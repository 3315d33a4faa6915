// What a nest's names stand for, which only the interpreter knows.
#pragma once

#include <cstdint>
#include <string>

#include "lazyfire/dims.h"
#include "loops/syntax.h"

namespace lazyfire::detail::loops {

inline constexpr int highest_rank = 6;
inline constexpr int longest_tuple = 16;

/// In a frame, an object is a tag, which numbers its type, and then these words:
///
///   Python, NumPy   the number
///   Array           the ArrayWords
///   Range           start, stop and step
///   Object          for a random draw, the address of its bit generator
///
/// A Tuple's items are objects of their own.
struct Type {
  enum class Kind : std::uint8_t {
    Unbound,
    Nothing,
    Python,
    NumPy,
    Array,
    Range,
    Tuple,
    Object,
    DataType
  };

  Kind kind = Kind::Unbound;
  DType dtype = int64;    ///< of Python's numbers: bool, int64, float64 or complex128
  int rank = 0;           ///< or a Tuple's length
  bool is_numpy = false;  ///< an Array that is NumPy's own
  bool is_list = false;   ///< a Tuple that is really a list
  int input = -1;         ///< the input that an Object is, or a Tuple if it is one

  bool is_number() const { return kind == Kind::Python || kind == Kind::NumPy; }
  friend bool operator==(const Type&, const Type&) = default;
};

/// The owner is twice the number of an input or of a temporary, plus one for that very object. The
/// strides, in elements, follow the extents.
enum ArrayWord : std::uint8_t { Address, Owner, Extents };
inline constexpr int slots_per_object = 1 + Extents + 2 * highest_rank;

inline char* pointer_in(std::uint64_t word) {
  return reinterpret_cast<char*>(word);
}

/// Of the array with these words, from its own address.
inline Layout layout_in(const std::uint64_t* words, std::ptrdiff_t rank) {
  const auto* extents = reinterpret_cast<const std::int64_t*>(words + Extents);
  return {{extents, extents + rank}, {extents + rank, extents + 2 * rank}, 0};
}

/// How to find an input: from the running frame, or from an earlier input.
struct Path {
  enum class Step : std::uint8_t {
    Variable,   ///< `name`, as the loop sees it
    Operand,    ///< what the loop iterates over: operand `index` of its Walks, in prefix order
    Helper,     ///< the interpreter's own operator for the ufunc `name`
    Attribute,  ///< `name`, if looking it up runs none of the program's code
    Outer,      ///< the global or free variable `name` of a function
    Default,    ///< of a function's parameter, `index` counting back from the last
    Receiver,   ///< of a bound method
    Item,       ///< `index`, of a tuple or a list
  };

  Step step;
  int parent = -1;
  std::string name = {};
  int index = 0;

  friend bool operator==(const Path&, const Path&) = default;
};

struct Callee {
  /// Such as "len", "math.sin", "ufunc.add", "array.sum", "dtype.int8" or "draw.normal". Empty for
  /// the program's own functions, and for what is unknown.
  std::string meaning;
  bool is_numpy = false;      ///< rather than our function of that name
  std::uint64_t address = 0;  ///< of the C function that makes a draw
  const Function* function = nullptr;
  bool has_receiver = false;
};

/// Whatever a translation asks here becomes part of the guard on its use.
class Scene {
 public:
  virtual ~Scene() = default;

  /// The input's number, the same each time.
  virtual int find(const Path& path) = 0;
  virtual Type type_of(int input) = 0;
  virtual const Callee& callee(int input) = 0;

  /// Whether this variable of a function or a module may be the loop's variable of that name.
  virtual bool is_shared_with_loop(int owner, const std::string& name) = 0;

  /// For messages: "`f`, of type list", say.
  virtual std::string describe(int input) = 0;

  /// Whether Python turns a real operand into a complex number, as it did before 3.14.
  bool promotes_reals = true;
};

}  // namespace lazyfire::detail::loops
