#include "backend/cuda/library.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "backend/cuda/driver.h"
#include "core/embedding.h"
#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

constexpr int open_privately = RTLD_LAZY | RTLD_LOCAL;

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

enum class Place : std::uint8_t { Process, Wheels, System };
constexpr std::array search_order{Place::Process, Place::Wheels, Place::System};

std::string file_of(const Component& library, int release) {
  const int version = release == 12 ? library.version_in_12 : library.version_in_13;
  return fmt::format("lib{}.so{}", library.name, version == 0 ? "" : fmt::format(".{}", version));
}

/// Each ends in a slash, but for the empty one that stands for the loader's own search.
std::vector<std::string> folders_in(Place place, const Component& library, int release) {
  std::vector<std::string> folders;
  if (place == Place::Wheels) {
    Dl_info self{};
    if (dladdr(&open_privately, &self) != 0 && self.dli_fname != nullptr) {
      folders.push_back(folder_of(self.dli_fname) + "..");
    }
    folders.insert(folders.begin(), package_folders().begin(), package_folders().end());
    for (std::string& folder : folders) {
      folder += fmt::format("/nvidia/{}/lib/", release == 12 ? library.wheel : "cu13");
    }
    return folders;
  }
  folders.emplace_back();
  for (const char* root : std::array<const char*, 3>{std::getenv("CUDA_HOME"),
                                                     std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr || root[0] == '\0') continue;
    for (const char* part : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      folders.push_back(fmt::format("{}/{}/", root, part));
    }
  }
  return folders;
}

void* open_in(Place place, const Component& library, int release,
              std::initializer_list<Component> needs = {}) {
  const std::string file = file_of(library, release);
  if (void* const open = dlopen(file.c_str(), open_privately | RTLD_NOLOAD)) return open;
  if (place == Place::Process) return nullptr;
  for (const std::string& folder : folders_in(place, library, release)) {
    if (!folder.empty() && access((folder + file).c_str(), F_OK) != 0) continue;
    for (const Component& needed : needs) open_in(place, needed, release);
    if (void* const open = dlopen((folder + file).c_str(), open_privately)) return open;
  }
  return nullptr;
}

[[noreturn]] void report_absent(const Component& library, int release) {
  const std::string file = file_of(library, release);
  dlopen(file.c_str(), open_privately);
  const char* const cause = dlerror();
  fail<DeviceError>(
      "cannot load {} ({}); install the CUDA {} toolkit, or run: pip install 'lazyfire[{}]'", file,
      cause != nullptr ? cause : "no cause is given", release, release == 12 ? "cuda12" : "cuda");
}

int choose_release() {
  int supported = 0;
  driver().version(&supported);
  const int newest = std::min(supported / 1000, 13);
  for (const Place place : search_order) {
    for (int release = newest; release >= 12; --release) {
      if (open_in(place, component::nvrtc, release) != nullptr) return release;
    }
  }
  report_absent(component::nvrtc, newest);
}

}  // namespace

int toolkit_release() {
  static const int release = choose_release();
  return release;
}

Library::Library(const char* file, const char* remedy) : handle_(dlopen(file, open_privately)) {
  if (handle_ == nullptr) fail<DeviceError>("cannot load {} ({}); {}", file, dlerror(), remedy);
}

Library::Library(const Component& wanted, std::initializer_list<Component> needs) {
  for (const Place place : search_order) {
    handle_ = open_in(place, wanted, toolkit_release(), needs);
    if (handle_ != nullptr) return;
  }
  report_absent(wanted, toolkit_release());
}

void* Library::symbol(const char* name) const {
  return dlsym(handle_, name);
}

void Library::report_missing(const char* name) const {
  fail<DeviceError>("{} has no {}; this needs a later release of CUDA", path(), name);
}

void Library::preload(const std::string& file) const {
  dlopen((folder_of(path()) + file).c_str(), open_privately);
}

std::string Library::path() const {
  const link_map* loaded = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : "";
}

}  // namespace lazyfire::detail::cuda_backend
