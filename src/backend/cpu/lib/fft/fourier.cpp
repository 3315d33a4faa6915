// The Fourier routines: the cache of plans, and real transforms in terms of complex ones.
#include <bit>
#include <cstring>
#include <optional>
#include <tuple>

#include "backend/cpu/lib/fft/plan.h"
#include "backend/cpu/lib/fft/roots.h"
#include "backend/cpu/lib/routines.h"
#include "backend/cpu/shares.h"
#include "core/support/fork_safe.h"
#include "core/support/recent.h"

namespace lazyfire::detail::cpu_backend {
namespace fft {
namespace {

template <class T>
struct Prepared {
  std::unique_ptr<Plan<T>> plan;
  std::optional<Roots> roots;  ///< of twice the length, for a real transform that has been halved
};

using PlanKey = std::tuple<std::int64_t, Batch, bool>;

template <class T>
struct PlanCache : Recent<PlanKey, const Prepared<T>> {
  PlanCache() : Recent<PlanKey, const Prepared<T>>(32, std::size_t{128} << 20) {}
};

template <class T>
std::shared_ptr<const Prepared<T>> prepare(std::int64_t length, const FourierLines& lines,
                                           bool is_halved) {
  Batch batch = lines.inner >= lane_count<T> ? Batch::Columns : Batch::Rows;
  if (lines.outer * lines.inner < lane_count<T>) batch = Batch::Few;
  const PlanKey key(length, batch, is_halved);
  if (auto known = Locked<PlanCache<T>>()->find(key)) return known;
  auto made = std::make_shared<Prepared<T>>();
  made->plan = make_plan<T>(length, batch);
  if (is_halved) made->roots.emplace(2 * length);
  Locked<PlanCache<T>>()->add(key, made, made->plan->bytes());
  return made;
}

template <class T>
void complex_transform(const Call& call) {
  const FourierLines lines(call);
  const auto lines_of = [&](int operand) {
    return Lines<T>{call.data<std::complex<T>>(operand), lines.inner, 1, lines.inner,
                    lines.length * lines.inner};
  };
  prepare<T>(lines.length, lines, false)
      ->plan->run(lines_of(0), lines_of(1), lines.outer * lines.inner, lines.is_inverse);
}

/// A real row of even length is transformed as half as many complex numbers. This turns the
/// transform of those into that of the row, or with `Inverse` back, for `k` in a range up to half
/// of `half`, and for their mirror images.
template <bool Inverse, class T>
void untangle(const Roots& roots, std::int64_t half, const std::complex<T>* from,
              std::complex<T>* to, std::int64_t first, std::int64_t last) {
  if (first == 0) {
    const T a = from[0].real();
    const T b = Inverse ? from[half].real() : from[0].imag();
    to[0] = {a + b, Inverse ? a - b : 0};
    if (!Inverse) to[half] = a - b;
    first = 1;
  }
  using Parts [[gnu::vector_size(2 * sizeof(T))]] = T;
  constexpr T scale = Inverse ? 1 : 0.5;
  constexpr Parts conjugated{1, -1};
  for (std::int64_t k = first; k < last; ++k) {
    const auto a = std::bit_cast<Parts>(from[k]);
    const Parts b = std::bit_cast<Parts>(from[half - k]) * conjugated;
    const std::complex<T> root = roots.at<T>(k);
    const Parts even = a + b;
    const Parts gap = a - b;
    const Parts turned = Parts{gap[1], gap[0]} * (Inverse ? -conjugated : conjugated);
    const Parts odd = gap * root.imag() + turned * root.real();
    const Parts low = (even + odd) * scale;
    const Parts high = (even - odd) * (conjugated * scale);
    std::memcpy(static_cast<void*>(to + k), &low, sizeof(Parts));
    std::memcpy(static_cast<void*>(to + half - k), &high, sizeof(Parts));
  }
}

/// Rows go through their steps in blocks, which stay in the cache in between.
template <class T>
class RealRows {
 public:
  explicit RealRows(const Call& call)
      : lines_(call),
        is_even_(lines_.length % 2 == 0),
        length_(is_even_ ? lines_.length / 2 : lines_.length),
        kept_(lines_.length / 2 + 1),
        prepared_(prepare<T>(length_, lines_, is_even_)),
        reals_(call.data<T>(lines_.is_inverse ? 1 : 0)),
        spectra_(call.data<Complex>(lines_.is_inverse ? 0 : 1)) {}

