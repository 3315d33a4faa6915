// Shapes, strides and lists of axes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace lazyfire {

inline constexpr int max_rank = 32;

/// A short list of signed 64-bit numbers. Up to four need no allocation.
class Dims {
 public:
  using value_type = std::int64_t;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(values.begin(), values.end()) {}
  Dims(const std::int64_t* first, const std::int64_t* last) {
    for (; first != last; ++first) push_back(*first);
  }
  static Dims filled(int count, std::int64_t value) {
    Dims result;
    for (int i = 0; i < count; ++i) result.push_back(value);
    return result;
  }

  Dims(const Dims& other) : items_(other.items_), size_(other.size_) {
    if (other.spilled_) spill(other.items_.heap);
  }
  Dims(Dims&& other) noexcept : items_(other.items_), size_(other.size_), spilled_(other.spilled_) {
    other.size_ = 0;
    other.spilled_ = false;
  }
  Dims& operator=(const Dims& other) {
    if (spilled_ || other.spilled_) return *this = Dims(other);
    items_ = other.items_;
    size_ = other.size_;
    return *this;
  }
  Dims& operator=(Dims&& other) noexcept {
    if (this == &other) return *this;
    if (spilled_) release_heap();
    items_ = other.items_;
    size_ = other.size_;
    spilled_ = other.spilled_;
    other.size_ = 0;
    other.spilled_ = false;
    return *this;
  }
  ~Dims() {
    if (spilled_) release_heap();
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t* begin() { return spilled_ ? items_.heap : items_.local; }
  const std::int64_t* begin() const { return spilled_ ? items_.heap : items_.local; }
  std::int64_t* end() { return begin() + size_; }
  const std::int64_t* end() const { return begin() + size_; }
  std::int64_t& operator[](std::ptrdiff_t i) { return begin()[i]; }
  std::int64_t operator[](std::ptrdiff_t i) const { return begin()[i]; }
  std::int64_t& back() { return begin()[size_ - 1]; }
  std::int64_t back() const { return begin()[size_ - 1]; }

  /// Throws ValueError beyond twice `max_rank` entries.
  [[gnu::always_inline]] void push_back(std::int64_t value) {
    if (size_ >= local_capacity) make_room();
    begin()[size_++] = value;
  }
  void pop_back() { --size_; }
  void insert(int position, std::int64_t value);
  void erase(int position);

  /// The product of the entries, unchecked: the element count of a valid shape.
  std::int64_t product() const {
    std::int64_t result = 1;
    for (const std::int64_t value : *this) result *= value;
    return result;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  static constexpr int local_capacity = 4;

  void make_room();
  void spill(const std::int64_t* values);
  void release_heap() noexcept;

  union {
    std::int64_t local[local_capacity];
    std::int64_t* heap;
  } items_{};
  int size_ = 0;
  bool spilled_ = false;
};

/// As Python prints a tuple: "(2, 3)", "(5,)" or "()".
std::string to_string(const Dims& dims);

namespace detail {

/// Element `i` of a view is element `offset + sum(strides * i)` of its storage.
struct Layout {
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;

  int rank() const { return shape.size(); }
  std::int64_t size() const { return shape.product(); }

  friend bool operator==(const Layout&, const Layout&) = default;
};

}  // namespace detail
}  // namespace lazyfire
