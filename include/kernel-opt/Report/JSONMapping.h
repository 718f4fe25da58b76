// Two-way JSON for plain structs. One `mapFields(io, value)` overload lists a
// struct's fields, and serves both reading and writing.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "llvm/Support/JSON.h"

namespace kopt {

/// The number of an enum's values, which must run from 0 without gaps. The
/// reader tries the spelling of each.
template <typename Enum>
inline constexpr int enumeratorCount = 0;
template <>
inline constexpr int enumeratorCount<Severity> = 3;
template <>
inline constexpr int enumeratorCount<RegisterSource> = 3;
template <>
inline constexpr int enumeratorCount<LaunchSource> = 4;
template <>
inline constexpr int enumeratorCount<Limiter> = 6;
template <>
inline constexpr int enumeratorCount<BaselineState> = 2;

template <typename IO>
void mapFields(IO &io, Location &location) {
  io("file", location.file);
  io("line", location.line);
  io("column", location.column);
}

template <typename IO>
void mapFields(IO &io, Note &note) {
  io("message", note.message);
  io("location", note.location);
}

class JSONWriter {
public:
  explicit JSONWriter(llvm::raw_ostream &stream) : out(stream, 1) {}

  /// A field that is always written.
  template <typename T>
  void operator()(StringRef key, T &value) {
    out.attributeBegin(key);
    write(value);
    out.attributeEnd();
  }

  /// A field that is left out when it is empty.
  template <typename T>
  void sparse(StringRef key, T &value) {
    bool present = false;
    if constexpr (requires { value.empty(); })
      present = !value.empty();
    else
      present = static_cast<bool>(value);
    if (present)
      (*this)(key, value);
  }

  void write(std::string &text) {
    out.value(llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text));
  }
  void write(Dim3 &dim) {
    out.rawValue("[" + std::to_string(dim[0]) + ", " + std::to_string(dim[1]) +
                 ", " + std::to_string(dim[2]) + "]");
  }
  void write(double &number);

  template <typename T>
  void write(std::optional<T> &value) {
    if (value)
      write(*value);
    else
      out.value(nullptr);
  }

  template <typename T>
  void write(std::vector<T> &items) {
    out.array([&] {
      for (T &item : items)
        write(item);
    });
  }

  template <typename T>
  void write(T &value) {
    if constexpr (std::is_enum_v<T>)
      out.value(spell(value));
    else if constexpr (std::is_integral_v<T>)
      out.value(value);
    else
      out.object([&] { mapFields(*this, value); });
  }

private:
  llvm::json::OStream out;
};

/// A missing or null field keeps its default and an unknown one is ignored, so
/// that documents from other releases open.
class JSONReader {
public:
  template <typename T>
  static Error read(const llvm::json::Value &document, T &value) {
    JSONReader reader;
    reader.readValue(document, value);
    if (reader.badField)
      return makeError(reader.badField->empty()
                           ? "the document has the wrong type"
                           : "the field '" + *reader.badField +
                                 "' has the wrong type or value");
    return Error::success();
  }

  template <typename T>
  void operator()(StringRef key, T &value) {
    const llvm::json::Value *field = object->get(key);
    if (!field || field->getAsNull())
      return;
    currentKey = key;
    readValue(*field, value);
  }

  template <typename T>
  void sparse(StringRef key, T &value) {
    (*this)(key, value);
  }

private:
  void require(bool good) {
    if (!good && !badField)
      badField = currentKey.str();
  }

  template <typename T, typename From>
  void assign(const std::optional<From> &found, T &value) {
    require(found.has_value());
    if (found)
      value = static_cast<T>(*found);
  }

  void readValue(const llvm::json::Value &json, std::string &text) {
    assign(json.getAsString(), text);
  }
  void readValue(const llvm::json::Value &json, int64_t &number) {
    assign(json.getAsInteger(), number);
  }
  void readValue(const llvm::json::Value &json, double &number) {
    assign(json.getAsNumber(), number);
  }
  void readValue(const llvm::json::Value &json, bool &flag) {
    assign(json.getAsBoolean(), flag);
  }

  void readValue(const llvm::json::Value &json, Dim3 &dim) {
    std::vector<int64_t> extents;
    readValue(json, extents);
    require(extents.size() == 3);
    if (extents.size() == 3)
      llvm::copy(extents, dim.extents.begin());
  }

  template <typename T>
  void readValue(const llvm::json::Value &json, std::optional<T> &value) {
    readValue(json, value.emplace());
  }

  template <typename T>
  void readValue(const llvm::json::Value &json, std::vector<T> &items) {
    const llvm::json::Array *array = json.getAsArray();
    require(array);
    if (!array)
      return;
    items.reserve(array->size());
    for (const llvm::json::Value &item : *array)
      readValue(item, items.emplace_back());
  }

  template <typename T>
  void readValue(const llvm::json::Value &json, T &value) {
    if constexpr (std::is_enum_v<T>) {
      std::optional<int> found;
      for (int each = 0; each < enumeratorCount<T>; ++each)
        if (json.getAsString() == spell(static_cast<T>(each)))
          found = each;
      assign(found, value);
    } else {
      const llvm::json::Object *outer =
          std::exchange(object, json.getAsObject());
      require(object);
      if (object)
        mapFields(*this, value);
      object = outer;
    }
  }

  const llvm::json::Object *object = nullptr;
  StringRef currentKey;
  std::optional<std::string> badField;
};

/// `value` as a JSON document.
template <typename T>
std::string toJSONText(T value) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  JSONWriter(stream).write(value);
  return text + "\n";
}

} // namespace kopt
