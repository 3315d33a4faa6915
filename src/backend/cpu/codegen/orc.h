// Compiling LLVM IR to an object file, and linking that into this process.
#pragma once

#include <string>
#include <vector>

#include "backend/cpu/codegen/stage_function.h"

namespace lazyfire::detail::cpu_backend {

extern const char* const kernel_passes;
extern const char* const nest_passes;

/// Everything besides the source and the passes on which an object file depends.
const std::string& toolchain_identity();

/// Each function `f` of the module becomes `f.tag`. Throws DeviceError if LLVM refuses.
std::string compile_object(const std::string& source, const char* passes, const std::string& tag);

/// An object file's code, in memory for as long as this lives.
class LinkedCode {
 public:
  /// Equal tags mean equal objects, and share one copy.
  LinkedCode(const std::string& object, const std::string& tag,
             const std::vector<std::string>& functions);
  LinkedCode(const LinkedCode&) = delete;
  LinkedCode& operator=(const LinkedCode&) = delete;
  ~LinkedCode();

  StageFunction function(std::size_t index) const { return functions_[index]; }

 private:
  std::string tag_;
  std::vector<StageFunction> functions_;
};

}  // namespace lazyfire::detail::cpu_backend
