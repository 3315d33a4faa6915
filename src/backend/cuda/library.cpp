#include "backend/cuda/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <vector>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int open_privately = RTLD_LAZY | RTLD_LOCAL;

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// Each ends in a slash.
std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  constexpr const char* wheels = "nvidia/cu13/lib/";
  Dl_info self{};
  if (dladdr(&open_privately, &self) != 0 && self.dli_fname != nullptr) {
    folders.push_back(folder_of(self.dli_fname) + "../" + wheels);
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root == nullptr || root[0] == '\0') continue;
    folders.push_back(fmt::format("{}/lib64/", root));
    folders.push_back(fmt::format("{}/lib/", root));
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

}  // namespace

Library::Library(const char* file, const char* remedy,
                 std::initializer_list<const char*> companions)
    : handle_(dlopen(file, open_privately)) {
  if (handle_ == nullptr) {
    const std::string cause = dlerror();
    for (const std::string& folder : library_folders()) {
      for (const char* companion : companions) dlopen((folder + companion).c_str(), open_privately);
      handle_ = dlopen((folder + file).c_str(), open_privately);
      if (handle_ != nullptr) break;
    }
    if (handle_ == nullptr) fail<DeviceError>("cannot load {} ({}); {}", file, cause, remedy);
  }
  const link_map* loaded = nullptr;
  path_ =
      dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : file;
  for (const char* companion : companions) preload(companion);
}

void* Library::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) fail<DeviceError>("{} has no {}; lazyfire needs CUDA 13", path_, name);
  return address;
}

void Library::preload(const std::string& file) const {
  dlopen((folder_of(path_) + file).c_str(), open_privately);
}

}  // namespace lazyfire::detail::cuda_backend
