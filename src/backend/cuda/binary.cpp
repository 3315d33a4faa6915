#include "backend/cuda/binary.h"

namespace lazyfire::detail::cuda_backend {

const Binary& FixedKernels::get(const FixedKernel& kernel, DType dtype) {
  refuse_inherited_driver();
  const std::pair key(kernel.name, dtype);
  const std::scoped_lock lock(mutex_);
  if (const auto found = compiled_.find(key); found != compiled_.end()) return found->second;
  const std::string name = fmt::format("{}_{}", kernel.name, type_name(dtype));
  Source source;
  source.define("T", fmt::format("typedef {} $;", type_name(dtype)));
  source.define(entry_point(name), kernel.text);
  Binary binary(gpu_, name, source.text());
  binary.code().load();
  return compiled_.emplace(key, std::move(binary)).first->second;
}

}  // namespace lazyfire::detail::cuda_backend
