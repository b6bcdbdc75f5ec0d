#include "bci/cli/plot.hpp"

#include "render/painter.hpp"

#include <cmath>

namespace lpl::bci {
namespace {

using namespace render;

constexpr Pixel ink = rgb(0x20242c);
constexpr Pixel grid = rgb(0xdfe2e8);
constexpr Pixel inks[] = {rgb(0x1f6fd0), rgb(0xe8862a, 170), rgb(0x2e9e5b), rgb(0xc7372f),
                          rgb(0x8a55c9), rgb(0x8c6239),      rgb(0xd65aa8), rgb(0x6b7280)};

void draw(const Chart& chart, vec2 low, vec2 high, Painter& painter) {
    const auto height_of = [&](double value) {
        return !chart.is_logarithmic ? value : value > 0 ? std::log10(value) : std::nan("");
    };
    double bottom = chart.is_logarithmic ? HUGE_VAL : 0;
    double top = chart.is_logarithmic ? -HUGE_VAL : 1;
    size_t count = 2;
    for (const std::vector<double>& line : chart.lines) {
        count = std::max(count, line.size());
        for (const double value : line) {
            bottom = std::fmin(bottom, std::floor(height_of(value)));
            top = std::fmax(top, std::ceil(height_of(value)));
        }
    }
    top = std::isfinite(top) ? top : 1;
    bottom = std::clamp(bottom, top - 10, top - 1);
    const double right = chart.first_x + chart.x_step * static_cast<double>(count - 1);
    const auto at = [&](double x, double y) {
        return glm::mix(low, high, vec2(x / right, (top - std::max(y, bottom)) / (top - bottom)));
    };

    const int rows = chart.is_logarithmic ? static_cast<int>(top - bottom) : 4;
    for (int row = 0; row <= rows; ++row) {
        const double y = std::lerp(bottom, top, static_cast<double>(row) / rows);
        const std::string label = fmt::format("{:g}", chart.is_logarithmic ? std::pow(10, y) : y);
        painter.line(at(0, y), at(right, y), grid);
        painter.text(floor(at(0, y) - vec2(painter.size_of(label).x + 6, 4)), label, ink);
    }
    const double decade = std::pow(10, std::floor(std::log10(right / 3)));
    const double step = right / decade > 15 ? 5 * decade : decade;
    for (int column = 0; column * step <= right; ++column) {
        painter.line(at(column * step, bottom), at(column * step, top), grid);
        painter.text(floor(at(column * step, bottom) + vec2(-4, 6)),
                     fmt::format("{:g} {}", column * step, chart.x_unit), ink);
    }
    for (const double mark : chart.marks) {
        painter.line(at(mark, bottom), at(mark, top), rgb(0xc7372f, 130));
    }
    for (size_t index = chart.lines.size(); index-- > 0;) {
        const std::vector<double>& line = chart.lines[index];
        const auto point = [&](size_t place) {
            return at(chart.first_x + chart.x_step * static_cast<double>(place), height_of(line[place]));
        };
        for (size_t place = 1; place < line.size(); ++place) {
            if (!std::isnan(height_of(line[place - 1]) + height_of(line[place]))) {
                painter.line(point(place - 1), point(place), inks[index % std::size(inks)]);
            }
        }
    }
    painter.text(low - vec2(0, 16), chart.title, ink);
}

} // namespace

std::string plot(std::span<const Chart> charts) {
    Image image{1200, 720};
    image.pixels.assign(size_t{image.width} * image.height, rgb(0xffffff));
    ImagePainter painter(image);
    const vec2 each = painter.size() / vec2(1, charts.size());
    for (size_t index = 0; index < charts.size(); ++index) {
        const vec2 corner(0, each.y * static_cast<float>(index));
        draw(charts[index], corner + vec2(60, 30), corner + each - vec2(30, 28), painter);
    }
    return encode_png(image);
}

} // namespace lpl::bci
