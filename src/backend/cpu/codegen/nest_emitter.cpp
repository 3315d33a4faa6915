#include "backend/cpu/codegen/nest_emitter.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "backend/cpu/codegen/arithmetic.h"
#include "backend/cpu/codegen/elements.h"
#include "jit/ir/nest_checks.h"

namespace lazyfire::detail::cpu_backend {
namespace {

class NestEmitter {
 public:
  NestEmitter(Writer& out, const ir::Nest& nest)
      : out_(out), nest_(nest), values_(nest.value_count) {}

  void run() {
    work_left_ = out_.variable(Writer::index(ir::Nest::work_between_pauses));
    result_ = out_.variable(Writer::index(ir::none));
    for (const DType dtype : nest_.registers) {
      std::vector<Variable>& parts = registers_.emplace_back();
      while (std::ssize(parts) < part_count(dtype))
        parts.push_back(out_.variable({"zeroinitializer", {real_type(dtype)}}));
    }
    emit(nest_.steps);
    out_.line("br label %end");
    for (const int exit : exits_) {
      out_.start_block(fmt::format("exit{}", exit));
      out_.store(result_, Writer::index(exit));
      out_.line("br label %end");
    }
    out_.start_block("end");
    store(slot(ir::Nest::WorkLeft), {out_.load(work_left_)});
    store("%result", {out_.load(result_)});
    out_.finish_function(nest_symbol, "ptr %frame, ptr %result");
    out_.declare("!0 = !{!2, !2, i64 0}\n!2 = !{!\"frame\", !4, i64 0}");
    out_.declare("!1 = !{!3, !3, i64 0}\n!3 = !{!\"array\", !4, i64 0}");
    out_.declare("!4 = !{!\"memory\"}");
  }

 private:
  using Kind = ir::Step::Kind;
  using Parts = std::vector<Value>;  // two for a complex number

  // Type metadata tell LLVM that these never meet.
  enum class Memory : std::uint8_t { Frame, Array };

  static int part_count(DType dtype) { return is_complex(dtype) ? 2 : 1; }

  std::string slot(int number) { return advance(out_, "%frame", int64, Writer::index(number)); }
  std::string pointer_in(int number) {
    return out_.define("inttoptr {} to ptr", load(slot(number), int64)[0].typed());
  }
  const Value& operand(const ir::Step& step, int position) const {
    return values_[step.operands[position]][0];
  }

  Parts load(const std::string& address, DType dtype, Memory memory = Memory::Frame) {
    Parts parts;
    const Type stored{dtype == bool_ ? uint8 : real_type(dtype)};
    for (int part = 0; part < part_count(dtype); ++part) {
      const Value value = out_.value(stored, "load {}, ptr {}, align 1, !tbaa !{}", stored.text(),
                                     advance(out_, address, stored.dtype, Writer::index(part)),
                                     static_cast<int>(memory));
      parts.push_back(compute(out_, Op::Cast, real_type(dtype), {value}));
    }
    return parts;
  }

  void store(const std::string& address, const Parts& parts, Memory memory = Memory::Frame) {
    const DType stored = parts[0].type.dtype == bool_ ? uint8 : parts[0].type.dtype;
    for (int part = 0; part < std::ssize(parts); ++part) {
      out_.line("store {}, ptr {}, align 1, !tbaa !{}",
                compute(out_, Op::Cast, stored, {parts[part]}).typed(),
                advance(out_, address, stored, Writer::index(part)), static_cast<int>(memory));
    }
  }

  std::string element(const ir::Step& step) {
    return out_.define("inttoptr {} to ptr", operand(step, 0).typed());
  }

  Parts constant(const Scalar& number) {
    const DType real = real_type(number.dtype());
    if (!is_complex(number.dtype())) return {out_.constant({real}, words_of(number)[0])};
    const auto both = number.as<std::complex<double>>();
    return {constant(Scalar(both.real()).cast(real))[0],
            constant(Scalar(both.imag()).cast(real))[0]};
  }

  Parts elementwise(const ir::Step& step) {
    Parts arguments;
    std::vector<DType> types;
    for (const int id : step.operands) {
      const DType real = values_[id][0].type.dtype;
      types.push_back(values_[id].size() == 1 ? real : promote_types(real, complex64));
      arguments.insert(arguments.end(), values_[id].begin(), values_[id].end());
    }
    Parts parts = compute(out_, ir::elementwise_formula(step.op, step.dtype, types), arguments);
    for (Value& part : parts) part.type.dtype = real_type(step.dtype);
    return parts;
  }

  bool is_proven(const ir::Step& check) const {
    return proven_ != nullptr && proven_->checks.contains(&check);
  }

  Value wrapped(const ir::Step& step) {
    const Value& given = operand(step, 0);
    return out_.select(out_.compare("icmp slt", given, Writer::index(0)),
                       out_.binary("add", given, operand(step, 1)), given);
  }

