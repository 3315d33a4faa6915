#include "backend/cpu/codegen/emitter.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "backend/cpu/codegen/accumulator.h"
#include "backend/cpu/codegen/arithmetic.h"
#include "backend/cpu/codegen/elements.h"
#include "backend/cpu/codegen/tiles.h"
#include "backend/cpu/codegen/tuning.h"
#include "backend/cpu/lanes.h"

namespace lazyfire::detail::cpu_backend {
namespace {

using ir::Block;
using ir::Instruction;
using ir::none;

bool is_scatter(const Instruction& instruction) {
  return instruction.op == Op::Store && instruction.operands[1] != none;
}

class StageEmitter {
 public:
  StageEmitter(Writer& out, const ir::Stage& stage, bool is_stoppable, int run_length)
      : out_(out),
        stage_(stage),
        is_stoppable_(is_stoppable),
        run_length_(run_length),
        width_(choose_width(stage, out.target())),
        variables_(stage.loops.size()),
        values_(stage.code.size()),
        accumulators_(stage.code.size()) {}

  void run(const std::string& symbol) {
    // Arguments are read before any loop, since LLVM cannot know that no store changes them.
    for (const ir::Access& access : stage_.accesses) {
      bases_.push_back(word("%arguments", access.base));
      std::vector<Value>& strides = strides_.emplace_back();
      for (const ir::Term& term : access.terms) {
        const Value factor = Writer::index(term.factor);
        strides.push_back(term.slot == none ? factor
                                            : times(word("%arguments", term.slot), factor));
      }
    }
    for (int loop = 0; loop < std::ssize(stage_.loops); ++loop) ranges_.push_back(range_of(loop));
    if (is_stoppable_) {
      stop_flag_ = out_.define("inttoptr {} to ptr", word("%ranges", StopFlag).typed());
    }
    if (stage_.scatters) {
      page_mask_ = word("%ranges", PageMask);
      page_owner_ = word("%ranges", PageOwner);
      spare_element_ = out_.variable(Writer::index(0)).address;
    }
    emit_items(stage_.blocks[0]);
    if (streams()) out_.line("fence seq_cst");  // or other cores might not see the stores yet
    out_.finish_function(symbol, "ptr %arguments, ptr %ranges");
  }

 private:
  struct Range {
    Value begin = Writer::index(0);
    Value end;
    Value chunk = {};
  };

  Value word(const std::string& array, std::int64_t slot, DType dtype = int64) {
    return load_elements(out_, {advance(out_, array, int64, Writer::index(slot)), dtype}, {});
  }

  Value times(const Value& a, const Value& b) {
    return b.name == "1" ? a : out_.binary("mul", a, b);
  }

  Value plus(const Value& a, const Value& b) {
    return a.name == "0" ? b : out_.binary("add", a, b);
  }

  Range range_of(int loop) {
    if (loop == 0) return {};
    if (loop <= stage_.parallel)
      return {word("%ranges", 2 * loop - 2), word("%ranges", 2 * loop - 1)};
    Range range{.end = word("%arguments", stage_.loops[loop].extent)};
    if (stage_.loops[loop].chunk != none)
      range.chunk = word("%arguments", stage_.loops[loop].chunk);
    return range;
  }

  bool has_lanes(const Block& block) const {
    if (width_ == 1) return false;
    if (stage_.lanes_outside) return block.loop == stage_.parallel;
    return is_innermost(block);
  }

  // Whether `reduction` folds in a vector loop at or below `block`.
  bool folds_vectors(const Block& block, int reduction) const {
    return std::any_of(block.items.begin(), block.items.end(), [&](Block::Item item) {
      if (item.block != none) return folds_vectors(stage_.blocks[item.block], reduction);
      return item.instruction == reduction && has_lanes(block);
    });
  }

  void emit_block(const Block& block) {
    for (const int id : block.reductions) {
      const int lanes = folds_vectors(block, id) ? width_ : lanes_.count;
      accumulators_[id] =
          std::make_unique<Accumulator>(out_, stage_, stage_.code[id], lanes, run_length_);
    }
    for (const Block::Item item : block.items) {
      if (item.block != none || stage_.code[item.instruction].op != Op::Scan) continue;
      accumulators_[item.instruction] =
          std::make_unique<Accumulator>(out_, stage_, stage_.code[item.instruction], lanes_.count);
    }
    emit_loop(block);
    for (const int id : block.reductions)
      values_[id] = accumulators_[id]->finish(lanes_.count == 1);
  }

