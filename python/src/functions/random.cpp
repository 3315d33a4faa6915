// What `lazyfire.random` is built on. Each function takes a generator's capsule first.
#include <Python.h>

#include <numpy/random/bitgen.h>

#include <memory>

#include "bind/binding.h"
#include "host/arguments.h"
#include "lazyfire/random.h"

namespace lazyfire::python {
namespace {

using random::Generator;
using random::Size;

constexpr const char* generator_capsule = "lazyfire.random.Generator";

Object wrap_generator(const Generator& generator) {
  auto owned = std::make_unique<Generator>(generator);
  Object capsule = Object::steal(PyCapsule_New(owned.get(), generator_capsule, [](PyObject* self) {
    delete static_cast<Generator*>(PyCapsule_GetPointer(self, generator_capsule));
  }));
  std::ignore = owned.release();
  return capsule;
}

Generator& generator_in(Handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.get(), generator_capsule);
  if (pointer == nullptr) throw PythonError();
  return *static_cast<Generator*>(pointer);
}

// NumPy gives a single draw as a Python number.
Object number_or_array(Array drawn) {
  if (!drawn.is_scalar()) return to_python(std::move(drawn));
  if (is_inexact(drawn.dtype())) return to_python(drawn.item<double>());
  return to_python(drawn.item<std::int64_t>());
}

template <auto Distribution, class... Parameters>
Object draw_from(Handle generator, Parameters... parameters) {
  return number_or_array((generator_in(generator).*Distribution)(std::move(parameters)...));
}

template <auto Distribution>
constexpr auto with_one = &draw_from<Distribution, Array, Size>;
template <auto Distribution>
constexpr auto with_two = &draw_from<Distribution, Array, Array, Size>;
template <auto Distribution>
constexpr auto with_three = &draw_from<Distribution, Array, Array, Array, Size>;
template <auto Distribution>
constexpr auto with_dtype = &draw_from<Distribution, Size, std::optional<DType>>;

/// Makes the generator the source of a `numpy.random.BitGenerator`, whose capsule this is.
void serve_numpy(Handle generator, Handle capsule) {
  auto* source = static_cast<bitgen_t*>(PyCapsule_GetPointer(capsule.get(), "BitGenerator"));
  if (source == nullptr) throw PythonError();
  static constexpr auto word = [](void* state) -> std::uint64_t {
    return static_cast<Generator*>(state)->random_raw();
  };
  source->state = &generator_in(generator);
  source->next_uint64 = source->next_raw = word;
  source->next_uint32 = [](void* state) { return static_cast<std::uint32_t>(word(state)); };
  source->next_double = [](void* state) {
    return static_cast<double>(word(state) >> 11) * 0x1p-53;
  };
}

void bind_generator_states(Scope m) {
  m.def(
      "_seeded(words, device)", "",
      [](const std::optional<std::vector<std::uint64_t>>& words, std::optional<Device> device) {
        return wrap_generator(words ? Generator(*words, device) : Generator::unpredictable(device));
      });
  m.def("_restore(g, key, counter, children, device)", "",
        [](Handle g, std::uint64_t key, std::uint64_t counter, std::uint64_t children,
           std::optional<Device> device) {
          generator_in(g) = Generator(Generator::State{key, counter, children}, device);
        });
  m.def("_serve_numpy(g, capsule)", "", &serve_numpy);
  m.def("_state(g)", "", [](Handle g) {
    const Generator& generator = generator_in(g);
    const auto [key, counter, children] = generator.state();
    return tuple_of(
        {to_python(key), to_python(counter), to_python(children), to_python(generator.device())});
  });
  m.def("_spawn(g, n_children)", "", [](Handle g, std::int64_t count) {
    std::vector<Object> children;
    for (const Generator& child : generator_in(g).spawn(count)) {
      children.push_back(wrap_generator(child));
    }
    return children;
  });
}

void bind_distributions(Scope m) {
  m.def("_random(g, size, dtype)", "", with_dtype<&Generator::random>);
  m.def("_standard_normal(g, size, dtype)", "", with_dtype<&Generator::standard_normal>);
  m.def("_standard_exponential(g, size, dtype)", "", with_dtype<&Generator::standard_exponential>);
  m.def("_standard_cauchy(g, size)", "", &draw_from<&Generator::standard_cauchy, Size>);
  m.def("_standard_gamma(g, shape, size, dtype)", "",
        &draw_from<&Generator::standard_gamma, Array, Size, std::optional<DType>>);
  m.def("_standard_t(g, df, size)", "", with_one<&Generator::standard_t>);
  m.def("_exponential(g, scale, size)", "", with_one<&Generator::exponential>);
  m.def("_rayleigh(g, scale, size)", "", with_one<&Generator::rayleigh>);
  m.def("_weibull(g, a, size)", "", with_one<&Generator::weibull>);
  m.def("_pareto(g, a, size)", "", with_one<&Generator::pareto>);
  m.def("_power(g, a, size)", "", with_one<&Generator::power>);
  m.def("_geometric(g, p, size)", "", with_one<&Generator::geometric>);
  m.def("_logseries(g, p, size)", "", with_one<&Generator::logseries>);
  m.def("_poisson(g, lam, size)", "", with_one<&Generator::poisson>);
  m.def("_zipf(g, a, size)", "", with_one<&Generator::zipf>);
  m.def("_chisquare(g, df, size)", "", with_one<&Generator::chisquare>);
  m.def("_dirichlet(g, alpha, size)", "", with_one<&Generator::dirichlet>);
  m.def("_uniform(g, low, high, size)", "", with_two<&Generator::uniform>);
  m.def("_normal(g, loc, scale, size)", "", with_two<&Generator::normal>);
  m.def("_lognormal(g, mean, sigma, size)", "", with_two<&Generator::lognormal>);
  m.def("_laplace(g, loc, scale, size)", "", with_two<&Generator::laplace>);
  m.def("_logistic(g, loc, scale, size)", "", with_two<&Generator::logistic>);
  m.def("_gumbel(g, loc, scale, size)", "", with_two<&Generator::gumbel>);
  m.def("_wald(g, mean, scale, size)", "", with_two<&Generator::wald>);
  m.def("_binomial(g, n, p, size)", "", with_two<&Generator::binomial>);
  m.def("_negative_binomial(g, n, p, size)", "", with_two<&Generator::negative_binomial>);
  m.def("_gamma(g, shape, scale, size)", "", with_two<&Generator::gamma>);
  m.def("_beta(g, a, b, size)", "", with_two<&Generator::beta>);
  m.def("_noncentral_chisquare(g, df, nonc, size)", "", with_two<&Generator::noncentral_chisquare>);
  m.def("_f(g, dfnum, dfden, size)", "", with_two<&Generator::f>);
  m.def("_vonmises(g, mu, kappa, size)", "", with_two<&Generator::vonmises>);
  m.def("_multinomial(g, n, pvals, size)", "", with_two<&Generator::multinomial>);
  m.def("_triangular(g, left, mode, right, size)", "", with_three<&Generator::triangular>);
  m.def("_hypergeometric(g, ngood, nbad, nsample, size)", "",
        with_three<&Generator::hypergeometric>);
  m.def("_noncentral_f(g, dfnum, dfden, nonc, size)", "", with_three<&Generator::noncentral_f>);
  m.def("_integers(g, low, high, size, dtype, endpoint)", "",
        [](Handle g, Array low, Array high, Size size, std::optional<DType> dtype, bool endpoint) {
          return generator_in(g).integers(std::move(low), std::move(high), std::move(size), dtype,
                                          endpoint);
        });
  m.def("_multivariate_normal(g, mean, cov, size, check_valid, tol, method)", "",
        [](Handle g, Array mean, Array cov, Size size, std::string_view check, double tol,
           std::string_view method) {
          using Options = random::CovarianceOptions;
          const Options options{
              parse_choice<Options::Check>("check_valid", check, {"warn", "raise", "ignore"}), tol,
              parse_choice<Options::Method>("method", method, {"svd", "eigh", "cholesky"})};
          return generator_in(g).multivariate_normal(std::move(mean), std::move(cov),
                                                     std::move(size), options);
        });
}

}  // namespace

LAZYFIRE_BINDINGS(random, core) {
  const Scope m = core.submodule("random", false);
  bind_generator_states(m);
  bind_distributions(m);
  m.def("_choice(g, a, size, replace, p, axis, shuffle)", "",
        [](Handle g, Array a, Size size, bool replace, std::optional<Array> p, std::int64_t axis,
           bool shuffle) {
          const bool is_range = a.ndim() == 0;
          Array chosen = generator_in(g).choice(std::move(a), std::move(size),
                                                {replace, std::move(p), axis, shuffle});
          return is_range ? number_or_array(std::move(chosen)) : to_python(std::move(chosen));
        });
  m.def("_permutation(g, x, axis)", "", [](Handle g, Array x, std::int64_t axis) {
    return generator_in(g).permutation(std::move(x), axis);
  });
  m.def("_shuffle(g, x, axis)", "",
        [](Handle g, Target x, std::int64_t axis) { generator_in(g).shuffle(x.array, axis); });
  m.def("_permuted(g, x, axis, out)", "",
        [](Handle g, Array x, std::optional<std::int64_t> axis, Out out) {
          return out(generator_in(g).permuted(std::move(x), axis));
        });
}

}  // namespace lazyfire::python
