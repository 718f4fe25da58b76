#include "Reading.h"

#include "kernel-opt/Import/PTXInput.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>

namespace kopt::bench {

/// Kernels of `steps` guarded updates each, until they have `bytes` in all.
static std::string generate(size_t bytes, size_t steps) {
  std::string text = ".version 8.0\n.target sm_80\n.address_size 64\n";
  for (size_t kernel = 0; text.size() < bytes; ++kernel) {
    text += llvm::formatv(
        ".entry k{0}(.param .u64 data, .param .u32 n) {{\n"
        ".reg .pred %p<9999999>;\n.reg .b32 %r<9999999>, %t, %n;\n"
        ".reg .f32 %f<9999999>;\n.reg .b64 %rd<9999999>, %base;\n"
        "ld.param.u64 %base, [data];\nld.param.u32 %n, [n];\n"
        "mov.u32 %t, %tid.x;\n",
        kernel);
    for (size_t step = 0; step < steps && text.size() < bytes; ++step)
      text += llvm::formatv("  mad.lo.s32 %r{0}, %n, {0}, %t;\n"
                            "  setp.lt.s32 %p{0}, %r{0}, %n;\n"
                            "  mad.wide.s32 %rd{0}, %r{0}, 4, %base;\n"
                            "  mov.f32 %f{0}, 0f00000000;\n"
                            "  @%p{0} ld.global.f32 %f{0}, [%rd{0}];\n"
                            "  fma.rn.f32 %f{0}, %f{0}, %f{0}, 0f3F800000;\n"
                            "  st.global.f32 [%rd{0}+4], %f{0};\n",
                            step);
    text += "  ret;\n}\n";
  }
  return text;
}

static Expected<double> secondsToLift(StringRef text, StringRef name) {
  auto start = std::chrono::steady_clock::now();
  llvm::LLVMContext context;
  if (Error error = liftPTX({text, name}, context).takeError())
    return error;
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

Error measureReading(ArrayRef<std::string> paths, const CorpusOptions &options,
                     bool listsFiles) {
  constexpr size_t megabyte = 1'000'000;
  auto print = [](const Twine &name, size_t bytes, double seconds) {
    llvm::outs() << llvm::formatv("{0}: {1:f2} MB in {2:f2} s\n", name,
                                  static_cast<double>(bytes) / megabyte,
                                  seconds);
  };
  if (paths.empty()) {
    for (auto [shape, steps] :
         {std::pair<StringRef, size_t>("many kernels", 100),
          {"one kernel", SIZE_MAX}})
      for (size_t bytes : {megabyte, 10 * megabyte}) {
        Expected<double> seconds = secondsToLift(generate(bytes, steps), shape);
        if (!seconds)
          return seconds.takeError();
        print(shape, bytes, *seconds);
      }
    return Error::success();
  }
  std::vector<Input> inputs;
  for (StringRef path : paths)
    if (Error error = findInputs(path, options, {".ptx"}, inputs))
      return error;
  size_t bytes = 0, accepted = 0;
  double total = 0;
  for (const Input &input : inputs) {
    Expected<std::string> text = readFile(input.path);
    Expected<double> seconds =
        text ? secondsToLift(*text, input.path) : text.takeError();
    if (!seconds) {
      llvm::outs() << toString(seconds.takeError()) << "\n";
      continue;
    }
    if (listsFiles)
      print(input.path, text->size(), *seconds);
    ++accepted;
    bytes += text->size();
    total += *seconds;
  }
  print(Twine(accepted) + " of " + Twine(inputs.size()) + " files read", bytes,
        total);
  return Error::success();
}

} // namespace kopt::bench
