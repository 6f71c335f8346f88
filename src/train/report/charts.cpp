#include "train/report/charts.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "eval/html.hpp"
#include "image/codecs.hpp"

namespace darkling {
namespace {

constexpr double kLeft = 56;
constexpr double kRight = 500;
constexpr double kTop = 10;
constexpr double kBottom = 260;

constexpr std::array kSeriesColours = {"#2563eb", "#ea580c", "#16a34a", "#db2777", "#7c3aed", "#0891b2",
                                       "#ca8a04", "#dc2626", "#4d7c0f", "#64748b", "#92400e", "#0f172a"};

/// Round values from `low` to `high`, about five of them.
std::vector<double> even_ticks(double low, double high) {
  const double rough = (high - low) / 5;
  const double unit = std::pow(10, std::floor(std::log10(rough)));
  const double step = unit * (rough > 5.01 * unit ? 10 : rough > 2.01 * unit ? 5 : rough > 1.01 * unit ? 2 : 1);
  std::vector<double> ticks;
  for (auto i = static_cast<Index>(std::ceil(low / step)); static_cast<double>(i) * step <= high + step / 1000; ++i)
    ticks.push_back(static_cast<double>(i) * step);
  return ticks;
}

/// Values that enclose those of the series: 1, 2 and 5 times the powers of ten, or only the powers if those are many.
std::vector<double> logarithmic_ticks(const std::vector<Series>& all) {
  double low = HUGE_VAL;
  double high = 0;
  for (const Series& series : all) {
    for (const Point& point : series.points) {
      low = std::min(low, std::max(point.y, 1e-12));
      high = std::max(high, point.y);
    }
  }
  if (high < low) return {0.1, 1};
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(low))) - 1; ticks.size() < 2 || ticks.back() < high;
       ++power) {
    for (const double factor : {1, 2, 5}) {
      const double tick = factor * std::pow(10, power);
      if (tick <= low && (factor == 1 || high < 1000 * low)) ticks.clear();
      if ((factor == 1 || high < 1000 * low) && (ticks.size() < 2 || ticks.back() < high)) ticks.push_back(tick);
    }
  }
  return ticks;
}

}  // namespace

std::string render_chart(const Chart& chart) {
  const std::vector<double> y_ticks = chart.logarithmic ? logarithmic_ticks(chart.series) : even_ticks(0, 1);
  const auto x_of = [&](double x) {
    return kLeft + (kRight - kLeft) * (x - chart.x_low) / (chart.x_high - chart.x_low);
  };
  const auto y_of = [&](double y) {
    const double height =
        chart.logarithmic ? std::log(std::max(y / y_ticks.front(), 1.0)) / std::log(y_ticks.back() / y_ticks.front())
                          : y;
    return kBottom - (kBottom - kTop) * height;
  };
  std::string html =
      fmt::format(R"(<figure><h3>{}</h3><svg viewBox="0 0 530 302" role="img">)", escape_html(chart.title));
  for (const double tick : y_ticks) {
    html +=
        fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:g}</text>)",
                    kLeft, y_of(tick), kRight, kLeft - 6, y_of(tick) + 4, tick);
  }
  for (const double tick : even_ticks(chart.x_low, chart.x_high)) {
    html +=
        fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.8g}</text>)", x_of(tick), kBottom + 18, tick);
  }
  html += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2, kBottom + 37,
                      escape_html(chart.x_label));
  std::string legend;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const char* colour = kSeriesColours[i % kSeriesColours.size()];
    std::string path;
    // The empty stroke makes a lone point show.
    for (const Point& point : chart.series[i].points)
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? "M" : "L", x_of(point.x), y_of(point.y));
    if (!path.empty())
      html += fmt::format(R"(<path class="line{}" stroke="{}" d="{}h0"/>)",
                          chart.series[i].points.size() == 1 ? " lone" : "", colour, path);
    legend +=
        fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour, escape_html(chart.series[i].name));
  }
  return html + "</svg><figcaption>" + legend + "</figcaption></figure>\n";
}

}  // namespace darkling
