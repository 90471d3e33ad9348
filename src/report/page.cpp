#include "report/page.hpp"

#include <fmt/format.h>

#include "report/canvas.hpp"

namespace descend {
namespace {

constexpr const char* style_sheet = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 1190px;
  margin: 0 auto; padding: 16px 24px 48px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin-bottom: 12px }
h2 { font-size: 19px; margin: 28px 0 12px; border-bottom: 1px solid #ddd }
p { margin: 8px 0 }
.lead { font-size: 18px }
.note { background: #fdf3dc; border-left: 4px solid #e69f00; padding: 6px 12px }
.small, figcaption { font-size: 13.5px; color: #555 }
pre { background: #f3f4f6; padding: 10px 12px; white-space: pre-wrap; user-select: all }
pre span { display: inline-block }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 20px }
dt { color: #555 }
dd { margin: 0; white-space: pre-line }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: 3px 10px; white-space: nowrap; border-bottom: 1px solid #e5e5e5 }
.marked { background: #e1eff8; font-weight: 600 }
figure { display: inline-block; vertical-align: top; width: 560px; max-width: 100%;
  margin: 12px 6px 12px 0; break-inside: avoid }
figcaption { padding: 0 28px 0 12px }
svg { display: block; max-width: 100%; height: auto }
@media (max-width: 600px) { body { padding: 12px } figure { margin: 16px 0 } }
)";

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

}  // namespace

std::string table_lines(const TextTable& table) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table)
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], letter_count(row[at]));
  std::string lines;
  for (const auto& row : table) {
    for (std::size_t at = 0; at < row.size(); ++at)
      lines += std::string(widths[at] - letter_count(row[at]) + (at > 0 ? 2 : 0), ' ') + row[at];
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

Page::Page(const std::string& title)
    : html_(fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}</style>
</head>
<body>
{}
)",
                        element("title", title), style_sheet, element("h1", title))) {}

void Page::heading(const std::string& text) { html_ += element("h2", text) + '\n'; }

void Page::paragraph(const std::string& text, const char* style) {
  html_ += fmt::format("<p class=\"{}\">{}</p>\n", style, escaped(text));
}

void Page::code(const std::string& text) {
  // A line may break between options, but not at their hyphens.
  html_ += "<pre>";
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t end = std::min(text.find(" --", from), text.size() - 1) + 1;
    html_ += element("span", text.substr(from, end - from));
    from = end;
  }
  html_ += "</pre>\n";
}

void Page::facts(const Facts& facts) {
  html_ += "<dl>\n";
  for (const auto& [label, text] : facts)
    html_ += element("dt", label) + element("dd", text) + '\n';
  html_ += "</dl>\n";
}

void Page::table(const TextTable& table, std::size_t marked_row) {
  html_ += "<div class=\"wide\"><table>\n";
  for (std::size_t row = 0; row < table.size(); ++row) {
    html_ += row > 0 && row == marked_row ? "<tr class=\"marked\">" : "<tr>";
    for (const std::string& cell : table[row]) html_ += element(row == 0 ? "th" : "td", cell);
    html_ += "</tr>\n";
  }
  html_ += "</table></div>\n";
}

void Page::figure(const char* id, const std::string& svg, const std::string& caption) {
  html_ += fmt::format("<figure id=\"{}\">{}{}</figure>", id, svg, element("figcaption", caption));
}

std::string Page::html() const {
  return html_ + "\n<p class=\"small\">Made by descend " DESCEND_VERSION
                 ".</p>\n</body>\n</html>\n";
}

}  // namespace descend
