#include <algorithm>
#include <optional>

#include "backend/cpu/interpreter/steps.h"
#include "backend/cpu/lanes.h"
#include "backend/cpu/math_library.h"
#include "jit/ir/expand/folds.h"

namespace lazyfire::detail::cpu_backend::interpreter {
namespace {

using ir::none;
using Kind = Step::Kind;

struct Typed {
  Register place;
  DType dtype = float64;
};
using Values = std::vector<Typed>;

// What a transcendental function comes to on this machine.
struct Recipe {
  std::optional<ir::Formula> formula;
  std::optional<ir::Formula> doubt;
  void* sleef;
};

// Needs the graph lock, as does making a program.
const Recipe& recipe_for(Op op, DType dtype) {
  static auto* const recipes = new std::array<std::optional<Recipe>, 2 * std::size(op_table)>;
  std::optional<Recipe>& recipe = (*recipes)[2 * static_cast<int>(op) + (dtype == float32 ? 1 : 0)];
  if (recipe) return *recipe;
  return recipe.emplace(Recipe{own_formula(op, dtype, host_target()), doubt_about_sleef(op, dtype),
                               find_math_function(sleef_symbol(op, dtype, host_target()))});
}

class Translator {
 public:
  explicit Translator(const ir::Stage& stage)
      : stage_(stage),
        lanes_outside_(stage.lanes_outside && stage.parallel > 0),
        values_(stage.code.size()),
        accumulator_of_(stage.code.size()) {}

  Steps run() {
    steps_.lists.resize(2);
    list_ = 1;
    add_items(stage_.blocks[0]);
    place_registers();
    return std::move(steps_);
  }

 private:
  // One that only one list writes and reads is free again after its last reader.
  struct Use {
    int list = none;
    int last_step = none;
    bool is_lasting = false;
    bool varies = false;
    int offset = none;
  };

  Register make_register(DType dtype, bool varies, bool is_lasting = false) {
    uses_.push_back({.is_lasting = is_lasting || !varies, .varies = varies});
    return {static_cast<int>(uses_.size()) - 1, static_cast<std::uint8_t>(itemsize(dtype)), varies};
  }

  void add(Step step) {
    std::vector<Step>& steps = steps_.lists[list_].steps;
    const auto note = [&](const Register& place) {
      if (place.size == 0) return;
      Use& use = uses_[place.offset];
      use.is_lasting |= use.list != none && use.list != list_;
      use.list = list_;
      use.last_step = static_cast<int>(steps.size());
    };
    note(step.out);
    for (std::size_t i = 0; i < step.operands.size(); ++i) {
      note(step.operands[i]);
      if (step.operands[i].varies) step.varying |= 1U << i;
    }
    steps.push_back(step);
    ++steps_.count;
  }

  Typed define(Step step, DType dtype, bool varies = false) {
    varies |= std::ranges::any_of(step.operands, &Register::varies);
    step.out = make_register(dtype, varies);
    add(step);
    return {step.out, dtype};
  }

  template <class Fill>
  int make_list(const Fill& fill) {
    const int outer = std::exchange(list_, static_cast<int>(steps_.lists.size()));
    steps_.lists.emplace_back();
    fill();
    return std::exchange(list_, outer);
  }

  Typed constant(DType dtype, std::uint64_t bits) {
    const int outer = std::exchange(list_, 0);
    const Typed value =
        define({.kind = Kind::Constant, .number = static_cast<std::int64_t>(bits)}, dtype);
    list_ = outer;
    return value;
  }
  Typed constant(const Scalar& number) { return constant(number.dtype(), words_of(number)[0]); }

  void copy(const Register& to, const Typed& from) {
    add({.out = to,
         .operands = {from.place},
         .primitive = find_primitive(Op::Copy, from.dtype, from.dtype)});
  }

  Typed compute(Op op, DType dtype, const Values& operands) {
    Step step{.primitive = find_primitive(op, operands.back().dtype, dtype)};
    if (step.primitive == nullptr) return transcendental(op, operands.front(), operands.back());
    for (std::size_t i = 0; i < operands.size(); ++i) step.operands.at(i) = operands[i].place;
    return define(step, dtype);
  }

  Values compute(const ir::Formula& formula, const Values& arguments) {
    return formula.apply(arguments, [&](const ir::Instruction& step, const Values& operands) {
      return step.op == Op::Constant ? constant(step.dtype, step.immediate)
                                     : compute(step.op, step.dtype, operands);
    });
  }

