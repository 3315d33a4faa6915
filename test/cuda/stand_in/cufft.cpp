// Stands in for cuFFT, and leaves the arithmetic to the CPU backend. It does the worst that the
// real one may: a transform to real numbers spoils its input, and gives NaN unless that is
// Hermitian.
#include "backend/cuda/lib/cufft.h"

#include <cmath>

#include "algebra.h"
#include "backend/cpu/lib/routines.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::require;

namespace {

struct Transform {
  stand_in::Handle handle;
  bool allocates = true;
  bool is_made = false;
  void* workspace = nullptr;
  FourierKind kind = FourierKind::SingleComplex;
  FourierSize length = 0;
  FourierSize count = 0;
  std::array<FourierSize, 2> steps = {};
  std::array<FourierSize, 2> apart = {};

  std::size_t workspace_bytes() const { return length > 16 ? length * count : 0; }
};

std::map<FourierHandle, Transform>& transforms() {
  static auto* const all = new std::map<FourierHandle, Transform>;
  return *all;
}

Transform& transform_of(FourierHandle handle) {
  require(transforms().contains(handle), "there is no such plan");
  return transforms()[handle];
}

FourierStatus fourier_call(const char* name, const std::function<void()>& body) {
  return FourierStatus{stand_in::guarded_call(name, body, [](stand_in::Code code) {
    constexpr int invalid_value = 4;
    return code == stand_in::Code::OutOfMemory ? static_cast<int>(FourierStatus::AllocationFailed)
                                               : invalid_value;
  })};
}

template <class From, class To>
void execute(const Transform& plan, const void* input, void* output, bool inverse) {
  constexpr bool halves = !std::is_same_v<From, To>;
  const FourierSize kept = halves ? plan.length / 2 + 1 : plan.length;
  const FourierSize inputs = stand_in::is_complex<From> ? kept : plan.length;
  const FourierSize outputs = stand_in::is_complex<To> ? kept : plan.length;
  constexpr std::size_t pair = std::max(sizeof(From), sizeof(To));
  plan.handle.enqueue([=](const stand_in::Gpu& gpu) {
    if (plan.workspace_bytes() > 0) resolve(gpu, plan.workspace, plan.workspace_bytes());
    const auto span = [&](int side, FourierSize length) {
      return (plan.count - 1) * plan.apart.at(side) + (length - 1) * plan.steps.at(side) + 1;
    };
    auto* const x = static_cast<From*>(resolve(gpu, input, span(0, inputs) * sizeof(From), pair));
    auto* const y = static_cast<To*>(resolve(gpu, output, span(1, outputs) * sizeof(To), pair));
    std::vector<From> from(inputs);
    std::vector<To> to(outputs);
    for (FourierSize line = 0; line < plan.count; ++line) {
      for (FourierSize k = 0; k < inputs; ++k) {
        From& element = x[line * plan.apart[0] + k * plan.steps[0]];
        from[k] = stand_in::is_complex<To> ? element : std::exchange(element, From(NAN));
      }
      if (!stand_in::is_complex<To> &&
          (std::imag(from[0]) != 0 || (plan.length % 2 == 0 && std::imag(from.back()) != 0))) {
        from[0] = From(NAN);
      }
      lazyfire::detail::cpu_backend::fourier_transform(
          {lazyfire::detail::Routine::Fourier,
           {0, inverse},
           0,
           {{{inputs}, lazyfire::dtype_of<From>(), from.data()},
            {{outputs}, lazyfire::dtype_of<To>(), to.data()}}});
      for (FourierSize k = 0; k < outputs; ++k) y[line * plan.apart[1] + k * plan.steps[1]] = to[k];
    }
  });
}

}  // namespace

extern "C" {

FourierStatus cufftCreate(FourierHandle* handle) {
  return fourier_call(__func__, [&] {
    static FourierHandle last = 0;
    const std::unique_ptr<stand_in::Handle> made(stand_in::Handle::create());
    transforms()[*handle = ++last] = {*made};
  });
}

FourierStatus cufftDestroy(FourierHandle handle) {
  return fourier_call(__func__, [&] {
    require(transform_of(handle).handle.owner->queue.empty(), "the plan may still be in use");
    transforms().erase(handle);
  });
}

FourierStatus cufftSetAutoAllocation(FourierHandle handle, int allocates) {
  return fourier_call(__func__, [&] {
    require(!transform_of(handle).is_made, "the plan has been made already");
    transform_of(handle).allocates = allocates != 0;
  });
}

// NOLINTBEGIN(readability-non-const-parameter): these are cuFFT's types
FourierStatus cufftMakePlanMany64(FourierHandle handle, int rank, FourierSize* lengths,
                                  FourierSize* input_extents, FourierSize input_step,
                                  FourierSize inputs_apart, FourierSize* output_extents,
                                  FourierSize output_step, FourierSize outputs_apart,
                                  FourierKind kind, FourierSize count, std::size_t* workspace) {
  return fourier_call(__func__, [&] {
    Transform& plan = transform_of(handle);
    require(rank == 1 && input_extents != nullptr && output_extents != nullptr && !plan.allocates,
            "only strided plans in one dimension, with the caller's workspace, are simulated");
    require(lengths[0] > 0 && count > 0 && !plan.is_made, "sizes must be positive, and set once");
    plan = {plan.handle,
            false,
            true,
            nullptr,
            kind,
            lengths[0],
            count,
            {input_step, output_step},
            {inputs_apart, outputs_apart}};
    *workspace = plan.workspace_bytes();
  });
}
// NOLINTEND(readability-non-const-parameter)

FourierStatus cufftSetStream(FourierHandle handle, Stream stream) {
  return fourier_call(__func__, [&] { transform_of(handle).handle.set_stream(stream); });
}

FourierStatus cufftSetWorkArea(FourierHandle handle, void* workspace) {
  return fourier_call(__func__, [&] { transform_of(handle).workspace = workspace; });
}

FourierStatus cufftXtExec(FourierHandle handle, void* input, void* output,
                          FourierDirection direction) {
  using stand_in::Complex;
  using Wide = stand_in::DoubleComplex;
  return fourier_call(__func__, [&] {
    const Transform& plan = transform_of(handle);
    require(plan.is_made, "the plan has not been made");
    const bool inverse = direction == FourierDirection::Inverse;
    switch (plan.kind) {
      using enum FourierKind;
      case SingleComplex: return execute<Complex, Complex>(plan, input, output, inverse);
      case SingleFromReal: return execute<float, Complex>(plan, input, output, false);
      case SingleToReal: return execute<Complex, float>(plan, input, output, true);
      case DoubleComplex: return execute<Wide, Wide>(plan, input, output, inverse);
      case DoubleFromReal: return execute<double, Wide>(plan, input, output, false);
      case DoubleToReal: return execute<Wide, double>(plan, input, output, true);
    }
  });
}

}  // extern "C"

LAZYFIRE_CUFFT_API(STAND_IN_MATCHES)
