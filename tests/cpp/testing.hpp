#pragma once

#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

inline constexpr double kGap = std::numeric_limits<double>::quiet_NaN();

namespace testing {

bool add_test(const char* file, const char* name, void (*run)());
[[noreturn]] void fail_check(const char* file, int line, const std::string& what);
void check_near(const char* file, int line, const char* what, double actual, double expected,
                double tolerance);

}  // namespace testing

#define TEST(name)                                                                            \
  static void name();                                                                         \
  [[maybe_unused]] static const bool name##_added = testing::add_test(__FILE__, #name, name); \
  static void name()

#define CHECK(...) ((__VA_ARGS__) ? void() : testing::fail_check(__FILE__, __LINE__, #__VA_ARGS__))

#define CHECK_NEAR(actual, expected, tolerance) \
  testing::check_near(__FILE__, __LINE__, #actual, actual, expected, tolerance)

/// Checks that the statement throws `Exception` with `words` in its message.
#define CHECK_THROWS(Exception, words, ...)                                   \
  [&] {                                                                       \
    try {                                                                     \
      __VA_ARGS__;                                                            \
    } catch (const Exception& error) {                                        \
      if (std::string(error.what()).find(words) != std::string::npos) return; \
      testing::fail_check(__FILE__, __LINE__, error.what());                  \
    }                                                                         \
    testing::fail_check(__FILE__, __LINE__, "nothing was thrown");            \
  }()
