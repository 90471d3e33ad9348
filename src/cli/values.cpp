#include "cli/values.hpp"

#include <cmath>
#include <sstream>

#include "base/atomic_file.hpp"

namespace descend::cli {

std::int64_t parse_batch_size(const std::string& text, const std::string& option) {
  return text == "full" ? full_batch : parse_number<std::int64_t>(text, option);
}

std::int64_t parse_size(const std::string& text, const std::string& option) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit;
  for (const unsigned char letter : text.substr(digits))
    unit += static_cast<char>(std::toupper(letter));
  double multiple = 1;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    if (digits > 0 && (unit == prefix || unit == prefix + "B" || unit == prefix + "IB"))
      return static_cast<std::int64_t>(
          std::min(parse_number<double>(text.substr(0, digits), option) * multiple, 0x1p62));
    multiple *= 1024;
  }
  throw InputError(fmt::format("{} needs a size such as 256M or 4G, not \"{}\"", option, text));
}

void parse_class_weight(const std::string& text, TrainOptions& options) {
  const std::size_t equals = text.rfind('=');
  if (text == "balanced") {
    options.balance_classes = true;
  } else if (equals != std::string::npos) {
    options.class_weights[text.substr(0, equals)] =
        parse_number<double>(text.substr(equals + 1), "--class-weight");
  } else {
    throw InputError(
        fmt::format("--class-weight needs balanced or LABEL=WEIGHT, not \"{}\"", text));
  }
}

std::vector<std::int64_t> read_order(const std::filesystem::path& path, std::int64_t rows) {
  std::istringstream lines(read_file(path));
  std::vector<std::int64_t> order;
  std::int64_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string::npos) continue;
    const std::string_view word =
        std::string_view(line).substr(first, line.find_last_not_of(" \t\r") + 1 - first);
    double row = -1;  // NumPy's savetxt writes whole numbers as 1.02e+02.
    const bool is_number = std::from_chars(word.begin(), word.end(), row).ptr == word.end();
    if (!is_number || row != std::floor(row) || row < 0 || row >= static_cast<double>(rows))
      throw InputError(
          fmt::format("--order {}, line {}: \"{:.40}\" is not a row number from 0 to {}",
                      path.string(), number, word, rows - 1));
    order.push_back(static_cast<std::int64_t>(row));
  }
  if (order.empty()) throw InputError(fmt::format("--order {} lists no rows", path.string()));
  return order;
}

}  // namespace descend::cli
