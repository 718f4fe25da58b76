// The built-in cards, those that a user describes in JSON, and `--list-gpus`.
#include "kernel-opt/Target/Card.h"

#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace kopt {

namespace json = llvm::json;

CardCatalog::CardCatalog() {
  auto add = [&](StringRef name, StringRef arch, unsigned sms, double clockMHz,
                 double bandwidthGBps, double gibibytes,
                 double l2Mebibytes = 0) {
    entries.push_back({name.str(), llvm::cantFail(findArch(arch)), sms,
                       clockMHz, bandwidthGBps,
                       static_cast<int64_t>(gibibytes * (1 << 30)),
                       static_cast<int64_t>(l2Mebibytes * (1 << 20))});
  };
  // Shader or boost clock, peak bandwidth, memory and L2; docs/devices.md names
  // the source.
  // clang-format off
  add("8800 GTX",    "1.0",   16, 1350,   86.4, 0.75);
  add("GTX 280",     "1.3",   30, 1296,  141.7,    1);
  add("GTX 480",     "2.0",   15, 1400,  177.4,  1.5);
  add("GTX 580",     "2.0",   16, 1544,  192.4,  1.5);
  add("GTX 560 Ti",  "2.1",    8, 1645,  128.3,    1);
  add("GTX 680",     "3.0",    8, 1058,  192.3,    2);
  add("GTX 660 Ti",  "3.0",    7,  980,  144.2,    2);
  add("K40",         "3.5",   15,  876,  288.4,   12);
  add("K20",         "3.5",   13,  706,    208,    5);
  add("K80",         "3.7",   13,  875,  240.6,   12);
  add("GTX 750 Ti",  "5.0",    5, 1085,   86.4,    2);
  add("GTX 980",     "5.2",   16, 1216,  224.4,    4);
  add("P100",        "6.0",   56, 1480,  732.2,   16);
  add("GTX 1080",    "6.1",   20, 1733,  320.3,    8);
  add("GTX 1080 Ti", "6.1",   28, 1582,  484.4,   11);
  add("V100",        "7.0",   80, 1530,    898,   32,    6);
  add("T4",          "7.5",   40, 1590,    320,   16,    4);
  add("RTX 2080 Ti", "7.5",   68, 1545,    616,   11,  5.5);
  add("A100",        "8.0",  108, 1410,   1560,   40,   40);
  add("A100 80GB",   "8.0",  108, 1410,   2040,   80,   40);
  add("RTX 3090",    "8.6",   82, 1695,  936.2,   24,    6);
  add("RTX 3080",    "8.6",   68, 1710,  760.3,   10,    5);
  add("A10",         "8.6",   72, 1695,  600.2,   24,    6);
  add("AGX Orin",    "8.7",   16, 1300,  204.8,   64);
  add("RTX 4090",    "8.9",  128, 2520,   1010,   24,   72);
  add("L4",          "8.9",   58, 2040,  300.1,   24,   48);
  add("L40S",        "8.9",  142, 2520,    864,   48,   96);
  add("H100",        "9.0",  132, 1980,   3360,   80,   50);
  add("H100 PCIe",   "9.0",  114, 1755,   2040,   80,   50);
  add("H200",        "9.0",  132, 1980,   4890,  141,   50);
  add("B200",        "10.0", 148, 1965,   8000,  180,  126);
  add("RTX 5090",    "12.0", 170, 2407,   1790,   32,   96);
  // The first card of a capability stands for it, so these come last.
  add("RTX 2060",    "7.5",   30, 1680,    336,    6,    3);
  add("RTX 2070",    "7.5",   36, 1620,    448,    8,    4);
  add("RTX 2080",    "7.5",   46, 1710,    448,    8,    4);
  add("A100 80GB PCIe", "8.0",  108, 1410,   1940,   80,   40);
  add("A30",         "8.0",   56, 1440,  933.1,   24,   24);
  add("A10G",        "8.6",   80, 1710,  600.2,   24,    6);
  add("A40",         "8.6",   84, 1740,  695.8,   48,    6);
  add("RTX A6000",   "8.6",   84, 1800,    768,   48,    6);
  add("RTX 3060",    "8.6",   28, 1777,    360,   12,    3);
  add("RTX 3060 Ti", "8.6",   38, 1665,    448,    8,    4);
  add("RTX 3070",    "8.6",   46, 1725,    448,    8,    4);
  add("RTX 3070 Ti", "8.6",   48, 1770,  608.3,    8,    4);
  add("RTX 3080 Ti", "8.6",   80, 1665,  912.4,   12,    6);
  add("RTX 3090 Ti", "8.6",   84, 1860,   1010,   24,    6);
  add("L40",         "8.9",  142, 2490,    864,   48,   96);
  add("RTX 6000 Ada", "8.9",  142, 2505,    960,   48,   96);
  add("RTX 4060",    "8.9",   24, 2460,    272,    8,   24);
  add("RTX 4060 Ti", "8.9",   34, 2535,    288,   16,   32);
  add("RTX 4070",    "8.9",   46, 2475,  504.2,   12,   36);
  add("RTX 4070 SUPER", "8.9",   56, 2475,  504.2,   12,   48);
  add("RTX 4070 Ti", "8.9",   60, 2610,  504.2,   12,   48);
  add("RTX 4070 Ti SUPER", "8.9",   66, 2610,  672.3,   16,   48);
  add("RTX 4080",    "8.9",   76, 2505,  716.8,   16,   64);
  add("RTX 4080 SUPER", "8.9",   80, 2550,  736.3,   16,   64);
  add("H100 NVL",    "9.0",  132, 1785,   3940,   94,   50);
  add("H200 NVL",    "9.0",  132, 1785,   4890,  141,   50);
  add("H800",        "9.0",  132, 1755,   3360,   80,   50);
  add("H800 PCIe",   "9.0",  114, 1755,   2040,   80,   50);
  add("H20",         "9.0",   78, 1980,   4000,   96,   60);
  add("GH200",       "9.0",  132, 1980,   4000,   96,   50);
  add("B300",        "10.3",  148, 2032,   8000,  288,  126);
  add("RTX 5060",    "12.0",   30, 2497,    448,    8,   32);
  add("RTX 5060 Ti", "12.0",   36, 2572,    448,   16,   32);
  add("RTX 5070",    "12.0",   48, 2512,    672,   12,   48);
  add("RTX 5070 Ti", "12.0",   70, 2452,    896,   16,   48);
  add("RTX 5080",    "12.0",   84, 2617,    960,   16,   64);
  add("RTX PRO 6000", "12.0",  188, 2617,   1790,   96,  128);
  add("GB10",        "12.1",   48, 2418,  273.2,  128,   24);
  // clang-format on
}

