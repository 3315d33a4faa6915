#include "jit/record/calls.h"

#include "core/lock.h"
#include "jit/eval/evaluator.h"
#include "jit/record/memory.h"
#include "jit/record/operands.h"

namespace lazyfire::detail::jit {
namespace {

NodeRef result_node(Op op, const Call& call, int position, Device device) {
  const Call::Operand& result = call.operands[position];
  check_shape(result.shape, result.dtype);
  NodeRef node = NodeRef::make(op, result.dtype, result.shape, device);
  node->routine = call.routine;
  node->axis = static_cast<std::uint8_t>(position);
  return node;
}

}  // namespace

NodeRef call_node(Call call, std::span<Array> inputs, Outputs outputs) {
  call.operands.reserve(inputs.size() + outputs.size());
  for (const Array& x : inputs) call.operands.push_back({x.shape(), x.dtype()});
  call.operands.insert(call.operands.end(), outputs);
  const int first = info(call.routine).overwrites > 0 ? 0 : static_cast<int>(inputs.size());
  NodeRef node = result_node(Op::Call, call, first, inputs[0].device());
  for (Array& x : inputs) consume(*node, x, x.shape());
  node->own_extras().call = std::move(call);
  return node;
}

std::vector<Array> call_on_host(Call call, std::span<Array> inputs, Outputs outputs, bool at_once) {
  const Device home = inputs[0].device();
  for (Array& x : inputs) x = transfer(std::move(x), cpu);
  std::vector<Array> results = call_routine(std::move(call), inputs, outputs, at_once);
  for (Array& result : results) result = transfer(std::move(result), home);
  return results;
}

std::vector<Array> call_routine(Call call, std::span<Array> inputs, Outputs outputs, bool at_once) {
  const Routine routine = call.routine;
  if (!backend(inputs[0].device()).routines().contains(routine)) {
    return call_on_host(std::move(call), inputs, outputs, at_once);
  }
  const GraphLock lock;
  std::array<Array*, 4> operands{};
  for (std::size_t i = 0; i < inputs.size(); ++i) operands.at(i) = &inputs[i];
  const Device device = prepare_operands(info(routine).name, {operands.data(), inputs.size()});
  for (Array& x : inputs) x = with_storage(std::move(x), device);

  const NodeRef node = call_node(std::move(call), inputs, outputs);
  const Call& recorded = node->extras->call;
  std::vector<Array> results;
  results.reserve(recorded.operands.size());
  results.push_back(wrap(node));
  for (int position = node->axis + 1; position < std::ssize(recorded.operands); ++position) {
    if (position >= info(routine).overwrites && position < info(routine).inputs) continue;
    NodeRef result = result_node(Op::Result, recorded, position, device);
    add_operand(*result, *node, dense_layout(node->shape), node->dtype);
    results.push_back(wrap(std::move(result)));
  }
  cut_if_large(*node);
  if (!at_once) return results;
  Evaluator().evaluate(*node);
  for (const Array& result : results) Internals::storage(result)->value->ran_at_once = true;
  return results;
}

}  // namespace lazyfire::detail::jit
