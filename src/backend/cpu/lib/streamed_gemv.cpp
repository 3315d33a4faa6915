#include "backend/cpu/lib/streamed_gemv.h"

#include <algorithm>

#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend {
namespace {

template <class T, bool Dots, bool Sums, bool Scales = false>
class RowStream {
 public:
  RowStream(const Gemv* along, const Gemv* across) {
    const Gemv& either = Dots ? *along : *across;
    a_ = static_cast<const T*>(either.a.data);
    leading_ = either.a.leading;
    scale_ = static_cast<T>(either.scale);
    rows_ = Dots ? either.m : either.n;
    length_ = Dots ? either.n : either.m;
    if constexpr (Dots) {
      x_ = static_cast<const T*>(along->x.data);
      dots_ = static_cast<T*>(along->y);
    }
    if constexpr (Sums) {
      weights_ = static_cast<const T*>(across->x.data);
      weight_step_ = across->x.increment;
      sums_ = static_cast<T*>(across->y);
    }
  }

  // The sums lag a band behind, since their weights may be the dots. That band is still in the
  // cache, and the memory bus never idles.
  void run() const {
    if constexpr (Sums) std::fill_n(sums_, length_, T{0});
    const std::int64_t whole = rows_ / band * band;
    if (whole > 0) {
      pass<band, Dots, false>(0, 0);
      for (std::int64_t row = band; row < whole; row += band)
        pass<band, Dots, Sums>(row, row - band);
      pass<band, false, Sums>(0, whole - band);
    }
    for (std::int64_t row = whole; row < rows_; ++row) {
      pass<1, Dots, false>(row, row);
      pass<1, false, Sums>(row, row);
    }
  }

 private:
  static constexpr int band = 4;
  static constexpr int lanes = 32 / sizeof(T);
  using Vector [[gnu::vector_size(32), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;

  template <int Rows, bool WithDots, bool WithSums>
  void pass(std::int64_t dotted, std::int64_t summed) const {
    if constexpr (!WithDots && !WithSums) return;
    const std::int64_t leading = leading_;
    const std::int64_t length = length_;
    const T* const first = a_ + dotted * leading;
    const T* const second = a_ + summed * leading;
    const T* const x = x_;
    T* const sums = sums_;
    const T scale = scale_;
    T weights[Rows] = {};
    for (int r = 0; WithSums && r < Rows; ++r) weights[r] = weights_[(summed + r) * weight_step_];
    const auto step = [&]<class Item>(std::int64_t j, Item* totals) {
      const auto at = [j](const T* row) -> const Item& {
        return *reinterpret_cast<const Item*>(row + j);
      };
      if constexpr (WithDots) {
#pragma GCC unroll 4
        for (int r = 0; r < Rows; ++r) {
          auto element = at(first + r * leading).value;
          if constexpr (Scales) element *= scale;
          totals[r].value += element * at(x).value;
        }
      }
      if constexpr (WithSums) {
        decltype(Item::value) terms{};
#pragma GCC unroll 4
        for (int r = 0; r < Rows; ++r) {
          auto element = at(second + r * leading).value;
          if constexpr (Scales) element *= scale;
          terms = r == 0 ? element * weights[r] : terms + element * weights[r];
        }
        reinterpret_cast<Item*>(sums + j)->value += terms;
      }
    };
    struct [[gnu::may_alias]] Many {
      Vector value;
    } even[Rows] = {}, odd[Rows] = {};
    struct [[gnu::may_alias]] One {
      T value;
    } rest[Rows] = {};
    std::int64_t j = 0;
    for (; j + 2 * lanes <= length; j += 2 * lanes) {
      step(j, even);
      step(j + lanes, odd);
    }
    for (; j < length; ++j) step(j, rest);
    for (int r = 0; WithDots && r < Rows; ++r) {
      const Vector both = even[r].value + odd[r].value;
      for (int lane = 0; lane < lanes; ++lane) rest[r].value += both[lane];
      dots_[dotted + r] = rest[r].value;
    }
  }

  const T* a_;
  T scale_;
  std::int64_t leading_;
  std::int64_t rows_;
  std::int64_t length_;
  const T* x_ = nullptr;
  T* dots_ = nullptr;
  const T* weights_ = nullptr;
  std::int64_t weight_step_ = 0;
  T* sums_ = nullptr;
};

template <class T>
void stream_rows(const Gemv* along, const Gemv* across) {
  with_wide_vectors([&] {
    if (along != nullptr && along->scale != 1)
      return RowStream<T, true, false, true>(along, across).run();
    if (across != nullptr && across->scale != 1)
      return RowStream<T, false, true, true>(along, across).run();
    if (across == nullptr) return RowStream<T, true, false>(along, across).run();
    if (along == nullptr) return RowStream<T, false, true>(along, across).run();
    RowStream<T, true, true>(along, across).run();
  });
}

}  // namespace

void streamed_gemv(const Gemv* along, const Gemv* across) {
  const DType dtype = (along != nullptr ? along : across)->dtype;
  (dtype == float32 ? stream_rows<float> : stream_rows<double>)(along, across);
}

}  // namespace lazyfire::detail::cpu_backend