  void emit_loop(const Block& block) {
    Range range = ranges_[block.loop];
    if (stage_.loops[block.loop].chunk != none) {
      range.begin = times(variables_[1], range.chunk);
      range.end = compute(out_, Op::Minimum, int64, {range.end, plus(range.begin, range.chunk)});
    }
    const Variable next = out_.variable(range.begin);
    const auto goes_on = [&] { return is_below(next, range.end); };
    if (!has_lanes(block)) return out_.loop_while(goes_on, [&] { emit_iteration(block, next, 1); });
    if (!runs_in_stretches(block)) return emit_vectors(block, next, range.end);
    stretched_loop_ = block.loop;
    out_.loop_while(goes_on, [&] {
      variables_[block.loop] = out_.load(next);
      const Value end = begin_stretch(block, range.end);
      emit_vectors(block, next, end);
      out_.store(next, end);
    });
    stretched_loop_ = none;
  }

  Value is_below(const Variable& next, const Value& limit) {
    return out_.compare("icmp slt", out_.load(next), limit);
  }

  void emit_iteration(const Block& block, const Variable& next, int step) {
    if (is_stoppable_) out_.return_if_set(stop_flag_);
    variables_[block.loop] = out_.load(next);
    emit_items(block);
    out_.store(next, out_.binary("add nsw", variables_[block.loop], Writer::index(step)));
  }

  void emit_vectors(const Block& block, const Variable& next, const Value& end) {
    lane_loop_ = block.loop;
    lanes_.count = width_;
    const Value whole_end = out_.binary("sub", end, Writer::index(width_ - 1));
    out_.loop_while([&] { return is_below(next, whole_end); },
                    [&] { emit_iteration(block, next, width_); });
    out_.when(is_below(next, end), [&] {
      lanes_.live = out_.binary("sub", end, out_.load(next));
      lanes_.mask = out_.compare("icmp slt", Writer::lane_numbers({int32, width_}),
                                 out_.convert("trunc", *lanes_.live, int32));
      emit_iteration(block, next, width_);
    });
    lane_loop_ = none;
    lanes_ = {};
  }

  // A scan's carry allows no partial vector before the last, and nor does the order of a sum.
  bool runs_in_stretches(const Block& block) const {
    bool steps = streams();
    for (const Block::Item item : block.items) {
      if (item.block != none) continue;
      const Instruction& instruction = stage_.code[item.instruction];
      if (instruction.op == Op::Scan || ir::is_float_sum(instruction)) return false;
      steps |= steps_along(item.instruction, block.loop);
    }
    return steps;
  }

  // All the stores of a streaming stage are aligned alike.
  int stream_alignment() const { return std::min(width_ * itemsize(stage_.code.back().dtype), 64); }
  bool streams() const { return streams_results(stage_) && width_ > 1 && stream_alignment() >= 16; }

  Value end_of_unaligned(const Block& block, const Value& end) {
    const Instruction& store = stage_.code.back();
    const Value address =
        out_.value({}, "ptrtoint ptr {} to i64", locate(store, store.immediate).first);
    const Value bytes = out_.binary("and", out_.binary("sub", Writer::index(0), address),
                                    Writer::index(stream_alignment() - 1));
    const Value elements = out_.binary("udiv", bytes, Writer::index(itemsize(store.dtype)));
    return out_.select(out_.compare("icmp eq", bytes, Writer::index(0)), end,
                       plus(variables_[block.loop], elements));
  }

  // Whether this is a Step of `loop` whose counter goes up by one with it.
  bool steps_along(int id, int loop) const {
    const Instruction& step = stage_.code[id];
    if (step.op != Op::Step || step.loop != loop) return false;
    const Instruction& counter = stage_.code[step.operands[0]];
    return counter.op == Op::Iota && counter.loop == loop &&
           stage_.accesses[counter.access].terms.back() == ir::Term{.loop = loop} &&
           stage_.code[step.operands[1]].loop == 0 && stage_.code[step.operands[2]].loop == 0;
  }

  // A vector loop runs from one step to the next, so that each is a scalar and a rotated operand is
  // loaded as whole vectors. Computes them for the stretch that starts here, and returns its end.
  // A stretch also ends where a streamed output becomes aligned.
  Value begin_stretch(const Block& block, Value end) {
    if (streams()) end = compute(out_, Op::Minimum, int64, {end, end_of_unaligned(block, end)});
    for (const Block::Item item : block.items) {
      if (item.block != none || !steps_along(item.instruction, block.loop)) continue;
      const auto& operands = stage_.code[item.instruction].operands;
      const Value counter = emit_iota(stage_.code[operands[0]]);
      const Value& seam = values_[operands[1]];
      values_[item.instruction] =
          compute(out_, Op::Step, int64, {counter, seam, values_[operands[2]]});
      const Value crossing = plus(variables_[block.loop], out_.binary("sub", seam, counter));
      end = out_.select(out_.compare("icmp slt", counter, seam),
                        compute(out_, Op::Minimum, int64, {crossing, end}), end);
    }
    return end;
  }

