#include "kernel-opt/Report/Formats.h"

#include <gtest/gtest.h>

using namespace kopt;

static Report reportOf(const std::string &arch, LaunchSource source,
                       const std::string &name = "k") {
  KernelReport kernel{name, "_Z1kv", arch};
  kernel.launches.emplace_back().source = source;
  return {{kernel},
          {{"launch-invalid",
            Severity::Error,
            "too large",
            name,
            {"a.cu", 3, 1},
            {},
            {arch}}}};
}

TEST(Report, SharedFindingsStayOne) {
  Report all = reportOf("sm_80", LaunchSource::Host);
  EXPECT_TRUE(all.merge(reportOf("sm_90", LaunchSource::Host)).empty());
  EXPECT_EQ(all.kernels.size(), 2U);
  ASSERT_EQ(all.diagnostics.size(), 1U);
  EXPECT_EQ(all.diagnostics[0].archs, (Strings{"sm_80", "sm_90"}));
}

TEST(Report, AKnownLaunchReplacesTheSuggestedOne) {
  Report all = reportOf("sm_80", LaunchSource::Suggested);
  all.merge(reportOf("sm_80", LaunchSource::Host));
  ASSERT_EQ(all.kernels.size(), 1U);
  ASSERT_EQ(all.kernels[0].launches.size(), 1U);
  EXPECT_EQ(all.kernels[0].launches[0].source, LaunchSource::Host);
}

TEST(Report, NamesStayText) {
  Report report = reportOf("sm_80", LaunchSource::Host, "a\"\\\n\x1b[2J\xff");
  EXPECT_EQ(llvm::cantFail(parseReport(renderJSON(report))).kernels[0].name,
            "a\"\\\n\x1b[2J\xEF\xBF\xBD");
  EXPECT_EQ(renderText(report).find('\x1b'), std::string::npos);
}

TEST(Report, RefusesWhatIsNotOne) {
  auto problemOf = [](StringRef text) {
    return toString(parseReport(text).takeError());
  };
  EXPECT_EQ(problemOf("[]"), "it has no 'version' and 'kernels'");
  EXPECT_EQ(problemOf(R"({"version": 9, "kernels": []})"),
            "its version is 9, and this release reads version 1");
  EXPECT_EQ(problemOf(R"({"version": 1, "kernels": [{"name": 4}]})"),
            "the field 'name' has the wrong type or value");
  EXPECT_EQ(problemOf(std::string(100000, '[')), "brackets nest too deeply");
}
