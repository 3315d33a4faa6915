// Opens CUDA's shared libraries at run time, so that one build works with or without them.
#pragma once

#include <initializer_list>
#include <string>

namespace lazyfire::detail::cuda_backend {

/// One of the toolkit's libraries.
struct Component {
  const char* name;   ///< between "lib" and ".so"
  const char* wheel;  ///< its folder in NVIDIA's wheels for CUDA 12
  int version_in_12;  ///< the number after ".so", or 0 for none
  int version_in_13;
};

namespace component {
inline constexpr Component nvrtc{"nvrtc", "cuda_nvrtc", 12, 13};
inline constexpr Component linker{"nvJitLink", "nvjitlink", 12, 13};
inline constexpr Component cublas_lt{"cublasLt", "cublas", 12, 13};
inline constexpr Component cublas{"cublas", "cublas", 12, 13};
inline constexpr Component cusolver{"cusolver", "cusolver", 11, 12};
inline constexpr Component cufft{"cufft", "cufft", 11, 12};
inline constexpr Component cusparse{"cusparse", "cusparse", 12, 12};
inline constexpr Component cupti{"cupti", "cuda_cupti", 12, 13};
inline constexpr Component perf_host{"nvperf_host", "cuda_cupti", 0, 0};
inline constexpr Component perf_target{"nvperf_target", "cuda_cupti", 0, 0};
}  // namespace component

/// 12 or 13: the release from which all libraries are taken. It is that of the first NVRTC in the
/// search that the driver supports. Throws DeviceError if there is none.
int toolkit_release();

/// A library that stays open until the process ends. These throw DeviceError if there is none.
class Library {
 public:
  /// By the loader's own search.
  Library(const char* file, const char* remedy);

  /// A process has one library of each name, which PyTorch, CuPy and JAX then have to live with. So
  /// this takes one that is open already, then one from NVIDIA's wheels as they would, and only
  /// then the system's. What it `needs` is opened first, from the same place.
  explicit Library(const Component& wanted, std::initializer_list<Component> needs = {});

  /// Null if the library lacks it.
  void* symbol(const char* name) const;
  [[noreturn]] void report_missing(const char* name) const;

  /// Opens a file from this library's folder, if it is there.
  void preload(const std::string& file) const;

  std::string path() const;

 private:
  void* handle_ = nullptr;
};

template <class Signature>
class Entry;

/// A function that returns a status, which is zero on success. Calling it hands any other status to
/// `throw_failure(status, name)`. One that the library lacks is an error only if it is called.
template <class Status, class... Args>
class Entry<Status(Args...)> {
 public:
  Entry(const Library& library, const char* name)
      : library_(&library),
        function_(reinterpret_cast<Status (*)(Args...)>(library.symbol(name))),
        name_(name) {}

  void operator()(Args... args) const {
    if (const Status status = unchecked(args...); status != Status{}) throw_failure(status, name_);
  }

  Status unchecked(Args... args) const {
    if (function_ == nullptr) library_->report_missing(name_);
    return function_(args...);
  }

 private:
  const Library* library_;
  Status (*function_)(Args...);
  const char* name_;
};

/// For the rows of an API table, in a struct that begins with `Library library`.
#define LAZYFIRE_CUDA_ENTRY(member, symbol, ...) Entry<__VA_ARGS__> member{library, #symbol};

/// The two halves of that, for a table that is looked up once per element type.
#define LAZYFIRE_CUDA_MEMBER(member, symbol, ...) Entry<__VA_ARGS__> member;
#define LAZYFIRE_CUDA_LOOK_UP(member, symbol, ...) {library, #symbol},

}  // namespace lazyfire::detail::cuda_backend