  Typed transcendental(Op op, const Typed& a, const Typed& b) {
    const DType dtype = a.dtype;
    const Recipe& recipe = recipe_for(op, dtype);
    Step call{.kind = Kind::Library, .operands = {a.place, b.place}, .function = recipe.sleef};
    if (recipe.formula) {
      const Typed value = compute(*recipe.formula, {a})[0];
      if (!recipe.formula->limit) return value;
      const Typed limit = constant(Scalar(*recipe.formula->limit).cast(dtype));
      call.operands[2] = value.place;
      call.operands[3] = compute(Op::Less, bool_, {limit, compute(Op::Abs, dtype, {a})}).place;
      return define(call, dtype);
    }
    const Typed value = define(call, dtype);
    if (!recipe.doubt) return value;
    const Typed doubtful = compute(*recipe.doubt, {a, value})[0];
    return define({.kind = Kind::FullRange,
                   .operands = {a.place, b.place, value.place, doubtful.place},
                   .number = static_cast<std::int64_t>(op)},
                  dtype);
  }

  Values lasting_like(const std::vector<Scalar>& numbers, std::vector<Register>& places) {
    Values values;
    for (const Scalar& number : numbers) {
      places.push_back(make_register(number.dtype(), true, true));
      values.push_back({places.back(), number.dtype()});
    }
    return values;
  }

  void update(const Values& fields, const ir::Formula& formula, const Values& more) {
    Values arguments = fields;
    arguments.insert(arguments.end(), more.begin(), more.end());
    const Values results = compute(formula, arguments);
    for (std::size_t i = 0; i < fields.size(); ++i) copy(fields[i].place, results[i]);
  }

  // Returns the fields. What comes in is like them, unless it is `given`.
  Values make_state(FoldState& state, const ir::Fold& fold, const Values& given = {}) {
    Values fields = lasting_like(fold.start, state.fields);
    const Values incoming = given.empty() ? lasting_like(fold.start, state.incoming) : given;
    const Values other = lasting_like(fold.start, state.other);
    state.neutral = words_of(fold.start[0])[0];
    state.reset = make_list([&] {
      for (std::size_t i = 0; i < fields.size(); ++i)
        copy(fields[i].place, constant(fold.start[i]));
    });
    state.take = make_list([&] { update(fields, fold.take, incoming); });
    state.merge = make_list([&] { update(fields, fold.merge, other); });
    return fields;
  }

  int add_accumulator(ir::Fold fold, int width, const ir::Instruction* sum = nullptr) {
    Running running;
    running.width = width;
    Values fields = make_state(running.first, fold);
    running.last = running.first;
    if (sum != nullptr) {
      const Values runs = fields;
      fold = ir::accurate_sum(sum->dtype, true);
      running.last = {};
      fields = make_state(running.last, fold, runs);
      running.carry = make_list([&] {
        update(fields, fold.take, runs);
        copy(runs[0].place, constant(sum->dtype, 0));
      });
    }
    running.result_list =
        make_list([&] { running.result = compute(fold.result, fields)[0].place; });
    uses_[running.result.offset].is_lasting = true;
    steps_.accumulators.push_back(std::move(running));
    return static_cast<int>(steps_.accumulators.size()) - 1;
  }

  bool has_lanes(const ir::Block& block) const {
    return lanes_outside_ ? block.loop == stage_.parallel : is_innermost(block);
  }

  bool folds_vectors(const ir::Block& block, int reduction) const {
    return std::ranges::any_of(block.items, [&](ir::Block::Item item) {
      if (item.block != none) return folds_vectors(stage_.blocks[item.block], reduction);
      return item.instruction == reduction && has_lanes(block);
    });
  }

  void start_fold(int id, int width) {
    const ir::Instruction& fold = stage_.code[id];
    accumulator_of_[id] = add_accumulator(ir::fold_of(stage_, fold), lanes_outside_ ? 0 : width,
                                          ir::is_float_sum(fold) ? &fold : nullptr);
    add({.kind = Kind::Reset, .number = accumulator_of_[id]});
  }

  void add_block(const ir::Block& block) {
    for (const int id : block.reductions) {
      start_fold(id, folds_vectors(block, id) ? choose_width(stage_, host_target()) : 1);
    }
    for (const ir::Block::Item item : block.items) {
      if (item.block == none && stage_.code[item.instruction].op == Op::Scan) {
        start_fold(item.instruction, 1);
      }
    }
    const int outer_lane_loop = lane_loop_;
    if (has_lanes(block)) lane_loop_ = block.loop;
    const int body = make_list([&] { add_items(block); });
    lane_loop_ = outer_lane_loop;
    steps_.lists[body].loop = block.loop;
    steps_.lists[body].has_lanes = has_lanes(block);
    add({.kind = Kind::Loop, .number = body});
    for (const int id : block.reductions) {
      values_[id] = define({.kind = Kind::Finish, .number = accumulator_of_[id]},
                           stage_.code[id].dtype, lanes_outside_);
    }
  }

