// `explain` evaluates a copy of the graph with an observer, so it cannot drift from what runs.
#include "lazyfire/explain.h"

#include <unordered_map>

#include "core/fail.h"
#include "core/internals.h"
#include "core/lock.h"
#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"

namespace lazyfire {
namespace detail::jit {
namespace {

using Kind = Explanation::Step::Kind;

std::string_view reason_text(Reason reason) {
  switch (reason) {
    case Reason::Requested: return "it was asked for";
    case Reason::Library: return "it is a library call, which fuses with nothing";
    case Reason::ProductOperand: return "a matrix product needs its operand in memory";
    case Reason::RoutineOperand: return "a library routine needs its operand in memory";
    case Reason::Unaddressable: return "BLAS cannot address these strides, so they are copied";
    case Reason::Scan: return "a scan does not fuse into its consumers";
    case Reason::Gathered: return "it is indexed by an array, which needs it in memory";
    case Reason::WriteTarget: return "part of it is about to be overwritten";
    case Reason::ReadsWriteTarget: return "it reads elements that a later write changes";
    case Reason::Overlap:
      return "a write's right side overlaps its target, so it needs a temporary";
    case Reason::Reshaped:
      return "a view cuts across its axes in a way that strides cannot express";
    case Reason::Reused: return "its elements are read many times, and recomputing would cost more";
    case Reason::Held: return "it is still wanted, and its consumer reads only a view of it";
    case Reason::Reduction: return "the reduction has to finish before its consumer's loops start";
    case Reason::FoldOrder: return "fusing further would change the order of a sum or a product";
    case Reason::Shared: return "it reads memory that another library can write";
    case Reason::Sibling: return "it shares costly work with a result that was asked for";
    case Reason::Unplanned:
    case Reason::TooLarge: break;
  }
  return "the expression is too large for one kernel";
}

std::string type_and_shape(const Node& node) {
  return fmt::format("{}{}", node.dtype, node.shape);
}

std::string_view node_label(const Node& node) {
  if (node.op == Op::Copy && node.edges[0]->value == nullptr) return "fill";
  if (node.op == Op::Write && node.arity == 3) return "scatter";
  if (node.op == Op::Call) return info(node.routine).name;
  return operation_name(node.op, node.combine);
}

class Explainer final : public Observer {
 public:
  explicit Explainer(std::vector<Explanation::Step>& steps) : steps_(steps) {}

  void kernel(const Region& region, const TracedPlan& planned, Reason reason) override {
    const ir::Kernel kernel = finish_kernel(planned.plan.kernel);
    Explanation::Step& step = add(Kind::Kernel, kernel.name, reason);
    step.detail = "loops " + describe_loops(planned.plan, planned.numbers) +
                  (kernel.stages.size() > 1 ? ", folded in parts" : "");
    step.source = offline_compiler(region.members.back().node->device.kind).source(kernel);
    for (const Region::Member& member : region.members) {
      if (!member.is_leaf) step.operations.emplace_back(node_label(*member.node));
      if (member.is_stored) step.outputs.push_back(type_and_shape(*member.node));
    }
  }

  void command(const Command& command, const Node& node, Reason reason) override {
    const Description text = describe(command);
    const Kind kind = text.kind == Activity::Kind::Copy ? Kind::Copy : Kind::Library;
    Explanation::Step& step = add(kind, text.name, reason);
    step.detail = text.detail;
    step.operations.emplace_back(node_label(node));
    step.outputs.push_back(type_and_shape(node));
    for (const Node* written : command.hazards.writes) {
      if (written->op == Op::Result) step.outputs.push_back(type_and_shape(*written));
    }
  }

  // Several results of one call share a step.
  void finished_call(const Node& result) {
    const std::string name(info(result.routine).name);
    if (steps_.empty() || steps_.back().name != name) {
      add(Kind::Library, name, Reason::Requested).reason =
          "it has run already, as part of a function that has to raise its errors";
    }
    steps_.back().outputs.push_back(type_and_shape(result));
  }

 private:
  Explanation::Step& add(Kind kind, const std::string& name, Reason reason) {
    Explanation::Step& step = steps_.emplace_back();
    step.kind = kind;
    step.name = name;
    step.reason = reason_text(reason);
    return step;
  }

  std::vector<Explanation::Step>& steps_;
};

// Copies nodes without their memory, and draws them on the way.
class GraphCopier {
 public:
  GraphCopier(std::optional<Device> device, Explainer& explainer)
      : device_(device), explainer_(explainer) {}

  NodeRef copy(const Node& node) {
    if (const auto found = copies_.find(&node); found != copies_.end()) return found->second;
    NodeRef twin = NodeRef::make(node.op, node.dtype, node.shape, device_.value_or(node.device));
    twin->combine = node.combine;
    twin->routine = node.routine;
    twin->axis = node.axis;
    twin->was_fused = node.was_fused;
    twin->sharers = node.sharers;
    twin->slot = ++drawn_;
    if (node.op == Op::Call) twin->own_extras().call = node.extras->call;
    if (node.ran_at_once) explainer_.finished_call(node);
    dot_ += fmt::format("  n{} [label=\"{}\\n{}\"{}];\n", twin->slot, node_label(node),
                        type_and_shape(node), node.is_pending() ? "" : ", shape=box");
    for (const Edge* edge : node.operands()) {
      if (edge->value == nullptr) {
        add_operand(*twin, edge->constant);
        continue;
      }
      const NodeRef operand = copy(*edge->value);
      add_operand(*twin, *operand, edge->layout, edge->dtype);
      dot_ += fmt::format("  n{} -> n{}", operand->slot, twin->slot);
      dot_ += is_dense(edge->layout)
                  ? ";\n"
                  : fmt::format(" [label=\"strides {}\"];\n", edge->layout.strides);
    }
    return copies_[&node] = twin;
  }

  // Afterwards a copy is held only if its original is wanted from outside the copied graph.
  void release_unwanted() {
    std::erase_if(copies_, [](const auto& pair) {
      return pair.first->references <= pair.second->reader_count;
    });
  }

  std::string dot() const { return "digraph lazyfire {\n" + dot_ + "}\n"; }

 private:
  std::optional<Device> device_;
  Explainer& explainer_;
  std::unordered_map<const Node*, NodeRef> copies_;
  std::string dot_;
  int drawn_ = 0;
};

}  // namespace
}  // namespace detail::jit

Explanation explain(std::span<const Array> arrays, std::optional<Device> device) {
  using namespace detail;
  const GraphLock lock;
  Explanation explanation;
  jit::Explainer explainer(explanation.steps);
  jit::GraphCopier copier(device, explainer);
  std::unordered_map<const Storage*, Storage> twins;
  std::vector<Storage*> ordered;
  for (const Array& array : arrays) {
    const Storage* storage = Internals::storage(array);
    if (storage == nullptr || twins.contains(storage)) continue;
    Storage& twin = twins[storage];
    twin.value = copier.copy(*storage->value);
    for (const NodeRef& write : storage->queue) twin.queue.push_back(copier.copy(*write));
    ordered.push_back(&twin);
  }
  copier.release_unwanted();

  explanation.dot = copier.dot();
  jit::Evaluator evaluator(&explainer);
  jit::Agenda agenda;
  for (Storage* twin : ordered) {
    evaluator.flush(*twin);
    agenda.push_back({twin->value});
  }
  evaluator.evaluate(std::move(agenda));
  return explanation;
}

}  // namespace lazyfire
