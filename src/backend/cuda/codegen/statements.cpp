#include "backend/cuda/codegen/statements.h"

#include <algorithm>
#include <utility>

#include "backend/cuda/codegen/cooperation.h"
#include "backend/cuda/codegen/expression.h"

namespace lazyfire::detail::cuda_backend {
namespace {

bool finds_position(const ir::Instruction& fold) {
  return fold.combine == Op::ArgMin || fold.combine == Op::ArgMax;
}

/// A float sum carries its rounding errors along, so its accuracy does not depend on its length.
bool is_compensated(const ir::Instruction& fold) {
  return fold.op == Op::Reduce && fold.combine == Op::Add && is_real_float(fold.dtype);
}

/// What rounding took from `a + b`, exactly.
std::string rounding_error(Source& source, DType dtype) {
  return source.define(fmt::format("sum_error_{}", type_name(dtype)),
                       fmt::format(R"(__device__ {0} $({0} a, {0} b) {{
  const {0} sum = a + b;
  const {0} from_b = sum - a;
  return (a - (sum - from_b)) + (b - from_b);
}})",
                                   type_name(dtype)));
}

/// Whether `x` at position `i` beats the best so far.
std::string displaces(Source& source, Op combine, DType dtype) {
  return source.define(
      fmt::format("{}_{}", info(combine).name, type_name(dtype)),
      fmt::format(R"(__device__ bool $({0} x, i64 i, {0} best, i64 at) {{
  {2}return x {1} best || (x == best && i < at);
}})",
                  type_name(dtype), combine == Op::ArgMin ? '<' : '>',
                  is_real_float(dtype) ? "if (x != x) return best == best || i < at;\n  " : ""));
}

}  // namespace

StatementWriter::StatementWriter(Source& source, const StageMapper& mapper, Variant variant)
    : source_(source),
      mapper_(mapper),
      stage_(mapper.stage()),
      variant_(variant),
      varies_(stage_.code.size()) {}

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

std::string StatementWriter::loaded_element(int id) {
  const ir::Instruction& load = stage_.code[id];
  const std::string base = pointer(load);
  return fmt::format("{}[{}]", base, offset(load, 0));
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
      const auto& tiled = mapper_.tiled_loads();
      if (variant_.mapping == Mapping::Tile && std::count(tiled.begin(), tiled.end(), id) != 0) {
        return fmt::format("tile{}[threadIdx.x][row]{}", id, truth);
      }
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
  if (instruction.op == Op::Load && is_packed(instruction)) {
    const std::string base = pointer(instruction);
    source_.line("const {0} w{1} = *(const {0}*)({2} + ({3}));", vector_type(instruction.dtype), id,
                 base, offset(instruction, 0));
  }
  for (int lane = 0; lane < width(id); ++lane) {
    source_.line("const {} {} = {};", type_name(instruction.dtype), value(id, lane),
                 expression(id, lane));
  }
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

void StatementWriter::begin_fold(int id) {
  const ir::Instruction& fold = stage_.code[id];
  const DType dtype = stage_.code[fold.operands[0]].dtype;
  varies_[id] = lanes_.count > 1;
  for (int lane = 0; lane < width(id); ++lane) {
    source_.line("{} {} = {};", type_name(dtype), named("fold", id, lane),
                 identity(fold.combine, dtype));
    if (is_compensated(fold)) source_.line("{} {} = 0;", type_name(dtype), named("lost", id, lane));
    if (finds_position(fold)) {
      source_.line("i64 {} = {};", named("at", id, lane), identity(Op::Minimum, int64));
    }
  }
}

void StatementWriter::fold(int id) {
  const ir::Instruction& fold = stage_.code[id];
  const DType dtype = stage_.code[fold.operands[0]].dtype;
  // Lanes along a parallel loop each have their own running value; those along this loop share one.
  for (int lane = 0; lane < lanes_.count; ++lane) {
    const std::string running = named("fold", id, lane);
    const std::string x = value(fold.operands[0], lane);
    if (finds_position(fold)) {
      const std::string at = named("at", id, lane);
      const std::string position = value(fold.operands[1], lane);
      source_.line("if ({0}({1}, {2}, {3}, {4})) {3} = {1}, {4} = {2};",
                   displaces(source_, fold.combine, dtype), x, position, running, at);
      continue;
    }
    if (is_compensated(fold)) {
      source_.line("{} += {}({}, {});", named("lost", id, lane), rounding_error(source_, dtype),
                   running, x);
    }
    source_.line("{} = {};", running, combined(source_, fold.combine, dtype, running, x));
    if (fold.op == Op::Scan) {
      source_.line("const {} {} = {};", type_name(dtype), value(id, lane), running);
    }
  }
}

void StatementWriter::end_fold(int id, bool across_team) {
  const ir::Instruction& fold = stage_.code[id];
  const DType dtype = stage_.code[fold.operands[0]].dtype;
  for (int lane = 0; lane < width(id); ++lane) {
    const std::string running = named("fold", id, lane);
    std::string result = finds_position(fold) ? named("at", id, lane) : running;
    if (is_compensated(fold)) {
      // An infinite sum leaves NaN as its error.
      source_.line("if ({0} == {0}) {1} += {0};", named("lost", id, lane), running);
    }
    if (across_team && finds_position(fold)) {
      const Op extreme = fold.combine == Op::ArgMin ? Op::Minimum : Op::Maximum;
      source_.line("const {} best{} = {}({});", type_name(dtype), id,
                   team_fold(source_, extreme, dtype), running);
      result = fmt::format("{0}({1} == best{2} || {1} != {1} ? {3} : {4})",
                           team_fold(source_, Op::Minimum, int64), running, id, result,
                           identity(Op::Minimum, int64));
    } else if (across_team) {
      result = fmt::format("{}({})", team_fold(source_, fold.combine, dtype), running);
    }
    source_.line("const {} {} = {};", type_name(fold.dtype), value(id, lane), result);
  }
}

void StatementWriter::scan_across_team(int id) {
  const ir::Instruction& scan = stage_.code[id];
  const std::string_view type = type_name(scan.dtype);
  const auto join = [&](const std::string& a, const std::string& b) {
    return combined(source_, scan.combine, scan.dtype, a, b);
  };
  const std::string carry = fmt::format("fold{}", id);
  const std::string before = fmt::format("before{}", id);
  const int last = lanes_.count - 1;
  varies_[id] = last > 0;

  // Each thread scans its own lanes, then joins them to everything that precedes them.
  for (int lane = 0; lane <= last; ++lane) {
    std::string x = value(scan.operands[0], lane);
    if (last == 0) x = fmt::format("live ? {} : {}", x, identity(scan.combine, scan.dtype));
    source_.line("const {} {} = {};", type, named("own", id, lane),
                 lane == 0 ? x : join(named("own", id, lane - 1), x));
  }
  source_.line("{} {} = {}({});", type, before, team_prefix(source_, scan.combine, scan.dtype),
               named("own", id, last));
  source_.line("{} = {};", before, join(carry, before));
  for (int lane = 0; lane <= last; ++lane) {
    source_.line("const {} {} = {};", type, value(id, lane), join(before, named("own", id, lane)));
  }
  source_.line("{} = {}({});", carry, team_last(source_, scan.dtype), value(id, last));
}

}  // namespace lazyfire::detail::cuda_backend
