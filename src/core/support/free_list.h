// Building an expression is mostly allocation, so some freed objects are kept at hand.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace lazyfire::detail {

/// Needs the graph lock.
template <class T>
class FreeList {
 public:
  template <class... Args>
  [[gnu::always_inline]] static T* make(Args&&... args) {
    void* place = first;
    if (place != nullptr) {
      first = first->next;
      --count;
    } else {
      place = ::operator new(sizeof(T));
    }
    return new (place) T(std::forward<Args>(args)...);
  }

  [[gnu::always_inline]] static void free(T* object) noexcept {
    object->~T();
    if (count < capacity) {
      first = new (static_cast<void*>(object)) Spare{first};
      ++count;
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
  struct Spare {
    Spare* next;
  };
  static_assert(sizeof(T) >= sizeof(Spare));

  static constinit inline Spare* first = nullptr;
  static constinit inline int count = 0;
};

/// For short vectors that come and go by the thousand. Needs the graph lock.
template <class T>
struct Recycling {
  using value_type = T;

  Recycling() = default;
  template <class Other>
  Recycling(const Recycling<Other>& /*other*/) {}
  friend bool operator==(Recycling, Recycling) { return true; }

  static T* allocate(std::size_t count) {
    return static_cast<T*>(count > longest ? ::operator new(count * sizeof(T))
                                           : FreeList<Block>::make());
  }
  static void deallocate(T* items, std::size_t count) noexcept {
    count > longest ? ::operator delete(items)
                    : FreeList<Block>::free(reinterpret_cast<Block*>(items));
  }

 private:
  static constexpr std::size_t longest = 4;
  struct Block {
    Block() {}  // NOLINT(*-member-init, modernize-use-equals-default): it is raw memory
    alignas(T) std::byte bytes[longest * sizeof(T)];
  };
};

}  // namespace lazyfire::detail