  Value index(const ir::Step& step) {
    if (is_proven(step) && proven_->linear_values.contains(step.operands[0]))
      return operand(step, 0);
    Value position = wrapped(step);
    if (!is_proven(step))
      when_rare(out_.compare("icmp uge", position, operand(step, 1)), [&] { emit(step.body); });
    return position;
  }

  Value overflows(const ir::Step& step) {
    if (is_proven(step)) return {"false", {bool_}};
    const std::string callee =
        fmt::format("{{i64, i1}} @llvm.s{}.with.overflow.i64", info(step.op).name);
    out_.declare(fmt::format("declare {}(i64, i64)", callee));
    const std::string both =
        out_.define("call {}({}, {})", callee, operand(step, 0).typed(), operand(step, 1).typed());
    return out_.value({bool_}, "extractvalue {{i64, i1}} {}, 1", both);
  }

  Value native(const ir::Step& step) {
    std::string arguments;
    for (const int id : step.operands) {
      arguments += (arguments.empty() ? "" : ", ") + values_[id][0].typed();
    }
    const Type result{step.dtype};
    return out_.value(result, "call {} {}({})", result.text(), pointer_in(step.number), arguments);
  }

  Value service(const ir::Step& step) {
    const std::string function = pointer_in(ir::Nest::ServiceFunction);
    const std::string context = pointer_in(ir::Nest::ServiceContext);
    return out_.value({bool_}, "call zeroext i1 {}(ptr {}, i64 {})", function, context,
                      step.number);
  }

  void jump(const std::string& label) {
    out_.line("br label %{}", label);
    out_.start_block(fmt::format("unreachable{}", ++labels_));
  }

  void when_rare(const Value& condition, FunctionRef<void()> body) {
    const int id = ++labels_;
    out_.line(
        "br {0}, label %rare{1}, label %usual{1}, !prof !{{!\"branch_weights\", i32 1, i32 9999}}",
        condition.typed(), id);
    out_.start_block(fmt::format("rare{}", id));
    body();
    out_.line("br label %usual{}", id);
    out_.start_block(fmt::format("usual{}", id));
  }

  void branch(const ir::Step& step) {
    const auto then = [&] { emit(step.body); };
    if (!step.otherwise.empty()) {
      return out_.either(operand(step, 0), then, [&] { emit(step.otherwise); });
    }
    const bool is_check = step.body.size() == 1 && step.body[0].kind == Kind::Exit;
    is_check ? when_rare(operand(step, 0), then) : out_.when(operand(step, 0), then);
  }

  void loop(const ir::Step& step) {
    if (step.operands.empty()) {
      return out_.loop_while([] { return Value{"true", {bool_}}; }, [&] { emit(step.body); });
    }
    const Variable next = out_.variable(operand(step, 0));
    const auto is_before = [&](const Value& end) {
      return out_.compare("icmp slt", out_.load(next), end);
    };
    const auto run_until = [&](const Value& end) {
      out_.loop_while([&] { return is_before(end); },
                      [&] {
                        const Value position = out_.load(next);
                        values_[step.value] = {position};
                        emit(step.body);
                        out_.store(next, out_.binary("add nsw", position, Writer::index(1)));
                      });
    };
    const Value& end = operand(step, 1);
    const auto spend = std::ranges::find(step.body, Kind::Spend, &ir::Step::kind);
    if (spend == step.body.end() || !is_straight(step.body)) return run_until(end);

    // With its pauses between strips, LLVM can keep an innermost loop's variables in registers.
    constexpr std::int64_t longest = ir::StripChecks::longest_strip;
    const ir::StripChecks checks(step);
    const auto run_strip = [&](const Value& stop) {
      if (checks.checks.empty()) return run_until(stop);
      const Value first = out_.load(next);
      const Value last = out_.binary("sub", stop, Writer::index(1));
      Value fails = fails_at(step, checks, first);
      const Value second =
          compute(out_, Op::Minimum, int64, {out_.binary("add", first, Writer::index(1)), last});
      for (const Value& position : {second, last})
        fails = out_.binary("or", fails, fails_at(step, checks, position));
      when_rare(fails, [&] { run_until(stop); });
      proven_ = &checks;
      run_until(stop);
      proven_ = nullptr;
    };
    is_in_strip_ = true;
    if (constants_.contains(step.operands[1]) && constants_[step.operands[1]] <= longest) {
      run_strip(end);
    } else {
      out_.loop_while([&] { return is_before(end); },
                      [&] {
                        const Value first = out_.load(next);
                        values_[step.value] = {first};
                        emit(std::span(step.body.begin(), spend));
                        pause_if_due(*spend);
                        const Value left = out_.binary("sub", end, first);
                        run_strip(out_.binary(
                            "add nsw", first,
                            compute(out_, Op::Minimum, int64, {left, Writer::index(longest)})));
                      });
    }
    is_in_strip_ = false;
  }

