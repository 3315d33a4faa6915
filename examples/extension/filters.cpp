// One function that adds to the lazy graph, and one that runs a loop of its own on the memory.
#include <lazyfire/lazyfire.h>
#include <lazyfire/pybind11.h>

namespace lf = lazyfire;

namespace {

lf::Array sharpen(const lf::Array& image, double amount) {
  return image + amount * (image - lf::ndimage::gaussian_filter(image, {.sigma = 1.0}));
}

void smooth_in_place(const lf::Array& signal, double memory) {
  if (signal.ndim() != 1 || !signal.device().is_cpu()) {
    throw lf::ValueError("expected a vector on the CPU, not " + lf::to_string(signal.shape()) +
                         " on " + signal.device().name());
  }
  const lf::Pinned pinned(signal);
  auto* const x = pinned.data<double>();
  const std::int64_t step = signal.strides()[0];
  for (std::int64_t i = 1; i < signal.size(); ++i) {
    x[i * step] += memory * (x[(i - 1) * step] - x[i * step]);
  }
}

}  // namespace

PYBIND11_MODULE(filters, m) {
  m.def("sharpen", &sharpen, pybind11::arg("image"), pybind11::arg("amount") = 1.0);
  m.def("smooth_in_place", &smooth_in_place, pybind11::arg("signal").noconvert(),
        pybind11::arg("memory"));
}
