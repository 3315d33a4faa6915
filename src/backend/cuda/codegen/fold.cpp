#include "backend/cuda/codegen/fold.h"

#include "backend/cuda/codegen/expression.h"

namespace lazyfire::detail::cuda_backend {

std::string DeviceFold::type() const {
  if (fold_.start.size() == 1) return std::string(type_name(fold_.start[0].dtype()));
  std::string fields;
  for (std::size_t i = 0; i < fold_.start.size(); ++i) {
    fields += fmt::format("  {} field{};\n", type_name(fold_.start[i].dtype()), i);
  }
  return source_.define(fold_.name, "typedef struct {\n" + fields + "} $;");
}

std::string DeviceFold::by_field(
    FunctionRef<std::string(const std::string&, const Scalar&)> field) const {
  if (fold_.start.size() == 1) return field("", fold_.start[0]);
  std::string list;
  for (std::size_t i = 0; i < fold_.start.size(); ++i) {
    list += (i == 0 ? "{" : ", ") + field(fmt::format(".field{}", i), fold_.start[i]);
  }
  return list + "}";
}

std::string DeviceFold::start() const {
  return by_field([](const std::string& /*member*/, const Scalar& number) {
    return literal(number.dtype(), words_of(number)[0]);
  });
}

std::string DeviceFold::take(std::string_view state, std::string_view element) const {
  return fmt::format("{}({}, {})", function("take", fold_.take, 1), state, element);
}

std::string DeviceFold::merge(std::string_view a, std::string_view b) const {
  return fmt::format("{}({}, {})", function("merge", fold_.merge, 2), a, b);
}

std::string DeviceFold::result(std::string_view state) const {
  if (fold_.result.code.size() == 1) return std::string(state);
  return fmt::format("{}({})", function("result", fold_.result, 1), state);
}

// The formula's first arguments are the fields of `states` states.
std::string DeviceFold::function(std::string_view role, const ir::Formula& formula,
                                 int states) const {
  struct Typed {
    std::string name;
    DType dtype;
  };
  const auto fields = static_cast<int>(fold_.start.size());
  std::string parameters;
  std::vector<Typed> arguments;
  for (const ir::Instruction& step : formula.code) {
    if (step.op != Op::Argument) continue;
    const auto i = static_cast<int>(step.immediate);
    const bool is_field = i < states * fields;
    std::string name = is_field ? fmt::format("state{}", i / fields) : fmt::format("x{}", i);
    if (!is_field || i % fields == 0) {
      parameters += fmt::format("{}{} {}", i == 0 ? "" : ", ",
                                is_field ? type() : std::string(type_name(step.dtype)), name);
    }
    if (is_field && fields > 1) name += fmt::format(".field{}", i % fields);
    arguments.push_back({name, step.dtype});
  }
  std::string body;
  int count = 0;
  const auto write = [&](const ir::Instruction& step, const std::vector<Typed>& given) -> Typed {
    if (step.op == Op::Constant) return {literal(step.dtype, step.immediate), step.dtype};
    Operands operands;
    for (std::size_t i = 0; i < given.size(); ++i) operands.at(i) = given[i].name;
    body += fmt::format("  const {} t{} = {};\n", type_name(step.dtype), count,
                        operation(source_, step.op, step.dtype, given[0].dtype, operands));
    return {fmt::format("t{}", count++), step.dtype};
  };
  const std::vector<Typed> results = formula.apply(arguments, write);
  std::size_t next = 0;
  const bool is_state = results.size() > 1;
  const std::string returned = is_state ? type() : std::string(type_name(results[0].dtype));
  const std::string value =
      is_state ? by_field([&](const std::string&, const Scalar&) { return results[next++].name; })
               : results[0].name;
  return source_.define(
      fmt::format("{}_{}", role, fold_.name),
      fmt::format("__device__ {0} $({1}) {{\n{2}  const {0} result = {3};\n  return result;\n}}",
                  returned, parameters, body, value));
}

}  // namespace lazyfire::detail::cuda_backend