  Value fails_at(const ir::Step& loop, const ir::StripChecks& checks, const Value& position) {
    Value fails{"false", {bool_}};
    const auto unless_below = [&](const Value& a, const Value& limit) {
      fails = out_.binary("or", fails, out_.compare("icmp uge", a, limit));
    };
    values_[loop.value] = {position};
    for (const ir::Step* step : checks.steps) {
      if (!checks.checks.contains(step)) {
        const auto source = checks.forwarded.find(step->value);
        values_[step->value] =
            source != checks.forwarded.end() ? values_[source->second] : emit(*step);
        continue;
      }
      const bool is_index = step->kind == Kind::Index;
      for (const int id : step->operands) {
        if (!checks.linear_values.contains(id)) continue;
        constexpr std::int64_t largest = ir::StripChecks::largest_linear;
        unless_below(out_.binary("add", values_[id][0], Writer::index(is_index ? 0 : largest)),
                     Writer::index(largest * (is_index ? 1 : 2)));
      }
      if (is_index) {
        unless_below(wrapped(*step), operand(*step, 1));
      } else {
        fails = out_.binary("or", fails, overflows(*step));
      }
    }
    return fails;
  }

  static bool is_straight(const std::vector<ir::Step>& steps) {
    return std::ranges::all_of(steps, [](const ir::Step& step) {
      return step.kind != Kind::Loop && step.kind != Kind::Service &&
             (step.kind == Kind::Spend || (is_straight(step.body) && is_straight(step.otherwise)));
    });
  }

  void pause_if_due(const ir::Step& spend) {
    when_rare(out_.compare("icmp slt", out_.load(work_left_), Writer::index(0)), [&] {
      out_.store(work_left_, out_.binary("add", out_.load(work_left_),
                                         Writer::index(ir::Nest::work_between_pauses)));
      emit(spend.body);
    });
  }

  void spend(const ir::Step& step) {
    out_.store(work_left_, out_.binary("sub", out_.load(work_left_), Writer::index(step.number)));
    if (!is_in_strip_) pause_if_due(step);
  }

  Parts emit(const ir::Step& step) {
    Parts parts;
    switch (step.kind) {
      case Kind::Constant:
        if (step.dtype == int64) constants_[step.value] = step.constant.as<std::int64_t>();
        return constant(step.constant);
      case Kind::Compute: return elementwise(step);
      case Kind::Overflows: return {overflows(step)};
      case Kind::Index: return {index(step)};
      case Kind::Fetch: return load(slot(step.number), step.dtype);
      case Kind::Load: return load(element(step), step.dtype, Memory::Array);
      case Kind::Native: return {native(step)};
      case Kind::Service: return {service(step)};
      case Kind::Get:
        for (const Variable& part : registers_[step.number]) parts.push_back(out_.load(part));
        break;
      case Kind::Set:
        for (int part = 0; part < part_count(step.dtype); ++part) {
          out_.store(registers_[step.number][part], values_[step.operands[0]][part]);
        }
        break;
      case Kind::Publish: store(slot(step.number), values_[step.operands[0]]); break;
      case Kind::Store: store(element(step), values_[step.operands[1]], Memory::Array); break;
      case Kind::If: branch(step); break;
      case Kind::Loop: loop(step); break;
      case Kind::Spend: spend(step); break;
      case Kind::Scope: {
        const std::string end = scope_ends_[step.number] = fmt::format("left{}", ++labels_);
        emit(step.body);
        out_.line("br label %{}", end);
        out_.start_block(end);
        break;
      }
      case Kind::Leave: jump(scope_ends_[step.number]); break;
      case Kind::Exit:
        exits_.insert(step.number);
        jump(fmt::format("exit{}", step.number));
        break;
    }
    return parts;
  }

  void emit(std::span<const ir::Step> steps) {
    for (const ir::Step& step : steps) {
      if (Parts parts = emit(step); !parts.empty()) values_[step.value] = std::move(parts);
    }
  }

  Writer& out_;
  const ir::Nest& nest_;
  std::vector<Parts> values_;
  std::vector<std::vector<Variable>> registers_;
  std::set<int> exits_;
  Variable work_left_;
  Variable result_;
  std::map<int, std::int64_t> constants_;  // by value
  std::map<int, std::string> scope_ends_;
  const ir::StripChecks* proven_ = nullptr;
  bool is_in_strip_ = false;
  int labels_ = 0;
};

}  // namespace

std::string emit_llvm(const ir::Nest& nest, const Target& target) {
  Writer out(target);
  NestEmitter(out, nest).run();
  return out.module();
}

}  // namespace lazyfire::detail::cpu_backend