/// The form in which names are compared, such that "NVIDIA GeForce RTX-4090"
/// and "4090" are the same card.
static std::string cardKey(StringRef name) {
  std::string folded = foldName(name);
  StringRef key = folded;
  for (StringRef brand : {"nvidia", "geforce", "tesla", "jetson", "gtx", "rtx"})
    key.consume_front(brand);
  return key.str();
}

/// What `nvidia-smi` prints for the cards whose names there differ by more than
/// a brand, and their names here.
static constexpr std::pair<StringRef, StringRef> driverNames[] = {
    {"P100-PCIE-16GB", "P100"},
    {"P100-SXM2-16GB", "P100"},
    {"V100-SXM2-16GB", "V100"},
    {"V100-SXM2-32GB", "V100"},
    {"A100-SXM4-40GB", "A100"},
    {"A100-PCIE-40GB", "A100"},
    {"A100-SXM4-80GB", "A100 80GB"},
    {"H100 80GB HBM3", "H100"},
    {"GH200 120GB", "GH200"},
    {"GH200 480GB", "GH200"},
    {"B300 SXM6 AC", "B300"},
    {"RTX 6000 Ada Generation", "RTX 6000 Ada"},
    {"RTX PRO 6000 Blackwell Workstation Edition", "RTX PRO 6000"},
    {"RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000"}};

