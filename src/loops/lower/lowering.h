// From syntax to the loop IR, by running the program on types.
//
// Three rules keep the meaning:
//   - A statement makes all its checks before it has any effect. If one fails, the nest exits, and
//     the interpreter runs that statement: so it, not we, raises errors and widens integers.
//   - What cannot be translated is such an exit too.
//   - A variable has a set of types at each point. The whole nest is translated again until the
//   sets
//     at the heads of its loops, and all else that is learnt on the way, have stopped growing.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "lazyfire/reduction.h"
#include "loops/lower/value.h"
#include "loops/translation.h"
#include "ops/ufunc/row.h"

namespace lazyfire::detail::loops {

class Lowering {
 public:
  Lowering(const Syntax& loop, Scene& scene) : root_(loop), scene_(scene) {}
  Translation run();

 private:
  using Kind = Type::Kind;
  using Step = ir::Step::Kind;
  using Form = Syntax::Kind;
  using Items = std::vector<Item>;
  using Values = std::vector<Value>;

  using TypeSet = std::uint64_t;  ///< with a bit for each tag

  /// The types of the variables; one that is missing is unbound. There is none in dead code.
  using Types = std::map<int, TypeSet>;
  using Flow = std::optional<Types>;

  /// What all passes have learnt of a variable.
  struct Lore {
    bool is_published = false;
    bool was_read = false;  ///< in this pass
    std::optional<Provenance> from = {};
  };

  /// A Scope step that is being written.
  struct Label {
    int number;
    Flow arrivals = {};
  };

  struct Statement {
    Translation::Progress progress;
    int line = 0;
    std::map<std::string, int> exits = {};                        ///< by reason, for this progress
    std::vector<std::weak_ptr<const Expression>> unchecked = {};  ///< their shapes may not fit
    bool has_read = false;                                        ///< from an array
    bool rehearses = false;  ///< its stores make their checks and nothing else
  };

  /// The loop's own function or a call in it.
  struct Activation {
    int scope = 0;
    const Function* function = nullptr;
    Label* on_return = nullptr;
    int result = ir::none;
    Label* on_break = nullptr;
    Label* on_continue = nullptr;
  };

  struct Effects {
    bool writes = false;
    bool calls_out = false;  ///< to draw or to append
  };

  struct Arguments {
    const Syntax& call;
    bool follows_read;  ///< of an array, earlier in the statement
    Values positional = {};
    std::map<std::string, Value> keywords = {};
  };

  /// One item of a subscript.
  struct Index {
    enum class Kind : std::uint8_t { Integer, Slice, NewAxis, Ellipsis, Positions };
    Kind kind;
    std::optional<Word> start = {};  ///< or the integer
    std::optional<Word> stop = {};
    std::optional<Word> step = {};
    bool is_counter = false;
    bool is_in_tuple = false;
    std::optional<Item> positions = {};
  };
  using Subscript = std::vector<Index>;

  // variables.cpp
  int tag_of(const Type& type);
  int new_slots(int count);
  int new_variable(bool is_published);
  int variable_named(const std::string& name);
  int hidden_variable(const Syntax& owner, int number);
  int register_of(int variable, int tag, int word, DType dtype);
  void set(int variable, const Value& value, bool publishes = true, std::size_t first = 0);
  void set_item(int variable, const Item& item, bool publishes);
  void set_register(int variable, int tag, int word, const Word& value);
  void learn_provenance(int variable, const Provenance& from);
  void forget(int variable);
  Value get(int variable);
  Value get_named(int variable, const std::string& name);
  std::optional<Path> path_of(const std::string& name);
  Value read_name(const std::string& name);
  Value read_input(const Path& path);
  Translation::Input& guard(int input);
  Item fetch_input(int input, const Type& type);
  void enter_variable(const std::string& name);
  std::string describe(const Item& item);

