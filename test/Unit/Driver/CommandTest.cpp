#include "kernel-opt/Driver/Command.h"

#include <gtest/gtest.h>

using namespace kopt;

static Command parse(const Strings &commandLine) {
  return llvm::cantFail(parseCommand(commandLine, ""));
}

TEST(NvccCommand, Targets) {
  EXPECT_EQ(
      parse({"nvcc", "-gencode", "arch=compute_80,code=sm_80",
             "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", "a.cu"})
          .archs,
      (Strings{"sm_80", "sm_90a"}));
  EXPECT_EQ(parse({"nvcc", "--generate-code=arch=compute_86,code=[compute_86]",
                   "a.cu"})
                .archs,
            Strings{"sm_86"});
  EXPECT_EQ(
      parse({"nvcc", "-arch", "compute_80", "-code=sm_86,sm_89", "a.cu"}).archs,
      (Strings{"sm_86", "sm_89"}));
  EXPECT_TRUE(parse({"nvcc", "-arch=native", "a.cu"}).archs.empty());
}

TEST(NvccCommand, VirtualTargets) {
  Command command =
      parse({"nvcc", "-gencode=arch=compute_80,code=[sm_90,compute_80]",
             "-gencode=arch=compute_100,code=compute_100", "-arch=sm_86"});
  EXPECT_EQ(command.archs, (Strings{"sm_90", "sm_86", "sm_100"}));
  EXPECT_EQ(command.nvccTargets.front().virtualArch, "sm_80");
  EXPECT_TRUE(parse({"nvcc", "-arch=all"}).namesTarget);
  EXPECT_FALSE(parse({"nvcc", "a.cu"}).namesTarget);
}

TEST(NvccCommand, Flags) {
  Command command = parse({"ccache",
                           "/opt/cuda/bin/nvcc",
                           "-ccbin",
                           "g++",
                           "-Ia,b",
                           "-D",
                           "N=4",
                           "-DPAIR=1\\,2",
                           "-Xcompiler",
                           "-fPIC,-DHOST",
                           "--use_fast_math",
                           "-maxrregcount=40",
                           "--std",
                           "c++20",
                           "-MD",
                           "-MT",
                           "x.o",
                           "-MF",
                           "x.d",
                           "-x",
                           "cu",
                           "-c",
                           "x.cpp",
                           "-o",
                           "x.o"});
  EXPECT_TRUE(command.isNvcc);
  EXPECT_FALSE(command.links);
  EXPECT_EQ(command.cudaSources, Strings{"x.cpp"});
  EXPECT_TRUE(command.otherInputs.empty());
  EXPECT_EQ(command.output, "x.o");
  EXPECT_EQ(command.flags,
            (Strings{"-O3", "-Ia", "-Ib", "-DN=4", "-DPAIR=1,2", "-DHOST",
                     "-fgpu-approx-transcendentals",
                     "-fgpu-flush-denormals-to-zero", "-fapprox-func",
                     "-Xcuda-ptxas", "-maxrregcount=40", "-std=c++20"}));
}

TEST(ClangCommand, SeparatesInputsFromValues) {
  Command command =
      parse({"clang++-22", "-include", "forced.cu", "-c", "a.cu", "b.cpp",
             "-xcuda", "c.cc", "--offload-arch=sm_80,sm_90", "-MD", "-MF",
             "a.d", "-save-temps", "-O2"});
  EXPECT_EQ(command.cudaSources, (Strings{"a.cu", "c.cc"}));
  EXPECT_EQ(command.otherSources, Strings{"b.cpp"});
  EXPECT_EQ(command.archs, (Strings{"sm_80", "sm_90"}));
  EXPECT_EQ(command.flags, (Strings{"-include", "forced.cu", "-O2"}));
  EXPECT_TRUE(command.compiles);
  EXPECT_FALSE(parse({"clang++", "-M", "a.cu"}).compiles);
}

TEST(ClangCommand, TellsCompilersFromSources) {
  for (StringRef name :
       {"nvcc", "/usr/bin/clang++-22", "x86_64-linux-gnu-g++-12", "ccache"})
    EXPECT_TRUE(isCompilerName(name)) << name.str();
  for (StringRef name :
       {"nvcc.cu", "clang-test.cpp", "main.cc", "-I/usr/bin/gcc"})
    EXPECT_FALSE(isCompilerName(name)) << name.str();
}
