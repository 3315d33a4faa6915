// What the stand-ins for cuBLAS and cuSOLVER share. They check their arguments as the real
// libraries do, then leave the arithmetic to OpenBLAS, whose Fortran routines are column-major too.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

#include "backend/cpu/lib/openblas.h"
#include "machine.h"

namespace stand_in {

using Complex = std::complex<float>;
using DoubleComplex = std::complex<double>;

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;

/// Calls the routine `name` for elements of type T. Numbers and letters go by reference.
template <class T, class... Args>
void fortran(const char* name, Args... arguments) {
  constexpr char letter =
      is_complex<T> ? (sizeof(T) == 8 ? 'c' : 'z') : (sizeof(T) == 4 ? 's' : 'd');
  const auto address = [](auto& argument) -> const void* {
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>) {
      return argument;
    } else {
      return &argument;
    }
  };
  // Each letter has a hidden length at the end; spare ones do no harm.
  using Routine = void(decltype(address(arguments))..., std::size_t, std::size_t);
  lazyfire::detail::cpu_backend::openblas_function<Routine>(letter + std::string(name) + "_")(
      address(arguments)..., 1, 1);
}

inline int narrow(std::int64_t size) {
  require(size >= 0 && size <= INT32_MAX, "a size is negative, or too large to simulate");
  return static_cast<int>(size);
}

inline void require_leading(std::int64_t leading, std::int64_t rows) {
  require(leading >= 1 && leading >= rows, "a leading dimension is less than the row count");
}

template <class T>
T* device_matrix(const Gpu& gpu, const void* address, std::int64_t rows, std::int64_t columns,
                 std::int64_t leading) {
  const auto bytes = static_cast<std::size_t>((columns - 1) * leading + rows) * sizeof(T);
  return static_cast<T*>(resolve(gpu, address, bytes, sizeof(T)));
}

template <class T>
T* device_vector(const Gpu& gpu, const void* address, std::int64_t length,
                 std::int64_t increment = 1) {
  return device_matrix<T>(gpu, address, 1, length, increment);
}

/// A handle of either library.
struct Handle {
  Gpu* owner = nullptr;
  bool has_stream = false;
  bool scalars_on_device = false;
  bool is_pedantic = false;

  /// Like the real handles, it needs memory outside any pool.
  static Handle* create() {
    Gpu& gpu = current_gpu();
    require(machine().capacity - gpu.used - gpu.cached >= std::size_t{1} << 20,
            "no memory for a handle", Code::OutOfMemory);
    return new Handle{&gpu};
  }

  static Handle& of(void* handle) {
    require(handle != nullptr, "there is no handle", Code::NotInitialized);
    return *static_cast<Handle*>(handle);
  }

  void set_stream(api::Stream stream) {
    current_gpu(owner);
    has_stream = stream != nullptr && &current_gpu(stream) == owner;
  }

  /// Enqueues `work(gpu)`.
  template <class Work>
  void enqueue(Work work) const {
    Gpu& gpu = current_gpu(owner);
    require(has_stream, "the default stream is not simulated");
    gpu.enqueue([work, &gpu] { work(gpu); });
  }
};

}  // namespace stand_in