  void run() const {
    constexpr std::int64_t lanes = lane_count<T>;
    const std::int64_t block =
        length_ > elements_in_a_share ? 1 : lanes * (1 + elements_in_a_share / (length_ * lanes));
    const std::int64_t room = std::min(block, lines_.outer) * length_;
    const int buffers = is_even_ ? int{lines_.is_inverse} : 2;
    Shares((lines_.outer + block - 1) / block, 1)
        .run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
          const auto memory = std::make_unique_for_overwrite<T[]>(2 * room * buffers);
          auto* const scratch = reinterpret_cast<Complex*>(memory.get());
          for (std::int64_t row = first * block; row < last * block; row += block) {
            const std::int64_t rows = std::min(block, lines_.outer - row);
            T* const reals = reals_ + row * lines_.length;
            Complex* const spectra = spectra_ + row * kept_;
            if (is_even_) {
              run_halved(reinterpret_cast<Complex*>(reals), spectra, rows, scratch);
            } else {
              run_whole(reals, spectra, rows, scratch, scratch + room);
            }
          }
        });
  }

 private:
  using Complex = std::complex<T>;

  void run_halved(Complex* pairs, Complex* spectra, std::int64_t rows, Complex* scratch) const {
    const Plan<T>& plan = *prepared_->plan;
    const Roots& roots = *prepared_->roots;  // NOLINT(*-optional-access): the length is even
    if (!lines_.is_inverse) plan.run({pairs, 1, length_}, {spectra, 1, kept_}, rows, false);
    Shares(length_ / 2 + 1, 2 * elements_in_a_share)
        .run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
          for (std::int64_t row = 0; row < rows; ++row) {
            Complex* const spectrum = spectra + row * kept_;
            if (lines_.is_inverse) {
              untangle<true>(roots, length_, spectrum, scratch + row * length_, first, last);
            } else {
              untangle<false>(roots, length_, spectrum, spectrum, first, last);
            }
          }
        });
    if (lines_.is_inverse) plan.run({scratch, 1, length_}, {pairs, 1, length_}, rows, true);
  }

  void run_whole(T* reals, Complex* spectra, std::int64_t rows, Complex* from, Complex* to) const {
    if (!lines_.is_inverse) std::copy_n(reals, rows * length_, from);
    for (std::int64_t row = 0; row < rows && lines_.is_inverse; ++row) {
      Complex* const whole = from + row * length_;
      whole[0] = spectra[row * kept_].real();
      for (std::int64_t k = 1; k < kept_; ++k) {
        whole[k] = spectra[row * kept_ + k];
        whole[length_ - k] = conj(whole[k]);
      }
    }
    prepared_->plan->run({from, 1, length_}, {to, 1, length_}, rows, lines_.is_inverse);
    for (std::int64_t i = 0; i < rows * length_ && lines_.is_inverse; ++i) reals[i] = to[i].real();
    for (std::int64_t row = 0; row < rows && !lines_.is_inverse; ++row) {
      to[row * length_].imag(0);
      std::copy_n(to + row * length_, kept_, spectra + row * kept_);
    }
  }

  FourierLines lines_;
  bool is_even_;
  std::int64_t length_;  // of the complex transform
  std::int64_t kept_;    // of each spectrum
  std::shared_ptr<const Prepared<T>> prepared_;
  T* reals_;
  Complex* spectra_;
};

template <class T>
void transform_in(const Call& call) {
  if (call.operands[0].dtype == call.operands[1].dtype) return complex_transform<T>(call);
  RealRows<T>(call).run();
}

}  // namespace
}  // namespace fft

void fourier_transform(const Call& call) {
  const bool is_single = real_type(call.operands[0].dtype) == float32;
  (is_single ? fft::transform_in<float> : fft::transform_in<double>)(call);
}

}  // namespace lazyfire::detail::cpu_backend
