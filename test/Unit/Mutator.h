// Seeded mutations of sample texts. KOPT_FUZZ_RUNS and KOPT_FUZZ_SEED give a
// longer or another run.
#pragma once

#include "kernel-opt/Support/Basics.h"

#include <cstdlib>
#include <random>

namespace kopt {

class Mutator {
public:
  /// `words` are the grammar's tokens, which random bytes would seldom make.
  Mutator(Strings samples, Strings words)
      : samples(std::move(samples)), words(std::move(words)),
        random(setting("KOPT_FUZZ_SEED", 1)) {}

  static size_t runs() { return setting("KOPT_FUZZ_RUNS", 2000); }

  std::string next() {
    std::string text = pick(samples);
    for (size_t count = 1 + below(3); count > 0; --count)
      mutate(text);
    return text;
  }

private:
  static size_t setting(const char *name, size_t usual) {
    const char *text = std::getenv(name);
    size_t value = 0;
    return text && !StringRef(text).getAsInteger(10, value) ? value : usual;
  }

  size_t below(size_t bound) { return random() % bound; }
  const std::string &pick(const Strings &texts) {
    return texts[below(texts.size())];
  }

  void mutate(std::string &text) {
    static const Strings numbers{"0",          "-1",
                                 "4294967296", "9223372036854775807",
                                 "1e308",      "-9223372036854775808"};
    size_t at = below(text.size() + 1), length = 1 + below(12);
    switch (below(8)) {
    case 0:
      text.erase(at, length);
      break;
    case 1:
      text.replace(at, 1, 1, static_cast<char>(below(256)));
      break;
    case 2:
      text.insert(at, pick(words));
      break;
    case 3:
      text.replace(at, length, pick(words));
      break;
    case 4: {
      const std::string &other = pick(samples);
      text.insert(at, other, below(other.size()), 4 * length);
      break;
    }
    case 5: {
      std::string part = text.substr(at, length / 3 + 1);
      for (size_t count = below(8) == 0 ? 500 : 2; count > 0; --count)
        text.insert(at, part);
      break;
    }
    default:
      at = std::min(text.find_first_of("0123456789", at), text.size());
      text.replace(at, text.find_first_not_of("0123456789", at) - at,
                   pick(numbers));
    }
  }

  Strings samples, words;
  std::mt19937_64 random;
};

} // namespace kopt
