#include "jit/ir/nest_checks.h"

#include <algorithm>

namespace lazyfire::detail::ir {
namespace {

void collect_set_registers(const std::vector<Step>& steps, std::set<int>& registers) {
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::Set) registers.insert(step.number);
    collect_set_registers(step.body, registers);
    collect_set_registers(step.otherwise, registers);
  }
}

class CheckFinder {
 public:
  CheckFinder(StripChecks& found, const Step& loop) : found_(found) {
    collect_set_registers(loop.body, changing_);
    found_.linear_values.insert(loop.value);
    visit(loop.body);
  }

 private:
  using Kind = Step::Kind;

  bool is_linear(int value) const { return found_.linear_values.contains(value); }

  // Whether the step's value is fixed or linear.
  bool follows(const Step& step) {
    if (std::ranges::any_of(step.operands, [&](int value) { return unknown_.contains(value); }))
      return false;
    const auto linear =
        std::ranges::count_if(step.operands, [&](int value) { return is_linear(value); });
    const bool keeps_linear =
        step.op == Op::Add || step.op == Op::Subtract || (step.op == Op::Multiply && linear < 2);
    switch (step.kind) {
      case Kind::Constant: return true;
      case Kind::Get: return follows_register(step);
      case Kind::Compute:
        if (step.dtype != int64 || (linear > 0 ? !keeps_linear : info(step.op).cost > 2))
          return false;
        if (linear > 0) found_.linear_values.insert(step.value);
        return true;
      case Kind::Index:
      case Kind::Overflows:
        if (step.kind == Kind::Index ? !is_linear(step.operands[1]) : keeps_linear) {
          found_.checks.insert(&step);
          found_.steps.push_back(&step);
        }
        return false;
      default: return false;
    }
  }

  bool follows_register(const Step& get) {
    if (!changing_.contains(get.number)) return true;
    const auto known = contents_.find(get.number);
    if (known == contents_.end() || unknown_.contains(known->second)) return false;
    found_.forwarded[get.value] = known->second;
    if (is_linear(known->second)) found_.linear_values.insert(get.value);
    return true;
  }

  void visit(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.kind == Kind::Set) contents_[step.number] = step.operands[0];
      if (step.kind == Kind::If || step.kind == Kind::Scope) {
        visit_apart(step);
      } else if (follows(step)) {
        found_.steps.push_back(&step);
      } else {
        unknown_.insert(step.value);
      }
    }
  }

  // What these blocks set is not known after them.
  void visit_apart(const Step& step) {
    std::map<int, int> before = contents_;
    std::set<int> changed;
    for (const std::vector<Step>* block : {&step.body, &step.otherwise}) {
      contents_ = before;
      visit(*block);
      collect_set_registers(*block, changed);
    }
    for (const int number : changed) before.erase(number);
    contents_ = std::move(before);
  }

  StripChecks& found_;
  std::set<int> changing_;
  std::set<int> unknown_;
  std::map<int, int> contents_;  // the value in each register
};

}  // namespace

StripChecks::StripChecks(const Step& loop) {
  const CheckFinder finder(*this, loop);
}

}  // namespace lazyfire::detail::ir
