#include "probe_svg.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <string_view>

#include "probe_text.hpp"

namespace horolog::cli {
namespace {

constexpr double width = 860;
constexpr double margin = 20;
constexpr double plot_left = 140;
constexpr double plot_width = 435;
constexpr double plot_top = 112;
constexpr double lane_height = 22;
constexpr double row_height = 2 * lane_height + 8;
constexpr double line_height = 20;
constexpr double column_width = 62;

constexpr const char* ink = "#1f2328";
constexpr const char* faint_ink = "#59636e";
constexpr const char* sleeping_colour = "#0b62b8";
constexpr const char* spinning_colour = "#c2500a";

// A kernel's name or an error's text can hold any bytes, and XML admits only some.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      default: safe += c >= ' ' && c <= '~' ? c : '?';
    }
  }
  return safe;
}

struct Style {
  const char* colour = ink;
  const char* anchor = "start";
  int size = 13;
  bool bold = false;
};

class Canvas {
 public:
  Canvas(double height, std::string_view title) {
    out_ << std::fixed << std::setprecision(1) << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")"
         << width << R"(" height=")" << height << R"(" viewBox="0 0 )" << width << ' ' << height
         << R"(" font-family="sans-serif" role="img">)" << "\n<title>" << escaped(title) << "</title>\n";
    box(0, 0, width, height, "#ffffff");
  }

  void box(double x, double y, double wide, double high, const char* colour, double opacity = 1) {
    out_ << R"(<rect x=")" << x << R"(" y=")" << y << R"(" width=")" << wide << R"(" height=")" << high
         << R"(" fill=")" << colour << R"(" opacity=")" << opacity << "\"/>\n";
  }

  void dot(double x, double y, const char* colour) {
    out_ << R"(<circle cx=")" << x << R"(" cy=")" << y << R"(" r="4" stroke="#ffffff" fill=")" << colour
         << "\"/>\n";
  }

  void text(double x, double y, std::string_view words, Style style = {}) {
    out_ << R"(<text x=")" << x << R"(" y=")" << y << R"(" fill=")" << style.colour << R"(" text-anchor=")"
         << style.anchor << R"(" font-size=")" << style.size
         << (style.bold ? R"(" font-weight="bold">)" : "\">") << escaped(words) << "</text>\n";
  }

  [[nodiscard]] std::string finish() const { return out_.str() + "</svg>\n"; }

 private:
  std::ostringstream out_;
};

double x_of(Micros lateness) { return plot_left + Histogram::position_of(lateness) * plot_width; }

void draw_columns(Canvas& canvas, double y, const std::array<std::string, 4>& cells, const char* colour) {
  double x = width - margin - column_width * static_cast<double>(cells.size());
  for (const std::string& cell : cells)
    canvas.text(x += column_width, y, cell, {.colour = colour, .anchor = "end"});
}

void draw_heading(Canvas& canvas, const Survey& survey) {
  canvas.text(margin, 30, format_title(survey), {.size = 17, .bold = true});
  canvas.text(margin, 50, survey.machine, {.colour = faint_ink});
  if (survey.too_busy()) {
    canvas.text(width - margin, 50, "The machine was too busy for this advice to hold.",
                {.anchor = "end", .bold = true});
  }
  canvas.dot(margin + 4, 70, sleeping_colour);
  canvas.text(margin + 14, 74, "sleeping", {.colour = sleeping_colour});
  canvas.dot(plot_left + 4, 70, spinning_colour);
  canvas.text(plot_left + 14, 74, "with spin = " + format_span(survey.spin), {.colour = spinning_colour});
  canvas.text(width - margin, 74, "bars: share of samples; dot: p50; line: up to p99", {faint_ink, "end"});
}

void draw_scale(Canvas& canvas, double bottom) {
  for (std::size_t decade = 0; decade <= Histogram::decades; ++decade) {
    const Micros mark = Histogram::lowest * std::pow(10, decade);
    canvas.box(x_of(mark) - 0.5, plot_top, 1, bottom - plot_top, "#d1d9e0");
    canvas.text(x_of(mark), plot_top - 8, format_span(mark), {faint_ink, "middle"});
  }
  draw_columns(canvas, plot_top - 8, {"p50", "p99", "worst", "CPU"}, faint_ink);
}

void draw_lane(Canvas& canvas, double base, const Figures& figures, const char* colour) {
  const auto& counts = figures.histogram.counts;
  const double bin_width = plot_width / static_cast<double>(counts.size());
  const auto most = static_cast<double>(std::ranges::max(counts));
  double x = plot_left;
  for (const std::size_t count : counts) {
    const double high = std::max(static_cast<double>(count) / most * (lane_height - 5), 2.5);
    if (count != 0) canvas.box(x + 0.5, base - high, bin_width - 1, high, colour, 0.4);
    x += bin_width;
  }
  canvas.box(x_of(figures.p50), base - 0.75, x_of(figures.p99) - x_of(figures.p50), 1.5, colour);
  canvas.dot(x_of(figures.p50), base, colour);
  draw_columns(canvas, base - 3,
               {format_lateness(figures.p50), format_lateness(figures.p99), format_lateness(figures.worst),
                format_share(figures.cpu_share)},
               colour);
}

}  // namespace

std::string draw_svg(const Survey& survey) {
  const double plot_bottom = plot_top + row_height * static_cast<double>(survey.measured.size());
  Canvas canvas(plot_bottom + line_height * static_cast<double>(survey.refused.size()) + margin,
                format_title(survey));
  draw_heading(canvas, survey);
  for (std::size_t row = 0; row < survey.measured.size(); row += 2) {
    canvas.box(margin / 2, plot_top + row_height * static_cast<double>(row), width - margin, row_height,
               "#f6f8fa");
  }
  draw_scale(canvas, plot_bottom);

  double y = plot_top;
  for (const Measured& one : survey.measured) {
    const bool recommended = &one == survey.recommended();
    canvas.text(margin, y + (recommended ? 24 : 30), name_of(one.wake), {.bold = recommended});
    if (recommended) canvas.text(margin, y + 39, "recommended", {.colour = faint_ink, .size = 11});
    draw_lane(canvas, y + lane_height, one.sleeping, sleeping_colour);
    draw_lane(canvas, y + 2 * lane_height, one.spinning, spinning_colour);
    y += row_height;
  }
  for (const Refused& one : survey.refused) {
    y += line_height;
    canvas.text(margin, y, name_of(one.wake));
    canvas.text(plot_left, y, "refused: " + one.cause, {.colour = faint_ink});
  }
  return canvas.finish();
}

}  // namespace horolog::cli
