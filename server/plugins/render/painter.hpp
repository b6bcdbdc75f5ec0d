#pragma once

#include "render/assets/image.hpp"

namespace lpl::render {

/// Draws flat shapes over an image or a window. Places are in pixels, and may lie outside. Colours blend.
class Painter {
public:
    virtual ~Painter() = default;

    [[nodiscard]] virtual vec2 size() const = 0;
    virtual void fill(vec2 low, vec2 high, Pixel colour) = 0;
    virtual void line(vec2 from, vec2 to, Pixel colour) = 0;
    /// One line of it. A character that the font lacks is a question mark.
    virtual void text(vec2 top_left, std::string_view text, Pixel colour) = 0;
    [[nodiscard]] virtual vec2 size_of(std::string_view text) const = 0;

    /// Text on a dark plate, whose lower edge has its middle at `foot`.
    void label(vec2 foot, std::string_view words, Pixel colour);
};

/// Its font has ASCII.
class ImagePainter final : public Painter {
public:
    explicit ImagePainter(Image& image) : image_(image) {}

    [[nodiscard]] vec2 size() const override { return {image_.width, image_.height}; }
    void fill(vec2 low, vec2 high, Pixel colour) override;
    void line(vec2 from, vec2 to, Pixel colour) override;
    void text(vec2 top_left, std::string_view text, Pixel colour) override;
    [[nodiscard]] vec2 size_of(std::string_view text) const override;

private:
    [[nodiscard]] float text_scale() const;
    void blend(int x, int y, Pixel colour, float coverage);

    Image& image_;
};

} // namespace lpl::render
