// NumPy's random streams, bit for bit, as the routine Draw describes them.
#pragma once

#include <cstdint>
#include <span>

namespace lazyfire::detail::cpu_backend {

void pcg_uniform(std::uint64_t* state, std::span<double> values);
void pcg_normal(std::uint64_t* state, std::span<double> values, void* numpy_normal);
void twister_uniform(std::uint64_t* state, std::span<double> values);
void twister_normal(std::uint64_t* state, std::span<double> values);

}  // namespace lazyfire::detail::cpu_backend
