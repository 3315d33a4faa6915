#include "lazyfire/interop.h"

#include <utility>

#include "core/fail.h"
#include "jit/record/primitives.h"
#include "jit/record/sharing.h"

namespace lazyfire {

using namespace detail;

Array borrow(void* data, const Dims& shape, DType dtype, BorrowOptions options) {
  check_shape(shape, dtype);
  const Dims strides = options.strides.value_or(dense_layout(shape).strides);
  if (strides.size() != shape.size()) {
    fail<ValueError>("borrow: the strides {} do not fit the shape {}", strides, shape);
  }
  const int alignment = itemsize(real_type(dtype));
  if ((data == nullptr && shape.product() > 0) ||
      reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    fail<ValueError>("borrow: {} needs an address that is not null and is a multiple of {}, not {}",
                     dtype, alignment, data);
  }
  if (!options.release) options.release = [] {};
  if (shape.product() == 0) {
    Array nothing = jit::uninitialized(shape, dtype, options.device);
    options.release();
    return nothing;
  }
  Array x = jit::borrow(data, shape, strides, dtype, options.device, {std::move(options.release)});
  if (!has_distinct_elements(Internals::layout(x))) Internals::mark_read_only(x);
  return x;
}

Array borrow(const void* data, const Dims& shape, DType dtype, BorrowOptions options) {
  Array x = borrow(const_cast<void*>(data), shape, dtype, std::move(options));
  Internals::mark_read_only(x);
  return x;
}

struct Pinned::Hold {
  explicit Hold(Array x)
      : is_writeable(x.is_writeable()), exported(std::move(x), jit::Export::Access::Write) {}

  bool is_writeable;
  jit::Export exported;
};

Pinned::Pinned(Array x) : hold_(std::make_shared<const Hold>(std::move(x))) {}

const Array& Pinned::array() const {
  return hold_->exported.array();
}

void* Pinned::address(DType dtype, bool writes) const {
  if (dtype != array().dtype()) {
    fail<TypeError>("Pinned::data: the array holds {}, not {}", array().dtype(), dtype);
  }
  if (writes && !hold_->is_writeable) {
    fail<ValueError>("Pinned::data: the array is read-only, so ask for a pointer to const");
  }
  return hold_->exported.data();
}

void* cuda_stream(Device device) {
  if (device.is_cpu()) fail<ValueError>("cuda_stream: '{}' is not a GPU", device);
  return backend(device).stream();
}

std::vector<Device> devices() {
  std::vector<Device> all{cpu};
  const int gpus = device_count(Device::Kind::Cuda);
  for (int index = 0; index < gpus; ++index) all.push_back(cuda(static_cast<std::uint8_t>(index)));
  return all;
}

DeviceInfo device_info(Device device) {
  return backend(device).info();
}

}  // namespace lazyfire
