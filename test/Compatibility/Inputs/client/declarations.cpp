// Uses every public declaration in the headers of release 0.1, as a program
// could have. A rename, a removal or a change of type fails to compile here.
#include <type_traits>

/// A value of any type, for an expression that is never evaluated.
template <typename T>
T &&a();

#define COMPILES(...)                                                          \
  static_assert(std::is_void_v<decltype(void(__VA_ARGS__))>);
#define HAS_TYPE(expression, ...)                                              \
  static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>);

#include "../release-0.1/declarations.inc"