  void emit_items(const Block& block) {
    std::vector<const Instruction*> scatters;
    for (const Block::Item item : block.items) {
      if (item.block != none) {
        emit_block(stage_.blocks[item.block]);
        continue;
      }
      const Instruction& instruction = stage_.code[item.instruction];
      if (is_scatter(instruction)) {
        scatters.push_back(&instruction);
      } else if (!steps_along(item.instruction, stretched_loop_)) {
        emit_instruction(item.instruction, block);
      }
    }
    if (scatters.empty()) return;
    if (scatters_runs(stage_)) return emit_run(*scatters[0]);
    if (lanes_.count == 1) return emit_scatters(scatters, Writer::index(0));
    for_each_live_lane(out_, lanes_, [&](const Value& lane) { emit_scatters(scatters, lane); });
  }

  void emit_instruction(int id, const Block& block) {
    const Instruction& instruction = stage_.code[id];
    std::vector<Value> operands;
    for (const int operand : instruction.operands) {
      if (operand != none) operands.push_back(values_[operand]);
    }
    const DType dtype = instruction.dtype;
    Value& result = values_[id];
    switch (instruction.op) {
      case Op::Constant: result = out_.constant({dtype}, instruction.immediate); break;
      case Op::Argument: result = word("%arguments", instruction.immediate, dtype); break;
      case Op::Iota: result = emit_iota(instruction); break;
      case Op::Load: result = emit_load(instruction, block); break;
      case Op::Store: emit_store(instruction, block); break;
      case Op::Reduce: return accumulators_[id]->fold(operands, lanes_);
      case Op::Scan: result = accumulators_[id]->scan(operands[0], lanes_.count); break;
      default: result = compute(out_, instruction.op, dtype, std::move(operands));
    }
  }

  // The elements from an access's base to lane 0, without the immediate. Fills in the lane stride.
  Value position(int access, Elements& elements) {
    const std::vector<ir::Term>& terms = stage_.accesses[access].terms;
    Value sum = Writer::index(0);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sum = plus(sum, times(variables_[terms[i].loop], strides_[access][i]));
      if (terms[i].loop != lane_loop_) continue;
      elements.stride = strides_[access][i];
      elements.known_stride = terms[i].slot == none ? std::optional(terms[i].factor) : std::nullopt;
    }
    return sum;
  }

  Elements locate(const Instruction& instruction, std::int64_t immediate) {
    Elements elements{.dtype = instruction.dtype};
    const std::string base = out_.define("inttoptr {} to ptr", bases_[instruction.access].typed());
    const std::string first =
        advance(out_, base, elements.dtype, position(instruction.access, elements));
    elements.first = advance(out_, first, elements.dtype, Writer::index(immediate));
    return elements;
  }

  Value emit_iota(const Instruction& instruction) {
    const DType dtype = instruction.dtype;
    Elements elements;
    const Value offset = plus(Writer::index(instruction.immediate), bases_[instruction.access]);
    const Value sum = plus(position(instruction.access, elements), offset);
    Value first = compute(out_, Op::Cast, dtype, {sum});
    if (elements.known_stride == 0) return first;
    const Value stride = compute(out_, Op::Cast, dtype, {elements.stride});
    return plus(times(Writer::lane_numbers({dtype, lanes_.count}), stride), first);
  }

  // The loads or stores of `block` that together cover whole records with `instruction`, such as
  // both parts of complex numbers, in the order of their fields. Empty if there are none.
  std::vector<const Instruction*> record_around(const Instruction& instruction,
                                                const Block& block) const {
    const std::vector<ir::Term>& terms = stage_.accesses[instruction.access].terms;
    const auto term = std::find_if(terms.begin(), terms.end(),
                                   [&](const ir::Term& t) { return t.loop == lane_loop_; });
    if (lanes_.live || term == terms.end() || term->slot != none || term->factor < 2 ||
        term->factor > 8) {
      return {};
    }
    std::vector<const Instruction*> fields;
    for (const Block::Item item : block.items) {
      if (item.block != none) continue;
      const Instruction& other = stage_.code[item.instruction];
      if (other.op != instruction.op || other.access != instruction.access) continue;
      if (other.dtype != instruction.dtype ||
          other.operands[other.op == Op::Load ? 0 : 1] != none) {
        return {};
      }
      fields.push_back(&other);
    }
    std::sort(fields.begin(), fields.end(),
              [](auto* a, auto* b) { return a->immediate < b->immediate; });
    for (int field = 0; field < std::ssize(fields); ++field) {
      if (fields[field]->immediate != fields[0]->immediate + field) return {};
    }
    return std::ssize(fields) == term->factor ? fields : std::vector<const Instruction*>{};
  }

