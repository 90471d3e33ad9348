#include "device/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace descend::emulator {
namespace {

class Variable {
 public:
  Variable(const char* name, const char* form) : name_(name), form_(form) {
    if (const char* text = std::getenv(name)) text_ = text;
  }

  bool is_set() const { return !text_.empty(); }

  std::uint64_t number() const { return parse_number(text_); }

  /// Where WORD, of WORD[:N], stands among `words`.
  int word(std::initializer_list<std::string_view> words) const {
    const auto* found = std::find(words.begin(), words.end(), text_.substr(0, text_.find(':')));
    if (found == words.end()) refuse();
    return static_cast<int>(found - words.begin());
  }

  /// N, of WORD[:N].
  std::string_view suffix() const {
    const auto colon = text_.find(':');
    return colon == std::string_view::npos ? "" : text_.substr(colon + 1);
  }

  std::uint64_t suffix_or(std::uint64_t fallback) const {
    return text_.find(':') == std::string_view::npos ? fallback : parse_number(suffix());
  }

 private:
  std::uint64_t parse_number(std::string_view digits) const {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) refuse();
    return value;
  }

  [[noreturn]] void refuse() const {
    std::fprintf(stderr, "CUDA emulator: %s is \"%s\", but must be %s\n", name_, text_.data(),
                 form_);
    std::abort();
  }

  const char* name_;
  const char* form_;
  std::string_view text_;
};

}  // namespace

OrderSetting order_setting() {
  const Variable variable("DESCEND_EMULATOR_ORDER", "forward, reverse or random[:SEED]");
  if (!variable.is_set()) return {};
  return {static_cast<OrderSetting::Kind>(variable.word({"forward", "reverse", "random"})),
          variable.suffix_or(1)};
}

FaultSetting fault_setting() {
  const Variable variable("DESCEND_EMULATOR_FAULT",
                          "none, no_driver, old_driver, no_device, no_kernel_image, no_cublas, "
                          "out_of_memory[:N], launch_failure[:N] or wrong_result[:KERNEL]");
  if (!variable.is_set()) return {};
  const auto kind = static_cast<Fault>(
      variable.word({"none", "no_driver", "old_driver", "no_device", "no_kernel_image", "no_cublas",
                     "out_of_memory", "launch_failure", "wrong_result"}));
  if (kind == Fault::wrong_result) return {kind, 1, std::string(variable.suffix())};
  return {kind, variable.suffix_or(1)};
}

const limits::Card& card_setting() {
  const Variable variable("DESCEND_EMULATOR_CARD", "h100, a100, rtx4090 or t4");
  return limits::cards.at(variable.is_set() ? variable.word({"h100", "a100", "rtx4090", "t4"}) : 0);
}

int multiprocessor_setting() {
  const Variable variable("DESCEND_EMULATOR_SMS", "a number of SMs");
  return variable.is_set() ? static_cast<int>(variable.number()) : limits::default_multiprocessors;
}

int device_count_setting() {
  const Variable variable("DESCEND_EMULATOR_DEVICES", "a number of devices");
  return variable.is_set() ? static_cast<int>(variable.number()) : 1;
}

std::size_t memory_setting() {
  const Variable variable("DESCEND_EMULATOR_MEMORY", "a number of bytes");
  return variable.is_set() ? variable.number() : limits::default_memory_bytes;
}

}  // namespace descend::emulator
