#include "backend/cpu/lib/fft/passes.h"

#include <utility>

#include "backend/cpu/lib/fft/roots.h"
#include "backend/cpu/wide_vectors.h"

namespace lazyfire::detail::cpu_backend::fft {
namespace {

// A butterfly reads `x[j * gap]`, and hands its result number `k` to `put(k, result)`.

template <class T, class Put>
void even_butterfly(std::integral_constant<int, 2> /*radix*/, const Pack<T>* x, std::int64_t gap,
                    const Put& put) {
  const Pack<T> sum = x[0] + x[gap];
  const Pack<T> difference = x[0] - x[gap];
  put(0, sum);
  put(1, difference);
}

template <class T, class Put>
void even_butterfly(std::integral_constant<int, 4> /*radix*/, const Pack<T>* x, std::int64_t gap,
                    const Put& put) {
  const Pack<T> even_sum = x[0] + x[2 * gap];
  const Pack<T> even_difference = x[0] - x[2 * gap];
  const Pack<T> odd_sum = x[gap] + x[3 * gap];
  const Pack<T> odd_difference = x[gap] - x[3 * gap];
  put(0, even_sum + odd_sum);
  put(1, even_difference.minus_i_times(odd_difference));
  put(2, even_sum - odd_sum);
  put(3, even_difference.plus_i_times(odd_difference));
}

// Inputs and results pair up about the middle, which leaves only real factors. `Known` is the
// radix, or 0 if that is known only at run time.
template <int Known, class T, class Put>
void odd_butterfly(int given, const std::complex<T>* roots, const Pack<T>* x, std::int64_t gap,
                   const Put& put) {
  const int radix = Known > 0 ? Known : given;
  const int pairs = radix / 2;
  constexpr int room = (Known > 0 ? Known : largest_radix) / 2;
  Pack<T> sums[room];
  Pack<T> differences[room];
  const Pack<T> first = x[0];
  Pack<T> total = first;
#pragma GCC unroll 3
  for (int j = 0; j < pairs; ++j) {
    sums[j] = x[(j + 1) * gap] + x[(radix - 1 - j) * gap];
    differences[j] = x[(j + 1) * gap] - x[(radix - 1 - j) * gap];
    total = total + sums[j];
  }
  put(0, total);
#pragma GCC unroll 3
  for (int k = 1; k <= pairs; ++k) {
    Pack<T> cosines = first + sums[0] * roots[k].real();
    Pack<T> sines = differences[0] * roots[k].imag();
#pragma GCC unroll 2
    for (int j = 1, angle = k; j < pairs; ++j) {
      angle += angle + k < radix ? k : k - radix;
      cosines = cosines + sums[j] * roots[angle].real();
      sines = sines + differences[j] * roots[angle].imag();
    }
    put(k, cosines.plus_i_times(sines));
    put(radix - k, cosines.minus_i_times(sines));
  }
}

template <int Known, class T>
[[gnu::noinline]] void run_pass(const typename Passes<T>::Pass& pass, const Pack<T>* from,
                                Pack<T>* to) {
  with_wide_vectors([&] {
    const int radix = Known > 0 ? Known : pass.radix;
    const std::int64_t run = pass.run;
    const std::int64_t groups = pass.groups;
    const std::complex<T>* const roots = pass.roots.data();
    const std::complex<T>* twiddles = pass.twiddles.data();
    const Pack<T>* __restrict x = from;
    Pack<T>* __restrict y = to;
    const auto butterfly = [&](const auto& put) {
      if constexpr (Known == 2 || Known == 4) {
        even_butterfly(std::integral_constant<int, Known>(), x, groups * run, put);
      } else {
        odd_butterfly<Known>(radix, roots, x, groups * run, put);
      }
    };
    for (std::int64_t i = 0; i < run; ++i, ++x, ++y) {
      butterfly([&](int k, const Pack<T>& result) { y[k * run] = result; });
    }
    for (std::int64_t group = 1; group < groups; ++group, twiddles += radix - 1) {
      y += (radix - 1) * run;
      for (std::int64_t i = 0; i < run; ++i, ++x, ++y) {
        butterfly([&](int k, const Pack<T>& result) {
          y[k * run] = k == 0 ? result : result * twiddles[k - 1];
        });
      }
    }
  });
}

}  // namespace

std::vector<int> radices_of(std::int64_t length) {
  std::vector<int> radices;
  const auto take = [&](int radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  };
  take(4);
  for (int radix = 2; radix <= largest_radix && length > 1; ++radix) take(radix);
  if (length > 1) radices.clear();
  return radices;
}

template <class T>
Passes<T>::Passes(std::int64_t length) : length_(length) {
  const Roots roots(length);
  std::int64_t run = 1;
  for (const int radix : radices_of(length)) {
    Pass pass{radix, length / run / radix, run, {}, {}};
    for (int k = 0; k < radix; ++k) pass.roots.push_back(roots.at<T>(length / radix * k));
    for (std::int64_t group = 1; group < pass.groups; ++group) {
      for (int k = 1; k < radix; ++k) pass.twiddles.push_back(roots.at<T>(group * k * run));
    }
    passes_.push_back(std::move(pass));
    run *= radix;
  }
}

template <class T>
Pack<T>* Passes<T>::run(Pack<T>* data, Pack<T>* spare) const {
  for (const Pass& pass : passes_) {
    switch (pass.radix) {
      case 2: run_pass<2>(pass, data, spare); break;
      case 3: run_pass<3>(pass, data, spare); break;
      case 4: run_pass<4>(pass, data, spare); break;
      case 5: run_pass<5>(pass, data, spare); break;
      case 7: run_pass<7>(pass, data, spare); break;
      default: run_pass<0>(pass, data, spare);
    }
    std::swap(data, spare);
  }
  return data;
}

template class Passes<float>;
template class Passes<double>;

}  // namespace lazyfire::detail::cpu_backend::fft
