// Makes and inspects the host interpreter's values.
#include "Frontend/Host/HostState.h"

#include <cmath>

namespace kopt::host {

Value Value::pointerTo(const Place &place) {
  if (place.isWholePointee())
    return handle(*place.address);
  Value value;
  value.kind = place.object || place.isHeap() ? Kind::Pointer : Kind::Unknown;
  value.place = place;
  return value;
}

Value Value::of(const clang::FunctionDecl *function) {
  Value value;
  value.kind = Kind::Function;
  value.function = function;
  return value;
}

Value Value::zero() {
  Value value;
  value.kind = Kind::Zero;
  return value;
}

Value Value::input() {
  Value value;
  value.isInput = true;
  return value;
}

Value Value::handle(Address address) {
  const Target *sole = soleTarget(address);
  if (sole && sole->buffer.empty())
    return Expr(0);
  Value value;
  value.kind = address.empty() ? Kind::Unknown : Kind::Handle;
  value.name = sole && sole->offsetBytes.isKnown() ? sole->str() : "";
  value.address = std::move(address);
  return value;
}

Value Value::ofReal(double real) {
  Value value;
  value.kind = std::isfinite(real) ? Kind::Real : Kind::Unknown;
  value.real = std::isfinite(real) ? real : 0;
  return value;
}

Value Value::ofUnsigned(uint64_t number) {
  Value value = Expr(static_cast<int64_t>(number));
  if (number > INT64_MAX)
    value.kind = Kind::Wide;
  return value;
}

Place Value::pointee() const {
  if (kind != Kind::Handle)
    return kind == Kind::Pointer ? place : Place();
  return {0, name.empty() ? "" : "*" + name + "/", /*isExact=*/true,
          std::make_shared<Address>(address)};
}

Address Value::targets() const {
  if (kind == Kind::Named)
    return {{name}};
  if (kind == Kind::Pointer && place.address && place.isExact &&
      place.offsetBytes.isKnown())
    return moved(*place.address, place.offsetBytes);
  return integer() == 0 ? Address(1) : address;
}

Expr Value::integer() const {
  if (kind == Kind::Named)
    return Expr::symbol(name);
  if (kind == Kind::Zero)
    return 0;
  return kind == Kind::Number && denominator == 1 ? numerator : Expr();
}

} // namespace kopt::host
