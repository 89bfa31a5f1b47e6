// Objects, arrays and functions. Their operations may run JavaScript: getters, proxy traps and calls.
// What that code throws is the result's error.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "write.h"

namespace parapet {

// A key is text, an index or a Value.
class Object : public Value {
 public:
  Object(detail::Checked, napi_env env, napi_value value) : Value(env, value) {}

  template <typename T = Value, typename Key>
  Result<T> Get(const Key& key) const {
    PARAPET_TRY(value, Ask<napi_value>(napi_get_property, key));
    return detail::Read<T>(env(), value, [&]() -> std::string {
      if constexpr (detail::Integer<Key>) {
        return "Element " + std::to_string(key);
      } else if constexpr (std::is_convertible_v<Key, std::string_view>) {
        return detail::PropertySubject(key);
      } else {
        return "The property";
      }
    });
  }

  template <typename Key, typename T>
  Result<void> Set(const Key& key, const T& value) const {
    PARAPET_TRY(detail::MayRunJavaScript());
    PARAPET_TRY(name, detail::ToValue(env(), key));
    PARAPET_TRY(written, detail::ToValue(env(), value));
    return Check(env(), napi_set_property(env(), raw(), name, written));
  }

  // Like `key in object`.
  template <typename Key>
  Result<bool> Has(const Key& key) const {
    return Ask<bool>(napi_has_property, key);
  }

  // Gives false if the property cannot be deleted.
  template <typename Key>
  Result<bool> Delete(const Key& key) const {
    return Ask<bool>(napi_delete_property, key);
  }

  // Like Object.keys.
  Result<std::vector<std::string>> OwnNames() const;

  // Makes the object the owner of `native`, which a binding can then take as a `T*`.
  template <typename T>
  Result<void> Wrap(std::unique_ptr<T> native) const {
    if (!native) return Error(detail::NotCreated());
    const auto destroy = [](auto, void* data, void*) { delete static_cast<T*>(data); };
    const napi_status wrapped = napi_wrap(env(), raw(), native.get(), destroy, nullptr, nullptr);
    if (wrapped == napi_invalid_arg) return Error(detail::AlreadyWrapped());
    PARAPET_TRY(Check(env(), wrapped));
    // The tag comes second, so that it never vouches for somebody else's pointer.
    const napi_type_tag tag = detail::TagOf<T>();
    [[maybe_unused]] const T* owned_by_object = native.release();
    const napi_status tagged = napi_type_tag_object(env(), raw(), &tag);
    return tagged == napi_invalid_arg ? Error(detail::AlreadyWrapped()) : Check(env(), tagged);
  }

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "an object";
  static bool Accepts(napi_env env, napi_value value) { return detail::IsObject(env, value); }

  template <typename Answer, typename Key>
  Result<Answer> Ask(napi_status(NAPI_CDECL* ask)(napi_env, napi_value, napi_value, Answer*),
                     const Key& key) const {
    PARAPET_TRY(detail::MayRunJavaScript());
    PARAPET_TRY(name, detail::ToValue(env(), key));
    Answer answer{};
    PARAPET_TRY(Check(env(), ask(env(), raw(), name, &answer)));
    return answer;
  }
};

class Array : public Object {
 public:
  using Object::Object;

  // The length now. Any call into JavaScript may change it.
  [[nodiscard]] uint32_t Length() const {
    uint32_t length = 0;
    napi_get_array_length(env(), raw(), &length);
    return length;
  }

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "an array";
  static bool Accepts(napi_env env, napi_value value) {
    bool is_array = false;
    return napi_is_array(env, value, &is_array) == napi_ok && is_array;
  }
};

class Function : public Object {
 public:
  using Object::Object;

  template <typename T = Value, typename... Argument>
  Result<T> Call(const Argument&... arguments) const {
    return CallOn<T>(std::optional<bool>(), arguments...);
  }

  template <typename T = Value, typename Receiver, typename... Argument>
  Result<T> CallOn(const Receiver& receiver, const Argument&... arguments) const {
    PARAPET_TRY(values, Prepare(receiver, arguments...));
    napi_value result = nullptr;
    const napi_value* rest = values.data() + 1;
    PARAPET_TRY(
        Check(env(), napi_call_function(env(), values[0], raw(), sizeof...(arguments), rest, &result)));
    return detail::Read<T>(env(), result, [] { return "The function's result"; });
  }

  template <typename... Argument>
  Result<Object> New(const Argument&... arguments) const {
    PARAPET_TRY(values, Prepare(arguments...));
    napi_value result = nullptr;
    PARAPET_TRY(Check(env(), napi_new_instance(env(), raw(), values.size(), values.data(), &result)));
    return Value(env(), result).As<Object>();
  }

 private:
  template <typename>
  friend struct detail::Reader;

  static constexpr const char* kExpected = "a function";
  static bool Accepts(napi_env env, napi_value value) { return detail::TypeOf(env, value) == napi_function; }

  template <typename... T>
  Result<std::array<napi_value, sizeof...(T)>> Prepare(const T&... operands) const {
    PARAPET_TRY(detail::MayRunJavaScript());
    std::array<napi_value, sizeof...(T)> values{};
    [[maybe_unused]] napi_value* next = values.data();
    if (((detail::Write(env(), operands, next++) == napi_ok) && ...)) return values;
    return detail::LastError(env());
  }
};

inline Result<std::vector<std::string>> Object::OwnNames() const {
  PARAPET_TRY(detail::MayRunJavaScript());
  const auto filter = static_cast<napi_key_filter>(napi_key_enumerable | napi_key_skip_symbols);
  napi_value list = nullptr;
  PARAPET_TRY(Check(env(), napi_get_all_property_names(env(), raw(), napi_key_own_only, filter,
                                                       napi_key_numbers_to_strings, &list)));
  const Array keys(detail::Checked(), env(), list);
  std::vector<std::string> names;
  for (uint32_t index = 0, count = keys.Length(); index < count; ++index) {
    PARAPET_TRY(name, keys.Get<std::string>(index));
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace parapet
