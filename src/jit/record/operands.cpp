#include "jit/record/operands.h"

#include "core/fail.h"
#include "jit/eval/evaluator.h"
#include "jit/record/memory.h"
#include "jit/record/primitives.h"

namespace lazyfire::detail::jit {
namespace {

bool is_host_scalar(const Array& x) {
  return x.is_scalar() && !Internals::is_constant(x) && traits_of(x.device()).is_host;
}

// An array's device binds; a scalar's or a constant's only suggests.
[[gnu::noinline]] Device resolve_devices(std::string_view operation,
                                         std::span<Array* const> operands) {
  const Array* binding = nullptr;
  bool is_placed = false;
  for (const Array* x : operands) {
    is_placed |= Internals::is_placed(*x);
    if (Internals::is_constant(*x) || is_host_scalar(*x)) continue;
    if (binding != nullptr && binding->device() != x->device()) {
      fail<ValueError>("{}: operands are on different devices, {} and {}; move one with to_device",
                       operation, binding->device(), x->device());
    }
    binding = x;
  }
  if (binding == nullptr) return is_placed ? cpu : default_device();
  const Device device = binding->device();
  for (Array* x : operands) {
    if (!traits_of(device).is_host && is_host_scalar(*x))
      *x = Internals::placed_constant(x->item(), cpu);
  }
  return device;
}

}  // namespace

Device prepare_operands(std::string_view operation, std::span<Array* const> operands) {
  bool are_on_host = true;
  bool have_storage = false;
  for (Array* x : operands) {
    if (Internals::is_constant(*x)) continue;
    if (x->is_scalar()) {
      if (const auto value = peek(*x)) {
        *x = Internals::placed_constant(*value, cpu);
        continue;
      }
    }
    have_storage = true;
    are_on_host &= x->device() == cpu;
    settle(*Internals::storage(*x));
  }
  return have_storage && are_on_host ? cpu : resolve_devices(operation, operands);
}

void consume(Node& user, Array& x, const Dims& shape) {
  if (Internals::is_constant(x)) return add_operand(user, Internals::constant(x));
  Node& value = *Internals::storage(x)->value;
  Layout& layout = Internals::layout(x);
  if (layout.shape != shape) layout = stretched(layout, shape).value();
  add_operand(user, value, layout, x.dtype());
  release(Internals::take_storage(x));
}

Array with_storage(Array x, Device device) {
  return Internals::is_constant(x) ? fill({}, Internals::constant(x), device) : std::move(x);
}

}  // namespace lazyfire::detail::jit
