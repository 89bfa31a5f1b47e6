#pragma once

#define CHECK(condition)       \
  do {                         \
    if (!(condition)) abort(); \
  } while (0)

#define REQUIRE(index, Type) \
  if (!info[index]->Is##Type()) return Nan::ThrowTypeError("expected " #Type)
