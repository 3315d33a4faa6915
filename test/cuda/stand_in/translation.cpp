#include "translation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "machine.h"

namespace stand_in {
namespace {

struct Token {
  std::string_view space;  // what comes before it
  std::string_view text;
};

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_name(std::string_view text) {
  return !text.empty() && is_word_letter(text[0]) && (text[0] < '0' || text[0] > '9');
}

/// Words, strings and single characters.
std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  for (std::size_t next = 0;;) {
    const std::size_t start = source.find_first_not_of(" \n", next);
    if (start == std::string_view::npos) return tokens;
    std::size_t end = start + 1;
    if (source[start] == '"') end = source.find('"', end) + 1;
    require(end != 0, "a string does not end", Code::InvalidImage);
    while (is_word_letter(source[start]) && end < source.size() && is_word_letter(source[end]))
      ++end;
    tokens.push_back({source.substr(next, start - next), source.substr(start, end - start)});
    next = end;
  }
}

class Translator {
 public:
  explicit Translator(std::string_view source) : tokens_(tokenize(source)) {}

  Translation run() {
    copy(0, tokens_.size());
    for (const KernelSignature& kernel : result_.kernels) add_entry_point(kernel);
    return std::move(result_);
  }

 private:
  std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }

  /// A product has a space before its star, and a pointer type has none.
  bool is_pointer_star(std::size_t i) const { return at(i) == "*" && tokens_[i].space.empty(); }

  std::size_t closing(std::size_t open) const {
    int depth = 0;
    for (std::size_t i = open; i < tokens_.size(); ++i) {
      if (at(i) == "(" || at(i) == "[") ++depth;
      if ((at(i) == ")" || at(i) == "]") && --depth == 0) return i;
    }
    throw Refusal{Code::InvalidImage, "a bracket does not close"};
  }

  std::string joined(std::size_t first, std::size_t end) const {
    std::string text;
    for (std::size_t i = first; i < end; ++i) text.append(at(i)).push_back(' ');
    return text;
  }

  void copy(std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      result_.text += tokens_[i].space;
      i = copy_construct(i);
    }
  }

  /// Gives the last token that it has dealt with.
  std::size_t copy_construct(std::size_t i) {
    const std::string_view word = at(i);
    if (word == "extern" && at(i + 1) == "\"C\"") {
      read_signature(i + 2);
      return i + 1;
    }
    if (word == "asm") return copy_conversion(i);
    if (word == "*" && at(i + 1) == "(") {
      const std::size_t cast_end = closing(i + 1);
      if (is_pointer_star(cast_end - 1) && at(cast_end + 1) == "(") return copy_cast(i, cast_end);
    }
    if (is_name(word)) {
      if (i > 1 && is_pointer_star(i - 1) && is_name(at(i - 2))) pointers_.insert(word);
      if (at(i + 1) == "[" && pointers_.contains(word)) return copy_subscript(i);
      if (!result_.names.contains(word)) result_.names.emplace(word);
    }
    result_.text += word;
    return i;
  }

  /// `p[index]`
  std::size_t copy_subscript(std::size_t i) {
    const std::size_t end = closing(i + 1);
    result_.text += fmt::format("(*(__typeof__({0}))global_memory({0} + (", at(i));
    copy(i + 2, end);
    result_.text += fmt::format("), sizeof *{}))", at(i));
    return end;
  }

  /// `*(T*)(address)`
  std::size_t copy_cast(std::size_t i, std::size_t cast_end) {
    const std::string type = joined(i + 2, cast_end - 1);
    const std::size_t end = closing(cast_end + 1);
    result_.text += fmt::format("(*({}*)global_memory(", type);
    copy(cast_end + 1, end + 1);
    result_.text += fmt::format(", sizeof({})))", type);
    return end;
  }

  /// `asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x))` becomes `y = cvt_rn_f16_f32(x)`.
  std::size_t copy_conversion(std::size_t i) {
    const std::size_t end = closing(i + 1);
    const std::string_view ptx = at(i + 2);
    require(end == i + 13 && ptx.ends_with(" %0, %1;\""), "this inline PTX is not supported",
            Code::InvalidImage);
    std::string function(ptx.substr(1, ptx.find(' ') - 1));
    std::replace(function.begin(), function.end(), '.', '_');
    result_.text += fmt::format("{} = {}({})", at(i + 6), function, at(i + 11));
    result_.names.insert(function);
    return end;
  }

  void read_signature(std::size_t i) {
    require(at(i) == "__global__" && at(i + 1) == "void", "a kernel must be __global__ void",
            Code::InvalidImage);
    i += 2;
    KernelSignature kernel;
    if (at(i) == "__launch_bounds__") {
      kernel.most_threads = std::stoi(std::string(at(i + 2)));
      i = closing(i + 1) + 1;
    }
    kernel.name = at(i);
    const std::size_t end = closing(i + 1);
    for (std::size_t first = i + 2, next = first + 1; next <= end; ++next) {
      if (next != end && at(next) != ",") continue;
      kernel.parameter_types.push_back(joined(first, next - 1));
      first = next + 1;
    }
    result_.kernels.push_back(std::move(kernel));
  }

  void add_entry_point(const KernelSignature& kernel) {
    std::string sizes;
    std::string arguments;
    for (std::size_t i = 0; i < kernel.parameter_types.size(); ++i) {
      const std::string& type = kernel.parameter_types[i];
      sizes += fmt::format("sizeof({}), ", type);
      arguments += fmt::format("{}*({}*)(words + {})", i == 0 ? "" : ", ", type, i);
    }
    result_.text += fmt::format(
        "\nint {0}_sizes[] = {{{1}0}};\nvoid {0}_entry(unsigned long long* words) {{ {0}({2}); "
        "}}\n",
        kernel.name, sizes, arguments);
  }

  std::vector<Token> tokens_;
  std::set<std::string_view> pointers_;
  Translation result_;
};

}  // namespace

Translation translate(std::string_view source) {
  return Translator(source).run();
}

}  // namespace stand_in
