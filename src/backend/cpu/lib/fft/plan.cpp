#include "backend/cpu/lib/fft/plan.h"

#include <array>
#include <cmath>
#include <utility>

#include "backend/cpu/lib/fft/passes.h"
#include "backend/cpu/lib/fft/roots.h"
#include "backend/cpu/shares.h"
#include "backend/cpu/wide_vectors.h"
#include "core/support/smooth_length.h"

namespace lazyfire::detail::cpu_backend::fft {
namespace {

/// Transforms whole lines, a tile at a time. `finish(packs, first_line)` sees each before its
/// store.
template <class T, class Finish>
void transform_tiles(const Passes<T>& passes, const Lines<T>& from, const Lines<T>& to,
                     std::int64_t count, std::array<bool, 2> swaps, const Finish& finish) {
  constexpr int lanes = lane_count<T>;
  const std::int64_t length = passes.length();
  const Shares shares((count + lanes - 1) / lanes, 1 + elements_in_a_share / (length * lanes));
  shares.run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
    // The gap keeps the two buffers out of each other's cache sets.
    constexpr int gap = 5;
    const auto packs = std::make_unique_for_overwrite<Pack<T>[]>(2 * length + gap);
    for (std::int64_t line = first * lanes; line < last * lanes; line += lanes) {
      with_wide_vectors([&] { Tile<T>(from, line, count, swaps[0]).load(packs.get(), length); });
      Pack<T>* const result = passes.run(packs.get(), packs.get() + length + gap);
      with_wide_vectors([&] {
        finish(result, line);
        Tile<T>(to, line, count, swaps[1]).store(result, length);
      });
    }
  });
}

constexpr auto as_they_are = [](auto* /*packs*/, std::int64_t /*first_line*/) {};

template <class T>
class SideBySide final : public Plan<T> {
 public:
  explicit SideBySide(std::int64_t length) : passes_(length) {}

  void run(const Lines<T>& from, const Lines<T>& to, std::int64_t count,
           bool inverse) const override {
    transform_tiles(passes_, from, to, count, {inverse, inverse}, as_they_are);
  }
  std::size_t bytes() const override { return passes_.length() * sizeof(std::complex<T>); }

 private:
  Passes<T> passes_;
};

/// One line as a matrix: its columns are transformed, twisted and stored as rows, and then the new
/// columns are transformed. That fills the lanes and the threads, and keeps each tile in the cache.
template <class T>
class AsMatrix final : public Plan<T> {
 public:
  AsMatrix(std::int64_t rows, std::int64_t columns)
      : first_(rows), second_(columns), roots_(rows * columns), lane_twists_(rows) {
    for (std::int64_t k = 0; k < rows; ++k) {
      for (int lane = 0; lane < lanes; ++lane) {
        const std::complex<T> root = roots_.at<T>(k * lane % (rows * columns));
        lane_twists_[k].re[lane] = root.real();
        lane_twists_[k].im[lane] = root.imag();
      }
    }
  }

  void run(const Lines<T>& from, const Lines<T>& to, std::int64_t count,
           bool inverse) const override {
    const std::int64_t rows = first_.length();
    const std::int64_t columns = second_.length();
    Shares(count, 1 + elements_in_a_share / (rows * columns))
        .run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
          for (std::int64_t line = first; line < last; ++line) {
            const Lines<T> source{from.start(line), columns * from.step, from.step};
            const Lines<T> turned{to.start(line), to.step, rows * to.step};
            const Lines<T> result{to.start(line), rows * to.step, to.step};
            transform_tiles(first_, source, turned, columns, {inverse, false},
                            [&](Pack<T>* packs, std::int64_t column) { twist(packs, column); });
            transform_tiles(second_, result, result, rows, {false, inverse}, as_they_are);
          }
        });
  }

  std::size_t bytes() const override {
    return roots_.bytes() + (first_.length() + second_.length()) * sizeof(Pack<T>);
  }

 private:
  static constexpr int lanes = lane_count<T>;

  void twist(Pack<T>* packs, std::int64_t column) const {
    const std::int64_t rows = first_.length();
    for (std::int64_t k = 1; k < rows; ++k) {
      packs[k] = packs[k] * (lane_twists_[k] * roots_.at<T>(k * column));
    }
    // The lanes that repeat the last column have to agree with it again.
    const std::int64_t last = second_.length() - 1 - column;
    for (std::int64_t lane = last + 1; lane < lanes; ++lane) {
      for (std::int64_t k = 1; k < rows; ++k) {
        packs[k].re[lane] = packs[k].re[last];
        packs[k].im[lane] = packs[k].im[last];
      }
    }
  }

  Passes<T> first_;
  Passes<T> second_;
  Roots roots_;
  std::vector<Pack<T>> lane_twists_;
};

