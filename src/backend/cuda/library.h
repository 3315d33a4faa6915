// Opens CUDA's shared libraries at run time, so that one build works with or without them.
#pragma once

#include <initializer_list>
#include <string>

namespace lazyfire::detail::cuda_backend {

/// A library that stays open until the process ends.
class Library {
 public:
  /// Tries the loader's own search, then NVIDIA's wheels beside this package, then the toolkit.
  /// `companions` are files in the same folder that it needs but cannot find by itself.
  /// Throws DeviceError, which ends with `remedy`, if there is no such library.
  Library(const char* file, const char* remedy, std::initializer_list<const char*> companions = {});

  /// Throws DeviceError if the library lacks it.
  void* symbol(const char* name) const;

  /// Opens a file from this library's folder, if it is there.
  void preload(const std::string& file) const;

  const std::string& path() const { return path_; }

 private:
  void* handle_ = nullptr;
  std::string path_;
};

inline constexpr const char* install_libraries =
    "install the CUDA 13 toolkit, or run: pip install 'lazyfire[cuda]'";

template <class Signature>
class Entry;

/// A function that returns a status, which is zero on success. Calling it hands any other status to
/// `throw_failure(status, name)`.
template <class Status, class... Args>
class Entry<Status(Args...)> {
 public:
  Entry(const Library& library, const char* name)
      : function_(reinterpret_cast<Status (*)(Args...)>(library.symbol(name))), name_(name) {}

  void operator()(Args... args) const {
    if (const Status status = function_(args...); status != Status{}) throw_failure(status, name_);
  }

  Status unchecked(Args... args) const { return function_(args...); }

 private:
  Status (*function_)(Args...);
  const char* name_;
};

/// For the rows of an API table, in a struct that begins with `Library library`.
#define LAZYFIRE_CUDA_ENTRY(member, symbol, ...) Entry<__VA_ARGS__> member{library, #symbol};

/// The two halves of that, for a table that is looked up once per element type.
#define LAZYFIRE_CUDA_MEMBER(member, symbol, ...) Entry<__VA_ARGS__> member;
#define LAZYFIRE_CUDA_LOOK_UP(member, symbol, ...) {library, #symbol},

}  // namespace lazyfire::detail::cuda_backend
