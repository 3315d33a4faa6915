#include "backend/cuda/codegen/statements.h"

#include <algorithm>
#include <utility>

#include "backend/cuda/codegen/cooperation.h"
#include "backend/cuda/codegen/expression.h"

namespace lazyfire::detail::cuda_backend {

StatementWriter::StatementWriter(Source& source, const StageMapper& mapper, Variant variant)
    : source_(source),
      mapper_(mapper),
      stage_(mapper.stage()),
      variant_(variant),
      varies_(stage_.code.size()),
      keeping_(stage_.code.size()) {}

std::string StatementWriter::parameter(int position, std::string_view type, std::string name) {
  if (std::find(parameter_names_.begin(), parameter_names_.end(), name) == parameter_names_.end()) {
    declarations_ += fmt::format("{}\n    {} {}", parameters_.empty() ? "" : ",", type, name);
    parameters_.push_back(position);
    parameter_names_.push_back(name);
  }
  return name;
}

std::string StatementWriter::size(int slot) {
  return parameter(extra_count + slot, index_type(), fmt::format("n{}", slot));
}

std::string StatementWriter::extra(Extra which) {
  const int position = static_cast<int>(which);
  switch (which) {
    case Extra::First: return parameter(position, index_type(), "first_item");
    case Extra::End: return parameter(position, index_type(), "end_item");
    case Extra::Segments: return parameter(position, index_type(), "segments");
    case Extra::SegmentLength: return parameter(position, index_type(), "segment_length");
    case Extra::Scratch: return parameter(position, "u64*", "scratch");
    case Extra::LastEntry: return parameter(position, "u64", "last_entry");
    case Extra::Rehearsal: break;
  }
  return parameter(position, "bool", "rehearsal");
}

std::string StatementWriter::pointer(const ir::Instruction& instruction) {
  const int slot = stage_.accesses[instruction.access].base;
  const std::string_view type = memory_type_name(instruction.dtype);
  return parameter(extra_count + slot, fmt::format("{}*", type), fmt::format("p{}_{}", slot, type));
}

std::string StatementWriter::offset(const ir::Instruction& instruction, int lane) {
  std::string sum;
  for (const ir::Term& term : stage_.accesses[instruction.access].terms) {
    if (!sum.empty()) sum += " + ";
    if (term.factor != 1) sum += fmt::format("{} * ", term.factor);
    if (term.slot != ir::none) sum += size(term.slot) + " * ";
    if (term.loop != lanes_.loop || lane == 0) {
      sum += fmt::format("i{}", term.loop);
    } else {
      sum += fmt::format("(i{} + {}{}{})", term.loop, lane, lanes_.spacing.empty() ? "" : " * ",
                         lanes_.spacing);
    }
  }
  if (sum.empty()) return fmt::format("{}", instruction.immediate);
  return instruction.immediate == 0 ? sum : fmt::format("{} + {}", sum, instruction.immediate);
}

std::string StatementWriter::index(const ir::Instruction& instruction, int lane) {
  if (!is_indexed(instruction)) return offset(instruction, lane);
  const int operand = instruction.operands[instruction.op == Op::Store ? 1 : 0];
  return fmt::format("{} + {}", offset(instruction, lane), value(operand, lane));
}

void StatementWriter::keep(int turns, int lanes) {
  for (const int id : mapper_.kept()) {
    source_.line("{} kept{}[{}][{}];", type_name(stage_.code[id].dtype), id, turns, lanes);
    keeping_[id] = Keeping::Empty;
  }
}

std::string StatementWriter::vector_type(DType dtype) {
  const std::string_view type = memory_type_name(dtype);
  return source_.define(
      fmt::format("{}x{}", type, lanes_.count),
      fmt::format("typedef struct __align__({}) {{\n  {} lane[{}];\n}} $;",
                  std::min(16, lanes_.count * itemsize(dtype)), type, lanes_.count));
}

std::string StatementWriter::named(std::string_view prefix, int id, int lane) const {
  return varies_[id] ? fmt::format("{}{}_{}", prefix, id, lane) : fmt::format("{}{}", prefix, id);
}

bool StatementWriter::differs_between_lanes(const ir::Instruction& instruction) const {
  if (lanes_.count == 1) return false;
  if (instruction.access != ir::none &&
      term_along(stage_.accesses[instruction.access], lanes_.loop) != nullptr) {
    return true;
  }
  return std::any_of(instruction.operands.begin(), instruction.operands.end(),
                     [&](int operand) { return operand != ir::none && varies_[operand]; });
}

bool StatementWriter::is_packed(const ir::Instruction& instruction) const {
  return lanes_.packed && mapper_.is_packable(instruction, lanes_.loop, lanes_.count);
}

std::string StatementWriter::expression(int id, int lane) {
  const ir::Instruction& instruction = stage_.code[id];
  const DType dtype = instruction.dtype;
  const std::string_view truth = dtype == bool_ ? " != 0" : "";
  if (reads_tiles_ && std::ranges::count(mapper_.tiled_loads(), id) != 0) {
    return fmt::format("tile{}[threadIdx.x][row]", id);
  }
  if (keeping_[id] == Keeping::Filled) return kept_value(id, lane);
  switch (instruction.op) {
    case Op::Constant: return literal(dtype, static_cast<std::uint64_t>(instruction.immediate));
    case Op::Argument: {
      const std::string_view type = memory_type_name(dtype);
      const int slot = static_cast<int>(instruction.immediate);
      return parameter(extra_count + slot, type, fmt::format("s{}_{}", slot, type)).append(truth);
    }
    case Op::Iota: {
      const int slot = stage_.accesses[instruction.access].base;
      const std::string start =
          slot == ir::none ? "0"
                           : parameter(extra_count + slot, "i64", fmt::format("s{}_i64", slot));
      return fmt::format("({})({} + ({}))", type_name(dtype), start, offset(instruction, lane));
    }
    case Op::Load: {
      if (is_packed(instruction)) return fmt::format("w{}.lane[{}]{}", id, lane, truth);
      const std::string base = pointer(instruction);
      return fmt::format("{}[{}]{}", base, index(instruction, lane), truth);
    }
    default: break;
  }
  Operands operands;
  for (int i = 0; i < info(instruction.op).arity; ++i) {
    operands[i] = value(instruction.operands[i], lane);
  }
  return operation(source_, instruction.op, dtype, stage_.code[instruction.operands[0]].dtype,
                   operands);
}

void StatementWriter::compute(int id) {
  const ir::Instruction& instruction = stage_.code[id];
  if (instruction.op == Op::Scan && variant_.mapping == Mapping::ScanTeam) {
    scan_across_team(id);
    return;
  }
  if (instruction.op == Op::Reduce || instruction.op == Op::Scan) {
    fold(id);
    return;
  }
  varies_[id] = differs_between_lanes(instruction);
  if (instruction.op == Op::Load && is_packed(instruction) && keeping_[id] != Keeping::Filled) {
    const std::string base = pointer(instruction);
    source_.line("const {0} w{1} = *(const {0}*)({2} + ({3}));", vector_type(instruction.dtype), id,
                 base, offset(instruction, 0));
  }
  for (int lane = 0; lane < width(id); ++lane) {
    source_.line("const {} {} = {};", type_name(instruction.dtype), value(id, lane),
                 expression(id, lane));
    if (keeping_[id] == Keeping::Empty)
      source_.line("{} = {};", kept_value(id, lane), value(id, lane));
  }
  if (keeping_[id] == Keeping::Empty) keeping_[id] = Keeping::Filled;
}

void StatementWriter::store_lane(int id, int lane) {
  const ir::Instruction& store = stage_.code[id];
  const std::string base = pointer(store);
  const std::string at = index(store, lane);
  const std::string stored = value(store.operands[0], lane);
  const auto& contested = mapper_.contested_stores();
  if (const auto found = std::find(contested.begin(), contested.end(), id);
      found != contested.end()) {
    const std::string table = extra(Extra::Scratch);
    const std::string last = extra(Extra::LastEntry);
    source_.open("if ({}({}, {}, (u64)({} + ({})), (u64)item * {} + {}, {}))", election(source_),
                 table, last, base, at, contested.size(), found - contested.begin() + 1,
                 extra(Extra::Rehearsal));
    source_.line("{}[{}] = {};", base, at, stored);
    source_.close();
  } else if (store.combine == Op::Copy) {
    source_.line("{}[{}] = {};", base, at, stored);
  } else {
    source_.line("{}({} + ({}), {});", atomic_fold(source_, store.combine, store.dtype), base, at,
                 stored);
  }
}

void StatementWriter::store(int id, std::string_view condition) {
  const ir::Instruction& store = stage_.code[id];
  if (!condition.empty()) source_.open("if ({})", condition);
  if (is_packed(store)) {
    std::string values = value(store.operands[0], 0);
    for (int lane = 1; lane < lanes_.count; ++lane) values += ", " + value(store.operands[0], lane);
    const std::string type = vector_type(store.dtype);
    const std::string base = pointer(store);
    source_.line("const {} w{} = {{{{{}}}}};", type, id, values);
    source_.line("*({}*)({} + ({})) = w{};", type, base, offset(store, 0), id);
  } else {
    const int count = differs_between_lanes(store) ? lanes_.count : 1;
    for (int lane = 0; lane < count; ++lane) store_lane(id, lane);
  }
  if (!condition.empty()) source_.close();
}

// Many GPUs are slow at float64, so a float32 sum is not widened.
DeviceFold StatementWriter::fold_of(int id) const {
  const ir::Instruction& fold = stage_.code[id];
  return {source_,
          ir::is_float_sum(fold) ? ir::accurate_sum(fold.dtype, false) : ir::fold_of(stage_, fold)};
}

void StatementWriter::begin_fold(int id) {
  const DeviceFold fold = fold_of(id);
  varies_[id] = lanes_.count > 1;
  for (int lane = 0; lane < width(id); ++lane) {
    source_.line("{} {} = {};", fold.type(), named("fold", id, lane), fold.start());
  }
}

void StatementWriter::fold(int id) {
  const ir::Instruction& instruction = stage_.code[id];
  const DeviceFold fold = fold_of(id);
  // Lanes along a parallel loop each have their own state; those along this loop share one.
  for (int lane = 0; lane < lanes_.count; ++lane) {
    const std::string state = named("fold", id, lane);
    std::string x = value(instruction.operands[0], lane);
    if (instruction.operands[1] != ir::none) x += ", " + value(instruction.operands[1], lane);
    if (instruction.op == Op::Reduce) {
      source_.line("{} = {};", state, fold.take(state, x));
    } else {
      source_.line("const {} {} = {} = {};", fold.type(), value(id, lane), state,
                   fold.merge(state, x));
    }
  }
}

void StatementWriter::end_fold(int id, bool across_team) {
  const ir::Instruction& instruction = stage_.code[id];
  const DeviceFold fold = fold_of(id);
  // A balanced tree is accurate as it is, so threads share only the results of their sums.
  const bool shares_results = ir::is_float_sum(instruction);
  const DeviceFold shared(source_, ir::fold_of(stage_, instruction));
  const auto gathered = [&](const std::string& x) {
    return across_team ? fmt::format("{}({})", team_fold(shared), x) : x;
  };
  for (int lane = 0; lane < width(id); ++lane) {
    const std::string state = named("fold", id, lane);
    source_.line("const {} {} = {};", type_name(instruction.dtype), value(id, lane),
                 shares_results ? gathered(fold.result(state)) : fold.result(gathered(state)));
  }
}

void StatementWriter::scan_across_team(int id) {
  const ir::Instruction& scan = stage_.code[id];
  const std::string_view type = type_name(scan.dtype);
  const DeviceFold fold = fold_of(id);
  const std::string carry = fmt::format("fold{}", id);
  const std::string before = fmt::format("before{}", id);
  const int last = lanes_.count - 1;
  varies_[id] = last > 0;

  // Each thread scans its own lanes, then joins them to everything that precedes them.
  for (int lane = 0; lane <= last; ++lane) {
    std::string x = value(scan.operands[0], lane);
    if (last == 0) x = fmt::format("live ? {} : {}", x, fold.start());
    source_.line("const {} {} = {};", type, named("own", id, lane),
                 lane == 0 ? x : fold.merge(named("own", id, lane - 1), x));
  }
  source_.line("{} {} = {}({});", type, before, team_prefix(fold), named("own", id, last));
  source_.line("{} = {};", before, fold.merge(carry, before));
  for (int lane = 0; lane <= last; ++lane) {
    source_.line("const {} {} = {};", type, value(id, lane),
                 fold.merge(before, named("own", id, lane)));
  }
  source_.line("{} = {}({});", carry, team_last(source_, scan.dtype), value(id, last));
}

}  // namespace lazyfire::detail::cuda_backend
