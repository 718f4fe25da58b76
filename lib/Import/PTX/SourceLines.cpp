#include "Import/PTX/SourceLines.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

namespace kopt::ptx {

using llvm::DILocation;

SourceLines::SourceLines(const Module &syntax, llvm::Module &module)
    : syntax(syntax), builder(module),
      ptxFile(builder.createFile(syntax.name, "")) {
  builder.createCompileUnit(llvm::dwarf::DW_LANG_C, ptxFile, "kernel-opt",
                            /*isOptimized=*/true, /*Flags=*/"", /*RV=*/0,
                            /*SplitName=*/"",
                            llvm::DICompileUnit::LineTablesOnly);
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version",
                       llvm::DEBUG_METADATA_VERSION);
}

llvm::DIFile *SourceLines::fileOf(uint64_t number) {
  llvm::DIFile *&file = files[number];
  if (!file) {
    auto named = syntax.files.find(number);
    file = builder.createFile(
        named == syntax.files.end() ? "<unknown>" : named->second, "");
  }
  return file;
}

llvm::DISubprogram *SourceLines::createSubprogram(StringRef name,
                                                  llvm::DIFile *file,
                                                  unsigned line) {
  return builder.createFunction(
      file, name, /*LinkageName=*/"", file, line,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), line,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
}

void SourceLines::enterFunction(const Function &source,
                                llvm::Function &function) {
  std::string name = displayName(source.name);
  latest.clear();
  current = nullptr;
  if (source.lines.empty()) {
    subprogram = createSubprogram(name, ptxFile, source.line);
  } else {
    const SourcePosition &first = source.lines.front().position;
    subprogram = createSubprogram(name, fileOf(first.file), first.line);
    current = locate(first, /*call=*/nullptr, "");
  }
  function.setSubprogram(subprogram);
}

DILocation *SourceLines::locate(const SourcePosition &position,
                                DILocation *call, StringRef function) {
  llvm::DIFile *file = fileOf(position.file);
  llvm::DILocalScope *scope = subprogram;
  if (call) {
    llvm::DISubprogram *&callee = inlined[{position.file, function}];
    if (!callee)
      callee = createSubprogram(displayName(function), file, /*line=*/0);
    scope = callee;
  } else if (file != subprogram->getFile()) {
    scope = builder.createLexicalBlockFile(subprogram, file);
  }
  return DILocation::get(subprogram->getContext(), position.line,
                         position.column, scope, call);
}

/// LLVM's back end may write the calls only in a comment, such as
/// `// standard.py:293:36 @[ softmax.py:18:21 ]`.
DILocation *SourceLines::readCalls(StringRef comment) {
  constexpr int mostCalls = 64;
  SmallVector<StringRef> frames;
  comment.split(frames, " @[ ", mostCalls);
  DILocation *call = nullptr;
  for (StringRef frame : llvm::reverse(llvm::drop_begin(frames))) {
    auto [rest, column] = frame.rtrim(" ]\r").rsplit(':');
    auto [name, line] = rest.rsplit(':');
    auto file = llvm::find_if(syntax.files, [&, name = name](const auto &each) {
      return each.second == name ||
             StringRef(each.second).ends_with(("/" + name).str());
    });
    if (uint16_t across = 0;
        file != syntax.files.end() && !column.getAsInteger(10, across))
      if (unsigned down = 0; !line.getAsInteger(10, down))
        call = locate({file->first, down, across}, call, "");
  }
  return call;
}

void SourceLines::moveTo(const LineDirective &directive) {
  constexpr unsigned deepest = 256;
  DILocation *call = nullptr;
  if (directive.inlinedAt) {
    auto known = latest.find(*directive.inlinedAt);
    call = known == latest.end() ? nullptr : known->second;
    unsigned depth = 0;
    for (const DILocation *frame = call; frame; frame = frame->getInlinedAt())
      ++depth;
    if (!call || depth > deepest)
      call = locate(*directive.inlinedAt, /*call=*/nullptr, "");
  } else {
    call = readCalls(directive.comment);
  }
  auto name = syntax.debugStrings.find(directive.functionLabel);
  current = latest[directive.position] =
      locate(directive.position, call,
             name == syntax.debugStrings.end() ? StringRef() : name->second);
}

DILocation *SourceLines::locationOf(const Statement &statement) const {
  return current ? current
                 : DILocation::get(subprogram->getContext(), statement.line,
                                   statement.column, subprogram);
}

} // namespace kopt::ptx