static Expected<Card> parseCard(const json::Value &value) {
  const json::Object *object = value.getAsObject();
  if (!object)
    return makeError("a card must be an object");
  const Strings fields{"name", "arch", "sms", "clock_mhz", "bandwidth_gbps"};
  std::optional<double> l2Mebibytes = object->getNumber("l2_mib");
  if (object->get("l2_mib") && !(l2Mebibytes > 0 && l2Mebibytes < 1e6))
    return makeError("'l2_mib' must be a number between 0 and 1,000,000");
  for (const auto &entry : *object)
    if (!llvm::is_contained(fields, entry.first.str()) &&
        entry.first != "l2_mib")
      return makeError("unknown field '" + printable(entry.first) + "'" +
                       suggestion(entry.first, fields));

  std::optional<StringRef> name = object->getString("name");
  std::optional<StringRef> archName = object->getString("arch");
  if (!name || cardKey(*name).empty() || !archName)
    return makeError("a card needs the strings 'name' and 'arch'");
  Expected<const Arch *> arch = findArch(*archName);
  if (!arch)
    return arch.takeError();
  for (StringRef field : ArrayRef(fields).drop_front(2)) {
    double number = object->getNumber(field).value_or(0);
    if (number < 1 || number > 1e6)
      return makeError("'" + field + "' of '" + printable(*name) +
                       "' must be a number from 1 to 1,000,000");
  }
  std::optional<int64_t> sms = object->getInteger("sms");
  if (!sms)
    return makeError("'sms' of '" + printable(*name) + "' must be whole");
  return Card{name->str(),
              *arch,
              static_cast<unsigned>(*sms),
              *object->getNumber("clock_mhz"),
              *object->getNumber("bandwidth_gbps"),
              /*memoryBytes=*/0,
              static_cast<int64_t>(l2Mebibytes.value_or(0) * (1 << 20))};
}

Error CardCatalog::load(StringRef path) {
  auto inFile = [&](Error error) {
    return makeError("in '" + path + "': " + toString(std::move(error)));
  };
  Expected<json::Value> document = readJSONFile(path);
  if (!document)
    return document.takeError();
  json::Array single{*document};
  for (const json::Value &value :
       document->getAsArray() ? *document->getAsArray() : single) {
    Expected<Card> card = parseCard(value);
    if (!card)
      return inFile(card.takeError());
    llvm::erase_if(entries, [&](const Card &old) {
      return cardKey(old.name) == cardKey(card->name);
    });
    entries.push_back(*card);
  }
  return Error::success();
}

Expected<Card> CardCatalog::find(StringRef name) const {
  Strings names;
  for (const Card &card : entries) {
    if (cardKey(card.name) == cardKey(name))
      return card;
    names.push_back(card.name);
  }
  for (auto [printed, known] : driverNames)
    if (cardKey(printed) == cardKey(name))
      return find(known);
  // Among equally near names, prefer one with the same initial.
  std::stable_partition(names.begin(), names.end(), [&](StringRef known) {
    return known.starts_with_insensitive(name.take_front());
  });
  std::string hint = suggestion(name, names);
  return makeError(
      "unknown card '" + printable(name) + "'" +
      (hint.empty() ? "; --list-gpus shows the known ones" : hint));
}

Card typicalCard(const Arch &arch) {
  static const CardCatalog builtIn;
  const Card *best = &builtIn.cards().front();
  for (const Card &card : builtIn.cards())
    if (card.arch->capability > best->arch->capability &&
        card.arch->capability <= arch.capability)
      best = &card;
  return *best;
}

void printDevices(const CardCatalog &catalog, llvm::raw_ostream &out) {
  const char *archRow = "{0,-7} {1,-10} {2,7} {3,5} {4,6} {5,9} {6,10} {7,5} "
                        "{8,10}  {9,9} {10,10}  {11,9}\n";
  out << llvm::formatv("{0,-19}{1,-60}{2,-22}{3}\n", "", "per SM", "per block",
                       "thread");
  out << llvm::formatv(archRow, "arch", "family", "threads", "warps", "blocks",
                       "registers", "shared KiB", "cores", "schedulers",
                       "threads", "shared KiB", "registers");
  for (const Arch &arch : allArchs())
    out << llvm::formatv(archRow, arch.name(), arch.family, arch.threadsPerSM(),
                         arch.warpsPerSM, arch.blocksPerSM, arch.registersPerSM,
                         arch.sharedKiBPerSM, arch.cores, arch.schedulers,
                         arch.threadsPerBlock(), arch.sharedKiBPerBlock,
                         arch.registersPerThread);

  const char *cardRow = "{0,-17} {1,-7} {2,4} {3,6} {4,6} {5,7}\n";
  out << "\n"
      << llvm::formatv(cardRow, "card", "arch", "SMs", "cores", "MHz", "GB/s");
  for (const Card &card : catalog.cards())
    out << llvm::formatv(cardRow, printable(card.name), card.arch->name(),
                         card.sms, card.sms * card.arch->cores,
                         llvm::formatv("{0:f0}", card.clockMHz),
                         llvm::formatv("{0:f1}", card.bandwidthGBps));
}

} // namespace kopt
