// new Regex(pattern).search(text, milliseconds?) gives a promise of the groups, or of undefined.
#include <oniguruma.h>
#include <parapet/task.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace {

using parapet::Result;
using Groups = std::vector<std::optional<std::string>>;

// The parser recurses, and it runs on the event loop.
constexpr size_t kLongestPattern = 1000;
constexpr unsigned kMostBacktrackPoints = 4'000'000;

// Compiling and freeing use the library's global tables. Matching does not.
std::mutex compiler;

// The library's matcher has no parameter through which to pass it.
thread_local const parapet::Token* running = nullptr;

const OnigUChar* Begin(const std::string& text) { return reinterpret_cast<const OnigUChar*>(text.data()); }
const OnigUChar* End(const std::string& text) { return Begin(text) + text.size(); }

parapet::Error Failure(int status, OnigErrorInfo* details = nullptr) {
  OnigUChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
  const int length = onig_error_code_to_str(message, status, details);
  return parapet::Error(std::string(message, message + length));
}

// Shares the compiled pattern, since JavaScript may drop the Regex while the search runs.
struct Query {
  std::shared_ptr<OnigRegexType> compiled;
  std::string text;
};

Result<std::optional<Groups>> Match(const Query& query, const parapet::Token& token) {
  const auto release = [](OnigRegion* region) { onig_region_free(region, 1); };
  const std::unique_ptr<OnigRegion, decltype(release)> region(onig_region_new(), release);
  const std::string& text = query.text;
  running = &token;
  const int status = onig_search(query.compiled.get(), Begin(text), End(text), Begin(text), End(text),
                                 region.get(), ONIG_OPTION_NONE);
  if (status == ONIG_MISMATCH) return std::nullopt;
  if (status < 0) return Failure(status);
  Groups groups(region->num_regs);
  for (int group = 0; group < region->num_regs; ++group) {
    const int start = region->beg[group];
    if (start >= 0) groups[group] = text.substr(start, region->end[group] - start);
  }
  return groups;
}

class Regex {
 public:
  static Result<std::unique_ptr<Regex>> Create(const std::string& pattern) {
    if (pattern.size() > kLongestPattern) return parapet::RangeError("The pattern is longer than 1000 bytes");
    OnigRegex compiled = nullptr;
    OnigErrorInfo details{};
    const std::lock_guard lock(compiler);
    const int status = onig_new(&compiled, Begin(pattern), End(pattern), ONIG_OPTION_CAPTURE_GROUP,
                                ONIG_ENCODING_UTF8, ONIG_SYNTAX_DEFAULT, &details);
    if (status != ONIG_NORMAL) return Failure(status, &details);
    return std::make_unique<Regex>(compiled);
  }

  explicit Regex(OnigRegex compiled) : compiled_(compiled, Free) {}

  Result<parapet::Object> Search(parapet::Env env, std::string text,
                                 std::optional<double> milliseconds) const {
    return parapet::Start(env, parapet::Task{
                                   .name = "Regex.search",
                                   .limit = std::optional<parapet::Milliseconds>(milliseconds),
                                   .input = Query{compiled_, std::move(text)},
                                   .work = Match,
                               });
  }

 private:
  static void Free(OnigRegex compiled) {
    const std::lock_guard lock(compiler);
    onig_free(compiled);
  }

  std::shared_ptr<OnigRegexType> compiled_;
};

Result<void> Init(parapet::Object exports) {
  static std::once_flag once;
  std::call_once(once, onig_set_match_stack_limit_size, kMostBacktrackPoints);
  return parapet::ExportClass<Regex::Create>(exports, "Regex", {parapet::Method<&Regex::Search>("search")});
}

}  // namespace

extern "C" int regex_should_stop() { return running->Expired() ? 1 : 0; }

PARAPET_MODULE(Init)