  // flow.cpp
  static void merge(Flow& into, const Flow& other);
  void exit(const std::string& reason);
  void check(const Word& holds, const std::string& reason);
  void attempt(FunctionRef<void()> write);
  void branch(const Word& condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  Value choose(const Word& condition, FunctionRef<Value()> then, FunctionRef<Value()> otherwise);
  Value each(const Value& value, FunctionRef<Value(const Item&)> use, std::size_t first = 0);
  Value each(const Values& values, FunctionRef<Value(const Items&)> use, const Items& chosen = {});
  Word word_of(const Value& value, FunctionRef<Word(const Item&)> convert);
  void within(Label& label, FunctionRef<void()> write);
  void leave(Label& label);
  void require_flow() const;
  Word service(Translation::Service work);
  void serve(Translation::Service work, const std::string& failure);
  void count(const Word& end, FunctionRef<void(const Word&)> body);

  // statements.cpp
  void run_pass();
  void block(const Syntax& statements);
  void statement(const Syntax& syntax);
  void assign(const Syntax& target, const Value& value);
  void assign_all(const Syntax& syntax);
  void update(const Syntax& syntax);
  Values unpack(const Value& value, std::size_t count);

  // iteration.cpp
  void loop(const Syntax& syntax);
  void iterate(const Syntax& syntax);
  void repeat(Translation::Level level, const std::vector<Word>& bounds,
              FunctionRef<void(const Word& position)> header);
  void collect_operands(const Syntax& iterable, Values& operands, bool are_inputs);
  Word walk_length(const Syntax& iterable, const Value*& operand);
  Value walk_item(const Syntax& iterable, const Value*& operand, const Item& position);
  Word length_of(const Item& sequence);
  Value item_of(const Item& sequence, const Item& position);

  // expressions.cpp
  Value evaluate(const Syntax& syntax);
  Word test(const Syntax& syntax);
  Word truth(const Value& value);
  Value logical(const Syntax& syntax, std::size_t first);
  Value compare(const Syntax& syntax, const Value& left, std::size_t next);
  Value operate(const std::string& name, const Values& operands);
  Value attribute(const Item& object, const std::string& name);
  Value pick(const Item& tuple, const Word& index, int first = 0);
  static Item tuple_of(Values items);

  // numbers.cpp
  Value number_operator(const UfuncRow& row, const Items& operands);
  Value python_operator(const UfuncRow& row, const Item& a, const Item& b);
  Value python_unary(const UfuncRow& row, const Item& x);
  Value integer_operator(const UfuncRow& row, const Word& a, const Word& b);
  Word integer_power(const Word& base, const Word& exponent);
  Value complex_operator(const UfuncRow& row, const Item& a, const Item& b);
  Value numpy_operator(const UfuncRow& row, const Items& operands);
  Item number_ufunc(const UfuncRow& row, const Items& operands);
  Word float_power(const Word& base, const Word& exponent);
  Word as_operand(const Item& number, DType dtype);
  Word as_element(const Item& number, DType dtype);
  Word as_integer(const Item& number);
  Word fitted(const Word& number, DType dtype);
  Word exact_float(const Word& integer);
  Word finite(const Word& result);
  Word native(std::uint64_t function, DType result, const std::vector<Word>& arguments);
  Item foreign(int callee, const Items& arguments, const Type& type);
  Item interpreted(const UfuncRow& row, const Items& operands, const Type& type);
  static DType common_type(const UfuncRow& row, const Items& operands);

  // subscripts.cpp
  Subscript subscript(const Syntax& syntax);
  void add_index(const Item& item, Subscript& indices);
  Word wrapped(const Word& index, const Word& extent);
  void take_slice(const Index& slice, Word& first, Word& extent, Word& stride);
  Item view(const Item& array, const Subscript& indices);
  Value read_part(const Item& object, const Subscript& indices);
  void write_part(const Item& object, const Subscript& indices, const Item& value);
  Item gather(const Item& array, const Item& positions);
  void scatter(const Item& array, const Item& positions, const Item& value);
  Word load(const Item& array, const Word& position);
  void store(const Item& array, const Word& position, const Word& element);
  Item allocate(DType dtype, const std::vector<Word>& shape, bool is_numpy);
  void touch(const Item& array, bool writes);
  void note_effects(Effects effects);

  // arrays.cpp
  Item pending(Expression expression, bool is_numpy);
  Item in_memory(const Item& item);
  Value in_memory(const Value& value);
  Item filled(const Word& element, std::vector<Word> shape, bool is_numpy);
  Item array_ufunc(const UfuncRow& row, Items operands, bool is_numpy);
  Item product(const Items& operands, bool is_numpy);
  void write_array(const Item& target, const Item& value);
  void update_array(const Item& target, const std::string& name, const Item& operand);
  int add_part(Recipe& recipe, std::vector<Word>& layouts, const Item& item);
  void cook(Recipe recipe, const Item& value, const Item* target);
  static bool has_numpys_bits(const UfuncRow& row, DType dtype);
  static bool are_numpy(const Items& operands);

  // calls.cpp
  Value call(const Syntax& syntax);
  Value append(const Syntax& call);
  Value call_object(const Item& function, Arguments arguments);
  Value call_function(int input, const Callee& callee, Arguments& arguments);
  void require_no_unchecked(const Values& arguments) const;
  Value logged(const Syntax& call, const Value& result);
  Value builtin(int input, const std::string& name, const Items& operands);
  Value extreme(const std::string& comparison, const Values& candidates);
  Item math(int input, const std::string& name, const Items& operands);
  Item draw(int input, const Callee& callee, const Items& operands);
  Value call_ufunc(int input, const Callee& callee, const Items& operands);

  // array_calls.cpp
  Value array_function(const std::string& name, Arguments& arguments, bool is_numpys);
  Value method(const Item& object, const std::string& name, Arguments arguments);
  Item fold(const std::string& name, const Item& array, const Axes& axes, bool keepdims,
            bool is_numpy);
  Item selection(const std::string& name, Items operands, bool is_numpy);
  Item create(const std::string& name, const Items& operands, std::optional<DType> dtype,
              bool is_numpy);
  Item array_of(const Item& items, std::optional<DType> dtype, bool is_numpy);
  static DType dtype_named(std::string_view meaning);
  DType dtype_in(const Value& value);

  const Syntax& root_;
  Scene& scene_;
  Translation out_;

  // What lasts from pass to pass.
  bool has_learnt_ = false;
  std::set<std::string> assigned_names_;
  std::set<std::string> entering_names_;  ///< those whose value from before the nest may be read
  std::vector<Lore> lore_;
  std::map<std::tuple<int, const Syntax*, int>, int> hidden_;  ///< variables, by scope and owner
  std::map<std::pair<int, const Syntax*>, Flow> heads_;
  std::map<std::tuple<int, const Syntax*, int>, int> scopes_;
  std::vector<Effects> effects_;  ///< by scope

  // The current pass.
  Builder code_;
  Builder::Steps prologue_;
  Flow flow_;
  Statement statement_;
  Activation activation_;
  std::vector<Translation::Level> levels_;
  std::map<std::tuple<int, int, int>, int> registers_;
  std::map<int, Item> fetched_;
  int labels_ = 0;
  Refusal last_refusal_;
};

}  // namespace lazyfire::detail::loops
