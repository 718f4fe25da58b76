#include "kernel-opt/Pipeline/Cache.h"
#include "Pipeline/CompileInputs.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>
#include <utime.h>

using namespace kopt;

static void makeAMonthOld(const std::string &path) {
  constexpr time_t secondsPerMonth = 30 * 24 * 60 * 60;
  time_t then = time(nullptr) - secondsPerMonth;
  utimbuf times{then, then};
  ASSERT_EQ(utime(path.c_str(), &times), 0) << path;
}

TEST(Cache, PrunesOnlyItsOwnUnusedEntries) {
  ScratchFolder folder = llvm::cantFail(ScratchFolder::create());
  Cache cache(folder.path(""));
  cache.store("unused", "1");
  cache.store("used", "2");
  llvm::cantFail(writeFile(folder.path("llvmcache-thinlto"), "3"));
  for (StringRef name :
       {"kopt-entries/llvmcache-unused", "kopt-entries/llvmcache-used",
        "kopt-entries/llvmcache.timestamp", "llvmcache-thinlto"})
    makeAMonthOld(folder.path(name));

  EXPECT_EQ(cache.load("used"), "2");
  cache.store("new", "4");
  EXPECT_EQ(cache.load("unused"), std::nullopt);
  EXPECT_EQ(cache.load("used"), "2");
  EXPECT_EQ(cache.load("new"), "4");
  EXPECT_TRUE(llvm::sys::fs::exists(folder.path("llvmcache-thinlto")));
}

TEST(Cache, KeyFollowsInputsButNotOutputs) {
  ScratchFolder folder = llvm::cantFail(ScratchFolder::create());
  CompileInputs inputs{folder.path("a.cu"), folder.path("plugin")};
  llvm::cantFail(writeFile(inputs.plugin, "code"));
  llvm::cantFail(writeFile(inputs.source, "int n;"));
  Options options;
  inputs.files = {{"a.cu", std::nullopt, inputs.source}};
  std::string key = cacheKeyOf(inputs, options);
  EXPECT_EQ(key.size(), 32U);

  inputs.files[0].text = "int n;";
  inputs.pluginOptions = {"report=elsewhere.json"};
  EXPECT_EQ(cacheKeyOf(inputs, options), key);
  inputs.pluginOptions = {"block=64"};
  EXPECT_NE(cacheKeyOf(inputs, options), key);
  inputs.pluginOptions.clear();
  inputs.files[0].text = "int m;";
  EXPECT_NE(cacheKeyOf(inputs, options), key);

  inputs.files = {{"gone.h", std::nullopt, folder.path("gone.h")}};
  EXPECT_EQ(cacheKeyOf(inputs, options), "");
}
