// Native objects inside JavaScript objects. The address is kept under a private symbol that belongs
// to its C++ type, so an object of another class, or one that merely inherits, never yields it.
#pragma once

#include <node.h>

#include <list>
#include <memory>

#include "with.h"

namespace safeV8 {

namespace detail {

template <typename T>
PARAPET_PER_ADDON v8::Local<v8::Private> KeyOf(v8::Isolate* isolate) {
  static const std::string name = "parapet:" + std::to_string(reinterpret_cast<uintptr_t>(&type_tag<T>));
  return v8::Private::ForApi(isolate, NewString(isolate, name).FromMaybe(v8::String::Empty(isolate)));
}

template <typename T>
  requires std::is_class_v<T>
struct Convert<T*> {
  static const char* Expected() { return kExpectedNative; }
  static Verdict Read(v8::Isolate* isolate, v8::Local<v8::Value> value, T*& out) {
    if (!value->IsObject()) return Verdict::kWrongType;
    const auto key = KeyOf<std::remove_cv_t<T>>(isolate);
    const auto address = OrEmpty(value.As<v8::Object>()->GetPrivate(isolate->GetCurrentContext(), key));
    if (address.IsEmpty() || !address->IsBigInt()) return Verdict::kWrongType;
    out = reinterpret_cast<T*>(static_cast<uintptr_t>(address.template As<v8::BigInt>()->Uint64Value()));
    return Verdict::kOk;
  }
};

// The native objects of one Node environment. Each goes when its wrapper is collected, or with the
// environment, since V8 runs no weak callbacks when a Worker ends.
class Keeper {
 public:
  static void Keep(v8::Isolate* isolate, v8::Local<v8::Object> wrapper, std::shared_ptr<void> native) {
    std::list<Kept>& list = Of(isolate).kept_;
    Kept& kept = list.emplace_front(Kept{{isolate, wrapper}, std::move(native), &list, {}});
    kept.place = list.begin();
    kept.wrapper.SetWeak(&kept, Collected, v8::WeakCallbackType::kParameter);
  }

 private:
  struct Kept {
    v8::Global<v8::Object> wrapper;
    std::shared_ptr<void> native;
    std::list<Kept>* list;
    std::list<Kept>::iterator place;
  };

  static void Collected(const v8::WeakCallbackInfo<Kept>& info) {
    info.GetParameter()->list->erase(info.GetParameter()->place);
  }

  PARAPET_PER_ADDON static Keeper& Of(v8::Isolate* isolate) {
    static thread_local Keeper* first = nullptr;
    const node::Environment* environment = node::GetCurrentEnvironment(isolate->GetCurrentContext());
    for (Keeper* keeper = first; keeper != nullptr; keeper = keeper->next_) {
      if (keeper->environment_ == environment) return *keeper;
    }
    first = new Keeper(environment, first);
    const auto forget = [](void* keeper) {
      Keeper** link = &first;
      while (*link != keeper) link = &(*link)->next_;
      *link = (*link)->next_;
      delete static_cast<Keeper*>(keeper);
    };
    node::AddEnvironmentCleanupHook(isolate, forget, first);
    return *first;
  }

  Keeper(const node::Environment* environment, Keeper* next) : environment_(environment), next_(next) {}

  const node::Environment* environment_;
  Keeper* next_;
  std::list<Kept> kept_;
};

}  // namespace detail

// Lets onVal take `object` as a `T*`. `native` must live as long as `object`, as an ObjectWrap does.
template <typename T>
Step<0> Tag(v8::Isolate* isolate, v8::Local<v8::Object> object, T* native) {
  if (object.IsEmpty() || native == nullptr) return {isolate, {}, Outcome(detail::Missing(isolate))};
  if (T* present = nullptr; detail::Convert<T*>::Read(isolate, object, present) == detail::Verdict::kOk) {
    return {isolate, {}, detail::Fail(isolate, detail::AlreadyWrapped())};
  }
  const auto address = v8::BigInt::NewFromUnsigned(isolate, reinterpret_cast<uintptr_t>(native));
  const auto stored = object->SetPrivate(isolate->GetCurrentContext(), detail::KeyOf<T>(isolate), address);
  return {isolate, {}, stored.FromMaybe(false) ? Done() : Outcome(detail::Missing(isolate))};
}

// Tags `object` and makes it the owner of `native`.
template <typename T>
Outcome Wrap(v8::Isolate* isolate, v8::Local<v8::Object> object, std::unique_ptr<T> native) {
  return Tag(isolate, object, native.get()).onVal([&] {
    detail::Keeper::Keep(isolate, object, std::move(native));
  });
}

}  // namespace safeV8
