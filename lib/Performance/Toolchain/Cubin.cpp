// Reads each kernel's exact counts from the cubins that a compiler wrote.
//
// A cubin is an ELF file. Its `.nv.info` sections hold records of a format
// byte, an attribute byte and a 16-bit value or payload length; `cuobjdump
// -elf` shows their names. Cubins are found by their magic numbers, so any
// container will do, and whatever is malformed is skipped.
#include "kernel-opt/Performance/Compiled.h"

#include "Performance/Toolchain/FatBinary.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"

namespace kopt {

using llvm::expectedToOptional;
using llvm::support::endian::read16le;
using llvm::support::endian::read32le;
using Cubin = llvm::object::ELF64LEFile;

static constexpr uint8_t payloadFormat = 4;
static constexpr uint8_t stackSizeAttribute = 0x12;
static constexpr uint8_t registerCountAttribute = 0x2f;
static constexpr uint8_t barrierCountAttribute = 0x4c;

static void
forEachRecord(ArrayRef<uint8_t> data,
              llvm::function_ref<void(uint8_t, ArrayRef<uint8_t>)> visit) {
  while (data.size() >= 4) {
    size_t length = data[0] == payloadFormat ? read16le(&data[2]) : 0;
    if (4 + length > data.size())
      return;
    visit(data[1], length ? data.slice(4, length) : data.slice(2, 2));
    data = data.drop_front(4 + length);
  }
}

static void readCubin(const Cubin &cubin, unsigned capability,
                      CompiledKernels &kernels) {
  auto sections = expectedToOptional(cubin.sections());
  if (!sections)
    return;
  const auto *symbols = llvm::find_if(*sections, [](const auto &section) {
    return section.sh_type == llvm::ELF::SHT_SYMTAB;
  });
  if (symbols == sections->end())
    return;
  StringRef names =
      expectedToOptional(cubin.getStringTableForSymtab(*symbols)).value_or("");
  auto symbolName = [&](uint32_t index) {
    auto symbol = expectedToOptional(cubin.getSymbol(symbols, index));
    return symbol ? expectedToOptional((*symbol)->getName(names))
                        .value_or("")
                        .str()
                  : "";
  };

  CompiledKernels found;
  // Device functions may have register counts too, but only a kernel has the
  // constant bank for parameters.
  std::set<StringRef> entries;
  for (const auto &section : *sections) {
    StringRef name =
        expectedToOptional(cubin.getSectionName(section)).value_or("");
    if (name.consume_front(".nv.constant0.")) {
      entries.insert(name);
    } else if (name.consume_front(".nv.shared.")) {
      // From 9.0 the section includes the bytes that the driver reserves.
      found[name.str()].sharedBytes =
          std::max<int64_t>(section.sh_size - (capability >= 90 ? 1024 : 0), 0);
    } else if (name.consume_front(".nv.info")) {
      auto data = expectedToOptional(cubin.getSectionContents(section));
      forEachRecord(
          data.value_or(ArrayRef<uint8_t>()),
          [&](uint8_t attribute, ArrayRef<uint8_t> value) {
            if (attribute == barrierCountAttribute && !name.empty())
              found[name.drop_front().str()].barriers = value[0];
            else if (attribute == registerCountAttribute && value.size() == 8)
              found[symbolName(read32le(&value[0]))].registers =
                  read32le(&value[4]);
            else if (attribute == stackSizeAttribute && value.size() == 8)
              found[symbolName(read32le(&value[0]))].localBytes =
                  std::max(static_cast<int32_t>(read32le(&value[4])), 0);
          });
    }
  }
  for (auto &[symbol, kernel] : found)
    kernel.isRelocatable = cubin.getHeader().e_type != llvm::ELF::ET_EXEC;
  std::erase_if(found, [&](const auto &entry) {
    return entry.second.registers == 0 || !entries.contains(entry.first);
  });
  kernels.merge(found);
}

using Visitor = llvm::function_ref<void(const Cubin &, unsigned capability)>;

static void visitIfCubin(StringRef bytes, Visitor visit) {
  if (bytes.size() < sizeof(Cubin::Elf_Ehdr) ||
      read16le(bytes.data() + offsetof(Cubin::Elf_Ehdr, e_machine)) !=
          llvm::ELF::EM_CUDA)
    return;
  // The ELF reader needs its input aligned.
  std::unique_ptr<llvm::MemoryBuffer> aligned;
  if (!llvm::isAddrAligned(llvm::Align(8), bytes.data())) {
    aligned = llvm::MemoryBuffer::getMemBufferCopy(bytes);
    bytes = aligned->getBuffer();
  }
  std::optional<Cubin> cubin = expectedToOptional(Cubin::create(bytes));
  if (!cubin)
    return;
  const Cubin::Elf_Ehdr &header = cubin->getHeader();
  // The capability is the lowest byte of the flags, or from ABI version 8 on
  // the second.
  visit(*cubin, (header.e_flags >>
                 (header.e_ident[llvm::ELF::EI_ABIVERSION] >= 8 ? 8 : 0)) &
                    0xff);
}

/// A cubin that is not compressed is visited twice.
static void forEachCubin(StringRef bytes, Visitor visit) {
  StringRef magic(llvm::ELF::ElfMagic);
  forEachFatBinaryEntry(bytes, FatBinaryEntry::Cubin, [&](StringRef entry) {
    if (entry.starts_with(magic))
      visitIfCubin(entry, visit);
  });
  for (size_t at = bytes.find(magic); at != StringRef::npos;
       at = bytes.find(magic, at + 1))
    visitIfCubin(bytes.drop_front(at), visit);
}

CompiledKernels readCubins(StringRef bytes, unsigned capability) {
  CompiledKernels kernels;
  forEachCubin(bytes, [&](const Cubin &cubin, unsigned target) {
    if (target == capability)
      readCubin(cubin, capability, kernels);
  });
  return kernels;
}

std::set<unsigned> cubinCapabilities(StringRef bytes) {
  std::set<unsigned> capabilities;
  forEachCubin(bytes, [&](const Cubin &, unsigned target) {
    capabilities.insert(target);
  });
  return capabilities;
}

} // namespace kopt
