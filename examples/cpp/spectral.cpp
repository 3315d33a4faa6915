// A soliton of the nonlinear Schrodinger equation, i u_t + u_xx / 2 + |u|^2 u = 0, by the
// split-step Fourier method. The factors between two transforms are one kernel.
#include <lazyfire/lazyfire.h>

#include <complex>
#include <cstdio>
#include <numbers>

namespace lf = lazyfire;

int main() {
  constexpr int points = 2048;
  constexpr int steps = 1000;
  constexpr double width = 60;
  constexpr double dt = 1e-3;
  constexpr double speed = 2;
  constexpr std::complex<double> i(0, 1);

  const lf::Array x = lf::linspace(-width / 2, width / 2, points, false);
  const auto soliton = [&](double t) {
    return lf::exp(i * (speed * x + (1 - speed * speed) * t / 2)) / lf::cosh(x - speed * t);
  };
  const lf::Array k = 2 * std::numbers::pi * lf::fft::fftfreq(points, width / points);
  const lf::Array half_step = lf::exp(-i * (dt / 4) * k * k);

  lf::Array spectrum = lf::fft::fft(soliton(0));
  for (int step = 0; step < steps; ++step) {
    const lf::Array u = lf::fft::ifft(half_step * spectrum);
    spectrum = half_step * lf::fft::fft(u * lf::exp(i * dt * lf::square(lf::abs(u))));
  }

  const auto error = lf::max(lf::abs(lf::fft::ifft(spectrum) - soliton(steps * dt))).item<double>();
  std::printf("largest error %.1e\n", error);
  return error < 1e-5 ? 0 : 1;
}
