// A nest in the loop IR, for one set of types, with all that its frames and exits mean.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "jit/ir/nest.h"
#include "loops/recipe.h"
#include "loops/scene.h"

namespace lazyfire::detail::loops {

/// An array statement over more elements than this gains nothing from being inside a nest.
inline constexpr std::int64_t most_statement_elements = 1 << 16;

/// A nest runs the outermost loop's positions from `First` up to `End`.
enum RangeSlot : std::uint8_t { First = ir::Nest::FixedSlots, End, FreeSlots };

struct Translation {
  /// Each assignment also goes to the frame, so an exit has nothing to save. The tag there stays
  /// zero until the first.
  struct Variable {
    int slot = ir::none;
    std::vector<int> items;  ///< the variables with a Tuple's items
    bool may_be_array = false;
  };

  /// The loop's own function comes first, and then each call that was written out in place.
  struct Scope {
    int function = ir::none;  ///< an input
    const Function* code = nullptr;
    std::map<std::string, int> variables;
  };

  struct Input {
    std::vector<Type> accepted;
    int slot = ir::none;
    bool is_written = false;
    bool draws = false;
    bool appends = false;  ///< to a list, which no other input may be

    /// The axes along which every access goes to the outermost loop's `Counter`.
    unsigned owned_axes = ~0U;
  };

  /// A statement under way. It is run again from its start, so the calls in it that had effects are
  /// not: their results are in these variables.
  struct Progress {
    int statement = 0;
    std::map<int, int> finished_calls = {};
  };

  /// A loop or a call that is under way.
  struct Level {
    const Syntax* syntax;
    int position = ir::none;         ///< a For's slot with the current item's position
    std::vector<int> operands = {};  ///< the variables with what an inner For iterates over
    bool has_item = false;           ///< whether its header is done
    int scope = ir::none;            ///< of a call
    Progress caller = {};
  };

  /// Where the interpreter takes over.
  struct Exit {
    std::vector<Level> levels;  ///< from the outermost loop
    Progress progress;
    int line;
    std::string reason;
  };

  /// Lets other threads and signal handlers run, and fails if the nest has to stop.
  struct Pause {};

  /// Calls an input with the values of variables.
  struct Foreign {
    static constexpr std::size_t most_arguments = 4;

    int callee;
    std::vector<int> arguments;
    Type type;
    int result;  ///< a slot
  };

  /// Gives the address and the owner of a temporary, in `slot` and the next. `slot` has its size.
  struct Allocate {
    DType dtype;
    int slot;
  };

  using Service = std::variant<Pause, Foreign, Allocate, Recipe>;

  /// The index that tells the outermost loop's iterations apart is `start + position * step` if it
  /// iterates over this input, a range, and otherwise the position.
  int counter_range = ir::none;

  /// If not empty, the nest cannot be compiled for these inputs.
  std::string refusal;
  int refused_line = 0;

  ir::Nest nest;
  int slot_count = 0;
  std::vector<Type> types;  ///< by tag
  std::vector<Variable> variables;
  std::vector<Scope> scopes;
  std::map<int, Input> inputs;
  std::vector<Exit> exits;
  std::vector<Service> services;
  std::map<int, std::uint64_t> constants;     ///< by slot
  std::map<int, const LoopFacts*> handovers;  ///< by slot
  std::vector<int> variable_of_register;

  bool carries_nothing = false;
  bool needs_interpreter = false;  ///< for a call or a draw, so no other thread can run it
  bool has_array_statements = false;
  bool uses_default_device = false;  ///< for a new array
};

/// `loop` is a For or a While, and outlives the result.
Translation translate(const Syntax& loop, Scene& scene);

}  // namespace lazyfire::detail::loops
