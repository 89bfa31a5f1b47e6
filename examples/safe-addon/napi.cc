// The Node-API form. v8.cc gives JavaScript the same functions.
#include <parapet/safe_napi.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace {

using parapet::Bytes;
using parapet::Function;
using parapet::Object;
using parapet::Result;
using parapet::Value;

Result<std::string> Repeat(const std::string& text, std::optional<uint8_t> count) {
  if (text.size() > 65536) return parapet::RangeError("The text is too long");
  std::string repeated;
  for (int done = 0; done < count.value_or(2); ++done) repeated += text;
  return repeated;
}

Result<void> Fill(Bytes buffer, Object options) {
  // A getter may detach or shrink the buffer here, which is why Borrow fetches its address afterwards.
  PARAPET_TRY(value, options.Get<uint8_t>("value"));
  return buffer.Borrow([&](std::span<uint8_t> bytes) { std::ranges::fill(bytes, value); });
}

Result<double> Sum(Bytes buffer) {
  return buffer.Borrow(
      [](std::span<const double> numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); });
}

Result<Value> Get(Object object, Value key) { return object.Get(key); }
Result<void> Set(Object object, Value key, Value value) { return object.Set(key, value); }
Result<bool> Has(Object object, Value key) { return object.Has(key); }
Result<bool> Remove(Object object, Value key) { return object.Delete(key); }
Result<std::vector<std::string>> Keys(Object object) { return object.OwnNames(); }
Result<std::string> Text(Value value) { return value.ToString(); }
Result<int32_t> Integer(Value value) { return value.Coerce<int32_t>(); }
Result<Value> Call(Function function, Value receiver, Value argument) {
  return function.CallOn(receiver, argument);
}
Result<Object> Construct(Function constructor, Value argument) { return constructor.New(argument); }

class Counter {
 public:
  static std::unique_ptr<Counter> Create(int32_t start) { return std::make_unique<Counter>(start); }
  explicit Counter(int32_t start) : total_(start) {}

  double Add(int32_t amount) { return total_ += amount; }
  double Merge(const Counter* other) { return total_ += other->total_; }

 private:
  double total_;
};

struct Label {
  static std::unique_ptr<Label> Create(std::string text) {
    return std::make_unique<Label>(Label{std::move(text)});
  }
  [[nodiscard]] std::string Read() const { return text; }

  std::string text;
};

Result<void> Init(Object exports) {
  using parapet::Export;
  using parapet::Method;
  PARAPET_TRY(Export<Repeat>(exports, "repeat"));
  PARAPET_TRY(Export<Fill>(exports, "fill"));
  PARAPET_TRY(Export<Sum>(exports, "sum"));
  PARAPET_TRY(Export<Get>(exports, "get"));
  PARAPET_TRY(Export<Set>(exports, "set"));
  PARAPET_TRY(Export<Has>(exports, "has"));
  PARAPET_TRY(Export<Remove>(exports, "remove"));
  PARAPET_TRY(Export<Keys>(exports, "keys"));
  PARAPET_TRY(Export<Text>(exports, "text"));
  PARAPET_TRY(Export<Integer>(exports, "integer"));
  PARAPET_TRY(Export<Call>(exports, "call"));
  PARAPET_TRY(Export<Construct>(exports, "construct"));
  PARAPET_TRY(parapet::ExportClass<Counter::Create>(
      exports, "Counter", {Method<&Counter::Add>("add"), Method<&Counter::Merge>("merge")}));
  return parapet::ExportClass<Label::Create>(exports, "Label", {Method<&Label::Read>("read")});
}

}  // namespace

PARAPET_MODULE(Init)