  Step step_for(Kind kind, const ir::Instruction& instruction, std::int64_t number = 0) const {
    Step step{.kind = kind, .number = number, .instruction = &instruction};
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      if (instruction.operands[i] != none)
        step.operands[i] = values_[instruction.operands[i]].place;
    }
    return step;
  }

  void add_items(const ir::Block& block) {
    std::vector<Step> scatters;
    for (const ir::Block::Item item : block.items) {
      if (item.block != none) {
        add_block(stage_.blocks[item.block]);
      } else if (const auto& store = stage_.code[item.instruction];
                 store.op == Op::Store && store.operands[1] != none) {
        const int folding = store.combine == Op::Copy
                                ? none
                                : add_accumulator(ir::plain_fold(store.combine, store.dtype), 1);
        scatters.push_back(step_for(Kind::Store, store, folding));
      } else {
        add_instruction(item.instruction);
      }
    }
    if (scatters.empty()) return;
    const int stores = make_list([&] {
      for (const Step& store : scatters) add(store);
    });
    add({.kind = Kind::Scatter, .number = stores});
  }

  void add_instruction(int id) {
    const ir::Instruction& instruction = stage_.code[id];
    const DType dtype = instruction.dtype;
    Typed& value = values_[id];
    switch (instruction.op) {
      case Op::Constant: value = constant(dtype, instruction.immediate); break;
      case Op::Argument:
        value = define({.kind = Kind::Argument, .number = instruction.immediate}, dtype);
        break;
      case Op::Iota:
      case Op::Load: {
        const auto& terms = stage_.accesses[instruction.access].terms;
        value = define(step_for(instruction.op == Op::Iota ? Kind::Iota : Kind::Load, instruction),
                       dtype, std::ranges::count(terms, lane_loop_, &ir::Term::loop) > 0);
        break;
      }
      case Op::Store: add(step_for(Kind::Store, instruction)); break;
      case Op::Reduce: add(step_for(Kind::Fold, instruction, accumulator_of_[id])); break;
      case Op::Scan:
        value = define(step_for(Kind::Scan, instruction, accumulator_of_[id]), dtype,
                       lane_loop_ != none);
        break;
      default: {
        operands_.clear();
        for (const int operand : instruction.operands) {
          if (operand != none) operands_.push_back(values_[operand]);
        }
        value = compute(instruction.op, dtype, operands_);
      }
    }
  }

  // The extra cache line keeps registers from competing for the same sets.
  int new_offset(bool varies) {
    return std::exchange(steps_.bytes, steps_.bytes + (varies ? 8 * most_lanes + 64 : 8 * group));
  }

  void place(Register& place) {
    if (place.size == 0) return;
    Use& use = uses_[place.offset];
    if (use.offset == none) use.offset = new_offset(use.varies);
    place.offset = use.offset;
  }

  void place_registers() {
    for (List& list : steps_.lists) {
      std::vector<int> free;
      for (int position = 0; position < std::ssize(list.steps); ++position) {
        Step& step = list.steps[position];
        if (step.out.size > 0 && !uses_[step.out.offset].is_lasting && !free.empty()) {
          uses_[step.out.offset].offset = free.back();
          free.pop_back();
        }
        place(step.out);
        for (Register& operand : step.operands) {
          if (operand.size == 0) continue;
          Use& use = uses_[operand.offset];
          place(operand);
          if (use.is_lasting || use.last_step != position) continue;
          free.push_back(use.offset);
          use.last_step = none;
        }
      }
    }
    for (Running& running : steps_.accumulators) {
      place(running.result);
      for (FoldState* state : {&running.first, &running.last}) {
        for (auto* places : {&state->fields, &state->incoming, &state->other}) {
          for (Register& each : *places) place(each);
        }
      }
    }
  }

  const ir::Stage& stage_;
  const bool lanes_outside_;
  Steps steps_;
  std::vector<Use> uses_;
  Values values_;  // by instruction
  Values operands_;
  std::vector<int> accumulator_of_;
  int list_ = 0;
  int lane_loop_ = none;
};

}  // namespace

Steps translate(const ir::Stage& stage) {
  return Translator(stage).run();
}

}  // namespace lazyfire::detail::cpu_backend::interpreter
