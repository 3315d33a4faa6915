// Building an expression is mostly allocation, so some freed objects are kept at hand.
#pragma once

#include <array>
#include <new>
#include <utility>

namespace lazyfire::detail {

/// Needs the graph lock.
template <class T>
class FreeList {
 public:
  template <class... Args>
  [[gnu::always_inline]] static T* make(Args&&... args) {
    return new (count > 0 ? spare[--count] : ::operator new(sizeof(T)))
        T(std::forward<Args>(args)...);
  }

  [[gnu::always_inline]] static void free(T* object) noexcept {
    object->~T();
    if (count < capacity) {
      spare[count++] = object;
    } else {
      ::operator delete(object);
    }
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr int capacity = 0;
#else
  static constexpr int capacity = 1024;
#endif
  static constinit inline std::array<void*, capacity> spare{};
  static constinit inline int count = 0;
};

}  // namespace lazyfire::detail
