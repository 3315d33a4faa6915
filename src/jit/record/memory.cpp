#include "jit/record/memory.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/fail.h"
#include "core/trace/counters.h"
#include "jit/eval/evaluator.h"
#include "jit/eval/step.h"
#include "jit/record/operands.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"

namespace lazyfire {

using detail::GraphLock;
using detail::Internals;

namespace detail::jit {
namespace {

// Reading one element of a larger pending value first tries to compute only that element.
constexpr std::int64_t largest_evaluated_for_an_element = 1 << 16;
constexpr std::size_t most_facts = 8;
constexpr std::size_t most_library_arrays = 8;

char* first_element(const Node& value, const Array& x) {
  return value.buffer.data() + Internals::layout(x).offset * itemsize(x.dtype());
}

bool is_long_transfer(Device device, std::int64_t bytes) {
  return !device.is_cpu() || static_cast<double>(bytes) >= long_work;
}

// `x` is dense and not empty.
void download(const Array& x, void* host) {
  const GraphLock lock;
  const NodeRef value = evaluated_value(*Internals::storage(x));
  const std::int64_t bytes = x.nbytes();
  const std::array reads{value.get()};
  const Step step{reads, {}, is_long_transfer(x.device(), bytes)};
  while (step.waited()) {
  }
  step.run_timed(
      {Activity::Kind::Copy, "download", x.device(), origin_now(), {}, bytes, bytes},
      [&] { backend(x.device()).download(host, first_element(*value, x), bytes); },
      [&] { counters.bytes_copied += bytes; });
}

Array pending_element(const Array& x, std::int64_t offset) {
  NodeRef node = NodeRef::make(Op::Copy, x.dtype(), {}, x.device());
  add_operand(*node, *Internals::storage(x)->value, Layout{{}, {}, offset}, x.dtype());
  return publish(std::move(node));
}

Scalar read_on_host(const Array& x, std::int64_t offset) {
  const GraphLock lock;
  Storage& storage = *Internals::storage(x);
  while (true) {
    settle(storage);
    Node& value = *storage.value;
    if (value.running) {
      wait_for_others();
    } else if (!value.is_pending()) {
      return Scalar::load(x.dtype(), value.buffer.data() + offset * itemsize(x.dtype()));
    } else if (value.size > largest_evaluated_for_an_element && !value.was_fused) {
      return read_on_host(pending_element(x, offset), 0);
    } else {
      Evaluator().evaluate(value);
    }
  }
}

}  // namespace

Array upload(const void* host, const Dims& shape, DType dtype, Device device) {
  const GraphLock lock;
  Array result = uninitialized(shape, dtype, device);
  const std::int64_t bytes = result.nbytes();
  if (bytes == 0) return result;
  const std::array writes{Internals::storage(result)->value.get()};
  const Step step{{}, writes, is_long_transfer(device, bytes)};
  while (step.waited()) {
  }
  step.run_timed(
      {Activity::Kind::Copy, "upload", device, origin_now(), {}, bytes, bytes},
      [&] { backend(device).upload(writes[0]->buffer.data(), host, bytes); },
      [&] { counters.bytes_copied += bytes; });
  return result;
}

Array transfer(Array x, Device device) {
  if (x.device() == device) return x;
  const bool is_scalar = x.is_scalar();
  Array result;
  if (Internals::is_constant(x)) {
    result = fill({}, Internals::constant(x), device);
  } else if (Layout layout = Internals::layout(x);
             !is_dense(layout) && is_dense(permuted(layout, memory_order(layout)))) {
    // A transposed array travels as it lies in memory, and keeps its order.
    result = transfer(view(std::move(x), permuted(layout, memory_order(layout))), device);
    layout.offset = 0;
    result = view(std::move(result), std::move(layout));
  } else if (x.device().is_cpu()) {
    const Export source(is_dense(Internals::layout(x)) ? std::move(x) : copy(std::move(x)),
                        Export::Access::Read);
    result = upload(source.data(), source.array().shape(), source.array().dtype(), device);
  } else {
    result = uninitialized(x.shape(), x.dtype(), cpu);
    x.copy_to(Export(result, Export::Access::Write).data(), x.dtype());
    result = transfer(std::move(result), device);
  }
  if (is_scalar) Internals::mark_scalar(result);
  return result;
}

Array whole_storage(const Array& x) {
  const GraphLock lock;
  const Node& value = *Internals::storage(x)->value;
  Array whole = x;
  Internals::layout(whole) = dense_layout(value.shape);
  Internals::set_dtype(whole, value.dtype);
  return whole;
}

void mark_temporary(const Array& x) {
  if (Internals::is_constant(x)) return;
  const GraphLock lock;
  const Storage& storage = *Internals::storage(x);
  if (storage.handles == 1) storage.value->is_temporary = true;
}

void call_library(std::string_view name, std::initializer_list<const Array*> inputs,
                  std::initializer_list<const Array*> outputs, double work,
                  FunctionRef<void(Backend&, std::span<void* const>)> routine) {
  const Device device = (*(outputs.size() > 0 ? outputs : inputs).begin())->device();
  const GraphLock lock;
  Activity activity{Activity::Kind::Library, name, device, origin_now(), {}};
  const std::size_t count = inputs.size() + outputs.size();
  if (count > most_library_arrays) fail<Error>("{}: too many arrays: {}", name, count);
  std::array<NodeRef, most_library_arrays> values;
  std::array<Node*, most_library_arrays> nodes{};
  std::array<std::int64_t, most_library_arrays> offsets{};
  std::size_t next = 0;
  const auto add_stored = [&](const Array& x) {
    if (x.device() != device) {
      fail<ValueError>("{}: operands are on different devices, {} and {}; move one with to_device",
                       name, device, x.device());
    }
    values[next] = evaluated_value(*Internals::storage(x));
    nodes[next] = values[next].get();
    offsets[next] = Internals::layout(x).offset * itemsize(x.dtype());
    ++next;
    return x.nbytes();
  };
  const auto add = [&](const Array& x) {
    return Internals::is_constant(x) ? add_stored(with_storage(x, device)) : add_stored(x);
  };
  for (const Array* x : inputs) activity.bytes_read += add(*x);
  for (const Array* x : outputs) activity.bytes_written += add(*x);
  const std::span<Node* const> all(nodes.data(), count);
  const Step step{all.first(inputs.size()), all.subspan(inputs.size()),
                  work >= long_work / 10 || !device.is_cpu()};
  while (step.waited()) {
  }
  std::array<void*, most_library_arrays> addresses{};
  for (std::size_t i = 0; i < count; ++i) addresses[i] = nodes[i]->buffer.data() + offsets[i];
  step.run_timed(
      activity, [&] { routine(backend(device), {addresses.data(), count}); },
      [&] {
        for (Node* node : step.writes) mark_written(*node);
      });
}

Bounds remember(const Array& x, Fact fact, FunctionRef<Bounds()> compute) {
  if (Internals::is_constant(x)) return compute();
  Storage& storage = *Internals::storage(x);
  const Layout& layout = Internals::layout(x);
  Array pin;  // keeps the value, so that its address cannot come to mean another
  unsigned version = 0;
  {
    const GraphLock lock;
    settle(storage);
    const Node& value = *storage.value;
    for (std::size_t i = 0; value.extras != nullptr && i < value.extras->facts.size(); ++i) {
      const NodeExtras::Remembered& known = value.extras->facts[i];
      if (known.fact == static_cast<int>(fact) && known.dtype == x.dtype() &&
          known.layout == layout) {
        return known.answer;
      }
    }
    version = value.version;
    pin = wrap(storage.value);
  }
  const Bounds answer = compute();
  const GraphLock lock;
  Node& value = *Internals::storage(pin)->value;
  if (&value != storage.value.get() || value.version != version || is_shared(value)) return answer;
  if (value.extras == nullptr) value.extras = std::make_unique<NodeExtras>();
  auto& facts = value.extras->facts;
  if (facts.size() == most_facts) facts.erase(facts.begin());
  facts.push_back({static_cast<int>(fact), layout, x.dtype(), answer});
  return answer;
}

std::optional<Scalar> peek(const Array& x) {
  if (Internals::is_constant(x)) return Internals::constant(x);
  if (!x.device().is_cpu()) return std::nullopt;
  const GraphLock lock;
  const Node& value = *Internals::storage(x)->value;
  if (!is_evaluated(x) || value.running) return std::nullopt;
  return Scalar::load(x.dtype(), first_element(value, x));
}

bool is_evaluated(const Array& x) {
  if (Internals::is_constant(x)) return true;
  const GraphLock lock;
  const Storage& storage = *Internals::storage(x);
  return storage.queue.empty() && !storage.value->is_pending();
}

Array element(const Array& x, std::int64_t offset) {
  if (Internals::is_constant(x)) return x;
  if (x.device().is_cpu()) return Internals::placed_constant(read_on_host(x, offset), cpu);
  const GraphLock lock;
  settle(*Internals::storage(x));
  return pending_element(x, offset);
}

}  // namespace detail::jit

Scalar Array::item() const {
  if (storage_ == nullptr) return constant_;
  if (size() != 1) {
    detail::fail<ValueError>("can only convert an array of size 1 to a scalar, not shape {}",
                             shape());
  }
  if (device_.is_cpu()) return detail::jit::read_on_host(*this, layout_.offset);
  std::uint64_t words[2] = {};
  detail::jit::download(*this, words);
  return Scalar::load(dtype_, words);
}

void Array::copy_to(void* destination, DType dtype) const {
  namespace jit = detail::jit;
  if (size() == 0) return;
  if (size() == 1) {
    std::memcpy(destination, item().cast(dtype).words(), itemsize(dtype));
    return;
  }
  Array x = dtype == dtype_ ? *this : jit::elementwise(detail::Op::Cast, dtype, Array(*this));
  if (!detail::is_dense(x.layout_)) x = jit::copy(std::move(x));
  jit::download(x, destination);
}

}  // namespace lazyfire
