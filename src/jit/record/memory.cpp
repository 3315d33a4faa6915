#include "jit/record/memory.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/fail.h"
#include "core/lock.h"
#include "jit/eval/command.h"
#include "jit/eval/evaluator.h"
#include "jit/record/few.h"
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

char* first_element(const Node& value, const Array& x) {
  return value.buffer.data() + Internals::layout(x).offset * itemsize(x.dtype());
}

// Null unless the host can read `x` without evaluating or waiting. Needs the graph lock.
const char* readable_now(const Array& x) {
  const Node& value = *Internals::storage(x)->value;
  const bool is_readable = traits_of(x.device()).is_host && is_evaluated(x) && !value.running;
  return is_readable ? first_element(value, x) : nullptr;
}

// `x` is dense and not empty.
void download(const Array& x, void* host) {
  const GraphLock lock;
  const NodeRef value = evaluated_value(*Internals::storage(x));
  const std::array reads{value.get()};
  const Hazards hazards{reads, {}};
  hazards.wait();
  const MemoryCopy copy{MemoryCopy::Way::Download, host, first_element(*value, x), x.nbytes()};
  run({copy, x.device(), origin_now(), hazards}, [] {});
}

// `x` is dense.
Array copy_to_peer(const Array& x, Device device) {
  const GraphLock lock;
  Array result = uninitialized(x.shape(), x.dtype(), device);
  if (x.size() == 0) return result;
  const NodeRef value = evaluated_value(*Internals::storage(x));
  const std::array reads{value.get()};
  const std::array writes{Internals::storage(result)->value.get()};
  const Hazards hazards{reads, writes};
  hazards.wait();
  const MemoryCopy copy{MemoryCopy::Way::Between, writes[0]->buffer.data(),
                        first_element(*value, x), x.nbytes(), x.device()};
  run({copy, device, origin_now(), hazards}, [] {});
  return result;
}

Array pending_element(const Array& x, std::int64_t offset) {
  NodeRef node = NodeRef::make(Op::Copy, x.dtype(), {}, x.device());
  add_operand(*node, *Internals::storage(x)->value, Layout{{}, {}, offset}, x.dtype());
  return publish(std::move(node));
}

}  // namespace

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

Array upload(const void* host, const Dims& shape, DType dtype, Device device) {
  const GraphLock lock;
  Array result = uninitialized(shape, dtype, device);
  if (result.size() > 0 && are_few(result.size(), device)) {
    std::memcpy(Internals::storage(result)->value->buffer.data(), host, result.nbytes());
    return result;
  }
  const std::int64_t bytes = result.nbytes();
  if (bytes == 0) return result;
  const std::array writes{Internals::storage(result)->value.get()};
  const Hazards hazards{{}, writes};
  hazards.wait();
  const MemoryCopy copy{MemoryCopy::Way::Upload, writes[0]->buffer.data(), host, bytes};
  run({copy, device, origin_now(), hazards}, [] {});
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
  } else if (traits_of(x.device()).is_host) {
    const Export source(is_dense(Internals::layout(x)) ? std::move(x) : copy(std::move(x)),
                        Export::Access::Read);
    result = upload(source.data(), source.array().shape(), source.array().dtype(), device);
  } else if (x.device().kind == device.kind) {
    result =
        copy_to_peer(is_dense(Internals::layout(x)) ? std::move(x) : copy(std::move(x)), device);
  } else {
    result = uninitialized(x.shape(), x.dtype(), cpu);
    x.copy_to(Export(result, Export::Access::Write).data(), x.dtype());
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

Scalar dot_now(const Array& a, const Array& b) {
  backend(a.device()).open_algebra();
  const GraphLock lock;
  const NodeRef x = evaluated_value(*Internals::storage(a));
  const NodeRef y = evaluated_value(*Internals::storage(b));
  const std::array reads{x.get(), y.get()};
  const Hazards hazards{reads, {}};
  hazards.wait();
  alignas(16) std::uint64_t sum[2] = {};
  const Dot dot{a.dtype(),
                a.size(),
                {first_element(*x, a), a.strides()[0]},
                {first_element(*y, b), b.strides()[0]},
                sum};
  run({BlasProduct{.first = dot, .bytes_read = 2 * a.nbytes()}, a.device(), origin_now(), hazards},
      [] {});
  return Scalar::load(a.dtype(), sum);
}

std::optional<std::int64_t> find_near_start(const Array& mask, bool wanted) {
  constexpr std::int64_t searched = 1024;
  if (mask.dtype() != bool_ || mask.size() < 16 * searched || !is_dense(Internals::layout(mask))) {
    return std::nullopt;
  }
  const GraphLock lock;
  const char* const bytes = readable_now(mask);
  if (bytes == nullptr) return std::nullopt;
  const char* const found =
      std::find_if(bytes, bytes + searched, [&](char byte) { return (byte != 0) == wanted; });
  return found < bytes + searched ? std::optional(found - bytes) : std::nullopt;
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
  auto& facts = value.own_extras().facts;
  if (facts.size() == most_facts) facts.erase(facts.begin());
  facts.push_back({static_cast<int>(fact), layout, x.dtype(), answer});
  return answer;
}

std::optional<Scalar> peek(const Array& x) {
  if (Internals::is_constant(x)) return Internals::constant(x);
  const GraphLock lock;
  const char* const element = readable_now(x);
  return element != nullptr ? std::optional(Scalar::load(x.dtype(), element)) : std::nullopt;
}

bool is_evaluated(const Array& x) {
  if (Internals::is_constant(x)) return true;
  const GraphLock lock;
  const Storage& storage = *Internals::storage(x);
  return storage.queue.empty() && !storage.value->is_pending();
}

Array element(const Array& x, std::int64_t offset) {
  if (Internals::is_constant(x)) return x;
  if (traits_of(x.device()).is_host)
    return Internals::placed_constant(read_on_host(x, offset), cpu);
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
  if (detail::traits_of(device_).is_host) return detail::jit::read_on_host(*this, layout_.offset);
  std::uint64_t words[2] = {};
  detail::jit::download(*this, words);
  return Scalar::load(dtype_, words);
}

void Array::copy_to(void* destination, DType dtype) const {
  namespace jit = detail::jit;
  if (size() == 0) return;
  if (size() == 1) {
    std::memcpy(destination, detail::words_of(item().cast(dtype)), itemsize(dtype));
    return;
  }
  if (dtype == dtype_ && jit::are_few(size(), device_)) {
    const GraphLock lock;
    return jit::read_few(*this, destination);
  }
  Array x = dtype == dtype_ ? *this : jit::elementwise(detail::Op::Cast, dtype, Array(*this));
  if (!detail::is_dense(x.layout_)) x = jit::copy(std::move(x));
  jit::download(x, destination);
}

}  // namespace lazyfire