/// Bluestein's algorithm: between two products with a chirp, the transform is a convolution, which
/// may be padded to any convenient length.
template <class T>
class ByConvolution final : public Plan<T> {
 public:
  ByConvolution(std::int64_t length, Batch batch)
      : padded_(smooth_length(2 * length - 1, std::array{3, 5})),
        block_(batch == Batch::Few || padded_ > 4096 ? 1 : lane_count<T>),
        inner_(make_plan<T>(padded_, block_ == 1 ? Batch::Few : Batch::Rows)),
        spectrum_(padded_) {
    const Roots roots(2 * length);
    std::vector<Complex> response(padded_);
    chirp_.reserve(length);
    for (std::int64_t k = 0, square = 0; k < length;
         square = (square + 2 * k++ + 1) % (2 * length)) {
      chirp_.push_back(roots.at<T>(square));
      response[k] = response[(padded_ - k) % padded_] = conj(chirp_[k]) / static_cast<T>(padded_);
    }
    inner_->run(rows_at(response.data()), rows_at(spectrum_.data()), 1, false);
  }

  void run(const Lines<T>& from, const Lines<T>& to, std::int64_t count,
           bool inverse) const override {
    const std::int64_t length = std::ssize(chirp_);
    const auto oriented = [&](Complex z) { return inverse ? Complex(z.imag(), z.real()) : z; };
    const Shares shares((count + block_ - 1) / block_,
                        1 + elements_in_a_share / (padded_ * block_));
    shares.run([&](std::int64_t first, std::int64_t last, std::int64_t /*share*/) {
      const auto memory = std::make_unique_for_overwrite<T[]>(4 * block_ * padded_);
      const Lines<T> signals = rows_at(reinterpret_cast<Complex*>(memory.get()));
      const Lines<T> spectra = rows_at(signals.start(block_));
      for (std::int64_t line = first * block_; line < last * block_; line += block_) {
        const std::int64_t lines = std::min(block_, count - line);
        for (std::int64_t i = 0; i < lines; ++i) {
          const Complex* const x = from.start(line + i);
          Complex* const y = signals.start(i);
          for (std::int64_t k = 0; k < length; ++k) {
            y[k] = times(oriented(x[k * from.step]), chirp_[k]);
          }
          std::fill(y + length, y + padded_, Complex());
        }
        inner_->run(signals, spectra, lines, false);
        for (std::int64_t i = 0; i < lines; ++i) {
          Complex* const y = spectra.start(i);
          for (std::int64_t k = 0; k < padded_; ++k) y[k] = times(y[k], spectrum_[k]);
        }
        inner_->run(spectra, signals, lines, true);
        for (std::int64_t i = 0; i < lines; ++i) {
          const Complex* const x = signals.start(i);
          Complex* const y = to.start(line + i);
          for (std::int64_t k = 0; k < length; ++k) {
            y[k * to.step] = oriented(times(x[k], chirp_[k]));
          }
        }
      }
    });
  }

  std::size_t bytes() const override {
    return inner_->bytes() + (chirp_.size() + spectrum_.size()) * sizeof(Complex);
  }

 private:
  using Complex = std::complex<T>;

  Lines<T> rows_at(Complex* data) const { return {data, 1, padded_}; }

  std::int64_t padded_;
  std::int64_t block_;  // how many lines go together
  std::unique_ptr<Plan<T>> inner_;
  std::vector<Complex> chirp_;
  std::vector<Complex> spectrum_;
};

/// The longest line that is transformed whole. One of few would leave lanes idle, and a tile of
/// long ones overflows the cache; but a column on its own would use a fraction of each cache line.
std::int64_t longest_whole(Batch batch) {
  switch (batch) {
    case Batch::Few: return 127;
    case Batch::Rows: return 4096;
    default: return 32768;
  }
}

}  // namespace

template <class T>
std::unique_ptr<Plan<T>> make_plan(std::int64_t length, Batch batch) {
  if (length > 1 && radices_of(length).empty()) {
    return std::make_unique<ByConvolution<T>>(length, batch);
  }
  if (length <= longest_whole(batch)) return std::make_unique<SideBySide<T>>(length);
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % rows != 0) --rows;
  return std::make_unique<AsMatrix<T>>(rows, length / rows);
}

template std::unique_ptr<Plan<float>> make_plan(std::int64_t, Batch);
template std::unique_ptr<Plan<double>> make_plan(std::int64_t, Batch);

}  // namespace lazyfire::detail::cpu_backend::fft