  Value emit_load(const Instruction& load, const Block& block) {
    if (const auto record = record_around(load, block); !record.empty()) {
      const std::int64_t first = record[0]->immediate;
      return load_field(out_, locate(load, first), lanes_.count, static_cast<int>(record.size()),
                        static_cast<int>(load.immediate - first));
    }
    Elements elements = locate(load, load.immediate);
    if (load.operands[0] != none) elements.displacement = values_[load.operands[0]];
    elements.may_be_packed = reads_columns(stage_) && is_packable(stage_, load);
    return load_elements(out_, elements, lanes_);
  }

  void emit_store(const Instruction& store, const Block& block) {
    if (streams() && !lanes_.live) {
      return stream_elements(out_, locate(store, store.immediate).first,
                             out_.splat(values_[store.operands[0]], width_), stream_alignment());
    }
    const auto record = record_around(store, block);
    if (record.empty()) {
      return store_elements(out_, locate(store, store.immediate), lanes_,
                            values_[store.operands[0]]);
    }
    if (&store != record[0]) return;
    std::vector<Value> fields;
    fields.reserve(record.size());
    for (const Instruction* field : record) {
      fields.push_back(out_.splat(values_[field->operands[0]], lanes_.count));
    }
    store_fields(out_, locate(store, store.immediate), std::move(fields));
  }

  void emit_run(const Instruction& store) {
    Elements run = locate(store, store.immediate);
    run.first = advance(out_, run.first, run.dtype, values_[store.operands[1]]);
    store_elements(out_, run, lanes_, values_[store.operands[0]]);
  }

  // What is another thread's goes to a spare place, since a branch could not be predicted.
  std::string if_owned(const std::string& address) {
    const Value page = out_.binary("lshr", out_.value({}, "ptrtoint ptr {} to i64", address),
                                   Writer::index(page_bits));
    const Value is_owned =
        out_.compare("icmp eq", out_.binary("and", page, page_mask_), page_owner_);
    return out_.define("select {}, ptr {}, ptr {}, !unpredictable !{{}}", is_owned.typed(), address,
                       spare_element_);
  }

  // All of one iteration's scatters come before any of the next's, since they may collide.
  void emit_scatters(const std::vector<const Instruction*>& scatters, const Value& lane) {
    for (const Instruction* store : scatters) {
      Elements elements = locate(*store, store->immediate);
      elements.displacement = values_[store->operands[1]];
      const Elements target{if_owned(lane_address(out_, elements, lane)), store->dtype};
      Value value = out_.extract(values_[store->operands[0]], lane);
      if (store->combine != Op::Copy) {
        const ir::Fold fold = ir::plain_fold(store->combine, store->dtype);
        value = compute(out_, fold.merge, {load_elements(out_, target, {}), value})[0];
      } else {
        // Stores wait for their cache lines in order, but prefetches overlap.
        out_.declare("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
        out_.line("call void @llvm.prefetch.p0(ptr {}, i32 1, i32 3, i32 1)", target.first);
      }
      store_elements(out_, target, {}, value);
    }
  }

  Writer& out_;
  const ir::Stage& stage_;
  const bool is_stoppable_;
  const int run_length_;
  const int width_;
  std::vector<Value> bases_;                                // by access
  std::vector<std::vector<Value>> strides_;                 // by access and term
  std::vector<Range> ranges_;                               // by loop
  std::vector<Value> variables_;                            // by loop; lane 0's in a vector loop
  std::vector<Value> values_;                               // by instruction
  std::vector<std::unique_ptr<Accumulator>> accumulators_;  // by instruction
  std::string stop_flag_;
  Value page_mask_;
  Value page_owner_;
  std::string spare_element_;
  int lane_loop_ = none;
  int stretched_loop_ = none;
  Lanes lanes_;
};

}  // namespace

std::string stage_symbol(const std::string& kernel_name, int stage) {
  return fmt::format("{}.stage{}", kernel_name, stage);
}

std::string emit_llvm(const ir::Kernel& kernel, const Target& target, bool is_stoppable) {
  Writer out(target);
  for (int stage = 0; stage < std::ssize(kernel.stages); ++stage) {
    StageEmitter(out, kernel.stages[stage], is_stoppable, run_length_of(stage))
        .run(stage_symbol(kernel.name, stage));
  }
  return out.module();
}

}  // namespace lazyfire::detail::cpu_backend
