#include "Performance/Toolchain/FatBinary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/Endian.h"

#include <lz4.h>

namespace kopt {

using llvm::support::endian::read16le;
using llvm::support::endian::read32le;
using llvm::support::endian::read64le;

/// nvcc uses Zstandard or LZ4, by its release and its `--compress-mode`.
/// Returns nothing if the payload is neither.
static SmallVector<uint8_t, 0> decompress(StringRef payload, size_t fullBytes) {
  SmallVector<uint8_t, 0> bytes;
  if (payload.starts_with("\x28\xB5\x2F\xFD")) {
    if (!llvm::compression::zstd::isAvailable() ||
        llvm::errorToBool(llvm::compression::zstd::decompress(
            llvm::arrayRefFromStringRef(payload), bytes, fullBytes)))
      bytes.clear();
    return bytes;
  }
  bytes.resize_for_overwrite(fullBytes);
  bytes.truncate(std::max(
      LZ4_decompress_safe(
          payload.data(), reinterpret_cast<char *>(bytes.data()),
          static_cast<int>(payload.size()), static_cast<int>(fullBytes)),
      0));
  return bytes;
}

static void visitEntries(StringRef fatBinary, FatBinaryEntry kind,
                         llvm::function_ref<void(StringRef)> visit) {
  constexpr size_t headerBytes = 16, entryBytes = 64;
  // The offsets of sizes in the header and in an entry's header.
  constexpr size_t bodySizeAt = 8, entryHeaderSizeAt = 4, compressedSizeAt = 16,
                   fullSizeAt = 56;
  constexpr uint64_t largestEntry = uint64_t{1} << 30;
  if (fatBinary.size() < headerBytes)
    return;
  StringRef entries =
      fatBinary.substr(headerBytes, read64le(fatBinary.data() + bodySizeAt));
  while (entries.size() >= entryBytes &&
         read32le(entries.data() + entryHeaderSizeAt) >= entryBytes) {
    const char *header = entries.data();
    StringRef rest = entries.substr(read32le(header + entryHeaderSizeAt));
    uint64_t bodyBytes = read64le(header + bodySizeAt),
             compressedBytes = read32le(header + compressedSizeAt),
             fullBytes = read64le(header + fullSizeAt);
    entries = rest.substr(bodyBytes);
    if (read16le(header) != static_cast<uint16_t>(kind))
      continue;
    if (compressedBytes == 0)
      visit(rest.take_front(bodyBytes));
    else if (fullBytes <= largestEntry)
      visit(llvm::toStringRef(
          decompress(rest.take_front(compressedBytes), fullBytes)));
  }
}

void forEachFatBinaryEntry(StringRef bytes, FatBinaryEntry kind,
                           llvm::function_ref<void(StringRef)> visit) {
  StringRef magic = "\x50\xED\x55\xBA";
  for (size_t at = bytes.find(magic); at != StringRef::npos;
       at = bytes.find(magic, at + 1))
    visitEntries(bytes.drop_front(at), kind, visit);
}

} // namespace kopt
