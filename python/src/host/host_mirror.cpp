#include "host/host_mirror.h"

#include "bind/engine.h"

namespace lazyfire::python {

using detail::Internals;
namespace jit = detail::jit;

HostMirror::HostMirror(Array original) : original_(std::move(original)) {
  detail::Layout layout = Internals::layout(original_);
  const detail::Bounds range = layout.size() == 0 ? detail::Bounds{0, -1} : bounds(layout);
  start_ = range.low;
  span_ = jit::transfer(jit::view(original_, {{range.high - range.low + 1}, {1}, start_}), cpu);
  layout.offset = layout.size() == 0 ? 0 : layout.offset - start_;
  mirror_ = jit::view(span_, std::move(layout));
  if (original_.is_writeable()) {
    first_bytes_ = bytes();
  } else {
    Internals::mark_read_only(mirror_);
  }
}

std::string HostMirror::bytes() const {
  const jit::Export memory(span_, jit::Export::Access::Read);
  return {static_cast<const char*>(memory.data()), static_cast<std::size_t>(span_.nbytes())};
}

void HostMirror::write_back() const {
  if (!original_.is_writeable() || bytes() == first_bytes_) return;
  jit::assign(original_, jit::transfer(mirror_, original_.device()));
}

std::optional<Array> HostMirror::original_of(const Array& view) const {
  const std::int64_t shift = start_ * itemsize(original_.dtype());
  if (Internals::storage(view) != Internals::storage(span_) ||
      shift % itemsize(view.dtype()) != 0) {
    return std::nullopt;
  }
  detail::Layout layout = Internals::layout(view);
  layout.offset += shift / itemsize(view.dtype());
  Array result = jit::view(original_, std::move(layout), view.dtype());
  if (!view.is_writeable()) Internals::mark_read_only(result);
  return result;
}

}  // namespace lazyfire::python
